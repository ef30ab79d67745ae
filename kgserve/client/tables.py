"""Users' files, data frames and lists, as the bodies of requests."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import numpy as np
import orjson

from kgserve.errors import InvalidInput

TRIPLE = ("head", "relation", "tail")
# The columns of rows that name none, by how many there are.
Shapes = Mapping[int, Sequence[str]]
_TRIPLES: Shapes = {3: TRIPLE}
# Three columns go without names, so that the server checks their order.
GRAPH: Shapes = {3: ("0", "1", "2"), 2: ("head", "tail")}
_LABELS: Shapes = {3: ("name", "label", "type"), 2: ("name", "label")}
# What pandas and Polars call columns that were given no names.
_UNNAMED = re.compile(r"(column_)?\d+")
_MISSING = {"None", "nan", "<NA>", "NaT"}


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


Rows = Frame | Iterable[Sequence[Any]] | Iterable[Mapping[str, Any]]
# Each has a name, and is a list of texts, or a series of pandas or Polars.
Columns = list[tuple[str, Any]]
Table = str | os.PathLike[str] | Rows


def listed(names: Iterable[str] | None) -> list[str] | None:
    """One name stands for a list of itself, not of its letters."""
    return None if names is None else [names] if isinstance(names, str) else list(names)


def triples_of(rows: Any) -> list[Any]:
    """A frame's triples are its columns `head`, `relation` and `tail`, or three that have no names."""
    if isinstance(rows, np.ndarray):
        return list(rows.tolist() if rows.dtype == object else rows.astype(str).tolist())
    if not is_frame(rows):
        rows = list(rows)
        if not rows or not isinstance(rows[0], Mapping):
            return list(rows)
    columns = {name.strip().lower(): column for name, column in _columns(rows, _TRIPLES)}
    if not columns.keys() >= set(TRIPLE):
        raise InvalidInput(f"The table needs the columns head, relation and tail; it has {list(columns)}.")
    return list(zip(*(map(_text, _cells(columns[role])) for role in TRIPLE), strict=True))


@contextmanager
def open_table(table: Table, shapes: Shapes = GRAPH) -> Iterator[tuple[str, BinaryIO]]:
    """A name and a file to send."""
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        with path.open("rb") as file:
            yield path.name, file
    elif hasattr(type(table), "is_multigraph"):
        yield "graph.json", _json(_node_link(table))
    elif find_spec("pyarrow"):
        yield "table.parquet", _parquet(_columns(table, shapes))
    else:
        yield "table.json", _json_rows(_columns(table, shapes))


def open_labels(labels: Any) -> AbstractContextManager[tuple[str, BinaryIO]]:
    if not isinstance(labels, Mapping):
        return open_table(labels, _LABELS)
    if not any(isinstance(each, Mapping) for each in labels.values()):
        return open_table(list(labels.items()), _LABELS)
    nodes = [
        {**(each if isinstance(each, Mapping) else {"label": each}), "id": _text(name)}
        for name, each in labels.items()
    ]
    return nullcontext(("labels.json", _json(nodes)))


def _node_link(graph: Any) -> dict[str, Any]:
    """A NetworkX graph. Its own `node_link_data` would need the import, and writes a tuple as a list."""
    keyed = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    edges = [
        {"key": str(key[0]) if key else None, **data, "source": str(head), "target": str(tail)}
        for head, tail, *key, data in keyed
    ]
    nodes = [{**data, "id": str(node)} for node, data in graph.nodes(data=True)]
    return {"directed": graph.is_directed(), "nodes": nodes, "edges": edges}


def _json(document: Any) -> BinaryIO:
    def plain(value: Any) -> Any:
        return sorted(map(str, value)) if isinstance(value, Set) else str(value)

    return io.BytesIO(orjson.dumps(document, plain, orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY))


def is_frame(rows: object) -> bool:
    return hasattr(type(rows), "columns")


def _parquet(columns: Columns) -> BinaryIO:
    # Not by Polars, whose threads do not survive a fork.
    import pyarrow.parquet

    def array(column: Any) -> Any:
        if isinstance(column, list):
            return pyarrow.array(column, "string")
        return column.to_arrow() if hasattr(column, "to_arrow") else pyarrow.array(column)

    content, names = io.BytesIO(), [name for name, _ in columns]
    pyarrow.parquet.write_table(pyarrow.table([array(column) for _, column in columns], names=names), content)
    return content


def _json_rows(columns: Columns) -> BinaryIO:
    """Slower to read than Parquet, but Arrow alone is twice the size of the client-only package."""
    texts = (
        [cell if isinstance(cell, list | dict) else _text(cell) for cell in _cells(column)]
        for _, column in columns
    )
    return _json({"columns": [name for name, _ in columns], "data": list(zip(*texts, strict=True))})


def _columns(rows: Any, shapes: Shapes) -> Columns:
    if not is_frame(rows):
        columns: Columns = list(_transposed(list(rows)))
    elif hasattr(type(rows), "lazy"):
        frame = rows.collect() if hasattr(type(rows), "collect") else rows
        columns = [(column.name, column) for column in frame.get_columns()]
    else:
        # Arrow refuses a column that holds both numbers and text.
        columns = [
            (str(name), each.astype("string") if each.dtype == object else each)
            for name, each in rows.items()
        ]
    if len(columns) in shapes and all(_UNNAMED.fullmatch(name) for name, _ in columns):
        return [(name, column) for name, (_, column) in zip(shapes[len(columns)], columns, strict=True)]
    return columns


def _cells(column: Any) -> list[Any]:
    if isinstance(column, list):
        return column
    # A column of whole numbers turns into floats when pandas finds a gap in it.
    return [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in column.to_list()]


def _transposed(rows: list[Any]) -> Iterator[tuple[str, list[str | None]]]:
    if not rows:
        raise InvalidInput("There are no rows.")
    if all(isinstance(row, Mapping) for row in rows):
        for name in dict.fromkeys(chain.from_iterable(rows)):
            yield str(name), [_text(row.get(name)) for row in rows]
        return
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes | Mapping | Set) or not isinstance(row, Sized):
            raise InvalidInput(f"Row {number} must be a tuple or list of names, not {repr(row)[:80]}.")
        if len(row) != len(rows[0]):
            raise InvalidInput(f"Row {number} has {len(row)} names, and row 1 has {len(rows[0])}.")
    for position, cells in enumerate(zip(*rows, strict=True)):
        yield str(position), list(map(_text, cells))


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | dict | set | bytes):
        raise InvalidInput(f"A name must be text or a number, not {repr(cell)[:80]}.")
    return None if str(cell) in _MISSING else str(cell)
