"""The frozen sentence encoder, with its outputs kept on disk."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import torch

Encoder = Callable[[list[str]], torch.Tensor]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def sentence_encoder(cache: Path) -> Encoder:
    """A function from texts to unit vectors, `[num_texts, 384]`."""

    def encode(texts: list[str]) -> torch.Tensor:
        path = cache / f"{hashlib.sha256(json.dumps([MODEL, texts]).encode()).hexdigest()}.pt"
        if not path.exists():
            from sentence_transformers import SentenceTransformer

            model = SentenceTransformer(MODEL)
            vectors = model.encode(texts, batch_size=128, convert_to_tensor=True, show_progress_bar=True)
            cache.mkdir(parents=True, exist_ok=True)
            torch.save(vectors.cpu(), path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        return torch.load(path)

    return encode
