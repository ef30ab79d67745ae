"""Compressed files and archives, unpacked into a scratch folder within the limits."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from errno import EDQUOT, ENOSPC
from itertools import count
from pathlib import Path
from typing import Any

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files.source import CHUNK_BYTES, Source
from kgserve.limits import enforce

# Real graphs shrink far less than this. The ratio stops a bomb long before the limit on bytes would.
_MAX_RATIO = 100
_ANY_RATIO_BYTES = 2**27
_MAX_MEMBERS = 100
_NOT_DATA = re.compile(
    r"(?i)(^|/)(\.[^/]|__MACOSX|readme|licen[cs]e|citation|changelog)|\.(md|pdf|html?|png|jpe?g|svg|py|log|ya?ml)$"
)
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError)


def _open_zstd(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(str(path), compression="zstd")


_COMPRESSIONS: dict[bytes, tuple[str, Callable[[Path], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
    rb"\x28\xb5\x2f\xfd": ("zstd", _open_zstd),
}


class Unpacker:
    """All that comes out of one upload counts towards the same limits."""

    def __init__(self, folder: Path, upload: Source) -> None:
        self._paths = (folder / str(number) for number in count())
        self._limits, self._written = upload.limits, 0
        self._plausible = float("inf")
        if not upload.path.is_file():  # A pipe can be read only once.
            with upload.path.open("rb") as pipe:
                upload = replace(upload, path=self._copy(pipe, "piped"))
        size = upload.path.stat().st_size
        enforce(self._limits, "max_upload_bytes", size, "bytes in the file")
        self._plausible, self._written = max(size * _MAX_RATIO, _ANY_RATIO_BYTES), 0
        self.upload = self._decompressed(upload)

    def members(self) -> list[Source] | None:
        """The files of data in the upload, or None if it is no archive."""
        start, self._written = _start(self.upload), 0
        if start[257:262] == b"ustar" and b"\0" in start[:257]:
            with _undamaged("tar"), tarfile.open(self.upload.path, "r:") as tar:
                files = ((each.name if each.isfile() else "", each) for each in tar)
                return self._extract("tar", files, tar.extractfile)
        if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with _undamaged("zip or xlsx"), zipfile.ZipFile(self.upload.path) as archive:
                if {"[Content_Types].xml", "mimetype"}.isdisjoint(names := archive.namelist()):
                    return self._extract("zip", ((name, name) for name in names), archive.open)
        return None

    def rewritten(self, source: Source, text: str) -> Source:
        (path := next(self._paths)).write_text(text, encoding="utf-8-sig", newline="")
        return replace(source, path=path)

    def _extract(
        self, kind: str, files: Iterator[tuple[str, Any]], opener: Callable[[Any], Any]
    ) -> list[Source]:
        sources = []
        for number, (name, member) in enumerate(files):
            if number >= _MAX_MEMBERS:
                raise TooLarge(f"Too many files in the archive: the limit is {_MAX_MEMBERS}.")
            name = name.removeprefix("./").encode(errors="replace").decode()
            if name and not name.endswith("/") and not _NOT_DATA.search(name):
                with opener(member) as file:
                    sources.append(replace(self.upload, path=self._copy(file, kind), name=name))
        return [self._decompressed(source) for source in sources]

    def _decompressed(self, source: Source) -> Source:
        for magic, (kind, opener) in _COMPRESSIONS.items():
            if re.match(magic, _start(source)):
                with _undamaged(kind), opener(source.path) as file:
                    name = re.sub(r"(?i)\.(gz|bz2|xz|zstd?)$", "", source.name)
                    return replace(source, path=self._copy(file, kind), name=name)
        return source

    def _copy(self, file: Any, kind: str) -> Path:
        with (path := next(self._paths)).open("wb") as target:
            while chunk := file.read(CHUNK_BYTES):
                self._written += len(chunk)
                if self._written > self._plausible:
                    raise TooLarge(
                        f"The {kind} file unpacks to over {_MAX_RATIO} times its size, which is the limit."
                    )
                enforce(self._limits, "max_upload_bytes", self._written, "bytes in the file once unpacked")
                target.write(chunk)
        return path


def is_packed(source: Source) -> bool:
    return any(re.match(magic, _start(source)) for magic in _COMPRESSIONS)


def _start(source: Source) -> bytes:
    with source.path.open("rb") as file:
        return file.read(512)


@contextmanager
def _undamaged(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None) in (ENOSPC, EDQUOT):  # Our fault, not the file's.
            raise
        raise InvalidInput(f"The {kind} file is damaged, encrypted or cut short: {error}.") from None
