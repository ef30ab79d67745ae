"""Running, following and cancelling jobs."""

import io
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from kgserve.client.base import Calls
from kgserve.client.connection import route
from kgserve.client.listing import Listing
from kgserve.client.starting import Starter
from kgserve.client.waiting import Started, wait_for
from kgserve.replies.answers import RankedLink
from kgserve.replies.jobs import Job

P = ParamSpec("P")
T = TypeVar("T")


def _waiting(start: Callable[Concatenate[Starter, P], Started[T]]) -> Callable[Concatenate["JobCalls", P], T]:
    @wraps(start)
    def run(client: "JobCalls", /, *args: P.args, **options: P.kwargs) -> T:
        return start(client.start, *args, **options).result()

    return run


class JobCalls(Calls):
    embed = _waiting(Starter.embed)
    train = _waiting(Starter.train)
    complete = _waiting(Starter.complete)
    anomalies = _waiting(Starter.anomalies)
    teach = _waiting(Starter.teach)
    evaluate = _waiting(Starter.evaluate)
    align = _waiting(Starter.align)
    transfer = _waiting(Starter.transfer)

    @property
    def start(self) -> Starter:
        """The same calls without the wait, as in `client.start.embed(id).result()`."""
        return Starter(self._connection, self.wait)

    def wait(self, job: str, timeout: float | None = None) -> Job:
        """The job once it has succeeded. A failed one raises its cause; after `TimeoutError` it goes on."""
        return wait_for(self._connection, job, timeout, self._progress)

    def job(self, job: str) -> Job:
        return Job.model_validate(self._connection.get(route("/jobs/{}", job)))

    def jobs(self, *, unfinished: bool = False, limit: int | None = None) -> Listing[Job]:
        """The newest first."""
        # A job that starts meanwhile pushes one onto the next page as well.
        found = {
            each["id"]: each
            for page in self._pages("/jobs", limit, unfinished=unfinished)
            for each in page["jobs"]
        }
        return Listing.of(Job, found.values())

    def cancel(self, job: str) -> Job:
        """A job that has ended stays as it is."""
        return Job.model_validate(self._connection.write("DELETE", route("/jobs/{}", job)))

    def links(self, job: str, *, source: str | None = None, limit: int | None = None) -> Listing[RankedLink]:
        """The links that a job found, the best first. `source` keeps those of a transfer with a path in it."""
        reply = self._connection.get(route("/jobs/{}/links", job), source=source, limit=limit)
        return Listing.of(RankedLink, reply["links"])

    def save_links(self, job: str, path: str | os.PathLike[str]) -> Path:
        """Write them as `.csv`, `.xlsx` or `.json`, or an alignment's as `.tsv` in SSSOM."""
        if Path(path).suffix.lower() == ".tsv":
            return self._save(route("/jobs/{}/links", job), path, format="sssom")
        return self._save(route("/jobs/{}/links", job), path)

    def transfer_vectors(self, job: str) -> dict[str, np.typing.NDArray[Any]]:
        """MSGT-GNN's `entities`, `vectors`, `relations` and `relation_vectors`, if `vectors` was true."""
        return dict(np.load(io.BytesIO(self._connection.send("GET", route("/jobs/{}/vectors", job)).content)))
