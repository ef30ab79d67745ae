"""One rule for choosing among a workbook's sheets, an archive's files and the lists in JSON."""

import re
from collections.abc import Callable

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.source import Hints
from kgserve.files.table import Table
from kgserve.spelling import option

_HEADER_ROWS = 5


def choose_table(tables: dict[str, Table], hints: Hints, *, edges: bool) -> tuple[Table, dict[str, Table]]:
    """The table of edges, or of nodes, and the others."""
    if not tables:
        raise InvalidInput("The file holds no table, and no list of records.")
    if hints.sheet is not None and list(tables) != [""]:
        found = [name for name in tables if is_called(name, hints.sheet)]
        if not found:
            raise InvalidInput(f"There is no sheet {hints.sheet!r}. {_choose_among(list(tables))}")
    else:
        found = list(tables)
    chosen = {headers.plain(each) for each in hints.columns if each and not each.isdecimal()}
    # Each test narrows the choice, unless no table passes it. A sheet of notes has one column.
    tests: list[Callable[[str], bool]] = [
        lambda name: any(len(row.cells) > 1 for row in tables[name].peek()),
        lambda name: any(chosen <= set(map(headers.plain, row)) for row in _headers(tables[name])),
        lambda name: has_ends(tables[name]) == edges,
        lambda name: holds_nodes(name) != edges,
        lambda name: name.rpartition("/")[2] in headers.EDGE_TABLES and _is_outermost(name, found),
        # Two tables side by side that have a head and a tail are both edges, whatever they are called.
        lambda name: not has_ends(tables[name]) and _has_word(name, headers.EDGE_TABLES) == edges,
        lambda name: _has_word(name, ["data", "rows", "records"]) and not has_ends(tables[name]),
    ]
    for test in tests:
        if len(found) > 1:
            found = list(filter(test, found)) or found
    if len(found) > 1:
        raise InvalidInput(f"The file holds several tables. {_choose_among(found)}")
    return tables[found[0]], {name: table for name, table in tables.items() if name != found[0]}


def is_called(name: str, wanted: str) -> bool:
    """Folders, outer keys and extensions may be left out."""
    return bool(re.search(rf"(^|[/.]){re.escape(wanted.strip().casefold())}($|[/.])", name.casefold()))


def holds_nodes(name: str) -> bool:
    return _has_word(name, headers.NODE_TABLES)


def has_ends(table: Table) -> bool:
    return any(map(headers.find_ends, _headers(table)))


def _is_outermost(name: str, names: list[str]) -> bool:
    return all(other.count("/") > name.count("/") for other in names if other != name)


def _headers(table: Table) -> list[list[str]]:
    rows = table.peek()[:_HEADER_ROWS]
    return [list(row.cells) for row in rows] if table.names is None else [table.names]


def _has_word(name: str, words: list[str]) -> bool:
    return not set(re.findall(r"[a-z]+", " ".join(headers.words_in(name.rpartition("/")[2])))).isdisjoint(
        words
    )


def _choose_among(names: list[str]) -> str:
    return f"Choose one of {', '.join(map(repr, names[:40]))} with the option {option('sheet')}."
