"""The optional sentence encoder. It loads torch, so only workers call it."""

import os

import numpy as np
import polars as pl

from kgserve.arrays import Floats
from kgserve.errors import InvalidInput
from kgserve.progress import Progress, silent

TEXT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_TEXTS_AT_ONCE = 128


def encoder_name() -> str:
    return os.environ.get("KGSERVE_TEXT_MODEL", TEXT_MODEL)


def encode_text(texts: pl.Series, device: str = "cpu", progress: Progress = silent) -> Floats:
    """`[len(texts), width]`, unit rows. `KGSERVE_TEXT_MODEL` may name another model on the hub, or a folder."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InvalidInput(
            "The sentence encoder needs the extra: pip install '.[text]' in the checkout."
        ) from None
    try:
        encoder = SentenceTransformer(encoder_name(), device=device)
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
