"""Rules from one graph to the target: a path of one or two facts there implies a relation here."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Ints
from model.graph.adjacency import as_questions
from model.graph.indexed import IndexedGraph

NO_ROLE = -1
BODY = ["first_role", "second_role"]
PAIR = ["head", "tail"]
# By the length of the body: the least support and confidence of a rule.
LEAST_SUPPORT, LEAST_CONFIDENCE = np.array([0, 1, 3]), np.array([0, 0.02, 0.05])
# Imagined counterexamples, so that a rule with few cases is not trusted.
DOUBT = 2.0
_LEAST_PATHS, _PATHS_PER_FACT = 400_000, 4


@dataclass(frozen=True, eq=False)
class Scope:
    """`facts`: the target's, from which rules are sought. `present` and `eligible`: `[num_entities]`."""

    facts: pl.DataFrame
    present: Bools
    eligible: Bools


def walk(graph: IndexedGraph, scope: Scope) -> pl.DataFrame:
    """The paths between eligible entities, of which the target has at least one.

    Columns: `PAIR`, `BODY`, and the rows of the facts walked, `first` and `second` (equal for one fact).
    Longer paths avoid as many hubs as keeps their number linear in the facts.
    """
    edges = as_questions(graph.triples)
    rows = np.tile(np.arange(len(graph.triples), dtype=np.int32), 2)
    # A two-way relation is walked only forwards, so that a fact and its mirror are one path.
    kept = scope.eligible[edges[:, 2]] & ~(graph.two_way[edges[:, 1] >> 1] & (edges[:, 1] & 1 == 1))
    (start, role, end), rows = edges[kept].T, rows[kept]
    inverse = np.where(graph.two_way[role >> 1], role, role ^ 1)
    first, second = _meeting_edges(
        start, start != end, max(_LEAST_PATHS, _PATHS_PER_FACT * len(graph.triples))
    )
    columns = [*PAIR, *BODY, "first", "second"]
    short = (start, end, role, np.full_like(role, NO_ROLE), rows, rows)
    long = (end[first], end[second], inverse[first], role[second], rows[first], rows[second])
    wanted = np.concatenate([scope.eligible[start], long[0] != long[1]])
    paths = {name: np.concatenate(parts) for name, *parts in zip(columns, short, long, strict=True)}
    return pl.DataFrame(paths).filter(wanted & (scope.present[paths["head"]] | scope.present[paths["tail"]]))


def _meeting_edges(start: Ints, usable: Bools, budget: int) -> tuple[Ints, Ints]:
    """Every ordered pair of usable edges with the same start, up to the degree that `budget` allows."""
    degree = np.bincount(start[usable], minlength=start.max(initial=0) + 1)
    nodes_by_degree = np.bincount(degree)
    widest = np.searchsorted(np.cumsum(nodes_by_degree * np.arange(len(nodes_by_degree)) ** 2), budget)
    edges = np.flatnonzero(usable & (degree[start] < widest))
    edges = edges[np.argsort(start[edges], kind="stable")]
    sizes, siblings = degree[start[edges]], np.searchsorted(start[edges], start[edges])
    return edges.repeat(sizes), edges[ranges(siblings, sizes)]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The runs `start, ..., start + size - 1`, end to end."""
    runs: Ints = np.arange(sizes.sum()) + (starts - np.cumsum(sizes) + sizes).repeat(sizes)
    return runs


def inside(paths: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """The paths that join two of the target's entities."""
    return paths.filter(scope.present[paths["head"].to_numpy()] & scope.present[paths["tail"].to_numpy()])


def count_rules(paths: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """The rules that hold often enough: `BODY`, `relation`, `support` and the body's `cases` in the target."""
    length = 1 + (pl.col("second_role") != NO_ROLE).cast(pl.Int32)
    rules = (
        paths.join(scope.facts, on=PAIR)
        .unique([*PAIR, *BODY, "relation"])
        .group_by(*BODY, "relation")
        .len("support")
        .filter(pl.col("support") >= pl.lit(pl.Series(LEAST_SUPPORT)).gather(length))
    )
    cases = (
        inside(paths, scope)
        .join(rules, on=BODY, how="semi")
        .unique([*PAIR, *BODY])
        .group_by(BODY)
        .len("cases")
    )
    confidence = pl.col("support") / (pl.col("cases") + DOUBT)
    return rules.join(cases, on=BODY).filter(confidence >= pl.lit(pl.Series(LEAST_CONFIDENCE)).gather(length))


def explained(paths: pl.DataFrame, rules: pl.DataFrame, scope: Scope) -> float:
    """The sum, over the target's facts, of the best confidence that rules give a fact when it is held out."""
    confidence = (pl.col("support") - 1) / (pl.col("cases") + DOUBT)
    hits = paths.join(scope.facts, on=PAIR).join(rules, on=[*BODY, "relation"])
    return float(hits.group_by(*PAIR, "relation").agg(best=confidence.max())["best"].sort().sum())


def explained_by_chance(paths: pl.DataFrame, scope: Scope, generator: np.random.Generator) -> float:
    """`explained`, with the entities that the graph shares with the target aligned at random."""
    heads, tails = paths["head"].to_numpy(), paths["tail"].to_numpy()
    shared = np.flatnonzero(scope.present & (np.bincount(heads, minlength=len(scope.present)) > 0))
    results = []
    for _ in range(int(np.clip(20_000 // (len(paths) + 1), 1, 10))):
        other = np.arange(len(scope.present), dtype=np.int32)
        other[shared] = generator.permutation(shared)
        shuffled = paths.with_columns(head=other[heads], tail=other[tails])
        results.append(explained(shuffled, count_rules(shuffled, scope), scope))
    return float(np.mean(results))
