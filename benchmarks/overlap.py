"""How much of each benchmark the bundled weights saw, and the accuracy of weights that saw none of its family."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.common import embedded, header, load_split, parse_arguments, row
from kgserve.graph import COLUMNS
from model.bundled import GENERAL, bundled_models
from model.bundled.corpus import GRAIL, SOURCES
from model.bundled.episodes import episodes, piece_of
from model.bundled.retrain import RANKER_LEARNING_RATE, train_general
from model.morse.weights import Weights
from model.predictor.evaluation import evaluate
from model.predictor.ranker.examples import join_examples
from model.predictor.ranker.training import train_ranker

# Each family's benchmarks, and the sources that stand for it when another is left out.
FAMILIES = {
    **{
        name: ([each for each in GRAIL if name in each], [f"{name}_v1"])
        for name in ("WN18RR", "fb237", "nell")
    },
    "Wikidata": (["ilpc-small", "codex-s"], ["codex-m", "wikitopics-org"]),
}
# Far less than the bundled weights had, so the loss that is measured is an upper bound.
MOST_TRIPLES, ROUNDS, EPOCHS = 12_000, 30, 8


def seen(corpus):
    sources = pl.concat(corpus.source(name).to_frame() for name in SOURCES)
    header("Benchmark", "Share of its input graph that a training source states")
    for name in (*GRAIL, "ilpc-small", "codex-s", "umls"):
        facts = load_split(corpus, name)[0].to_frame()
        row(name, f"{len(facts.join(sources, on=COLUMNS, how='semi')) / len(facts):.0%}")


def left_out(corpus):
    names = [name for _, sources in FAMILIES.values() for name in sources]
    sources = {
        name: piece_of(corpus.source(name), MOST_TRIPLES, np.random.default_rng(0))
        for name in (*names, "kinships")
    }
    start = Weights.load(bundled_models()[GENERAL])
    examples = {
        name: [each.examples() for each in episodes({name: sources[name]}, start)] for name in sources
    }
    header("Family left out", "Mean MRR of its benchmarks", "Each")
    for family, (benchmarks, own) in FAMILIES.items():
        others = {name: graph for name, graph in sources.items() if name not in own}
        kept = join_examples([part for name in others for part in examples[name]])
        ranker = train_ranker(kept, epochs=EPOCHS, learning_rate=RANKER_LEARNING_RATE)
        mrrs = []
        with (
            tempfile.TemporaryDirectory() as folder,
            patch("model.embed.fitting.bundled_ranker", return_value=ranker),
        ):
            train_general(others, ROUNDS).save(model := Path(folder, "general.safetensors"))
            for name in benchmarks:
                graph, hidden = load_split(corpus, name)
                with embedded(graph, model=model, text=False) as result:
                    mrrs.append(evaluate(result.predictor, hidden).mrr)
        row(family, float(np.mean(mrrs)), ", ".join(f"{mrr:.3f}" for mrr in mrrs))


def main():
    parts = {"seen": seen, "left-out": left_out}
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
