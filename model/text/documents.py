"""The text of each entity or relation, from its name and what the user has said of it."""

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.labels import Labels
from model.text.names import readable

# A description says what matters first, and the work should not grow with an essay.
_LONGEST_DOCUMENT = 1000


def titles(labels: Labels, indexes: Ints | None = None) -> pl.Series:
    """What each of `indexes`, or else every name, is called: its label, or its name made readable."""
    names, given = labels.names.series, labels.labels
    if indexes is not None:
        names, given = names.gather(indexes), None if given is None else given.gather(indexes)
    if given is None:
        return readable(names)
    return given.fill_null(readable(names)) if given.has_nulls() else given


def documents(labels: Labels) -> pl.Series:
    """`[num_names]`: the title, aliases, types, description and attributes with letters, joined by ". "."""
    everyone = np.arange(len(labels.names), dtype=np.int32)
    parts = [_rows(everyone, titles(labels)), labels.aliases]
    if labels.members:
        members = list(labels.members.values())
        kinds = np.repeat(np.arange(len(members)), [len(each) for each in members])
        parts.append(_rows(np.concatenate(members), readable(pl.Series(list(labels.members))).gather(kinds)))
    if labels.descriptions is not None:
        parts.append(_rows(everyone, labels.descriptions).drop_nulls())
    parts.append(labels.attributes.filter(pl.col("value").str.contains(r"\p{L}{2}")))
    rows = pl.concat(part.select(pl.col("index").cast(pl.Int32), "value") for part in parts)
    if len(rows) > len(everyone):
        rows = rows.group_by("index", maintain_order=True).agg(pl.col("value").str.join(". "))
    return rows["value"].str.head(_LONGEST_DOCUMENT)


def without_ids(texts: pl.Series) -> pl.Series:
    """Without what holds a digit: `paper12` and `Q42` are about nothing."""
    return texts.str.replace_all(r"[[:graph:]]*[0-9][[:graph:]]*", "").str.strip_chars()


def _rows(indexes: Ints, values: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"index": indexes, "value": values})
