"""Meta-training on source graphs (section 3.2), with validation, early stopping and resumption."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.options import TrainOptions
from kgserve.packing import Arrays, pack, unpack
from kgserve.progress import Progress, silent
from model.graph.indexed import IndexedGraph
from model.learning.devices import threads_for
from model.learning.optimiser import falling_rate
from model.morse.architecture import Architecture
from model.morse.tasks import Task, hiding_task, ranking_task, training_regions, walk_tasks
from model.morse.trainer import Trainer
from model.morse.weights import Weights
from model.results import ModelCard

_STEPS_PER_VALIDATION = 50
_VALIDATION_SHARE, _VALIDATION_FACTS, _VALIDATION_TASKS = 0.05, 1000, 200
_LEARNING_RATE = 0.01


@dataclass(frozen=True)
class _Source:
    regions: list[IndexedGraph]
    relations: Ints
    validation: Task


class _State(BaseModel):
    step: int = 0
    best_step: int = 0
    best_mrr: float = -1


def meta_train(
    sources: Mapping[str, Graph],
    out: Path,
    *,
    options: TrainOptions,
    device: str = "cpu",
    progress: Progress = silent,
    resume: bytes | None = None,
    on_checkpoint: Callable[[bytes], None] | None = None,
) -> ModelCard:
    """Write the weights that validated best. A run resumed from a checkpoint ends as the whole one would."""
    architecture = Architecture.of(options.preset, decoder=options.decoder, dim=options.dim)
    start = Weights.untrained(architecture, options.seed)
    with threads_for(sum(len(graph.triples) for graph in sources.values())):
        weights = train_from(start, sources, options, device, progress, resume, on_checkpoint)
    weights.save(out)
    return weights.card


def train_from(
    start: Weights,
    sources: Mapping[str, Graph],
    options: TrainOptions,
    device: str = "cpu",
    progress: Progress = silent,
    resume: bytes | None = None,
    on_checkpoint: Callable[[bytes], None] | None = None,
) -> Weights:
    """`meta_train` in memory, with the architecture and first values of `start`."""
    weights = start.for_relations(
        sorted({name for graph in sources.values() for name in graph.relations.series})
    )
    trainer = Trainer(weights, device)
    prepared = [_prepare(graph, weights, options.seed) for graph in sources.values()]
    if not any(len(source.validation.questions) for source in prepared):
        raise InvalidInput("The sources are too small to train on: no fact can be hidden for validation.")
    sizes = np.sqrt([len(graph.triples) for graph in sources.values()])
    state, best = _restore(trainer, resume) if resume else (_State(), weights.arrays)
    while (
        state.step < options.steps and state.step - state.best_step < options.patience * _STEPS_PER_VALIDATION
    ):
        progress("meta-training", state.step / options.steps)
        generator = np.random.default_rng([options.seed, state.step])
        source = prepared[generator.choice(len(prepared), p=sizes / sizes.sum())]
        region = source.regions[generator.integers(len(source.regions))]
        if trainer.is_paper:
            trainer.step(walk_tasks(region, generator), _LEARNING_RATE, source.relations)
        else:
            rate = falling_rate(_LEARNING_RATE, state.step, options.steps)
            trainer.step(_anonymous_task(region, generator), rate, source.relations)
        state.step += 1
        if state.step % _STEPS_PER_VALIDATION == 0 or state.step == options.steps:
            ranks = [trainer.reciprocal_ranks(each.validation, each.relations) for each in prepared]
            mrr = float(np.concatenate(ranks).mean())
            if mrr > state.best_mrr:
                state.best_mrr, state.best_step, best = mrr, state.step, trainer.network.arrays()
            if on_checkpoint:
                on_checkpoint(_checkpoint(trainer, state, best))
    return weights.trained(best, sources=list(sources), steps=state.best_step, validation_mrr=state.best_mrr)


def _prepare(named: Graph, weights: Weights, seed: int) -> _Source:
    graph, generator = IndexedGraph.of(named), np.random.default_rng(seed)
    relations = weights.positions(named.relations.series.to_list())
    if weights.architecture.is_paper:
        return _Source([graph], relations, walk_tasks(graph, generator, count=_VALIDATION_TASKS))
    regions = training_regions(graph, generator)
    splits = [region.hold_out(_VALIDATION_SHARE, seed=1) for region in regions]
    kept, hidden = splits[0]
    validation = ranking_task(regions[0], kept.adjacency, hidden[:_VALIDATION_FACTS], generator)
    return _Source([kept for kept, _ in splits], relations, validation)


def _anonymous_task(graph: IndexedGraph, generator: np.random.Generator) -> Task:
    """Targets are other entities, and often sparser: draw new identities, and hide up to half of the graph."""
    task = hiding_task(graph, generator, share=generator.uniform(0.1, 0.5))
    return replace(task, entity_hashes=generator.integers(0, 2**63, graph.num_entities, dtype=np.uint64))


def _checkpoint(trainer: Trainer, state: _State, best: Arrays) -> bytes:
    arrays = {f"best/{name}": array for name, array in best.items()}
    for name, parameter in trainer.network.named_parameters():
        for part, tensor in {"value": parameter, **trainer.optimiser.state.get(parameter, {})}.items():
            arrays[f"{part}/{name}"] = tensor.detach().cpu().numpy()
    return pack(state.model_dump(mode="json"), arrays)


def _restore(trainer: Trainer, checkpoint: bytes) -> tuple[_State, Arrays]:
    state, arrays = unpack(checkpoint)
    best = {}
    for key, array in arrays.items():
        part, name = key.split("/")
        parameter, tensor = trainer.network.get_parameter(name), torch.tensor(array, device=trainer.device)
        if part == "best":
            best[name] = array
        elif part == "value":
            parameter.data = tensor
        else:
            trainer.optimiser.state[parameter][part] = tensor.squeeze() if part == "step" else tensor
    return _State.model_validate(state), best
