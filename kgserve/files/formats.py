"""Which format a file is in. Each format's library is imported only when a file needs it."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import written
from kgserve.files.choosing import holds_nodes, is_called
from kgserve.files.delimited import read_delimited
from kgserve.files.packed import Unpacker, is_packed
from kgserve.files.parsing import run_parser
from kgserve.files.records import RecordLists, read_json
from kgserve.files.sif import is_sif, read_sif
from kgserve.files.source import Hints, Source, naming_file
from kgserve.files.table import Table
from kgserve.limits import FileLimits, enforce
from kgserve.spelling import option

_SUPPORTED = (
    "Supported are delimited text, SIF, JSON, JSON Lines, Parquet, xlsx, RDF, GraphML, GEXF, GML, Pajek and OBO, "
    "each also in zip, tar, gzip, bzip2, xz or zstd."
)
# xls, OpenDocument, 7z, rar and Matrix Market.
_UNSUPPORTED = re.compile(rb"(?s)\xd0\xcf\x11\xe0|PK\x03\x04.{26}mimetype|7z\xbc\xaf|Rar!\x1a|%%MatrixMarket")
_START_LENGTH = 2**16
_EXTENSIONS = {
    **dict.fromkeys(["csv", "tsv", "tab"], "delimited"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **{extension: extension for extension in ["nt", "nq", "ttl", "trig", "n3", "jsonld", "obo", "gml"]},
}
_NETWORKS = {
    "graphml": "GraphML",
    "gexf": "GEXF",
    "gml": "GML",
    "pajek": "Pajek",
    "obo": "OBO",
    "edgelist": "NetworkX edge list",
}
# NetworkX takes about this many times the time and memory a byte that the RDF parser does.
_NETWORK_COST = 8
_TERM = r"(?:<[^\s<>]*>|_:\S+)"
_COMMENTS = re.compile(r"(?:\s|[#%][^\r\n]*+)*+")
_PROLOGUE = r"(?s)(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>|\s)*+"
# These hold whatever the file is called.
_SURE_STARTS = {
    "graphml": rf"{_PROLOGUE}<graphml[\s>]",
    "gexf": rf"{_PROLOGUE}<gexf[\s>]",
    "edgelist": r"[^\r\n{]+[ \t,]\{(?:'[^\r\n]*)?\}\r?\n",
}
# TriG includes Turtle and N-Triples.
_STARTS = {
    "rdf": r"<\?xml\s|<!DOCTYPE\s|<!--|<[\w:]+\s+xmlns",
    "nq": rf'{_TERM}[ \t]+{_TERM}[ \t]+(?:{_TERM}|".*"\S*)[ \t]+{_TERM}[ \t]*\.\s',
    "trig": rf"@?(?i:prefix\s+\S*:|base)\s*<|{_TERM}\s+(?:{_TERM}|a)\s+(?:{_TERM}|\".*\"\S*)\s*[.;,]\s",
    "json": r'\{\s*"[^"]*"\s*:|\[\s*(?:\{\s*"|\[\s*["\d]|(?:"[^"]*"|\d+)\s*,\s*["\d])',
    "gml": r"(?:(?:Creator|Version)\s[^\n]*+\s*+)*+graph\s*\[",
    "pajek": r"(?i)\*(?:network|vertices)\s",
    "obo": r"format-version:|(?:[\w-]+: [^\n]*+\s*+)*+\[Term\]",
}


@contextmanager
def open_tables(path: Path, hints: Hints, limits: FileLimits) -> Iterator[dict[str, Table]]:
    """The tables in a file, by name. Most formats hold one, which has no name."""
    with TemporaryDirectory(prefix="kgserve-") as folder, ExitStack() as stack:
        unpacker = Unpacker(Path(folder), Source(path, hints.filename or path.name, hints, limits))
        tables, members = {}, unpacker.members()
        if members is None:
            tables = _read(unpacker.upload, unpacker)
        elif hints.sheet and (named := [each for each in members if is_called(each.name, hints.sheet)]):
            members = [each for each in members if each in named or holds_nodes(each.name)]
        for member in members or ():
            with naming_file(member.name):
                for name, table in _read(member, unpacker).items():
                    table.format += f", in {member.name!r}"
                    tables[f"{member.name}/{name}".rstrip("/")] = table
        for table in tables.values():
            # A refusal must not leave a parser's files and process to the garbage collector.
            table.batches = stack.enter_context(closing(_within_limit(table.batches, limits)))
        yield tables


def _read(source: Source, unpacker: Unpacker) -> dict[str, Table]:
    if (format := _find_format(source)) == "wrapped":
        source.check_document_size("text in a code fence or a list")
        source = unpacker.rewritten(source, written.unwrap("".join(source.text())))
        format = _find_format(source)
    match format:
        case "delimited" | "wrapped":
            tables = {"": read_delimited(source)}
        case "bracketed":
            tables = {"": written.read_bracketed(source)}
        case "sif":
            tables = {"": read_sif(source)}
        case "json":
            tables = read_json(source)
        case "parquet":
            from kgserve.files.parquet import read_parquet

            tables = {"": read_parquet(source)}
        case "xlsx":
            from kgserve.files.workbook import read_workbook

            tables = read_workbook(source)
        case syntax if syntax in _NETWORKS:
            tables = _read_network(source, syntax)
        case syntax:
            from kgserve.files.rdf import read_rdf

            tables = {"": read_rdf(source, syntax)}
    for table in tables.values():
        table.filename, table.skip_incomplete = source.name, source.hints.skip_incomplete
    return tables


def _read_network(source: Source, syntax: str) -> dict[str, Table]:
    lists = RecordLists(source, _NETWORKS[syntax])
    source.check_document_size(lists.format)
    with closing(
        run_parser("network_parser.py", [syntax], source, lists.format, cost=_NETWORK_COST)
    ) as parser:
        for message in parser:
            for name, record in message["records"]:
                lists.add_row(record, (name,))
    return {name: replace(table, needs_relation=False) for name, table in lists.tables().items()}


def _find_format(source: Source) -> str:
    with source.path.open("rb") as file:
        magic = file.read(64)
    # A name may start with the same letters, but text has no control characters after them.
    if re.match(rb"PAR1[\x00-\x08\x15]", magic):
        return "parquet"
    if _UNSUPPORTED.match(magic) or is_packed(source):
        raise InvalidInput(f"The file is a workbook, matrix or archive of another kind. {_SUPPORTED}")
    if magic.startswith(b"PK\x03\x04"):
        return "xlsx"
    text = next(source.text(), "")[:_START_LENGTH] + "\n"
    if "\0" in text[:2]:
        raise InvalidInput(
            f"The file is not text, or is UTF-16 and needs {option('encoding', 'utf-16-le')}. {_SUPPORTED}"
        )
    start = _COMMENTS.sub("", text, count=1)
    if re.match(r"(?i)<!DOCTYPE html|<html[\s>]", start):
        raise InvalidInput(f"The file is a web page, perhaps saved in place of a download. {_SUPPORTED}")
    if source.extension == "sif" and is_sif(start):
        return "delimited" if source.hints.separator else "sif"
    sure, seen = (
        next((name for name, pattern in starts.items() if re.match(pattern, start[:4096])), None)
        for starts in (_SURE_STARTS, _STARTS)
    )
    found = sure or _EXTENSIONS.get(source.extension) or seen or "delimited"
    if found == "rdf" and "rdf-syntax-ns" not in text:
        raise InvalidInput(f"The file is XML, but not RDF/XML, GraphML or GEXF. {_SUPPORTED}")
    # Our own exports start with this header, and their names may be anything.
    if not (sure or seen or source.hints.separator or re.match(r'"?head"?[\t,]"?relation', start)):
        if written.is_wrapped(start):
            return "wrapped"
        if found == "delimited" and written.is_bracketed(start):
            return "bracketed"
    return "jsonld" if found == "json" and re.search(r'"@(context|graph|id)"\s*:', start) else found


def _within_limit(batches: Iterator[pl.DataFrame], limits: FileLimits) -> Generator[pl.DataFrame, None, None]:
    """Dictionaries, shared strings and prefixes can make far more text than a file has bytes."""
    size = 0
    with closing(batches) if isinstance(batches, Generator) else ExitStack():
        for batch in batches:
            size += sum(batch.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum(), line=0).row(0))
            enforce(limits, "max_upload_bytes", size, "bytes in the file once unpacked")
            yield batch
