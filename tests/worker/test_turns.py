"""The order in which the queue hands out jobs, in the process and on Redis."""

import asyncio
from contextlib import suppress

import pytest
from pydantic import SecretStr

from kgserve.queue import Queue
from kgserve.store.records import JobRecord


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
