"""What every format is parsed into: batches of text cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import NamedTuple

import polars as pl

from kgserve.errors import InvalidInput, TooLarge
from kgserve.limits import FileLimits, enforce

MAX_COLUMNS = 1000
SAMPLE_ROWS = 1000
# Stands for a cell that holds several values, which no name can be.
LIST = "[\ufffc]"
_BATCH_CELLS = 50_000
_BATCH_CHARACTERS = 2**22


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


@dataclass
class Table:
    """A file's rows, before anything is known about what they mean.

    batches: a column `line`, then text columns "0", "1" and so on. Batches may differ in width.
    names: the names of the columns, if the format keeps them apart from the rows.
    unit: what `line` counts.
    sure_width: cells past this many may come from a separator inside a name.
    skipped: lines that hold no data, by kind. set_aside: rows of data that are not used, by reason.
    """

    format: str
    batches: Iterator[pl.DataFrame]
    names: list[str] | None = None
    unit: str = "Line"
    sure_width: int = MAX_COLUMNS
    skipped: Counter[str] = field(default_factory=Counter)
    set_aside: Counter[str] = field(default_factory=Counter)

    def peek(self) -> list[Row]:
        """The first rows that are not blank, trimmed and without their empty last cells."""
        rows: list[Row] = []
        seen = []
        for batch in self.batches:
            filled = batch.filter(has_text(batch))
            if filled.is_empty():
                self.skipped["blank"] += len(batch)
                continue
            seen.append(batch)
            trimmed = filled.head(SAMPLE_ROWS).select(
                "line", pl.exclude("line").str.strip_chars().fill_null("")
            )
            for line, *cells in trimmed.iter_rows():
                while not cells[-1]:
                    cells.pop()
                rows.append(Row(line, cells))
            if len(rows) >= SAMPLE_ROWS:
                break
        self.batches = chain(seen, self.batches)
        return rows[:SAMPLE_ROWS]


def cell(batch: pl.DataFrame, position: int | None) -> pl.Expr:
    """A column's text without outer spaces; null where it is empty or absent."""
    if str(position) not in batch.columns:
        return pl.lit(None, pl.String)
    text = pl.col(str(position)).str.strip_chars()
    return pl.when(text != "").then(text)


def has_text(batch: pl.DataFrame, start: int = 0) -> pl.Expr:
    """Whether a row has any text from column `start` on."""
    return pl.any_horizontal(False, *(cell(batch, i).is_not_null() for i in range(start, batch.width - 1)))


def in_batches(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[pl.DataFrame]:
    """Gather numbered rows from a parser that gives one at a time."""
    lines: list[int] = []
    batch: list[Sequence[str]] = []
    width, characters = 1, 0
    for line, cells in rows:
        if len(cells) > width:
            width = len(cells)
            check_width(width)
        if len(batch) * width >= _BATCH_CELLS or characters > _BATCH_CHARACTERS:
            yield _to_frame(lines, batch)
            lines, batch, characters = [], [], 0
        lines.append(line)
        batch.append(cells)
        characters += sum(map(len, cells))
    if batch:
        yield _to_frame(lines, batch)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"Too many columns: the limit is {MAX_COLUMNS:,}.")


def _to_frame(lines: list[int], rows: list[Sequence[str]]) -> pl.DataFrame:
    try:
        columns = [pl.Series(str(i), column, pl.String) for i, column in enumerate(zip_longest(*rows))]
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{error.object[:60]!r} is not Unicode text: it has half a surrogate pair."
        ) from None
    return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *columns])


def check_names(frame: pl.DataFrame, unit: str, limits: FileLimits) -> None:
    """Refuse the first line that has too long a text, or a list in place of one."""
    texts = pl.col(pl.String)
    longest = pl.max_horizontal(texts.str.len_chars())
    marks = frame.select("line", longest=longest, is_list=pl.any_horizontal(texts == LIST))
    faults = marks.filter((pl.col("longest") > limits.max_name_length) | pl.col("is_list"))
    for line, length, _ in faults.head(1).iter_rows():
        enforce(limits, "max_name_length", length, f"characters in a name ({unit.lower()} {line})")
        raise InvalidInput(f"{unit} {line} has a list or object in place of a name. Give each its own row.")
