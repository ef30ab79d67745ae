"""`kgserve serve`: the gateway, and without Redis also the queue and a worker."""

import asyncio
import gc
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import uvicorn
from filelock import FileLock, Timeout

from kgserve.cli.daemon import probe
from kgserve.errors import Conflict, InvalidInput, Unavailable
from kgserve.logs import log
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.disk import DiskBlobs
from model.jit.first_run import compiling_beside
from model.predictor.answering import warm_up
from service.access import Access
from service.app import create_app
from service.gateway import Gateway
from service.warming import warm_up_features
from worker.main import Worker

# How long a thread in Python code keeps the interpreter from another. The default is ten times a whole answer.
_SWITCH_SECONDS = 0.0001


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are left to `run_daemon`."""
        yield


async def serve(settings: Settings, stop: asyncio.Event) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    access, store = Access(settings), Store(settings.data)
    with nullcontext() if settings.redis else _sole_user(store), _listen(settings) as listener:
        async with Queue(settings.redis) as queue, asyncio.TaskGroup() as group:
            gateway = Gateway(settings, store, queue)
            worker = None if settings.redis else Worker(settings, store, queue)
            server = _Server(
                uvicorn.Config(
                    create_app(gateway, access),
                    lifespan="off",
                    ws="none",
                    log_config=None,
                    access_log=False,
                    proxy_headers=False,
                    server_header=False,
                    # Longer than load balancers keep an idle connection, so that they close it first.
                    timeout_keep_alive=75,
                    timeout_graceful_shutdown=int(settings.drain_seconds) + 3,
                )
            )
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            log("listening", url=f"http://{host}:{listener.getsockname()[1]}", data=settings.data)
            group.create_task(server.serve([listener]))
            warming = group.create_task(asyncio.to_thread(_warm_up, worker is not None))
            working = group.create_task(_work(worker, warming, stop) if worker else stop.wait())
            chores = [
                group.create_task(_become_ready(gateway, worker, warming)),
                group.create_task(gateway.keep_caches_small()),
            ]
            await stop.wait()
            for chore in (warming, *chores):
                chore.cancel()
            gateway.ready, server.should_exit = False, True
            await working
            gateway.closing = True


def _warm_up(has_worker: bool) -> None:
    later = ["model.embed.job:warm_up_training"] * has_worker + ["service.warming:warm_up_features"]
    with compiling_beside(later, log):
        warm_up()


async def _work(worker: Worker, warming: asyncio.Task[None], stop: asyncio.Event) -> None:
    # Answers come first: the compute processes take every core while they start.
    await asyncio.wait([warming])
    if not stop.is_set():
        await worker.run(stop)


async def _become_ready(gateway: Gateway, worker: Worker | None, warming: asyncio.Task[None]) -> None:
    await probe(gateway.store, gateway.queue)
    await asyncio.wait([warming])
    await asyncio.to_thread(warm_up_features)
    if worker and not await asyncio.to_thread(_has_data, gateway.store):
        # With nothing to answer from, a server is of no use until it can run a job.
        await worker.wait_until_warm()
    # What is loaded by now stays, and walking it in each full collection would stall answers.
    gc.freeze()
    gateway.ready = True
    log("ready")


def _has_data(store: Store) -> bool:
    with suppress(Unavailable):
        return bool(store.tenants())
    return False


@contextmanager
def _sole_user(store: Store) -> Iterator[None]:
    if not isinstance(store.blobs, DiskBlobs):
        yield
        return
    try:
        lock = FileLock(store.blobs.root / ".lock").acquire(timeout=0)
    except Timeout:
        raise Conflict(
            f"Another kgserve is using {store.blobs.root}. To share it, give both --redis."
        ) from None
    with lock:
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidInput(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
        ) from None
