"""The calls of `POST /embed`: work and its answer lie under two queue keys for as long as the caller waits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from kgserve.broker import TIMEOUT_SECONDS, Broker
from kgserve.errors import Unavailable
from kgserve.ids import new_id

_TASK = "batch"
# Time for a caller's last few commands. The keys expire only if its process dies.
_SPARE_SECONDS = 4 * TIMEOUT_SECONDS


@asynccontextmanager
async def offer_batch(queue: Broker, work: bytes, seconds: float) -> AsyncIterator[tuple[str, asyncio.Event]]:
    """Offer work to the short lane until the block ends: its id, and an event that its answer sets."""
    id, docket = new_id(), queue.dockets["short"]
    # The library adds a task by name only if it knows that name.
    docket.tasks.setdefault(_TASK, asyncio.sleep)
    with queue.watch(id) as ended:
        async with queue.redis() as redis:
            for key, value in zip(_keys(id), (work, b""), strict=True):
                await redis.set(key, value, ex=int(seconds) + _SPARE_SECONDS)
            await docket.add(_TASK, key=id)(id)
        try:
            yield id, ended
        finally:
            with suppress(Unavailable):
                async with queue.redis() as redis:
                    # The work is still there unless a worker has answered.
                    if await redis.delete(*_keys(id)) != 1:
                        await docket.cancel(id)


async def batch_answer(queue: Broker, id: str) -> bytes:
    """Empty until a worker has answered."""
    async with queue.redis() as redis:
        answer: bytes | None = await redis.get(_keys(id)[1])
    if answer is None:
        raise Unavailable("Redis has lost the batch, most likely in a restart.")
    return answer


def take_batches(queue: Broker, handler: Callable[[bytes], Awaitable[bytes]]) -> None:
    """Have this process's consumer of the short lane turn work into its answer with `handler`."""

    async def answer_caller(id: str) -> None:
        work_key, answer_key = _keys(id)
        # If Redis fails, the caller finds that out by itself.
        with suppress(Unavailable):
            async with queue.redis() as redis:
                work = await redis.get(work_key)
            if work is not None:
                answer = await handler(work)
                async with queue.redis() as redis:
                    # Only while its caller waits, who then deletes it.
                    await redis.set(answer_key, answer, xx=True, ex=_SPARE_SECONDS)
                    await redis.delete(work_key)
                await queue.announce_end(id)

    queue.dockets["short"].register(answer_caller, [_TASK])


def _keys(id: str) -> tuple[str, str]:
    return f"kgserve:batch:{id}", f"kgserve:answer:{id}"
