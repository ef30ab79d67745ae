"""Serial kernels release the GIL, so plain threads spread them over the cores."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

import numba

from kgserve.pacing import checkpoint

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

MOST_THREADS = ContextVar("most_threads", default=sys.maxsize)
_BATCH = 24


def map_in_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Results in order, computed only a little ahead, so memory is bounded and an exception stops the work."""
    threads = min(MOST_THREADS.get(), numba.config.NUMBA_NUM_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[_Result]] = deque()
        for item in items:
            checkpoint()
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_in_batches(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """For calls of about a millisecond, where waking the caller for each would cost a tenth of the time."""
    batches = (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
    for results in map_in_threads(lambda batch: [function(item) for item in batch], batches):
        yield from results
