"""Requests that start jobs, and jobs as replies state them."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from kgserve.queue import JobProgress
from kgserve.replies import jobs
from kgserve.replies.answers import RankedLink
from kgserve.store.records import JobRecord
from model.options import EmbedOptions, Method, TrainOptions
from service.schemas.common import MAX_SURVEY_LINKS, Id, NameList, Strict


class EmbedRequest(EmbedOptions):
    model: Id | None = Field(default=None, description="The model to start from; by default one is chosen.")


class TrainRequest(TrainOptions):
    id: Id
    sources: list[Id] = Field(min_length=1, max_length=100)


class AnomaliesRequest(Strict):
    relations: NameList | None = Field(default=None, min_length=1)
    k: int = Field(default=100, ge=1, le=MAX_SURVEY_LINKS)


class CompleteRequest(AnomaliesRequest):
    head_type: str | None = None
    tail_type: str | None = None
    max_per_entity: int | None = Field(default=None, ge=1, le=MAX_SURVEY_LINKS)


class EvaluateRequest(Strict):
    test: Id | None = Field(default=None, description="A graph of test facts; by default, a hold-out.")
    method: Method = "best"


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
