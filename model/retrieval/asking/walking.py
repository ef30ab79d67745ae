"""Following stated facts, with work that is bounded however large a hub is."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import kernel
from model.jit.tables import position_in

_MOST_NEIGHBOURS_CHECKED = 64


class Level(NamedTuple):
    """Distinct entities that a hop has reached. source: a position in the level before. ways: how many lead there."""

    entities: Ints
    source: Ints
    ways: Floats


@kernel
def first_level(start: int) -> Level:
    return Level(np.full(1, start, np.int32), np.zeros(1, np.int32), np.ones(1))


@kernel
def step(adjacency: Adjacency, level: Level, role: int, banned: int, most: int) -> Level:
    """The neighbours by `role`, but for `banned`. Of more than `most` links, each entity follows an equal share."""
    groups, total, holders = np.empty(len(level.entities), np.int64), 0, 0
    for row in range(len(groups)):
        group = groups[row] = find_group(adjacency, level.entities[row], role)
        if group >= 0:
            total += adjacency.group_start[group + 1] - adjacency.group_start[group]
            holders += 1
    quota, size = total if total <= most else max(most // holders, 1), min(total, most)
    entities, source, ways = np.empty(size, np.int32), np.empty(size, np.int32), np.zeros(size)
    positions, count = np.empty(len(adjacency.node_start), np.int32), 0
    for row in range(len(groups)):
        if groups[row] >= 0:
            first = adjacency.group_start[groups[row]]
            for edge in range(first, min(adjacency.group_start[groups[row] + 1], first + quota)):
                entity = adjacency.neighbour[edge]
                at = position_in(positions, entities, 0, count, entity)
                if at < 0 and entity != banned and count < size:
                    at = positions[entity] = count
                    entities[at], source[at] = entity, row
                    count += 1
                if at >= 0:
                    ways[at] += level.ways[row]
    return Level(entities[:count], source[:count], ways[:count])


@kernel
def sources_of(adjacency: Adjacency, entities: Ints, role: int, sources: Ints) -> Ints:
    """For each entity, the position of one of `sources` that leads to it by `role`, or -1.

    It looks from the entity's end, so a hub among the sources costs nothing.
    """
    found, positions = np.full(len(entities), -1, np.int32), np.empty(len(adjacency.node_start), np.int32)
    for at in range(len(sources)):
        positions[sources[at]] = at
    for row in range(len(entities)):
        group = find_group(adjacency, entities[row], role ^ 1)
        if group >= 0:
            neighbours = adjacency.neighbour[adjacency.group_start[group] : adjacency.group_start[group + 1]]
            first = np.searchsorted(neighbours, sources[0]) if len(sources) == 1 else 0
            for neighbour in neighbours[first : first + _MOST_NEIGHBOURS_CHECKED]:
                found[row] = position_in(positions, sources, 0, len(sources), neighbour)
                if found[row] >= 0:
                    break
    return found
