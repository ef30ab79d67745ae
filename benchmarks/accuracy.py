"""Filtered MRR with default settings, each target graph alone: by its structure, and with its texts."""

import numpy as np
import polars as pl

from benchmarks.common import embedded, header, load_split, parse_arguments, row
from model.bundled.corpus import GRAIL
from model.embed.job import warm_up
from model.learning.devices import resolve_device
from model.predictor.evaluation import evaluate


def main():
    corpus, names = parse_arguments(__doc__, *GRAIL, "ilpc-small", "codex-s", "umls")
    warm_up(resolve_device("auto"))
    header("Graph", "MRR", "Hits@1", "Hits@10", "Vectors alone", "With text", "Embed, s", "With text, s")
    grail = []
    for name in names:
        graph, hidden = load_split(corpus, name)
        with embedded(graph, text=False) as plain:
            best, vectors = (
                evaluate(plain.predictor, hidden, method=method) for method in ("best", "vectors")
            )
        labels = corpus.labels(name).filter(pl.col("name").is_in(graph.entities.series.implode()))
        with embedded(graph, labels=labels) as result:
            with_text = evaluate(result.predictor, hidden)
        figures = [best.mrr, best.hits_at_1, best.hits_at_10, vectors.mrr, with_text.mrr]
        row(name, *figures, f"{plain.seconds:.1f}", f"{result.seconds:.1f}")
        if name in GRAIL:
            grail.append(figures)
    if grail:
        row(f"Mean of {len(grail)} GraIL targets", *np.mean(grail, axis=0).tolist(), "", "")


if __name__ == "__main__":
    main()
