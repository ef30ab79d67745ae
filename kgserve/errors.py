"""Every failure that a user can be told about.

KgserveError
├── InvalidInput
├── NotFound
├── Conflict
└── TooLarge
"""

from typing import ClassVar


class KgserveError(Exception):
    """A failure whose message names the bad value, and the line, limit or fix."""

    code: ClassVar[str] = "internal"


class InvalidInput(KgserveError):
    code = "invalid_input"


class NotFound(KgserveError):
    code = "not_found"


class Conflict(KgserveError):
    code = "conflict"


class TooLarge(KgserveError):
    code = "too_large"
