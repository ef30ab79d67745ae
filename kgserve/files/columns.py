"""Which columns are head, relation and tail. Names suggest them, and values must bear that out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from kgserve.files import headers
from kgserve.files.first_row import QUERY_COLUMN, find_edge_layout
from kgserve.files.layout import Layout
from kgserve.files.table import Table
from kgserve.files.values import DATE, ENOUGH_ROWS, NUMBER, TERM_KINDS, look_of, repeats

# What a column called "type" may say of an edge without naming its relation.
EDGE_KINDS = ("directed", "undirected", "relationship", "edge")
_ORDER_SAMPLE = 20_000
# Files whose third column is a weight, if it is a number.
_EDGE_LIST = re.compile(r"(?i)weighted|\.(edgelist|edges|ncol)$")


class Choice(NamedTuple):
    """The user's options: each a column's name or its position from 1."""

    head: str | None = None
    relation: str | None = None
    tail: str | None = None


class Columns(NamedTuple):
    """Positions from 0. Without a relation column, the graph has one relation."""

    head: int
    relation: int | None
    tail: int


def find_columns(table: Table, choice: Choice, header: bool | None) -> tuple[Layout, Columns]:
    layout = find_edge_layout(table, choice, header)
    if layout.names is None and not any(choice) and _is_weighted(layout):
        return layout, Columns(0, None, 1)
    head, relation, tail = (layout.position(option) if option else None for option in choice)
    if head is None or tail is None:
        usual_head, usual_tail = _find_ends(layout, relation, header)
        head, tail = usual_head if head is None else head, usual_tail if tail is None else tail
    if relation is None:
        # Rows of nodes may come first, and say nothing of which columns the edges fill.
        start = layout.above[-1].line if layout.above else 0
        edges = replace(layout, rows=[row for row in table.peek(having=head) if row.line > start])
        relation = _find_relation(edges, head, tail, ends_chosen=bool(choice.head and choice.tail))
    if len({head, relation, tail}) < 3:
        raise layout.unsure("Head, relation and tail must be different columns.")
    return layout, Columns(head, relation, tail)


def check_order(layout: Layout, columns: Columns, triples: pl.DataFrame) -> None:
    """Refuse three unnamed columns if the middle one behaves like entities and an outer one does not."""
    names = layout.names or ()
    if columns.relation is None or headers.find_ends(names) or headers.find_all(names, headers.RELATION):
        return
    sample = triples.sample(min(len(triples), _ORDER_SAMPLE), seed=0)
    heads, middle, tails = (set(sample[column].unique()) for column in ("head", "relation", "tail"))
    many, numbered = len(sample) >= ENOUGH_ROWS, all(map(NUMBER.fullmatch, middle))
    # Numbered relations coincide with numbered entities by chance.
    telling = many or not numbered or any("." in name for name in tails)
    alike = _overlap(heads, middle) > max(0.5, 1.5 * _overlap(heads, tails))
    outnumbered = 2 * len(tails) <= min(len(heads), len(middle))
    weights = all(map(NUMBER.fullmatch, tails)) and (
        many and (alike or outnumbered) if numbered else not middle.isdisjoint(heads)
    )
    for position, suspect, other in ((columns.head, heads, tails), (columns.tail, tails, heads)):
        shared, last = len(middle & other), suspect is tails
        linked = shared >= max(2, len(middle) / 4, len(other) / 4) and suspect.isdisjoint(middle | other)
        # A few heads with many attributes each are an ordinary graph.
        few = 5 * len(suspect) <= min(len(middle), len(other)) and (last or 2 * shared >= len(middle))
        if (telling and linked) or (many and few) or (last and weights):
            raise layout.unsure(
                f"Column {columns.relation + 1} looks like entities, "
                f"and column {position + 1} like a relation or weight."
            )


def _overlap(some: set[str], others: set[str]) -> float:
    return len(some & others) / len(some | others)


def _is_weighted(layout: Layout) -> bool:
    """Numbers alone cannot tell weighted edges from triples, but the file's name or its comments can."""
    said = [layout.table.filename, *(" ".join(row.cells) for row in layout.above)]
    weights = layout.width > 2 and all(map(NUMBER.fullmatch, layout.values(2)))
    alike = len({look_of(layout.values(i)) == "whole" for i in (0, 1)}) == 1
    return weights and alike and any(_EDGE_LIST.search(text.replace("unweighted", "")) for text in said)


def _find_ends(layout: Layout, relation: int | None, header: bool | None) -> tuple[int, int]:
    names = layout.names or ()
    pairs = headers.find_ends(names)
    spans = [pair for pair in pairs if _is_span(layout, *pair, rivalled=len(pairs) > 1)]
    if len(ends := [pair for pair in pairs if pair not in spans]) == 1:
        return ends[0]
    filled = [i for i in range(layout.start, layout.width) if layout.values(i) and i != relation and not ends]
    if len(filled) > 3:
        aside = {*headers.find_all(names, [*headers.ATTRIBUTES, ""]), *(i for pair in spans for i in pair)}
        aside |= {i for i in filled if TERM_KINDS.issuperset(layout.values(i)) or ":lang" in layout.title(i)}
        filled = [i for i in filled if i not in aside and look_of(layout.values(i)) != "measure"]
    # Where the names say nothing, columns are taken in their order only if the user or a query set that order.
    in_order = not names or header or all(map(QUERY_COLUMN.fullmatch, names))
    if not names and len(filled) == 2 == filled[1] - filled[0] and relation is None:
        raise layout.unsure("The column between head and tail is empty.")
    if len(filled) == 2 and (relation is not None or in_order):
        return filled[0], filled[1]
    if len(filled) == 3 and relation is None:
        named = [i for i in headers.find_all(names, headers.RELATION) if i in filled][:1]
        head, tail = (i for i in filled if i not in (named or filled[1:2]))
        of_nodes = {head, tail} & set(headers.find_all(names, ["id", *headers.LABEL, *headers.TYPE]))
        if in_order or named == filled[1:2] or (named and not of_nodes):
            return head, tail
    raise layout.unsure("It is not evident which columns are head and tail.")


