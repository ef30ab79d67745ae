"""The client for asyncio. Every call is the ordinary client's own code, run by `awaiting.run`."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from kgserve.client import Client
from kgserve.client.awaiting import AwaitingConnection, run
from kgserve.client.base import DEFAULT_URL
from kgserve.client.starting import Starter
from kgserve.client.waiting import Started

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class AsyncStarted(Generic[T]):
    """A job that the server has accepted."""

    id: str
    _started: Started[T] = field(repr=False)

    async def result(self, timeout: float | None = None) -> T:
        """Wait for the job. A failed one raises its cause; after `TimeoutError` it goes on."""
        return await run(self._started.result, timeout)


def _started(
    call: Callable[Concatenate[Starter, P], Started[T]],
) -> Callable[Concatenate["AsyncStarter", P], Coroutine[Any, Any, AsyncStarted[T]]]:
    @wraps(call)
    async def start(starter: "AsyncStarter", /, *args: P.args, **options: P.kwargs) -> AsyncStarted[T]:
        started = await run(call, starter._starter, *args, **options)
        return AsyncStarted(started.id, started)

    return start


def _awaited(
    call: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(call)
    async def awaited(client: "AsyncClient", /, *args: P.args, **options: P.kwargs) -> T:
        return await run(call, client._client, *args, **options)

    return awaited


@dataclass(frozen=True)
class AsyncStarter:
    _starter: Starter

    embed = _started(Starter.embed)
    train = _started(Starter.train)
    complete = _started(Starter.complete)
    anomalies = _started(Starter.anomalies)
    teach = _started(Starter.teach)
    evaluate = _started(Starter.evaluate)
    align = _started(Starter.align)
    transfer = _started(Starter.transfer)


class _AwaitingClient(Client):
    _connection: AwaitingConnection
    _connection_kind = AwaitingConnection


class AsyncClient:
    """`Client`, with `await` before each call. It takes the same options."""

    def __init__(self, url: str = DEFAULT_URL, **options: Any) -> None:
        self._client = _AwaitingClient(url, **options)

    @classmethod
    async def local(cls, folder: str | os.PathLike[str], **options: Any) -> Self:
        """As `Client.local`."""
        client = cls.__new__(cls)
        client._client = await asyncio.to_thread(_AwaitingClient.local, folder, **options)
        return client

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._client._connection.address!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._client._connection.aclose()
        await asyncio.to_thread(self._client.close)

    @property
    def start(self) -> AsyncStarter:
        """The calls for jobs, without the wait."""
        return AsyncStarter(self._client.start)

    # Named one by one, so that editors and type checkers know them.
    upload = _awaited(Client.upload)
    change = _awaited(Client.change)
    delete = _awaited(Client.delete)
    graph = _awaited(Client.graph)
    graphs = _awaited(Client.graphs)
    triples = _awaited(Client.triples)
    save_triples = _awaited(Client.save_triples)
    label = _awaited(Client.label)
    save_labels = _awaited(Client.save_labels)
    entities = _awaited(Client.entities)
    snapshots = _awaited(Client.snapshots)
    pin = _awaited(Client.pin)
    unpin = _awaited(Client.unpin)
    models = _awaited(Client.models)
    model = _awaited(Client.model)
    delete_model = _awaited(Client.delete_model)
    save_weights = _awaited(Client.save_weights)
    upload_weights = _awaited(Client.upload_weights)

    embed = _awaited(Client.embed)
    train = _awaited(Client.train)
    complete = _awaited(Client.complete)
    anomalies = _awaited(Client.anomalies)
    teach = _awaited(Client.teach)
    evaluate = _awaited(Client.evaluate)
    align = _awaited(Client.align)
    transfer = _awaited(Client.transfer)
    wait = _awaited(Client.wait)
    job = _awaited(Client.job)
    jobs = _awaited(Client.jobs)
    cancel = _awaited(Client.cancel)
    links = _awaited(Client.links)
    save_links = _awaited(Client.save_links)
    transfer_vectors = _awaited(Client.transfer_vectors)

    predict = _awaited(Client.predict)
    predict_many = _awaited(Client.predict_many)
    score = _awaited(Client.score)
    query = _awaited(Client.query)
    query_many = _awaited(Client.query_many)

    ask = _awaited(Client.ask)
    ask_many = _awaited(Client.ask_many)
    forget = _awaited(Client.forget)

    relations = _awaited(Client.relations)
    questions = _awaited(Client.questions)
    map = _awaited(Client.map)

    vectors = _awaited(Client.vectors)
    relation_vectors = _awaited(Client.relation_vectors)
    save_vectors = _awaited(Client.save_vectors)
    similar = _awaited(Client.similar)
    subgraphs = _awaited(Client.subgraphs)
    embed_graphs = _awaited(Client.embed_graphs)

    info = _awaited(Client.info)
