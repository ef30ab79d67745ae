"""The served vectors, as the whole embed job makes them."""

import numpy as np
import polars as pl
import pytest

from kgserve.graph import Graph
from kgserve.options import EmbedOptions
from model.embed.job import embed_graph
from model.morse.architecture import MARGIN, Architecture
from model.morse.decoders import question_vectors, uses_distance
from model.morse.weights import Weights
from model.predictor.snapshot import Snapshot
from model.vectors.projection import project
from model.vectors.served import ServedVectors

NODES, GROUPS = 400, 4
SUBJECTS = (
    ["violin", "piano", "concert", "melody", "singer", "opera", "guitar"],
    ["football", "tennis", "coach", "stadium", "athlete", "hockey", "referee"],
    ["zorblax", "quenthic", "vrelm", "oskuth", "brindlewort", "yaxum", "plennic"],
)


def name(node):
    return f"n{node:03}"


@pytest.fixture(scope="module")
def facts():
    """Four in five links join nodes of one group, which is a node's number modulo four."""
    random = np.random.default_rng(0)
    heads = np.arange(NODES).repeat(4)
    tails = random.integers(0, NODES, len(heads))
    tails = np.where(random.random(len(heads)) < 0.75, tails - tails % GROUPS + heads % GROUPS, tails)
    return [(name(head), "knows", name(tail)) for head, tail in zip(heads, tails, strict=True)]


@pytest.fixture(scope="module")
def descriptions():
    """A node's subject is its number modulo three, which the links do not tell."""
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(SUBJECTS[node % 3], 3, replace=False)) for node in range(NODES)]
    return pl.DataFrame({"name": map(name, range(NODES)), "description": texts})


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    def run(facts, *, labels=None, model=None, previous=None, **options):
        folder, graph = tmp_path_factory.mktemp("snapshot"), Graph.from_triples(facts)
        options = EmbedOptions(**({} if previous else {"epochs": 1}) | options)
        summary = embed_graph(graph, folder, options=options, labels=labels, model=model, previous=previous)
        return summary, ServedVectors.open(folder, Snapshot.open(folder)), folder

    return run


@pytest.fixture(scope="module")
def bare(serve, facts):
    return serve(facts)


@pytest.fixture(scope="module")
def described(serve, facts, descriptions):
    return serve(facts, labels=descriptions)


def accuracy(taught, asked, classes):
    """Of giving each node after the first 120 the class whose mean among those is nearest."""
    means = np.array([taught[each:120:classes].mean(0) for each in range(classes)])
    guesses = np.linalg.norm(asked[:, None] - means, axis=2).argmin(1)
    return guesses[120:] == np.arange(120, len(asked)) % classes


def test_vectors_and_their_map_show_communities(bare):
    summary, vectors, _ = bare
    places = project(vectors.entities)

    assert (summary.dim, vectors.entities.shape, vectors.topics) == (256, (NODES, 256), None)
    assert accuracy(vectors.entities, vectors.entities, GROUPS).mean() > 0.95
    assert accuracy(places, places, GROUPS).mean() > 0.9


def test_vectors_tell_subjects_apart_even_in_unknown_words(bare, described):
    assert accuracy(described[1].entities, described[1].entities, 3).mean() > 0.9
    assert accuracy(bare[1].entities, bare[1].entities, 3).mean() < 0.5
    assert accuracy(described[1].entities, described[1].entities, GROUPS).mean() > 0.95


def test_equal_triples_and_texts_give_equal_vectors(serve, facts, descriptions, described):
    for previous in (None, described[2]):
        summary, vectors, _ = serve(facts[::-1], labels=descriptions.reverse(), previous=previous)
        assert summary.space == described[0].space
        assert np.array_equal(vectors.entities, described[1].entities)


def test_new_entities_suit_an_earlier_classifier(serve, facts, descriptions):
    known = 360
    first, old, folder = serve([f for f in facts if max(f[::2]) < name(known)], labels=descriptions[:known])

    summary, new, _ = serve(facts, labels=descriptions, previous=folder)

    assert (summary.space, summary.trained) == (first.space, False)
    assert np.median((old.entities * new.entities[:known]).sum(1) / (old.entities**2).sum(1)) > 0.95
    for classes in (3, GROUPS):
        assert accuracy(old.entities, new.entities, classes)[known - NODES :].mean() >= 0.9


