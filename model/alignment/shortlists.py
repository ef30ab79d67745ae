"""The few counterparts that are worth scoring for each entity, found with a bounded amount of work."""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.alignment.sides import Edges
from model.alignment.translation import GUESS_WEIGHT, Translation
from model.graph.adjacency import Adjacency
from model.jit.compiling import int64, kernel
from model.jit.tables import affordable

# Steps through lists of entities: for each left entity, and for each of its edges.
_STEPS, _STEPS_PER_EDGE = 600, 20
_MOST_LISTS = 4096


@kernel
def tally(
    starts: Ints, sizes: Ints, gains: Floats, members: Ints, budget: int, sums: Floats, touched: Ints
) -> int:
    """Add each list's gain to the `sums` of its `members`, as far as the budget goes. Returns how many it `touched`.

    Short lists with great gains come first. Gains are positive, and `sums` start at zero.
    """
    count = 0
    if len(gains):
        worth = gains / np.sqrt(sizes)
        for chosen in affordable((worth / worth.max()).astype(np.float32), sizes, budget):
            for member in members[starts[chosen] : starts[chosen] + sizes[chosen]]:
                touched[count] = member
                count += sums[member] == 0
                sums[member] += gains[chosen]
    return count


@kernel
def take_best(sums: Floats, touched: Ints, costs: Floats, best: Ints) -> None:
    """Fill `best` with the `touched` whose `sums` less `costs` are greatest, and clear the sums."""
    values, count = np.empty(len(best), np.float32), 0
    for member in touched:
        value = sums[member] - costs[member]
        sums[member] = 0
        if count < len(best) or value > values[-1]:
            count = min(count + 1, len(best))
            place = count - 1
            while place > 0 and values[place - 1] < value:
                values[place], best[place] = values[place - 1], best[place - 1]
                place -= 1
            values[place], best[place] = value, member


@kernel
def by_neighbours(
    entities: Ints,
    left: Edges,
    right: Adjacency,
    starts: Ints,
    matched: Ints,
    chances: Floats,
    translation: Translation,
    costs: Floats,
    length: int,
) -> Ints:
    """`[len(entities), length]`, padded with -1: right entities next to the matches of each one's neighbours.

    costs: `[num_right]` how much each must gain to be as good a candidate as one without edges.
    """
    size = len(costs)
    best = np.full((len(entities), length), -1, np.int32)
    sums, touched = np.zeros(size, np.float32), np.empty(size + 1, np.int32)
    firsts, sizes = np.empty(_MOST_LISTS, np.int32), np.empty(_MOST_LISTS, np.int32)
    gains, common, totals = np.empty(_MOST_LISTS, np.float32), translation.edges, translation.left.edges
    for row, entity in enumerate(entities):
        count, edges = 0, range(left.start[entity], left.start[entity + 1])
        budget = int64(_STEPS + _STEPS_PER_EDGE * len(edges))
        for edge in edges:
            role, neighbour = left.role[edge], left.other[edge]
            for match in range(starts[neighbour], starts[neighbour + 1]):
                for group in range(right.node_start[matched[match]], right.node_start[matched[match] + 1]):
                    members = right.group_start[group + 1] - right.group_start[group]
                    share = common[role, right.role[group] ^ 1] / (totals[role] + GUESS_WEIGHT)
                    odds = chances[match] * share * size / members
                    if odds > 1 and count < _MOST_LISTS:
                        firsts[count], sizes[count] = right.group_start[group], members
                        gains[count] = np.sqrt(chances[match]) * np.log1p(odds)
                        count += 1
        found = tally(firsts[:count], sizes[:count], gains[:count], right.neighbour, budget, sums, touched)
        take_best(sums, touched[:found], costs, best[row])
    return best
