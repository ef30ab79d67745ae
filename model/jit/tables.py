"""Lookup structures for kernels: a hash table that can be stored, a set that needs no clearing, a budget."""

import numpy as np

from kgserve.arrays import Floats, Hashes, Ints
from model.jit.compiling import float32, inlined, int64, kernel
from model.jit.prefetch import prefetch

_BUCKETS = 128
_AHEAD = 16


@inlined
def _home(key: np.uint64, size: int) -> int:
    return int(((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & np.uint64(size - 1))


@kernel
def build_table(keys: Hashes) -> Ints:
    """Open-addressing slots that lead from each of the distinct `keys` to its position."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for position in range(len(keys)):
        slot = int64(_home(keys[position], size))
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = position
    return slots


@inlined
def look_up(slots: Ints, keys: Hashes, key: np.uint64) -> int:
    """The position of `key` in `keys`, or -1."""
    slot = int64(_home(key, len(slots)))
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slots[slot])


@kernel
def look_up_all(slots: Ints, keys: Hashes, wanted: Hashes) -> Ints:
    """`look_up` for each. A large table is not in the cache, so later slots and their keys are sent for early."""
    found, last = np.empty(len(wanted), np.int32), len(wanted) - 1
    for at in range(len(wanted)):
        prefetch(slots, int64(_home(wanted[min(at + 2 * _AHEAD, last)], len(slots))))
        prefetch(keys, slots[int64(_home(wanted[min(at + _AHEAD, last)], len(slots)))])
        found[at] = look_up(slots, keys, wanted[at])
    return found


@inlined
def position_in(positions: Ints, members: Ints, start: int, end: int, item: int) -> int:
    """Where `item` is in `members[start:end]`, or -1.

    `positions[item]` is trusted only if `members` agrees, so it may start as uninitialised memory: a
    query never pays for the size of the graph (Briggs and Torczon's sparse set).
    """
    position = positions[item]
    return int(position) if start <= position < end and members[position] == item else -1


@inlined
def rough_log2(value: float) -> float:
    """Exact at powers of two and linear in between: increasing, and far cheaper than a logarithm."""
    return float32(float32(np.float32(value).view(np.int32)) * float32(2.0**-23) - float32(127))


@inlined
def _bucket(worth: float) -> int:
    return min(max(int(-4 * rough_log2(worth)), 0), _BUCKETS - 1)


@kernel
def affordable(worth: Floats, cost: Ints, budget: int) -> Ints:
    """In order, the items of greatest worth (at most 1, and to within a fifth) whose costs fit the budget."""
    spent = np.zeros(_BUCKETS, np.int64)
    for item in range(len(worth)):
        spent[_bucket(worth[item])] += cost[item]
    last = 0
    while last < _BUCKETS and spent[last] <= budget:
        budget -= spent[last]
        last += 1
    chosen = np.empty(len(worth), np.int32)
    count = 0
    for item in range(len(worth)):
        bucket = _bucket(worth[item])
        if bucket < last or (bucket == last and cost[item] <= budget):
            budget -= cost[item] * (bucket == last)
            chosen[count] = item
            count += 1
    return chosen[:count]


@kernel
def largest(values: Floats, count: int) -> Ints:
    """Positions of the `count` greatest of the non-negative `values`, greatest first; ties keep their order."""
    # Floats order as their bits do, so one histogram sets a bar and one sort of integers does the rest.
    bits = values.view(np.int32)
    histogram = np.zeros(2048, np.int32)
    for position in range(len(bits)):
        histogram[bits[position] >> 20] += 1
    bar, passing = 2048, 0
    while bar > 0 and passing < count:
        bar -= 1
        passing += histogram[bar]
    keys = np.empty(passing, np.int64)
    passing = 0
    for position in range(len(bits)):
        if bits[position] >> 20 >= bar:
            keys[passing] = (-int64(bits[position]) << 32) + position
            passing += 1
    keys.sort()
    best = np.empty(min(count, passing), np.int32)
    for rank in range(len(best)):
        best[rank] = keys[rank] & 0xFFFFFFFF
    return best
