"""A file's bytes: unpacked, held to the limits and decoded."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from kgserve.errors import InvalidInput, KgserveError, TooLarge
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import option

# Small enough that no step on one chunk holds the GIL for more than a few milliseconds.
CHUNK_BYTES = 2**21
MAX_LINE_LENGTH = 2**23
# Room for headers, comments and blank lines, so that only the exact count refuses a file near the limit.
_SPARE_LINES = 10_000
# Real graphs shrink far less than this. The ratio stops a bomb long before the limit on bytes would.
_MAX_RATIO = 100
_ANY_RATIO_BYTES = 2**27
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Python's other codecs, such as zlib and punycode, are not character sets.
_CHARACTER_SETS = re.compile(r"utf-(8|16|32)|ascii|cp|iso|mac|gb|big5|euc|shift|koi8")


@dataclass(frozen=True)
class Source:
    """An uncompressed file, and the lower-case extension that its user gave it."""

    path: Path
    extension: str
    encoding: str
    limits: FileLimits

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    def text(self) -> Iterator[str]:
        start = next(self.chunks(), b"")
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), self.encoding)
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

    def check_line_count(self) -> None:
        """Refuse a file of one row a line that has too many, before any of them takes memory."""
        if self.path.stat().st_size > self.limits.max_triples:
            lines = sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in self.chunks())
            enforce(self.limits, "max_triples", lines - _SPARE_LINES, "lines")


@contextmanager
def open_source(
    path: Path, filename: str | None, encoding: str | None, limits: FileLimits
) -> Iterator[Source]:
    extension = PurePath((filename or path.name).lower().removesuffix(".gz")).suffix.removeprefix(".")
    encoding = _character_set(encoding or "utf-8")
    enforce(limits, "max_upload_bytes", path.stat().st_size, "bytes in the file")
    with ExitStack() as stack:

        def copied(copy: Callable[[Path, Path, FileLimits], None]) -> Path:
            target = Path(stack.enter_context(TemporaryDirectory(prefix="kgserve-")), "copy")
            copy(path, target, limits)
            return target

        if not path.is_file():  # A pipe can be read only once.
            path = copied(_drain)
        with path.open("rb") as file:
            if file.read(2) == b"\x1f\x8b":
                path = copied(_gunzip)
        yield Source(path, extension, encoding, limits)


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


def _drain(path: Path, target: Path, limits: FileLimits) -> None:
    with path.open("rb") as pipe, target.open("wb") as file:
        while file.write(pipe.read(CHUNK_BYTES)):
            enforce(limits, "max_upload_bytes", file.tell(), "bytes in the file")


def _gunzip(path: Path, target: Path, limits: FileLimits) -> None:
    plausible = max(path.stat().st_size * _MAX_RATIO, _ANY_RATIO_BYTES)
    try:
        with gzip.open(path) as packed, target.open("wb") as unpacked:
            while chunk := packed.read(CHUNK_BYTES):
                if packed.tell() > plausible:
                    raise TooLarge(
                        f"The gzip file unpacks to over {_MAX_RATIO} times its size, which is the limit."
                    )
                enforce(limits, "max_upload_bytes", packed.tell(), "bytes in the file once unpacked")
                unpacked.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInput(f"The gzip file is damaged or cut short: {error}.") from None
