"""The kernels against plain enumeration."""

from collections import defaultdict

import numpy as np
import pytest

from kgserve.graph import Graph
from model.graph.indexed import IndexedGraph
from model.jit.tables import affordable, build_table, largest, look_up, look_up_all
from model.predictor.counts import rules
from model.predictor.counts.index import build_index
from model.predictor.counts.recount import count_rule
from model.predictor.counts.walks import walk
from tests.support.paths import simple_paths


def bodies_of(paths):
    """Each body's roles and key, and its ends."""
    for body in range(1, len(paths.key)):
        ends = range(paths.end_start[body], paths.end_start[body + 1])
        roles, path = (), paths.end_path[ends[0]]
        while path:
            roles, path = (paths.last_role[paths.path_body[path]], *roles), paths.path_parent[path]
        yield roles, paths.key[body], ends


@pytest.fixture(params=range(3))
def graph(request, random_graph):
    return IndexedGraph.of(random_graph(request.param, entities=14, relations=2, triples=22))


def test_a_walk_finds_exactly_the_simple_paths(graph):
    index = build_index(graph)
    for start in range(graph.num_entities):
        paths = walk(index.adjacency, index.role_keys, start, index.budget)
        found = {
            (roles, paths.end_node[e]): paths.end_paths[e]
            for roles, _, ends in bodies_of(paths)
            for e in ends
        }
        assert found == simple_paths(graph.triples, start)


@pytest.mark.parametrize("budget", [30, 100, 3000])
def test_a_walk_keeps_to_its_budget(random_graph, budget):
    index = build_index(IndexedGraph.of(random_graph(0, entities=40, triples=1000)))
    lengths = [
        len(walk(index.adjacency, index.role_keys, start, budget).path_node) - 1 for start in range(40)
    ]

    assert budget // 2 <= max(lengths) <= budget


def test_rule_counts_are_exact(graph):
    index = build_index(graph)
    links = {(h, 2 * r, t) for h, r, t in graph.triples} | {(t, 2 * r + 1, h) for h, r, t in graph.triples}
    pairs, keys = defaultdict(set), {}
    for start in range(graph.num_entities):
        for roles, end in simple_paths(graph.triples, start):
            pairs[roles].add((start, end))
        keys |= {
            roles: key
            for roles, key, _ in bodies_of(walk(index.adjacency, index.role_keys, start, index.budget))
        }

    checked, table = 0, index.rules
    for roles, joined in pairs.items():
        body = look_up(table.slots, table.body_key, keys[roles])
        for role in range(4):
            support = sum((start, role, end) in links for start, end in joined)
            rule = rules.find_rule(table.rule_start, table.role, body, role)
            assert count_rule(index, roles, role) == (support, len(joined))
            assert (rule >= 0) == (support > 0)
            if support:
                asked = sum(len(index.answers(start, role)) > 0 for start, _ in joined)
                reverse_asked = sum(len(index.answers(end, role ^ 1)) > 0 for _, end in joined)
                columns = [rules.SUPPORT, rules.ASKED_PAIRS, rules.REVERSE_SUPPORT, rules.REVERSE_ASKED_PAIRS]
                assert table.counts[rule, columns].tolist() == [support, asked, support, reverse_asked]
                assert table.body_counts[body, rules.PAIRS] == len(joined)
                checked += 1
    assert checked == len(table.role) > 10


@pytest.mark.parametrize("seed", range(5))
def test_tables_agree_with_numpy(seed):
    random = np.random.default_rng(seed)
    values = (random.integers(0, 50, 300) / 50).astype(np.float32)
    keys = np.unique(random.integers(1, 2**63, 200, dtype=np.uint64))
    worth, cost = (
        np.float32(0.5) ** random.integers(0, 10, 100).astype(np.float32),
        random.integers(1, 9, 100),
    )

    assert largest(values, 40).tolist() == np.argsort(-values, kind="stable")[:40].tolist()
    found = look_up_all(build_table(keys), keys, np.append(keys, np.uint64(0)))
    assert found.tolist() == [*range(len(keys)), -1]
    chosen = affordable(worth, cost, 200)
    assert 190 < cost[chosen].sum() <= 200
    assert worth[chosen].min() >= np.delete(worth, chosen).max()


def test_one_entity_with_very_many_relations_takes_little_room():
    facts = [("hub", f"r{number}", f"e{number}") for number in range(2000)]

    assert len(build_index(IndexedGraph.of(Graph.from_triples(facts))).profiles.pair_role) < 10 * len(facts)
