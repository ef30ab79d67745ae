"""Many small graphs as one whose parts share no node."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Floats, Ints
from kgserve.errors import InvalidInput, KgserveError, Problem
from kgserve.files import clean_triples
from kgserve.graph import canonical, number_names
from kgserve.limits import FileLimits, enforce
from service.limits import LIMITS
from service.schemas.common import check_size

_NO_NAMES = pl.Series(dtype=pl.String)


@dataclass(frozen=True, eq=False)
class GraphBatch:
    """Each graph's nodes are in the order that an upload would give them. One that has an error has none.

    node_entity: `[num_nodes]`, positions in `entities`.
    node_start: `[num_graphs + 1]` into the nodes.
    triples: `[num_triples, 3]` node, relation and node, sorted and distinct.
    """

    entities: pl.Series
    relations: pl.Series
    node_entity: Ints
    node_start: Ints
    triples: Ints
    errors: list[dict[str, str] | None]

    @classmethod
    def of(cls, graphs: list[Any], limits: FileLimits) -> Self:
        check_size(len(graphs), LIMITS.max_batch_graphs, "graphs", "max_batch_graphs")
        given = sum(len(graph) for graph in graphs if isinstance(graph, list))
        check_size(given, LIMITS.max_batch_triples, "triples", "max_batch_triples")
        cells, owners, errors = _clean(graphs, limits)
        entities, ends = number_names(pl.DataFrame([cells[::3].alias("head"), cells[2::3].alias("tail")]))
        relations, (kinds,) = number_names(cells[1::3].to_frame())
        enforce(limits, "max_relations", len(relations), "relations")
        width = max(len(entities), 1)
        keys, nodes = np.unique(np.stack(ends) + owners * width, return_inverse=True)
        node_start = np.searchsorted(keys, np.arange(len(graphs) + 1) * width)
        triples = canonical(np.column_stack([nodes[0], kinds, nodes[1]]))
        return cls(entities, relations, (keys % width).astype(np.int32), node_start, triples, errors)

    def coverage(self, known: Bools) -> Floats:
        """`[num_graphs]`: the share of each one's triples whose relation is `known`."""
        starts = np.searchsorted(self.triples[:, 0], self.node_start)
        counted = np.concatenate([[0], np.cumsum(known[self.triples[:, 1]])])
        return np.diff(counted[starts]) / np.maximum(np.diff(starts), 1)

    def as_rows(self, vectors: Floats, coverage: Floats) -> list[dict[str, Any]]:
        names = self.entities.gather(self.node_entity).to_list()
        each = zip(pairwise(self.node_start.tolist()), coverage.tolist(), self.errors, strict=True)
        return [
            {"error": error}
            if error
            else {"entities": names[start:end], "vectors": vectors[start:end], "relation_coverage": share}
            for (start, end), share, error in each
        ]


def _clean(graphs: list[Any], limits: FileLimits) -> tuple[pl.Series, Ints, list[dict[str, str] | None]]:
    """The good graphs' names, three to a triple; the graph of each triple; and each graph's error."""
    columns = list(map(_cells, graphs))
    sizes = np.array(list(map(len, columns)), np.int64)
    cells = pl.concat([_NO_NAMES, *columns], rechunk=True).str.strip_chars()
    owners = np.repeat(np.arange(len(graphs)), sizes)
    fits = cells.str.len_chars().is_between(1, limits.max_name_length).fill_null(False).to_numpy()
    bad = sizes == 0
    bad[owners[~fits]] = True
    errors = [_fault(graph, limits) if is_bad else None for graph, is_bad in zip(graphs, bad, strict=True)]
    good = ~bad[owners]
    return cells.filter(good), owners[good][::3], errors


def _cells(graph: Any) -> pl.Series:
    """A graph's names in order, or none unless it is a list of triples of text."""
    if isinstance(graph, list) and set(map(type, graph)) == {list} and set(map(len, graph)) == {3}:
        names = list(chain.from_iterable(graph))
        with suppress(TypeError):
            return pl.Series(names, dtype=pl.String) if isinstance(names[0], str) else _NO_NAMES
    return _NO_NAMES


def _fault(graph: Any, limits: FileLimits) -> dict[str, str]:
    try:
        for number, row in enumerate(graph if isinstance(graph, list) else (), 1):
            if not isinstance(row, list) or not all(isinstance(name, str | None) for name in row):
                raise InvalidInput(f"Triple {number} must be a list of three texts, not {repr(row)[:80]}.")
        if isinstance(graph, list):
            clean_triples(graph, limits=limits)
        raise InvalidInput("A graph must be a list of one or more [head, relation, tail].")
    except KgserveError as error:
        return Problem.of(error).model_dump()
