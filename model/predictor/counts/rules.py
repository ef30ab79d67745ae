"""Counting rules: how often a sequence of roles joins two entities, and how often a relation does too."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Hashes, Ints
from kgserve.progress import Progress, silent
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, int64, kernel
from model.jit.prefetch import prefetch
from model.jit.tables import build_table, look_up, look_up_all, position_in
from model.jit.threads import map_in_threads
from model.predictor.counts.walks import walk

# Paths walked in one pass over a graph. Past it, rules are counted from a sample of the entities.
_WORK, _MAX_STARTS = 64_000_000, 8000
_MAX_RULES = 4_000_000
_CHUNKS, _MOST_HITS = 16, 4_000_000

# Columns of `Rules.counts`. An anchor is an entity that a walk starts from.
SUPPORT = 0  # pairs that the body and the role both join
ASKED_PAIRS = 1  # pairs that the body joins, whose anchor has the role
ANCHORS = 2  # anchors that have the role, and from which the body leads somewhere
PRECISION_SUM = 3  # over those anchors, the chance that a random walk along the body ends at an answer
REVERSE_SUPPORT = 4  # the first two again, counted from the answers' end
REVERSE_ASKED_PAIRS = 5

# Columns of `Rules.body_counts`.
PAIRS = 0  # pairs that the body joins
LINKED_PAIRS = 1  # those that any relation joins as well


class Rules(NamedTuple):
    """The rules with any support. Keys come from relations' names, so they outlast a change to the graph.

    For each body: `body_key`, `body_counts`, and `rule_start` into the rules. `slots` finds a body's key.
    For each rule: the `role` that it predicts, ascending within a body, and `counts`.
    """

    slots: Ints
    body_key: Hashes
    body_counts: Floats
    rule_start: Ints
    role: Ints
    counts: Floats


def no_rules() -> Rules:
    keys, counts = np.zeros(0, np.uint64), np.zeros((0, 6), np.float32)
    return Rules(
        build_table(keys), keys, counts[:, :2].copy(), np.zeros(1, np.int32), np.zeros(0, np.int32), counts
    )


def most_starts(budget: int) -> int:
    """How many entities rules are counted from, when each may walk `budget` paths."""
    return min(_WORK // budget, _MAX_STARTS)


def count_rules(
    adjacency: Adjacency, role_keys: Hashes, inverse: Ints, budget: int, progress: Progress = silent
) -> Rules:
    """One pass of walks finds the rules; a second counts their chances to fire."""
    starts = _sample_starts(adjacency, most_starts(budget))
    chunks = [starts[chunk::_CHUNKS].copy() for chunk in range(_CHUNKS)]

    def tally(chunk: int) -> pl.DataFrame:
        hits, walked = _supporting_pairs(adjacency, role_keys, chunks[chunk], budget)
        chunks[chunk] = chunks[chunk][:walked]
        columns = pl.DataFrame(dict(zip(("key", "reverse", "role"), hits.T, strict=True)))
        return columns.group_by("key", "role").agg(pl.first("reverse"), support=pl.len())

    tallies = []
    for found in map_in_threads(tally, range(_CHUNKS)):
        tallies.append(found)
        progress("counting rules", len(tallies) / _CHUNKS / 2)
    table = pl.concat(tallies).group_by("key", "role").agg(pl.first("reverse"), pl.sum("support"))
    if len(table) > _MAX_RULES:
        table = table.filter(pl.col("support") > table["support"].top_k(_MAX_RULES).min())
    table = table.sort("key", "role")

    keys = table["key"].to_numpy()
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
    rules = Rules(
        slots=build_table(keys[firsts]),
        body_key=keys[firsts],
        body_counts=np.zeros((len(firsts), 2), np.float32),
        rule_start=np.append(firsts, len(keys)).astype(np.int32),
        role=table["role"].to_numpy().astype(np.int32),
        counts=np.zeros((len(keys), 6), np.float32),
    )
    chances = partial(_count_chances, adjacency, role_keys, rules, budget)
    for done, (body_counts, counts) in enumerate(map_in_threads(chances, chunks), 1):
        rules.body_counts[:] += body_counts
        rules.counts[:, ASKED_PAIRS : PRECISION_SUM + 1] += counts
        progress("counting rules", (1 + done / _CHUNKS) / 2)
    rules.counts[:, SUPPORT] = table["support"].to_numpy()
    _join_reverse_counts(rules, inverse, table["reverse"].to_numpy().copy())
    return rules


@inlined
def find_rule(rule_start: Ints, rule_role: Ints, body: int, role: int) -> int:
    """The rule by which a body (or -1) predicts `role`, or -1."""
    if body >= 0:
        for rule in range(rule_start[body], rule_start[body + 1]):
            if rule_role[rule] >= role:
                return rule if rule_role[rule] == role else -1
    return -1


@inlined
def prefetch_rules(
    found: Ints, body: int, rule_start: Ints, rule_role: Ints, body_counts: Floats, counts: Floats
) -> None:
    """Send for the rows of bodies that follow `body` in a walk: first a body's own, and then its rules'."""
    later, sooner = found[min(body + 16, len(found) - 1)], found[min(body + 8, len(found) - 1)]
    prefetch(rule_start, later)
    prefetch(body_counts, later * body_counts.shape[1])
    rule = rule_start[max(sooner, 0)]
    prefetch(rule_role, rule)
    prefetch(counts, rule * counts.shape[1])


def _sample_starts(adjacency: Adjacency, limit: int) -> Ints:
    """Entities with a rare role come first, so that every relation gets its rules."""
    nodes = np.flatnonzero(np.diff(adjacency.node_start))
    if len(nodes) > limit:
        holders = np.bincount(adjacency.role)[adjacency.role]
        rarest = np.minimum.reduceat(holders, adjacency.node_start[nodes])
        order = np.argsort(rarest * np.random.default_rng(0).random(len(nodes)), kind="stable")
        nodes = np.sort(nodes[order[:limit]])
    return nodes


@kernel
def edges_by_neighbour(adjacency: Adjacency, start: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The edges of `start` as a sparse set of neighbours, each edge with its role and the one before to that node."""
    node_start, role, group_start, neighbour = adjacency
    offset, end = group_start[node_start[start]], group_start[node_start[start + 1]]
    positions, members = np.empty(len(node_start) - 1, np.int32), neighbour[offset:end]
    roles, earlier = np.empty(end - offset, np.int32), np.empty(end - offset, np.int32)
    for group in range(node_start[start], node_start[start + 1]):
        for link in range(group_start[group] - offset, group_start[group + 1] - offset):
            roles[link], earlier[link] = role[group], position_in(positions, members, 0, link, members[link])
            positions[members[link]] = link
    return positions, members, roles, earlier


