"""The shortlist of one question: the entities that paths, analogies and popularity propose."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import answers_of
from model.jit.compiling import int64, kernel
from model.jit.tables import largest, position_in
from model.predictor.counts.index import Index
from model.predictor.counts.profiles import RATE, Profiles, expected_missing, role_view
from model.predictor.counts.walks import Walk
from model.predictor.features import Records
from model.predictor.shortlist.candidates import CandidateSet, new_candidates, slot_of
from model.predictor.shortlist.firing import fire_rules
from model.predictor.shortlist.votes import gather_votes, vote_capacity, vote_strength

_SHORTLIST, _LONGEST_SHORTLIST = 160, 1024
_COMPANIONS, _POPULAR_COMPANIONS, _POPULAR_ANSWERS = 4, 48, 256
# Every entity is taken to lack at least this many answers, so that strong evidence can bring in an unusual one.
_LEAST_RATE = 0.01
# How much popularity counts beside evidence.
_POPULARITY_WEIGHT = 0.1


class Shortlist(NamedTuple):
    """A question's candidates, one a row, and what was found on the way to them.

    entities, stated: `[rows]`; `stated` is 1 where the graph has the link. The first `length` rows are the
        question's own, the most promising first; the others were asked for.
    num_stated: the answers that the graph states, with a row or not.
    paths, fired: the walk from the anchor, and `firing.FIRED` for each of its bodies.
    arrivals: `[n, 3]` a body, one of its ends, and the row of that end's entity.
    analogies: `[rows]` of `votes.FEATURES`.
    """

    entities: Ints
    stated: Ints
    length: int
    num_stated: int
    paths: Walk
    fired: Records
    arrivals: Ints
    analogies: Records


@kernel
def gather_shortlist(
    index: Index, paths: Walk, anchor: int, role: int, pool: Ints, wanted: int, proposed: Ints, barred: Ints
) -> Shortlist:
    """The question's own rows include the `proposed` entities, and no stated answer or `barred` one.

    They do not depend on `pool`, of which `wanted` more get rows. `paths`: the walk from the anchor.
    """
    adjacency, _, inverse, budget, rules, counts, traits = index
    answer_role = int64(inverse[role])
    role = int64(inverse[answer_role])
    num_nodes = len(adjacency.node_start) - 1
    capacity = len(paths.end_node) + vote_capacity(budget) + len(pool) + len(proposed) + 2 * _POPULAR_ANSWERS
    candidates = new_candidates(num_nodes, capacity, answers_of(adjacency, anchor, role))
    slots, nodes, size, num_stated = candidates

    fired, priority = fire_rules(paths, rules, role, role == answer_role, candidates)
    votes = gather_votes(adjacency, traits, anchor, role, budget, candidates)
    view = role_view(counts, answer_role)
    _add_popular(counts, view, answer_role, candidates)
    loop_rate = counts.loops[role] / max(counts.degree_counts[role, -1], 1)
    if loop_rate > 0:
        priority[slot_of(slots, nodes, size, anchor)] += loop_rate
    found = size[0]
    for node in proposed:
        slot_of(slots, nodes, size, node)
    for node in pool:
        slot_of(slots, nodes, size, node)
    rates = expected_missing(adjacency, counts, view, answer_role, nodes[: size[0]])
    for slot in range(size[0]):
        popularity = (rates[slot] + _LEAST_RATE) / (counts.edges[role] + 1)
        evidence = priority[slot] + vote_strength(votes, slot) + _POPULARITY_WEIGHT * popularity
        priority[slot] = evidence * np.sqrt(min(rates[slot], 1) + _LEAST_RATE)
        if nodes[slot] == anchor and loop_rate == 0:
            priority[slot] = 0

    best = largest(priority[num_stated:found], min(_SHORTLIST + 2 * num_stated, _LONGEST_SHORTLIST))
    own = _own_slots(candidates, best, proposed, barred)
    row_of_slot, row_slots = _choose_rows(candidates, priority, own, pool, wanted)
    rows = len(row_slots)
    entities, stated, row_votes = (
        np.empty(rows, np.int32),
        np.empty(rows, np.int32),
        np.empty_like(votes[:rows]),
    )
    for row, slot in enumerate(row_slots):
        entities[row], stated[row], row_votes[row] = nodes[slot], slot < num_stated, votes[slot]
    arrivals = _arrivals(paths, fired, slots, row_of_slot)
    return Shortlist(entities, stated, len(own), num_stated, paths, fired, arrivals, row_votes)


@kernel
def _add_popular(counts: Profiles, view: Floats, answer_role: int, candidates: CandidateSet) -> None:
    """Answers may be out of every path's reach: add the usual ones, and entities like them."""
    slots, nodes, size, _ = candidates
    start = counts.popular_start
    for node in counts.popular[start[answer_role] : start[answer_role + 1]][:_POPULAR_ANSWERS]:
        slot_of(slots, nodes, size, node)
    for role in largest(view[RATE], int64(_COMPANIONS)):
        for node in counts.popular[start[role] : start[role + 1]][:_POPULAR_COMPANIONS]:
            slot_of(slots, nodes, size, node)


@kernel
def _own_slots(candidates: CandidateSet, best: Ints, proposed: Ints, barred: Ints) -> Ints:
    """`best` counts from the first unstated slot."""
    slots, nodes, size, num_stated = candidates
    taken, own, count = np.zeros(size[0], np.bool_), np.empty(len(best) + len(proposed), np.int32), 0
    taken[:num_stated] = True
    for node in barred:
        found = position_in(slots, nodes, 0, size[0], node)
        if found >= 0:
            taken[found] = True
    for position in range(len(own)):
        slot = best[position] + num_stated if position < len(best) else slots[proposed[position - len(best)]]
        if not taken[slot]:
            taken[slot], own[count], count = True, slot, count + 1
    return own[:count]


@kernel
def _choose_rows(
    candidates: CandidateSet, priority: Floats, best: Ints, pool: Ints, wanted: int
) -> tuple[Ints, Ints]:
    """Each slot's row or -1, and each row's slot: the `best`, and then the best of `pool`."""
    slots, _, size, _ = candidates
    row_of_slot = np.full(size[0], -1, np.int32)
    row_slots = np.empty(len(best) + min(wanted, len(pool)), np.int32)
    for row in range(len(best)):
        row_slots[row] = best[row]
        row_of_slot[row_slots[row]] = row
    pool_priority = np.empty(len(pool), np.float32)
    for position in range(len(pool)):
        pool_priority[position] = priority[slots[pool[position]]]
    rows = len(best)
    for position in largest(pool_priority, wanted + len(best)):
        slot = slots[pool[position]]
        if row_of_slot[slot] < 0 and rows < len(row_slots):
            row_of_slot[slot], row_slots[rows] = rows, slot
            rows += 1
    return row_of_slot, row_slots[:rows]


@kernel
def _arrivals(paths: Walk, fired: Records, slots: Ints, row_of_slot: Ints) -> Ints:
    end_start, end_node = paths.end_start, paths.end_node
    arrivals, count = np.empty((len(end_node) + 1, 3), np.int32), 0
    for body in range(1, len(paths.key)):
        if not fired[body].is_asked_role:
            for end in range(end_start[body], end_start[body + 1]):
                row = row_of_slot[slots[end_node[end]]]
                arrivals[count, 0], arrivals[count, 1], arrivals[count, 2] = body, end, row
                count += row >= 0
    return arrivals[:count]
