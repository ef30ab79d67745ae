"""What runs inside a compute process."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import TypeVar

import torch
from polars.exceptions import PanicException

from kgserve.errors import KgserveError, Problem, Unavailable
from kgserve.logs import configure_logging, log
from kgserve.progress import Progress
from kgserve.queue import JobProgress
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.jobs import Stopped
from kgserve.store.records import JobRecord, Lane, Outcome
from model.embed.job import warm_up
from model.learning.devices import resolve_device
from worker.batches import answer_batch
from worker.kinds import KINDS
from worker.kinds.context import Context
from worker.messages import Broken, Idle

T = TypeVar("T")

_PROGRESS_SECONDS = 0.1


def serve_jobs(pipe: Connection, settings: Settings, lane: Lane) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_logging(settings.log_level)
    device = resolve_device(settings.device)
    store = Store(settings.data)
    warm_up(device)
    if lane == "long":
        # By process group, because on Linux each thread has its own priority.
        os.setpriority(os.PRIO_PGRP, 0, os.getpriority(os.PRIO_PROCESS, 0) + 10)
    while True:
        pipe.send(Idle(device))
        job: JobRecord | bytes | None = None
        # None asks a job to stop, and may arrive after that job has ended.
        while job is None:
            job = pipe.recv()
        if isinstance(job, bytes):
            pipe.send(_attempt(partial(answer_batch, job, store, device, _reporter(pipe)), device, "batch"))
        else:
            pipe.send(run_job(Context(job, store.tenant(job.tenant), settings, device, _reporter(pipe))))
        if device != "cpu":
            # An error can leave CUDA unusable. This then raises, and the worker starts a new process.
            torch.cuda.synchronize(device)
            # The other lane may need the memory. Giving back a batch's little would only slow the next one.
            if not isinstance(job, bytes):
                torch.cuda.empty_cache()


def run_job(context: Context) -> Outcome | Broken:
    job = context.job
    if job.kind not in KINDS:
        return Broken(f"The worker knows no jobs of the kind {job.kind!r}. Upgrade it.")
    return _attempt(
        lambda: Outcome(status="succeeded", result=KINDS[job.kind](context)), context.device, job.id
    )


def _attempt(work: Callable[[], T], device: str, job_id: str) -> T | Outcome | Broken:
    try:
        return work()
    except Stopped:
        return Outcome(status="cancelled")
    except Unavailable as error:
        return Broken(str(error))
    except KgserveError as error:
        problem = Problem.of(error)
    except (Exception, PanicException) as error:
        # Torch has a class for running out of CUDA memory, but only a message for the CPU's.
        on_cpu = isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error)
        if on_cpu or isinstance(error, torch.OutOfMemoryError):
            where = "cpu" if on_cpu else device
            message = f"The job ran out of memory on {where}. Use a smaller dim or a larger worker."
            problem = Problem(code="out_of_memory", message=message)
        else:
            log("job raised", level=logging.ERROR, exc_info=True, job=job_id)
            message = f"{type(error).__name__} in the worker; its log has the details."
            problem = Problem(code="internal", message=message)
    return Outcome(status="failed", error=problem)


def _reporter(pipe: Connection) -> Progress:
    due = 0.0

    def report(stage: str, fraction: float) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + _PROGRESS_SECONDS
        if pipe.poll():
            raise Stopped
        pipe.send(JobProgress(stage=stage, fraction=fraction))

    return report


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
