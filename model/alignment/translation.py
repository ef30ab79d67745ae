"""How the roles of one graph translate into the other's, as counted among the matched entities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kgserve.arrays import Floats, Ints
from model.alignment.pairs import Pairs
from model.alignment.shared import shared_edges
from model.alignment.sides import Side

# A guess at a translation counts as this many edges.
GUESS_WEIGHT = 2.0
# The share of edges that are guessed to recur: under a role that the same entities have, and under any.
_LIKE_ROLE, _ANY_ROLE = 0.3, 0.05
_LEAST_MISS = 0.1
# A match counts as its probability to this power, or vague ones would make every translation look weak.
FIRMNESS = 3


class RoleCounts(NamedTuple):
    """Of one graph, each `[num_roles]` but `matched`: `[num_entities]`, the chance of having a counterpart.

    edges: those between matched entities. holders: the matched entities with the role, and `usual` their share.
    recurring: the share of `edges` that the other graph has too. surprise: in nats, if it lacks one.
    """

    matched: Floats
    edges: Floats
    holders: Floats
    usual: Floats
    recurring: Floats
    surprise: Floats


class Translation(NamedTuple):
    """Tables of `[left roles, right roles]`: the `edges` and the `holders` that two roles have in common.

    `edges` includes a guess, for roles that the matches say little about.
    """

    left: RoleCounts
    right: RoleCounts
    edges: Floats
    holders: Floats


def translate(left: Side, right: Side, matches: Pairs) -> Translation:
    matched = [
        np.bincount(ends, matches.value, len(side))
        for ends, side in ((matches.left, left), (matches.right, right))
    ]
    matches = matches._replace(value=matches.value**FIRMNESS)
    shared = shared_edges(left.edges, right.edges, matches, matches, matches.starts(len(left)))
    weight = matches.value[shared.pair] * matches.value[shared.match]
    chances = csr_array((matches.value, (matches.left, matches.right)), shape=(len(left), len(right)))
    own = _count(left, chances.sum(1), np.bincount(shared.left, weight, len(left.edges.node)))
    theirs = _count(right, chances.sum(0), np.bincount(shared.right, weight, len(right.edges.node)))

    holders = (left.roles.sign().T @ (chances @ right.roles.sign())).astype(np.float32).tocoo()
    dice = 2 * holders.data / (own.holders[holders.row] + theirs.holders[holders.col] + GUESS_WEIGHT)
    guess = np.outer(np.sqrt(own.usual), _ANY_ROLE * GUESS_WEIGHT * np.sqrt(theirs.usual))
    # What the heads of two relations show holds for their tails too, of which none may be matched yet.
    for direction in (0, 1):
        roles = holders.row ^ direction, holders.col ^ direction
        guess[roles] = np.maximum(guess[roles], _LIKE_ROLE * GUESS_WEIGHT * dice**2)
    namesakes = (
        right.relations.to_frame()
        .with_row_index("right")
        .join(left.relations.to_frame().with_row_index("left"), on="name")
    )
    for direction in (0, 1):
        roles = tuple(2 * namesakes[side].to_numpy() + direction for side in ("left", "right"))
        guess[roles] = _LIKE_ROLE * GUESS_WEIGHT
    np.add.at(
        guess, (left.edges.role[shared.left], right.edges.role[shared.right]), weight.astype(np.float32)
    )
    own, theirs = (
        each._replace(matched=mass.clip(max=1).astype(np.float32))
        for each, mass in zip((own, theirs), matched, strict=True)
    )
    return Translation(own, theirs, guess, holders.toarray(order="C"))


def _count(side: Side, matched: Floats, recurs: Floats | Ints) -> RoleCounts:
    """`recurs`: `[num_edges]`, the chance that the other graph has the edge."""
    edges, size, matched = side.edges, side.roles.shape[1], matched.clip(max=1)
    between = matched[edges.node] * matched[edges.other]
    total = np.bincount(edges.role, between, size)
    found = np.bincount(edges.role, np.minimum(recurs, between), size)
    overall = (found.sum() + _LIKE_ROLE * GUESS_WEIGHT) / (total.sum() + GUESS_WEIGHT)
    recurring = (found + GUESS_WEIGHT * overall) / (total + GUESS_WEIGHT)
    has = side.roles.sign().T
    holders = has @ matched
    usual = (holders + has.sum(1) / len(side) + 1e-6) / (matched.sum() + 1)
    parts = (matched, total, holders, usual, recurring, -np.log1p(-(1 - _LEAST_MISS) * recurring))
    return RoleCounts(*(part.astype(np.float32) for part in parts))
