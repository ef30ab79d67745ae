"""The request for a transfer, whose inputs may be stored graphs or files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from kgserve.client.connection import Fields, encode
from kgserve.client.tables import GRAPH, Table, is_frame, open_table
from kgserve.errors import InvalidInput
from kgserve.ids import ID


@dataclass(frozen=True)
class Alignment:
    """An alignment whose heads are names in `head_in`, and tails in `tail_in`: each the target or a source."""

    graph: Table
    head_in: Table
    tail_in: Table


@contextmanager
def transfer_body(
    target: Table,
    sources: Sequence[Table],
    alignments: Sequence[Table | Alignment],
    features: Table | None,
    symmetric: list[str] | None,
    options: Fields,
) -> Iterator[dict[str, Any]]:
    """The arguments for httpx: JSON if every input is an id, and otherwise a form."""
    sources, alignments = _several(sources), _several(alignments)
    inputs = [("target", target), *(("sources", source) for source in sources)]
    inputs += [("alignments", each.graph if isinstance(each, Alignment) else each) for each in alignments]
    inputs += [] if features is None else [("features", features)]
    if not symmetric and all(_is_id(table) for _, table in inputs):
        ids = {"target": target, "sources": sources, "alignments": alignments, "features": features}
        yield {"content": encode({**ids, **options})}
        return
    with ExitStack() as files:
        # A part without a file name is a text field. Ids and files go in one list to keep their order.
        parts: list[tuple[str, tuple[str | None, BinaryIO | str]]] = []
        names: list[str] = []
        for field, table in inputs:
            if _is_id(table):
                name = str(table)
                parts.append((field, (None, name)))
            else:
                name, file = files.enter_context(open_table(table, {} if field == "features" else GRAPH))
                name = f"{len(names)}-{name}" if name in names else name
                parts.append((field, (name, file)))
            names.append(name)

        def name_of(graph: Table) -> str:
            for name, (_, table) in zip(names[: len(sources) + 1], inputs, strict=False):
                if table is graph or (_is_text(table) and _is_text(graph) and str(table) == str(graph)):
                    return name
            raise InvalidInput("An alignment's head_in and tail_in must each be the target or a source.")

        for each in alignments:
            if isinstance(each, Alignment):
                parts += [
                    ("head_in", (None, name_of(each.head_in))),
                    ("tail_in", (None, name_of(each.tail_in))),
                ]
        yield {"data": {**options, "symmetric": symmetric}, "files": parts}


def _several(tables: Any) -> list[Any]:
    one = _is_text(tables) or isinstance(tables, Alignment) or is_frame(tables)
    return [tables] if one else list(tables)


def _is_text(table: Table) -> bool:
    return isinstance(table, str | os.PathLike)


def _is_id(table: Table) -> bool:
    """`graph.tsv` could be either, and is a file if there is one."""
    return (
        isinstance(table, str) and bool(ID.fullmatch(table)) and not ("." in table and Path(table).is_file())
    )
