"""Makes the bundled word vectors: `python -m model.text.distil`, with the `text` extra, in a minute or two.

Each whole word of BERT's English vocabulary is encoded alone. The encoders are by the Sentence Transformers project
and the vocabulary by Google, all under the Apache License 2.0. No graph and no question has a part in the table.
"""

import numpy as np
from safetensors.numpy import save_file

from model.text.vectors import TABLE

_VOCABULARY = "google-bert/bert-base-uncased"
# Encoders of paraphrases tell synonyms from merely related words better than those made for search. The
# multilingual one does it best, but reads "die" and "war" as German, so an English one stands beside it.
_ENCODERS = ("paraphrase-multilingual-MiniLM-L12-v2", "paraphrase-MiniLM-L6-v2")
_WIDTH = 192


def main() -> None:
    from sentence_transformers import SentenceTransformer
    from transformers import AutoTokenizer

    pieces = AutoTokenizer.from_pretrained(_VOCABULARY).get_vocab()
    # The vocabulary is in order of frequency, and the table keeps that order.
    words = [piece for piece in sorted(pieces, key=pieces.__getitem__) if piece.isascii() and piece.isalnum()]
    encoders = (SentenceTransformer(f"sentence-transformers/{name}", device="cpu") for name in _ENCODERS)
    vectors = np.hstack([each.encode(words, batch_size=512, normalize_embeddings=True) for each in encoders])
    vectors -= vectors.mean(0)
    vectors = vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:_WIDTH].T
    rounded = np.round(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)
    text = np.frombuffer(" ".join(words).encode(), np.uint8)
    about = {"from": ", ".join(_ENCODERS), "licence": "Apache-2.0"}
    save_file({"words": text, "vectors": rounded}, TABLE, about)


if __name__ == "__main__":
    main()
