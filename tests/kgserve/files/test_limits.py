import gzip
import io

import polars as pl
import pytest

from kgserve.errors import TooLarge
from kgserve.files import check_limits, clean_triples, write_graph, write_sheet
from kgserve.graph import Graph
from kgserve.limits import FileLimits

ROWS = [("a", "r", "b"), ("b", "s", "émile"), ("a", "s", "b")]
EXACT = {"max_triples": 3, "max_relations": 2, "max_name_length": 5}


@pytest.mark.parametrize("format", ["tsv", "parquet"])
@pytest.mark.parametrize("limit", EXACT)
def test_limits_are_exact(format, limit, triples):
    graph = Graph.from_triples(ROWS)
    content = b"".join(write_graph(graph, format))
    assert triples(content, limits=FileLimits(**EXACT)) == set(ROWS)
    lower = FileLimits(**{limit: EXACT[limit] - 1})
    with pytest.raises(TooLarge, match=limit):
        triples(content, limits=lower)
    with pytest.raises(TooLarge, match=limit):
        check_limits(graph, lower)


def test_long_name_in_a_list_is_located():
    with pytest.raises(TooLarge, match="triple 2"):
        clean_triples(ROWS, limits=FileLimits(max_name_length=4))


def repeats():
    return pl.DataFrame({"head": ["a" * 1000] * 1000, "tail": "b"})


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"a\tr\tb\n" * 100_000),
        lambda: parquet(repeats()),
        lambda: parquet(pl.DataFrame({"head": ["a" * 10**6], "tail": "b"})),
        lambda: write_sheet(repeats(), "xlsx"),
        lambda: write_sheet(pl.DataFrame({"head": [1] * 5000, "tail": 2}), "xlsx"),
        lambda: f"@prefix : <e:{'a' * 1000}> . {':a :r :b . ' * 1000}".encode(),
    ],
    ids=["gzip", "dictionary", "page", "shared strings", "sheet", "prefix"],
)
def test_small_file_that_unpacks_past_the_limit(make, triples):
    content = make()
    assert len(content) < 200_000
    with pytest.raises(TooLarge, match=r"once unpacked.*max_upload_bytes"):
        triples(content, limits=FileLimits(max_upload_bytes=200_000))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "a,r,b\n" + "\n" * 30_000, "lines"),
        (lambda: "a" * 10**7, "line is longer"),
        (lambda: '{"head": "' + "a" * 2 * 10**7, "record longer"),
        (lambda: "a," * 2000, "columns"),
        (lambda: gzip.compress(b"a" * 2**20) * 200, "times its size"),
    ],
    ids=["lines", "line", "record", "columns", "bomb"],
)
def test_shapes_that_would_exhaust_memory(make, message, triples):
    with pytest.raises(TooLarge, match=message):
        triples(make(), limits=FileLimits(max_triples=100))
