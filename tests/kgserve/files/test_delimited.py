import csv
import io
import random

import pytest

from kgserve.errors import InvalidInput

BOTH = {("Zoë", "knows", "b c"), ("b c", "likes", "007")}


@pytest.mark.parametrize(
    "text",
    [
        "Zoë\tknows\tb c\nb c\tlikes\t007",
        "Zoë,knows,b c\rb c,likes,007\r",
        "Zoë;knows;b c;\r\n\r\n  \r\nb c;likes;007;\r\n;;;\r\n",
        "Zoë | knows | b c\nb c | likes | 007\n",
        'Zoë  knows "b c"\n# more below\n"b c" likes   007 \n',
        '"Zoë", "knows", "b c"\n"b c", "likes", "007"\n',
        '"Zoë"\t"knows"\t"b c"\n"b c"\t"likes"\t007\n',
        "# made today\n# by hand, at home, twice\nZoë,knows,b c\n# next\nb c,likes,007\n",
        "Who knows whom,,\n,,\nZoë,knows,b c\nb c,likes,007\n",
        "sep=;\nTAIL ;Relation;Head\nb c;knows;Zoë\n007;likes;b c\n",
        "#head\trelation\ttail\nZoë\tknows\tb c\nb c\tlikes\t007\n",
        ",source,target,type\n0,Zoë,b c,knows\n1,b c,007,likes\n",
    ],
)
def test_ways_of_saving_read_alike(text, triples):
    assert triples(text) == BOTH


@pytest.mark.parametrize(
    ("codec", "option"),
    [("utf-8-sig", None), ("utf-16", None), ("utf-16-be", "utf-16-be"), ("cp1252", "cp1252")],
)
def test_encodings(codec, option, triples):
    assert triples("Zoë\tknows\tb c\nb c\tlikes\t007\n".encode(codec), encoding=option) == BOTH


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,r,b\nZoë,r,b\n".encode("cp1252"), {}, "Line 2 is not utf-8.*encoding=cp1252"),
        ("a,r,b\n".encode("utf-16-le"), {}, "encoding=utf-16-le"),
        ("a,r,b\n", {"encoding": "zlib"}, "Unknown encoding"),
        ("a,r,b\n", {"separator": "::"}, "Unknown separator"),
        ("a;b,c;d,e\n", {}, "comma or semicolon"),
        ("a\tr\tb\nc\tr\n", {}, "Line 2 .* no tail"),
        ("a\tr\tb\nbroken\n", {}, "Line 2 .* no relation or tail"),
        ("a\tr\nb\tr\tc\n", {}, "Line 1 .* no tail"),
        ("a\tr\tb\nc\t\td\n", {}, "Line 2 .* no relation"),
        ('head,relation,tail\n"a\nb",r,c\nd,r,e,,f\n', {}, "Line 4 has more than"),
        ("a,r,b\n" * 5000 + "c,r,d,e\n", {}, "Line 5001 has more than"),
        ('a,r,b\n"c,r,d\ne,r,f\n', {}, "Line 2 has a quote"),
        ("", {}, "no rows"),
        ("\n \n", {}, "no rows"),
        ("# nothing\n", {}, "no rows"),
        ("head,relation,tail\n", {}, "no rows below"),
        ("<!DOCTYPE html><html>", {}, "web page"),
        (b"\x1f\x8b\x08\x00", {}, "gzip file is damaged"),
        (b"\x28\xb5\x2f\xfd\x00", {}, "zstd file is damaged"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusal_names_the_cause(content, options, message, triples):
    with pytest.raises(InvalidInput, match=message):
        triples(content, **options)


@pytest.mark.parametrize(
    "rows",
    [
        [('"Heroes"', "by", "Bowie")],
        [('"Til Dawn', "at", "Keldry"), ('12"', "fits", "pump")],
        [('"Hello, Dolly"', "at", "Keldry, North")],
    ],
)
def test_quotes_in_a_plain_tsv_belong_to_the_name(rows, triples):
    assert triples("".join("\t".join(row) + "\n" for row in rows)) == set(rows)


@pytest.mark.parametrize("separator", "\t,;| ")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.usefixtures("small_chunks")
def test_what_a_csv_writer_wrote_reads_back_across_blocks(separator, newline, triples):
    generator = random.Random(0)
    pieces = (
        [*"abcdefghé", '"', "\n", "\r\n", ",", ";", " ", "|"] if separator != "\t" else [*"abcé", '"', ","]
    )
    rows = [tuple(f"x{''.join(generator.choices(pieces, k=2))}y" for _ in range(3)) for _ in range(60)]
    text = "head,relation,tail".replace(",", separator) + newline
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
        text += line.getvalue().removesuffix("\r\n") + newline
    assert triples(text) == set(rows)
    with pytest.raises(InvalidInput, match=f"Line {len(text.splitlines()) + 1} "):
        triples(text + "broken")
