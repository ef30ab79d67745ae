from collections import Counter

import numpy as np
import polars as pl
import pytest

from model.text.tfidf import Vocabulary


@pytest.mark.parametrize("seed", range(5))
def test_character_rows_match_a_plain_count(seed):
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice(list("abж도"), random.integers(1, 9))) for _ in range(20)]
    counts = [
        Counter(f" {text} "[at : at + size] for size in (2, 3) for at in range(len(text) + 3 - size))
        for text in texts
    ]
    grams = sorted(set().union(*counts))
    dense = np.array([[count[gram] for gram in grams] for count in counts])
    expected = np.where(dense, 1 + np.log(dense.clip(1)), 0) * (np.log(21 / (1 + (dense > 0).sum(0))) + 1)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    _, rows = Vocabulary.fit(pl.Series(texts), grams=(2, 3))
    np.testing.assert_allclose((rows @ rows.T).toarray(), expected @ expected.T, atol=1e-5)


@pytest.mark.parametrize("grams", [(), (2, 3)])
def test_a_stored_vocabulary_gives_new_texts_the_same_rows(grams):
    vocabulary, rows = Vocabulary.fit(pl.Series(["glazed bowls", "a glazed jug", None, ""]), grams=grams)
    restored = Vocabulary.from_arrays(vocabulary.to_arrays("text."), "text.")
    new = restored.rows(pl.Series(["Glazed Bowls!", "ψψψ"])).toarray()
    np.testing.assert_array_equal(new[0], rows.toarray()[0])
    assert new.dtype == np.float32
    assert not new[1].any()
    assert not rows.toarray()[2:].any()


@pytest.mark.parametrize("grams", [(), (3,)])
@pytest.mark.parametrize("texts", [[], [None], ["x", "y"]])
def test_texts_that_share_nothing_give_no_column(texts, grams):
    vocabulary, rows = Vocabulary.fit(pl.Series(texts, dtype=pl.String), grams=grams, min_texts=2)
    assert rows.shape == (len(texts), 0)
    assert vocabulary.rows(pl.Series(["x"])).shape == (1, 0)
