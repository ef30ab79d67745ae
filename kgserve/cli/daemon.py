"""What the two long-running commands share: logging, signals, the event loop, and the worker alone."""

import asyncio
import logging
import os
import resource
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import uvloop
from prometheus_client import start_http_server

from kgserve.errors import InvalidInput, KgserveError, Unavailable
from kgserve.logs import configure_logging, log
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store
from worker.main import Worker

# How long after the drain a process may linger, as it would for ever on a frozen Redis.
_EXIT_SECONDS = 8


def run_daemon(
    main: Callable[[Settings, asyncio.Event], Coroutine[None, None, None]], settings: Settings
) -> None:
    """Run `main`, which winds down once SIGTERM or Ctrl-C sets its event. A second signal ends it."""
    configure_logging(settings.log_level)
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def until_signal() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        # Its threads mostly wait for the store.
        loop.set_default_executor(ThreadPoolExecutor(32))

        def on_signal() -> None:
            if stop.is_set():
                os._exit(1)
            log("draining", seconds=settings.drain_seconds)
            stop.set()
            last_resort = threading.Timer(settings.drain_seconds + _EXIT_SECONDS, os._exit, [1])
            last_resort.daemon = True
            last_resort.start()

        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, on_signal)
        await main(settings, stop)
        # A usual exit waits for all threads, and one may still be compiling kernels that nobody needs now.
        logging.shutdown()
        os._exit(0)

    try:
        uvloop.run(until_signal())
    except* KgserveError as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def probe(store: Store, queue: Queue) -> None:
    """Refuse a store or Redis that would lose work. One that is down now is probed before its first use."""
    with suppress(Unavailable):
        await queue.probe()
    with suppress(Unavailable):
        await asyncio.to_thread(store.blobs.probe)


async def work(settings: Settings, stop: asyncio.Event) -> None:
    if settings.redis is None:
        raise InvalidInput("A worker needs --redis, with the URL that its gateway uses.")
    store = Store(settings.data)
    async with Queue(settings.redis) as queue, asyncio.TaskGroup() as group:
        worker = Worker(settings, store, queue)

        async def announce() -> None:
            await probe(store, queue)
            await worker.wait_until_warm()
            if settings.metrics_port:
                start_http_server(settings.metrics_port, settings.host)
            log("ready")

        announcing = group.create_task(announce())
        await worker.run(stop)
        announcing.cancel()
