"""How a long loop lets the gateway pause it or stop it."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")

PACER: ContextVar[Callable[[], None] | None] = ContextVar("pacer", default=None)


def checkpoint() -> None:
    """Call between the steps of work that grows with a request. Outside a gateway it does nothing.

    It may wait for other callers' work, and raises once nobody will read the answer.
    """
    if pacer := PACER.get():
        pacer()


def paced(items: Iterable[_Item]) -> Iterator[_Item]:
    """`items`, with a checkpoint before each."""
    for item in items:
        checkpoint()
        yield item
