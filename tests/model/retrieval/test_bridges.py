import numpy as np
import pytest

from model.graph.adjacency import build_adjacency
from model.retrieval.bridges import bridged_nodes
from model.retrieval.induced import induced_edges


def adjacency_of(rows):
    triples = np.unique(np.array(rows, np.int32), axis=0)
    return triples, build_adjacency(triples, triples[:, ::2].max() + 1, triples[:, 1].max() + 1)


def bridges_by_brute_force(triples, topics, hops):
    neighbours, found = {}, set()
    for head, _, tail in triples.tolist():
        neighbours.setdefault(head, set()).add(tail)
        neighbours.setdefault(tail, set()).add(head)

    def extend(path):
        for node in neighbours.get(path[-1], set()) - set(path):
            if node in topics:
                found.update(path[1:])
            elif len(path) < hops:
                extend([*path, node])

    for topic in topics:
        extend([topic])
    return found


def retrieve(adjacency, topics, num_question=1, hops=2, max_nodes=200):
    return bridged_nodes(adjacency, np.array(topics, np.int32), num_question, hops, max_nodes).tolist()


@pytest.mark.parametrize("hops", [1, 2, 3, 4])
def test_bridges_are_the_entities_on_short_paths_and_still_bridge_once_pruned(hops):
    for seed in range(150):
        random = np.random.default_rng(seed)
        triples, adjacency = adjacency_of(random.integers(0, [40, 3, 40], (random.integers(30, 140), 3)))
        topics = random.choice(np.unique(triples[:, ::2]), random.integers(1, 7), replace=False).tolist()
        nodes = retrieve(adjacency, topics, len(topics) // 2, hops)
        assert nodes[: len(topics)] == topics
        assert sorted(nodes[len(topics) :]) == sorted(bridges_by_brute_force(triples, topics, hops))

        pruned = retrieve(adjacency, topics, len(topics) // 2, hops, 9)
        assert min(len(nodes), 9) - 2 <= len(pruned) <= 9
        inside = triples[np.isin(triples[:, ::2], pruned).all(1)]
        assert set(pruned[len(topics) :]) == bridges_by_brute_force(inside, topics, hops)
        edges = induced_edges(adjacency, np.array(pruned, np.int32))
        assert sorted([pruned[h], r, pruned[t]] for h, r, t in edges.tolist()) == inside.tolist()


def test_a_specific_bridge_beats_a_hub_and_both_beat_one_within_the_question():
    question, other, answer, within, hub, specific = range(6)
    rows = [(question, 0, node) for node in (within, hub, specific)] + [(other, 0, within)]
    rows += [(hub, 0, answer), (specific, 0, answer)] + [(hub, 0, leaf) for leaf in range(6, 30)]
    assert retrieve(adjacency_of(rows)[1], [question, other, answer], 2)[3:] == [specific, hub, within]


def test_topics_are_kept_beyond_max_nodes():
    _, adjacency = adjacency_of([(0, 0, 1), (1, 0, 2), (1, 0, 3)])
    assert retrieve(adjacency, [3, 0, 2], max_nodes=2) == [3, 0, 2]


@pytest.mark.parametrize("hops", [2, 3])
def test_the_one_common_neighbour_of_two_hubs_is_found(hops):
    leaves = np.arange(2, 200_002)
    rows = np.column_stack([leaves % 2, np.zeros_like(leaves), leaves])
    _, adjacency = adjacency_of(np.vstack([rows, [0, 0, 200_001]]))
    nodes = retrieve(adjacency, [0, 1], hops=hops)
    assert nodes == [0, 1, 200_001]
    assert induced_edges(adjacency, np.array(nodes, np.int32)).tolist() == [[0, 0, 2], [1, 0, 2]]
