"""Completing a graph from others."""

import secrets
from asyncio import to_thread
from collections.abc import Callable
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from kgserve.errors import Conflict, InvalidInput, KgserveError, NotFound, Unavailable, describe_invalid
from kgserve.store.records import GraphRecord
from model.transfer.options import MAX_SOURCES, check_size
from service.routes.models import bind_model
from service.routing import Call, download, router
from service.schemas.common import Id
from service.schemas.transfer import MAX_ALIGNMENTS, TransferRequest, request_body
from service.submission import JOB_RESPONSES, Plan, Submit, Submitter, bind, lane_for
from service.transfer_form import save_form

routes = router("transfer")

# For each triple, a transfer costs this many times what an embedding does.
_COST = 5


@routes.post("/transfer", responses=JOB_RESPONSES, openapi_extra=request_body())
async def transfer(call: Call, submitter: Submit) -> Response:
    """Start a job that completes a target graph from source graphs, as a new, embedded graph."""
    if call.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _transfer_files(call, submitter)
    call.size_limit = "max_json_bytes"
    request = _validated(TransferRequest.model_validate_json, await call.body())
    return await submitter.submit(lambda: _plan(call, request))


@routes.get("/jobs/{id}/vectors", response_class=Response)
async def get_vectors(call: Call, id: Id) -> Response:
    """MSGT-GNN's vectors for the output of a transfer, as npz."""
    job = await to_thread(call.tenant.jobs.get, id)
    if job.kind != "transfer":
        raise NotFound(f"The job {id!r} is of the kind {job.kind!r}; only a transfer has vectors.")
    succeeded = job.outcome and job.outcome.status == "succeeded"
    stored = await call.gateway.run_bulk(call.tenant, call.tenant.jobs.vectors, id) if succeeded else None
    if stored is None:
        raise Conflict(f"The job {id!r} has no vectors unless it has succeeded. See GET /jobs/{id}?wait=30.")
    return download([stored], f"msgt-{id}", "npz")


async def _transfer_files(call: Call, submitter: Submitter) -> Response:
    """The files become ordinary graphs, unless the job is refused."""
    tenant, settings, stored = call.tenant, call.gateway.settings, []
    await to_thread(tenant.check_quota, settings.max_tenant_bytes)
    with tenant.blobs.scratch() as folder:
        async with call.form(max_files=MAX_SOURCES + MAX_ALIGNMENTS + 2) as received:
            form = await to_thread(save_form, received, folder)
        request = _validated(TransferRequest.model_validate, form.fields)

        def store() -> None:
            for id, (graph, report) in form.read(settings).items():
                stored.append(tenant.graphs.put(id, graph, report, lambda current: None))

        async def plan() -> Plan:
            await call.gateway.run_bulk(tenant, store)
            return await _plan(call, request)

        try:
            return await submitter.submit(plan, form.digest)
        except KgserveError as error:
            if not isinstance(error, Unavailable):  # in which case the job may have been accepted
                for graph in stored:
                    await to_thread(tenant.delete_graph, graph.id, if_match=None)
            raise


def _validated(validate: Callable[[Any], TransferRequest], content: Any) -> TransferRequest:
    try:
        return validate(content)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error).removeprefix(": ")) from None


async def _plan(call: Call, request: TransferRequest) -> Plan:
    output = request.output or f"{request.target[:40]}-completed-{secrets.token_hex(4)}"

    def look_up() -> dict[str, GraphRecord]:
        graphs = {id: bind(call.tenant.graphs.get(id)) for id in request.graph_ids}
        if call.tenant.graphs.find(output):
            raise Conflict(f"The graph {output!r} exists. Delete it, or choose another output.")
        return graphs

    graphs, sources = await to_thread(look_up), list(dict.fromkeys(request.sources))
    triples = sum(graphs[id].triples for id in (request.target, *sources))
    check_size(len(sources), triples)
    alignments = [each.model_dump() for each in request.scoped_alignments]
    options = request.model_dump(exclude={"alignments"})
    options |= {"sources": sources, "alignments": alignments, "output": output}
    lane = "long" if request.text else lane_for(_COST * triples)
    return Plan("transfer", lane, list(graphs.values()), options, await bind_model(call, request.model))
