import os
import sys

import pytest

from kgserve import machine

GIB = 2**30
V2 = {"proc/self/cgroup": "0::/pod/box", "sys/fs/cgroup/pod/box/cpu.max": "max 100000"}
V1 = {"proc/self/cgroup": "4:memory:/node/pod\n2:cpu,cpuacct:/node/pod"}
V1_CPU = "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_"


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({}, 64, None),
        (V2 | {"sys/fs/cgroup/pod/box/memory.max": "max"}, 64, None),
        (
            V2 | {"sys/fs/cgroup/pod/cpu.max": "250000 100000", "sys/fs/cgroup/pod/box/memory.max": GIB},
            3,
            GIB,
        ),
        (V1 | {f"{V1_CPU}quota_us": -1, f"{V1_CPU}period_us": 100000}, 64, None),
        (V1 | {f"{V1_CPU}quota_us": 50000, f"{V1_CPU}period_us": 100000}, 1, None),
        (V1 | {"sys/fs/cgroup/memory/memory.limit_in_bytes": GIB}, 64, GIB),
        (V1 | {"sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096}, 64, None),
    ],
)
def test_a_container_has_its_quota_and_not_the_node(tmp_path, monkeypatch, files, cores, memory):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert (machine.usable_cores(tmp_path), machine.memory_limit(tmp_path)) == (cores, memory)


@pytest.mark.parametrize(
    ("given", "threads"), [({}, "3"), ({"OMP_NUM_THREADS": "1"}, "1"), ({"NUMBA_NUM_THREADS": "5"}, "5")]
)
@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_numba_and_torch_get_the_same_threads(monkeypatch, given, threads, platform):
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(machine, "usable_cores", lambda: 3)
    machine.configure_libraries()
    assert os.environ["NUMBA_NUM_THREADS"] == os.environ["OMP_NUM_THREADS"] == threads
    assert os.environ.get("NUMBA_THREADING_LAYER") == {"darwin": "workqueue"}.get(platform)
