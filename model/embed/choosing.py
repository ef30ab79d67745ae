"""Choosing the model that an embedding starts from, and saying why."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kgserve.arrays import Bools
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.options import EmbedOptions
from model.bundled import GENERAL, bundled_models
from model.embed.history import LEAST_OVERLAP, History
from model.graph.indexed import IndexedGraph
from model.morse.architecture import Architecture
from model.morse.tasks import hiding_task, training_regions
from model.morse.trainer import Trainer
from model.morse.weights import Weights

GIVEN, PREVIOUS = "given", "previous"
_LEAST_COVERAGE = 0.5
_SIGNIFICANT = 2.0


@dataclass(frozen=True)
class ModelChoice:
    """known: `[num_relations]` the graph's relations whose rows the model supplies.
    is_behind: it is the graph's earlier model, and has to be trained again.
    """

    name: str
    reason: str
    weights: Weights
    known: Bools
    is_behind: bool = False

    def coverage(self, graph: Graph) -> float:
        """The share of the graph's facts whose relation the model knows."""
        return float(self.known[graph.triples[:, 1]].mean())

    def start(self, relations: list[str]) -> Weights:
        """The weights with the graph's relations, where only those that are known keep their rows."""
        kept = [name for name, known in zip(relations, self.known, strict=True) if known]
        return self.weights.for_relations(kept).for_relations(relations)


def choose_model(
    graph: Graph,
    indexed: IndexedGraph,
    options: EmbedOptions,
    model: Path | None,
    history: History | None,
    device: str,
) -> ModelChoice:
    relations = graph.relations.series.to_list()

    def by_name(name: str, reason: str, weights: Weights) -> ModelChoice:
        return ModelChoice(name, reason, weights, weights.positions(relations) >= 0)

    def unmatched(choice: ModelChoice, reason: str) -> ModelChoice:
        return ModelChoice(choice.name, reason, choice.weights, np.zeros(len(relations), bool))

    if model is not None:
        given = by_name(GIVEN, "The request named this model.", Weights.load(model))
        own = given.weights.card.dim
        is_alone = options.epochs == 0 or given.weights.architecture.is_paper
        if options.dim is not None and (options.dim != own if is_alone else options.dim < own):
            raise InvalidInput(f"The model's dim is {own}, not {options.dim}; leave `dim` out.")
        if options.epochs == 0:
            return given
        if _advantage(given, unmatched(given, ""), indexed, relations, device) < -_SIGNIFICANT:
            return unmatched(
                given, f"{given.reason} Its relations share names with this graph's but not meanings."
            )
        return given

    preamble, dim = "", options.dim
    if dim is not None and options.epochs != 0:
        dim = max(dim // 2, 2)  # the other half is for communities and topics
    if history is not None:
        earlier = by_name(PREVIOUS, "The graph keeps its earlier model.", history.weights)
        objection = _objection(earlier, history, graph, options)
        if objection is None and history.surviving < 0.5:
            advantage = _advantage(earlier, unmatched(earlier, ""), indexed, relations, device)
            if advantage < _SIGNIFICANT:
                objection = "most facts were replaced, and it does not fit the new ones"
        if objection is None:
            if history.familiar >= LEAST_OVERLAP or options.epochs == 0:
                return earlier
            objection = (
                f"it has fallen behind, as the facts overlap by only {history.familiar:.0%} "
                "with those that it was trained on"
            )
            if history.lineage.named_model:
                reason = f"The space changed. The earlier model is trained again: {objection}."
                return replace(earlier, reason=reason, is_behind=True)
        preamble = f"The space changed. The earlier model is not kept: {objection}. "
        dim = dim or history.weights.card.dim

    general = Weights.load(bundled_models()[GENERAL])
    if dim not in (None, general.card.dim):
        general = general.resized(Architecture.of(dim=dim))
        return by_name(GENERAL, f"{preamble}Only the general start can take this dim.", general)
    fallback = by_name(GENERAL, f"{preamble}No bundled model knows this graph's relations.", general)
    for name, path in bundled_models().items():
        candidate = by_name(name, "", Weights.load(path))
        if (coverage := candidate.coverage(graph)) >= _LEAST_COVERAGE:
            if _advantage(candidate, fallback, indexed, relations, device) >= 0:
                return by_name(
                    name,
                    f"{preamble}It knows the relations of {coverage:.0%} of the facts.",
                    candidate.weights,
                )
            reason = f"The {name} model shares relation names with this graph but predicts its facts worse."
            fallback = unmatched(fallback, preamble + reason)
    return fallback


def _objection(earlier: ModelChoice, history: History, graph: Graph, options: EmbedOptions) -> str | None:
    if options.dim not in (None, history.dim):
        return "another dim was asked for"
    if options.seed not in (None, history.snapshot.fit.seed):
        return "another seed was asked for"
    if earlier.coverage(graph) < _LEAST_COVERAGE and options.epochs != 0:
        return "it knows the relations of under half of the facts"
    return None


def _advantage(
    one: ModelChoice, other: ModelChoice, graph: IndexedGraph, relations: list[str], device: str
) -> float:
    """By how many standard errors `one` finds hidden facts better than `other`, before any training."""
    if not one.known.any():
        return 0.0
    generator = np.random.default_rng(0)
    task = hiding_task(training_regions(graph, generator, count=1)[0], generator)
    if len(task.questions) < 2:
        return 0.0
    first, second = (
        np.log(Trainer(each.start(relations), device).reciprocal_ranks(task)) for each in (one, other)
    )
    return float(np.mean(first - second) / (np.std(first - second) + 1e-9) * np.sqrt(len(first)))
