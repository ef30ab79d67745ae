"""Candidates that the anchor's text proposes: those it shares words with, and the answers of those most like it."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency, answers_of, find_group
from model.jit.compiling import int64, kernel
from model.jit.tables import largest
from model.predictor.counts.texts import Texts, likeness
from model.predictor.shortlist.candidates import slot_of

# Holders of the anchor's terms that are visited; of them, those whose meaning is compared, and those proposed.
_VISITS, _COMPARED, _NEAR = 2500, 192, 56
# Peers are the nearest that have the role. They propose their answers, and the nearest of all their neighbours.
_PEERS, _VOTED, _NEAREST, _BESIDE, _EDGES_EACH = 32, 32, 16, 16, 24
# Beside the cosine of the words: a whole name in the other's text, and likeness of meaning.
_NAMED_WEIGHT, _MEANING_WEIGHT = 0.25, 0.5
# Added to the peers' summed weights, so that a few distant peers do not decide.
_NO_PEER = 0.02


class WordProposals(NamedTuple):
    """`proposed`: entities. `voted`: sorted entities, with `[len(voted), 3]` `votes`: their share of the peers'
    votes, their nearest voter's nearness, and that of the nearest entity that has them as any neighbour.
    """

    proposed: Ints
    voted: Ints
    votes: Floats


@kernel
def propose_by_words(texts: Texts, adjacency: Adjacency, anchor: int, role: int) -> WordProposals:
    others, rough = _sharing_words(texts, anchor)
    nearness, holding = np.zeros(len(others), np.float32), np.zeros(len(others), np.float32)
    for slot in largest(rough, int64(_COMPARED)):
        meant = likeness(texts.meaning, texts.plainness, texts.spread, anchor, int64(others[slot]))
        nearness[slot] = rough[slot] + _MEANING_WEIGHT * max(meant, 0)
        holding[slot] = nearness[slot] * (find_group(adjacency, int64(others[slot]), role) >= 0)
    near = largest(nearness, int64(_NEAR))

    node_start, _, group_start, neighbour = adjacency
    slots, size = np.empty(len(node_start) - 1, np.int32), np.zeros(1, np.int32)
    voted = np.empty((_PEERS + _NEAREST) * _EDGES_EACH, np.int32)
    votes, total = np.zeros((3, len(voted)), np.float32), _NO_PEER
    for peer in largest(holding, int64(_PEERS)):
        if holding[peer] > 0:
            total += holding[peer] ** 3
            for answer in answers_of(adjacency, int64(others[peer]), role)[:_EDGES_EACH]:
                slot = slot_of(slots, voted, size, answer)
                votes[0, slot] += holding[peer] ** 3
                votes[1, slot] = max(votes[1, slot], holding[peer])
    for peer in near[:_NEAREST]:
        first, last = group_start[node_start[others[peer]]], group_start[node_start[others[peer] + 1]]
        for edge in range(first, min(last, first + _EDGES_EACH)):
            slot = slot_of(slots, voted, size, neighbour[edge])
            votes[2, slot] = max(votes[2, slot], nearness[peer])

    proposed, count = np.empty(_NEAR + _VOTED + _BESIDE, np.int32), 0
    for slot in near:
        proposed[count], count = others[slot], count + 1
    for kind, most in ((0, _VOTED), (2, _BESIDE)):
        for slot in largest(votes[kind, : size[0]], most):
            proposed[count], count = voted[slot], count + 1
    by_entity = np.empty((size[0], 3), np.float32)
    keys = np.empty(size[0], np.int64)
    for slot in range(size[0]):
        keys[slot] = voted[slot]
    keys.sort()
    for row in range(size[0]):
        slot = slots[keys[row]]
        by_entity[row, 0], by_entity[row, 1], by_entity[row, 2] = (
            votes[0, slot] / total,
            votes[1, slot],
            votes[2, slot],
        )
    return WordProposals(proposed[:count], keys, by_entity)


@kernel
def _sharing_words(texts: Texts, anchor: int) -> tuple[Ints, Floats]:
    """Other entities with a term of the anchor's, and roughly how near each is."""
    first, last = texts.term_start[anchor], texts.term_start[anchor + 1]
    holder_start, holder, holder_entry = texts.holder_start, texts.holder, texts.holder_entry
    weight, name_share = texts.weight, texts.name_share
    slots, others, size = (
        np.empty(len(texts.plainness), np.int32),
        np.empty(_VISITS, np.int32),
        np.zeros(1, np.int32),
    )
    sums, left = np.zeros((_VISITS, 3), np.float32), _VISITS
    for own in range(first, last):
        start = holder_start[texts.term[own]]
        visits = min(holder_start[texts.term[own] + 1] - start, left // (last - own))
        left -= visits
        for at in range(start, start + visits):
            if holder[at] != anchor:
                slot, theirs = slot_of(slots, others, size, holder[at]), holder_entry[at]
                sums[slot, 0] += weight[own] * weight[theirs]
                sums[slot, 1] += name_share[theirs]
                sums[slot, 2] += name_share[own]
    rough = np.empty(size[0], np.float32)
    for slot in range(size[0]):
        rough[slot] = sums[slot, 0] + _NAMED_WEIGHT * (sums[slot, 1] ** 4 + sums[slot, 2] ** 4 / 2)
    return others[: size[0]], rough
