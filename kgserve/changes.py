"""Adding triples to a graph and taking them away, without turning it back into text."""

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput
from kgserve.graph import COLUMNS, Graph, canonical
from kgserve.names import Names


def apply_changes(graph: Graph, *, add: pl.DataFrame, remove: pl.DataFrame) -> tuple[Graph, dict[str, int]]:
    """The graph without `remove` and with `add`, and counts of both; `graph` itself if nothing changes."""
    symmetric = pl.col("relation").is_in(list(graph.symmetric))
    mirrors = remove.filter(symmetric).select(head="tail", relation="relation", tail="head")
    unwanted = graph.find_triples(pl.concat([remove, mirrors]).join(add, on=COLUMNS, how="anti"))
    kept = np.delete(graph.triples, _rows_of(unwanted, graph.triples), axis=0)
    if not len(kept) and add.is_empty():
        raise InvalidInput("The change would remove every triple. Delete the graph instead.")
    entities, entity_of = _renumber(graph.entities, kept[:, ::2], pl.concat([add["head"], add["tail"]]))
    relations, relation_of = _renumber(graph.relations, kept[:, 1], add["relation"])
    kept[:, ::2], kept[:, 1] = entity_of[kept[:, ::2]], relation_of[kept[:, 1]]
    added = Graph(entities, relations, kept).find_triples(add)
    changed = Graph(entities, relations, canonical(np.concatenate([kept, added])), graph.symmetric)
    counts = {"added": len(changed.triples) - len(kept), "removed": len(graph.triples) - len(kept)}
    return (changed if any(counts.values()) else graph), counts


def _rows_of(wanted: Ints, triples: Ints) -> Ints:
    near = np.flatnonzero(np.isin(triples[:, 0], wanted[:, 0]))
    stated, sought = (
        pl.from_numpy(each.astype(np.int32), COLUMNS, orient="row") for each in (triples[near], wanted)
    )
    return stated.with_columns(row=near).join(sought, on=COLUMNS, how="semi")["row"].to_numpy()


def _renumber(names: Names, used: Ints, added: pl.Series) -> tuple[Names, Ints]:
    """The names that are `used` or `added`, and the new index of each old one that stays."""
    found, stays = names.find_all(added), np.zeros(len(names), bool)
    stays[used], stays[found[found >= 0]] = True, True
    old, new = names.series.filter(stays), added.filter(found < 0).unique().sort().rename("name")
    new_at = old.search_sorted(new).to_numpy() + np.arange(len(new))
    old_at = np.delete(np.arange(len(old) + len(new), dtype=np.int32), new_at)
    merged = pl.concat([old, new]).gather(np.argsort(np.concatenate([old_at, new_at]), kind="stable"))
    index_of = np.zeros(len(names), np.int32)
    index_of[stays] = old_at
    return Names(names.kind, merged.rechunk()), index_of
