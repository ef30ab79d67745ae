"""Options in messages, spelt as the reader must type them: in a request, or on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


@contextmanager
def on_command_line() -> Iterator[None]:
    token = _ON_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def spelt(request: str, *, command_line: str) -> str:
    return command_line if _ON_COMMAND_LINE.get() else request


def option(name: str, value: str | bool | None = None) -> str:
    """Such as `header=false`, or `--no-header`."""
    flag = name.replace("_", "-")
    if value is None:
        return spelt(name, command_line=f"--{flag}")
    if isinstance(value, bool):
        return spelt(f"{name}={str(value).lower()}", command_line=f"--{flag}" if value else f"--no-{flag}")
    return spelt(f"{name}={value}", command_line=f"--{flag} {value}")
