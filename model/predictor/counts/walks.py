"""The simple paths that leave an entity, under a budget, grouped by their sequence of roles."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import int64, kernel
from model.jit.tables import affordable, position_in

LONGEST_RULE = 5
_DENSE_HOPS = 3
_BASE = 0x2545F4914F6CDD1D


class Walk(NamedTuple):
    """A body is a sequence of roles, as in the body of a rule. Body 0 and path 0 are the empty ones.

    For each body: `key` and `reverse_key` (hashes of it, and of it walked backwards), `hops`, `last_role`,
    and `end_start` into the ends.
    For each entity at which a body ends: `end_node`, `end_paths` (how many), `end_chance` (that a random
    walk along the body ends there) and `end_path` (one such path).
    For each path: `path_node`, `path_parent` (itself less the last step) and `path_body`.
    """

    key: Hashes
    reverse_key: Hashes
    hops: Ints
    last_role: Ints
    end_start: Ints
    end_node: Ints
    end_paths: Ints
    end_chance: Floats
    end_path: Ints
    path_node: Ints
    path_parent: Ints
    path_body: Ints


@kernel
def walk(adjacency: Adjacency, role_keys: Hashes, start: int, budget: int) -> Walk:
    """At most `budget` paths. The widest fan-outs are cut first; only a sparse region gets past three hops."""
    node_start, role, group_start, neighbour = adjacency
    size = budget + 2
    key, reverse_key = np.empty(size, np.uint64), np.empty(size, np.uint64)
    hops, last_role, end_start = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    end_node, end_paths, end_path = (
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
    )
    path_node, path_parent = np.empty(size, np.int32), np.empty(size, np.int32)
    path_body, path_chance = np.empty(size, np.int32), np.empty(size, np.float32)
    end_chance = np.empty(size, np.float32)
    end_position = np.empty(len(node_start) - 1, np.int32)
    step_by_role, next_step = np.full(len(role_keys), -1, np.int32), np.empty(size, np.int32)
    roles_met = np.empty(len(role_keys), np.int32)

    key[0] = reverse_key[0] = hops[0] = last_role[0] = end_start[0] = end_start[1] = 0
    path_node[0], path_parent[0], path_body[0], path_chance[0] = start, 0, 0, 1
    bodies, paths, ends, frontier, power = int64(1), int64(1), int64(0), int64(0), np.uint64(1)
    for hop in range(1, LONGEST_RULE + 1):
        left = budget + 1 - paths
        if hop > _DENSE_HOPS and paths > budget // 4:
            break
        allowance = left if hop == _DENSE_HOPS else left // 4 if hop > _DENSE_HOPS else left * 3 // 5
        step_path, step_group = _steps(adjacency, path_node, path_chance, frontier, paths, allowance)
        frontier, first = paths, 0
        while first < len(step_path):
            # The steps that extend one body are adjacent; chain them by role, as each role makes a new body.
            parent, last, count = path_body[step_path[first]], first, 0
            while last < len(step_path) and path_body[step_path[last]] == parent:
                step_role = role[step_group[last]]
                if step_by_role[step_role] < 0:
                    roles_met[count] = step_role
                    count += 1
                next_step[last], step_by_role[step_role] = step_by_role[step_role], last
                last += 1
            first = last
            for met in range(count):
                step_role = roles_met[met]
                step, step_by_role[step_role] = step_by_role[step_role], -1
                while step >= 0:
                    path, group = step_path[step], step_group[step]
                    step = next_step[step]
                    chance = path_chance[path] / np.float32(group_start[group + 1] - group_start[group])
                    one_back = path_parent[path]
                    two_back = path_parent[one_back]
                    visited = (path_node[path], path_node[one_back], path_node[two_back])
                    earliest = path_node[path_parent[two_back]]
                    for edge in range(group_start[group], group_start[group + 1]):
                        node = neighbour[edge]
                        if (node == visited[0]) | (node == visited[1]) | (node == visited[2]):
                            continue
                        if (node == earliest) | (node == start):
                            continue
                        path_node[paths], path_parent[paths] = node, path
                        path_body[paths], path_chance[paths] = bodies, chance
                        end = position_in(end_position, end_node, end_start[bodies], ends, node)
                        if end < 0:
                            end_position[node], end_node[ends], end_path[ends] = ends, node, paths
                            end_paths[ends], end_chance[ends] = 1, chance
                            ends += 1
                        else:
                            end_paths[end] += 1
                            end_chance[end] += chance
                            if chance > path_chance[end_path[end]]:
                                end_path[end] = paths
                        paths += 1
                if ends > end_start[bodies]:
                    key[bodies] = key[parent] * np.uint64(_BASE) + role_keys[step_role]
                    reverse_key[bodies] = reverse_key[parent] + role_keys[step_role ^ 1] * power
                    hops[bodies], last_role[bodies] = hop, step_role
                    bodies += 1
                    end_start[bodies] = ends
        power *= np.uint64(_BASE)
    return Walk(
        key[:bodies],
        reverse_key,
        hops,
        last_role,
        end_start,
        end_node[:ends],
        end_paths,
        end_chance,
        end_path,
        path_node[:paths],
        path_parent,
        path_body,
    )


@kernel
def _steps(
    adjacency: Adjacency, path_node: Ints, path_chance: Floats, first: int, last: int, budget: int
) -> tuple[Ints, Ints]:
    """The pairs of a path in `first:last` and a group at its end that are likeliest and fit the budget."""
    node_start, _, group_start, _ = adjacency
    cost = np.empty(max(last - first, budget), np.int32)
    for path in range(first, last):
        cost[path - first] = node_start[path_node[path] + 1] - node_start[path_node[path]]
    step_path, step_group = np.empty(budget, np.int32), np.empty(budget, np.int32)
    chance = np.empty(budget, np.float32)
    count = 0
    for offset in affordable(path_chance[first:last], cost, budget):
        path = first + offset
        for group in range(node_start[path_node[path]], node_start[path_node[path] + 1]):
            step_path[count], step_group[count] = path, group
            cost[count] = group_start[group + 1] - group_start[group]
            chance[count] = path_chance[path] / np.float32(cost[count])
            count += 1
    chosen = affordable(chance[:count], cost, budget)
    for position in range(len(chosen)):
        step_path[position], step_group[position] = step_path[chosen[position]], step_group[chosen[position]]
    return step_path[: len(chosen)], step_group[: len(chosen)]
