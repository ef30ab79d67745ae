"""Adapting a model to one graph (section 3.3)."""

import math
from dataclasses import replace

import numpy as np

from kgserve.arrays import Bools
from kgserve.packing import Arrays
from kgserve.progress import Progress, silent
from model.graph.indexed import HIDDEN_SHARE, IndexedGraph
from model.learning.devices import training_scale
from model.learning.optimiser import falling_rate
from model.morse.tasks import facts_per_task, hiding_task, stated_task, training_regions
from model.morse.trainer import Trainer
from model.morse.weights import ADAPTED_ENTITIES, ENTITY_OFFSETS, Weights

_STAGE = "training vectors"
_LEARNING_RATE, _MOST_STEPS = 0.02, 400
_PAPER_EPOCHS, _PAPER_BATCH, _PAPER_LEARNING_RATE, _PAPER_MOST_STEPS = 10, 512, 0.001, 1000


def adapt(
    weights: Weights,
    graph: IndexedGraph,
    *,
    epochs: int | None = None,
    seed: int = 0,
    only: Bools | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> Weights:
    """Train `weights`, which have the graph's relations, by the method of their preset.

    An epoch asks about each fact once; without `epochs`, the graph's size sets a bounded number of steps.
    With `only`, a mask over the relations, just their rows are learnt.
    """
    generator = np.random.default_rng(seed)
    if weights.architecture.is_paper and only is None:
        trainer, steps = _tune_on_stated_facts(weights, graph, epochs, generator, device, progress)
    else:
        trainer = Trainer(weights, device, only=only)
        steps = _meta_train_on_itself(trainer, graph, epochs, generator, progress)
    return weights.trained(trainer.network.arrays(), steps=weights.card.steps + steps, validation_mrr=None)


def _meta_train_on_itself(
    trainer: Trainer,
    graph: IndexedGraph,
    epochs: int | None,
    generator: np.random.Generator,
    progress: Progress,
) -> int:
    """The graph is its own source: each step hides a tenth of it."""
    scale = training_scale(trainer.device)
    regions = training_regions(graph, generator, scale=scale)
    if epochs is None:
        steps = min(100 + math.isqrt(len(graph.triples)), scale * _MOST_STEPS)
    else:
        steps = math.ceil(epochs * max(1 / HIDDEN_SHARE, len(graph.triples) / facts_per_task(regions[0])))
    for step in range(steps):
        progress(_STAGE, step / steps)
        trainer.step(
            hiding_task(regions[step % len(regions)], generator), falling_rate(_LEARNING_RATE, step, steps)
        )
    return steps


def _tune_on_stated_facts(
    weights: Weights,
    graph: IndexedGraph,
    epochs: int | None,
    generator: np.random.Generator,
    device: str,
    progress: Progress,
) -> tuple[Trainer, int]:
    """Equations 13 and 14: tune H, the modulator and R. H is tuned as an offset from INIT, which is frozen."""
    width = weights.architecture.width
    offsets = np.zeros((graph.num_entities, width), np.float32)
    arrays: Arrays = {
        **weights.arrays,
        ADAPTED_ENTITIES: np.sort(graph.entity_hashes),
        ENTITY_OFFSETS: offsets,
    }
    trainer = Trainer(replace(weights, arrays=arrays), device)
    roles = trainer.network.roles
    outside_init = roles.new_ones(roles.shape[1])
    outside_init[:width] = 0
    roles.register_hook(lambda gradient: gradient * outside_init)
    batches = math.ceil(len(graph.triples) / _PAPER_BATCH)
    steps = min(_PAPER_EPOCHS * batches, _PAPER_MOST_STEPS) if epochs is None else epochs * batches
    for step in range(steps):
        progress(_STAGE, step / steps)
        if step % batches == 0:
            order = generator.permutation(len(graph.triples))
        batch = graph.triples[order[step % batches * _PAPER_BATCH :][:_PAPER_BATCH]]
        trainer.step(stated_task(graph, batch, generator), _PAPER_LEARNING_RATE)
    return trainer, steps
