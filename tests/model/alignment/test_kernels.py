from itertools import product

import numpy as np
import polars as pl
import pytest

from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from model.alignment.likeness import Likeness
from model.alignment.pairs import Pairs, balance, key_of, union
from model.alignment.shared import shared_edges
from model.alignment.sides import Side
from model.alignment.signals import SIGNALS, Structure
from model.text.tfidf import Vocabulary


def side(generator, size=12):
    triples = generator.integers([size, 3, size], size=(4 * size, 3)).astype(str).tolist()
    return Side.of(LabelledGraph.align(Graph.from_triples(triples), None))


def some_pairs(generator, left, right, count):
    keys = union(key_of(*generator.integers([len(left), len(right)], size=(count, 2), dtype=np.int32).T))
    return Pairs.of(keys, generator.random(len(keys)))


def test_balance_gives_the_exact_probabilities_where_pairs_form_no_cycle():
    scores = Pairs(
        np.array([0, 0, 1, 2], np.int32), np.array([0, 1, 1, 1], np.int32), np.array([1.0, 2, 0.5, -1])
    )
    choices = np.array(list(product([False, True], repeat=4)))
    valid = [len(set(scores.left[each])) == len(set(scores.right[each])) == each.sum() for each in choices]
    weights = np.exp(choices @ scores.value) * valid
    assert balance(scores)[0].value == pytest.approx(weights @ choices / weights.sum(), abs=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_shared_edges_are_those_of_a_plain_join(seed):
    generator = np.random.default_rng(seed)
    left, right = side(generator), side(generator)
    pairs, matches = some_pairs(generator, left, right, 30), some_pairs(generator, left, right, 60)
    own, theirs = left.edges, right.edges
    expected = {
        (pair, match, edge, twin)
        for pair, (a, b) in enumerate(zip(pairs.left, pairs.right, strict=True))
        for edge, twin in product(np.flatnonzero(own.node == a), np.flatnonzero(theirs.node == b))
        for match in np.flatnonzero((matches.left == own.other[edge]) & (matches.right == theirs.other[twin]))
    }
    found = shared_edges(own, theirs, pairs, matches, matches.starts(len(left)))
    assert sorted(zip(*found, strict=True)) == sorted(expected)
    table = Structure(left, right, matches, generator).signals(pairs)
    shared = np.zeros(len(pairs.left))
    for pair, match in {each[:2] for each in expected}:
        shared[pair] += matches.value[match]
    assert table[:, SIGNALS.index("shared")] == pytest.approx(shared, abs=1e-5)
    assert np.isfinite(table).all()


def test_likeness_is_the_best_cosine_of_two_entities_texts():
    own = pl.DataFrame({"entity": [0, 0, 1], "text": ["red plum", "mirabelle", "winter pear"], "code": False})
    theirs = pl.DataFrame({"entity": [0, 1, 1], "text": ["winter pearl", "plum", "Mirabel"], "code": False})
    rows = Vocabulary.fit(pl.concat([own["text"], theirs["text"]]), grams=(2, 3))[1].toarray()
    cosines = rows[:3] @ rows[3:].T
    likeness = Likeness(own, theirs, (2, 2), np.zeros(0, np.int64))
    assert (likeness.similar.left.tolist(), likeness.similar.right.tolist()) == ([0, 1], [1, 0])
    assert likeness.similar.value == pytest.approx([cosines[:2, 1:].max(), cosines[2, 0]], abs=1e-5)
