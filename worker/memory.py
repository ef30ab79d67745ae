"""Keeping a worker under its container's memory limit. At the limit, Kubernetes kills the whole pod."""

import asyncio
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from kgserve.errors import Problem
from kgserve.store.records import JobRecord, Outcome
from worker.child import Child
from worker.messages import Broken

# The rest is for the kernel, and for what a job can touch between two looks.
_USABLE_SHARE, _WATCH_SECONDS = 0.9, 0.025
# Well under what the leanest graphs take, so that no job which might fit is refused.
_TRIPLE_BYTES, _ENTITY_BYTES = 50, 500
_BUILDING_KINDS = ("embed", "transfer")


def refusal(job: JobRecord, limit: int | None) -> Outcome | None:
    """The failure of a job that cannot possibly fit."""
    least = sum(_TRIPLE_BYTES * graph.triples + _ENTITY_BYTES * graph.entities for graph in job.graphs)
    if limit and job.kind in _BUILDING_KINDS and least > _USABLE_SHARE * limit:
        return _out_of_memory(f"The job needs at least {least / 1e9:.1f} GB", limit)
    return None


async def guard(children: Sequence[Child], limit: int) -> None:
    """Kill the largest busy compute process whenever the worker nears its limit."""
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        if not (busy := [child for child in children if child.is_busy]):
            continue
        held = {child: _held_bytes(child.pid) for child in children}
        if sum(held.values()) + _held_bytes(os.getpid()) > _USABLE_SHARE * limit:
            largest = max(busy, key=held.__getitem__)
            if len(busy) > 1:
                largest.kill(Broken("Two jobs together ran out of memory."))
            else:
                largest.kill(_out_of_memory(f"The job had grown to {held[largest] / 1e9:.1f} GB", limit))
            # Until it is gone, its memory would be blamed on the other.
            while largest.is_busy:
                await asyncio.sleep(_WATCH_SECONDS)


def _held_bytes(pid: int | None) -> int:
    """What the kernel cannot take back, as it can the pages of mapped files. Linux only."""
    with suppress(OSError):
        sizes = re.findall(rb"Rss(?:Anon|Shmem):\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes())
        return 1024 * sum(map(int, sizes))
    return 0


def _out_of_memory(need: str, limit: int) -> Outcome:
    message = (
        f"{need}, and the whole worker may use {limit / 1e9:.1f} GB (memory_bytes). Use a larger worker."
    )
    return Outcome(status="failed", error=Problem(code="out_of_memory", message=message))
