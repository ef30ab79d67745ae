"""The chores that workers share: enqueueing forgotten jobs, and sweeping the store."""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import Awaitable, Callable

from kgserve.errors import Unavailable
from kgserve.logs import log
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.records import now

_RECOVERY_SECONDS = 4


async def keep_up(settings: Settings, store: Store, queue: Queue) -> None:
    async def recover() -> None:
        await queue.restore(await to_thread(store.open_jobs))

    async def sweep() -> None:
        await to_thread(store.sweep, settings, now())

    await asyncio.gather(
        _repeat(recover, _RECOVERY_SECONDS, queue), _repeat(sweep, settings.keep_replaced_seconds / 2, queue)
    )


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float, queue: Queue) -> None:
    while True:
        try:
            if await queue.take_turn(chore.__name__, seconds):
                await chore()
        except Exception as error:
            unforeseen = not isinstance(error, Unavailable)
            log(f"could not {chore.__name__}", level=logging.WARNING, exc_info=unforeseen, cause=str(error))
        await asyncio.sleep(min(seconds, _RECOVERY_SECONDS) / 2)
