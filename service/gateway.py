"""The state that a gateway's routes share."""

import asyncio
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import ParamSpec, TypeVar

from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store, Tenant
from service.catalog import Catalog
from service.snapshot_cache import SnapshotCache

P = ParamSpec("P")
T = TypeVar("T")

_CORES = os.cpu_count() or 1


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
        self._quick = ThreadPoolExecutor(max(4, _CORES), "answer")
        self._bulk = ThreadPoolExecutor(64, "bulk")
        self._bulk_turns: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(min(8, max(4, _CORES)))
        )

    def run_quick(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """Compute one answer, on threads that no slow work can occupy."""
        return asyncio.get_running_loop().run_in_executor(self._quick, work)

    async def run_bulk(self, tenant: Tenant, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Do work that grows with the request. A tenant has a few turns, which bounds its memory."""
        async with self._bulk_turns[tenant.name]:
            return await asyncio.get_running_loop().run_in_executor(
                self._bulk, copy_context().run, partial(work, *args, **kwargs)
            )

    async def keep_caches_small(self) -> None:
        while True:
            await asyncio.sleep(30)
            self.catalog.prune()
            await self.snapshots.prune()
