"""The job queue, in this process or on Redis. It holds nothing that a restart may not lose.

A lane's unfinished jobs stand in a list. Of each tenant's, only as many as there are workers are offered to
them at a time, so tenants take turns.
"""

import os
import socket
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from docket import Worker
from pydantic import BaseModel, SecretStr

from kgserve.broker import Broker
from kgserve.errors import Unavailable
from kgserve.store.records import LANES, JobRecord, Lane

Handler = Callable[[str, str], Awaitable[None]]
"""Called with a tenant and a job id."""

# A silent worker loses its job after the lease. Its progress lapses first, or the next one would defer.
_LEASE = timedelta(seconds=10)
_PROGRESS_SECONDS = 5
# KEYS: the stream, then the library's note of each job. ARGV: those jobs. One step, so that no offer comes between.
_FORGET_LOST = """
local offered = {}
for _, message in ipairs(redis.call('XRANGE', KEYS[1], '-', '+')) do
    for at = 1, #message[2], 2 do
        if message[2][at] == 'key' then offered[message[2][at + 1]] = true end
    end
end
for at, job in ipairs(ARGV) do
    if not offered[job] then redis.call('DEL', KEYS[at + 1]) end
end
"""


class JobProgress(BaseModel):
    stage: str
    fraction: float


class Queue(Broker):
    def __init__(self, redis: SecretStr | None) -> None:
        super().__init__(redis)
        self._handlers: dict[Lane, Handler] = {}

        async def job(lane: Lane, tenant: str, job_id: str) -> None:
            try:
                await self._handlers[lane](tenant, job_id)
            finally:
                with suppress(Unavailable):
                    await self._make_way(lane, tenant, job_id)

        for docket in self.dockets.values():
            docket.register(job)

    async def add(self, job: JobRecord) -> None:
        """Enqueue a job, unless it is queued or running already."""
        async with self.redis() as redis:
            await self._offer(redis, job.lane, [job], only=job.tenant)

    async def restore(self, jobs: list[JobRecord]) -> None:
        """Enqueue those of all unfinished jobs that are missing, and use the workers that have joined."""
        for lane in LANES:
            async with self.redis() as redis:
                own = [job for job in jobs if job.lane == lane]
                await self._forget_lost(redis, lane, own)
                await self._offer(redis, lane, own)

    async def withdraw(self, job: JobRecord) -> None:
        """Take a job off the queue, and cancel the handler that runs it."""
        async with self.redis():
            await self.dockets[job.lane].cancel(job.id)
        await self._make_way(job.lane, job.tenant, job.id)

    async def consume(self, lane: Lane, handler: Handler, *, device: str) -> None:
        """Handle the lane's jobs one at a time. When cancelled, take no more and wait for the handler."""
        self._handlers[lane] = handler
        async with Worker(
            self.dockets[lane],
            name=f"{device} {socket.gethostname()} {os.getpid()}",
            concurrency=1,
            redelivery_timeout=_LEASE,
            reconnection_delay=timedelta(seconds=1),
            scheduling_resolution=timedelta(seconds=2),
            schedule_automatic_tasks=False,
        ) as worker:
            await worker.run_forever()

    async def depths(self, tenant: str | None = None) -> dict[Lane, int]:
        """How many jobs are queued or running in each lane: all, or one tenant's."""
        async with self.redis() as redis:
            if tenant is None:
                return {lane: await redis.llen(_jobs_key(lane)) for lane in LANES}
            listed = {lane: await _listed(redis, lane) for lane in LANES}
        return {lane: sum(entry.startswith(f"{tenant}/") for entry in listed[lane]) for lane in LANES}

    async def devices(self) -> list[str]:
        """The device of each live worker."""
        async with self.redis():
            return sorted(worker.name.split()[0] for worker in await self.dockets["short"].workers())

    async def progress(self, job_ids: list[str]) -> list[JobProgress | None]:
        """How far each job is, or None if no live worker has it."""
        async with self.redis() as redis:
            found = await redis.mget(*map(_progress_key, job_ids))
        return [JobProgress.model_validate_json(text) if text else None for text in found]

    async def set_progress(self, job_id: str, progress: JobProgress | None) -> None:
        async with self.redis() as redis:
            if progress is None:
                await redis.delete(_progress_key(job_id))
            else:
                await redis.set(_progress_key(job_id), progress.model_dump_json(), ex=_PROGRESS_SECONDS)

    async def take_turn(self, chore: str, seconds: float) -> bool:
        """True for one caller, among all processes, in each period."""
        async with self.redis() as redis:
            return bool(await redis.set(f"kgserve:turn:{chore}", "1", nx=True, px=int(seconds * 1000) + 1))

    async def _forget_lost(self, redis: Any, lane: Lane, jobs: list[JobRecord]) -> None:
        """Redis may evict the stream of offers alone. The library would then refuse each as a repeat, for ever."""
        docket = self.dockets[lane]
        if self._shared and jobs:
            runs = {job.id.encode(): docket.runs_key(job.id) for job in jobs}
            await redis.eval(_FORGET_LOST, 1 + len(runs), docket.stream_key, *runs.values(), *runs)

    async def _make_way(self, lane: Lane, tenant: str, job_id: str) -> None:
        async with self.redis() as redis:
            await redis.lrem(_jobs_key(lane), 0, f"{tenant}/{job_id}")
            await self._offer(redis, lane, [], only=tenant)

    async def _offer(self, redis: Any, lane: Lane, jobs: list[JobRecord], only: str | None = None) -> None:
        """List `jobs`, and offer the first of each tenant's, or of one's. Offering a job twice does nothing."""
        listed = await _listed(redis, lane)
        if new := [entry for job in jobs if (entry := f"{job.tenant}/{job.id}") not in listed]:
            await redis.rpush(_jobs_key(lane), *new)
        docket, offered = self.dockets[lane], Counter[str]()
        workers = max(1, await redis.zcard(docket.workers_set))
        for tenant, job_id in (entry.split("/") for entry in (*listed, *new)):
            if only in (None, tenant) and offered[tenant] < workers:
                offered[tenant] += 1
                await docket.add("job", key=job_id)(lane, tenant, job_id)


async def _listed(redis: Any, lane: Lane) -> dict[str, None]:
    """`<tenant>/<job id>` of each unfinished job, in order."""
    return dict.fromkeys(entry.decode() for entry in await redis.lrange(_jobs_key(lane), 0, -1))


def _jobs_key(lane: Lane) -> str:
    return f"kgserve:{lane}:jobs"


def _progress_key(job_id: str) -> str:
    return f"kgserve:progress:{job_id}"
