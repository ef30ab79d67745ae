"""RDF in and out."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from urllib.parse import quote

import orjson
import polars as pl
from pyoxigraph import BlankNode, NamedNode

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files import rdf_parser
from kgserve.files.rdf_parser import BASE, RANDOM_LABEL
from kgserve.files.source import Source
from kgserve.files.table import Table
from kgserve.graph import Graph
from kgserve.limits import enforce
from kgserve.names import Names

_SYNTAXES = {
    "nt": "N-Triples",
    "nq": "N-Quads",
    "ttl": "Turtle",
    "trig": "Turtle or TriG",
    "n3": "N3",
    "rdf": "RDF/XML",
    "jsonld": "JSON-LD",
}


def read_rdf(source: Source, extension: str) -> Table:
    if extension in ("nt", "nq"):
        source.check_line_count()
    elif extension == "jsonld":
        enforce(source.limits, "max_document_bytes", source.path.stat().st_size, "bytes of JSON-LD")
    table = Table(_SYNTAXES[extension], iter(()), names=["subject", "predicate", "object"], unit="Link")
    table.batches = _batches(source, extension, table)
    return table


def write_ntriples(graph: Graph, pieces: Iterable[slice]) -> Iterator[bytes]:
    entities, relations = _terms(graph.entities), _terms(graph.relations)
    for rows in pieces:
        heads, predicates, tails = graph.triples[rows].T
        terms = {"s": entities.gather(heads), "p": relations.gather(predicates), "o": entities.gather(tails)}
        frame = pl.DataFrame(terms).with_columns(end=pl.lit("."))
        yield frame.write_csv(include_header=False, separator=" ", quote_style="never").encode()


def _batches(source: Source, extension: str, table: Table) -> Iterator[pl.DataFrame]:
    with TemporaryFile() as text, TemporaryFile() as log:
        size = sum(text.write(chunk.encode()) for chunk in source.text())
        text.seek(0)
        # With -P, no module beside the program or in the working directory can hide another.
        command = [
            sys.executable,
            "-P",
            rdf_parser.__file__,
            extension,
            str(size),
            str(source.limits.max_name_length + 1),
        ]
        with subprocess.Popen(command, stdin=text, stdout=subprocess.PIPE, stderr=log) as parser:
            try:
                yield from _received(parser.stdout or (), table)
                parser.wait()
            finally:
                parser.kill()
        log.seek(0)
        if parser.returncode == 1 and b"MemoryError" not in (trace := log.read()):
            raise RuntimeError(f"The RDF parser failed: {trace.decode(errors='replace')}")
    if parser.returncode:
        raise TooLarge(
            f"The {table.format} takes far more time or memory to parse than its size explains: it is nested "
            "too deeply, has a term of over 16 MiB, or has XML entities that expand too far."
        )


def _received(lines: Iterable[bytes], table: Table) -> Iterator[pl.DataFrame]:
    first = 1
    for line in lines:
        if not line.endswith(b"\n"):
            return  # The parser was stopped.
        message = orjson.loads(line)
        if "error" in message:
            raise InvalidInput(f"The file is not valid {table.format}. {message['error']}")
        table.set_aside.update(message["set_aside"])
        batch = pl.DataFrame([pl.Series(str(i), message["names"][i::3], pl.String) for i in range(3)])
        yield batch.with_row_index("line", first)
        first += len(batch)


def _terms(names: Names) -> pl.Series:
    def term(name: str) -> str:
        try:
            if names.kind == "entity" and name.startswith("_:") and not RANDOM_LABEL.fullmatch(name[2:]):
                return str(BlankNode(name[2:]))
            if ":" in name and not name.startswith(BASE):
                return str(NamedNode(name))
        except ValueError:
            pass
        # Resolving an IRI drops the segments "." and "..".
        return f"<{BASE}{quote(name, safe='') if name.strip('.') else '%2E' * len(name)}>"

    return pl.Series([term(name) for name in names.series], dtype=pl.String)
