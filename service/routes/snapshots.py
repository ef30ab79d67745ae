"""Embedding a graph, and the snapshots that come of it."""

from asyncio import to_thread

from fastapi import Response

from kgserve.options import EmbedRequest
from kgserve.store.graphs import find_snapshot
from kgserve.store.ledger import check_match
from service.routes.models import bind_model
from service.routing import Call, IfMatch, router
from service.schemas.common import Id
from service.schemas.graphs import SnapshotList, SnapshotSummary
from service.submission import JOB_RESPONSES, Plan, Submit, bind, lane_for

routes = router("snapshots")

# Asking for more epochs or a larger dim makes a job longer; a graph with fewer triples makes it no shorter.
_USUAL_EPOCHS, _USUAL_DIM, _LEAST_TRIPLES = 10, 256, 10_000
_ENCODER_EFFORT = 20


@routes.post("/kg/{id}/embed", responses=JOB_RESPONSES)
async def embed(
    call: Call, id: Id, submitter: Submit, request: EmbedRequest | None = None, if_match: IfMatch = None
) -> Response:
    """Start a job that embeds the graph's present version."""
    options = request or EmbedRequest()

    async def plan() -> Plan:
        graph = await to_thread(call.tenant.graphs.get, id)
        check_match(graph, if_match)
        effort = max(1, (options.epochs or 0) / _USUAL_EPOCHS) * max(1, (options.dim or 0) / _USUAL_DIM)
        effort *= _ENCODER_EFFORT if options.encoder else 1
        lane = lane_for(max(graph.triples, _LEAST_TRIPLES) * effort)
        model = await bind_model(call, options.model)
        inputs = [
            graph,
            *([await to_thread(call.tenant.graphs.get, options.validation)] if options.validation else []),
        ]
        return Plan("embed", lane, list(map(bind, inputs)), options.model_dump(exclude_unset=True), model)

    return await submitter.submit(plan)


@routes.get("/kg/{id}/snapshots")
async def list_snapshots(call: Call, id: Id) -> SnapshotList:
    graph = await to_thread(call.tenant.graphs.get, id)
    return SnapshotList(
        snapshots=[SnapshotSummary.of(graph, snapshot) for snapshot in reversed(graph.snapshots)]
    )


@routes.put("/kg/{id}/snapshots/{snapshot}/pin")
async def pin_snapshot(call: Call, id: Id, snapshot: str, if_match: IfMatch = None) -> SnapshotSummary:
    """Keep a snapshot from being swept."""
    return await _set_pin(call, id, snapshot, if_match, pinned=True)


@routes.delete("/kg/{id}/snapshots/{snapshot}/pin")
async def unpin_snapshot(call: Call, id: Id, snapshot: str, if_match: IfMatch = None) -> SnapshotSummary:
    return await _set_pin(call, id, snapshot, if_match, pinned=False)


async def _set_pin(
    call: Call, id: str, snapshot: str, if_match: str | None, *, pinned: bool
) -> SnapshotSummary:
    graph = await to_thread(call.tenant.graphs.pin, id, snapshot, pinned=pinned, if_match=if_match)
    return SnapshotSummary.of(graph, find_snapshot(graph, snapshot))
