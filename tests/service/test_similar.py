import numpy as np
import pytest

from kgserve import Client
from kgserve.errors import Conflict


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, key="", trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def shop(client):
    parts = {"violin": "music", "piano": "music", "guitar": "music", "apple": "fruit", "banana": "fruit"}
    facts = [(f"item{number}", "is_a", kind) for number, kind in enumerate(list(parts) * 3)]
    id = client.upload(None, facts + [(kind, "in", aisle) for kind, aisle in parts.items()]).id
    client.embed(id, epochs=1)
    return id


def names(neighbours):
    return [each.entity for each in neighbours]


def test_an_entity_or_a_vector_gives_the_nearest_by_cosine(api, client, embedded):
    id = embedded.removeprefix("/kg/")
    vectors = client.vectors(id)
    unit = vectors.vectors / np.linalg.norm(vectors.vectors, axis=1, keepdims=True)
    cosines = np.sort(unit @ unit[vectors.names.index("ann5")])[::-1]

    by_entity = api.get(f"{embedded}/similar?entity=ann5&k=4").json()["similar"]
    by_vector = client.similar(id, vector=vectors["ann5"].astype(float) * 1e200, k=5, space=vectors.space)

    np.testing.assert_allclose([row["similarity"] for row in by_entity], cosines[1:5], atol=1e-4)
    np.testing.assert_allclose([each.similarity for each in by_vector], cosines[:5], atol=1e-4)
    assert by_vector[0].entity == "ann5"
    with pytest.raises(Conflict):
        client.similar(id, vector=vectors["ann5"], space="another")


def test_options_may_be_in_the_address_or_the_body(api, embedded):
    towns = api.get(f"{embedded}/similar?entity=ann5&k=2&type=Town").json()["similar"]
    posted = api.post(f"{embedded}/similar?k=9&type=Town", json={"entity": "ann5", "k": 2}).json()["similar"]

    assert [row["label"][:4] for row in towns] == ["Town", "Town"]
    assert posted == towns


def test_a_text_finds_names_other_words_and_neighbours(client, shop):
    items = [f"item{number}" for number in range(15)]

    assert names(client.similar(shop, text="Bananas"))[0] == "banana"
    assert names(client.similar(shop, text="cello", candidates=["apple", "piano", "violin"]))[0] == "violin"
    assert set(names(client.similar(shop, text="piano", candidates=items, k=3))) == {
        "item1",
        "item6",
        "item11",
    }
    assert client.similar(shop, text="xqzzy") == client.similar(shop, text="") == []


def test_without_topics_a_text_is_matched_by_its_words(client, shop):
    id = client.upload(None, client.triples(shop)).id
    client.embed(id, epochs=1, text=False)

    assert names(client.similar(id, text="Bananas")) == ["banana"]
    assert client.similar(id, text="cello") == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "exactly one"),
        ({"text": "a", "entity": "ann1"}, "exactly one"),
        ({"vector": [1, 2]}, "has 2 numbers, and this snapshot's vectors have 256"),
        ({"vector": [0] * 256}, "all zeros"),
        ({"vector": ["nan"] * 256}, "finite"),
        ({"text": "a" * 10_001}, "10000"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(api, embedded, body, cause):
    reply = api.post(f"{embedded}/similar", json=body)

    assert reply.status_code == 422
    assert cause in reply.json()["error"]["message"]
