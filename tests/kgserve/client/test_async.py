import asyncio
import inspect
import threading

import httpx
import numpy as np
import pytest

from kgserve import AsyncClient, Client
from kgserve.client.asynchronous import AsyncStarter
from kgserve.client.starting import Starter
from kgserve.errors import JobFailed, NotFound
from tests.support.processes import as_tsv, families


class AsyncWire(httpx.AsyncHTTPTransport):
    """The way to the real server, which loses the first `losses` replies."""

    def __init__(self, losses=0):
        super().__init__()
        self.losses, self.in_flight, self.most_in_flight = losses, 0, 0

    async def handle_async_request(self, request):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            response = await super().handle_async_request(request)
        finally:
            self.in_flight -= 1
        if self.losses:
            self.losses -= 1
            await response.aread()
            raise httpx.ReadError("lost")
        return response


@pytest.fixture
def run(server):
    """Runs a coroutine function on an async client."""

    def run(use, **options):
        async def main():
            async with AsyncClient(server.url, key="", trust_env=False, **options) as client:
                return await use(client)

        return asyncio.run(main())

    return run


@pytest.mark.parametrize(("blocking", "awaited"), [(Client, AsyncClient), (Starter, AsyncStarter)])
def test_it_has_every_call(blocking, awaited):
    for name in dir(blocking):
        if not name.startswith("_") and name != "start":
            call = getattr(awaited, name)
            assert inspect.iscoroutinefunction(call), name
            assert inspect.signature(call) == inspect.signature(getattr(blocking, name)), name


def test_calls_overlap_without_threads_and_agree_with_the_blocking_ones(run, client, kin, monkeypatch):
    monkeypatch.setattr("kgserve.client.awaiting._IN_FLIGHT", 12)
    names, wire = [f"ann{family}" for family in range(20)], AsyncWire()

    async def use(awaited):
        before = set(threading.enumerate())
        found = await asyncio.gather(*(awaited.predict(kin, name, "lives_in") for name in names))
        assert set(threading.enumerate()) <= before
        return found

    assert run(use, transport=wire) == [client.predict(kin, name, "lives_in") for name in names]
    assert wire.most_in_flight == 12


def test_a_file_goes_up_once_and_comes_back_although_replies_are_lost(run, client, id, tmp_path):
    facts, wire = families(3), AsyncWire(losses=1)
    (tmp_path / "up.tsv").write_text(as_tsv(facts))

    async def use(awaited):
        assert (await awaited.upload(id, tmp_path / "up.tsv")).version == 1
        wire.losses = 1
        await awaited.save_triples(id, tmp_path / "down.tsv")
        with pytest.raises(NotFound, match="absent"):
            await awaited.save_triples("absent", tmp_path / "down.tsv")

    run(use, transport=wire)
    assert sorted((tmp_path / "down.tsv").read_text().splitlines()) == sorted(as_tsv(facts).splitlines())


def test_pieces_of_a_batch_overlap_and_keep_their_order(run, client, monkeypatch):
    monkeypatch.setattr("kgserve.client.features._PIECE_TRIPLES", 1)
    graphs, wire = [[(f"a{i}", "r", "b")] for i in range(5)], AsyncWire()
    found = run(lambda awaited: awaited.embed_graphs("general", graphs), transport=wire)
    assert wire.most_in_flight == 3
    for one, other in zip(found, client.embed_graphs("general", graphs), strict=True):
        assert one.entities == other.entities
        np.testing.assert_allclose(one.vectors, other.vectors, atol=1e-5)
    with pytest.raises(NotFound, match="absent"):
        run(lambda awaited: awaited.embed_graphs("absent", graphs))


def test_a_cancelled_wait_ends_its_request_and_leaves_the_job(run, id, kin):
    wire = AsyncWire()

    async def use(awaited):
        started = await awaited.start.train(id, [kin], steps=10**6, patience=10**6, dim=8)
        try:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(started.result(), 0.1)
            assert wire.in_flight == 0
            assert (await awaited.job(started.id)).ended is None
        finally:
            await awaited.cancel(started.id)
        with pytest.raises(JobFailed, match="cancelled"):
            await started.result()
        assert (await awaited.complete(kin, k=3)).total == 3

    run(use, transport=wire)


def test_one_client_serves_one_loop_after_another(server, kin):
    awaited = AsyncClient(server.url, key="", retries=0, trust_env=False)
    assert [asyncio.run(awaited.graph(kin)).id for _ in range(2)] == [kin, kin]
