"""Choosing where torch runs, and on how many threads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

from kgserve.errors import InvalidInput

_TRIPLES_PER_THREAD = 2500


def resolve_device(name: str) -> str:
    """`auto`, `cpu`, `cuda` or `cuda:N`, as the name of a device that is there."""
    count = torch.cuda.device_count()
    if name in ("auto", "cpu"):
        return "cuda:0" if name == "auto" and count else "cpu"
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not match:
        raise InvalidInput(f"Unknown device {name!r}: use auto, cpu or cuda:N.")
    number = int(match[1] or 0)
    if number >= count:
        raise InvalidInput(f"There is no device {name!r}: torch sees {count} CUDA devices.")
    return f"cuda:{number}"


@contextmanager
def threads_for(triples: int) -> Iterator[None]:
    """Only as many as the graph keeps busy. Threads wait for each other at every step, the longer on a busy machine."""
    wanted, for_numba, for_torch = (
        max(triples // _TRIPLES_PER_THREAD, 1),
        numba.get_num_threads(),
        torch.get_num_threads(),
    )
    numba.set_num_threads(min(wanted, for_numba))
    torch.set_num_threads(min(wanted, for_torch))
    try:
        yield
    finally:
        numba.set_num_threads(for_numba)
        torch.set_num_threads(for_torch)


def batch_bytes(device: torch.device) -> int:
    """How large one tensor of a batch may be. A step holds several, and a worker's two lanes share the device."""
    memory: int = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 2**33
    return memory // 32
