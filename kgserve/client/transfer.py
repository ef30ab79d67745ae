"""The request for an alignment or a transfer, whose inputs may be stored graphs or files."""

import os
from collections.abc import Iterator, Mapping, Sequence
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
    """An alignment whose heads are names in `head_in`, and tails in `tail_in`: each one of the job's graphs."""

    graph: Table
    head_in: Table
    tail_in: Table


@contextmanager
def graphs_body(
    graphs: Mapping[str, Any],
    alignments: Sequence[Table | Alignment],
    options: Fields,
    features: Table | None = None,
    symmetric: list[str] | None = None,
) -> Iterator[dict[str, Any]]:
    """The arguments for httpx: JSON if every input is an id, and otherwise a form.

    `graphs` holds the fields for the graphs to align: `target` has one, and any other several.
    """
    lists = {field: [each] if field == "target" else _several(each) for field, each in graphs.items()}
    inputs = [(field, table) for field, tables in lists.items() for table in tables]
    aligned, alignments = len(inputs), _several(alignments)
    inputs += [("alignments", each.graph if isinstance(each, Alignment) else each) for each in alignments]
    inputs += [] if features is None else [("features", features)]
    if not symmetric and all(_is_id(table) for _, table in inputs):
        ids = lists | {"target": graphs.get("target"), "alignments": alignments, "features": features}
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
            for name, (_, table) in zip(names[:aligned], inputs, strict=False):
                if table is graph or (_is_text(table) and _is_text(graph) and str(table) == str(graph)):
                    return name
            raise InvalidInput("An alignment's head_in and tail_in must each be one of the graphs.")

        for each in alignments:
            if isinstance(each, Alignment):
                parts += [
                    ("head_in", (None, name_of(each.head_in))),
                    ("tail_in", (None, name_of(each.tail_in))),
                ]
        yield {"data": {**options, "symmetric": symmetric or []}, "files": parts}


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
