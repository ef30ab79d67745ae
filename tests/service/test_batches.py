import io
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgserve import Client, Problem
from kgserve.errors import NotFound
from kgserve.files import clean_triples
from kgserve.graph import Graph
from kgserve.limits import DEFAULT_LIMITS
from service.batches import GraphBatch
from tests.support.processes import families

GOOD = [["b", "r", "a"], ["a", "s", "c"]]


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, key="", trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def own_model(client, embedded):
    return client.snapshots(embedded.removeprefix("/kg/"))[0].model


def random_graph(seed, relations, size=200):
    draw = random.Random(seed)
    return [
        (f"e{draw.randrange(150)}", draw.choice(relations), f"e{draw.randrange(150)}") for _ in range(size)
    ]


@pytest.mark.parametrize("bundled", [True, False])
def test_vectors_equal_an_uploads_whatever_else_is_in_the_batch(client, own_model, bundled):
    model = "conceptnet" if bundled else own_model
    # Known relations in senses that they never had, a new one, a repeat, a loop, and spaces to trim.
    graph = [(t, r, h) for h, r, t in families(9)] + [(" é ", "new", "é"), ("é", "isa", "ann1")] * 2
    others = [random_graph(seed, ["isa", "lives_in", f"r{seed}"]) for seed in range(130)]
    id = client.upload(None, graph).id
    client.embed(id, model=model, epochs=0)
    stored, batch = client.vectors(id), client.embed_graphs(model, [*others[:70], graph, *others[70:], graph])
    for result in (batch[70], batch[-1], *client.embed_graphs(model, [graph[::-1]])):
        assert (result.entities, result.space) == (stored.names, stored.space)
        assert result.relation_coverage == pytest.approx(client.snapshots(id)[0].relation_coverage)
        np.testing.assert_allclose(result.vectors, stored.vectors, atol=1e-4)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([], "one or more"),
        (None, "one or more"),
        ("abc", "one or more"),
        (["abc"], "Triple 1 must be a list"),
        ([*GOOD, ["a", "r"]], "Triple 3 must have three names"),
        ([*GOOD, ["a", "r", " "]], "Triple 3 has head 'a' and relation 'r' but no tail"),
        ([[None, "r", "b"]], "no head"),
        ([["a", "r", 1]], "three texts"),
        ([[["a"], "r", "b"]], "three texts"),
        ([["a", "r", "b" * 5000]], "max_name_length"),
    ],
)
def test_a_bad_graph_fails_alone(api, bad, cause):
    results = api.post("/embed", json={"model": "general", "graphs": [GOOD, bad, GOOD]}).json()["results"]
    assert cause in results[1]["error"]["message"]
    assert results[0]["entities"] == results[2]["entities"] == ["a", "b", "c"]
    np.testing.assert_allclose(results[0]["vectors"], results[2]["vectors"], atol=1e-5)


def test_every_format_holds_the_same(api, client):
    body = {"model": "general", "graphs": [[], GOOD]}
    listed = api.post("/embed", json=body).json()
    arrays = np.load(io.BytesIO(api.post("/embed?format=npz", json=body).content))
    problem, result = client.embed_graphs(**body)
    assert arrays["node_start"].tolist() == [0, 0, 3]
    assert arrays["errors"].tolist() == [problem.message, ""]
    assert arrays["entities"][arrays["node_entity"]].tolist() == result.entities
    assert arrays["space"] == listed["space"] == result.space
    np.testing.assert_array_equal(arrays["vectors"], result.vectors)
    np.testing.assert_array_equal(np.float32(listed["results"][1]["vectors"]), result.vectors)


def test_batches_with_nothing_to_embed(client):
    assert client.embed_graphs("general", []) == []
    assert [type(result) for result in client.embed_graphs("general", [[], None])] == [Problem] * 2
    with pytest.raises(NotFound, match="Unknown model"):
        client.embed_graphs("absent", [GOOD])


def test_limits(api, client):
    limits = client.info().limits
    for name, graphs in {
        "max_batch_graphs": [GOOD] * (limits["max_batch_graphs"] + 1),
        "max_batch_triples": [GOOD[:1] * (limits["max_batch_triples"] + 1)],
        "max_chosen_numbers": [
            [[f"h{i}", "r", f"t{i}"] for i in range(limits["max_chosen_numbers"] // 256 + 1)]
        ],
        "max_relations": [[["a", f"r{i}", "b"] for i in range(limits["max_relations"] + 1)]],
    }.items():
        reply = api.post("/embed", json={"model": "general", "graphs": graphs})
        assert (reply.status_code, name in reply.text) == (413, True)
    assert (
        len(client.embed_graphs("general", [GOOD] * (limits["max_batch_graphs"] + 1)))
        > limits["max_batch_graphs"]
    )


def test_a_replaced_model_is_loaded_again(client, tmp_path):
    for model in ("general", "conceptnet"):
        client.upload_weights("replaced", client.save_weights(model, tmp_path / model))
        assert client.embed_graphs("replaced", [GOOD])[0].space == client.model(model).space


NAME = st.sampled_from(["a", "b", " a", "B", "é", "", None, 1, 0.5, True, ["a"], {"a": 1}]) | st.sampled_from(
    "abcd"
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(st.lists(NAME, min_size=3, max_size=3), max_size=3), max_size=5))
def test_each_part_is_the_graph_that_an_upload_makes(graphs):
    batch = GraphBatch.of(graphs, DEFAULT_LIMITS)
    for number, rows in enumerate(graphs):
        start, end = batch.node_start[number : number + 2]
        if not rows or not all(isinstance(name, str) and name for row in rows for name in row):
            assert (start, batch.errors[number]["code"]) == (end, "invalid_input")
            continue
        graph, names = Graph.from_frame(clean_triples(rows)), batch.entities.gather(batch.node_entity)
        triples = [
            (names[h], batch.relations[r], names[t]) for h, r, t in batch.triples.tolist() if start <= h < end
        ]
        assert (names[start:end].to_list(), triples) == (
            graph.entities.series.to_list(),
            graph.to_frame().rows(),
        )
