"""Choosing where torch runs, and on how many threads."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
import torch

from kgserve.errors import InvalidInput
from kgserve.logs import log
from model.jit.threads import MOST_THREADS

_TRIPLES_PER_THREAD = 2500
# Torch keeps pinned memory for good.
_MOST_PINNED_BYTES = 2**26
# Tasks are drawn on the CPU, which would be the bottleneck at a larger scale.
_BYTES_PER_SCALE, _MOST_SCALE = 3 * 2**30, 4


def resolve_device(name: str) -> str:
    """`auto`, `cpu`, `cuda` or `cuda:N`, as the name of a device that works. This also starts CUDA on it."""
    if name == "cpu":
        return name
    count = torch.cuda.device_count()
    if name == "auto":
        for device in (f"cuda:{number}" for number in range(count)):
            if not (fault := _fault(device)):
                return _prepared(device)
            log(f"Passing over {device}, which cannot compute: {fault}", level=logging.WARNING)
        return "cpu"
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not match:
        raise InvalidInput(f"Unknown device {name!r}: use auto, cpu or cuda:N.")
    number = int(match[1] or 0)
    if number >= count:
        raise InvalidInput(f"There is no device {name!r}: torch sees {count} CUDA devices.")
    if fault := _fault(f"cuda:{number}"):
        raise InvalidInput(f"The device {name!r} cannot compute: {fault}")
    return _prepared(f"cuda:{number}")


def _prepared(device: str) -> str:
    # Or `index_add` and the gradient of `index_select` would sum in any order, and a seed would fix nothing.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    return device


def _fault(device: str) -> str | None:
    """Torch counts a card even if its driver is too old, or this build has no kernels for it."""
    try:
        ones = torch.ones(8, 8, device=device)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


@contextmanager
def threads_for(triples: int) -> Iterator[None]:
    """Only as many as the graph keeps busy. Threads wait for each other at every step, the longer on a busy machine."""
    wanted = max(triples // _TRIPLES_PER_THREAD, 1)
    # Torch first, since starting Numba's threads sets the number for all of OpenMP.
    for_torch, for_numba = torch.get_num_threads(), numba.get_num_threads()
    numba.set_num_threads(min(wanted, for_numba))
    torch.set_num_threads(min(wanted, for_torch))
    # Plain threads do not wait for each other, so even a small graph gains from a second.
    before = MOST_THREADS.set(max(wanted, 2))
    try:
        yield
    finally:
        MOST_THREADS.reset(before)
        numba.set_num_threads(for_numba)
        torch.set_num_threads(for_torch)


def upload(array: np.typing.NDArray[Any], device: torch.device | str) -> torch.Tensor:
    """On the CPU it shares the array's memory. A plain copy to a card would wait for all the work queued there."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda" and array.nbytes <= _MOST_PINNED_BYTES:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def training_scale(device: str) -> int:
    """How many times the CPU's bounds on training a device can bear. They only hold back large graphs."""
    if device == "cpu":
        return 1
    return min(
        max(int(torch.cuda.get_device_properties(device).total_memory) // _BYTES_PER_SCALE, 1), _MOST_SCALE
    )


def batch_bytes(device: torch.device) -> int:
    """How large one tensor of a batch may be. A step holds several, and a worker's two lanes share the device."""
    memory: int = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 2**33
    return memory // 32
