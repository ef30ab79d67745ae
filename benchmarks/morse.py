"""MorsE beside its paper: Table 1, Table 4 and Figure 3, and full ranking by vectors alone."""

import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.common import embedded, header, parse_arguments, row
from kgserve.graph import Graph, canonical
from kgserve.options import TrainOptions
from model.bundled.corpus import BENCHMARKS, GRAIL
from model.graph.adjacency import answers_of, as_questions
from model.graph.hashing import random_signs
from model.graph.indexed import IndexedGraph
from model.morse.adapting import adapt
from model.morse.architecture import Architecture
from model.morse.metatrain import train_from
from model.morse.network import MorsE, compute_vectors
from model.morse.tasks import stated_task
from model.morse.trainer import Trainer
from model.morse.weights import Weights
from model.predictor.evaluation import evaluate
from model.predictor.scorers import Vectors

EPOCHS = (0, 1, 5, 10)
STEPS = {"paper": 600, "default": 300}
# Table 1 of Chen et al. (2021), in the order of `GRAIL`.
PUBLISHED = [
    [81.45, 78.84, 67.30, 76.46, 84.74, 96.31, 95.79, 96.43, 51.76, 83.81, 89.28, 82.42],
    [82.92, 81.01, 73.88, 78.21, 85.67, 96.68, 96.01, 97.07, 57.78, 86.52, 94.50, 86.34],
    [84.98, 84.22, 74.91, 82.76, 87.70, 97.05, 95.87, 97.19, 63.62, 90.91, 97.36, 89.57],
    [86.43, 86.77, 77.94, 84.35, 88.55, 97.20, 95.72, 97.13, 62.78, 93.41, 98.10, 91.94],
]
PLOT = Path(__file__).parents[1] / "docs" / "morse.png"


def target(corpus, name):
    """A split's target graph and the triples of its test file."""
    graph = Graph.from_frame(corpus.read(BENCHMARKS[name][0]))
    return graph, graph.find_triples(corpus.read(BENCHMARKS[name][2])).astype(np.int32)


@cache
def meta_trained(corpus, name, architecture):
    options = TrainOptions(steps=STEPS[architecture.preset])
    return train_from(Weights.untrained(architecture), {name: corpus.source(name)}, options)


def sampled_hits(weights, graph, test, epochs, *, share=1.0):
    """Hits@10 in per cent against 50 false answers, drawn 5 times, after adapting to a `share` of the graph."""
    random, whole = np.random.default_rng(0), IndexedGraph.of(graph)
    indexed = whole.with_triples(whole.triples[random.random(len(whole.triples)) < share])
    weights = weights.for_relations(graph.relations.series.to_list())
    if epochs:
        weights = adapt(weights, indexed, epochs=epochs)
    vectors = Vectors(
        weights.architecture, *compute_vectors(weights, indexed.adjacency, indexed.entity_hashes)
    )
    true = whole.with_triples(canonical(np.concatenate([whole.triples, test]))).adjacency
    everyone, hits = np.arange(whole.num_entities, dtype=np.int32), []
    for anchor, role, answer in as_questions(test).tolist():
        scores = vectors.scores(anchor, role, everyone).sum(1)
        rivals = random.choice(np.delete(scores, answers_of(true, anchor, role)), (5, 50))
        hits.append(((rivals >= scores[answer]).sum(1) < 10).mean())
    return 100 * float(np.mean(hits))


def table(corpus, architecture):
    header("Split", *(f"{epochs} epochs (paper)" for epochs in EPOCHS))
    results = []

    def show(name, ours, theirs):
        row(name, *(f"{one:.1f} ({other:.1f})" for one, other in zip(ours, theirs, strict=True)))

    for name, published in zip(GRAIL, np.transpose(PUBLISHED), strict=True):
        weights = meta_trained(corpus, name, architecture)
        results.append([sampled_hits(weights, *target(corpus, name), epochs) for epochs in EPOCHS])
        show(name, results[-1], published)
    show("Mean", np.mean(results, axis=0), np.mean(PUBLISHED, axis=1))


