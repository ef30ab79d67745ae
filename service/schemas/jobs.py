"""Requests that start jobs, and jobs as replies state them."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel

from kgserve.queue import JobProgress
from kgserve.replies import jobs
from kgserve.replies.answers import RankedLink
from kgserve.store.records import JobRecord


class Job(jobs.Job):
    @classmethod
    def of(cls, job: JobRecord, progress: JobProgress | None, started: datetime | None) -> Self:
        fields: dict[str, Any]
        if job.outcome:
            fields = {**dict(job.outcome), "progress": float(job.outcome.status == "succeeded")}
        else:
            fields = {
                "status": "running" if started or progress else "queued",
                "progress": progress.fraction if progress else 0,
                "stage": progress.stage if progress else None,
                "started": started,
            }
        graphs = [graph.id for graph in job.graphs]
        return cls(id=job.id, kind=job.kind, graphs=graphs, created=job.created, **fields)


class JobList(BaseModel):
    jobs: list[Job]
    total: int


class JobLinks(BaseModel):
    links: list[RankedLink]
    total: int
