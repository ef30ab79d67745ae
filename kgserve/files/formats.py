"""Which format a file is in. Each format's library is imported only when a file needs it."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import cast

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files.delimited import read_delimited
from kgserve.files.records import read_json
from kgserve.files.sif import is_sif, read_sif
from kgserve.files.source import Source
from kgserve.files.table import Table
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import option

_SUPPORTED = (
    "Supported are delimited text, SIF, JSON, JSON Lines, Parquet, xlsx and RDF, each also with gzip."
)
# xls, bzip2, xz, zstd and gzip inside gzip.
_UNSUPPORTED = (b"\xd0\xcf\x11\xe0", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x1f\x8b")
_START_LENGTH = 2**16
_EXTENSIONS = {
    **dict.fromkeys(["csv", "tsv", "tab"], "delimited"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **{extension: extension for extension in ["nt", "nq", "ttl", "trig", "n3", "jsonld"]},
}
_TERM = r"(?:<[^\s<>]*>|_:\S+)"
_COMMENTS = re.compile(r"(?:\s|#[^\r\n]*+)*+")
# TriG includes Turtle and N-Triples.
_STARTS = {
    "rdf": r"<\?xml\s|<!DOCTYPE\s|<!--|<[\w:]+\s+xmlns",
    "nq": rf'{_TERM}[ \t]+{_TERM}[ \t]+(?:{_TERM}|".*"\S*)[ \t]+{_TERM}[ \t]*\.\s',
    "trig": rf"@?(?i:prefix\s+\S*:|base)\s*<|{_TERM}\s+(?:{_TERM}|a)\s+(?:{_TERM}|\".*\"\S*)\s*[.;,]\s",
    "json": r'\{\s*"[^"]*"\s*:|\[\s*(?:\{\s*"|\[\s*["\d]|(?:"[^"]*"|\d+)\s*,\s*["\d])',
}


@contextmanager
def open_table(source: Source, *, separator: str | None, sheet: str | None) -> Iterator[Table]:
    match _find_format(source):
        case "delimited":
            table = read_delimited(source, separator)
        case "sif":
            table = read_sif(source) if separator is None else read_delimited(source, separator)
        case "json":
            table = read_json(source)
        case "parquet":
            from kgserve.files.parquet import read_parquet

            table = read_parquet(source)
        case "xlsx":
            from kgserve.files.workbook import read_workbook

            table = read_workbook(source, sheet)
        case syntax:
            from kgserve.files.rdf import read_rdf

            table = read_rdf(source, syntax)
    # A refusal must not leave a parser's files and process to the garbage collector.
    with closing(_within_limit(table.batches, source.limits)) as table.batches:
        yield table


def _find_format(source: Source) -> str:
    with source.path.open("rb") as file:
        magic = file.read(8)
    # A name may start with the same letters, but text has no control characters after them.
    if re.match(rb"PAR1[\x00-\x08\x15]", magic):
        return "parquet"
    if magic.startswith(b"PK\x03\x04"):
        return "xlsx"
    if magic.startswith(_UNSUPPORTED):
        raise InvalidInput(f"The file is an old workbook or is packed in another way. {_SUPPORTED}")
    text = next(source.text(), "")[:_START_LENGTH] + "\n"
    if "\0" in text[:2]:
        raise InvalidInput(
            f"The file is not text, or is UTF-16 and needs {option('encoding', 'utf-16-le')}. {_SUPPORTED}"
        )
    start = _COMMENTS.sub("", text, count=1)
    if re.match(r"(?i)<!DOCTYPE html|<html[\s>]", start):
        raise InvalidInput(f"The file is a web page, perhaps saved in place of a download. {_SUPPORTED}")
    if source.extension == "sif" and is_sif(start):
        return "sif"
    seen = (name for name, pattern in _STARTS.items() if re.match(pattern, start[:4096]))
    found = _EXTENSIONS.get(source.extension) or next(seen, "delimited")
    return "jsonld" if found == "json" and re.search(r'"@(context|graph|id)"\s*:', start) else found


def _within_limit(batches: Iterator[pl.DataFrame], limits: FileLimits) -> Generator[pl.DataFrame, None, None]:
    """Dictionaries, shared strings and prefixes can make far more text than a file has bytes."""
    size = 0
    with closing(cast(Generator[pl.DataFrame, None, None], batches)):
        for batch in batches:
            size += sum(batch.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum(), line=0).row(0))
            enforce(limits, "max_upload_bytes", size, "bytes in the file once unpacked")
            yield batch
