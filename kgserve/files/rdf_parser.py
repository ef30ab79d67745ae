"""A program that turns RDF on its standard input into lines of JSON, each a batch of links or an error.

It is a process of its own because deep nesting overflows the parser's stack, and XML entities expand without
limit. It imports nothing from the package, so that it starts quickly. The parser has no way to fetch a URL.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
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
        set_aside: Counter[str] = Counter()
        for quad in islice(quads, _BATCH_STATEMENTS):
            tail = quad.object
            stated = not has_formulas or quad.graph_name == DefaultGraph()
            if stated and type(tail) in (NamedNode, BlankNode):
                names += name(quad.subject), name(quad.predicate), name(tail)
            else:
                set_aside["literal" if type(tail) is Literal else "quoted"] += 1
        if not names and not set_aside:
            return
        yield {"names": names, "set_aside": set_aside}


def _main(extension: str, size: str, longest: str) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        seconds, memory = 5 + int(size) // 2**19, 2**29 + 32 * int(size)
        for kind, limit in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_CPU, seconds),
            (resource.RLIMIT_AS, memory),
        ):
            resource.setrlimit(kind, (limit, limit))
    try:
        for batch in _batches(RdfFormat.from_extension(extension), int(longest)):
            print(json.dumps(batch))
    except SyntaxError as error:
        print(json.dumps({"error": error.msg[:500]}))


if __name__ == "__main__":
    _main(*sys.argv[1:])
