"""All that one tenant has in the store, and the rules that span graphs, models and jobs."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from kgserve.errors import Conflict, NotFound, TooLarge
from kgserve.ids import to_segment
from kgserve.settings import Limits
from kgserve.store.blobs import Blobs
from kgserve.store.graphs import Graphs
from kgserve.store.jobs import Jobs
from kgserve.store.ledger import check_match
from kgserve.store.models import Models
from kgserve.store.records import GraphRecord, ModelRecord

# Files that no manifest names may belong to a write in progress; none takes this long.
ORPHAN_AGE = timedelta(days=1)


class Tenant:
    def __init__(self, blobs: Blobs, name: str) -> None:
        self.name = name
        self.blobs = blobs
        self.graphs = Graphs(blobs, name)
        self.models = Models(blobs, name)
        self.jobs = Jobs(blobs, name)

    def check_quota(self, limit: int | None) -> None:
        if limit is None:
            return
        used = sum(blob["size"] for blob in self.blobs.walk(to_segment(self.name)))
        if used >= limit:
            raise TooLarge(
                f"{used:,} bytes are stored, and the limit is {limit:,} (max_tenant_bytes). "
                "Delete a graph or a model; replaced versions count until they are swept."
            )

    def delete_graph(self, id: str, *, if_match: str | None) -> GraphRecord | None:
        graph = self.graphs.delete(id, lambda graph: check_match(graph, if_match))
        models = {snapshot.model for snapshot in graph.snapshots} if graph else set()
        self._delete_unused(self.models.find(model, salvage=True) for model in models)
        return graph

    def check_unused(self, model: ModelRecord) -> None:
        for job in self.jobs.unfinished():
            if job.model and job.model.uid == model.uid:
                raise Conflict(f"The model {model.id!r} is in use by the job {job.id!r}.")
        for graph in self.graphs.all():
            for snapshot in graph.snapshots:
                if snapshot.model == model.id and (snapshot.pinned or snapshot is graph.snapshots[-1]):
                    raise Conflict(
                        f"The model {model.id!r} is in use by the snapshot {snapshot.id!r} of {graph.id!r}."
                    )

    def sweep(self, limits: Limits, now: datetime) -> None:
        self._delete_unused(self.models.all())
        in_use = {key for job in self.jobs.unfinished() for key in job.folder_keys()}
        for ledgers in (self.graphs, self.models):
            for id in ledgers.ids():
                ledgers.sweep(
                    id,
                    in_use=in_use,
                    replaced_before=now - timedelta(seconds=limits.keep_replaced_seconds),
                    orphaned_before=now - ORPHAN_AGE,
                )
        self.jobs.sweep(before=now - timedelta(seconds=limits.keep_jobs_seconds))

    def _delete_unused(self, models: Iterable[ModelRecord | None]) -> None:
        automatic = [model for model in models if model and model.automatic]
        if not automatic:
            return
        # Jobs before graphs, since a job publishes its snapshot before it ends.
        jobs = self.jobs.unfinished()
        used = {snapshot.model for graph in self.graphs.all() for snapshot in graph.snapshots}
        used |= {job.model.id for job in jobs if job.model}
        for model in automatic:
            if model.id not in used and all(job.id != model.job for job in jobs):
                with suppress(NotFound):
                    self.models.delete(model.id, lambda model: None)
