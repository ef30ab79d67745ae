import numpy as np
import polars as pl

from kgserve.labels import Labels
from kgserve.names import Names
from model.text.documents import documents, titles

NAMES = Names("entity", pl.Series(["Q1", "http://example.org/Clay_pit"]))


def test_without_labels_the_text_is_the_readable_name():
    assert documents(Labels.align(NAMES, None)).to_list() == ["Q1", "Clay pit"]


def test_a_document_holds_everything_that_is_said_in_words():
    said = {"label": "kiln", "alias": "oven", "type": "ex:HotThing", "description": "fires pots"}
    table = pl.DataFrame({"name": ["Q1"], **said, "fuel": "wood", "built": "1979"})
    labels = Labels.align(NAMES, table)
    assert documents(labels).to_list() == ["kiln. oven. Hot Thing. fires pots. wood", "Clay pit"]
    assert titles(labels, np.array([1, 0])).to_list() == ["Clay pit", "kiln"]
