"""`POST /embed` on real Redis. The processes that are stopped or killed here are these tests' own."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
import redis

from kgserve import Client
from service.limits import LIMITS
from tests.support.processes import Kgserve, Redis, Server, eventually

GRAPH = [["a", "r", "b"]]
BODY = {"model": "general", "graphs": [GRAPH]}


@pytest.fixture(scope="module")
def rig(needs_redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batches")
    with (
        Redis(folder / "redis.log") as queue,
        Server(folder / "gateway.log", redis=queue.url, api_keys="one:reader:ro,two:other") as gateway,
        gateway.wait_until_ready().client("reader") as api,
        redis.Redis.from_url(queue.url) as keys,
        ThreadPoolExecutor(LIMITS.max_tenant_batches + 1) as pool,
    ):
        without_worker = api.post("/embed?wait=0.1", json=BODY)
        with Kgserve("worker", folder / "worker.log", redis=queue.url) as worker:
            worker.wait_until_ready()
            yield SimpleNamespace(
                data=folder / "kgserve-data",
                redis=queue,
                gateway=gateway,
                worker=worker,
                api=api,
                without_worker=without_worker,
                left=lambda: keys.keys("kgserve:answer:*") + keys.keys("kgserve:batch:*"),
                waiting=lambda: len(keys.keys("kgserve:answer:*")),
                post=lambda: pool.submit(api.post, "/embed?wait=120", json=BODY),
            )


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_without_a_worker(rig):
    assert rig.without_worker.status_code == 503
    assert "No worker" in rig.without_worker.text


def test_a_read_only_key_embeds_and_nothing_stays(rig):
    before = sorted(rig.data.rglob("*"))
    with Client(rig.gateway.url, key="reader", trust_env=False) as client:
        assert client.embed_graphs("general", [GRAPH])[0].vectors.shape == (2, 128)
    assert before == sorted(rig.data.rglob("*")) != []
    assert not rig.left()


def test_a_full_tenant_is_refused_and_others_are_not(rig):
    with frozen(rig.worker.child("short")), rig.gateway.client("other") as other:
        calls = [rig.post() for _ in range(LIMITS.max_tenant_batches)]
        eventually(lambda: rig.waiting() == LIMITS.max_tenant_batches)
        refused, late = rig.post().result(), other.post("/embed?wait=0.1", json=BODY)
    assert (refused.status_code, late.status_code) == (429, 429)
    assert "max_tenant_batches" in refused.text
    assert "too busy" in late.text
    assert {call.result().status_code for call in calls} == {200}
    assert not rig.left()


def test_a_caller_that_leaves_takes_its_batch_along(rig):
    with frozen(rig.worker.popen.pid):
        with pytest.raises(httpx.ReadTimeout):
            rig.api.post("/embed?wait=600", json=BODY, timeout=0.5)
        eventually(lambda: not rig.left(), 4)
    assert rig.post().result().status_code == 200


def test_losing_redis_fails_the_call_and_not_the_next(rig):
    with frozen(rig.worker.popen.pid):
        call = rig.post()
        eventually(rig.waiting)
        rig.redis.flush()
        assert "lost the batch" in call.result().text
        rig.redis.kill()
        try:
            assert "Redis cannot be reached" in rig.post().result().text
        finally:
            rig.redis.start()
    assert eventually(lambda: rig.post().result().status_code == 200)


def test_a_compute_process_that_dies_fails_the_call_with_the_cause(rig):
    child = rig.worker.child("short")
    os.kill(child, signal.SIGSTOP)
    call = rig.post()
    eventually(rig.waiting)
    # By the time that a later call has given up, the worker has handed over the first.
    assert rig.api.post("/embed?wait=1", json=BODY).status_code == 429
    os.kill(child, signal.SIGKILL)
    assert call.result().status_code == 503
    assert "SIGKILL" in call.result().text
    assert rig.post().result().status_code == 200
