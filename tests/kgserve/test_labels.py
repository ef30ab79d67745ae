import polars as pl

from kgserve.graph import Graph
from kgserve.labels import LABEL_SCHEMA, LabelledGraph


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