def ablations(corpus, name="fb237_v1"):
    """Table 4: Hits@10 after 10 epochs."""
    paper, split = Architecture.of("paper"), target(corpus, name)
    results = {"MorsE": sampled_hits(meta_trained(corpus, name, paper), *split, 10)}

    source, random = corpus.source(name), np.random.default_rng(0)
    weights, indexed = (
        Weights.untrained(paper).for_relations(source.relations.series.to_list()),
        IndexedGraph.of(source),
    )
    trainer = Trainer(weights, "cpu")
    for _ in range(STEPS["paper"]):
        trainer.step(stated_task(indexed, random.permutation(indexed.triples)[:512], random), 0.01)
    results["No meta-learning"] = sampled_hits(weights.trained(trainer.network.arrays()), *split, 10)

    initialise = MorsE.initialise

    def at_random(network, graph, ends, hashes):
        """The number of nodes varies from one batch of tasks to the next, and with it the draw."""
        noise = random_signs(hashes + np.uint64(len(hashes)), paper.width)
        return initialise(network, graph, 0 * ends, hashes) + 0.3 * torch.from_numpy(noise)

    with mock.patch.object(MorsE, "initialise", at_random):
        results["No initialiser"] = sampled_hits(meta_trained.__wrapped__(corpus, name, paper), *split, 10)
    flat = paper.model_copy(update={"layers": 0})
    results["No modulator"] = sampled_hits(meta_trained(corpus, name, flat), *split, 10)
    return results


def overlap_curve(corpus, architecture, name="fb237_v1"):
    weights, split = meta_trained(corpus, name, architecture), target(corpus, name)
    order = np.random.default_rng(0).permutation(split[0].relations.series.to_list()).tolist()
    shares = (0, 0.1, 0.25, 0.5, 0.75, 1)
    return {
        s: sampled_hits(weights.for_relations(order[: round(s * len(order))]), *split, 10) for s in shares
    }


def sparsity_curve(corpus, weights, name="fb237_v4"):
    return {share: sampled_hits(weights, *target(corpus, name), 10, share=share) for share in (0.5, 0.75, 1)}


def figures(corpus):
    import matplotlib.pyplot as plt

    paper, default = Architecture.of("paper"), Architecture.of()
    bars = ablations(corpus)
    panels = {
        "Share of relations known (fb237_v1)": {
            "Paper's preset": overlap_curve(corpus, paper),
            "Default": overlap_curve(corpus, default),
        },
        "Share of the target's facts (fb237_v4)": {
            "Paper's preset": sparsity_curve(corpus, meta_trained(corpus, "fb237_v4", paper)),
            "Default": sparsity_curve(corpus, meta_trained(corpus, "fb237_v4", default)),
            "Paper's, no transfer": sparsity_curve(corpus, Weights.untrained(paper)),
        },
    }
    print(bars, panels, sep="\n")
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
    axes[0].bar_label(axes[0].barh(list(bars), list(bars.values())), fmt="%.1f")
    axes[0].set(xlabel="Hits@10 (fb237_v1, paper's preset)", xlim=(0, 100))
    axes[0].invert_yaxis()
    for axis, (label, curves) in zip(axes[1:], panels.items(), strict=True):
        for name, curve in curves.items():
            axis.plot(list(curve), list(curve.values()), marker="o", label=name)
        axis.set(xlabel=label, ylabel="Hits@10 after 10 epochs")
        axis.legend()
    figure.savefig(PLOT, dpi=90)


def full_ranking(corpus):
    def mrr(name, **options):
        graph, test = target(corpus, name)
        with embedded(graph, **options) as result:
            return evaluate(result.predictor, Graph.from_frame(graph.to_frame(test)), method="vectors").mrr

    header("Vectors alone, on test.txt", "MRR")
    results = {name: mrr(name) for name in ("fb237_v1", "fb237_v3", "WN18RR_v1", "nell_v2")}
    for name, value in (results | {"Mean": float(np.mean(list(results.values())))}).items():
        row(f"{name}, default embed", value)
    with tempfile.TemporaryDirectory() as folder:
        for preset in ("default", "paper"):
            path = Path(folder) / preset
            meta_trained(corpus, "fb237_v1", Architecture.of(preset)).save(path)
            row(
                f"fb237_v1, {preset} preset meta-trained on its source, 0 epochs",
                mrr("fb237_v1", model=path, epochs=0),
            )


def main():
    parts = {
        "paper": lambda corpus: table(corpus, Architecture.of("paper")),
        "default": lambda corpus: table(corpus, Architecture.of()),
        "figures": figures,
        "ranking": full_ranking,
    }
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        print(f"\n## {name}")
        parts[name](corpus)


if __name__ == "__main__":
    main()
