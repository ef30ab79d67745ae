import polars as pl

from kgserve.graph import Graph
from kgserve.labels import LABEL_SCHEMA, LabelledGraph, Labels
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


def test_each_kind_of_name_gets_its_own_labels_aliases_descriptions_and_attributes():
    rows = [
        ("entity", "1", "label", "Ofen", "de"),
        ("entity", "1", "label", "kiln", "en-GB"),
        ("entity", "1", "alias", "kiln", None),
        ("entity", "1", "description", "Fires clay.", None),
        ("entity", "1", "built", "1979", None),
        ("entity", "0", "type", "Tool", None),
        ("entity", "absent", "label", "Gone", None),
        ("relation", "0", "label", "fires", None),
    ]
    table = pl.DataFrame(rows, schema=LABEL_SCHEMA, orient="row")
    graph = LabelledGraph.align(Graph.from_triples([("0", "0", "1"), ("0", "1", "1")]), table)

    assert graph.entities.labels.to_list() == [None, "kiln"]
    assert graph.entities.descriptions.to_list() == [None, "Fires clay."]
    assert graph.entities.aliases.rows() == [(1, "Ofen", "de")]
    assert graph.entities.attributes.rows() == [(1, "built", "1979", None)]
    assert graph.entities.members["Tool"].tolist() == [0]
    assert graph.relations.labels.to_list() == ["fires", None]
    assert (graph.relations.descriptions, graph.relations.members) == (None, {})
