"""The whole `embed` job: choose a model, adapt it, fit the predictor, and write a snapshot."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kgserve.arrays import Bools
from kgserve.graph import Graph
from kgserve.labels import Labels, with_described_entities
from kgserve.options import EmbedOptions
from kgserve.progress import Progress, portion, silent
from model.bundled import GENERAL, bundled_models
from model.embed.choosing import PREVIOUS, ModelChoice, choose_model
from model.embed.framing import write_served
from model.embed.history import History, Lineage, hash_facts, sample
from model.embed.predicting import (
    Upload,
    fit_snapshot,
    is_small_change,
    quality_of,
    refresh_snapshot,
    validation_facts,
)
from model.embed.reading import NodeData
from model.graph.indexed import IndexedGraph
from model.learning.devices import threads_for
from model.morse.adapting import adapt
from model.morse.weights import Weights
from model.predictor.answering import Predictor, exercise
from model.predictor.counts.index import build_index
from model.predictor.sample import sample_graph, sample_snapshot
from model.predictor.snapshot import WEIGHTS
from model.predictor.vector_tables import VectorTables
from model.results import EmbedSummary
from model.vectors.frame import DEFAULT_WIDTH

# A training step hides a tenth of the facts, so a relation with fewer has nothing to learn from.
_LEAST_TO_LEARN = 10


def embed_graph(
    graph: Graph,
    folder: Path,
    *,
    options: EmbedOptions,
    labels: pl.DataFrame | None = None,
    validation: Graph | None = None,
    version: int | None = None,
    model: Path | None = None,
    previous: Path | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> EmbedSummary:
    """Write a snapshot into `folder`.

    labels: the graph's label table. validation: true facts that it lacks. version: the graph's, if it has one.
    model: a weights file. previous: the graph's latest snapshot.
    """
    with threads_for(len(graph.triples)):
        progress("choosing a model", 0)
        relations, linked = graph.relations.series.to_list(), graph
        graph = with_described_entities(graph, labels) if options.text else graph
        indexed = IndexedGraph.of(graph)
        # Training draws on the entities that have facts.
        trained_on = indexed if graph is linked else IndexedGraph.of(linked)
        examples = None if validation is None else validation_facts(graph, indexed, validation)
        entities = Labels.align(graph.entities, labels) if options.text else None
        history = History.open(previous, indexed) if previous and not model and not options.refit else None
        node_data = _read(entities, options, history, device, portion(progress, 0, 0.05))
        upload = Upload(graph, indexed, node_data, examples)
        choice = choose_model(linked, trained_on, options, model, history, device)
        width = history.frame.width if history and history.frame else DEFAULT_WIDTH
        seed = history.snapshot.fit.seed if history and options.seed is None else options.seed or 0
        history = history if choice.name == PREVIOUS else None
        only = _rows_to_learn(choice, history, indexed) if history and options.epochs is None else None
        stored, weights = _train(
            choice, trained_on, relations, options.epochs, only, seed, device, portion(progress, 0.05, 0.4)
        )

        lineage = history.lineage if history else Lineage(named_model=model is not None)
        retrained = options.epochs != 0 and only is None
        if retrained:
            lineage = lineage.model_copy(update={"trained_on": sample(hash_facts(indexed))})
        if history and stored is choice.weights and is_small_change(history, upload):
            snapshot = refresh_snapshot(history, upload, weights, device)
        else:
            fitting = portion(progress, 0.4, 0.95)
            snapshot = fit_snapshot(upload, weights, options.epochs != 0, device, fitting)
            lineage = lineage.model_copy(update={"measured_version": version})

        frame, texts, note = write_served(
            folder,
            VectorTables(weights.architecture, snapshot.tables.vectors, snapshot.tables.role_vectors),
            indexed,
            entities,
            width=width if options.dim is None else options.dim - stored.card.dim,
            kept=None if retrained else history,
            may_fit=options.epochs != 0,
            progress=portion(progress, 0.95, 1),
        )
    replace(snapshot, fit=snapshot.fit.model_copy(update={"seed": seed})).save(folder)
    stored.save(folder / WEIGHTS)
    lineage.model_copy(update={"texts": texts}).save(folder)
    trained = stored is not choice.weights
    if history and trained and not choice.is_behind:
        note = _why_trained(only) + note
    return EmbedSummary(
        space=frame.space(stored.card.space) if frame else stored.card.space,
        dim=stored.card.dim + (frame.width if frame else 0),
        entities=len(graph.entities),
        started_from=choice.name,
        reason=choice.reason + note,
        trained=trained,
        relation_coverage=choice.coverage(graph),
        quality=quality_of(snapshot).model_copy(update={"version": lineage.measured_version}),
    )


def warm_up(device: str = "cpu") -> None:
    """Compile or load every kernel that a job uses."""
    with tempfile.TemporaryDirectory() as folder:
        embed_graph(sample_graph(), Path(folder), options=EmbedOptions(epochs=1), device=device)
    exercise(Predictor(sample_snapshot()))


def warm_up_training() -> None:
    """Just the kernels that answering does not share."""
    graph = sample_graph()
    indexed, start = IndexedGraph.of(graph), Weights.load(bundled_models()[GENERAL])
    adapt(start.for_relations(graph.relations.series.to_list()), indexed, epochs=1)
    build_index(indexed)


def _read(
    entities: Labels | None, options: EmbedOptions, history: History | None, device: str, progress: Progress
) -> NodeData | None:
    if entities is None:
        return None
    reading = history.snapshot.tables.reading if history else None
    earlier = reading.texts if reading else None
    return NodeData.of(entities, encoder=options.encoder, earlier=earlier, device=device, progress=progress)


def _rows_to_learn(choice: ModelChoice, history: History, graph: IndexedGraph) -> Bools | None:
    """`[num_relations]`: those that have just got facts enough to be learnt. None is the whole model."""
    if choice.is_behind:
        return None
    # One that had enough before and was not learnt then was left out on purpose, by `epochs=0`.
    grown = (history.earlier_facts < _LEAST_TO_LEARN) & (np.bincount(graph.triples[:, 1]) >= _LEAST_TO_LEARN)
    return grown & ~choice.known


def _why_trained(only: Bools | None) -> str:
    if only is None:
        return " The space changed: it was trained further."
    return " The space changed: new relations were learnt. With epochs 0 they are not, and the space stays."


def _train(
    choice: ModelChoice,
    graph: IndexedGraph,
    relations: list[str],
    epochs: int | None,
    only: Bools | None,
    seed: int,
    device: str,
    progress: Progress,
) -> tuple[Weights, Weights]:
    """The model to store, and the same with just the graph's relations. Training never sees the hold-out."""
    start = choice.start(relations)
    if epochs == 0 or (only is not None and not only.any()):
        if choice.known.sum() == (choice.weights.positions(relations) >= 0).sum():
            return choice.weights, start
        start = start.trained(start.arrays)  # with rows set aside it is another model, in another space
        return start, start
    weights = adapt(
        start, graph.hold_out()[0], epochs=epochs, seed=seed, only=only, device=device, progress=progress
    )
    return weights if only is None else choice.weights.extended(weights), weights
