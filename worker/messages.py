"""What a compute process tells its worker, besides progress and outcomes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Idle:
    device: str


@dataclass(frozen=True)
class Broken:
    """An attempt, or the warm-up, ended for a reason that is not in the job's input."""

    cause: str
