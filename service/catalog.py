"""Graph records from memory, at most a second old, so that a question does not wait for the store."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kgserve.store import Tenant
from kgserve.store.records import GraphRecord

_REFRESH_SECONDS = 0.5
_FRESH_SECONDS = 1.0


@dataclass
class _Reading:
    began: float
    record: asyncio.Future[GraphRecord]
    next: "_Reading | None" = None


class Catalog:
    def __init__(self) -> None:
        self._readings: dict[tuple[str, str], _Reading] = {}

    async def get(self, tenant: Tenant, id: str) -> GraphRecord:
        key, now = (tenant.name, id), time.monotonic()
        reading = self._readings.get(key)
        if reading and reading.next and (reading.next.record.done() or now - reading.began > _FRESH_SECONDS):
            reading = reading.next
        if reading is None or now - reading.began > _FRESH_SECONDS or _failed(reading.record):
            reading = _read(tenant, id)
        elif reading.next is None and now - reading.began > _REFRESH_SECONDS:
            reading.next = _read(tenant, id)
        self._readings[key] = reading
        return reading.record.result() if reading.record.done() else await asyncio.shield(reading.record)

    def forget(self, tenant: Tenant, id: str) -> None:
        self._readings.pop((tenant.name, id), None)

    @contextmanager
    def writing(self, tenant: Tenant, id: str) -> Iterator[None]:
        """Wraps a write to a graph, so that the next question sees it."""
        try:
            yield
        finally:
            self.forget(tenant, id)

    def prune(self) -> None:
        oldest = time.monotonic() - 2 * _FRESH_SECONDS
        self._readings = {key: reading for key, reading in self._readings.items() if reading.began > oldest}


def _read(tenant: Tenant, id: str) -> _Reading:
    record = asyncio.get_running_loop().run_in_executor(None, tenant.graphs.get, id)
    # Looking at the failure keeps asyncio from logging that of a refresh which nobody awaited.
    record.add_done_callback(_failed)
    return _Reading(time.monotonic(), record)


def _failed(record: asyncio.Future[GraphRecord]) -> bool:
    return record.done() and record.exception() is not None
