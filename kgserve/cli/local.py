"""Embedding, predicting, evaluating and training on local files, with no server."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson
import polars as pl
import typer

from kgserve.cli.inputs import (
    find_model,
    load_torch,
    read_input,
    read_labelled_input,
    refuse_unused,
    save_labels,
    validated,
)
from kgserve.cli.options import Asking, EmbedArguments, Reading, Training
from kgserve.cli.outputs import FOLDER, format_of, staged_output, write_pieces
from kgserve.errors import InvalidInput
from kgserve.files import write_vectors
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph, with_described_entities
from kgserve.links import Row
from kgserve.options import EmbedOptions, TrainOptions
from kgserve.progress import Progress, portion
from model.jit.first_run import compiling_beside
from model.predictor import evaluation
from model.predictor.answering import Predictor
from model.results import EmbedSummary
from service.answers import Answerer, candidates_for, locate
from service.schemas.questions import PredictOptions, PredictQuery

_VECTOR_FORMATS = ("npz", "parquet", "tsv", "json", FOLDER)


def embed(
    file: Path,
    output: Path,
    labels_file: Path | None,
    embedding: EmbedArguments,
    reading: Reading,
    progress: Progress,
) -> Row:
    with staged_output(output, _VECTOR_FORMATS, inputs=[file, find_model(embedding.model)]) as staged:
        graph, labels = read_labelled_input(file, reading, progress, labels_file)
        if format_of(output) == FOLDER:
            staged.mkdir()
            summary = _embed(file, graph, labels, staged, embedding, progress)
            save_labels(staged, labels)
        else:
            with tempfile.TemporaryDirectory(dir=staged.parent) as folder:
                summary = _embed(file, graph, labels, Path(folder), embedding, progress)
                progress(f"writing {output.name}", 1)
                write_pieces(staged, _vectors(Answerer.open(Path(folder), None), format_of(output), summary))
    counts = {"triples": len(graph.triples), "relations": len(graph.relations)}
    return {"output": str(output), **counts, **summary.model_dump(mode="json")}


def predict(
    file: Path, asking: Asking, embedding: EmbedArguments, reading: Reading, progress: Progress
) -> list[Row]:
    query = validated(PredictQuery, vars(asking))
    plain, table = read_labelled_input(file, reading, progress, asking.labels)
    graph = LabelledGraph.align(with_described_entities(plain, table), table)
    # A misspelt name is reported before the wait for the embedding.
    locate(graph.graph, query)
    candidates_for(graph, query, query)
    with snapshot_of(file, plain, table, embedding, progress) as folder:
        return Answerer.open(folder, table).predict(query, query)


def evaluate(
    file: Path,
    test: Path | None,
    method: str,
    embedding: EmbedArguments,
    reading: Reading,
    progress: Progress,
) -> Row:
    method = validated(PredictOptions, {"method": method}).method
    graph, labels = read_labelled_input(file, reading, progress)
    if test is None:
        with snapshot_of(file, graph, labels, embedding, progress) as folder:
            measured = evaluation.hold_out_evaluation(folder, method)
    else:
        facts = read_input(test, replace(reading, symmetric=None), progress)
        unstated = facts.to_frame().join(graph.with_mirrors().to_frame(), on=COLUMNS, how="anti")
        if not (with_described_entities(graph, labels).find_triples(unstated) >= 0).all(1).any():
            raise InvalidInput(f"Each fact of {test} is stated in {file}, or has a name that it lacks.")
        share = 0 if file.is_dir() else 0.7
        with snapshot_of(file, graph, labels, embedding, portion(progress, 0, share)) as folder:
            ranking = portion(progress, share, 1)
            measured = evaluation.evaluate(Predictor.open(folder), facts, method=method, progress=ranking)
    return {"method": method, **measured.model_dump(mode="json")}


def train(sources: list[Path], output: Path, training: Training, reading: Reading, progress: Progress) -> Row:
    options = validated(TrainOptions, vars(training))
    with staged_output(output, ["safetensors"], inputs=sources) as staged:
        graphs = {str(source): read_input(source, reading, progress) for source in sources}
        device = load_torch(training.device, progress)
        from model.morse.metatrain import meta_train

        card = meta_train(graphs, staged, options=options, device=device, progress=progress)
    return {"output": str(output), **card.model_dump(mode="json")}


@contextmanager
def snapshot_of(
    file: Path, graph: Graph, labels: pl.DataFrame | None, embedding: EmbedArguments, progress: Progress
) -> Iterator[Path]:
    if file.is_dir():
        refuse_unused(file, vars(embedding) | {"device": None})
        yield file
    else:
        with tempfile.TemporaryDirectory(prefix="kgserve-") as folder:
            _embed(file, graph, labels, Path(folder), embedding, progress)
            yield Path(folder)


def _embed(
    file: Path,
    graph: Graph,
    labels: pl.DataFrame | None,
    folder: Path,
    embedding: EmbedArguments,
    progress: Progress,
) -> EmbedSummary:
    options, model = validated(EmbedOptions, vars(embedding)), find_model(embedding.model)
    validation = read_input(embedding.validation, Reading(), progress) if embedding.validation else None
    device, previous = load_torch(embedding.device, progress), file if file.is_dir() else None
    from model.embed.job import embed_graph

    with compiling_beside(["model.predictor.answering:warm_up_shortlist"], partial(typer.echo, err=True)):
        return embed_graph(
            graph,
            folder,
            options=options,
            labels=labels,
            validation=validation,
            model=model,
            previous=previous,
            device=device,
            progress=progress,
        )


def _vectors(answerer: Answerer, format: str, summary: EmbedSummary) -> Iterable[bytes]:
    graph, served = answerer.graph.graph, answerer.vectors
    about = {"space": summary.space, "dim": summary.dim}
    tables = (graph.entities.series, served.entities, graph.relations.series, served.relations)
    if format != "json":
        return write_vectors(*tables, format, {name: str(value) for name, value in about.items()})
    named = dict(zip(("entities", "vectors", "relations", "relation_vectors"), tables, strict=True))
    return [orjson.dumps(about | named, default=list, option=orjson.OPT_SERIALIZE_NUMPY)]
