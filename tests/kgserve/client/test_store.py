import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from kgserve.errors import InvalidInput, NotFound, PreconditionFailed
from tests.support.processes import as_tsv

FACTS = [("007", "is", "NA"), ('a,"b"\tc', "r/?&#=+%", "naïve"), ("head", "relation", "tail")]
FORMS = {
    "tuples": lambda: FACTS,
    "generator": lambda: map(list, FACTS),
    "dicts": lambda: [{"tail": t, "head": h, "relation": r} for h, r, t in FACTS],
    "numpy": lambda: np.array(FACTS),
    "pandas": lambda: pd.DataFrame(FACTS, index=[7, 3, 5]),
    "categories": lambda: pd.DataFrame(FACTS, columns=["Head", "Relation", "Tail"]).astype("category"),
    "polars": lambda: pl.DataFrame(FACTS, orient="row"),
    "lazy": lambda: pl.LazyFrame(FACTS, ["head", "relation", "tail"], orient="row").select(pl.nth(2, 0, 1)),
}


@pytest.fixture(params=["Parquet", "JSON"])
def sent_as(request, monkeypatch):
    """Tables go as JSON where Arrow is not installed."""
    if request.param == "JSON":
        monkeypatch.setattr("kgserve.client.tables.find_spec", lambda name: None)
    return request.param


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_triples(client, id, form, sent_as):
    assert client.upload(id, FORMS[form]()).report["format"] == sent_as
    assert client.triples(id) == FACTS
    client.change(id, add=[("x", "y", "z")], remove=FORMS[form]())
    assert client.triples(id) == [("x", "y", "z")]


def test_a_file_goes_up_and_comes_back(client, id, family_facts, tmp_path):
    (tmp_path / "a b&c.tsv").write_text(as_tsv(family_facts))
    made = client.upload(None, str(tmp_path / "a b&c.tsv"), symmetric="sibling_of")
    assert made.symmetric == ["sibling_of"]
    client.upload(id, client.save_triples(made.id, tmp_path / "copy.csv"), head="tail", tail=1)
    assert sorted(client.triples(id)) == sorted(triple[::-1] for triple in family_facts)
    assert {id, made.id} <= {graph.id for graph in client.graphs()}


def test_a_failed_download_leaves_the_old_file(client, tmp_path):
    (tmp_path / "old.tsv").write_text("kept")
    with pytest.raises(NotFound):
        client.save_triples("absent", tmp_path / "old.tsv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_names_that_look_like_formulas_come_back_as_they_are(client, id):
    facts = [("=1,2", "@r", "-x"), ("+1", "r", 'a\r\n"b"')]
    client.upload(id, facts[:1])
    client.change(id, add=[(" +1", "r", facts[1][2])])
    assert sorted(client.triples(id)) == sorted(facts)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_lists_and_gaps_are_kept(client, id, frame, sent_as):
    client.upload(id, frame({"head": [1.0, 2.5], "relation": ["r", "r"], "tail": [3, 4]}))
    assert client.triples(id) == [("1", "r", "3"), ("2.5", "r", "4")]
    aliases = [["drei", "trois"], []] if frame is pl.DataFrame else ["drei|trois", None]
    client.label(id, frame({"id": [3, 4], "label": ["Three", None], "aliases": aliases}))
    assert {
        each.entity: (each.label, each.aliases) for each in client.entities(id) if each.entity in ("3", "4")
    } == {
        "3": ("Three", ["drei", "trois"]),
        "4": (None, []),
    }


def test_numbers_become_names(client, id, sent_as):
    for rows in ([(1, "r", "b"), ("a", "r", 2)], pd.DataFrame([(1, "r", "b"), ("a", "r", 2)])):
        client.upload(id, rows)
        assert client.triples(id) == [("1", "r", "b"), ("a", "r", "2")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no rows"),
        (("abc", "def", "ghi"), "Row 1 must be a tuple"),
        ([("a", "r", "b"), ("a", "r")], "Row 2 has 2 names"),
        ([("a", "r", "b"), ("a", "r", float("nan"))], " 2 .* no tail"),
        ([("a", "r", "b"), (pd.NA, "r", "b")], " 2 .* no head"),
        ([("a", "r", ["b", "c"])], "must be text"),
        (pd.DataFrame([("a", "r", "b"), ("a", None, "c")]), " 2 .* no relation"),
    ],
)
def test_bad_rows_are_refused(client, id, rows, cause, sent_as):
    with pytest.raises(InvalidInput, match=cause):
        client.upload(id, rows)


@pytest.mark.parametrize("text", ["..", "a/labels", "a?x=1", "", "{}"])
def test_what_is_no_id_never_becomes_a_path(wired, text):
    client, wire = wired()
    with pytest.raises(InvalidInput, match="not an id"):
        client.upload(text, FACTS)
    assert not wire.requests


def test_versions_and_deletion(client, id):
    client.upload(id, FACTS)
    assert client.change(id, remove=FACTS[:1], if_match=1).version == client.graph(id).version == 2
    with pytest.raises(PreconditionFailed):
        client.delete(id, if_match=1)
    client.delete(id)
    with pytest.raises(NotFound):
        client.delete(id)


def test_labels_and_pages_of_entities(client, id):
    client.upload(id, [(f"e{i}", "r", "a&b=c") for i in range(1200)])
    assert client.label(id, {"e7": "Seven"}).entities == 1
    assert client.entities(id, "seven")[0].entity == "e7"
    assert client.label(id, [("a&b=c", "Hub", "x y")]).types == {"x y": 1}
    assert client.entities(id, "&b=", type="x y")[0].label == "Hub"
    assert len({each.entity for each in client.entities(id)}) == 1201
    assert len(client.entities(id, limit=1001)) == 1001


def test_weights_go_down_and_up(client, id, tmp_path):
    copy = client.upload_weights(id, client.save_weights("general", tmp_path / "weights"))
    assert copy.space == client.model("general").space
    assert copy in client.models()
    client.delete_model(id)
    assert copy not in client.models()


def test_a_networkx_graph_comes_with_its_relations_and_node_data(client, id, tmp_path):
    graph = nx.MultiDiGraph([("kiln", "bowl", "fires"), ("kiln", "bowl", "dries"), ("bowl", (1, 2), "is_at")])
    graph.add_node("kiln", description="An oven", aliases={"oven", "furnace"}, weight=float("nan"))
    client.upload(id, graph)

    assert client.triples(id, entity="kiln") == [("kiln", "dries", "bowl"), ("kiln", "fires", "bowl")]
    assert client.triples(id, relation="is_at") == [("bowl", "is_at", "(1, 2)")]
    (kiln,) = client.entities(id, "kiln")
    assert (kiln.description, kiln.aliases, kiln.attributes) == ("An oven", ["furnace", "oven"], [])

    assert (
        client.label(id, {"bowl": {"words": "Bowl"}}, of="entities", columns={"label": "words"}).entities == 1
    )
    assert "entity,bowl,label,Bowl," in client.save_labels(id, tmp_path / "labels.csv").read_text()


def test_a_list_of_keyed_edges_is_not_read_with_its_tails_as_relations(client, id, sent_as):
    edges = [("a", "b", "knows"), ("b", "c", "knows"), ("c", "a", "likes")]
    with pytest.raises(InvalidInput, match="Column 2 looks like entities"):
        client.upload(id, edges)
    client.upload(id, edges, relation=3)
    assert client.triples(id) == [(head, relation, tail) for head, tail, relation in edges]
