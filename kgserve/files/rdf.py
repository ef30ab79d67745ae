"""RDF in and out. The parser is given no way to fetch anything that a file refers to."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast
from urllib.parse import quote, unquote

import polars as pl
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, RdfFormat, parse

from kgserve.errors import InvalidInput, TooLarge
from kgserve.files.source import Source
from kgserve.files.table import Table, in_batches
from kgserve.graph import Graph
from kgserve.limits import enforce
from kgserve.names import Names

# Names that are not IRIs are written under this base and read back without it, as are relative IRIs.
_BASE = "kgserve:/"
_SYNTAXES = {
    "nt": RdfFormat.N_TRIPLES,
    "nq": RdfFormat.N_QUADS,
    "ttl": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n3": RdfFormat.N3,
    "rdf": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
# What the parser makes up for a blank node without a label.
_RANDOM_LABEL = re.compile(r"[0-9a-f]{20,32}")


def read_rdf(source: Source, extension: str) -> Table:
    syntax = _SYNTAXES[extension]
    if extension in ("nt", "nq"):
        source.check_line_count()
    elif extension == "rdf":
        _check_entities(source)
    elif extension == "jsonld":
        enforce(source.limits, "max_document_bytes", source.path.stat().st_size, "bytes of JSON-LD")
    table = Table(syntax.name, iter(()), names=["subject", "predicate", "object"], unit="Statement")
    table.batches = in_batches(enumerate(_rows(source, syntax, table), 1))
    return table


def write_ntriples(graph: Graph, pieces: Iterable[slice]) -> Iterator[bytes]:
    entities, relations = _terms(graph.entities), _terms(graph.relations)
    for rows in pieces:
        heads, predicates, tails = graph.triples[rows].T
        terms = {"s": entities.gather(heads), "p": relations.gather(predicates), "o": entities.gather(tails)}
        frame = pl.DataFrame(terms).with_columns(end=pl.lit("."))
        yield frame.write_csv(include_header=False, separator=" ", quote_style="never").encode()


class _Utf8(io.RawIOBase):
    """A source's text as a file."""

    def __init__(self, source: Source) -> None:
        self._chunks, self._rest = filter(None, source.text()), io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        if size := self._rest.readinto(buffer):
            return size
        self._rest = io.BytesIO(next(self._chunks, "").encode())
        return self._rest.readinto(buffer)


def _rows(source: Source, syntax: RdfFormat, table: Table) -> Iterator[tuple[str, ...]]:
    unlabelled: dict[str, str] = {}

    def name(term: Any) -> str:
        text: str = term.value
        if type(term) is not BlankNode:
            return unquote(text.removeprefix(_BASE)) or text if text.startswith(_BASE) else text
        if syntax not in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS) and _RANDOM_LABEL.fullmatch(text):
            return unlabelled.setdefault(text, f"_:#{len(unlabelled) + 1}")
        return f"_:{text}"

    formulas = syntax == RdfFormat.N3
    try:
        for quad in parse(cast(IO[bytes], _Utf8(source)), syntax, base_iri=_BASE):
            tail = quad.object
            if formulas and quad.graph_name != DefaultGraph():
                table.set_aside["quoted"] += 1
            elif type(tail) is NamedNode or type(tail) is BlankNode:
                yield name(quad.subject), name(quad.predicate), name(tail)
            else:
                table.set_aside["literal" if type(tail) is Literal else "quoted"] += 1
    except SyntaxError as error:
        raise InvalidInput(f"The file is not valid {syntax.name}. {error.msg[:500]}") from None
    except MemoryError as error:
        raise TooLarge(f"A term is too long for the RDF parser: {error}.") from None


def _check_entities(source: Source) -> None:
    """The parser expands XML entities without limit, so bound what they can grow to."""
    declarations = re.findall(r"<!ENTITY[^<]*(?=<)", next(source.text(), ""))
    declared, references, overlap = 0, 0, ""
    for text in source.text():
        declared += (overlap + text).count("<!ENTITY")
        references += text.count("&")
        overlap = text[1 - len("<!ENTITY") :]
    if declared > len(declarations):
        raise InvalidInput("XML entities must be declared at the start of the file.")
    longest = 0
    for declaration in declarations:
        longest = max(longest, len(declaration) + declaration.count("&") * longest)
        enforce(source.limits, "max_name_length", longest, "characters in an XML entity")
    enforce(source.limits, "max_upload_bytes", longest * references, "bytes in the file once unpacked")


def _terms(names: Names) -> pl.Series:
    def term(name: str) -> str:
        try:
            if names.kind == "entity" and name.startswith("_:") and not _RANDOM_LABEL.fullmatch(name[2:]):
                return str(BlankNode(name[2:]))
            if ":" in name and not name.startswith(_BASE):
                return str(NamedNode(name))
        except ValueError:
            pass
        # Resolving an IRI drops the segments "." and "..".
        return f"<{_BASE}{quote(name, safe='') if name.strip('.') else '%2E' * len(name)}>"

    return pl.Series([term(name) for name in names.series], dtype=pl.String)
