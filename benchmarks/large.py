"""The large standard graphs: with texts, with a validation file, and with entities that have a text and no fact."""

import numpy as np
import polars as pl

from benchmarks.common import embedded, header, parse_arguments, row
from kgserve.graph import Graph
from model.bundled.corpus import BENCHMARKS
from model.jit.threads import map_in_threads
from model.predictor.evaluation import deep_ranks, summarise
from model.predictor.questions import hidden_questions

MOST_FACTS = 3000
UNLINKED_SHARE = 0.1
# A part is a graph and any of these, as in `fb15k237+text+validation`. `encoder` needs the text extra.
PARTS = (
    "wn18rr",
    "wn18rr+text",
    "wn18rr+text+unlinked",
    "fb15k237",
    "fb15k237+text+validation",
    "fb15k237+text+unlinked",
    "codex-m",
)


def measure(predictor, test, true):
    """On a sample of `test`, with all of `true` filtered out. Facts that name an unknown entity are left out."""
    asked, known = (predictor.graph.find_triples(frame) for frame in (test, true))
    asked, known = (triples[(triples >= 0).all(1)] for triples in (asked, known))
    questions = hidden_questions(np.random.default_rng(0).permutation(asked)[:MOST_FACTS])
    also_true = {(each.anchor, each.role): each.answers for each in hidden_questions(known)}

    def rank(question):
        return deep_ranks(predictor.scorers["best"], question, also_true[question.anchor, question.role])

    return summarise(questions, map_in_threads(rank, questions), predictor.graph.relations)


def run(corpus, name, *extras):
    train, valid, test = map(corpus.read, BENCHMARKS[name])
    true = pl.concat([train, valid, test])
    if "unlinked" in extras:
        chosen = (
            train["head"]
            .append(train["tail"])
            .unique()
            .sort()
            .sample(fraction=UNLINKED_SHARE, seed=0)
            .implode()
        )
        touches = pl.col("head").is_in(chosen) | pl.col("tail").is_in(chosen)
        train, test = train.filter(~touches), train.filter(touches)
    labels = corpus.labels(name).filter(pl.col("name").is_in(true["head"].append(true["tail"]).implode()))
    options = {extra: extra in extras for extra in ("text", "encoder")}
    validation = Graph.from_frame(valid) if "validation" in extras else None
    with embedded(Graph.from_frame(train), labels=labels, validation=validation, **options) as result:
        found = measure(result.predictor, test, true)
    row(name, ", ".join(extras), found.mrr, found.hits_at_1, found.hits_at_10, f"{result.seconds:.0f}")


def main():
    corpus, parts = parse_arguments(__doc__, *PARTS)
    header("Graph", "With", "MRR", "Hits@1", "Hits@10", "Embed, s")
    for part in parts:
        run(corpus, *part.split("+"))


if __name__ == "__main__":
    main()
