"""What the local jobs are given: graph files, options and a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from polars.exceptions import PolarsError
from pydantic import BaseModel, ValidationError

from kgserve.cli.options import Reading
from kgserve.errors import InvalidInput
from kgserve.files import naming_file, read_labelled, read_labels
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import overlay
from kgserve.progress import Progress
from kgserve.settings import load_settings
from model.bundled import bundled_models
from model.predictor.snapshot import Snapshot

_Schema = TypeVar("_Schema", bound=BaseModel)
_LABELS = "labels.arrow"


def read_input(file: Path, reading: Reading, progress: Progress) -> Graph:
    """The graph in a file, or in a folder that `embed` wrote."""
    return _read(file, reading, progress)[0]


def read_labelled_input(
    file: Path, reading: Reading, progress: Progress, labels: Path | None = None
) -> tuple[Graph, pl.DataFrame | None]:
    """The graph, and its label table: that in `labels`, over what the graph's own file says."""
    graph, own = _read(file, reading, progress)
    if labels is None:
        return graph, own
    with naming_file(str(labels)):
        table, _ = read_labels(
            labels, graph, skip_incomplete=bool(reading.skip_incomplete), limits=load_settings()
        )
    return graph, table if own is None else overlay(table, own)


def save_labels(folder: Path, labels: pl.DataFrame | None) -> None:
    """Keep a label table in a folder that `embed` wrote."""
    if labels is not None:
        labels.write_ipc(folder / _LABELS)


def _read(file: Path, reading: Reading, progress: Progress) -> tuple[Graph, pl.DataFrame | None]:
    progress(f"reading {file.name}", 0)
    if file.is_dir():
        refuse_unused(file, {"symmetric": reading.symmetric})
        try:
            saved = file / _LABELS
            return Snapshot.open(file).graph, pl.read_ipc(saved.read_bytes()) if saved.exists() else None
        except (OSError, ValueError, PolarsError):
            raise InvalidInput(
                f"{file} is a folder, but not a whole one that `kgserve embed -o` wrote."
            ) from None
    chosen = given(vars(reading))
    if columns := chosen.pop("columns", None):
        if columns.count(",") != 2:
            raise InvalidInput(f"--columns takes HEAD,RELATION,TAIL, not {columns!r}. RELATION may be empty.")
        chosen |= {part: name.strip() or None for part, name in zip(COLUMNS, columns.split(","), strict=True)}
    limits = load_settings()
    with naming_file(str(file)):
        graph, _, labels = read_labelled(file, limits=limits, **chosen)
    return graph, labels


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def validated(schema: type[_Schema], options: Mapping[str, Any]) -> _Schema:
    """Those `options` that the schema has."""
    try:
        return schema.model_validate(given({name: options.get(name) for name in schema.model_fields}))
    except ValidationError as error:
        issue = error.errors()[0]
        option = str(issue["loc"][0]).replace("_", "-")
        raise InvalidInput(f"--{option} {issue['input']}: {issue['msg']}.") from None


def refuse_unused(folder: Path, options: Mapping[str, Any]) -> None:
    for name in given(options):
        raise InvalidInput(f"{folder} is embedded already, so --{name} would have no effect.")


def find_model(name: str | None) -> Path | None:
    bundled = bundled_models()
    if name is None:
        return None
    if name not in bundled and not Path(name).is_file():
        raise InvalidInput(f"--model {name!r} is neither a file nor a bundled model ({', '.join(bundled)}).")
    return bundled.get(name, Path(name))


def load_torch(device: str, progress: Progress) -> str:
    """The device's full name. This takes seconds, so what can be checked without it is checked first."""
    progress("loading torch", 0)
    from model.learning.devices import resolve_device

    return resolve_device(device)
