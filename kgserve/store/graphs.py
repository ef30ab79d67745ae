"""A tenant's graphs: their versions, labels and snapshots."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from kgserve.errors import Conflict, Damaged, Gone, NotFound
from kgserve.graph import Graph
from kgserve.labels import DENIED, as_label_table, for_export, overlay
from kgserve.store.ledger import Ledgers
from kgserve.store.records import Folder, GraphRecord, SnapshotRecord, now

_LABELS = "labels.arrow"


class _Overtaken(Conflict):
    """Another writer changed the triples or the labels first."""


class Graphs(Ledgers[GraphRecord]):
    noun = "graph"
    record_type = GraphRecord

    def load(self, folder: Folder) -> Graph:
        """The graph in the folder of a version or of a snapshot."""
        with self._blobs.fetch(folder) as local:
            return Graph.load(local)

    def put(
        self,
        id: str,
        graph: Graph,
        report: dict[str, Any],
        check: Callable[[GraphRecord | None], None],
        labels: pl.DataFrame | None = None,
    ) -> GraphRecord:
        """Create the graph or give it a new version, unless `check` of its present state raises.

        `labels` came with the graph, and replace those that came with an earlier version.
        """

        def change(current: GraphRecord | None, folder: Folder) -> GraphRecord:
            check(current)
            fields: dict[str, Any] = {
                "folder": folder,
                "entities": len(graph.entities),
                "relations": len(graph.relations),
                "triples": len(graph.triples),
                "symmetric": graph.symmetric,
                "report": report,
                "updated": now(),
            }
            if current is None:
                return GraphRecord(id=id, **fields)
            return current.changed(version=current.version + 1, **fields)

        if labels is not None:
            return self._relabel(id, labels, change, uploaded=False, save=graph.save)
        with self._blobs.scratch() as local:
            graph.save(local)
            return self.update_with(id, local, change, salvage=True)

    def edit(
        self, id: str, edit: Callable[[Graph], tuple[Graph, dict[str, Any]]], *, if_match: str | None
    ) -> GraphRecord:
        """Give the graph the version that `edit` makes of the latest one, with its report."""
        while True:
            base = self.matching(id, self.find(id), if_match)
            graph = self.load(base.folder)
            edited, report = edit(graph)
            if edited is graph:
                if self.note_write(base):
                    return base.changed(report=report)
                continue

            def unchanged(current: GraphRecord | None, etag: str = base.etag) -> None:
                if current is None or current.etag != etag:
                    raise _Overtaken

            try:
                return self.put(id, edited, report, unchanged)
            except _Overtaken:
                continue

    def put_labels(self, id: str, labels: pl.DataFrame, *, if_match: str | None) -> GraphRecord:
        """Replace what earlier calls said of the kinds of name that `labels` has."""
        return self._relabel(
            id, labels, lambda current, _: self.matching(id, current, if_match), uploaded=True
        )

    def load_labels(self, folder: Folder | None) -> pl.DataFrame | None:
        """The label table: what was uploaded as one, over what came with the graph."""
        if folder is None:
            return None
        stored = self._stored_labels(folder)
        return overlay(*(stored.filter(uploaded=each).drop("uploaded") for each in (True, False)))

    def _stored_labels(self, folder: Folder) -> pl.DataFrame:
        with self._blobs.fetch(folder) as local:
            table = pl.read_ipc((local / _LABELS).read_bytes())
        return table if "uploaded" in table.columns else as_label_table(table).with_columns(uploaded=True)

    def _relabel(
        self,
        id: str,
        labels: pl.DataFrame,
        change: Callable[[GraphRecord | None, Folder], GraphRecord],
        *,
        uploaded: bool,
        save: Callable[[Path], None] = lambda _: None,
    ) -> GraphRecord:
        """Commit `change`, the files that `save` writes and the new labels in one step."""
        new = as_label_table(labels).with_columns(uploaded=uploaded)
        replaced = (pl.col("uploaded") == uploaded) & pl.col("kind").is_in([*new["kind"].unique(), DENIED])
        while True:
            earlier = base.labels if (base := self.find(id, salvage=not uploaded)) else None
            kept = []
            with suppress(Damaged, NotFound):
                kept = [self._stored_labels(earlier).filter(~replaced)] if earlier else []
            table = pl.concat([new, *kept])

            def labelled(
                current: GraphRecord | None,
                folder: Folder,
                earlier: Folder | None = earlier,
                table: pl.DataFrame = table,
            ) -> GraphRecord:
                if (current.labels if current else None) != earlier:
                    raise _Overtaken
                stored, bare = folder.changed(files=(_LABELS,)), for_export(table).is_empty()
                return change(current, folder).changed(labels=stored, only_denials=bare)

            with self._blobs.scratch() as local, suppress(_Overtaken):
                save(local)
                table.write_ipc(local / _LABELS, compression="lz4")
                return self.update_with(id, local, labelled, salvage=not uploaded)

    def add_snapshot(
        self, embedded: GraphRecord, local: Path, *, job: str, model: str, summary: dict[str, Any], keep: int
    ) -> SnapshotRecord:
        """Publish the embedding of `embedded`, once for each job, and keep `keep` unpinned ones."""

        def change(stored: GraphRecord | None, folder: Folder) -> GraphRecord:
            current = same_graph(embedded, stored)
            if any(snapshot.job == job for snapshot in current.snapshots):
                return current
            new = SnapshotRecord(
                id=f"{current.uid[-8:]}-{current.embeds + 1}",
                version=embedded.version,
                job=job,
                model=model,
                space=summary["space"],
                summary=summary,
                folder=folder,
            )
            # By version, as the job for an older one may finish last.
            snapshots = sorted((*current.snapshots, new), key=lambda snapshot: snapshot.version)
            dropped = [snapshot for snapshot in snapshots if not snapshot.pinned][:-keep]
            kept = tuple(snapshot for snapshot in snapshots if snapshot is new or snapshot not in dropped)
            return current.changed(snapshots=kept, embeds=current.embeds + 1)

        record = self.update_with(embedded.id, local, change)
        return next(snapshot for snapshot in record.snapshots if snapshot.job == job)

    def pin(self, id: str, snapshot_id: str, *, pinned: bool, if_match: str | None) -> GraphRecord:
        def change(current: GraphRecord | None) -> GraphRecord:
            graph = self.matching(id, current, if_match)
            chosen = find_snapshot(graph, snapshot_id)
            snapshots = (each.changed(pinned=pinned) if each is chosen else each for each in graph.snapshots)
            return graph.changed(snapshots=tuple(snapshots))

        return self.update(id, change)


def same_graph(earlier: GraphRecord, current: GraphRecord | None) -> GraphRecord:
    """`current`, unless the graph was deleted, or deleted and created again, since `earlier`."""
    if current is None or current.uid != earlier.uid:
        raise deleted(earlier.id)
    return current


def deleted(id: str) -> NotFound:
    return NotFound(f"The graph {id!r} was deleted.")


def find_snapshot(graph: GraphRecord, snapshot_id: str | None = None) -> SnapshotRecord:
    """The snapshot of that id, or without an id the one that answers."""
    if snapshot_id is None:
        if not graph.snapshots:
            raise Conflict(f"The graph {graph.id!r} is not embedded yet. Call POST /kg/{graph.id}/embed.")
        return graph.snapshots[-1]
    for snapshot in graph.snapshots:
        if snapshot.id == snapshot_id:
            return snapshot
    issued = re.fullmatch(f"{graph.uid[-8:]}-([1-9][0-9]{{0,9}})", snapshot_id)
    if issued and int(issued[1]) <= graph.embeds:
        raise Gone(f"The snapshot {snapshot_id!r} of {graph.id!r} was swept. Pin a snapshot to keep it.")
    raise NotFound(f"Unknown snapshot {snapshot_id[:80]!r}. GET /kg/{graph.id}/snapshots lists them.")


def provenance(graph: GraphRecord, snapshot: SnapshotRecord) -> dict[str, Any]:
    """What every answer says about where it came from."""
    return {
        "version": snapshot.version,
        "snapshot": snapshot.id,
        "space": snapshot.space,
        "stale": snapshot.version != graph.version,
    }
