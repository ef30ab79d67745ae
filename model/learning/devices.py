"""Choosing where torch runs, and on how many threads."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

from kgserve.errors import InvalidInput
from kgserve.logs import log
from model.jit.threads import MOST_THREADS

_TRIPLES_PER_THREAD = 2500


def resolve_device(name: str) -> str:
    """`auto`, `cpu`, `cuda` or `cuda:N`, as the name of a device that works. This also starts CUDA on it."""
    if name == "cpu":
        return name
    count = torch.cuda.device_count()
    if name == "auto":
        for device in (f"cuda:{number}" for number in range(count)):
            if not (fault := _fault(device)):
                return device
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
    return f"cuda:{number}"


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


def batch_bytes(device: torch.device) -> int:
    """How large one tensor of a batch may be. A step holds several, and a worker's two lanes share the device."""
    memory: int = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 2**33
    return memory // 32
