"""A worker: one device, a short and a long lane."""

import asyncio

from kgserve.machine import memory_limit
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.records import LANES
from worker.lane import LaneRunner
from worker.memory import guard
from worker.upkeep import keep_up


class Worker:
    def __init__(self, settings: Settings, store: Store, queue: Queue) -> None:
        self._settings = settings
        self._store = store
        self._queue = queue
        self._memory = settings.memory_bytes or memory_limit()
        self._lanes = [LaneRunner(lane, settings, store, queue, self._memory) for lane in LANES]

    async def wait_until_warm(self) -> None:
        await asyncio.gather(*(lane.child.idle.wait() for lane in self._lanes))

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set, then give running jobs a bounded time to finish."""
        async with asyncio.TaskGroup() as group:
            helpers = [group.create_task(lane.child.keep_alive()) for lane in self._lanes]
            helpers.append(group.create_task(keep_up(self._settings, self._store, self._queue)))
            if self._memory:
                helpers.append(group.create_task(guard([lane.child for lane in self._lanes], self._memory)))
            consumers = [group.create_task(lane.consume()) for lane in self._lanes]
            try:
                await stop.wait()
                for consumer in consumers:
                    consumer.cancel()
                await asyncio.wait(consumers, timeout=self._settings.drain_seconds)
            finally:
                for lane in self._lanes:
                    lane.abandon()
            await asyncio.wait(consumers)
            for helper in helpers:
                helper.cancel()
