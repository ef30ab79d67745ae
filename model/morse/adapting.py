"""Adapting a model to one graph (section 3.3)."""

import math
from dataclasses import replace

import numpy as np
from torch import Tensor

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
_LEARNING_RATE, _LEAST_STEPS = 0.02, 100
# On a large graph a step's cost is in embedding it, so there are fewer steps, each larger and asking about more.
_LARGE_TRIPLES, _LARGE_RATE, _LARGE_STEPS = 36_000, 0.045, 110
_TRIPLES_PER_FACT, _MOST_FACTS = 32, 3072
# Each step's facts are hidden ones. Training winds down once their loss falls by less than this from round to round.
_ROUND, _LEAST_GAIN = 8, 0.002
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
    is_large = len(graph.triples) >= _LARGE_TRIPLES
    rate, count = _LEARNING_RATE, facts_per_task(regions[0])
    if epochs is not None:
        steps = math.ceil(epochs * max(1 / HIDDEN_SHARE, len(graph.triples) / count))
    elif is_large:
        steps, rate = scale * _LARGE_STEPS, _LARGE_RATE
        count = min(len(graph.triples) // _TRIPLES_PER_FACT, _MOST_FACTS)
    else:
        steps = _LEAST_STEPS + math.isqrt(len(graph.triples))
    losses: list[Tensor] = []
    while (step := len(losses)) < steps:
        progress(_STAGE, step / steps)
        task = hiding_task(regions[step % len(regions)], generator, count=count)
        losses.append(trainer.step(task, falling_rate(rate, step, steps)))
        if is_large and epochs is None and _has_levelled(losses):
            steps = min(steps, 2 * len(losses))
    return steps


def _has_levelled(losses: list[Tensor]) -> bool:
    if len(losses) % _ROUND or len(losses) < 2 * _ROUND:
        return False
    return bool(sum(losses[-_ROUND:]) > (1 - _LEAST_GAIN) * sum(losses[-2 * _ROUND : -_ROUND]))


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
