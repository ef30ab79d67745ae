"""The ranker trained again without each group of signals.

Needs the examples that `python -m model.bundled.retrain DATA ranker --keep-examples FILE` saves.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common import embedded, header, load_split, row
from kgserve.packing import unpack
from model.bundled.corpus import GRAIL, Corpus
from model.bundled.retrain import RANKER_LEARNING_RATE
from model.jit.threads import map_in_threads
from model.predictor.evaluation import shortlist_ranks
from model.predictor.questions import hidden_questions
from model.predictor.ranker.examples import Examples
from model.predictor.ranker.network import rank
from model.predictor.ranker.training import train_ranker
from model.predictor.scorers import ScoredCandidates
from model.predictor.signals.catalogue import COLUMNS, describe

EPOCHS = 2


def train_without(path, columns):
    examples = Examples(**unpack(path)[1])  # mapped copy-on-write, so the file stays as it is
    examples.features[:, :, columns] = 0
    ranker = train_ranker(examples, epochs=EPOCHS, learning_rate=RANKER_LEARNING_RATE)
    ranker.first[columns] = 0
    return ranker


def shortlist_mrrs(graph, hidden, rankers):
    """The shortlist itself is always chosen with all the evidence."""
    triples = graph.find_triples(hidden.to_frame())
    with embedded(graph, text=False) as result:
        scorer = result.predictor.scorers["best"]

        def ranks(question):
            shortlist, features = describe(scorer.sources, question.anchor, question.role)
            entities, stated, count = shortlist.entities, shortlist.stated > 0, shortlist.length
            scores = (rank(ranker, features, question.role, count) for ranker in rankers)
            return [
                shortlist_ranks(scorer, question, ScoredCandidates(entities, s, stated, s, s, count, 0))
                for s in scores
            ]

        found = list(map_in_threads(ranks, hidden_questions(triples[(triples >= 0).all(1)])))
    return (1 / np.concatenate(found, axis=1)).mean(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--examples", type=Path, required=True)
    arguments = parser.parse_args()
    groups = {"nothing": slice(0, 0)} | COLUMNS
    del groups["text"], groups["values"]
    rankers = [train_without(arguments.examples, columns) for columns in groups.values()]
    others = ["ilpc-small", "codex-s", "umls"]
    results = np.array(
        [shortlist_mrrs(*load_split(Corpus(arguments.data), name), rankers) for name in GRAIL + others]
    )
    header("Without", "GraIL mean", *others)
    for name, column in zip(groups, results.T, strict=True):
        row(name, column[: len(GRAIL)].mean(), *column[len(GRAIL) :])


if __name__ == "__main__":
    main()
