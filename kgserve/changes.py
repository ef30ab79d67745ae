"""Adding triples to a graph and taking them away."""

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.graph import COLUMNS, Graph


def apply_changes(graph: Graph, *, add: pl.DataFrame, remove: pl.DataFrame) -> tuple[Graph, dict[str, int]]:
    """The graph without `remove` and with `add`, and counts of both; `graph` itself if nothing changes."""
    symmetric = pl.col("relation").is_in(list(graph.symmetric))
    mirrors = remove.filter(symmetric).select(head="tail", relation="relation", tail="head")
    stated = graph.to_frame()
    kept = stated.join(pl.concat([remove, mirrors]).join(add, on=COLUMNS, how="anti"), on=COLUMNS, how="anti")
    if kept.is_empty() and add.is_empty():
        raise InvalidInput("The change would remove every triple. Delete the graph instead.")
    changed = Graph.from_frame(pl.concat([kept, add]), symmetric=graph.symmetric)
    counts = {"added": len(changed.triples) - len(kept), "removed": len(stated) - len(kept)}
    return (changed if any(counts.values()) else graph), counts
