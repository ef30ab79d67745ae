"""Open snapshots, the least recently used of which are closed to stay under a memory cap."""

import asyncio
import os
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from prometheus_client import Gauge

from kgserve.errors import Conflict, Damaged, NotFound, Unavailable
from kgserve.store import Tenant
from kgserve.store.graphs import find_snapshot, provenance
from kgserve.store.records import GraphRecord, SnapshotRecord
from service.answers import Answerer
from service.catalog import Catalog

_T = TypeVar("_T")

# An open snapshot holds a descriptor for each mapped file, and connections need theirs.
_DESCRIPTORS_EACH = 16
_MOST_OPEN = 1024
_BYTES = Gauge("kgserve_snapshot_cache_bytes", "Size of the open snapshots")


@dataclass(frozen=True)
class OpenSnapshot:
    """One snapshot of a graph, ready to answer."""

    record: GraphRecord
    snapshot: SnapshotRecord
    answerer: Answerer

    @property
    def provenance(self) -> dict[str, Any]:
        return provenance(self.record, self.snapshot)


@dataclass(frozen=True)
class _Open:
    tenant: Tenant
    graph_id: str
    labels: object
    answerer: asyncio.Future[Any]

    @property
    def nbytes(self) -> int:
        ready = self.answerer.done() and not self.answerer.exception()
        return self.answerer.result().nbytes if ready else 0


class SnapshotCache:
    def __init__(self, catalog: Catalog, max_bytes: int) -> None:
        self._catalog = catalog
        self._max_bytes = max_bytes
        self._max_open = min(_MOST_OPEN, os.sysconf("SC_OPEN_MAX") // _DESCRIPTORS_EACH)
        self._open: OrderedDict[str, _Open] = OrderedDict()

    async def get(
        self, tenant: Tenant, id: str, *, snapshot: str | None = None, space: str | None = None
    ) -> OpenSnapshot:
        try:
            return await self._get(tenant, id, snapshot, space)
        except (Conflict, Damaged, NotFound):
            # What is missing or damaged may have been replaced by another process a moment ago.
            self._catalog.forget(tenant, id)
            return await self._get(tenant, id, snapshot, space)

    async def _get(self, tenant: Tenant, id: str, snapshot_id: str | None, space: str | None) -> OpenSnapshot:
        record = await self._catalog.get(tenant, id)
        snapshot = find_snapshot(record, snapshot_id)
        if space is not None and space != snapshot.space:
            raise Conflict(
                f"The vectors of {id!r} are in the space {snapshot.space!r}, not {space[:80]!r}. "
                f"Fetch them again, or ask an older snapshot: GET /kg/{id}/snapshots."
            )
        key, labels = snapshot.folder.key, record.labels and record.labels.key
        if snapshot_id is None and (key not in self._open or self._open[key].labels != labels):
            # The snapshots that this one replaces will hardly be asked again.
            self.close(
                tenant, id, keep=frozenset(each.folder.key for each in record.snapshots if each.pinned)
            )
        answerer = await self.hold(tenant, id, key, labels, lambda: _open(tenant, record, snapshot))
        return OpenSnapshot(record, snapshot, answerer)

    async def hold(self, tenant: Tenant, id: str, key: str, labels: object, open: Callable[[], _T]) -> _T:
        """What `open` makes of the graph's folder `key`, kept while `labels` stay the same. It has `nbytes`."""
        entry = self._open.get(key)
        if entry is None or entry.labels != labels:
            opening = asyncio.get_running_loop().run_in_executor(None, open)
            entry = self._open[key] = _Open(tenant, id, labels, opening)
            opening.add_done_callback(lambda _: self._opened(key, opening))
        self._open.move_to_end(key)
        future: asyncio.Future[_T] = entry.answerer
        return future.result() if future.done() else await asyncio.shield(future)

    def close(self, tenant: Tenant, id: str, *, keep: frozenset[str] = frozenset()) -> None:
        """Unmap a graph's snapshots: a deleted file takes up space for as long as it is mapped."""
        for key, entry in list(self._open.items()):
            if (entry.tenant.name, entry.graph_id) == (tenant.name, id) and key not in keep:
                del self._open[key]
        self._evict()

    async def prune(self) -> None:
        """Close the snapshots that have left the store."""
        for tenant, id in {(entry.tenant, entry.graph_id) for entry in self._open.values()}:
            with suppress(Unavailable):
                try:
                    keep = frozenset((await self._catalog.get(tenant, id)).folder_keys())
                except (Damaged, NotFound):
                    keep = frozenset()
                self.close(tenant, id, keep=keep)

    def _opened(self, key: str, opening: asyncio.Future[Any]) -> None:
        if opening.exception() and key in self._open and self._open[key].answerer is opening:
            del self._open[key]
        self._evict()

    def _evict(self) -> None:
        total = sum(entry.nbytes for entry in self._open.values())
        while len(self._open) > 1 and (total > self._max_bytes or len(self._open) > self._max_open):
            total -= self._open.popitem(last=False)[1].nbytes
        _BYTES.set(total)


def _open(tenant: Tenant, record: GraphRecord, snapshot: SnapshotRecord) -> Answerer:
    with tenant.blobs.fetch(snapshot.folder) as folder, snapshot.folder.opening():
        return Answerer.open(folder, tenant.graphs.load_labels(record.labels))
