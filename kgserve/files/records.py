"""The lists of records in JSON or JSON Lines, each as a table, wherever they stand."""

import json
from typing import Any

import polars as pl

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files import headers
from kgserve.files.json_scanner import Scanner
from kgserve.files.json_shapes import Keys, is_nested, keyed_rows, wraps_edges
from kgserve.files.source import Source
from kgserve.files.table import ITEM, LIST, Table, check_width, in_batches, skip_hint
from kgserve.files.values import NUMBER
from kgserve.limits import enforce

_MAX_LISTS = 1000
_MAX_LONG_DEPTH = 8
_PENDING_ROWS = 5000
# A longer list of numbers is a vector, which is no attribute.
_MOST_NUMBERS = 16


def read_json(source: Source) -> dict[str, Table]:
    scanner, lists = Scanner(source.text()), RecordLists(source, "JSON")
    try:
        scanner.peek()
        line, first = scanner.line(), _load(scanner, lists, ())
        if not scanner.peek():
            lists.search(first, ())
            return lists.tables()
        source.check_line_count()
        lists.format, lists.line = "JSON Lines", line
        lists.add(first, ())
        while scanner.peek():
            lists.line = scanner.line()
            try:
                lists.add(_load(scanner, lists, ()), ())
            except InvalidInput as error:
                if not source.hints.skip_incomplete:
                    raise InvalidInput(f"{error} {skip_hint()}") from None
                scanner.skip_line()
                lists.broken += 1
    except RecursionError:
        raise scanner.error("nested too deeply") from None
    return lists.tables()


def _load(scanner: Scanner, lists: "RecordLists", path: Keys, depth: int = 0) -> Any:
    """The next value. If it is too long to hold, it comes without the records of its long lists."""
    try:
        return scanner.value()
    except TooLarge:
        if scanner.peek() not in "[{" or depth > _MAX_LONG_DEPTH:
            raise
    kept: dict[Any, Any] = {}
    brackets = "[]" if scanner.peek() == "[" else "{}"
    for position, _ in enumerate(scanner.members(brackets)):
        if brackets == "{}":
            key = str(scanner.value())
            scanner.take(":")
            scanner.peek()
            kept[key] = _load(scanner, lists, (*path, key), depth + 1)
        elif isinstance(value := _load(scanner, lists, path, depth + 1), dict | list):
            lists.add(value, path)
        else:
            kept[position] = value
        enforce(lists.source.limits, "max_triples", len(kept), "values")
    return kept if brackets == "{}" else list(kept.values())


class _Rows:
    """The rows found under one path. `positions` gives each key its column; arrays have none."""

    def __init__(self, kind: type) -> None:
        self.kind, self.count = kind, 0
        self.positions: dict[str, int] = {}
        self.pending: list[tuple[int, list[str]]] = []
        self.batches: list[pl.DataFrame] = []

    def cells(self, record: Any) -> list[str]:
        if self.kind is list:
            return [_text(value) for value in record]
        cells = [""] * len(self.positions)
        pending = [("", record)]
        for prefix, members in pending:
            for key, value in members.items():
                if type(value) is list and value and all(type(each) is dict for each in value):
                    value = _by_key(value)
                if type(value) is dict:
                    pending.append((f"{prefix}{key[:200]}."[-200:], value))
                    continue
                if (position := self.positions.get(prefix + key)) is None:
                    position = self.positions[prefix + key] = len(cells)
                    check_width(len(self.positions))
                    cells.append("")
                cells[position] = value if type(value) is str else _text(value)
        return cells

    def flush(self) -> int:
        """The size of the rows that were pending."""
        batches, self.pending = list(in_batches(self.pending)), []
        self.batches += batches
        return sum(int(batch.estimated_size()) for batch in batches)


class RecordLists:
    """Gathers rows by the keys that lead to them."""

    def __init__(self, source: Source, format: str) -> None:
        self.source, self.format = source, format
        self.line, self.broken, self._size = 0, 0, 0
        self._lists: dict[Keys, _Rows] = {}
        self._columns: dict[Keys, list[str]] = {}
        self._undirected: list[Keys] = []
        self._chosen = {headers.plain(each.partition(".")[0]) for each in source.hints.columns if each}

    def tables(self) -> dict[str, Table]:
        tables = {}
        for path, rows in self._lists.items():
            rows.flush()
            names = list(rows.positions) if rows.kind is dict else self._columns.get(path[:-1])
            table = tables["/".join(path)] = Table(self.format, iter(rows.batches))
            table.names = names and [name.encode(errors="replace").decode() for name in names]
            table.unit = "Line" if self.line else "Record"
            table.undirected = any(path[: len(each)] == each for each in self._undirected)
            table.set_aside["incomplete"] += self.broken
        return tables

    def add(self, member: Any, path: Keys) -> None:
        """Take a member of a list."""
        if type(member) is dict and wraps_edges(member, self._chosen):
            self._search_members(member, path, in_list=True)
        else:
            self.add_row(member, path)

    def add_row(self, record: Any, path: Keys) -> None:
        if (rows := self._lists.get(path)) is None:
            if len(self._lists) >= _MAX_LISTS:
                raise TooLarge(f"Too many different lists in the JSON: the limit is {_MAX_LISTS:,}.")
            rows = self._lists[path] = _Rows(dict if type(record) is dict else list)
        rows.count += 1
        if type(record) is not rows.kind:
            if not self.source.hints.skip_incomplete:
                place = f"Line {self.line}" if self.line else f"Record {rows.count} {'/'.join(path)}".strip()
                raise InvalidInput(f"{place} must be a JSON {'object' if rows.kind is dict else 'array'}.")
            self.broken += 1
            return
        rows.pending.append((self.line or rows.count, rows.cells(record)))
        if len(rows.pending) >= _PENDING_ROWS:
            self._size += rows.flush()
            enforce(self.source.limits, "max_triples", rows.count, "rows")
            enforce(self.source.limits, "max_upload_bytes", self._size, "bytes in the file once unpacked")

    def search(self, value: Any, path: Keys) -> None:
        """Take a value that is no member of a list."""
        if type(value) is list and value:
            # Plain values alone are a row only if they are the whole file.
            for member in value if any(map(is_nested, value)) else [value] * (not path):
                self.add(member, path)
        elif type(value) is dict and value:
            if (rows := keyed_rows(value, path)) is None:
                self._search_members(value, path, in_list=False)
            for row in rows or ():
                self.add_row(row, path)

    def _search_members(self, members: dict[str, Any], path: Keys, *, in_list: bool) -> None:
        if members.get("directed") is False and path not in self._undirected:
            self._undirected.append(path)
        if type(names := members.get("columns")) is list and not any(map(is_nested, names)):
            self._columns[path] = [_text(name) for name in names]
        for key, value in members.items():
            (self.add if in_list and type(value) is dict else self.search)(value, (*path, key[:200]))


def _by_key(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record.items():
            columns.setdefault(key, []).append(value)
    return columns


def _text(value: Any) -> str:
    if type(value) is list:
        items = [_text(each) for each in value if not is_nested(each)]
        if len(value) == len(items) < 2:
            return "".join(items)
        vector = len(items) > _MOST_NUMBERS and all(map(NUMBER.fullmatch, items))
        return LIST if vector else ITEM.join([LIST, *items])
    return (
        ""
        if value is None
        else value
        if type(value) is str
        else LIST
        if type(value) is dict
        else json.dumps(value)
    )
