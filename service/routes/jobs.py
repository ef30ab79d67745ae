"""Following and cancelling jobs, and fetching their links."""

from asyncio import to_thread
from typing import Annotated, Literal

import orjson
from fastapi import Query, Response
from pydantic import Field

from kgserve.errors import Conflict, InvalidInput, NotFound
from kgserve.files import write_sheet
from kgserve.links import links_table
from kgserve.sssom import write_sssom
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


class LinksQuery(Strict):
    format: Literal["json", "csv", "xlsx", "sssom"] = "json"
    limit: Limit | None = None
    offset: Offset = 0
    source: Id | None = Field(
        default=None, description="Of a transfer: only links with a path in this graph."
    )


@routes.get("/jobs")
async def list_jobs(call: Call, query: Annotated[JobsQuery, Query()]) -> JobList:
    """The newest first."""
    jobs = call.tenant.jobs

    def read_page() -> tuple[list[JobRecord], int]:
        ids = (jobs.open_ids() if query.unfinished else jobs.ids())[::-1]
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


def _from_source(job: JobRecord, links: bytes, source: str) -> list[bytes]:
    if job.kind != "transfer" or source not in (job.options["target"], *job.options["sources"]):
        raise NotFound(f"The job {job.id!r} is not a transfer with the target or source {source!r}.")
    # No name can hold this mark, as JSON escapes its quotes.
    mark = f'"graph":"{source}"'.encode()
    return [line for line in links.splitlines() if mark in line]
