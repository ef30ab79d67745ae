"""Uploading, changing, listing and deleting graphs."""

from asyncio import to_thread
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Header, Query, Response

from kgserve.changes import apply_changes
from kgserve.errors import Conflict, Problem, Unavailable
from kgserve.files import check_limits, clean_triples, read_labelled, write_graph
from kgserve.graph import Graph
from kgserve.labels import NO_LABELS, for_export
from kgserve.store.graphs import deleted
from kgserve.store.ledger import check_match
from kgserve.store.records import GraphRecord, Outcome
from service.routing import Call, IfMatch, download, json_reply, router
from service.schemas.common import DEFAULT_PAGE, Id, Listing
from service.schemas.graphs import Changes, GraphList, GraphSummary, ReadOptions, Triples, TriplesQuery
from service.submission import IdempotencyKey, id_for, stop_job
from service.uploads import UPLOAD_BODY, Upload, receive_file

routes = router("graphs")


@routes.put(
    "/kg/{id}",
    response_model=GraphSummary,
    responses={201: {"model": GraphSummary}},
    openapi_extra=UPLOAD_BODY,
)
async def put_graph(
    call: Call,
    id: Id,
    options: Annotated[ReadOptions, Query()],
    if_match: IfMatch = None,
    if_none_match: Annotated[Literal["*"] | None, Header(description="Only create; never replace.")] = None,
) -> Response:
    """Create a graph from a file, or replace its triples."""

    def check(current: GraphRecord | None) -> None:
        check_match(current, if_match, only_new=if_none_match is not None)

    async with receive_file(call, options.filename) as upload:
        record = await _store(call, id, upload, options, check)
    return _summary(record, 201 if record.version == 1 else 200)


@routes.post("/kg", status_code=201, response_model=GraphSummary, openapi_extra=UPLOAD_BODY)
async def post_graph(
    call: Call, options: Annotated[ReadOptions, Query()], idempotency_key: IdempotencyKey = None
) -> Response:
    """Create a graph from a file, under a generated id."""

    def check_new(current: GraphRecord | None) -> None:
        if current:
            raise Conflict

    async with receive_file(call, options.filename) as upload:
        id = await id_for(
            call, idempotency_key, b"" if idempotency_key is None else await to_thread(upload.digest)
        )
        with suppress(Conflict):
            return _summary(await _store(call, id, upload, options, check_new), 201)
    return _summary(await to_thread(call.tenant.graphs.get, id), 201)


@routes.get("/kg")
async def list_graphs(call: Call, page: Annotated[Listing, Query()]) -> GraphList:
    records, damaged, total = await call.gateway.run_bulk(call.tenant, call.tenant.graphs.page, page.rows)
    return GraphList(graphs=list(map(GraphSummary.of, records)), total=total, damaged=damaged)


@routes.get("/kg/{id}", response_model=GraphSummary)
async def get_graph(call: Call, id: Id) -> Response:
    return _summary(await to_thread(call.tenant.graphs.get, id))


@routes.patch("/kg/{id}", response_model=GraphSummary)
async def change_graph(call: Call, id: Id, changes: Changes, if_match: IfMatch = None) -> Response:
    """Add and remove triples. A triple in both lists stays; a change without effect makes no new version."""
    settings, tenant = call.gateway.settings, call.tenant

    def change() -> GraphRecord:
        tenant.check_quota(settings.max_tenant_bytes)
        add, remove = (clean_triples(rows, limits=settings) for rows in (changes.add, changes.remove))

        def edit(graph: Graph) -> tuple[Graph, dict[str, Any]]:
            changed, counts = apply_changes(graph, add=add, remove=remove)
            check_limits(changed, settings)
            return changed, counts

        return tenant.graphs.edit(id, edit, if_match=if_match)

    with call.gateway.catalog.writing(tenant, id):
        return _summary(await call.gateway.run_bulk(tenant, change))


@routes.delete("/kg/{id}", status_code=204)
async def delete_graph(call: Call, id: Id, if_match: IfMatch = None) -> None:
    """Remove a graph with all of its versions, labels and snapshots, pinned ones too."""
    with call.gateway.catalog.writing(call.tenant, id):
        graph = await call.gateway.run_bulk(call.tenant, call.tenant.delete_graph, id, if_match=if_match)
    call.gateway.snapshots.close(call.tenant, id)
    # Its embed jobs could only fail at their end, and would hold a worker until then.
    failure = Outcome(status="failed", error=Problem.of(deleted(id)))
    with suppress(Unavailable):
        for job in await to_thread(call.tenant.jobs.unfinished):
            if graph and job.kind == "embed" and job.graphs[0].uid == graph.uid:
                await stop_job(call, job, failure)


@routes.get("/kg/{id}/triples", response_model=Triples)
async def get_triples(call: Call, id: Id, query: Annotated[TriplesQuery, Query()]) -> Response:
    def export() -> Response:
        record = call.tenant.graphs.get(id)
        graph, headers = call.tenant.graphs.load(record.folder), {"ETag": record.etag}
        found = graph.matching(entity=query.entity, relation=query.relation)
        rows = found[query.offset :]
        if query.format != "json":
            part = replace(graph, triples=rows[: query.limit])
            with_labels = query.format == "nt" and len(part.triples) == record.triples
            labels = for_export(call.tenant.graphs.load_labels(record.labels)) if with_labels else None
            chunks = write_graph(part, query.format, labels)
            return download(chunks, id, query.format, headers)
        triples = graph.to_frame(rows[: query.limit or DEFAULT_PAGE]).rows()
        return json_reply({"version": record.version, "triples": triples, "total": len(found)}, 200, headers)

    return await call.gateway.run_bulk(call.tenant, export)


async def _store(
    call: Call, id: str, upload: Upload, options: ReadOptions, check: Callable[[GraphRecord | None], None]
) -> GraphRecord:
    def store() -> GraphRecord:
        check(current := call.tenant.graphs.find(id, salvage=True))
        chosen: dict[str, Any] = options.model_dump() | {"filename": upload.filename}
        graph, report, labels = read_labelled(upload.path, **chosen, limits=call.gateway.settings)
        if labels is None and current and current.labels:
            labels = NO_LABELS  # Labels outlast the file that brought them, but its negated triples do not.
        return call.tenant.graphs.put(id, graph, report.model_dump(mode="json"), check, labels)

    with call.gateway.catalog.writing(call.tenant, id):
        return await call.gateway.run_bulk(call.tenant, store)


def _summary(record: GraphRecord, status: int = 200) -> Response:
    headers = {"ETag": record.etag} | ({"Location": f"/kg/{record.id}"} if status == 201 else {})
    return json_reply(GraphSummary.of(record).model_dump(mode="json"), status, headers)
