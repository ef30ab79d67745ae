"""The connection to Redis, or to its stand-in in this process, and the news that a job or batch has ended."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from typing import Any, Self

from docket import Docket
from pydantic import SecretStr
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, RedisError

from kgserve.errors import InvalidInput, Unavailable
from kgserve.store.records import LANES

TIMEOUT_SECONDS = 3
_ENDED = "kgserve:ended"
_CLUSTER = "Redis is in cluster mode, which kgserve does not support. Use a single server, or Sentinel."


class Broker:
    def __init__(self, redis: SecretStr | None) -> None:
        self._shared = redis is not None
        url = redis.get_secret_value() if redis else f"memory://{id(self)}"
        if self._shared and not url.startswith(("redis://", "rediss://", "redis+sentinel://", "unix://")):
            raise InvalidInput("The Redis address must be a URL such as redis://:PASSWORD@HOST:6379/0.")
        self.dockets = {lane: Docket(f"kgserve:{lane}", url, execution_ttl=timedelta(0)) for lane in LANES}
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        # The connection pool raises at 100 instead of waiting.
        self._connections = asyncio.Semaphore(32)
        self._stack = AsyncExitStack()
        self._is_cluster = None if self._shared else False

    async def __aenter__(self) -> Self:
        for docket in self.dockets.values():
            await self._stack.enter_async_context(docket)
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
        await redis.exists("kgserve:one", "kgserve:other")
    except (ClusterCrossSlotError, ClusterDownError):
        return True
    return False
