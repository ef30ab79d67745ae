"""The entities that evidence has reached for one question."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Ints
from model.jit.compiling import inlined, kernel
from model.jit.tables import position_in


class CandidateSet(NamedTuple):
    """A sparse set: each entity gets the next slot. `size[0]` is how many are taken.

    The answers that the graph already states take the first `stated` slots.
    """

    slots: Ints
    nodes: Ints
    size: Ints
    stated: int


@kernel
def new_candidates(num_nodes: int, capacity: int, stated: Ints) -> CandidateSet:
    slots, nodes = np.empty(num_nodes, np.int32), np.empty(min(num_nodes, capacity + len(stated)), np.int32)
    size = np.zeros(1, np.int32)
    for node in stated:
        slot_of(slots, nodes, size, node)
    return CandidateSet(slots, nodes, size, len(stated))


@inlined
def slot_of(slots: Ints, nodes: Ints, size: Ints, node: int) -> int:
    """The slot of `node`, which joins the set if it is new."""
    slot = position_in(slots, nodes, 0, size[0], node)
    if slot < 0:
        slot = slots[node] = size[0]
        nodes[slot] = node
        size[0] += 1
    return slot
