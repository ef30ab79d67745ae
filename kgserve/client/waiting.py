"""Following a job to its end."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from kgserve.client.connection import Connection, route
from kgserve.errors import JobFailed
from kgserve.progress import Progress, silent
from kgserve.replies.jobs import Job

T = TypeVar("T")

# The server replies as soon as the job ends, so these only set how often its progress is read.
_SHOWN_SECONDS, _UNSHOWN_SECONDS = 0.5, 20


@dataclass(frozen=True)
class Started(Generic[T]):
    """A job that the server has accepted."""

    id: str
    _wait: Callable[[str, float | None], Job] = field(repr=False)
    _read: Callable[[dict[str, Any]], T] = field(repr=False)

    def result(self, timeout: float | None = None) -> T:
        """Wait for the job. A failed one raises its cause; after `TimeoutError` it goes on."""
        return self._read({**(self._wait(self.id, timeout).result or {}), "job": self.id})


def wait_for(connection: Connection, id: str, timeout: float | None, show: bool | None) -> Job:
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    with _bar(show) as progress:
        longest = min(_UNSHOWN_SECONDS if progress is silent else _SHOWN_SECONDS, connection.timeout / 2)
        while True:
            wait = round(max(0, min(longest, deadline - time.monotonic())), 3)
            job = Job.model_validate(connection.get(route("/jobs/{}", id), wait=wait))
            if job.status == "succeeded":
                return job
            if job.error:
                error = job.error.as_error(JobFailed)
                error.add_note(f"The {job.kind} job {id} failed with the code {job.error.code!r}.")
                raise error
            if job.status == "cancelled":
                raise JobFailed(f"The {job.kind} job {id} was cancelled.")
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The {job.kind} job {id} is still {job.status} after {timeout} s.")
            progress(f"{job.kind}: {job.stage or job.status}", job.progress)


@contextmanager
def _bar(show: bool | None) -> Iterator[Progress]:
    if show is None:
        show = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    if not show:
        yield silent
        return
    from tqdm import tqdm

    with tqdm(desc="queued", total=1, leave=False, bar_format="{l_bar}{bar:30}| {elapsed}") as bar:

        def report(stage: str, fraction: float) -> None:
            bar.n = fraction
            bar.set_description_str(stage)

        yield report
