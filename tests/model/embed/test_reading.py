"""Predictions from texts and values, on a catalogue whose structure alone says nothing."""

import numpy as np
import polars as pl
import pytest

from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.labels import Labels
from model.embed import reading
from model.embed.reading import NodeData
from model.predictor.counts import texts
from model.predictor.counts.values import numeric_attributes
from model.predictor.evaluation import evaluate
from model.predictor.explain_text import with_text_evidence
from model.predictor.surveys.missing import complete

RANDOM = np.random.default_rng(0)
MAKERS = ["".join(RANDOM.choice(list("bdgkmrtaeiou"), 8)).title() for _ in range(40)]
THINGS = ["lamp", "kettle", "chair", "clock", "basket", "mirror"]
MAKER_OF = RANDOM.integers(0, len(MAKERS), 400)
FACTS = [(f"i{item}", "made_by", f"m{maker}") for item, maker in enumerate(MAKER_OF)]
SOLD = [(f"i{item}", "sold_in", f"s{RANDOM.integers(12)}") for item in range(380)]
# The last items have no fact at all, and those before them lack their maker.
STATED, HIDDEN, UNLINKED = FACTS[:330] + SOLD, FACTS[330:380], FACTS[380:]
GRAPH = Graph.from_triples(STATED)
LABELS = pl.DataFrame(
    [(f"m{number}", name, "A workshop") for number, name in enumerate(MAKERS)]
    + [
        (f"i{item}", None, f"A {THINGS[item % 6]} from {MAKERS[maker]}")
        for item, maker in enumerate(MAKER_OF)
    ],
    schema=["name", "label", "description"],
    orient="row",
)
OWN_LABELS = LABELS.filter(pl.col("name").is_in(GRAPH.entities.series.implode()))


def mrr(predictor, facts):
    return evaluate(predictor, Graph.from_triples(facts)).mrr


def link(predictor, fact):
    return predictor.graph.find_triples(Graph.from_triples([fact]).to_frame())


@pytest.fixture(scope="module")
def plain(embed):
    return embed(GRAPH, labels=LABELS, text=False, epochs=2)


@pytest.fixture(scope="module")
def described(embed):
    return embed(GRAPH, labels=LABELS, epochs=2)


def test_descriptions_answer_what_structure_cannot(plain, described):
    assert (plain[0].quality.reads_text, described[0].quality.reads_text) == (False, True)
    assert mrr(described[1], HIDDEN) > 0.85 > 0.3 > mrr(plain[1], HIDDEN)


def test_an_entity_with_a_description_and_no_fact_is_asked_about_and_is_an_answer(plain, described):
    summary, predictor, _ = described

    assert summary.entities == plain[0].entities + len(UNLINKED)
    assert np.isfinite(predictor.vectors).all()
    assert mrr(predictor, UNLINKED) > 0.7
    found = set(predictor.graph.to_frame(complete(predictor, k=80).links.triples).rows())
    assert len(found & set(UNLINKED)) > len(UNLINKED) / 2


def test_texts_that_mean_nothing_cost_nothing(embed, towns, town_split):
    graph = towns[1].graph
    noise = [
        " ".join(np.random.default_rng(seed).choice(MAKERS + THINGS, 5))
        for seed in range(len(graph.entities))
    ]
    labels = pl.DataFrame({"name": graph.entities.series, "description": noise})

    assert not towns[0].quality.reads_text
    # The hold-out is too small to choose between the two rankers, which differ on a few of the 60 facts.
    assert mrr(embed(graph, labels=labels)[1], town_split[1]) > mrr(towns[1], town_split[1]) - 0.04


def test_text_evidence_is_told_in_words(described):
    predictor = described[1]
    maker = MAKERS[MAKER_OF[330]]
    entities = Labels.align(predictor.graph.entities, LABELS)

    (row,) = with_text_evidence([{}], link(predictor, HIDDEN[0]), predictor.snapshot, entities)

    assert row["text_evidence"][0] == f"The text of i330 names {maker}."


def test_dates_count_as_values(embed, plain):
    """An item is made in the two years after its workshop opened."""
    opened = [(f"m{maker}", "opened", f"{1900 + 3 * maker}-01-15") for maker in range(len(MAKERS))]
    made = [(f"i{item}", "made", str(1901 + 3 * maker + item % 2)) for item, maker in enumerate(MAKER_OF)]
    labels = pl.DataFrame(opened + made, schema=["name", "attribute", "value"], orient="row")
    labels = labels.with_columns(kind=pl.lit("entity"), language=pl.lit(None, pl.String))
    predictor = embed(GRAPH, labels=labels, epochs=2)[1]
    entities = Labels.align(predictor.graph.entities, labels)

    assert mrr(predictor, HIDDEN) > mrr(plain[1], HIDDEN) + 0.2
    (row,) = with_text_evidence([{}], link(predictor, HIDDEN[0]), predictor.snapshot, entities)
    assert "has opened" in row["text_evidence"][0]


