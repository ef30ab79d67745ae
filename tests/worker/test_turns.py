"""The order in which the queue hands out jobs, in the process and on Redis."""

import asyncio
from contextlib import suppress

import pytest
from pydantic import SecretStr

from kgserve.errors import InvalidInput, Unavailable
from kgserve.queue import Queue
from kgserve.store.records import JobRecord
from tests.support.processes import Redis, free_port


@pytest.fixture(params=["memory", "redis"])
def url(request):
    return SecretStr(request.getfixturevalue("redis").url) if request.param == "redis" else None


def jobs(names):
    """`a1` is a job of the tenant `a`."""
    return [
        JobRecord(id=id, tenant=id[0], kind="embed", lane="short", options={}, graphs=())
        for id in names.split()
    ]


async def order_of_work(queue):
    order = []

    async def handle(tenant, id):
        order.append(id)

    worker = asyncio.create_task(queue.consume("short", handle, device="cpu"))
    async with asyncio.timeout(60):
        while (await queue.depths())["short"]:
            await asyncio.sleep(0.02)
    worker.cancel()
    with suppress(asyncio.CancelledError):
        await worker
    return " ".join(order)


def test_tenants_take_turns_and_each_keeps_its_order(url):
    async def run():
        async with Queue(url) as queue:
            for job in jobs("a1 a2 a3 a4 b1 b2 c1 a1"):
                await queue.add(job)
            assert await queue.depths() == {"short": 7, "long": 0}
            return await order_of_work(queue)

    assert asyncio.run(run()) == "a1 b1 c1 a2 b2 a3 a4"


def test_restored_jobs_take_turns_and_a_withdrawn_one_makes_way(url):
    async def run():
        async with Queue(url) as queue:
            await queue.restore(jobs("a1 a2 a3 a4 b1 b2"))
            for job in jobs("a1 a3"):
                await queue.withdraw(job)
            return await order_of_work(queue)

    assert asyncio.run(run()) == "b1 a2 b2 a4"


def test_one_tenant_can_use_every_worker(redis):
    async def run():
        together = asyncio.Barrier(3)

        async def handle(tenant, id):
            await together.wait()

        async with Queue(SecretStr(redis.url)) as queue, asyncio.timeout(60), asyncio.TaskGroup() as group:
            workers = [group.create_task(queue.consume("short", handle, device=name)) for name in "xy"]
            while len(await queue.devices()) < 2:
                await asyncio.sleep(0.02)
            await queue.restore(jobs("a1 a2"))
            await together.wait()
            for worker in workers:
                worker.cancel()

    asyncio.run(run())


def test_jobs_run_although_redis_has_evicted_the_stream_alone(redis):
    async def run():
        async with Queue(SecretStr(redis.url)) as queue:
            await queue.restore(jobs("a1 a2 b1"))
            redis.evict_streams()
            for _ in range(2):
                await queue.restore(jobs("a1 a2 b1"))
            return await order_of_work(queue)

    assert asyncio.run(run()) == "a1 b1 a2"


@pytest.mark.parametrize("has_slots", [False, True])
def test_redis_in_cluster_mode_is_refused(needs_redis, tmp_path, has_slots):
    async def run(url):
        async with Queue(SecretStr(url)) as queue:
            with pytest.raises(InvalidInput, match="cluster mode"):
                await queue.probe()
            with pytest.raises(Unavailable, match="cluster mode"):
                await queue.depths()

    with Redis(tmp_path / "log", "--cluster-enabled", "yes", "--cluster-port", str(free_port())) as cluster:
        if has_slots:
            cluster.send("CLUSTER", "ADDSLOTS", *range(16384))
        asyncio.run(run(cluster.url))
