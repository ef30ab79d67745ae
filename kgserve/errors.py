"""Every failure that a user can be told about.

KgserveError
├── InvalidInput
├── NotFound
├── Gone
├── Conflict
├── Damaged
├── PreconditionFailed
├── TooLarge
├── Unauthorized
├── Forbidden
├── Overloaded
├── Unavailable
└── JobFailed
"""

from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError


class KgserveError(Exception):
    """A failure whose message names the bad value, and the line, limit or fix."""

    code: ClassVar[str] = "internal"


class InvalidInput(KgserveError):
    code = "invalid_input"


class NotFound(KgserveError):
    code = "not_found"


class Gone(KgserveError):
    code = "gone"


class Conflict(KgserveError):
    code = "conflict"


class Damaged(KgserveError):
    """A stored file is not what was written."""

    code = "damaged"


class PreconditionFailed(KgserveError):
    code = "precondition_failed"


class TooLarge(KgserveError):
    code = "too_large"


class Unauthorized(KgserveError):
    code = "unauthorized"


class Forbidden(KgserveError):
    code = "forbidden"


class Overloaded(KgserveError):
    code = "overloaded"


class Unavailable(KgserveError):
    """The store or Redis failed. A write that raises this may still have taken effect."""

    code = "unavailable"


class JobFailed(KgserveError):
    """A job was cancelled, or ended by something other than its input: memory, its deadline or a crash."""


class Problem(BaseModel):
    """A failure as replies and job records state it."""

    code: str
    message: str

    @classmethod
    def of(cls, error: KgserveError) -> Self:
        return cls(code=error.code, message=str(error))

    def as_error(self, otherwise: type[KgserveError] = KgserveError) -> KgserveError:
        kinds = {kind.code: kind for kind in KgserveError.__subclasses__() if kind.code != KgserveError.code}
        return kinds.get(self.code, otherwise)(self.message)


def describe_invalid(error: ValidationError) -> str:
    """Which fields were refused and why, without their values, which may be secrets."""
    return " ".join(f"{'.'.join(map(str, issue['loc']))}: {issue['msg']}." for issue in error.errors())
