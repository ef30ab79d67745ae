"""Aligning graphs, and completing one from others."""

import secrets
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from fastapi import Response
from pydantic import ValidationError

from kgserve.errors import Conflict, InvalidInput, KgserveError, NotFound, Unavailable, describe_invalid
from kgserve.store.records import GraphRecord
from kgserve.transfer_options import (
    MAX_ALIGNMENTS,
    MAX_SOURCES,
    AlignRequest,
    GraphsRequest,
    ScopedAlignment,
    TransferRequest,
    check_size,
)
from service.routes.models import bind_model
from service.routing import Call, download, router
from service.schemas.common import Id
from service.schemas.transfer import request_body
from service.submission import JOB_RESPONSES, Plan, Submit, Submitter, bind, lane_for
from service.transfer_form import SCOPES, save_form

routes = router("transfer")

# For each triple, a transfer costs this many times what an embedding does.
_COST = 5

_Request = TypeVar("_Request", bound=GraphsRequest)


@routes.post("/align", responses=JOB_RESPONSES, openapi_extra=request_body(AlignRequest, SCOPES))
async def align(call: Call, submitter: Submit) -> Response:
    """Start a job that finds which entities of two graphs are one, and stores the pairs as a new graph."""

    async def plan(request: AlignRequest) -> Plan:
        graphs, options, triples = await to_thread(_bind, call, request, "pairs")
        return Plan("align", lane_for(triples), graphs, options)

    return await _submit(call, submitter, AlignRequest, plan)


@routes.post(
    "/transfer", responses=JOB_RESPONSES, openapi_extra=request_body(TransferRequest, (*SCOPES, "symmetric"))
)
async def transfer(call: Call, submitter: Submit) -> Response:
    """Start a job that completes a target graph from source graphs, as a new, embedded graph."""

    async def plan(request: TransferRequest) -> Plan:
        graphs, options, triples = await to_thread(_bind, call, request, "completed")
        lane = "long" if request.text else lane_for(_COST * triples)
        return Plan("transfer", lane, graphs, options, await bind_model(call, request.model))

    return await _submit(call, submitter, TransferRequest, plan)


@routes.get("/jobs/{id}/vectors", response_class=Response)
async def get_vectors(call: Call, id: Id) -> Response:
    """MSGT-GNN's vectors for the output of a transfer, as npz."""
    job = await to_thread(call.tenant.jobs.get, id)
    if job.kind != "transfer":
        raise NotFound(f"The job {id!r} is of the kind {job.kind!r}; only a transfer has vectors.")
    if not (job.outcome and job.outcome.status == "succeeded"):
        raise Conflict(f"The job {id!r} has no vectors unless it has succeeded. See GET /jobs/{id}?wait=30.")
    stored = await call.gateway.run_bulk(call.tenant, call.tenant.jobs.vectors, id)
    if stored is None:
        raise Conflict(f"The transfer {id!r} did not train MSGT-GNN. Start it with vectors=true.")
    return download([stored], f"msgt-{id}", "npz")


async def _submit(
    call: Call, submitter: Submitter, schema: type[_Request], plan: Callable[[_Request], Awaitable[Plan]]
) -> Response:
    """From JSON or from a form, whose files become ordinary graphs unless the job is refused."""
    if not call.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        call.size_limit = "max_json_bytes"
        request = _validated(schema.model_validate_json, await call.body())
        return await submitter.submit(lambda: plan(request))
    tenant, settings, stored = call.tenant, call.gateway.settings, []
    await to_thread(tenant.check_quota, settings.max_tenant_bytes)
    with tenant.blobs.scratch() as folder:
        async with call.form(max_files=MAX_SOURCES + MAX_ALIGNMENTS + 2) as received:
            form = await to_thread(save_form, received, folder)
        request = _validated(schema.model_validate, form.fields)

        def store() -> None:
            for id, (graph, report, labels) in form.read(settings).items():
                stored.append(tenant.graphs.put(id, graph, report, lambda current: None, labels))

        async def store_and_plan() -> Plan:
            await call.gateway.run_bulk(tenant, store)
            return replace(await plan(request), uploads=tuple(form.uploads))

        try:
            return await submitter.submit(store_and_plan, form.digest)
        except KgserveError as error:
            if not isinstance(error, Unavailable):  # in which case the job may have been accepted
                for graph in stored:
                    await to_thread(tenant.delete_graph, graph.id, if_match=None)
            raise


def _validated(validate: Callable[[Any], _Request], content: Any) -> _Request:
    try:
        return validate(content)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error).removeprefix(": ")) from None


def _bind(call: Call, request: GraphsRequest, suffix: str) -> tuple[list[GraphRecord], dict[str, Any], int]:
    """The job's inputs, its options with nothing left open, and the triples of the graphs to align."""
    ids, store = request.graph_ids, call.tenant.graphs
    output = request.output or f"{ids[0][:40]}-{suffix}-{secrets.token_hex(4)}"
    graphs = {id: store.get(id) for id in (*ids, *request.table_ids)}
    if store.find(output):
        raise Conflict(f"The graph {output!r} exists. Delete it, or choose another output.")
    triples = sum(graphs[id].triples for id in ids)
    check_size(len(ids) - 1, triples)

    def scoped(alignment: ScopedAlignment) -> ScopedAlignment:
        """The pairs that `align` found say which graphs they join."""
        scopes = {scope: graphs[alignment.graph].report.get(scope) for scope in SCOPES}
        fits = not (alignment.head_in or alignment.tail_in) and set(scopes.values()) <= set(ids)
        return alignment.model_copy(update=scopes) if fits else alignment

    settled = request.model_copy(
        update={"output": output, "alignments": list(map(scoped, request.alignments))}
    )
    return list(map(bind, graphs.values())), settled.model_dump(), triples
