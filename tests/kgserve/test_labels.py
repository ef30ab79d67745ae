import polars as pl

from kgserve.labels import Labels
from kgserve.names import Names


def test_search_puts_equals_before_prefixes_before_the_rest():
    names = Names(
        "entity", pl.Series(["Old Athens", "Q1", "Q2", "http://x.org/Athens", "http://x.org/Athens_Zoo"])
    )
    table = pl.DataFrame(
        {"name": ["Q1", "Q2"], "label": ["Athens airport", "Rome"], "type": ["Place", "Place"]}
    )
    plain, labelled = Labels.align(names, None), Labels.align(names, table)

    assert names.take(plain.search("ATHENS")) == [
        "http://x.org/Athens",
        "http://x.org/Athens_Zoo",
        "Old Athens",
    ]
    assert labelled.search("athens").tolist() == [3, 1, 4, 0]
    assert labelled.search("athens", type="Place").tolist() == [1]
    assert labelled.search(".*").tolist() == []
