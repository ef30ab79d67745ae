"""The edges that two entities share: one from each, to two entities that are matched."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Ints
from model.alignment.pairs import Pairs
from model.alignment.sides import Edges
from model.jit.compiling import inlined, int64, kernel


class SharedEdges(NamedTuple):
    """Sorted by `pair`, then by the left neighbour, then by `match`, the row of the two neighbours' pair."""

    pair: Ints
    match: Ints
    left: Ints
    right: Ints


def shared_edges(left: Edges, right: Edges, pairs: Pairs, matches: Pairs, starts: Ints) -> SharedEdges:
    """`starts` are those of `matches`. The time is linear in the left entities' edges, whatever the right have."""
    room = 4 * len(pairs.left)
    while True:
        found = np.empty((4, room), np.int32)
        count = _join(left, right, pairs.left, pairs.right, starts, matches.right, found)
        if count <= room:
            return SharedEdges(*found[:, :count])
        room = count


@inlined
def _first_edge(others: Ints, start: int, end: int, wanted: int) -> int:
    """A binary search without branches, as they could not be predicted."""
    size = end - start
    while size > 1:
        half = size >> 1
        start += half * (others[np.uint64(start + half - 1)] < wanted)
        size -= half
    return start


@kernel
def _join(
    left: Edges, right: Edges, lefts: Ints, rights: Ints, starts: Ints, matched: Ints, found: Ints
) -> int:
    count, own, theirs = 0, left.other, right.other
    for pair in range(len(lefts)):
        first, last = int64(left.start[lefts[pair]]), left.start[lefts[pair] + 1]
        low, high = int64(right.start[rights[pair]]), int64(right.start[rights[pair] + 1])
        while first < last:
            neighbour, end = own[first], first + 1
            while end < last and own[end] == neighbour:
                end += 1
            for match in range(starts[neighbour], starts[neighbour + 1]):
                twin = _first_edge(theirs, low, high, matched[match])
                while twin < high and theirs[twin] == matched[match]:
                    for edge in range(first, end):
                        if count < found.shape[1]:
                            found[0, count], found[1, count] = pair, match
                            found[2, count], found[3, count] = edge, twin
                        count += 1
                    twin += 1
            first = end
    return count
