"""The state that a gateway's routes share, and the threads on which they compute."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import ParamSpec, TypeVar

from kgserve.machine import usable_cores
from kgserve.pacing import PACER
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store, Tenant
from service.catalog import Catalog
from service.snapshot_cache import SnapshotCache
from service.turns import MOST_WAIT_SECONDS, Interrupted, Pacer, Ticket, Turns, overloaded

P = ParamSpec("P")
T = TypeVar("T")

TICKET: ContextVar[Ticket | None] = ContextVar("ticket", default=None)
"""That of the request in hand, or None for a write, which always runs to its end."""

# Each tenant's share is bounded, and a thread is only started when none is idle.
_MOST_THREADS = 1024


class Gateway:
    def __init__(self, settings: Settings, store: Store, queue: Queue) -> None:
        self.settings = settings
        self.store = store
        self.queue = queue
        self.tenant = cache(store.tenant)
        self.catalog = Catalog()
        self.snapshots = SnapshotCache(self.catalog, settings.cache_bytes)
        self.ready = False
        self.closing = False
        self.submitting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.batches: Counter[str] = Counter()
        cores = usable_cores()
        self._turns = Turns(cores)
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "answer")
        self._quick_places = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(min(8, max(2, cores)))
        )
        self._bulk_places = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(min(8, max(4, cores)))
        )

    async def run_quick(self, work: Callable[[], T]) -> T:
        """Answer a single question, which slow work gives way to. If it proves slow itself, it is treated so."""
        ticket = TICKET.get()
        assert ticket is not None
        places = self._quick_places[ticket.tenant]
        with ExitStack() as place:
            self._turns.count_quick(ticket.tenant, 1)
            place.callback(self._turns.count_quick, ticket.tenant, -1)
            await places.acquire()
            place.callback(places.release)
            return await self._compute(ticket, work, place)

    async def run_bulk(self, tenant: Tenant, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do work that grows with the request. A tenant has a few places for it, which bounds its memory."""
        ticket, places, bound = TICKET.get(), self._bulk_places[tenant.name], partial(work, *args, **kwargs)
        if ticket is None:
            async with places:
                return await asyncio.get_running_loop().run_in_executor(
                    self._threads, copy_context().run, bound
                )
        with ExitStack() as watch, ExitStack() as place:
            if places.locked():
                watch.callback(asyncio.create_task(ticket.notice_leaving()).cancel)
            try:
                async with asyncio.timeout(None if ticket.replying else MOST_WAIT_SECONDS):
                    await places.acquire()
            except TimeoutError:
                raise overloaded() from None
            place.callback(places.release)
            return await self._compute(ticket, bound, place)

    async def keep_caches_small(self) -> None:
        while True:
            await asyncio.sleep(30)
            self.catalog.prune()
            await self.snapshots.prune()

    async def _compute(self, ticket: Ticket, work: Callable[[], T], place: ExitStack) -> T:
        """Work that proves slow gives up its `place` to the tenant's next call, and takes turns instead."""
        loop, watchers = asyncio.get_running_loop(), []

        def on_slow() -> None:
            place.close()
            watchers.append(loop.create_task(ticket.notice_leaving()))

        def paced() -> T:
            pacer = Pacer(self._turns, ticket, partial(loop.call_soon_threadsafe, on_slow))
            PACER.set(pacer)
            try:
                pacer()
                return work()
            finally:
                if pacer.is_slow:
                    self._turns.leave(pacer)

        try:
            return await loop.run_in_executor(self._threads, copy_context().run, paced)
        except Interrupted as interruption:
            raise interruption.args[0] from None
        except asyncio.CancelledError:
            ticket.gone = True
            raise
        finally:
            for watcher in watchers:
                watcher.cancel()
