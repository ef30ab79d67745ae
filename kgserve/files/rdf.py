"""RDF in and out."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from urllib.parse import quote

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode

from kgserve.files.owl import RDF, RDFS
from kgserve.files.parsing import run_parser
from kgserve.files.rdf_parser import BASE, RANDOM_LABEL
from kgserve.files.source import Source
from kgserve.files.table import Table
from kgserve.graph import Graph
from kgserve.names import Names

_PROPERTIES = {
    "label": f"{RDFS}label",
    "description": f"{RDFS}comment",
    "alias": "http://www.w3.org/2004/02/skos/core#altLabel",
}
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
        source.check_document_size("JSON-LD")
    names = ["subject", "predicate", "object", "object.type", "object.xml:lang"]  # As in SPARQL results.
    table = Table(_SYNTAXES[extension], iter(()), names=names, unit="Statement", is_rdf=True)
    table.batches = _batches(source, extension, table)
    return table


def write_ntriples(graph: Graph, pieces: Iterable[slice], labels: pl.DataFrame | None) -> Iterator[bytes]:
    entities, relations = _terms(graph.entities), _terms(graph.relations)
    for rows in pieces:
        heads, predicates, tails = graph.triples[rows].T
        terms = {"s": entities.gather(heads), "p": relations.gather(predicates), "o": entities.gather(tails)}
        frame = pl.DataFrame(terms).with_columns(end=pl.lit("."))
        yield frame.write_csv(include_header=False, separator=" ", quote_style="never").encode()
    if labels is not None:
        yield from _literals(graph, labels)


def _literals(graph: Graph, labels: pl.DataFrame) -> Iterator[bytes]:
    # The IRI of a numbered relation is also that of an entity, and a type that is an edge is written as one.
    labels = labels.filter((pl.col("kind") == "entity") | ~pl.col("name").str.contains(r"^\d+$"))
    edges = graph.to_frame(graph.triples[graph.triples[:, 1] == graph.relations.find_all([f"{RDF}type"])[0]])
    typed = edges.select(name="head", attribute=pl.lit("type"), value="tail")
    labels = labels.join(typed, on=typed.columns, how="anti", maintain_order="left")
    for rows in labels.drop("kind").unique(maintain_order=True).iter_slices():
        lines = (
            f"{_term(name, may_be_blank=True)} {_term(_PROPERTIES.get(key, key))} {_literal(value, tag)} .\n"
            for name, key, value, tag in rows.iter_rows()
        )
        yield "".join(lines).encode()


def _literal(value: str, language: str | None) -> Literal:
    try:
        return Literal(value, language=language)
    except ValueError:
        return Literal(value)


def _batches(source: Source, extension: str, table: Table) -> Iterator[pl.DataFrame]:
    first, arguments = 1, [extension, str(source.limits.max_name_length + 1)]
    with closing(run_parser("rdf_parser.py", arguments, source, _SYNTAXES[extension])) as parser:
        for message in parser:
            table.set_aside["quoted"] += message["quoted"]
            columns = [message["names"][i::3] for i in range(3)]
            kinds, languages = ["uri"] * len(columns[0]), [None] * len(columns[0])
            for row, language in message["literals"]:
                kinds[row], languages[row] = "literal", language
            batch = pl.DataFrame(
                [pl.Series(str(i), each, pl.String) for i, each in enumerate([*columns, kinds, languages])]
            )
            yield batch.with_row_index("line", first)
            first += len(batch)


def _terms(names: Names) -> pl.Series:
    return pl.Series(
        [_term(name, may_be_blank=names.kind == "entity") for name in names.series], dtype=pl.String
    )


def _term(name: str, *, may_be_blank: bool = False) -> str:
    try:
        if may_be_blank and name.startswith("_:") and not RANDOM_LABEL.fullmatch(name[2:]):
            return str(BlankNode(name[2:]))
        if ":" in name and not name.startswith(BASE):
            return str(NamedNode(name))
    except ValueError:
        pass
    # Resolving an IRI drops the segments "." and "..".
    return f"<{BASE}{quote(name, safe='') if name.strip('.') else '%2E' * len(name)}>"
