"""Filtered MRR and calibration with default settings, each target graph alone."""

import numpy as np

from benchmarks.common import embedded, header, load_split, parse_arguments, row
from model.bundled.corpus import GRAIL
from model.embed.job import warm_up
from model.learning.devices import resolve_device
from model.predictor.evaluation import evaluate
from model.predictor.questions import hidden_questions


def top_answers(predictor, hidden):
    """For each distinct question that a hidden fact answers: the top answer's probability, and whether it is one."""
    triples = predictor.graph.find_triples(hidden.to_frame())
    outcomes = []
    for question in hidden_questions(triples[(triples >= 0).all(1)]):
        backwards = question.role & 1
        head, tail = (None, question.anchor) if backwards else (question.anchor, None)
        top = predictor.predict(head, question.role >> 1, tail, k=1)
        if len(top):
            outcomes.append((top.probability[0], top.triples[0, 0 if backwards else 2] in question.answers))
    return np.array(outcomes)


def calibration_error(outcomes):
    """Expected calibration error over ten bins of equal width."""
    probability, right = outcomes.T
    return float(
        np.abs(np.bincount((probability * 10).astype(int), probability - right)).sum() / len(outcomes)
    )


def main():
    corpus, names = parse_arguments(__doc__, *GRAIL, "ilpc-small", "codex-s", "umls")
    warm_up(resolve_device("auto"))
    header(
        "Graph", "MRR", "Hits@1", "Hits@10", "Vectors' MRR", "Calibration error", "Embed, s", "Started from"
    )
    grail, grail_outcomes = [], []
    for name in names:
        graph, hidden = load_split(corpus, name)
        with embedded(graph) as result:
            best, vectors = (
                evaluate(result.predictor, hidden, method=method) for method in ("best", "vectors")
            )
            outcomes = top_answers(result.predictor, hidden)
        figures = [best.mrr, best.hits_at_1, best.hits_at_10, vectors.mrr, calibration_error(outcomes)]
        row(name, *figures, f"{result.seconds:.1f}", result.summary.started_from)
        if name in GRAIL:
            grail.append(figures)
            grail_outcomes.append(outcomes)
    if grail:
        row(f"Mean of {len(grail)} GraIL targets", *np.mean(grail, axis=0).tolist(), "", "")
        print(
            f"\nCalibration error of all their top answers: {calibration_error(np.concatenate(grail_outcomes)):.3f}"
        )


if __name__ == "__main__":
    main()
