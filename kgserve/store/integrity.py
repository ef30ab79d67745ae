"""Noticing that a stored file is no longer what was written. Kernels check no bounds, so it must be noticed."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
from polars.exceptions import PanicException, PolarsError
from safetensors import SafetensorError

from kgserve.errors import Damaged, InvalidInput, NotFound

_REMEDY = (
    "Restore it from a backup, or make it again: PUT or DELETE a graph or model, PUT labels, embed for a "
    "snapshot, or repeat a job."
)
_SEAL = re.compile(rb"xxh3:(.{16})\n", re.DOTALL)
_PARSING_ERRORS = (
    *(ValueError, LookupError, TypeError, AttributeError, SyntaxError, EOFError, ArithmeticError),
    *(PolarsError, PanicException, SafetensorError, InvalidInput),
)


def checksum(data: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def file_checksum(path: Path) -> str:
    hasher: Any = xxhash.xxh3_64
    with path.open("rb") as file:
        return str(hashlib.file_digest(file, hasher).hexdigest())


def damaged(key: str, fault: str = "its checksum is wrong") -> Damaged:
    return Damaged(f"The stored file {key} is damaged: {fault}. {_REMEDY}")


def missing(key: str) -> NotFound:
    return NotFound(f"The stored file {key} was deleted just now, or is lost. {_REMEDY}")


@contextmanager
def parsing(key: str) -> Iterator[None]:
    """What goes wrong in the block is the fault of the stored file."""
    try:
        yield
    except _PARSING_ERRORS as error:
        raise damaged(key, "it cannot be read") from error


def seal(data: bytes) -> bytes:
    """`data` behind its checksum, for a file that no manifest lists."""
    return f"xxh3:{checksum(data)}\n".encode() + data


def unseal(key: str, stored: bytes) -> bytes:
    """Format 1 has no seals."""
    if not (found := _SEAL.match(stored)):
        return stored
    data = stored[found.end() :]
    if checksum(data).encode() != found[1]:
        raise damaged(key)
    return data