def test_numbers_and_dates_are_read():
    values = ["12", " 1e3", "1999-07-01", "-0044-03-15T00:00:00Z", "2020-02", "many", "inf"] * 5
    attributes = pl.DataFrame({"index": range(35), "attribute": "a", "value": values})

    names, found = numeric_attributes(attributes, 35)

    assert names == ["a"]
    np.testing.assert_allclose(found[:7, 0], [12, 1000, 1999.5, -43.8, 2020.08, np.nan, np.nan], atol=0.01)


def test_texts_compare_by_their_words_and_names():
    names = Graph.from_triples([("a", "r", "b"), ("c", "r", "b")]).entities
    labels = {
        "label": ["apple tree", "fruit tree", "pear"],
        "description": ["a fruit tree", "a plant", "a fruit"],
    }
    found = NodeData.of(Labels.align(names, pl.DataFrame({"name": names.series, **labels}))).texts

    tree, pear = texts.compare(found, np.array([0, 0], np.int32), np.array([1, 2], np.int32))

    assert tree[texts.NAMED_BY_ANCHOR] == pytest.approx(1)
    assert 0 < tree[texts.NAMES_ANCHOR] < 1
    assert (tree[texts.SAME_LAST_WORD], pear[texts.SAME_LAST_WORD], pear[texts.NAMED_BY_ANCHOR]) == (1, 0, 0)
    assert tree[texts.WORDS] > pear[texts.WORDS] > 0


def test_only_changed_texts_are_encoded_again(monkeypatch):
    encoded = []

    def encode(texts, *_):
        encoded.append(len(texts))
        return np.stack([np.random.default_rng(len(text)).normal(0, 0.1, 64) for text in texts])

    monkeypatch.setattr(reading, "encode_text", encode)
    changed = OWN_LABELS.with_columns(pl.col("description").replace("A workshop", "A small workshop"))
    first = NodeData.of(Labels.align(GRAPH.entities, OWN_LABELS), encoder=True).texts
    second = NodeData.of(Labels.align(GRAPH.entities, changed), encoder=True, earlier=first).texts

    assert encoded == [len(GRAPH.entities), len(MAKERS)]
    fresh = NodeData.of(Labels.align(GRAPH.entities, changed), encoder=True).texts
    assert np.array_equal(second.meaning, fresh.meaning)


def test_new_texts_refit_the_predictor_and_a_small_change_keeps_it(embed, plain):
    summary, _, folder = embed(GRAPH, labels=OWN_LABELS, previous=plain[2])
    grown = embed(Graph.from_triples(STATED + HIDDEN[:2]), labels=OWN_LABELS, previous=folder)[1]

    assert summary.quality.reads_text
    assert grown.snapshot.fit.drift > 0
    assert mrr(grown, HIDDEN[2:]) > 0.85


@pytest.mark.parametrize("method", ["best", "vectors"])
def test_validation_facts_are_no_predictions_and_no_evidence(embed, towns, town_split, method):
    given, asked = town_split[1][:40], town_split[1][40:]
    summary, predictor, _ = embed(towns[1].graph, validation=Graph.from_triples([*given, ("x", "in", "y")]))
    head, relation, tail = link(predictor, given[0])[0].tolist()

    assert summary.quality.hidden_facts == len(given)
    assert np.array_equal(predictor.index.adjacency.neighbour, towns[1].index.adjacency.neighbour)
    assert tail not in predictor.predict(head, relation, None, k=4096, method=method).triples[:, 2]
    assert head not in predictor.predict(None, relation, tail, k=4096, method=method).triples[:, 0]
    assert relation not in predictor.predict(head, None, tail, k=9, method=method).triples[:, 1]
    assert (
        tail in predictor.predict(head, relation, None, k=5, method=method, include_known=True).triples[:, 2]
    )
    assert predictor.score(link(predictor, given[0]), method=method).probability == 1
    assert mrr(predictor, asked) > 0.8


def test_validation_that_cannot_be_used_is_refused(embed, towns):
    with pytest.raises(InvalidInput, match="Only 0 of the"):
        embed(towns[1].graph, validation=towns[1].graph)
