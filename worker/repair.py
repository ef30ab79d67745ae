"""Embedding a graph again although its latest snapshot is damaged."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kgserve.errors import Damaged, NotFound
from kgserve.logs import log
from kgserve.store import Tenant
from kgserve.store.graphs import same_graph
from kgserve.store.records import GraphRecord, SnapshotRecord
from model.morse.weights import Weights
from model.predictor.snapshot import WEIGHTS, Snapshot


@contextmanager
def latest_intact(
    tenant: Tenant, graph: GraphRecord, snapshots: Sequence[SnapshotRecord]
) -> Iterator[tuple[SnapshotRecord, Path] | tuple[None, None]]:
    """The snapshot to go on from, and its files. The block replaces the damaged ones, which go unless pinned."""
    broken: list[str] = []
    with ExitStack() as stack:
        for snapshot in reversed(snapshots):
            try:
                folder = stack.enter_context(tenant.blobs.fetch(snapshot.folder))
                with snapshot.folder.opening():
                    Snapshot.open(folder)
                    Weights.load(folder / WEIGHTS)
            except (Damaged, NotFound) as error:
                log("snapshot passed over", level=logging.WARNING, tenant=tenant.name, cause=str(error))
                broken.append(snapshot.id)
            else:
                yield snapshot, folder
                break
        else:
            yield None, None

    def without_broken(stored: GraphRecord | None) -> GraphRecord:
        current = same_graph(graph, stored)
        kept = (each for each in current.snapshots if each.pinned or each.id not in broken)
        return current.changed(snapshots=tuple(kept))

    if broken:
        tenant.graphs.update(graph.id, without_broken)
