"""Seeing one job after another through to its outcome."""

import asyncio
import logging
import time
from asyncio import to_thread
from contextlib import suppress

from prometheus_client import Counter, Histogram

from kgserve.batch_calls import take_batches
from kgserve.errors import Problem, Unavailable
from kgserve.logs import log
from kgserve.packing import pack
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.jobs import Jobs
from kgserve.store.records import JobRecord, Lane, Outcome, now
from worker.child import Child
from worker.memory import refusal
from worker.messages import Broken

MAX_ATTEMPTS = 3
_BEAT_SECONDS = 0.25
_CHECK_SECONDS = 1

_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600, 4 * 3600)
_QUEUED = Histogram(
    "kgserve_job_queue_seconds", "Time until a job's attempt began", ["kind"], buckets=_BUCKETS
)
_COMPUTED = Histogram("kgserve_job_compute_seconds", "Length of a job's attempt", ["kind"], buckets=_BUCKETS)
_ENDED = Counter("kgserve_jobs", "Jobs that this worker saw to their end", ["kind", "status"])


class LaneRunner:
    def __init__(
        self, lane: Lane, settings: Settings, store: Store, queue: Queue, memory: int | None
    ) -> None:
        self.lane = lane
        self.child = Child(settings, lane)
        self._deadline = "short_job_seconds" if lane == "short" else "long_job_seconds"
        self._seconds: float = getattr(settings, self._deadline)
        self._store = store
        self._queue = queue
        self._memory = memory
        self._abandoned = False

    async def consume(self) -> None:
        await self.child.idle.wait()
        if self.lane == "short":
            take_batches(self._queue, self._handle_batch)
        await self._queue.consume(self.lane, self._handle, device=self.child.device)

    def abandon(self) -> None:
        """Leave the job in hand for another worker, without counting the attempt against it."""
        self._abandoned = True

    async def _handle(self, tenant: str, job_id: str) -> None:
        jobs = self._store.tenant(tenant).jobs
        try:
            job = await to_thread(jobs.find, job_id)
            if job is None:
                log("job is not in this worker's store", level=logging.WARNING, job=job_id)
            elif job.outcome:
                await to_thread(jobs.end, job, job.outcome)
            elif await self._queue.progress([job_id]) == [None]:
                await self._run(jobs, job)
        except Unavailable as error:
            # Its record is still open, so it will be enqueued again.
            log("job postponed", level=logging.WARNING, job=job_id, cause=str(error))

    async def _handle_batch(self, work: bytes) -> bytes:
        """One attempt, as its caller is waiting and can send it again."""
        ending: bytes | Outcome | Broken = Broken("The worker stopped before it had embedded the batch.")
        if await self._await_child():
            attempt, clock = self.child.start(work), time.monotonic()
            try:
                if (await asyncio.wait([attempt], timeout=self._seconds))[0]:
                    ending = attempt.result()
            finally:
                self.child.interrupt()
                _COMPUTED.labels("batch").observe(time.monotonic() - clock)
        if isinstance(ending, bytes):
            return ending
        problem = Problem.of(Unavailable(ending.cause)) if isinstance(ending, Broken) else ending.error
        return pack({"error": dict(problem or Problem.of(Unavailable("The batch was stopped.")))}, {})

    async def _await_child(self) -> bool:
        """False if the worker is stopping."""
        while not self.child.idle.is_set() and not self._abandoned:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.child.idle.wait(), _BEAT_SECONDS)
        return not self._abandoned

    async def _run(self, jobs: Jobs, job: JobRecord) -> None:
        try:
            outcome = refusal(job, self._memory) or await self._try_often(jobs, job)
            if outcome:
                outcome = (await to_thread(jobs.end, job, outcome)).outcome
            if outcome:
                await self._queue.announce_end(job.id)
                _ENDED.labels(job.kind, outcome.status).inc()
                log("job ended", job=job.id, kind=job.kind, status=outcome.status, request_id=job.request_id)
        finally:
            self.child.interrupt()
            with suppress(Unavailable):
                await self._queue.set_progress(job.id, None)

    async def _try_often(self, jobs: Jobs, job: JobRecord) -> Outcome | None:
        cause = "Its worker died, or could not write to the store."
        while len(await to_thread(jobs.attempts, job.id)) < MAX_ATTEMPTS:
            if not await self._await_child():
                return None
            ending = await self._try_once(jobs, job)
            if not isinstance(ending, Broken):
                return ending
            cause = ending.cause
            log("attempt failed", level=logging.WARNING, job=job.id, cause=cause)
            await asyncio.sleep(1)
        message = f"The job was tried {MAX_ATTEMPTS} times. {cause}"
        return Outcome(status="failed", error=Problem(code="crashed", message=message))

    async def _try_once(self, jobs: Jobs, job: JobRecord) -> Outcome | Broken | None:
        attempt = await to_thread(jobs.begin_attempt, job.id)
        started, clock = now(), time.monotonic()
        _QUEUED.labels(job.kind).observe((started - job.created).total_seconds())
        log("job started", job=job.id, kind=job.kind, tenant=job.tenant, request_id=job.request_id)
        if not self.child.idle.is_set():
            return Broken("The compute process died.")
        ending = self.child.start(job)
        beating = asyncio.create_task(self._report_progress(job))
        try:
            while not (await asyncio.wait([ending], timeout=_CHECK_SECONDS))[0]:
                if self._abandoned:
                    await to_thread(jobs.forgive_attempt, job.id, attempt)
                    return None
                with suppress(Unavailable):
                    if outcome := await to_thread(self._ended_early, jobs, job, time.monotonic() - clock):
                        return outcome
        finally:
            beating.cancel()
            _COMPUTED.labels(job.kind).observe(time.monotonic() - clock)
        result = ending.result()
        return result if isinstance(result, Broken) else result.changed(started=started)

    def _ended_early(self, jobs: Jobs, job: JobRecord, seconds: float) -> Outcome | None:
        """The outcome of a job that is past its deadline, or was cancelled while the queue was down."""
        if seconds > self._seconds:
            message = f"The job ran past its deadline of {self._seconds:g} s ({self._deadline})."
            failure = Outcome(status="failed", error=Problem(code="deadline", message=message))
            return jobs.stop(job, failure).outcome
        return jobs.get(job.id).outcome

    async def _report_progress(self, job: JobRecord) -> None:
        while True:
            with suppress(Unavailable):
                await self._queue.set_progress(job.id, self.child.progress)
            await asyncio.sleep(_BEAT_SECONDS)
