"""The jobs on local files, with no server."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from kgserve.errors import InvalidInput, KgserveError, describe_invalid
from kgserve.files import read_graph, read_labels, write_vectors
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph
from kgserve.links import Row
from kgserve.progress import Progress
from kgserve.settings import load_settings
from model import evaluation
from model.bundled import bundled_models
from model.options import EmbedOptions, TrainOptions
from model.predictor import Predictor
from model.results import EmbedSummary
from model.snapshot import WEIGHTS
from service.answers import Answerer, candidates_for, locate
from service.schemas.questions import PredictOptions, PredictQuery

M = TypeVar("M", bound=BaseModel)

_VECTOR_FORMATS = ("npz", "parquet", "tsv", "json")
_READ_OPTIONS = ("symmetric", "header", "separator", "encoding", "sheet")


@dataclass(frozen=True)
class Local:
    """`options` are the command's, by name; those that were not given are None or empty."""

    options: Mapping[str, Any]
    progress: Progress

    def embed(self, file: Path, output: Path) -> dict[str, Any]:
        format: Any = output.suffix.lower().removeprefix(".")
        if format and format not in _VECTOR_FORMATS:
            raise InvalidInput(
                f"{output} must end in .npz, .parquet, .tsv or .json, or have no suffix for a folder."
            )
        if output.exists() and (output.is_dir() if format else output.is_file() or any(output.iterdir())):
            raise InvalidInput(f"{output} is in the way. Choose another --output.")
        graph = self._read(file)
        with staged_output(output, inputs=[file]) as staged, tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "snapshot" if format else staged
            folder.mkdir()
            summary = self._embed(graph, folder, previous=file if file.is_dir() else None)
            if format:
                with staged.open("wb") as sink:
                    sink.writelines(_vectors(Predictor.open(folder), format, summary))
        return {"output": str(output), **summary.model_dump(mode="json")}

    def predict(self, file: Path, labels: Path | None) -> list[Row]:
        query = self._validated(PredictQuery, candidates=self.options["candidate"] or None)
        table = read_labels(labels, filename=labels.name, limits=load_settings()) if labels else None
        graph = LabelledGraph.align(self._read(file), table)
        # A misspelt name is reported before the wait for the embedding.
        locate(graph.graph, query)
        candidates_for(graph, query, query)
        with self._snapshot(file, graph.graph) as folder:
            predictor = Predictor.open(folder)
            return Answerer(predictor, LabelledGraph.align(predictor.graph, table)).predict(query, query)

    def evaluate(self, file: Path, test: Path | None) -> dict[str, Any]:
        method = self._validated(PredictOptions).method
        facts = self._read(test, symmetric=()) if test else None
        with self._snapshot(file, self._read(file)) as folder:
            if facts:
                measured = evaluation.evaluate(
                    Predictor.open(folder), facts, method=method, progress=self.progress
                )
            else:
                measured = evaluation.hold_out_evaluation(folder, method)
        return {"method": method, **measured.model_dump(mode="json")}

    def train(self, sources: list[Path], output: Path) -> dict[str, Any]:
        options = self._validated(TrainOptions)
        graphs = {str(source): self._read(source) for source in sources}
        from model.devices import resolve_device
        from model.morse.metatrain import meta_train

        with staged_output(output, inputs=sources) as staged:
            device = resolve_device(self.options["device"])
            card = meta_train(graphs, staged, options=options, device=device, progress=self.progress)
        return {"output": str(output), **card.model_dump(mode="json")}

    def _read(self, file: Path, **overrides: Any) -> Graph:
        self.progress(f"reading {file.name}", 0)
        if file.is_dir():
            if not (file / WEIGHTS).exists():
                raise InvalidInput(f"{file} is a folder, but not one that `kgserve embed -o` wrote.")
            return Graph.load(file)
        chosen = self._given(*_READ_OPTIONS) | overrides
        if columns := self.options["columns"]:
            if columns.count(",") != 2:
                raise InvalidInput(
                    f"--columns takes HEAD,RELATION,TAIL, not {columns!r}. RELATION may be empty."
                )
            chosen |= {part: name or None for part, name in zip(COLUMNS, columns.split(","), strict=True)}
        try:
            return read_graph(file, filename=file.name, limits=load_settings(), **chosen)[0]
        except KgserveError as error:
            message = str(error).replace(
                "the options head, relation and tail", "--columns HEAD,RELATION,TAIL"
            )
            raise type(error)(f"{file}: {message}") from None

    @contextmanager
    def _snapshot(self, file: Path, graph: Graph) -> Iterator[Path]:
        if not file.is_dir():
            with tempfile.TemporaryDirectory() as folder:
                self._embed(graph, Path(folder))
                yield Path(folder)
        elif unused := self._given("model", "epochs", "dim", "seed", "symmetric"):
            raise InvalidInput(f"{file} is embedded already, so --{next(iter(unused))} would have no effect.")
        else:
            yield file

    def _embed(self, graph: Graph, folder: Path, previous: Path | None = None) -> EmbedSummary:
        options, model = self._validated(EmbedOptions), self._model()
        self.progress("loading torch", 0)
        from model.devices import resolve_device
        from model.embedding import embed_graph

        device = resolve_device(self.options["device"])
        return embed_graph(
            graph,
            folder,
            options=options,
            model=model,
            previous=previous,
            device=device,
            progress=self.progress,
        )

    def _model(self) -> Path | None:
        name, bundled = self.options["model"], bundled_models()
        if name is None or name in bundled:
            return bundled.get(name)
        if not Path(name).is_file():
            raise InvalidInput(
                f"--model {name!r} is neither a file nor a bundled model ({', '.join(bundled)})."
            )
        return Path(name)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := self.options.get(name)) not in (None, (), [])}

    def _validated(self, schema: type[M], **more: Any) -> M:
        try:
            return schema.model_validate(self._given(*schema.model_fields) | more)
        except ValidationError as error:
            raise InvalidInput(describe_invalid(error)) from None


@contextmanager
def staged_output(output: Path, *, inputs: list[Path]) -> Iterator[Path]:
    """A path that becomes `output` when the block ends well, so that a failure spoils no earlier file."""
    if output.exists() and any(output.samefile(file) for file in inputs):
        raise InvalidInput(f"{output} is an input. Choose another --output.")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".kgserve-", dir=output.parent) as folder:
        yield Path(folder) / "output"
        (Path(folder) / "output").replace(output)


def _vectors(predictor: Predictor, format: Any, summary: EmbedSummary) -> Iterator[bytes]:
    graph, about = predictor.graph, {"space": summary.space, "dim": summary.dim}
    tables = (graph.entities.series, predictor.vectors, graph.relations.series, predictor.relation_vectors)
    if format != "json":
        return write_vectors(*tables, format, {name: str(value) for name, value in about.items()})
    named = dict(zip(("entities", "vectors", "relations", "relation_vectors"), tables, strict=True))
    return iter([orjson.dumps(about | named, default=list, option=orjson.OPT_SERIALIZE_NUMPY)])
