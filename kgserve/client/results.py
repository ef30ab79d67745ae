"""What the client hands back, where that is more than a reply's own shape."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from kgserve.arrays import Floats
from kgserve.replies.answers import Provenance, RankedLink
from kgserve.replies.models import Embedding, Evaluation, Method
from kgserve.replies.transfer import AlignSummary, TransferSummary

T = TypeVar("T")


class Answers(list[T]):
    """A list that knows which snapshot it came from."""

    def __init__(self, items: Iterable[T], reply: Mapping[str, Any]) -> None:
        super().__init__(items)
        self.version: int = reply["version"]
        self.snapshot: str = reply["snapshot"]
        self.space: str = reply["space"]
        self.stale: bool = reply["stale"]


@dataclass(frozen=True, eq=False)
class Vectors:
    """`vectors`: `[len(names), dim]`. `self[name]` is one row, and `numpy.asarray(self)` all."""

    names: list[str] = field(repr=False)
    vectors: Floats
    model: str
    version: int
    snapshot: str
    space: str
    stale: bool
    _rows: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    @property
    def entities(self) -> list[str]:
        return self.names

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: str) -> bool:
        if not self._rows:
            self._rows.update({name: row for row, name in enumerate(self.names)})
        return name in self._rows

    def __getitem__(self, name: str) -> Floats:
        if name not in self:
            raise KeyError(name)
        row: Floats = self.vectors[self._rows[name]]
        return row

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self.vectors.__array__(dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class EmbeddedGraph:
    """`vectors`: `[len(entities), dim]`."""

    entities: list[str]
    vectors: Floats
    space: str
    relation_coverage: float


class Info(BaseModel):
    version: str
    tenant: str
    read_only: bool
    queue: str
    devices: list[str] | None
    limits: dict[str, int | float | None]


class Survey(Provenance):
    job: str
    coverage: float
    links: list[RankedLink]


class Evaluated(Evaluation, Provenance):
    method: Method


class Aligned(AlignSummary):
    """`Client.links(job)` lists the pairs. `output` is None if there are none."""

    job: str
    output: str | None


class Transfer(TransferSummary):
    """`Client.links(job)` lists the additions."""

    job: str
    output: str
    embedding: Embedding
