"""What a running job may use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel

from kgserve.links import Row
from kgserve.progress import Progress
from kgserve.settings import Settings
from kgserve.store import Tenant
from kgserve.store.graphs import find_snapshot, provenance
from kgserve.store.records import JobRecord
from model.bundled import bundled_models

_LINKS_IN_RESULT = 100

_Options = TypeVar("_Options", bound=BaseModel)


@dataclass(frozen=True)
class Context:
    """A job may run more than once, so what it publishes must be keyed by its id."""

    job: JobRecord
    tenant: Tenant
    settings: Settings
    device: str
    progress: Progress

    def options(self, schema: type[_Options]) -> _Options:
        """The job's options, as the route that accepted it read them."""
        return schema.model_validate(self.job.options)

    def commit(self) -> None:
        """Call before publishing anything outside the job's own record; raises if the job was cancelled."""
        self.tenant.jobs.commit(self.job.id)

    @contextmanager
    def weights(self) -> Iterator[Path | None]:
        """The file of the stored or bundled model that the job names, if it names one."""
        if self.job.model:
            with self.tenant.models.weights(self.job.model) as path:
                yield path
        else:
            name = self.job.options.get("model")
            yield None if name is None else bundled_models()[name]

    @contextmanager
    def snapshot(self) -> Iterator[Path]:
        """The folder of the snapshot that the job's first graph was bound to."""
        with self.tenant.blobs.fetch(find_snapshot(self.job.graphs[0]).folder) as folder:
            yield folder

    def provenance(self) -> dict[str, Any]:
        graph = self.job.graphs[0]
        return provenance(graph, find_snapshot(graph))

    def save_links(self, rows: Sequence[Row]) -> dict[str, Any]:
        """Rank and store the links that `GET /jobs/{id}/links` lists; returns their part of the result."""
        ranked = [{"rank": rank, **row} for rank, row in enumerate(rows, start=1)]
        self.tenant.jobs.save_links(self.job.id, b"\n".join(map(orjson.dumps, ranked)))
        return {"total": len(ranked), "links": ranked[:_LINKS_IN_RESULT]}
