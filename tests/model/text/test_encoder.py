import sys

import polars as pl
import pytest

from kgserve.errors import InvalidInput
from model.text.encoder import encode_text


def test_text_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InvalidInput, match=r"pip install .\.\[text\]"):
        encode_text(pl.Series(["Paris"]))


def test_translations_are_encoded_alike():
    pytest.importorskip("sentence_transformers")
    english, japanese, other = encode_text(pl.Series(["United Kingdom", "イギリス", "violín"]))
    assert english @ japanese > english @ other + 0.3