@kernel
def _supporting_pairs(
    adjacency: Adjacency, role_keys: Hashes, starts: Ints, budget: int
) -> tuple[Hashes, int]:
    """`[n, 3]`: a body's key, its reverse key and a role, for each pair that body and role both join.

    Also how many of the starts were walked: where very many relations join each pair, the first few fill the table.
    """
    hits = np.empty((1 << 12, 3), np.uint64)
    count = walked = 0
    while walked < len(starts) and count < _MOST_HITS:
        start = starts[walked]
        walked += 1
        paths = walk(adjacency, role_keys, start, budget)
        positions, members, roles, earlier = edges_by_neighbour(adjacency, start)
        for body in range(1, len(paths.key)):
            for end in range(paths.end_start[body], paths.end_start[body + 1]):
                link = position_in(positions, members, 0, len(members), paths.end_node[end])
                while link >= 0 and count < 2 * _MOST_HITS:
                    if count == len(hits):
                        hits = np.concatenate((hits, hits))
                    hits[count, 0], hits[count, 1] = paths.key[body], paths.reverse_key[body]
                    hits[count, 2] = roles[link]
                    count += 1
                    link = earlier[link]
    return hits[:count], walked


@kernel
def _count_chances(
    adjacency: Adjacency, role_keys: Hashes, rules: Rules, budget: int, starts: Ints
) -> tuple[Floats, Floats]:
    """`body_counts`, and the columns of `counts` from `ASKED_PAIRS` to `PRECISION_SUM`."""
    slots, body_key, _, rule_start, rule_role, _ = rules
    body_counts, counts = np.zeros((len(body_key), 2), np.float32), np.zeros((len(rule_role), 3), np.float32)
    holder, answered = np.full(len(role_keys), -1, np.int64), np.zeros(len(role_keys), np.float32)
    for start in starts:
        paths = walk(adjacency, role_keys, start, budget)
        positions, members, roles, earlier = edges_by_neighbour(adjacency, start)
        for role in roles:
            holder[role] = start
        bodies = look_up_all(slots, body_key, paths.key)
        for body in range(1, len(paths.key)):
            prefetch_rules(bodies, body, rule_start, rule_role, body_counts, counts)
            found = bodies[body]
            if found < 0:
                continue
            pairs, total = paths.end_start[body + 1] - paths.end_start[body], np.float32(0)
            body_counts[found, PAIRS] += pairs
            for end in range(paths.end_start[body], paths.end_start[body + 1]):
                total += paths.end_chance[end]
                link = position_in(positions, members, 0, len(members), paths.end_node[end])
                body_counts[found, LINKED_PAIRS] += link >= 0
                while link >= 0:
                    answered[roles[link]] += paths.end_chance[end]
                    link = earlier[link]
            for rule in range(rule_start[found], rule_start[found + 1]):
                role = rule_role[rule]
                if holder[role] == start:
                    counts[rule, 0] += pairs
                    counts[rule, 1] += 1
                    counts[rule, 2] += min(answered[role] / total, 1)
            for group in range(adjacency.node_start[start], adjacency.node_start[start + 1]):
                answered[adjacency.role[group]] = 0
    return body_counts, counts


@kernel
def _join_reverse_counts(rules: Rules, inverse: Ints, reverse_keys: Hashes) -> None:
    slots, body_key, body_counts, rule_start, rule_role, counts = rules
    for body in range(len(body_key)):
        for rule in range(rule_start[body], rule_start[body + 1]):
            reverse_body = look_up(slots, body_key, reverse_keys[rule])
            reverse = find_rule(rule_start, rule_role, reverse_body, int64(inverse[rule_role[rule]]))
            if reverse >= 0:
                counts[rule, REVERSE_SUPPORT] = counts[reverse, SUPPORT]
                counts[rule, REVERSE_ASKED_PAIRS] = counts[reverse, ASKED_PAIRS]
            else:  # the budget cut the walk from the other end
                counts[rule, REVERSE_SUPPORT] = counts[rule, SUPPORT]
                counts[rule, REVERSE_ASKED_PAIRS] = body_counts[body, PAIRS]
