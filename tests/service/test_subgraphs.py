import io

import numpy as np

from kgserve.packing import unpack
from kgserve.subgraphs import split_subgraphs

ITEMS = [
    {"question_entities": ["elder1"], "answer_entities": ["ann1"]},
    {"question_entities": ["eldr1"], "answer_entities": ["ann1"]},
    {"question_text": "Is ELDER1 related to Ann1 or Zed?", "answer_text": "ann1"},
    {},
    {"question_text": "nothing known"},
]


def ask(api, path, items=ITEMS, format="json", **options):
    return api.post(f"{path}/subgraphs", json={"items": items, **options}, params={"format": format})


def test_a_subgraph_holds_the_topics_their_bridges_and_every_triple_among_them(api, embedded, family_facts):
    reply = ask(api, embedded, hops=1).json()
    assert reply["results"][0]["entities"] == ["elder1", "ann1"]
    reply = ask(api, embedded, hops=2).json()
    result = reply["results"][0]
    names = result["entities"]
    assert dict(zip(names, result["node_type"], strict=True)) == {
        "elder1": 0,
        "ann1": 1,
        "parent1": 2,
        "bob1": 2,
    }
    edges = zip(*result["edge_index"], result["edge_type"], strict=True)
    assert sorted(
        (names[head], reply["relations"][kind], names[tail]) for head, tail, kind in edges
    ) == sorted(fact for fact in family_facts if {fact[0], fact[2]} <= set(names))
    assert result["vectors"] == api.post(f"{embedded}/embeddings", json={"entities": names}).json()["vectors"]
    assert not reply["stale"]


def test_items_are_answered_in_order_and_fail_alone(api, embedded):
    named, misspelt, written, empty, unlinked = ask(api, embedded, vectors=False).json()["results"]
    assert written == named | {"unlinked": ["related", "Zed"]}
    assert "vectors" not in named
    assert misspelt["error"]["code"] == "not_found"
    assert "'eldr1'. Close matches: 'elder1'" in misspelt["error"]["message"]
    assert "question_text" in empty["error"]["message"]
    assert (unlinked["entities"], unlinked["edge_index"]) == ([], [[], []])
    assert unlinked["unlinked"] == ["nothing", "known"]
    assert ask(api, embedded, []).json()["results"] == []


def test_binary_forms_say_the_same(api, embedded):
    reply = ask(api, embedded).json()
    expected = reply["results"][2]
    fields, arrays = unpack(ask(api, embedded, format="safetensors").content)
    packed = list(split_subgraphs(fields, arrays))
    assert (packed[2].entities, packed[2].edge_index.tolist()) == (
        expected["entities"],
        expected["edge_index"],
    )
    assert packed[1].code == "not_found"

    response = ask(api, embedded, format="npz")
    file = np.load(io.BytesIO(response.content))
    rows = file["node_entity"][slice(*file["node_start"][2:4])]
    assert file["entities"][rows].tolist() == expected["entities"]
    assert np.allclose(file["vectors"][rows], expected["vectors"])
    assert file["edge_type"][slice(*file["edge_start"][2:4])].tolist() == expected["edge_type"]
    assert [bool(error) for error in file["errors"]] == [False, True, False, True, False]
    assert fields["snapshot"] == file["snapshot"] == response.headers["X-KG-Snapshot"] == reply["snapshot"]


def test_limits_are_named(api, embedded):
    for options, limit in (
        ({"hops": 5}, "4"),
        ({"max_nodes": 0}, "max_nodes"),
        ({"items": [{"question_text": "word " * 200_001}]}, "max_text_in_all"),
    ):
        response = ask(api, embedded, **options)
        assert response.status_code == (413 if "items" in options else 422)
        assert limit in response.json()["error"]["message"]


def test_without_an_answer_it_expands_and_without_vectors_it_needs_no_embedding(api, upload, family_facts):
    path, items = upload(), [{"question_text": "Who is the parent of ann5?"}]
    assert ask(api, path, items).status_code == 409
    neighbours = {name for fact in family_facts if "ann5" in fact for name in fact[::2]}
    assert set(ask(api, path, items, vectors=False, hops=1).json()["results"][0]["entities"]) == neighbours
    wider = np.load(io.BytesIO(ask(api, path, items, "npz", vectors=False, max_nodes=7).content))
    assert wider["node_type"].tolist() == [0, 2, 2, 2, 2, 2, 2]
    assert "snapshot" not in wider
