"""Whether the first row of a table of edges is a header, a title or a fact."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kgserve.files import headers
from kgserve.files.layout import Layout, find_layout
from kgserve.files.table import Row, Table
from kgserve.files.values import ENOUGH_ROWS, NUMBER
from kgserve.spelling import option

# Enough rows to judge by, if something else points the same way.
_SOME_ROWS = 4
# What a query's result calls a column that was given no name: `n.name`, `id(m)` or `?x`.
QUERY_COLUMN = re.compile(r"[a-z]\w?\.[a-zA-Z_]+|[a-zA-Z]+\([a-z]\w?\)|\?\w+")


def find_edge_layout(table: Table, choice: Sequence[str | None], header: bool | None) -> Layout:
    named = [each for each in choice if each and not each.isdecimal()]
    layout = find_layout(table, header, partial(_is_header, named))
    if layout.names is not None:
        numbered = table.names is not None and not named and _counts_columns(layout.names)
        return replace(layout, names=None) if numbered else layout
    if named:
        raise layout.unsure(f"No header row has the columns {', '.join(map(repr, filter(None, choice)))}.")
    if layout.width < 2:
        raise layout.unsure("The file has one column, and a graph needs two or three.")
    return _without_header(layout, header, chosen=any(choice))


def _is_header(named: list[str], row: Row, below: list[Row]) -> bool:
    words = [headers.plain(text) for text in row.cells]
    if named:
        return len(words) > 1 and all(headers.plain(each) in words for each in named)
    ends = headers.find_ends(row.cells)
    if len(words) == 3 and words[1] not in headers.KNOWN and ends == [(0, 2)]:
        return False  # Such as "node1 knows node2".
    if ends:
        return len(words) > 2 or not _recurs(row, below) or not re.search(r"\d", "".join(words))
    known = [word in headers.KNOWN and len(word) > 1 for word in words if word]
    evident = (
        sum(known) >= max(2, len(known) * 0.7)
        or any(word in headers.SURE_RELATION for word in words)
        or all(map(QUERY_COLUMN.fullmatch, row.cells))
    )
    return bool(below) and len(words) > 1 and evident and not _recurs(row, below)


def _recurs(row: Row, below: list[Row]) -> bool:
    names = set(row.cells) - {""}
    return any(not names.isdisjoint(other.cells) for other in below)


def _without_header(layout: Layout, header: bool | None, *, chosen: bool) -> Layout:
    """Deal with a first row that is unlike the others, though it has no known column names."""
    (first, *below), table = layout.rows, layout.table
    if len(first.cells) == 1:
        layout = layout.without_titles()
        apart = layout.rows[0].line > layout.above[-1].line + 1
        if not chosen and not table.skip_incomplete and (first.cells[0].isdecimal() or not apart):
            raise layout.unsure(f"{table.unit} {first.line} has one cell: a broken row, a title or a count.")
        first, *below = layout.rows
    if not chosen and 2 * sum(map(_is_in_brackets, layout.rows)) > len(layout.rows):
        raise layout.unsure(
            "The rows stand in brackets, which would become part of their names. Remove them."
        )
    if header is not None:
        return layout
    start = int(not first.cells[0])  # A data frame's index has no name.
    if _only_numbers_columns(first.cells[start:], below, indexed=bool(start)):
        table.skipped["header"] += 1
        return replace(layout, above=[*layout.above, first], rows=below, start=start)
    rows = [row for row in below if len(row.cells) == len(first.cells)]
    if len(first.cells) != layout.width or not rows or _recurs(first, rows):
        return layout
    alone, words = _stands_alone(first, rows), [headers.plain(text) for text in first.cells if text.isalpha()]
    named = any(len(word) > 1 and word in headers.MAYBE_RELATION for word in words)
    unlike, hinted = (
        (alone and named) or _is_unlike(first, rows, chosen=chosen),
        _hints_at_header(first, rows),
    )
    if chosen and unlike:
        table.skipped["header"] += 1
        return replace(layout, names=first.cells, above=[*layout.above, first], rows=below)
    known = chosen and any(len(word) > 2 and word in headers.KNOWN for word in words)
    if unlike or known or (alone and (chosen or hinted or (len(rows) >= ENOUGH_ROWS and layout.width > 2))):
        raise layout.unsure(
            f"{table.unit} {first.line} looks like a header, but its names are not known. "
            f"Pass {option('header', True)}, or {option('header', False)} if it is a triple."
        )
    return layout


def _is_in_brackets(row: Row) -> bool:
    first, last = row.cells[0], row.cells[-1]
    return any(
        first.count(opens) > first.count(closes) and last.count(closes) > last.count(opens)
        for opens, closes in zip("([{（", ")]}）", strict=True)  # noqa: RUF001
    )


def _counts_columns(cells: Sequence[str]) -> bool:
    """Data frames without names are saved with a header such as 0, 1, 2 or V1, V2, V3."""
    return any(list(cells) == [f"{cells[0][:-1]}{start + i}" for i in range(len(cells))] for start in (0, 1))


def _only_numbers_columns(cells: Sequence[str], below: list[Row], *, indexed: bool) -> bool:
    if len(cells) + indexed < 3 or not below or not _counts_columns(cells):
        return False
    stem = cells[0][:-1]
    return indexed or not any("".join(row.cells[1:2]).removeprefix(stem).isdecimal() for row in below)


def _is_unlike(first: Row, below: list[Row], *, chosen: bool) -> bool:
    if headers.find_ends(first.cells) and not re.search(r"\d", "".join(first.cells)):
        return True
    columns = list(zip(*(row.cells for row in below), strict=True))
    # Count the columns that have digits in the first row alone, or in all but the first.
    contrasts = sum(
        {bool(re.search(r"\d", text)) for text in column} == {not re.search(r"\d", name)}
        for name, column in zip(first.cells, columns, strict=True)
    )
    weighted = chosen and len(columns) > 2 and all(map(NUMBER.fullmatch, columns[-1]))
    return len(below) >= _SOME_ROWS and contrasts >= (1 if weighted else 2)


def _hints_at_header(first: Row, below: list[Row]) -> bool:
    """Its ends are a pair, as "Person A" and "Person B" are, or its middle is unlike the relations below."""

    def style(text: str) -> tuple[bool, bool]:
        return text[:1].isupper(), text[:1].islower()

    if len(first.cells) != 3:
        return False
    head, middle, tail = first.cells
    apart = style(middle) not in {style(row.cells[1]) for row in below}
    return apart or head[:-1] == tail[:-1] or headers.plain(middle) in headers.RELATION_HINTS


def _stands_alone(first: Row, below: list[Row]) -> bool:
    """In any language, a header is words that no other row has, where every fact shares a name with another."""
    counts = Counter(text for row in below for text in set(row.cells))
    worded = all(re.fullmatch(r"[^\W\d]+([ .-][^\W\d]+){0,2}( ?[12])?", name) for name in first.cells)
    numbered = all(name[-1:].isdecimal() for name in first.cells)
    lonely = sum(all(counts[text] == 1 for text in row.cells) for row in below)
    return worded and not numbered and len(below) >= _SOME_ROWS and 100 * lonely <= len(below)
