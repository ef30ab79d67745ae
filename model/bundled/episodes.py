"""What the ranker is meta-trained on: many graphs of many shapes, cut from the sources, each with hidden facts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Ints
from kgserve.graph import Graph, canonical
from model.graph.indexed import HIDDEN_SHARE, IndexedGraph
from model.morse.adapting import adapt
from model.morse.network import compute_vectors
from model.morse.sampling import stream, walk_subgraphs
from model.morse.weights import Weights
from model.predictor.counts.index import build_index
from model.predictor.questions import hidden_questions, with_blanks
from model.predictor.ranker.examples import Examples, make_examples
from model.predictor.ranker.network import Ranker
from model.predictor.vector_tables import VectorTables

_FACTS = 600
_LEAST_TRIPLES = 60


@dataclass(frozen=True)
class RankerEpisode:
    name: str
    kept: IndexedGraph
    hidden: Ints
    vectors: VectorTables | None

    def examples(self, judge: Ranker | None = None) -> Examples:
        index = build_index(self.kept)
        questions = hidden_questions(self.hidden, _FACTS)
        questions = with_blanks(index, self.hidden, questions, len(questions) // 5 + 1)
        examples = make_examples(index, self.vectors, questions, judge=judge)
        # The score is to be the odds of being hidden when the usual share is.
        examples.log_bias[:] += np.log(
            len(self.hidden) / (len(self.hidden) + len(self.kept.triples)) / HIDDEN_SHARE
        )
        return examples


def episodes(sources: Mapping[str, Graph], start: Weights, seed: int = 0) -> Iterator[RankerEpisode]:
    """The first hold-out of each shape has vectors, trained as on an upload; the others, cheaper, have none."""
    generator = np.random.default_rng(seed)
    for name, source in sources.items():
        for shape, triples in _shapes(IndexedGraph.of(source), generator):
            if len(triples) < _LEAST_TRIPLES:
                continue
            graph = Graph.from_frame(source.to_frame(triples))
            whole = IndexedGraph.of(graph)
            for turn in range(1 if len(triples) > 10_000 else 2):
                kept, hidden = whole.hold_out(
                    generator.uniform(0.08, 0.22), seed=int(generator.integers(2**31))
                )
                vectors = None
                if turn == 0:
                    weights = adapt(start.for_relations(graph.relations.series.to_list()), kept)
                    vectors = VectorTables(
                        start.architecture, *compute_vectors(weights, kept.adjacency, kept.entity_hashes)
                    )
                if len(hidden):
                    yield RankerEpisode(f"{name} {shape}", kept, hidden, vectors)


def walked_triples(graph: IndexedGraph, rounds: int, generator: np.random.Generator) -> Ints:
    """The triples among the entities that some rounds of random walks reach."""
    entities, _, triples = walk_subgraphs(graph.adjacency, 1, rounds, 10, stream(generator))
    triples[:, ::2] = entities[triples[:, ::2]]
    return triples


def _shapes(graph: IndexedGraph, generator: np.random.Generator) -> Iterator[tuple[str, Ints]]:
    triples = graph.triples
    if len(triples) <= 200_000:
        yield "whole", triples
    for rounds in (2, 8, 25, 80):
        part = walked_triples(graph, rounds, generator)
        if len(part) < 0.8 * len(triples):
            yield f"{rounds} rounds of walks", part
    for size in (150, 1200):
        core = _densest(triples, size)
        if len(core) > 8 * size and len(core) < len(triples):
            yield f"densest {size}", core
    counts = np.bincount(triples[:, 1])
    single = triples[triples[:, 1] == generator.choice(len(counts), p=counts / counts.sum())][:20_000]
    yield (
        "one relation",
        single if generator.random() < 0.5 else canonical(np.concatenate([single, single[:, ::-1]])),
    )


def _densest(triples: Ints, size: int) -> Ints:
    """Peel off the entities of least degree until about `size` remain."""
    while len(triples) and len(present := np.unique(triples[:, ::2])) > size:
        degrees = np.bincount(triples[:, ::2].ravel())
        triples = triples[(degrees[triples[:, ::2]] > np.quantile(degrees[present], 0.1)).all(1)]
    return triples
