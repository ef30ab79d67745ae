"""Tables of entities' attributes: categories, or the columns of a vector."""

from functools import partial
from pathlib import Path

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.choosing import choose_table
from kgserve.files.formats import open_tables
from kgserve.files.layout import find_layout
from kgserve.files.source import Hints
from kgserve.files.table import Row, cell, check_lengths, explain_gap, lacks_name
from kgserve.graph import COLUMNS, Graph
from kgserve.limits import DEFAULT_LIMITS, FileLimits, enforce


def read_attributes(path: Path, *, filename: str | None = None, limits: FileLimits = DEFAULT_LIMITS) -> Graph:
    """Triples of name, attribute and value, from a table whose first column is the name."""
    with open_tables(path, Hints(filename=filename), limits) as tables:
        table, _ = choose_table(tables, Hints(), edges=False)
        layout, frames = find_layout(table, None, _is_header), []
        if layout.width < 2:
            raise InvalidInput(f"Features need a column of names and then their values. {layout.preview()}")
        for batch in layout.batches(limits):
            for position in range(1, layout.width):
                columns = {"relation": pl.lit(layout.title(position)), "tail": cell(batch, position)}
                frame = batch.select("line", head=cell(batch, 0), **columns).drop_nulls()
                check_lengths(frame, table.unit, limits)
                frames.append(
                    table.without(frame, lacks_name(*COLUMNS), partial(explain_gap, columns=COLUMNS))
                )
            enforce(limits, "max_triples", sum(map(len, frames)), "values")
    return Graph.from_frame(pl.concat(frames))


def _is_header(row: Row, below: list[Row]) -> bool:
    """Its first cell is a usual word for names, or it has words above a column of numbers."""
    if not row.cells[0] or headers.plain(row.cells[0]) in headers.KNOWN:
        return len(row.cells) > 1 and len(row.cells[0]) != 1
    columns = zip(row.cells[1:], *(each.cells[1:] for each in below), strict=False)
    numbers = (pl.Series(column).cast(pl.Float64, strict=False).is_not_null() for column in columns)
    return any(len(each) > 1 and not each[0] and each[1:].all() for each in numbers)
