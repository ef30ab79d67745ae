"""Requests that start jobs, and jobs as replies state them."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel

from kgserve.queue import JobProgress
from kgserve.replies import jobs
from kgserve.replies.answers import RankedLink
from kgserve.store.records import JobRecord
from service.schemas.results import JobResult


class Job(jobs.Job):
    result: JobResult = None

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
        return cls(
            id=job.id,
            kind=job.kind,
            graphs=[graph.id for graph in job.graphs],
            versions=[graph.version for graph in job.graphs],
            options={name: value for name, value in job.options.items() if name != "examples"},
            created=job.created,
            **fields,
        )


class JobList(BaseModel):
    jobs: list[Job]
    total: int


class JobLinks(BaseModel):
    links: list[RankedLink]
    total: int
