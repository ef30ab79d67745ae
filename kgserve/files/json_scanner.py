"""JSON text, one value at a time. Polars is no faster here, and respells numbers."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files.source import MAX_LINE_LENGTH

_SPACE = re.compile(r"\s*")
# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Scanner:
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
        """The value that starts at the character last peeked at. If it is refused, no step is taken."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # An error far from the end of the text at hand does not come from cutting it there.
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut and self._extend()):
                    raise self.error(error.msg, self._text.count("\n", self._position, error.pos)) from None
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

    def skip_line(self) -> None:
        while (end := self._text.find("\n", self._position)) < 0 and self._extend():
            pass
        self._position = len(self._text) if end < 0 else end

    def error(self, problem: str, lines_on: int = 0) -> InvalidInput:
        return InvalidInput(f"Line {self.line() + lines_on} is not valid JSON: {problem}.")

    def _extend(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is None:
            return False
        if len(self._text) - self._position > MAX_LINE_LENGTH:
            self._chunks = chain([chunk], self._chunks)
            raise TooLarge(f"Line {self.line()} has a record longer than {MAX_LINE_LENGTH:,} characters.")
        self.line()
        self._text, self._position, self._counted = self._text[self._position :] + chunk, 0, 0
        return True
