"""Starting a job, waiting for it, and saying where it stands."""

import asyncio
import hashlib
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Response

from kgserve.errors import Overloaded, Unavailable
from kgserve.ids import new_id
from kgserve.queue import JobProgress
from kgserve.store.records import GraphRecord, JobRecord, Lane, ModelRecord, Outcome, SnapshotRecord
from service.limits import LIMITS
from service.routing import Call, json_reply
from service.schemas.jobs import Job

# Work on at most this many triples takes seconds.
_SHORT_LANE_TRIPLES = 100_000
_POLL_SECONDS = 1.0

JOB_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job has ended"},
    202: {"model": Job, "description": "The job goes on; `Location` is its address"},
}
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A request that is sent again with this key acts once.")
]


@dataclass(frozen=True)
class Plan:
    """What a route wants done: the kind of job, and the inputs as they are now."""

    kind: str
    lane: Lane
    graphs: list[GraphRecord]
    options: dict[str, Any] = field(default_factory=dict)
    model: ModelRecord | None = None
    uploads: tuple[str, ...] = ()


def lane_for(triples: float) -> Lane:
    return "short" if triples <= _SHORT_LANE_TRIPLES else "long"


def bind(graph: GraphRecord, snapshot: SnapshotRecord | None = None) -> GraphRecord:
    """The part of a graph's record that a job needs, and so keeps from being swept."""
    return graph.changed(snapshots=(snapshot,) if snapshot else (), report={}, writes=())


async def id_for(call: Call, idempotency_key: str | None, body_digest: bytes) -> str:
    """The id of what a POST creates, which is the same for each repeat of a request with a key."""
    if idempotency_key is None:
        return new_id()
    query = sorted(item for item in call.query_params.multi_items() if item[0] != "wait")
    fingerprint = hashlib.sha256(ascii((call.scope["path"], query, body_digest)).encode()).hexdigest()
    return await to_thread(call.tenant.jobs.id_for_key, idempotency_key, fingerprint)


@dataclass(frozen=True)
class Submitter:
    call: Call
    wait: float
    idempotency_key: str | None

    async def submit(self, plan: Callable[[], Awaitable[Plan]], body_digest: bytes | None = None) -> Response:
        """Start the job that `plan` describes, or find the one that this request has started before."""
        call = self.call
        digest = body_digest or hashlib.sha256(await call.body()).digest()
        id = await id_for(call, self.idempotency_key, digest)
        job = await to_thread(call.tenant.jobs.find, id) if self.idempotency_key is not None else None
        job = await wait_for(call, job or await self._accept(id, await plan()), self.wait)
        (described,) = await describe_jobs(call, [job])
        status = 200 if job.outcome else 202
        return json_reply(described.model_dump(mode="json"), status, {"Location": f"/jobs/{id}"})

    async def _accept(self, id: str, plan: Plan) -> JobRecord:
        gateway, tenant = self.call.gateway, self.call.tenant
        job = JobRecord(
            id=id,
            tenant=tenant.name,
            kind=plan.kind,
            lane=plan.lane,
            options=plan.options,
            graphs=tuple(plan.graphs),
            model=plan.model,
            uploads=plan.uploads,
            request_id=self.call.scope["request_id"],
        )
        settings = gateway.settings

        def record() -> None:
            tenant.check_quota(settings.max_tenant_bytes)
            if len(set(tenant.jobs.open_ids()) - {id}) >= settings.max_tenant_jobs:
                raise Overloaded(
                    f"You have {settings.max_tenant_jobs} unfinished jobs already (max_tenant_jobs)."
                )
            tenant.jobs.add(job)

        if (await gateway.queue.depths())[job.lane] >= settings.max_queued_jobs:
            raise Overloaded(f"The {job.lane} lane holds {settings.max_queued_jobs} jobs (max_queued_jobs).")
        async with gateway.submitting[tenant.name]:
            await to_thread(record)
        # The record is what counts: workers enqueue those that the queue has missed.
        with suppress(Unavailable):
            await gateway.queue.add(job)
        return job


async def _submitter(
    call: Call,
    wait: Annotated[
        float, Query(ge=0, le=LIMITS.max_wait_seconds, description="Seconds to wait for the end.")
    ] = 30,
    idempotency_key: IdempotencyKey = None,
) -> Submitter:
    return Submitter(call, wait, idempotency_key)


Submit = Annotated[Submitter, Depends(_submitter)]


async def wait_for(call: Call, job: JobRecord, seconds: float) -> JobRecord:
    """The job once it has ended, or as it stands after `seconds`."""
    deadline = time.monotonic() + seconds
    with call.gateway.queue.watch(job.id) as ended:
        while job.outcome is None:
            ended.clear()
            with suppress(Unavailable):
                job = await to_thread(call.tenant.jobs.get, job.id)
            left = deadline - time.monotonic()
            if job.outcome or left <= 0 or call.gateway.closing or await call.is_disconnected():
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(left, _POLL_SECONDS))
    return job


async def stop_job(call: Call, job: JobRecord, outcome: Outcome) -> JobRecord:
    """End an unfinished job with `outcome` and free its worker, unless it is already publishing."""
    job = await to_thread(call.tenant.jobs.stop, job, outcome)
    if job.outcome:
        await call.gateway.queue.announce_end(job.id)
        with suppress(Unavailable):
            await call.gateway.queue.withdraw(job)
    return job


async def describe_jobs(call: Call, jobs: list[JobRecord]) -> list[Job]:
    unfinished = [job.id for job in jobs if job.outcome is None]
    progress: dict[str, JobProgress | None] = {}
    if unfinished:
        with suppress(Unavailable):
            progress = dict(zip(unfinished, await call.gateway.queue.progress(unfinished), strict=True))
    described = []
    for job in jobs:
        attempts = []
        if job.outcome is None:
            with suppress(Unavailable):
                attempts = await to_thread(call.tenant.jobs.attempts, job.id)
        else:
            # Whoever has seen a job end must see what it published.
            for graph in job.graphs:
                call.gateway.catalog.forget(call.tenant, graph.id)
        described.append(Job.of(job, progress.get(job.id), max(attempts, default=None)))
    return described
