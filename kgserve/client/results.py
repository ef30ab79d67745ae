"""What the client hands back, where that is more than a reply's own shape."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from kgserve.arrays import Floats
from kgserve.client.listing import Library, Listing, frame_of
from kgserve.replies.answers import Provenance, QueryAnswer, RankedLink
from kgserve.replies.asking import AskedOfGraph
from kgserve.replies.models import Embedding, Evaluation, Method, Metrics
from kgserve.replies.transfer import AlignSummary, TransferSummary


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

    def to_frame(self, library: Library | None = None) -> Any:
        """The column `name`, then `v0`, `v1` and so on."""
        return _vector_frame(self.names, self.vectors, library)


@dataclass(frozen=True, eq=False)
class EmbeddedGraph:
    """`vectors`: `[len(entities), dim]`."""

    entities: list[str]
    vectors: Floats
    space: str
    relation_coverage: float

    def to_frame(self, library: Library | None = None) -> Any:
        """The column `name`, then `v0`, `v1` and so on."""
        return _vector_frame(self.entities, self.vectors, library)


def _vector_frame(names: list[str], vectors: Floats, library: Library | None) -> Any:
    return frame_of({"name": names} | {f"v{i}": column for i, column in enumerate(vectors.T)}, library)


class Answered(AskedOfGraph):
    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each answer."""
        return Listing(self.answers, QueryAnswer.model_fields).to_frame(library)


class Info(BaseModel):
    version: str
    tenant: str
    read_only: bool
    queue: str
    devices: list[str] | None
    limits: dict[str, int | float | None]


class Survey(Provenance):
    job: str
    total: int
    coverage: float
    links: list[RankedLink]

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each link."""
        return Listing(self.links, RankedLink.model_fields).to_frame(library)


class Evaluated(Evaluation, Provenance):
    method: Method

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each relation."""
        columns = {
            name: [getattr(each, name) for each in self.per_relation.values()]
            for name in Metrics.model_fields
        }
        return frame_of({"relation": list(self.per_relation)} | columns, library)


class Aligned(AlignSummary):
    """`Client.links(job)` lists the pairs. `output` is None if there are none."""

    job: str
    output: str | None


class Transfer(TransferSummary):
    """`Client.links(job)` lists the additions."""

    job: str
    output: str
    embedding: Embedding
