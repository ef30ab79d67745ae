"""How a gateway shares its cores. The work here is a loop of checkpoints that ends when the test says so."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from starlette.requests import ClientDisconnect

from kgserve.errors import KgserveError, Overloaded, TooLarge
from kgserve.pacing import checkpoint
from kgserve.settings import Settings
from kgserve.store import Store
from service import turns
from service.gateway import TICKET, Gateway
from service.turns import Ticket


class Asker:
    def __init__(self, gateway, finish, tenant, seconds=60, quick=False, writes=False):
        self.steps, self.leaves = 0, asyncio.Event()

        async def receive():
            await self.leaves.wait()
            return {"type": "http.disconnect"}

        def work():
            while not finish.is_set():
                self.steps += 1
                # As a batch does, which puts an item's error in its place.
                try:
                    checkpoint()
                except KgserveError:
                    continue

        async def ask():
            TICKET.set(None if writes else Ticket(tenant, receive, seconds))
            await (gateway.run_quick(work) if quick else gateway.run_bulk(gateway.tenant(tenant), work))

        self.task = asyncio.create_task(ask())


@pytest.fixture
def gateway(tmp_path):
    return Gateway(Settings(), Store(str(tmp_path)), None)


@asynccontextmanager
async def asking(gateway):
    finish = threading.Event()
    try:
        async with asyncio.timeout(30):
            yield lambda *args, **options: Asker(gateway, finish, *args, **options)
    finally:
        finish.set()


@pytest.mark.parametrize("quick", [False, True])
def test_work_stops_when_its_caller_leaves_or_its_deadline_passes(gateway, quick):
    async def run():
        async with asking(gateway) as ask:
            left, late = ask("a", quick=quick), ask("a", seconds=0.1, quick=quick)
            left.leaves.set()
            with pytest.raises(ClientDisconnect):
                await left.task
            with pytest.raises(TooLarge, match="max_answer_seconds"):
                await late.task

    asyncio.run(run())


def test_a_write_runs_to_its_end(gateway):
    async def run():
        async with asking(gateway) as ask:
            write = ask("a", writes=True)
            write.leaves.set()
            assert not (await asyncio.wait([write.task], timeout=0.2))[0]
        await write.task

    asyncio.run(run())


@pytest.mark.parametrize("quick", [False, True])
def test_slow_calls_past_the_limit_are_refused_and_brief_ones_still_pass(gateway, quick):
    async def run():
        async with asking(gateway) as ask:
            tasks = [ask("a", quick=quick).task for _ in range(turns._MOST_SLOW + 1)]
            (refused,), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            assert isinstance(refused.exception(), Overloaded)
            TICKET.set(Ticket("a", asyncio.Event().wait, 60))
            assert (
                await gateway.run_quick(lambda: 1) + await gateway.run_bulk(gateway.tenant("a"), int, "2")
                == 3
            )
        await asyncio.wait(tasks)

    asyncio.run(run())


def test_tenants_get_equal_turns_however_many_calls_they_make():
    shared, order = turns.Turns(cores=1), []

    def work(tenant):
        pacer = turns.Pacer(shared, Ticket(tenant, None, 60), None)
        while len(order) < 60:
            shared.take(pacer)
            order.append(tenant)
            threading.Event().wait(0.002)
        shared.leave(pacer)

    threads = [threading.Thread(target=work, args=[tenant]) for tenant in "baaaa"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert 22 <= order[10:60].count("b") <= 28


def test_a_tenant_with_many_questions_gives_way_to_one_with_few():
    shared = turns.Turns(cores=1)
    many, few = (turns.Pacer(shared, Ticket(tenant, None, 60), None) for tenant in ("many", "few"))
    shared.count_quick("many", 64)
    assert not shared.must_give_way(many)
    shared.count_quick("few", 1)
    assert (shared.must_give_way(many), shared.must_give_way(few)) == (True, False)


def test_a_long_call_that_gets_no_place_is_refused(gateway, monkeypatch):
    for name, value in {"MOST_WAIT_SECONDS": 0.3, "_MOST_LONG": 1, "_BRIEF_TURNS": 2}.items():
        monkeypatch.setattr(turns, name, value)

    async def run():
        async with asking(gateway) as ask:
            tasks = [ask("a").task for _ in range(2)]
            (refused,), (admitted,) = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            assert isinstance(refused.exception(), Overloaded)
        await admitted

    asyncio.run(run())
