"""Node features beyond MorsE's vectors: a user's attributes, and encoded text."""

import os

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from kgserve.arrays import Floats, Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.labels import local_name
from kgserve.progress import Progress, silent
from kgserve.spelling import option
from model.graph.hashing import hash_names, random_signs

TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WIDTH, _TEXTS_AT_ONCE = 128, 128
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


def readable(names: pl.Series) -> pl.Series:
    """The last part of an IRI, with spaces for underscores."""
    return pl.select(local_name(pl.lit(names))).to_series().str.replace_all("_", " ", literal=True)


def encode_text(texts: pl.Series, device: str = "cpu", progress: Progress = silent) -> Floats:
    """`[len(texts), width]`. `KGSERVE_TEXT_MODEL` may name another model on the hub, or a folder."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InvalidInput(
            f"The option {option('text')} needs the extra: pip install '.[text]' in the checkout."
        ) from None
    try:
        encoder = SentenceTransformer(os.environ.get("KGSERVE_TEXT_MODEL", TEXT_MODEL), device=device)
    except OSError as error:
        raise InvalidInput(
            "The text model could not be loaded. Let the worker reach huggingface.co, or set KGSERVE_TEXT_MODEL."
        ) from error
    parts = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        progress("encoding text", start / len(texts))
        batch = texts.slice(start, _TEXTS_AT_ONCE).to_list()
        parts.append(encoder.encode(batch, normalize_embeddings=True, show_progress_bar=False))
    return np.concatenate(parts)
