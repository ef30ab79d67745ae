"""What each entity is called: its name as people read it, its label and its aliases."""

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.labels import Labels
from model.text.names import readable

_MOST_TEXTS, _LONGEST_TEXT = 8, 200
# Texts that differ only in a number are codes, like "node 17", if they are this many and this share of all.
_LEAST_NUMBERED, _LEAST_NUMBERED_SHARE = 10, 0.1


def texts_of(labels: Labels) -> pl.DataFrame:
    """`entity`, `text`, `is_name` and `code`, sorted by entity. A code, such as Q42, is like no other text."""
    everyone = np.arange(len(labels.names), dtype=np.int32)
    parts = [
        pl.DataFrame({"entity": everyone, "text": each, "is_name": each is not labels.labels})
        for each in (readable(labels.names.series), labels.labels)
        if each is not None
    ]
    text = pl.col("text")
    alike = pl.len().over(text.str.replace_all(r"\d+", "0"))
    numbered = alike >= max(_LEAST_NUMBERED, _LEAST_NUMBERED_SHARE * len(everyone))
    return (
        pl.concat([*parts, labels.aliases.select(entity="index", text="value", is_name=False)])
        .with_columns(text.str.head(_LONGEST_TEXT))
        .filter(text != "")
        .unique(["entity", "text"], keep="first", maintain_order=True)
        .sort("entity", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("entity") < _MOST_TEXTS)
        .with_columns(code=text.str.contains(r"\d") & (text.str.contains(r"^[!-~]+$") | numbered))
    )


def equal_texts(left: pl.DataFrame, right: pl.DataFrame) -> tuple[Ints, Ints]:
    """The entities that alone have a text in each graph, with codes in the order of their numbers."""
    text = pl.col("text").str.to_lowercase()
    own, theirs = (each.select("entity", text).unique().unique("text", keep="none") for each in (left, right))
    both = own.join(theirs, on="text").sort(pl.col("text").str.len_bytes(), "text")
    return both["entity"].to_numpy(), both["entity_right"].to_numpy()
