"""Which columns are head, relation and tail. Names suggest them, and values must bear that out."""

import re
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from kgserve.files import headers
from kgserve.files.first_row import ENOUGH_ROWS, find_edge_layout
from kgserve.files.layout import Layout
from kgserve.files.table import Table
from kgserve.files.values import DATE, NUMBER, TERM_KINDS, look_of, repeats

# What a column called "type" may say of an edge without naming its relation.
EDGE_KINDS = ("directed", "undirected", "relationship", "edge")
_ORDER_SAMPLE = 20_000
# Files whose third column is a weight, if it is a number.
_EDGE_LIST = re.compile(r"(?i)weighted|\.(edgelist|edges|ncol|mtx)$")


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
    weights = all(map(NUMBER.fullmatch, tails)) and (
        many and _overlap(heads, middle) > max(0.5, 1.5 * _overlap(heads, tails))
        if numbered
        else not middle.isdisjoint(heads)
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
    spans = [pair for pair in pairs if _is_span(layout, *pair)]
    filled = [i for i in range(layout.start, layout.width) if layout.values(i) and i != relation]
    if len(filled) > 3:
        aside = {*headers.find_all(names, [*headers.ATTRIBUTES, ""]), *(i for pair in spans for i in pair)}
        filled = [i for i in filled if i not in aside and look_of(layout.values(i)) != "measure"]
    named = [i for i in headers.find_all(names, headers.RELATION) if i in filled][:1]
    if len(ends := [pair for pair in pairs if pair not in spans] or pairs) == 1:
        about_ends = {i for end in ends[0] for i in (end, *headers.beside(names, end).values())}
        rivals = [i for i in filled if i not in about_ends and headers.plain(names[i]) not in headers.KNOWN]
        # Numbered nodes may be in order too, so numbers give way only to other columns of names.
        named_rivals = sum(look_of(layout.values(i)) in ("words", "codes") for i in rivals)
        dated = bool(DATE.fullmatch("".join(layout.values(ends[0][0])[:1])))
        if ends[0] not in spans or not (named_rivals >= 2 or (dated and layout.width > 3)):
            return ends[0]
    elif ends:
        filled = []
    if not names and len(filled) == 2 == filled[1] - filled[0] and relation is None:
        raise layout.unsure("The column between head and tail is empty.")
    if len(filled) == 2 and (relation is not None or layout.width == 2 + layout.start or not names or header):
        known = any(headers.plain(name) in headers.KNOWN for name in names)
        if relation is not None or header or not (known or (layout.table.names and names)):
            return filled[0], filled[1]
    if len(filled) == 3 and relation is None:
        rest = [i for i in filled if i not in (named or filled[1:2])]
        of_nodes = set(rest) & set(headers.find_all(names, ["id", *headers.LABEL, *headers.TYPE]))
        maybe = bool(names) and headers.words_in(names[filled[1]])[-1:] == ["type"] and not of_nodes
        if not names or header or named == filled[1:2] or maybe or (named and not of_nodes):
            return rest[0], rest[1]
    raise layout.unsure("It is not evident which columns are head and tail.")


def _is_span(layout: Layout, first: int, last: int) -> bool:
    """Whether columns such as `start` and `end` hold dates, or numbers of which the second is never less."""
    name = headers.plain(layout.title(first))
    if not any(name == start for start, _ in headers.SPANS) or not (starts := layout.values(first)):
        return False
    pairs = [(row.cells[first], row.cells[last]) for row in layout.rows if len(row.cells) > max(first, last)]
    rising = all((len(start), start) <= (len(end), end) for start, end in pairs if end.isdecimal())
    return all(map(DATE.fullmatch, starts)) or (all(map(NUMBER.fullmatch, starts)) and rising)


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
    inner = [headers.unwrapped(name).rpartition(".")[2] for name in names]
    maybe = [i for i in headers.find_all(names, headers.MAYBE_RELATION) if i in left]
    maybe = maybe or [
        i for i in headers.find_all(inner, headers.RELATION + headers.MAYBE_RELATION) if i in left
    ]
    varied = [i for i in left if len(set(values[i])) > 1]
    maybe = [i for i in maybe if i in varied] or maybe
    known = headers.find_all(inner, headers.ATTRIBUTES + headers.NEGATION + headers.DIRECTION)
    unknown = [i for i in left if i not in known + maybe and (not names or names[i])]
    between = [i for i in unknown if min(head, tail) < i < max(head, tail)]
    if len(between) == 1 and (len(left) == 1 or look_of(values[between[0]]) != "measure"):
        unknown = [i for i in unknown if i in between or _may_be_relation(layout, i)]
        if len(unknown) == 1 and (not maybe or (between[0] in varied and maybe[0] not in varied)):
            return between[0]
    unknown = [i for i in unknown if _may_be_relation(layout, i)]
    if len(maybe) == 1:
        rivals = [i for i in unknown if i in varied and "." not in names[i] and repeats(values[i])]
        # A name such as ":TYPE" is a graph database's own.
        if not names[maybe[0]][0].isalpha() or not (rivals and (maybe[0] not in varied or between)):
            return maybe[0]
    last = [i for i in headers.find_all(names, headers.LAST_RELATION) if i in left]
    last = [i for i in last if look_of(values[i]) == "words" and (repeats(values[i]) or names[i] != "id")]
    if not maybe and last and set(unknown) <= set(last):
        return last[0]
    if len(left) == 1 and ends_chosen and not names and look_of(values[left[0]]) not in ("whole", "measure"):
        return left[0]
    if not maybe and (ends_chosen or not unknown):
        return None
    raise layout.unsure("It is not evident which column is the relation.")


def _may_be_relation(layout: Layout, position: int) -> bool:
    values = layout.values(position)
    look, repeated = look_of(values), len(set(values)) < len(values)
    named_as_code = re.search(r"(id|idx|type|class|code)$", headers.plain(layout.title(position)))
    return look == "words" or (look == "whole" and repeated and ("0" in values or bool(named_as_code)))
