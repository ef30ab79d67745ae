import json

import pytest

from kgserve.errors import InvalidInput
from kgserve.files import read_labels
from kgserve.graph import Graph

GRAPH = Graph.from_triples([("007", "P31", "Q1"), ("Q2", "P31", "Q3")])
BOND, SPY = ("label", "Bond"), ("type", "spy")
ABOUT = ("description", "A spy who travels a lot")


@pytest.fixture
def read(save):
    return lambda text, graph=GRAPH, **options: read_labels(save(text), graph, **options)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007\tBond, James\n", [("label", "Bond, James")]),
        ("007\tBond\tspy\n", [BOND, SPY]),
        ("007\tBond\tA spy who travels a lot\n", [BOND, ABOUT]),
        ("007\tBond, a spy who travels a lot\n", [BOND, ("description", "a spy who travels a lot")]),
        ("1\nBond\t007\n", [BOND]),
        ("P31\tlabel\n", [("label", "label")]),
        ("Cast\n\nType;Label;Name;Notes\nspy;Bond;007;x\n;;;\n", [BOND, SPY, ("Notes", "x")]),
        ("id,name,kind\n007,Bond,spy\n", [BOND, SPY]),
        ("agent,name\n007,Bond\n", [BOND]),
        ("agent,agentLabel,agentDescription\n007,Bond,A spy who travels a lot\n", [BOND, ABOUT]),
        (",Id,Label\n0,007,Bond\n", [BOND]),
        ("agentId:ID,name:string,:LABEL\n007,Bond,spy;man\n", [BOND, SPY, ("type", "man")]),
        ("entity,type\n007,spy\n", [SPY]),
        ("id,called,born\n007,Bond,1920\n", [BOND, ("born", "1920")]),
        ("id,name,title\n007,Bond,Commander\n", [BOND, ("title", "Commander")]),
        ("id,aliases\n007,\"['JB', 'James']\"\n", [("alias", "JB"), ("alias", "James")]),
        ('{"id": "007", "label": "Bond", "type": null}', [BOND]),
        ('{"007": "Bond"}', [BOND]),
        ('{"Bond": "007"}', [BOND]),
        ('{"007": {"name": "Bond", "aliases": ["a;b", "c"]}}', [BOND, ("alias", "a;b"), ("alias", "c")]),
        ('<007> <http://schema.org/name> "Bond" .', [BOND]),
        (json.dumps({"nodes": [{"id": "007", "name": "Bond"}], "links": [{"from": 1, "to": 2}]}), [BOND]),
    ],
)
def test_tables_as_people_save_them(text, expected, read):
    assert sorted(read(text).select("attribute", "value").rows()) == sorted(expected)


def test_a_header_may_give_the_language(read):
    labels = read("id,label_de,Label (en),type_id\n007,Spion,spy,4\n")
    assert labels.drop("kind", "name").rows() == [
        ("label", "Spion", "de"),
        ("label", "spy", "en"),
        ("type_id", "4", None),
    ]


def test_types_may_be_left_out(read):
    assert read("Q1,Ada,\nQ2,Alan,\nQ3,London,city\n")["value"].to_list() == ["Ada", "Alan", "London", "city"]


def test_a_second_column_that_repeats_holds_types(read):
    labels = read("".join(f"Q{i}\t{['city', 'river'][i % 2]}\n" for i in range(30)))
    assert set(labels["attribute"]) == {"type"}


@pytest.mark.parametrize(
    ("text", "filename", "kinds"),
    [
        ("0\ta\n1\tb\n2\tc\n", None, ["entity"]),
        ("0\ta\n1\tb\n", None, ["relation"]),
        ("0\ta\n", "relation2id.txt", ["relation"]),
        ("entity\tlabel\n0\ta\n", None, ["entity"]),
        ("kiln\nbowl\nyard\n", "entities.txt", ["entity"]),
    ],
)
def test_numbered_entities_and_relations_are_told_apart(text, filename, kinds, read):
    graph = Graph.from_triples([("0", "0", "1"), ("1", "1", "2")])
    assert read(text, graph, filename=filename)["kind"].unique().to_list() == kinds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,label\nQ1,A\n,B\n", "Line 3 has no name.*skip_incomplete"),
        ("head,relation,tail\nQ1,r,b\n", "not evident.*'head'"),
        ("Q1\tb\tc\td\n", "not evident"),
        ("id,label\nQ1,\n", "not evident"),
        ("id,label\nQ9,Nine\n", "None of the table's names, such as 'Q9'"),
        ("Q1,Ada\nQ2,Turing, Alan\nQ3,Bob\n", "Line 2"),
    ],
)
def test_refusal_names_the_cause(text, message, read):
    with pytest.raises(InvalidInput, match=message):
        read(text)
