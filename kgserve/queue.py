"""The job queue, in this process or on Redis. It holds nothing that a restart may not lose.

A lane's unfinished jobs stand in a list. Of each tenant's, only as many as there are workers are offered to
them at a time, so tenants take turns.
"""

import asyncio
import os
import socket
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from typing import Any, Self

from docket import Docket, Worker
from pydantic import BaseModel, SecretStr
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, RedisError

from kgserve.errors import InvalidInput, Unavailable
from kgserve.store.records import LANES, JobRecord, Lane

Handler = Callable[[str, str], Awaitable[None]]
"""Called with a tenant and a job id."""

# A silent worker loses its job after the lease. Its progress lapses first, or the next one would defer.
_LEASE = timedelta(seconds=10)
_PROGRESS_SECONDS = 5
TIMEOUT_SECONDS = 3
_ENDED = "kgserve:ended"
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
_CLUSTER = "Redis is in cluster mode, which kgserve does not support. Use a single server, or Sentinel."


class JobProgress(BaseModel):
    stage: str
    fraction: float


class Queue:
    def __init__(self, redis: SecretStr | None) -> None:
        self._shared = redis is not None
        url = redis.get_secret_value() if redis else f"memory://{id(self)}"
        if self._shared and not url.startswith(("redis://", "rediss://", "redis+sentinel://", "unix://")):
            raise InvalidInput("The Redis address must be a URL such as redis://:PASSWORD@HOST:6379/0.")
        self.dockets = {lane: Docket(f"kgserve:{lane}", url, execution_ttl=timedelta(0)) for lane in LANES}
        self._handlers: dict[Lane, Handler] = {}
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        # The connection pool raises at 100 instead of waiting.
        self._connections = asyncio.Semaphore(32)
        self._stack = AsyncExitStack()
        self._is_cluster = None if self._shared else False

    async def __aenter__(self) -> Self:
        async def job(lane: Lane, tenant: str, job_id: str) -> None:
            try:
                await self._handlers[lane](tenant, job_id)
            finally:
                with suppress(Unavailable):
                    await self._make_way(lane, tenant, job_id)

        for docket in self.dockets.values():
            await self._stack.enter_async_context(docket)
            docket.register(job)
        if self._shared:
            self._stack.callback(asyncio.create_task(self._listen()).cancel)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def probe(self) -> None:
        """Raise `InvalidInput` if Redis is of a kind that would accept jobs and never run them."""
        try:
            async with self.redis():
                pass
        except Unavailable:
            if self._is_cluster:
                raise InvalidInput(_CLUSTER) from None
            raise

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

    async def announce_end(self, job_id: str) -> None:
        """Wake a job's watchers. This can be lost, so they also look at the store now and then."""
        self._wake(job_id)
        if self._shared:
            with suppress(Unavailable):
                async with self.redis() as redis:
                    await redis.publish(_ENDED, job_id)

    @contextmanager
    def watch(self, job_id: str) -> Iterator[asyncio.Event]:
        ended = asyncio.Event()
        self._watchers[job_id].add(ended)
        try:
            yield ended
        finally:
            self._watchers[job_id].remove(ended)
            if not self._watchers[job_id]:
                del self._watchers[job_id]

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

    def _wake(self, job_id: str) -> None:
        for ended in self._watchers.get(job_id, ()):
            ended.set()

    async def _listen(self) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with self.dockets["short"].redis() as client:
                    redis: Any = client
                    async with redis.pubsub(ignore_subscribe_messages=True) as channel:
                        await channel.subscribe(_ENDED)
                        async for message in channel.listen():
                            self._wake(message["data"].decode())
            await asyncio.sleep(1)

    @asynccontextmanager
    async def redis(self) -> AsyncIterator[Any]:
        """A connection, for a limited time: the library's own calls wait for ever on a frozen server."""
        try:
            async with (
                asyncio.timeout(TIMEOUT_SECONDS if self._shared else None),
                self._connections,
                self.dockets["short"].redis() as redis,
            ):
                if self._is_cluster is None:
                    self._is_cluster = await _is_cluster(redis)
                if self._is_cluster:
                    raise Unavailable(_CLUSTER)
                yield redis
        except (RedisError, OSError) as error:
            raise Unavailable(
                f"Redis cannot be reached ({type(error).__name__}), so no job can start. "
                "Embedded graphs still answer."
            ) from error


async def _is_cluster(redis: Any) -> bool:
    """By trying what a cluster forbids, since a managed server may hide its settings."""
    try:
        await redis.exists(*map(_jobs_key, LANES))
    except (ClusterCrossSlotError, ClusterDownError):
        return True
    return False


async def _listed(redis: Any, lane: Lane) -> dict[str, None]:
    """`<tenant>/<job id>` of each unfinished job, in order."""
    return dict.fromkeys(entry.decode() for entry in await redis.lrange(_jobs_key(lane), 0, -1))


def _jobs_key(lane: Lane) -> str:
    return f"kgserve:{lane}:jobs"


def _progress_key(job_id: str) -> str:
    return f"kgserve:progress:{job_id}"
