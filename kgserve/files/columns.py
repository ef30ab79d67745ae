"""Which columns are head, relation and tail."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.layout import Layout, find_layout
from kgserve.files.table import Row, Table
from kgserve.spelling import option, spelt

DIRECTIONS = ("directed", "undirected")
# With fewer rows, how often names repeat is no evidence.
_ENOUGH_ROWS = 20
_ORDER_SAMPLE = 20_000
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")


class Choice(NamedTuple):
    """The user's options: each a column's name or its position from 1."""

    head: str | None
    relation: str | None
    tail: str | None


class Columns(NamedTuple):
    """Positions from 0. Without a relation column, the graph has one relation."""

    head: int
    relation: int | None
    tail: int


def find_columns(table: Table, choice: Choice, header: bool | None) -> tuple[Layout, Columns]:
    layout = find_layout(table, header, partial(_is_header, choice))
    if layout.names is None:
        layout = _without_header(layout, choice, header)
    head, relation, tail = (layout.position(option) if option else None for option in choice)
    if head is None or tail is None:
        usual_head, usual_tail = _find_ends(layout, relation, header)
        head, tail = usual_head if head is None else head, usual_tail if tail is None else tail
    if relation is None:
        relation = _find_relation(layout, head, tail, ends_chosen=bool(choice.head and choice.tail))
    if len({head, relation, tail}) < 3:
        raise unsure(layout, "Head, relation and tail must be different columns.")
    return layout, Columns(head, relation, tail)


def unsure(layout: Layout, reason: str) -> InvalidInput:
    return InvalidInput(
        f"{reason} {layout.preview()} Choose the columns with "
        f"{spelt('the options head, relation and tail', command_line='--columns HEAD,RELATION,TAIL')}, "
        "each a column's name or its position from 1."
    )


def check_order(layout: Layout, triples: pl.DataFrame) -> None:
    """Refuse three unnamed columns if the middle one behaves like entities and an outer one does not."""
    sample = triples.sample(min(len(triples), _ORDER_SAMPLE), seed=0)
    heads, middle, tails = (set(sample[column].unique()) for column in ("head", "relation", "tail"))
    many = len(sample) >= _ENOUGH_ROWS
    # Numbered relations coincide with numbered entities by chance.
    telling = many or not all(map(_NUMBER.fullmatch, middle)) or any("." in name for name in tails)
    for position, suspect, other in ((1, heads, tails), (3, tails, heads)):
        shared = len(middle & other)
        linked = shared >= max(2, len(middle) / 4, len(other) / 4) and suspect.isdisjoint(middle | other)
        # A few heads with many attributes each are an ordinary graph.
        few = 5 * len(suspect) <= min(len(middle), len(other)) and (
            position == 3 or 2 * shared >= len(middle)
        )
        if (telling and linked) or (many and few):
            raise unsure(
                layout, f"Column 2 looks like entities, and column {position} like a relation or weight."
            )


def _is_header(choice: Choice, row: Row, below: list[Row]) -> bool:
    words = [headers.plain(text) for text in row.cells]
    named = [option for option in choice if option and not option.isdecimal()]
    if named:
        return len(words) > 1 and all(headers.plain(option) in words for option in named)
    ends = headers.find_ends(row.cells)
    if len(words) == 3 and words[1] not in headers.KNOWN and ends == [(0, 2)]:
        return False  # Such as "node1 knows node2".
    if ends:
        return len(words) > 2 or not _recurs(row, below) or not re.search(r"\d", "".join(words))
    known = [word in headers.KNOWN and len(word) > 1 for word in words if word]
    evident = sum(known) >= max(2, len(known) * 0.7) or any(word in headers.SURE_RELATION for word in words)
    return bool(below) and len(words) > 1 and evident and not _recurs(row, below)


def _recurs(row: Row, below: list[Row]) -> bool:
    names = set(row.cells) - {""}
    return any(not names.isdisjoint(other.cells) for other in below)


def _without_header(layout: Layout, choice: Choice, header: bool | None) -> Layout:
    """Deal with a first row that is unlike the others, though it has no known column names."""
    first, *below = layout.rows
    if any(option and not option.isdecimal() for option in choice):
        raise unsure(layout, f"No header row has the columns {', '.join(map(repr, filter(None, choice)))}.")
    if layout.width < 2:
        raise unsure(layout, "The file has one column, and a graph needs two or three.")
    if len(first.cells) == 1:
        titles = next(i for i, row in enumerate(layout.rows) if len(row.cells) > 1)
        apart = layout.rows[titles].line > layout.rows[titles - 1].line + 1
        if not any(choice) and (first.cells[0].isdecimal() or not apart):
            raise unsure(
                layout, f"{layout.table.unit} {first.line} has one cell: a broken row, a title or a count."
            )
        layout.table.skipped["title"] += titles
        return replace(layout, above=layout.above + layout.rows[:titles], rows=layout.rows[titles:])
    if header is None and _only_numbers_columns(first, below):
        layout.table.skipped["header"] += 1
        return replace(layout, above=[*layout.above, first], rows=below)
    if not any(choice) and all(map(_is_tuple, layout.rows)):
        raise unsure(
            layout, "Each row stands in brackets, which would become part of its names. Remove them."
        )
    if header is None and len(first.cells) == layout.width and _stands_out(first, below, chosen=any(choice)):
        if not any(choice):
            raise unsure(
                layout,
                f"{layout.table.unit} {first.line} looks like a header, but its names are not known. "
                f"Pass {option('header', True)}, or {option('header', False)} if it is a triple.",
            )
        layout.table.skipped["header"] += 1
        return replace(layout, names=first.cells, above=[*layout.above, first], rows=below)
    return layout


def _only_numbers_columns(first: Row, below: list[Row]) -> bool:
    """Data frames without names are saved with a header such as 0, 1, 2 or V1, V2, V3."""
    stem = first.cells[0][:-1]
    counted = ([f"{stem}{start + i}" for i in range(len(first.cells))] for start in (0, 1))
    if len(first.cells) < 3 or list(first.cells) not in counted or not below:
        return False
    return not any("".join(row.cells[1:2]).removeprefix(stem).isdecimal() for row in below)


def _is_tuple(row: Row) -> bool:
    first, last = row.cells[0], row.cells[-1].rstrip(",.")
    return any(
        first[:1] == opens and closes not in first and last[-1:] == closes
        for opens, closes in zip("([", ")]", strict=True)
    )


def _stands_out(first: Row, below: list[Row], *, chosen: bool) -> bool:
    below = [row for row in below if len(row.cells) == len(first.cells)]
    if not below or _recurs(first, below):
        return False
    if headers.find_ends(first.cells) and not re.search(r"\d", "".join(first.cells)):
        return True
    columns = list(zip(*(row.cells for row in below), strict=True))
    # Count the columns that have digits in the first row alone, or in all but the first.
    contrasts = sum(
        {bool(re.search(r"\d", text)) for text in column} == {not re.search(r"\d", name)}
        for name, column in zip(first.cells, columns, strict=True)
    )
    if len(below) >= 4 and contrasts >= (
        1 if chosen and len(columns) > 2 and _is_numeric(columns[-1]) else 2
    ):
        return True
    only_words = all(re.fullmatch(r"[^\W\d]+( [^\W\d]+)?", name) for name in first.cells)
    relations_repeat = len(columns) == 3 and min(Counter(columns[1]).values()) > 2
    return not chosen and only_words and relations_repeat and len(below) >= _ENOUGH_ROWS


def _is_numeric(values: list[str] | tuple[str, ...]) -> bool:
    return all(map(_NUMBER.fullmatch, values))


def _find_ends(layout: Layout, relation: int | None, header: bool | None) -> tuple[int, int]:
    ends = headers.find_ends(layout.names or ())
    if len(ends) == 1:
        return ends[0]
    filled = [i for i in range(layout.width) if layout.values(i) and i != relation]
    if layout.names is None and len(filled) == 2 == filled[1] - filled[0] and relation is None:
        raise unsure(layout, "The column between head and tail is empty.")
    if not ends and len(filled) == 2 and (relation is not None or layout.names is None or header):
        return filled[0], filled[1]
    if not ends and len(filled) == 3 and relation is None:
        named_middle = filled[1] in headers.find_all(layout.names or (), headers.RELATION)
        if layout.names is None or named_middle or header:
            return filled[0], filled[2]
    raise unsure(layout, "It is not evident which columns are head and tail.")


def _find_relation(layout: Layout, head: int, tail: int, *, ends_chosen: bool) -> int | None:
    names = layout.names or ()
    others = [i for i in range(layout.width) if i not in (head, tail)]
    directions = headers.find_all(names, headers.DIRECTION)
    # Rows of nodes may come first, and say nothing of which columns the edges fill.
    edges = replace(layout, rows=[row for row in layout.rows if any(row.cells[head : head + 1])])
    left = [
        i
        for i in others
        if not edges.rows or set(map(str.lower, edges.values(i))) - set(DIRECTIONS if i in directions else ())
    ]
    sure = [i for i in headers.find_all(names, headers.RELATION) if i in others]
    # An empty column called "relation" is a fault to report, not a graph without relations.
    if sure := [i for i in sure if i in left] or [i for i in sure if i not in directions]:
        return sure[0]
    maybe = [i for i in headers.find_all(names, headers.MAYBE_RELATION) if i in left]
    known = headers.find_all(names, headers.ATTRIBUTES + headers.NEGATION + headers.DIRECTION)
    unknown = [i for i in left if i not in known and (not names or names[i])]
    if len(maybe) == 1:
        return maybe[0]
    if len(left) == len(unknown) == 1:
        between = min(head, tail) < left[0] < max(head, tail)
        if between or (ends_chosen and not names and not _is_numeric(layout.values(left[0]))):
            return left[0]
    if not maybe and (ends_chosen or not unknown):
        return None
    raise unsure(layout, "It is not evident which column is the relation.")
