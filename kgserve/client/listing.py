"""Lists of results that can become data frames."""

from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from kgserve.client.tables import TRIPLE
from kgserve.errors import InvalidInput, Problem
from kgserve.replies.asking import Asked
from kgserve.subgraphs import Subgraph

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Library = Literal["pandas", "polars"]


class Listing(list[T]):
    """A list that knows the columns of its frame, even when it is empty."""

    __slots__ = ("_columns",)

    def __init__(self, items: Iterable[T], columns: Iterable[str]) -> None:
        super().__init__(items)
        self._columns = tuple(columns)

    @staticmethod
    def of(shape: type[M], records: Iterable[Any]) -> "Listing[M]":
        return Listing(map(shape.model_validate, records), shape.model_fields)

    def to_frame(self, library: Library | None = None) -> Any:
        """A pandas frame if pandas is installed, and else a Polars frame. `library` chooses."""
        rows = [{"position": position, **row} for position, item in enumerate(self) for row in _rows(item)]
        return frame_of({name: [row.get(name) for row in rows] for name in self._columns}, library)


class Answers(Listing[T]):
    """A list that knows which snapshot it came from."""

    def __init__(self, items: Iterable[T], columns: Iterable[str], reply: Mapping[str, Any]) -> None:
        super().__init__(items, columns)
        self.version: int = reply["version"]
        self.snapshot: str = reply["snapshot"]
        self.space: str = reply["space"]
        self.stale: bool = reply["stale"]

    @staticmethod
    def read(shape: type[M], records: Iterable[Any], reply: Mapping[str, Any]) -> "Answers[M]":
        return Answers(map(shape.model_validate, records), shape.model_fields, reply)


def batch_columns(columns: Iterable[str]) -> list[str]:
    """In a batch's frame, each row also says which item it answers, and why that failed."""
    return ["position", *columns, "error"]


def frame_of(columns: Mapping[str, Any], library: Library | None) -> Any:
    match library or next((name for name in ("pandas", "polars") if find_spec(name)), None):
        case "pandas":
            return import_module("pandas").DataFrame(columns)
        case "polars":
            return import_module("polars").DataFrame(columns, strict=False)
        case None:
            raise ModuleNotFoundError("A data frame needs pandas or Polars: pip install pandas")
    raise InvalidInput(f"The library must be 'pandas' or 'polars', not {library!r}.")


def _rows(item: Any) -> Iterator[Mapping[str, Any]]:
    match item:
        case Problem():
            yield {"error": item.message}
        case Asked():
            yield from _rows(item.answers)
        case Subgraph():
            yield from _rows(item.triples)
        case list():
            for each in item:
                yield from _rows(each)
        case tuple():
            yield dict(zip(TRIPLE, item, strict=True))
        case _:
            # A field that the dump leaves out, as it does an empty list of aliases, keeps its value.
            yield vars(item) | item.model_dump()
