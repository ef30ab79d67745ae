"""JSON and JSON Lines, one record at a time. Polars is no faster here, and respells numbers."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files.source import MAX_LINE_LENGTH, Source
from kgserve.files.table import LIST, Table, check_width, in_batches

# The members of a document that hold its rows, and those that wrap such a member.
_ROW_KEYS = (
    "triples",
    "edges",
    "links",
    "relationships",
    "facts",
    "labels",
    "rows",
    "records",
    "data",
    "bindings",
)
_WRAPPER_KEYS = ("graph", "elements", "results")
_DOCUMENT = re.compile(
    rf'\[\s*[\[{{\]]|\{{[ \t]*[\r\n]|\{{.*"(?:{"|".join(_ROW_KEYS)}|nodes)"\s*:\s*\[\s*[\[{{]', re.IGNORECASE
)
_SPACE = re.compile(r"\s*")
# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json(source: Source) -> Table:
    start = next(source.text(), "").lstrip()
    # One value that fills the first of several lines starts JSON Lines, whatever it holds.
    several = re.match(r"[\[{].*[\]}][ \t]*[\r\n]\s*[\[{]", start)
    lines = bool(several) or not _DOCUMENT.match(start)
    if lines:
        source.check_line_count()
    scanner = _Scanner(source.text())
    table = Table("JSON Lines" if lines else "JSON", iter(()), unit="Line" if lines else "Record")
    records = _lines(scanner) if lines else enumerate(_document(scanner), 1)
    table.batches = in_batches(_rows(records, table))
    return table


class _Scanner:
    """Steps through JSON text, holding little more than the value at hand."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._text, self._position = chunks, "", 0
        self._line, self._counted = 1, 0

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._position):
                self._position = space.end()
            if self._position < len(self._text) or not self._extend():
                return self._text[self._position : self._position + 1]

    def take(self, expected: str) -> str:
        character = self.peek()
        if not character or character not in expected:
            raise self.error(f"expected {' or '.join(map(repr, expected))}")
        self._position += 1
        return character

    def value(self) -> Any:
        """The value that starts at the character last peeked at."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # An error far from the end of the text at hand does not come from cutting it there.
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut and self._extend()):
                    self._position = error.pos
                    raise self.error(error.msg) from None
            except RecursionError:
                raise self.error("nested too deeply") from None
            else:
                if end < len(self._text) - 2 or not self._extend():
                    self._position = end
                    return value

    def members(self, brackets: str) -> Iterator[None]:
        """Stop at the start of each member of an array or object, for the caller to consume."""
        self.take(brackets[0])
        if self.peek() == brackets[1]:
            self.take(brackets[1])
            return
        yield
        while self.take("," + brackets[1]) == ",":
            self.peek()
            yield

    def error(self, problem: str) -> InvalidInput:
        return InvalidInput(f"Line {self.line()} is not valid JSON: {problem}.")

    def _extend(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is None:
            return False
        if len(self._text) - self._position > MAX_LINE_LENGTH:
            raise TooLarge(f"Line {self.line()} has a record longer than {MAX_LINE_LENGTH:,} characters.")
        self.line()
        self._text, self._position, self._counted = self._text[self._position :] + chunk, 0, 0
        return True


def _lines(scanner: _Scanner) -> Iterator[tuple[int, Any]]:
    while scanner.peek():
        yield scanner.line(), scanner.value()


def _document(scanner: _Scanner) -> Iterator[Any]:
    if scanner.peek() == "[":
        yield from (scanner.value() for _ in scanner.members("[]"))
    else:
        found: list[str] = []
        yield from _members(scanner, found, depth=0)
        if not found:
            raise InvalidInput(
                f"The JSON object needs its rows in a list named one of: {', '.join(_ROW_KEYS)}."
            )
    if scanner.peek():
        raise scanner.error("more follows the end of the document")


def _members(scanner: _Scanner, found: list[str], depth: int) -> Iterator[Any]:
    undirected = False
    for _ in scanner.members("{}"):
        key = str(scanner.value()).lower()
        scanner.take(":")
        start = scanner.peek()
        if start == "[" and key in _ROW_KEYS:
            if found:
                raise InvalidInput(f"The JSON has rows under both {found[0]!r} and {key!r}. Keep one list.")
            found.append(key)
            for _ in scanner.members("[]"):
                record = scanner.value()
                yield {"directed": False, **record} if undirected and isinstance(record, dict) else record
        elif start == "[":
            for _ in scanner.members("[]"):
                scanner.value()
        elif start == "{" and key in _WRAPPER_KEYS + _ROW_KEYS and depth < 3:
            yield from _members(scanner, found, depth + 1)
        elif scanner.value() is False and key == "directed":
            undirected = True


def _rows(records: Iterator[tuple[int, Any]], table: Table) -> Iterator[tuple[int, list[str]]]:
    positions: dict[str, int] = {}
    kind = None
    for line, record in records:
        kind = kind or (dict if isinstance(record, dict) else list)
        if not isinstance(record, kind):
            raise InvalidInput(f"{table.unit} {line} must be a JSON {'object' if kind is dict else 'array'}.")
        if isinstance(record, list):
            yield line, [_text(value) for value in record]
            continue
        cells = [""] * len(positions)
        pending = [("", record)]
        for prefix, members in pending:
            for key, value in members.items():
                if type(value) is dict:
                    pending.append((f"{prefix}{key[:200]}."[-200:], value))
                    continue
                if (position := positions.get(prefix + key)) is None:
                    position = positions[prefix + key] = len(cells)
                    check_width(len(positions))
                    cells.append("")
                    table.names = [name.encode(errors="replace").decode() for name in positions]
                cells[position] = value if type(value) is str else _text(value)
        yield line, cells


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return LIST
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
