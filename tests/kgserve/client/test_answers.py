import httpx
import numpy as np
import orjson
import pytest

from kgserve import Problem
from kgserve.errors import Conflict, NotFound, TooLarge
from tests.support.processes import families

NAMES = [f"ann{family}" for family in range(9)]
PATH = ("elder5", ["parent_of", "parent_of"])
BATCHES = {
    "predict": lambda client, id: client.predict_many(id, [(name, "lives_in", None) for name in NAMES], k=2),
    "score": lambda client, id: client.score(id, [(name, "lives_in", "town0") for name in NAMES]),
    "query": lambda client, id: client.query_many(id, [[(name, "^parent_of")] for name in NAMES], k=2),
    "vectors": lambda client, id: client.vectors(id, NAMES).vectors.tolist(),
    "all vectors": lambda client, id: client.vectors(id).vectors.tolist(),
    "subgraphs": lambda client, id: [
        each.triples
        for each in client.subgraphs(id, [{"question_entities": [name, "town0"]} for name in NAMES])
    ],
}


def test_predict_agrees_with_the_route(client, api, kin):
    question = {"head": "elder0", "relation": "grandparent_of", "k": 3, "explain": True}
    reply, links = api.get(f"/kg/{kin}/predict", params=question).json(), client.predict(kin, **question)
    assert [link.model_dump(mode="json", exclude_unset=True) for link in links] == reply.pop("predictions")
    assert vars(links) == reply
    assert client.predict(kin, **question, candidates="ann0") == links[:1]
    assert client.predict(kin, **question, candidates=[]) == []
    with pytest.raises(NotFound, match="elder0"):
        client.predict(kin, "eldr0", "parent_of", candidates=NAMES)
    with pytest.raises(Conflict, match="space"):
        client.predict(kin, **question, space="other")


@pytest.mark.parametrize(
    ("call", "field", "params"),
    [
        ("relations", "relations", {"q": "i"}),
        ("questions", "questions", {"entity": "ann1"}),
        ("map", "points", {}),
    ],
)
def test_looking_around_agrees_with_the_routes(client, api, kin, monkeypatch, call, field, params):
    monkeypatch.setattr("kgserve.client.base._PAGE", 1)
    reply, found = api.get(f"/kg/{kin}/{call}", params=params).json(), getattr(client, call)(kin, **params)

    assert len(found) > 1
    assert [each.model_dump() for each in found] == reply[field]
    assert found.snapshot == reply["snapshot"]


def test_a_bad_item_fails_alone(client, kin):
    names = ["ann1", "nobody", "ann2"]
    for results in (
        client.predict_many(kin, [{"head": name, "relation": "lives_in"} for name in names]),
        client.query_many(kin, [[{"start": name, "relations": ["lives_in"]}] for name in names]),
        client.subgraphs(kin, [{"question_entities": [name]} for name in names]),
    ):
        assert [isinstance(result, Problem) for result in results] == [False, True, False]
        assert "nobody" in results[1].message


def test_query(client, kin):
    answers = client.query(kin, [PATH, ("bob5", "^sibling_of")], k=1)
    assert [(answer.entity, answer.proven) for answer in answers] == [("ann5", True)]
    assert [step.tail for step in answers[0].paths[0]] == ["parent5", "ann5"]
    assert client.query(kin, PATH) == client.query(kin, [PATH])


def test_vectors_agree_with_json(client, api, kin, tmp_path):
    reply, everything = api.get(f"/kg/{kin}/embeddings").json(), client.vectors(kin)
    assert (everything.names, everything.space) == (reply["entities"], reply["space"])
    np.testing.assert_array_equal(everything, np.float32(reply["vectors"]))
    np.testing.assert_array_equal(
        np.load(client.save_vectors(kin, tmp_path / "v.npz"))["vectors"], everything
    )
    chosen = client.vectors(kin, np.array(["bob3", "ann1", "bob3"]))
    np.testing.assert_array_equal(chosen, [everything[name] for name in chosen])
    assert chosen.vectors.flags.writeable
    assert client.vectors(kin, []).vectors.shape == (0, reply["dim"])
    np.testing.assert_array_equal(
        client.relation_vectors(kin, "lives_in")["lives_in"], client.relation_vectors(kin)["lives_in"]
    )


def test_names_stay_text_and_long_lists_fit_in_an_address(wired, id):
    client, wire = wired()
    odd, names = "a&k=1#?/+ %20é", [f"{'n' * 60}&{i}" for i in range(300)]
    client.upload(id, [(odd, "r", name) for name in names])
    client.embed(id, model="general", epochs=0)
    assert client.predict(id, odd, "r", k=1, include_known=True)[0].head == odd
    wire.requests.clear()
    chosen, free = client.similar(id, odd, candidates=names), client.similar(id, odd)
    assert [each.entity for each in chosen] == [each.entity for each in free]
    assert max(len(str(request.url)) for request in wire.requests) < 8000
    assert client.similar(id, odd, candidates=[]) == []


@pytest.fixture(scope="module")
def changing(client):
    """A graph, a fault that has its older snapshot answer, and what that answers to each batch."""
    id = client.upload(None, families(9)).id
    older = client.embed(id, model="general", epochs=0).snapshot
    expected = {name: ask(client, id) for name, ask in BATCHES.items()}
    client.change(id, add=[(name, "lives_in", "town0") for name in NAMES])
    client.embed(id, model="general", epochs=0)

    def from_older(request, send):
        request.url = request.url.copy_set_param("snapshot", older)
        return send(request)

    return id, from_older, expected


@pytest.mark.parametrize("batch", BATCHES)
def test_pieces_keep_their_order_and_their_snapshot(wired, changing, batch):
    id, from_older, expected = changing
    client, wire = wired(max_queries=4, max_scored_triples=4, max_chosen_numbers=8192)
    wire.faults = [from_older]
    assert BATCHES[batch](client, id) == expected[batch] != BATCHES[batch](client, id)
    assert len(wire.requests) >= 4


def test_a_piece_that_is_too_large_is_halved(wired, client, kin):
    small, wire = wired(max_json_bytes=50)
    wire.faults = [lambda *_: httpx.Response(413, json={"error": {"code": "too_large", "message": "No."}})]
    np.testing.assert_array_equal(small.vectors(kin, NAMES), client.vectors(kin, NAMES))
    assert [len(orjson.loads(request.content)["entities"]) for request in wire.requests] == [4, 2, 2, 5]
    with pytest.raises(TooLarge, match="max_json_bytes"):
        small.vectors(kin, ["n" * 50])