def _is_span(layout: Layout, first: int, last: int, *, rivalled: bool) -> bool:
    """Whether columns such as `start` and `end` say when something holds, not what it links."""
    names, words = layout.names or (), headers.words_in(layout.title(first))
    layout = replace(layout, rows=[row for row in layout.rows if any(row.cells[first : first + 1])])
    if not layout.rows or not any(words == [start] for start, _ in headers.SPANS):
        return False
    if all(map(DATE.fullmatch, starts := layout.values(first))):
        return layout.width > 3
    pairs = [(row.cells[first], row.cells[last]) for row in layout.rows if len(row.cells) > last]
    rising = all((len(start), start) <= (len(end), end) for start, end in pairs if end.isdecimal())
    # Numbered nodes may be in order too, so numbers give way only to two other columns of names.
    taken = {first, last, *(i for end in (first, last) for i in headers.beside(names, end).values())}
    taken.update(headers.find_all(names, headers.ATTRIBUTES + headers.RELATION + headers.MAYBE_RELATION))
    rivals = sum(look_of(layout.values(i)) in ("words", "codes") for i in set(range(layout.width)) - taken)
    return rising and all(map(NUMBER.fullmatch, starts)) and (rivalled or rivals >= 2)


def _find_relation(layout: Layout, head: int, tail: int, *, ends_chosen: bool) -> int | None:
    names = layout.names or ()
    values = {i: layout.values(i) for i in range(layout.start, layout.width) if i not in (head, tail)}
    directions = headers.find_all(names, headers.DIRECTION)
    values = {i: each for i, each in values.items() if not each or not TERM_KINDS.issuperset(each)}
    left = [i for i in values if set(map(str.lower, values[i])) - set(EDGE_KINDS if i in directions else ())]
    sure = [i for i in headers.find_all(names, headers.RELATION) if i in values]
    # An empty column called "relation" is a fault to report, not a graph without relations.
    if sure := [i for i in sure if i in left] or [i for i in sure if i not in directions]:
        # Subject and object call for a predicate, and a column with many gaps is an optional one.
        wanted = "pred" if headers.plain(layout.title(head)).startswith("subj") else ""
        full = max(len(values[i]) for i in sure) / 2
        return min(
            sure, key=lambda i: (len(values[i]) < full, not headers.plain(names[i]).startswith(wanted))
        )
    about_ends = {i for end in (head, tail) for i in headers.beside(names, end).values()}
    left = [i for i in left if i not in about_ends]
    varied = [i for i in left if len(set(values[i])) > 1]
    inner = [headers.unwrapped(name).rpartition(".")[2] for name in names]

    def called(words: list[str], among: Sequence[str] = names) -> list[int]:
        return [i for i in headers.find_all(among, words) if i in left]

    maybe = called(headers.MAYBE_RELATION) or called(headers.RELATION + headers.MAYBE_RELATION, inner)
    maybe = [i for i in maybe if i in varied] or maybe
    known = maybe + called([*headers.ATTRIBUTES, *headers.NEGATION, *headers.DIRECTION, ""], inner)
    between = [i for i in left if i not in known and min(head, tail) < i < max(head, tail)]
    between = [i for i in between if len(left) == 1 or look_of(values[i]) != "measure"]
    last = [i for i in called(headers.LAST_RELATION) if look_of(values[i]) == "words"]
    last = [i for i in last if headers.plain(names[i]) != "id" or len(set(values[i])) < len(values[i])]
    unknown = [i for i in left if i not in known + last and (i in between or _may_be_relation(layout, i))]
    if len(maybe) == 1:
        rivals = [i for i in unknown + last if i in varied and "." not in names[i]]
        rivals = [i for i in rivals if i in between or (maybe[0] not in varied and repeats(values[i]))]
        # A name such as ":TYPE" is a graph database's own.
        if not rivals or not names[maybe[0]][0].isalpha():
            return maybe[0]
        if maybe[0] not in varied and rivals == between == unknown and len(rivals) == 1:
            return rivals[0]
    elif not maybe:
        if unknown == between and len(between) == 1:
            return between[0]
        if last and not unknown:
            return last[0]
        if (
            ends_chosen
            and not names
            and len(left) == 1
            and look_of(values[left[0]]) not in ("whole", "measure")
        ):
            return left[0]
        if ends_chosen or not unknown:
            return None
    raise layout.unsure("It is not evident which column is the relation.")


def _may_be_relation(layout: Layout, position: int) -> bool:
    values = layout.values(position)
    look, repeated = look_of(values), len(set(values)) < len(values)
    named_as_code = re.search(r"(id|idx|type|class|code)$", headers.plain(layout.title(position)))
    return look == "words" or (look == "whole" and repeated and ("0" in values or bool(named_as_code)))
