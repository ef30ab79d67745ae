from itertools import pairwise

import numpy as np
import pytest

from kgserve.graph import Graph
from model.graph.adjacency import as_questions
from model.graph.indexed import IndexedGraph
from model.morse import tasks
from model.morse.sampling import stream, walk_subgraphs


def edges(adjacency):
    sizes = adjacency.group_sizes()
    columns = (
        np.repeat(adjacency.group_nodes(), sizes),
        np.repeat(adjacency.role, sizes),
        adjacency.neighbour,
    )
    return set(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_a_walked_subgraph_is_induced(random_graph, seed):
    graph = IndexedGraph.of(random_graph(seed, entities=500, triples=900))
    entities, starts, triples = walk_subgraphs(graph.adjacency, 3, 2, 10, stream(np.random.default_rng(seed)))

    for first, last in pairwise(starts):
        members = set(entities[first:last].tolist())
        found = {(entities[h], r, entities[t]) for h, r, t in triples if first <= h < last}
        assert len(members) == last - first
        assert found == {(h, r, t) for h, r, t in graph.triples if h in members and t in members}


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_tasks_obey_equation_7(random_graph, seed):
    graph = IndexedGraph.of(random_graph(seed, entities=300, triples=900))
    task = tasks.walk_tasks(graph, np.random.default_rng(seed), count=4)
    support, true = edges(task.support), edges(graph.adjacency)
    entity = np.argsort(graph.entity_hashes)[
        np.searchsorted(np.sort(graph.entity_hashes), task.entity_hashes)
    ]

    assert 0.05 < len(task.questions) / len(support) < 0.15
    for (anchor, role), (answer, *negatives) in zip(
        task.questions.tolist(), task.candidates.tolist(), strict=True
    ):
        assert (anchor, role, answer) not in support
        assert task.support.degrees()[anchor]
        assert (entity[anchor], role, entity[answer]) in true
        assert not any((entity[anchor], role, entity[node]) in true for node in negatives)


def test_hidden_facts_take_their_mirrors_and_leave_every_entity(random_graph):
    graph = IndexedGraph.of(Graph.from_frame(random_graph(0, 200, 2, 500).to_frame(), symmetric=["r0"]))
    kept, hidden = graph.hold_out()
    task = tasks.hiding_task(graph, np.random.default_rng(0))
    asked = np.column_stack([task.questions, task.candidates[0, task.answers]])

    for support, questions in ((kept.adjacency, hidden * [1, 2, 1]), (task.support, asked)):
        stated = edges(support)
        assert len(questions) > 30
        assert support.degrees().all()
        assert not any(
            (a, role, b) in stated or (role < 2 and (b, role, a) in stated) for a, role, b in questions
        )


def test_each_group_of_questions_has_its_answers_among_its_own_candidates(random_graph):
    graph = IndexedGraph.of(random_graph(0, entities=2000, triples=4000))
    task = tasks.ranking_task(graph, graph.adjacency, graph.triples[:100], np.random.default_rng(0), groups=3)
    rows = np.arange(len(task.questions))
    asked = np.column_stack([task.questions, task.candidates[rows // 66, task.answers]])

    assert sorted(asked.tolist()) == sorted(as_questions(graph.triples[:99]).tolist())
    assert not task.offsets[rows, task.answers].any()
    assert np.exp(task.offsets).sum(1) == pytest.approx(graph.num_entities, rel=0.02)


def test_the_hold_out_stays_as_the_graph_grows(town_facts):
    def hidden(facts):
        graph = Graph.from_triples(facts)
        return set(graph.to_frame(IndexedGraph.of(graph).hold_out()[1]).rows())

    assert hidden(town_facts()) <= hidden([*town_facts(), ("a", "in", "land0"), ("a", "near", "b")])


def test_a_large_graph_trains_on_bounded_regions(random_graph, monkeypatch):
    monkeypatch.setattr(tasks, "_REGION_TRIPLES", 500)
    monkeypatch.setattr(tasks, "_REGION_ENTITIES", 300)
    graph = IndexedGraph.of(random_graph(0, entities=2000, triples=40_000))
    true = {(graph.entity_hashes[h], r, graph.entity_hashes[t]) for h, r, t in graph.triples}

    for region in tasks.training_regions(graph, np.random.default_rng(0)):
        assert 300 < len(region.triples) < 700
        assert {(region.entity_hashes[h], r, region.entity_hashes[t]) for h, r, t in region.triples} <= true
