import numpy as np
import polars as pl

from model.text.vectors import word_vectors


def test_texts_of_like_meaning_are_near():
    wife, spouse, river = word_vectors().of_texts(pl.Series(["His wives", "a spouse", "the river bank"]))
    assert wife @ spouse > wife @ river + 0.4


def test_a_text_without_a_known_word_has_no_vector():
    vectors = word_vectors().of_texts(pl.Series(["Q42", "paper12", "", None, "of the"]))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 0)
    assert word_vectors().of_texts(pl.Series([], dtype=pl.String)).shape == (0, vectors.shape[1])
