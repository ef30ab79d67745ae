"""A snapshot: a folder with everything that an embedded graph answers from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args, get_type_hints

import numpy as np
from pydantic import BaseModel

from kgserve.arrays import Floats
from kgserve.graph import Graph
from kgserve.options import Method
from kgserve.packing import Arrays, save_packed, unpack
from model.graph.adjacency import Adjacency
from model.morse.architecture import Architecture
from model.predictor.calibration import Calibration
from model.predictor.completeness import Completeness
from model.predictor.counts.index import Index
from model.predictor.counts.reading import Reading
from model.predictor.migration import migrate
from model.predictor.ranker.network import Ranker
from model.predictor.signals.catalogue import FEATURE_NAMES
from model.results import Evaluation

WEIGHTS = "model.safetensors"
_TABLES = "predictor.safetensors"

_Tuple = TypeVar("_Tuple")


class Fit(BaseModel):
    """What was found when the rules, ranker and calibration were last fitted.

    drift: the facts added and removed since then, as a share of the graph.
    learnt_from: in format 1, how many facts the graph had when its model was chosen.
    value_names: the attributes whose numbers the predictor reads.
    offered: a sample of the hashes of the texts and values, whether or not they were found worth reading.
    outdated: it was fitted by an earlier release, so the next version does not keep it.
    """

    hidden_facts: int
    hold_out: dict[Method, Evaluation]
    drift: float = 0
    learnt_from: int = 0
    seed: int = 0
    outdated: bool = False
    value_names: list[str] = []
    offered: list[int] = []


class Tables(NamedTuple):
    """`vectors`: `[num_entities, dim]`. `role_vectors`: `[num_roles, dim]`."""

    vectors: Floats
    role_vectors: Floats
    index: Index  # type: ignore[assignment]
    ranker: Ranker
    best_calibration: Calibration
    vectors_calibration: Calibration
    completeness: Completeness
    reading: Reading | None = None
    validated: Adjacency | None = None


class _SnapshotHeader(BaseModel):
    """`features`: the names of the ranker's inputs, in order."""

    format: Literal[2]
    features: tuple[str, ...]
    architecture: Architecture
    fit: Fit


@dataclass(frozen=True, eq=False)
class Snapshot:
    graph: Graph
    architecture: Architecture
    tables: Tables
    fit: Fit

    def save(self, folder: Path) -> None:
        self.graph.save(folder)
        header = _SnapshotHeader(
            format=2, features=FEATURE_NAMES, architecture=self.architecture, fit=self.fit
        )
        save_packed(folder / _TABLES, header.model_dump(mode="json"), dict(_flatten(self.tables)))

    @classmethod
    def open(cls, folder: Path) -> Self:
        fields, arrays = migrate(*unpack(folder / _TABLES))
        header = _SnapshotHeader.model_validate(fields)
        tables = _unflatten(Tables, arrays)
        tables = tables._replace(ranker=tables.ranker.from_features(header.features))
        return cls(Graph.load(folder), header.architecture, tables, header.fit)

    @property
    def nbytes(self) -> int:
        names = self.graph.entities.series.estimated_size() + self.graph.relations.series.estimated_size()
        return (
            int(names) + self.graph.triples.nbytes + sum(array.nbytes for _, array in _flatten(self.tables))
        )


def _flatten(tables: Any, prefix: str = "") -> Iterator[tuple[str, np.typing.NDArray[Any]]]:
    for name, value in tables._asdict().items():
        if isinstance(value, tuple):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, np.asarray(value)


def _unflatten(kind: type[_Tuple], arrays: Arrays, prefix: str = "") -> _Tuple:
    values: dict[str, Any] = {}
    for name, field in get_type_hints(kind).items():
        if prefix + name in arrays:
            values[name] = arrays[prefix + name].item() if field is int else arrays[prefix + name]
        elif any(key.startswith(f"{prefix}{name}.") for key in arrays):  # else it is optional, and absent
            values[name] = _unflatten((*get_args(field), field)[0], arrays, f"{prefix}{name}.")
    return kind(**values)
