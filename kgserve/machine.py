"""What this process may really use of its machine: a container sees all of its node's cores and memory."""

import ipaddress
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")


def usable_cores(root: Path = Path("/")) -> int:
    """Those that the process may run on, or as many as its cgroup's quota keeps busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _cgroups(root, "cpu"):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


def memory_limit(root: Path = Path("/")) -> int | None:
    """The bytes that the process's cgroup allows, if that is less than the machine has."""
    machine, limits = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), []
    for group in _cgroups(root, "memory"):
        limits += _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes")
    return min((limit for limit in limits if limit < machine), default=None)


def configure_libraries() -> None:
    """Set what Numba and torch read as they load, unless the user has."""
    # One number of threads for both. Left alone, each counts the node's cores, and Numba overrides OpenMP's.
    given = (os.environ.get(name, "").partition(",")[0].strip() for name in _THREAD_VARIABLES)
    threads = next((number for number in given if number.isdecimal() and int(number)), str(usable_cores()))
    for name in _THREAD_VARIABLES:
        os.environ[name] = os.environ.get(name) or threads
    # On CUDA, torch hands some shapes of `bmm` to Triton, which needs a C compiler at run time.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
    if sys.platform == "darwin":
        # Torch brings its own OpenMP library there, and a second one ends the process.
        os.environ.setdefault("NUMBA_THREADING_LAYER", "workqueue")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's cgroup and of those above it, in versions 1 and 2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """Empty where a file is missing or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for name in files for word in (group / name).read_text().split()]
    return []
