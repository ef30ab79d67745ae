"""Jobs."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from kgserve.errors import Problem


class Job(BaseModel):
    id: str
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float = Field(description="The fraction of the work that is done.")
    stage: str | None = None
    result: dict[str, Any] | None = None
    error: Problem | None = None
    graphs: list[str]
    versions: list[int] = Field(default=[], description="The version of each of `graphs` that the job read.")
    options: dict[str, Any] = Field(default={}, description="What was asked for, without `examples`.")
    created: datetime
    started: datetime | None = None
    ended: datetime | None = None
