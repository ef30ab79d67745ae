"""Where a table starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files.headers import plain
from kgserve.files.table import COMMENT, ITEM, LIST, MAX_COLUMNS, Row, Table, cell, has_text
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import spelt

_MAX_TITLE_ROWS = 20
# What Markdown and database shells put under a header.
_RULE = re.compile(r"(:?[-=+]{2,}:?)?")


@dataclass(frozen=True)
class Layout:
    """names: None without a header. above: the lines before the data. rows: the first rows of data.

    start: 1 if the first column is a data frame's index.
    """

    table: Table
    names: Sequence[str] | None
    above: list[Row]
    rows: list[Row]
    width: int
    start: int = 0

    def values(self, position: int) -> list[str]:
        return [row.cells[position] for row in self.rows if "".join(row.cells[position : position + 1])]

    def title(self, position: int) -> str:
        return (self.names[position] if self.names else "") or str(position + 1)

    def position(self, choice: str) -> int:
        """The column that a user chose, by its name or its position from 1."""
        names = list(self.names or ())
        if choice.isdecimal() and len(choice) < 5 and 1 <= int(choice) <= self.width:
            return int(choice) - 1
        for same in (str.strip, plain):
            matches = [i for i, name in enumerate(names) if name and same(name) == same(choice)]
            if len(matches) == 1:
                return matches[0]
        raise InvalidInput(f"There is no single column {choice!r}. {self.preview()}")

    def preview(self) -> str:
        def show(cells: Sequence[str]) -> str:
            return ", ".join(repr(text.replace(LIST, "").replace(ITEM, " ")[:60]) for text in cells[:40])

        columns = f"The columns are {show(self.names)}" if self.names else f"There are {self.width} columns"
        return f"{columns}. The first rows are {'; '.join(f'[{show(row.cells)}]' for row in self.rows[:3])}."

    def without_titles(self) -> "Layout":
        """Past the first rows that have one cell."""
        count = next(i for i, row in enumerate(self.rows) if len(row.cells) > 1)
        self.table.skipped["title"] += count
        return replace(self, above=self.above + self.rows[:count], rows=self.rows[count:])

    def unsure(self, reason: str) -> InvalidInput:
        return InvalidInput(
            f"{reason} {self.preview()} Choose the columns with "
            f"{spelt('the options head, relation and tail', command_line='--columns HEAD,RELATION,TAIL')}, "
            "each a column's name or its position from 1."
        )

    def batches(self, limits: FileLimits, *, chosen: bool = False) -> Iterator[pl.DataFrame]:
        """The rows of data, with the other lines counted. Past `chosen` columns, a row may have extra cells."""
        table = self.table
        start = self.above[-1].line if self.above else 0
        ragged = table.names is not None or (chosen and not self.names and table.sure_width == MAX_COLUMNS)
        rows = 0
        for batch in table.batches:
            data = batch.filter(pl.col("line") > start) if start else batch
            # A name may start with # too, but then more cells follow. Between spaces, a comment's do too.
            spaced = table.format.startswith("space-separated")
            worded = cell(data, 0).is_in(COMMENT).fill_null(False) if spaced else pl.lit(False)
            if data.select((cell(data, 1).is_null() | worded).any()).item():
                lone = ~has_text(data, 1) & (table.names is None)
                comment = worded | (lone & cell(data, 0).str.head(1).is_in(COMMENT).fill_null(False))
                table.skipped["comment"] += data.select(comment.sum()).item()
                kept = data.filter(has_text(data))
                table.skipped["blank"] += len(data) - len(kept)
                data = kept.filter(~comment)
            if start:
                table.skipped["blank"] += len(batch.filter(pl.col("line") <= start).filter(~has_text(batch)))
            data = self._without_headers(data)
            rows += len(data)
            enforce(limits, "max_triples", rows, "rows")
            if data.is_empty():
                continue
            yield data if ragged else table.without(data, has_text(data, self.width), self._too_wide)
        if not rows:
            raise InvalidInput("The file has no rows but comments.")

    def _too_wide(self, _: object) -> str:
        return (
            f"has more than the table's {self.width} cells. Give each row its own line, and put a name that holds "
            f"the separator in quotes. If lines list several tails, the filename must end in .sif. {self.preview()}"
        )

    def _without_headers(self, data: pl.DataFrame) -> pl.DataFrame:
        """Files that were joined end to end each bring their header, and perhaps a byte-order mark."""
        if self.names is None or self.table.names is not None:
            return data
        words = [name.lower() for name in self.names]
        texts = [
            cell(data, i).str.strip_chars('\ufeff"').str.to_lowercase().fill_null("")
            for i in range(len(words))
        ]
        # One column is a quick test for nearly all rows.
        suspects = data.filter(texts[-1].is_in(words)).select("line", cells=pl.concat_list(texts))
        repeats = suspects.filter(pl.col("cells").list.sort() == sorted(words))
        same = repeats.filter(pl.col("cells") == words)["line"]
        if len(same) < len(repeats) and len(words) > 2:
            line = repeats.filter(pl.col("cells") != words)["line"][0]
            raise InvalidInput(
                f"{self.table.unit} {line} is a second header, with the columns in another order."
            )
        self.table.skipped["header"] += len(same)
        return data.filter(~pl.col("line").is_in(same.implode())) if len(same) else data


def find_layout(table: Table, header: bool | None, is_header: Callable[[Row, list[Row]], bool]) -> Layout:
    """Look past comments and titles for a header; `is_header` judges a row, given those below it."""
    rows = table.peek()
    if not rows:
        set_aside = "".join(f" Set aside: {count:,} ({reason})." for reason, count in table.set_aside.items())
        raise InvalidInput(f"The file has no rows to read.{set_aside}")
    if table.names is not None:
        return Layout(table, table.names, [], rows, len(table.names))
    widths = Counter(
        len(row.cells) for row in rows if not row.cells[0].startswith(COMMENT) and len(row.cells) > 1
    )
    width = max(widths, key=lambda n: (widths[n], n == 3), default=len(rows[-1].cells))
    comments = len(list(takewhile(lambda row: _is_comment(row, rows, width, table), rows)))
    # The last comment may be the header.
    for i in range(max(comments - 1, 0), min(comments + _MAX_TITLE_ROWS, len(rows))):
        full = i >= comments and sum(map(bool, rows[i].cells)) >= min(width, 3)
        if (header and full) or (header is not False and is_header(rows[i], rows[i + 1 :])):
            end = i + 1 + any(all(map(_RULE.fullmatch, row.cells)) for row in rows[i + 1 : i + 2])
            table.skipped.update(comment=min(comments, i), title=max(i - comments, 0), header=end - i)
            return _with_data(Layout(table, rows[i].cells, rows[:end], rows[end:], len(rows[i].cells)))
        if full:
            break
    table.skipped.update(comment=comments)
    return _with_data(Layout(table, None, rows[:comments], rows[comments:], width))


def _with_data(layout: Layout) -> Layout:
    if not layout.rows:
        raise InvalidInput(f"The file has no rows below {', '.join(layout.above[-1].cells)[:200]!r}.")
    return layout


def _is_comment(row: Row, rows: list[Row], width: int, table: Table) -> bool:
    """A name may start with # too, so a line of the table's width needs more to be a comment."""
    if not row.cells[0].startswith(COMMENT) or len(row.cells) != width or width == 1:
        return row.cells[0].startswith(COMMENT)
    if row.cells[0] in COMMENT and table.format.startswith("space-separated"):
        return True
    alone = sum(other.cells[1:2] == row.cells[1:2] for other in rows) == 1
    return row.cells[0].partition(" ")[0] in COMMENT and alone and len(rows) > 1
