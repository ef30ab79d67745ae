"""A graph for the routes that use its embedding if it has one, and else its stated facts."""

from dataclasses import dataclass
from typing import Any

from kgserve.labels import LabelledGraph
from kgserve.store.lessons import LESSONS
from kgserve.store.records import GraphRecord
from model.retrieval.asking.lessons import Lessons
from model.retrieval.retriever import Retriever
from service.answers import Answerer
from service.routing import Call
from service.schemas.common import SnapshotChoice


@dataclass(frozen=True)
class OpenGraph:
    record: GraphRecord
    retriever: Retriever
    answerer: Answerer | None
    provenance: dict[str, Any]


async def open_graph(
    call: Call, id: str, choice: SnapshotChoice, *, needs_snapshot: bool = False, present: bool = False
) -> OpenGraph:
    """`present`: the latest version, even if an older one is embedded."""
    needs_snapshot |= choice.snapshot is not None or choice.space is not None
    record, tenant = await call.gateway.catalog.get(call.tenant, id), call.tenant
    if needs_snapshot or (
        record.snapshots and not (present and record.snapshots[-1].version != record.version)
    ):
        view = await call.view(id, choice)
        return OpenGraph(view.record, view.answerer.retriever, view.answerer, view.provenance)

    def open_version() -> Retriever:
        return Retriever(
            LabelledGraph.align(tenant.graphs.load(record.folder), tenant.graphs.load_labels(record.labels))
        )

    retriever = await call.gateway.snapshots.hold(tenant, id, record.folder.key, record.labels, open_version)
    return OpenGraph(
        record, retriever, None, {"version": record.version, "snapshot": None, "space": None, "stale": False}
    )


async def open_lessons(call: Call, record: GraphRecord) -> Lessons | None:
    if (stored := record.lessons) is None:
        return None

    def load() -> Lessons:
        with call.tenant.blobs.fetch(stored) as folder:
            return Lessons.load(folder / LESSONS)

    return await call.gateway.snapshots.hold(call.tenant, record.id, stored.key, None, load)
