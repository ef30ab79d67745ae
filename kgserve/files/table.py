"""What every format is parsed into: batches of text cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import polars as pl

from kgserve.errors import InvalidInput, TooLarge
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import option

MAX_COLUMNS = 1000
SAMPLE_ROWS = 1000
COMMENT = ("#", "%")
# Starts a cell that no name can be: several values, each after `ITEM`, or a spreadsheet's error value.
LIST, ITEM = "[\ufffc]", "\x1f"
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
    filename: that of the file that holds it. undirected: whether the file says so of all its edges.
    needs_relation: whether an edge without a relation is broken, where others have one.
    skipped: lines that hold no data, by kind. set_aside: rows of data that are not used, by reason.
    """

    format: str
    batches: Iterator[pl.DataFrame]
    names: list[str] | None = None
    unit: str = "Line"
    sure_width: int = MAX_COLUMNS
    filename: str = ""
    undirected: bool = False
    needs_relation: bool = True
    is_rdf: bool = False
    skip_incomplete: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    set_aside: Counter[str] = field(default_factory=Counter)

    def peek(self, having: int | None = None) -> list[Row]:
        """The first rows that have text, in any column or in one. They lose spaces and empty last cells."""
        rows: list[Row] = []
        seen = []
        for batch in self.batches:
            filled = batch.filter(has_text(batch))
            if filled.is_empty():
                self.skipped["blank"] += len(batch)
                continue
            seen.append(batch)
            if having is not None:
                filled = filled.filter(cell(batch, having).is_not_null())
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

    def without(self, rows: pl.DataFrame, broken: pl.Expr, explain: Callable[[Any], str]) -> pl.DataFrame:
        """Set the broken rows aside if the user asked for that, and else refuse the first."""
        faults = rows.filter(broken)
        if faults.is_empty():
            return rows
        if self.skip_incomplete:
            self.set_aside["incomplete"] += len(faults)
            return rows.filter(~broken)
        first = faults.row(0, named=True)
        # Where most rows are broken, the file is being read wrongly.
        hint = f" {skip_hint()}" if 2 * len(faults) <= len(rows) else ""
        raise InvalidInput(f"{self.unit} {first['line']} {explain(first)}{hint}")


def skip_hint() -> str:
    return f"To set such rows aside, pass {option('skip_incomplete', True)}."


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
            yield to_batch(lines, batch)
            lines, batch, characters = [], [], 0
        lines.append(line)
        batch.append(cells)
        characters += sum(map(len, cells))
    if batch:
        yield to_batch(lines, batch)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"Too many columns: the limit is {MAX_COLUMNS:,}.")


def to_batch(lines: list[int], rows: list[Sequence[str]]) -> pl.DataFrame:
    try:
        columns = [pl.Series(str(i), column, pl.String) for i, column in enumerate(zip_longest(*rows))]
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{error.object[:60]!r} is not Unicode text: it has half a surrogate pair."
        ) from None
    return pl.DataFrame([pl.Series("line", lines, pl.UInt32), *columns])


def check_lengths(frame: pl.DataFrame, unit: str, limits: FileLimits) -> None:
    """Refuse the first line that has too long a text."""
    # Bytes are far quicker to count than characters.
    frame = frame.filter(pl.any_horizontal(pl.col(pl.String).str.len_bytes() > limits.max_name_length))
    marks = frame.select("line", longest=pl.max_horizontal(pl.col(pl.String).str.len_chars()))
    for line, length in marks.filter(pl.col("longest") > limits.max_name_length).head(1).iter_rows():
        enforce(limits, "max_name_length", length, f"characters in a name ({unit.lower()} {line})")


def lacks_name(*columns: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(columns).str.starts_with(LIST).fill_null(True))


def explain_gap(row: dict[str, Any], columns: Sequence[str]) -> str:
    """Why `lacks_name` holds for a row."""
    for role in columns:
        if (text := row[role] or "").startswith(f"{LIST}#"):
            return f"has the error {text.removeprefix(LIST)} in place of its {role}."
        if text.startswith(LIST):
            return "has a list or object in place of a name. Give each its own row."
    has = " and ".join(f"{role} {row[role][:60]!r}" for role in columns if row[role])
    return f"has {f'{has} but ' if has else ''}no {' or '.join(role for role in columns if not row[role])}."
