"""Running the client's ordinary code on an event loop.

Each call runs in a greenlet, as in SQLAlchemy's asyncio layer. Where the code would block, the greenlet hands an
awaitable to its coroutine, and goes on with the outcome. No thread waits, and a cancelled call unwinds at once.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, BinaryIO, ParamSpec, TypeVar, cast

import httpx
from greenlet import getcurrent, greenlet

from kgserve.client.connection import Connection

P = ParamSpec("P")
T = TypeVar("T")

# httpx's own limit. Further requests queue here, since its pool goes through all that wait whenever one ends.
_IN_FLIGHT = 100


async def run(call: Callable[P, T], /, *args: P.args, **options: P.kwargs) -> T:
    """The result of `call`, whose waits are made on the running loop."""
    runner = greenlet(call)
    runner.gr_context = getcurrent().gr_context
    handed = runner.switch(*args, **options)
    while not runner.dead:
        try:
            outcome = await handed
        except BaseException as error:
            handed = runner.throw(error)
        else:
            handed = runner.switch(outcome)
    return cast(T, handed)


def _await(awaitable: Awaitable[T]) -> T:
    """Within `run`, this is `await`."""
    return cast(T, cast(greenlet, getcurrent().parent).switch(awaitable))


class AwaitingConnection(Connection):
    """Its methods may be called only within `run`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._slots: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        self._slots.pop(loop, None)
        if pool := self._pools.pop(loop, None):
            await pool.aclose()

    def overlap(self, call: Callable[[Any], T], items: Iterable[Any], at_once: int) -> list[T]:
        slots = asyncio.Semaphore(at_once)

        async def one(item: Any) -> T:
            async with slots:
                return await run(call, item)

        tasks = [asyncio.create_task(one(item)) for item in items]
        try:
            return _await(asyncio.gather(*tasks))
        finally:
            for task in tasks:
                task.cancel()

    def _sleep(self, seconds: float) -> None:
        _await(asyncio.sleep(seconds))

    def _exchange(self, into: BinaryIO | None, **request: Any) -> httpx.Response:
        # Sockets and semaphores belong to the loop that made them, and each `asyncio.run` has a new loop.
        for earlier in list(self._pools):
            if earlier.is_closed():
                self._pools.pop(earlier, None)
                self._slots.pop(earlier, None)
        loop = asyncio.get_running_loop()
        pool = self._pool(loop, httpx.AsyncClient)
        most = getattr(self.options.get("limits"), "max_connections", _IN_FLIGHT) or sys.maxsize
        slots = self._slots.setdefault(loop, asyncio.Semaphore(most))

        async def exchange() -> httpx.Response:
            built = pool.build_request(**request)
            if not isinstance(built.stream, httpx.AsyncByteStream):
                built.stream = _FileStream(built.stream)
            response = await pool.send(built, stream=True)
            try:
                if into and response.is_success:
                    async for chunk in response.aiter_bytes():
                        into.write(chunk)
                else:
                    await response.aread()
            finally:
                await response.aclose()
            return response

        _await(slots.acquire())
        try:
            return _await(exchange())
        finally:
            slots.release()


class _FileStream(httpx.AsyncByteStream):
    """httpx takes a file as a body, and finds its length, only for its blocking client."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for chunk in self._chunks:
            yield chunk
