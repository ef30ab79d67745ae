"""The warm compute process of a lane, as its worker sees it.

Computing in a child keeps torch out of the gateway, makes cancelling real, and lets the worker outlive an
out-of-memory kill.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, overload

from kgserve.errors import KgserveError
from kgserve.logs import log
from kgserve.memory import keep_freed_memory
from kgserve.queue import JobProgress
from kgserve.settings import Settings
from kgserve.store.records import JobRecord, Lane, Outcome
from worker.messages import Broken, Idle

# How long a job has to stop by itself before it is killed, which costs the lane a warm-up.
_STOP_SECONDS = 2
_STARTING = JobProgress(stage="starting", fraction=0)
# OpenMP's threads wait for each other hundreds of times a step. Sleeping at once takes twice as long on free cores,
# and its default of 300,000 spins up to twenty times as long on shared ones.
_BRIEF_SPIN = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "2000"}


class Child:
    def __init__(self, settings: Settings, lane: Lane) -> None:
        self.device = settings.device
        self.progress = _STARTING
        self.idle = asyncio.Event()
        self._settings = settings
        self._lane = lane
        self._was_warm = False
        self._last_words: str | None = None
        self._killed: Outcome | Broken | None = None
        self._process: BaseProcess
        self.pid: int | None = None
        self._pipe: Connection
        self._attempt: asyncio.Future[Any] | None = None

    @property
    def is_busy(self) -> bool:
        return self._attempt is not None and not self._attempt.done()

    @overload
    def start(self, job: JobRecord) -> asyncio.Future[Outcome | Broken]: ...
    @overload
    def start(self, job: bytes) -> asyncio.Future[bytes | Outcome | Broken]: ...
    def start(self, job: JobRecord | bytes) -> asyncio.Future[Any]:
        """Hand a job or a batch to the process, which must be idle."""
        self.idle.clear()
        self.progress = _STARTING
        self._attempt = asyncio.get_running_loop().create_future()
        self._send(job)
        return self._attempt

    def interrupt(self) -> None:
        """Stop the job in hand, if there is one."""
        if self._attempt and self.is_busy:
            self._send(None)
            overdue = Broken(
                f"It was killed, as its job had not stopped within {_STOP_SECONDS} s of being told to."
            )
            killing = asyncio.get_running_loop().call_later(_STOP_SECONDS, self.kill, overdue)
            self._attempt.add_done_callback(lambda _: killing.cancel())

    def kill(self, ending: Outcome | Broken) -> None:
        """End the process, and its attempt with `ending`."""
        self._killed = ending
        self._process.kill()

    async def keep_alive(self) -> None:
        """Run the process, and another whenever it dies, until cancelled. Raises if the first cannot start."""
        context = multiprocessing.get_context("spawn")
        while True:
            self._pipe, far_end = context.Pipe()
            self._process = context.Process(target=_main, args=(far_end, self._settings, self._lane))
            self._process.start()
            far_end.close()
            self.pid, self._last_words, self._killed = self._process.pid, None, None
            try:
                await self._receive_all()
                self.idle.clear()
                # Let it finish dying, or the exit code would be that of the kill below.
                await asyncio.to_thread(self._process.join, _STOP_SECONDS)
            finally:
                self._process.kill()
                await asyncio.to_thread(self._process.join)
                self._pipe.close()
            ending = self._killed or Broken(self._last_words or _describe_exit(self._process.exitcode or 0))
            cause = ending.cause if isinstance(ending, Broken) else ending.error and ending.error.message
            if not self._was_warm:
                raise KgserveError(f"The compute process cannot start. {cause}")
            log("compute process died", level=logging.WARNING, lane=self._lane, cause=cause)
            self._settle(ending)
            if self._last_words:
                await asyncio.sleep(_STOP_SECONDS)

    async def _receive_all(self) -> None:
        loop, readable, warm = asyncio.get_running_loop(), asyncio.Event(), False
        loop.add_reader(self._pipe.fileno(), readable.set)
        # uvloop has made it non-blocking, which would break off a long message.
        os.set_blocking(self._pipe.fileno(), True)
        try:
            while await readable.wait():
                readable.clear()
                while self._pipe.poll():
                    match self._pipe.recv():
                        case Idle(device):
                            if not warm:
                                log("compute process ready", lane=self._lane, pid=self.pid)
                            self.device, self._was_warm, warm = device, True, True
                            self.idle.set()
                        case Broken(cause) if not warm:
                            self._last_words = cause
                        case JobProgress() as progress:
                            self.progress = progress
                        case ending:
                            self._settle(ending)
        except (EOFError, OSError):
            return
        finally:
            loop.remove_reader(self._pipe.fileno())

    def _settle(self, ending: bytes | Outcome | Broken) -> None:
        if self._attempt and self.is_busy:
            self._attempt.set_result(ending)

    def _send(self, message: JobRecord | bytes | None) -> None:
        # A dead process is noticed where its messages are read.
        with suppress(OSError):
            self._pipe.send(message)


def _describe_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return "The compute process was killed (SIGKILL), most likely for lack of memory."
    return f"The compute process died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."


def _main(pipe: Connection, settings: Settings, lane: Lane) -> None:
    # In a group of its own it misses a terminal's Ctrl-C: the worker decides when it stops.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not _BRIEF_SPIN.keys() & os.environ.keys():
        os.environ.update(_BRIEF_SPIN)
    keep_freed_memory()
    try:
        # What imports make stays, so looking for garbage among it would only slow the start.
        gc.disable()
        from worker.compute import serve_jobs

        gc.freeze()
        gc.enable()
        serve_jobs(pipe, settings, lane)
    except Exception as error:
        if not isinstance(error, KgserveError):
            log("compute process failed", level=logging.ERROR, exc_info=True)
        with suppress(OSError):
            pipe.send(Broken(str(error)))
