"""A user's attributes as node features."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from kgserve.arrays import Floats, Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from model.graph.hashing import hash_names, random_signs

_WIDTH = 128
_MISSING = r"(?i)^(#?n/?a|nan|null|none|[-?])$"


def encode_attributes(table: Graph, entity_of: Ints, num_entities: int) -> Floats:
    """`[num_entities, width]` from triples of name, attribute and value; `entity_of` a name may be -1.

    An attribute whose values are all numbers is standardised, and each value of any other is a category.
    Every such column has a random direction, so the width does not grow with the categories.
    """
    number, missing = pl.col("number"), pl.col("tail").str.contains(_MISSING)
    numeric = (number.is_finite().fill_null(False) | missing).all().over("relation")
    standard = ((number - number.mean()) / (number.std(ddof=0) + 1e-12)).over("relation").fill_null(0)
    cells = (
        table.to_frame()
        .with_columns(number=_as_number(pl.col("tail")).fill_nan(None))
        .select(
            entity=entity_of[table.triples[:, 0]],
            column=pl.col("relation") + pl.when(numeric).then(pl.lit("")).otherwise("\t" + pl.col("tail")),
            value=pl.when(numeric).then(standard).otherwise(1.0),
        )
    )
    cells = cells.filter(pl.col("entity") >= 0)
    if cells.is_empty():
        raise InvalidInput(
            f"No name in the features, such as {table.entities[table.triples[0, 0]]!r}, is an entity of the graphs."
        )
    columns = cells["column"].unique().sort()
    places = (cells["entity"].to_numpy(), columns.search_sorted(cells["column"]).to_numpy())
    matrix = coo_array((cells["value"].to_numpy(), places), shape=(num_entities, len(columns)))
    features: Floats = (matrix @ random_signs(hash_names(columns), _WIDTH)).astype(np.float32)
    return features


def _as_number(text: pl.Expr) -> pl.Expr:
    """A comma marks thousands if it can in every value of the attribute, and else decimals."""
    thousands = (~text.str.contains(",") | text.str.contains(r"^-?\d{1,3}(,\d{3})+(\.\d*)?$")).all()
    mark = pl.when(thousands.over("relation")).then(pl.lit("")).otherwise(pl.lit("."))
    return text.str.split(",").list.join(mark).cast(pl.Float64, strict=False)
