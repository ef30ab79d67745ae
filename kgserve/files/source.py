"""A file's bytes, held to the limits and decoded."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

from kgserve.errors import InvalidInput, KgserveError, TooLarge
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import option

# Small enough that no step on one chunk holds the GIL for more than a few milliseconds.
CHUNK_BYTES = 2**21
MAX_LINE_LENGTH = 2**23
# Room for headers, comments and blank lines, so that only the exact count refuses a file near the limit.
_SPARE_LINES = 10_000
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Python's other codecs, such as zlib and punycode, are not character sets.
_CHARACTER_SETS = re.compile(r"utf-(8|16|32)|ascii|cp|iso|mac|gb|big5|euc|shift|koi8")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of a file. `columns` are those that were chosen, by name or position."""

    filename: str | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_incomplete: bool = False
    columns: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class Source:
    """An uncompressed file, and the name that its user gave it."""

    path: Path
    name: str
    hints: Hints
    limits: FileLimits

    @property
    def extension(self) -> str:
        return PurePath(self.name.lower()).suffix.removeprefix(".")

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    def text(self) -> Iterator[str]:
        start = next(self.chunks(), b"")
        given = _character_set(self.hints.encoding or "utf-8")
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), given)
        decoder = codecs.getincrementaldecoder(encoding)()
        line = 1
        try:
            for chunk in self.chunks():
                text = decoder.decode(chunk)
                yield text
                line += text.count("\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise InvalidInput(
                f"Line {line} is not {encoding} text. Save the file as UTF-8, or name its encoding, "
                f"such as {option('encoding', 'cp1252')} for Western European Windows."
            ) from None

    def blocks(self) -> Iterator[str]:
        """The text in pieces that end where a line does."""
        rest = ""
        for text in self.text():
            rest += text
            # A final CR may be the first half of a CRLF.
            end = max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1
            if end:
                yield rest[:end]
                rest = rest[end:]
            if len(rest) > MAX_LINE_LENGTH:
                raise TooLarge(f"A line is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
        if rest:
            yield rest + "\n"

    def check_document_size(self, what: str) -> None:
        """Refuse a file that is too large to be parsed whole."""
        enforce(self.limits, "max_document_bytes", self.path.stat().st_size, f"bytes of {what}")

    def check_line_count(self) -> None:
        """Refuse a file of one row a line that has too many, before any of them takes memory."""
        if self.path.stat().st_size > self.limits.max_triples:
            lines = sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in self.chunks())
            enforce(self.limits, "max_triples", lines - _SPARE_LINES, "lines")


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Where several files are read, a refusal says which."""
    try:
        yield
    except KgserveError as error:
        raise type(error)(f"{name}: {error}") from None


def _character_set(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        name = ""
    if not _CHARACTER_SETS.match(name):
        raise InvalidInput(f"Unknown encoding {encoding!r}. Examples: utf-8, utf-16-le, cp1252, shift_jis.")
    return name
