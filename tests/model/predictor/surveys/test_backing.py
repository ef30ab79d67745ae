import numpy as np
import pytest

from kgserve.graph import Graph
from kgserve.progress import silent
from model.graph.adjacency import as_questions
from model.graph.indexed import IndexedGraph
from model.predictor.counts.index import build_index
from model.predictor.shortlist.firing import DOUBT
from model.predictor.shortlist.relations import relation_promise
from model.predictor.sources import Sources
from model.predictor.surveys.backing import rule_backing

# Ten chains of a, b, c. A shortcut is stated for the first eight, and a stray one joins two chains.
CHAINS = [fact for n in range(10) for fact in ((f"a{n}", "first", f"b{n}"), (f"b{n}", "second", f"c{n}"))]
SHORTCUTS = [(f"a{n}", "both", f"c{n}") for n in range(8)]
RIVALS = [(f"a{n}", "rival", f"c{(n + 5) % 10}") for n in range(10)]


def test_a_link_is_backed_by_its_rule_without_its_own_share():
    graph = Graph.from_triples([*CHAINS, *SHORTCUTS, stray := ("a9", "both", "c8")])
    backing = rule_backing(build_index(IndexedGraph.of(graph)), as_questions(graph.triples), silent)
    by_link = dict(zip(graph.to_frame().rows(), backing.reshape(2, -1).T, strict=True))

    for link in SHORTCUTS:
        assert by_link[link] == pytest.approx([7 / (10 + DOUBT)] * 2)
    assert not by_link[stray].any()


def test_the_relation_that_a_rule_gives_is_the_most_promising():
    graph = Graph.from_triples(CHAINS + SHORTCUTS + RIVALS)
    sources = Sources(build_index(IndexedGraph.of(graph)))
    promise = relation_promise(sources, graph.entities.index("a9"), graph.entities.index("c9"))

    assert graph.relations[int(np.argmax(promise))] == "both"
