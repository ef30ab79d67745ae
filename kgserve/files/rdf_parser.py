"""A program that turns RDF on its standard input into lines of JSON, each a batch of statements or an error.

It runs under `confined.py`. The parser has no way to fetch a URL.
"""

import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, RdfFormat, parse

# Names that are not IRIs are written under this base and read back without it, as are relative IRIs.
BASE = "kgserve:/"
# What the parser makes up for a blank node without a label.
RANDOM_LABEL = re.compile(r"[0-9a-f]{20,32}")
_BATCH_STATEMENTS = 5000


def _batches(syntax: RdfFormat | None, longest: int) -> Iterator[dict[str, Any]]:
    """Names are cut to `longest` characters, which is past the limit, so the reader still refuses them."""
    unlabelled: dict[str, str] = {}
    all_labelled = syntax in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)
    has_formulas = syntax == RdfFormat.N3

    def name(term: Any) -> str:
        text: str = term.value
        if type(term) is BlankNode:
            if not all_labelled and RANDOM_LABEL.fullmatch(text):
                return unlabelled.setdefault(text, f"_:#{len(unlabelled) + 1}")
            text = f"_:{text}"
        elif text.startswith(BASE):
            text = unquote(text.removeprefix(BASE)).strip(" ") or text
        return text[:longest]

    quads = parse(sys.stdin.buffer, syntax, base_iri=BASE)
    while True:
        names: list[str] = []
        literals: list[tuple[int, str | None]] = []
        quoted = 0
        for quad in islice(quads, _BATCH_STATEMENTS):
            tail = quad.object
            stated = not has_formulas or quad.graph_name == DefaultGraph()
            if stated and type(tail) in (NamedNode, BlankNode):
                names += name(quad.subject), name(quad.predicate), name(tail)
            elif stated and type(tail) is Literal:
                literals.append((len(names) // 3, tail.language))
                names += name(quad.subject), name(quad.predicate), tail.value
            else:
                quoted += 1
        if not names and not quoted:
            return
        yield {"names": names, "literals": literals, "quoted": quoted}


def _main(extension: str, longest: str) -> None:
    try:
        for batch in _batches(RdfFormat.from_extension(extension), int(longest)):
            print(json.dumps(batch))
    except SyntaxError as error:
        print(json.dumps({"error": error.msg[:500]}))


if __name__ == "__main__":
    _main(*sys.argv[1:])
