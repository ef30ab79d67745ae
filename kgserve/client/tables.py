"""Users' files, data frames and lists, as the bodies of requests."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from kgserve.errors import InvalidInput

TRIPLE = ("head", "relation", "tail")
# What pandas and Polars call columns that were given no names.
_UNNAMED = re.compile(r"(column_)?\d+")


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


Rows = Frame | Iterable[Sequence[Any]]
Table = str | os.PathLike[str] | Rows


def listed(names: Iterable[str] | None) -> list[str] | None:
    """One name stands for a list of itself, not of its letters."""
    return None if names is None else [names] if isinstance(names, str) else list(names)


def triples_of(rows: Rows) -> list[Any]:
    """A frame's triples are its columns `head`, `relation` and `tail`, or else its only three."""
    if not hasattr(rows, "columns"):
        return rows if isinstance(rows, list) else list(rows)
    table = _arrow(rows, TRIPLE)
    names = {name.strip().lower(): name for name in table.column_names}
    if not names.keys() >= set(TRIPLE):
        raise InvalidInput(f"The frame needs the columns head, relation and tail; it has {list(names)}.")
    return list(zip(*(table[names[role]].cast("string").to_pylist() for role in TRIPLE), strict=True))


@contextmanager
def open_table(table: Table, columns: Sequence[str] = TRIPLE) -> Iterator[tuple[str, BinaryIO]]:
    """A name and a file to send. Rows without column names are taken as `columns`."""
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        with path.open("rb") as file:
            yield path.name, file
    else:
        import pyarrow.parquet

        content = io.BytesIO()
        pyarrow.parquet.write_table(_arrow(table, columns), content)
        yield "table.parquet", content


def _arrow(rows: Any, columns: Sequence[str]) -> Any:
    # Not Polars, whose threads do not survive a fork.
    import pyarrow

    if hasattr(rows, "collect"):
        rows = rows.collect()
    if hasattr(rows, "to_arrow"):
        table = rows.to_arrow()
    elif hasattr(rows, "columns"):
        # Arrow refuses a column that holds both numbers and text.
        texts = [column.astype("string") if column.dtype == object else column for _, column in rows.items()]
        table = pyarrow.table(list(map(pyarrow.array, texts)), names=list(map(str, rows.columns)))
    else:
        cells = zip(*_checked(rows, columns), strict=True)
        return pyarrow.table(
            {
                name: pyarrow.array(map(_text, each), "string")
                for name, each in zip(columns, cells, strict=True)
            }
        )
    unnamed = table.num_columns == len(columns) and all(map(_UNNAMED.fullmatch, table.column_names))
    return table.rename_columns(list(columns)) if unnamed else table


def _checked(rows: Iterable[Any], columns: Sequence[str]) -> Iterator[Sequence[Any]]:
    number = 0
    for number, row in enumerate(rows, 1):
        cells = [row.get(name) for name in columns] if isinstance(row, Mapping) else row
        if isinstance(cells, str | bytes) or not hasattr(cells, "__len__") or len(cells) != len(columns):
            raise InvalidInput(f"Row {number} must be ({', '.join(columns)}), not {repr(row)[:80]}.")
        yield cells
    if not number:
        raise InvalidInput("There are no rows.")


def _text(cell: Any) -> str | None:
    # Only NaN differs from itself.
    return None if cell is None or cell != cell else str(cell)
