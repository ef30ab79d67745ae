import io

import polars as pl
import pytest

from kgserve.errors import InvalidInput


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_any_plain_type_becomes_text(triples):
    content = parquet(
        tail=[2.0, 2.5], head=[1, 2], relation=[b"r", b"s"], blob=[b"\xff", b""], vector=[[1], [2]]
    )
    assert triples(content) == {("1", "r", "2"), ("2", "s", "2.5")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (parquet(head=[1, 2], tail=[3.0, float("nan")]), "Row 2 .* no tail"),
        (parquet(head=[1], tail=[[2, 3]]), "Row 1 has a list"),
        (parquet(head=[1], tail=[b"\xff"]), "invalid utf8"),
        (parquet(head=[1], tail=[2])[:-20], "cannot be read"),
    ],
    ids=["gap", "list", "bytes", "cut"],
)
def test_refusal_names_the_cause(content, message, triples):
    with pytest.raises(InvalidInput, match=message):
        triples(content)