def test_the_space_follows_the_text(serve, facts, descriptions, bare, described):
    labelled = serve(facts, labels=descriptions, previous=bare[2])[0]
    edited = serve(facts, labels=descriptions[10:], previous=described[2])
    without = serve(facts, labels=descriptions, previous=described[2], text=False)[0]

    assert (labelled.space, edited[0].space) == (described[0].space, described[0].space)
    assert "The space changed: over a quarter of the entities' texts" in labelled.reason
    assert not np.allclose(edited[1].entities[0], described[1].entities[0], atol=0.02)
    assert without.space == bare[0].space != described[0].space
    assert "text is no longer used" in without.reason


def test_an_entity_with_no_fact_is_placed_by_its_text_until_it_has_one(serve, facts, descriptions):
    labels = pl.concat(
        [descriptions, pl.DataFrame({"name": "n400", "description": "violin and piano concert"})]
    )
    first, alone, folder = serve(facts, labels=labels)
    summary, linked, _ = serve([*facts, ("n400", "knows", "n001")], labels=labels, previous=folder)

    assert set(alone.similar(NODES, k=5)[0] % 3) == {0}
    assert not alone.entities[NODES, 128:192].any()
    assert summary.space == first.space
    assert linked.similar(NODES, k=1)[0] == 1


def test_a_few_texts_that_many_share_are_topics_too(serve, facts):
    teams = pl.DataFrame(
        {"name": map(name, range(NODES)), "team": (["sales", "legal", "zorblax"] * NODES)[:NODES]}
    )
    vectors = serve(facts, labels=teams)[1].entities
    assert accuracy(vectors, vectors, 3).mean() > 0.9


def test_numbered_names_are_no_text(serve, facts):
    numbered = [(f"item_{head[1:]}", relation, f"item_{tail[1:]}") for head, relation, tail in facts]
    assert serve(numbered)[1].topics is None


@pytest.mark.parametrize("decoder", ["complex", "transe"])
def test_served_vectors_score_triples_as_morse_does(serve, facts, descriptions, tmp_path, decoder):
    shape = Architecture.of(decoder=decoder)
    Weights.untrained(shape).save(tmp_path / "model")
    _, vectors, folder = serve(facts, labels=descriptions, model=tmp_path / "model")
    tables = Snapshot.open(folder).tables

    def scores(entities, role):
        asked, split = question_vectors(shape, entities[7], role), shape.structure_dim
        if not uses_distance(shape):
            return entities @ asked
        distances = np.linalg.norm(entities[:, :split] - asked[:split], axis=1)
        return MARGIN - distances + entities[:, split:] @ asked[split:]

    for served, own in zip(vectors.relations.reshape(2, 256), tables.role_vectors, strict=True):
        np.testing.assert_allclose(scores(vectors.entities, served), scores(tables.vectors, own), atol=1e-3)


@pytest.mark.parametrize(("preset", "epochs"), [("paper", 1), ("default", 0)])
def test_the_papers_preset_and_a_forward_pass_serve_morse_alone(serve, facts, tmp_path, preset, epochs):
    Weights.untrained(Architecture.of(preset)).save(tmp_path / "model")

    _, vectors, folder = serve(facts, model=tmp_path / "model", epochs=epochs)

    assert np.array_equal(vectors.entities, Snapshot.open(folder).tables.vectors)


@pytest.mark.parametrize("dim", [2, 3, 7, 50, 600])
def test_dim_is_the_length_of_a_served_vector(serve, facts, descriptions, dim):
    first, _, folder = serve(facts[:60], labels=descriptions, dim=dim)

    summary, vectors, _ = serve(facts[:61], labels=descriptions, previous=folder, dim=dim)

    assert (summary.space, summary.dim, vectors.entities.shape[1]) == (first.space, dim, dim)
    assert vectors.relations.shape == (1, 2 * dim)
    assert np.isfinite(vectors.entities).all()
