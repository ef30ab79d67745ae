"""Following and cancelling jobs, and fetching their links."""

from asyncio import to_thread
from contextlib import suppress
from typing import Annotated, Literal

import orjson
from fastapi import Query, Response
from pydantic import Field

from kgserve.errors import Conflict, InvalidInput, NotFound, PreconditionFailed
from kgserve.files import write_sheet
from kgserve.links import links_table
from kgserve.pacing import checkpoint
from kgserve.sssom import write_sssom
from kgserve.store import Tenant
from kgserve.store.records import JobRecord, Outcome
from service.limits import LIMITS
from service.routing import Call, download, json_reply, router
from service.schemas.common import Id, Limit, Listing, Offset, Strict
from service.schemas.jobs import Job, JobLinks, JobList
from service.submission import describe_jobs, stop_job, wait_for

routes = router("jobs")

# A job that is too far to cancel is only publishing, and will have ended by then.
_PUBLISH_SECONDS = 10


class JobsQuery(Listing):
    unfinished: bool = False
    kind: str | None = None
    graph: Id | None = Field(default=None, description="Only jobs that read this graph.")

    def admits(self, job: JobRecord) -> bool:
        checkpoint()
        return self.kind in (None, job.kind) and self.graph in (None, *(each.id for each in job.graphs))


class LinksQuery(Strict):
    format: Literal["json", "csv", "xlsx", "sssom"] = "json"
    limit: Limit | None = None
    offset: Offset = 0
    source: Id | None = Field(
        default=None, description="Of a transfer: only links with a path in this graph."
    )
    max_probability: float | None = Field(
        default=None, ge=0, le=1, description="Only links that are at most this likely."
    )


@routes.get("/jobs")
async def list_jobs(call: Call, query: Annotated[JobsQuery, Query()]) -> JobList:
    """The newest first."""
    jobs = call.tenant.jobs

    def read_page() -> tuple[list[JobRecord], int]:
        ids = (jobs.open_ids() if query.unfinished else jobs.ids())[::-1]
        if query.kind or query.graph:
            ids = [job.id for job in map(jobs.find, ids) if job and query.admits(job)]
        return [job for job in map(jobs.find, ids[query.rows]) if job], len(ids)

    page, total = await call.gateway.run_bulk(call.tenant, read_page)
    return JobList(jobs=await describe_jobs(call, page), total=total)


@routes.get("/jobs/{id}")
async def get_job(
    call: Call, id: Id, wait: Annotated[float, Query(ge=0, le=LIMITS.max_wait_seconds)] = 0
) -> Job:
    job = await to_thread(call.tenant.jobs.get, id)
    return (await describe_jobs(call, [await wait_for(call, job, wait) if wait else job]))[0]


@routes.delete("/jobs/{id}")
async def cancel_job(call: Call, id: Id) -> Job:
    """Cancel a job, which then leaves nothing behind. One that has ended stays as it is."""
    job = await to_thread(call.tenant.jobs.get, id)
    if job.outcome is None:
        job = await stop_job(call, job, Outcome(status="cancelled"))
    if job.uploads and job.outcome and job.outcome.status == "cancelled":
        await to_thread(_delete_uploads, call.tenant, job)
        for upload in job.uploads:
            call.gateway.snapshots.close(call.tenant, upload)
    return (await describe_jobs(call, [await wait_for(call, job, _PUBLISH_SECONDS)]))[0]


@routes.get("/jobs/{id}/links", response_model=JobLinks)
async def get_links(call: Call, id: Id, query: Annotated[LinksQuery, Query()]) -> Response:
    """The links that a job found, in order, with labels and evidence."""

    def export() -> Response:
        job = call.tenant.jobs.get(id)
        if job.outcome is None:
            raise Conflict(f"The job {id!r} has not ended. Wait for it with GET /jobs/{id}?wait=30.")
        if job.outcome.status != "succeeded":
            raise Conflict(f"The job {id!r} has no links, as its status is {job.outcome.status!r}.")
        stored = call.tenant.jobs.links(id)
        if stored is None:
            raise NotFound(f"The job {id!r} is of the kind {job.kind!r}, which finds no links.")
        lines = stored.splitlines() if query.source is None else _from_source(job, stored, query.source)
        if query.max_probability is not None:
            lines = [line for line in lines if orjson.loads(line)["probability"] <= query.max_probability]
        page = lines[query.offset :][: query.limit]
        if query.format == "json":
            return json_reply({"links": list(map(orjson.Fragment, page)), "total": len(lines)})
        if query.format == "sssom":
            if job.kind != "align":
                raise InvalidInput(
                    f"The job {id!r} is of the kind {job.kind!r}; only align has pairs for SSSOM."
                )
            return download(list(write_sssom(list(map(orjson.loads, page)), id)), f"align-{id}", "sssom.tsv")
        sheet = write_sheet(links_table(list(map(orjson.loads, page))), query.format)
        return download([sheet], f"{job.kind}-{id}", query.format)

    return await call.gateway.run_bulk(call.tenant, export)


def _delete_uploads(tenant: Tenant, job: JobRecord) -> None:
    """The graphs that came as files with the request, unless they have been changed or put to use since."""
    in_use = {graph.uid for other in tenant.jobs.unfinished() for graph in other.graphs}
    for graph in job.graphs:
        if graph.id in job.uploads and graph.uid not in in_use:
            with suppress(NotFound, PreconditionFailed):
                tenant.delete_graph(graph.id, if_match=graph.etag)


def _from_source(job: JobRecord, links: bytes, source: str) -> list[bytes]:
    if job.kind != "transfer" or source not in (job.options["target"], *job.options["sources"]):
        raise NotFound(f"The job {job.id!r} is not a transfer with the target or source {source!r}.")
    # No name can hold this mark, as JSON escapes its quotes.
    mark = f'"graph":"{source}"'.encode()
    return [line for line in links.splitlines() if mark in line]
