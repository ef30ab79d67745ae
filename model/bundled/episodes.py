"""What the ranker is meta-trained on: many graphs of many shapes, cut from the sources, each with hidden facts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.graph import Graph, canonical
from kgserve.labels import Labels, with_described_entities
from model.embed.reading import NodeData
from model.graph.indexed import IndexedGraph
from model.morse.adapting import adapt
from model.morse.network import compute_vectors
from model.morse.sampling import stream, walk_subgraphs
from model.morse.weights import Weights
from model.predictor.counts.index import build_index
from model.predictor.questions import hidden_questions, with_blanks
from model.predictor.ranker.examples import Examples, make_examples
from model.predictor.ranker.network import Ranker
from model.predictor.sources import Sources
from model.predictor.vector_tables import VectorTables

_FACTS = 600
_LEAST_TRIPLES = 60
_READING_SHARE, _READING_SIZES = 0.15, (1000, 10_000)


@dataclass(frozen=True)
class RankerEpisode:
    name: str
    kept: IndexedGraph
    hidden: Ints
    vectors: VectorTables | None
    node_data: NodeData | None = None

    def examples(self, judge: Ranker | None = None) -> Examples:
        index = build_index(self.kept)
        questions = hidden_questions(self.hidden, _FACTS)
        share = len(self.hidden) / (len(self.hidden) + len(self.kept.triples))
        questions = with_blanks(index, self.hidden, questions, len(questions) // 5 + 1, share)
        reading = self.node_data.reading(index) if self.node_data else None
        return make_examples(Sources(index, self.vectors, reading), questions, judge=judge)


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


def reading_episodes(
    sources: Mapping[str, tuple[Graph, pl.DataFrame]], start: Weights, seed: int = 0
) -> Iterator[RankerEpisode]:
    """Each source, with its label table, as uploads come: described or merely named, with texts that mean nothing,
    with entities that have a text and no fact, and with the texts of many entities that do not belong.
    """
    generator = np.random.default_rng(seed)
    for name, (source, table) in sources.items():
        for size in _READING_SIZES:
            piece = piece_of(source, size, generator)
            if len(piece.triples) < _LEAST_TRIPLES:
                continue
            kept = IndexedGraph.of(piece).hold_out(_READING_SHARE)[0]
            weights = adapt(start.for_relations(piece.relations.series.to_list()), kept)
            own = table.filter(pl.col("name").is_in(piece.entities.series.implode()))
            shuffled = own.with_columns(pl.col("name").shuffle(seed).over("attribute"))
            strangers = table["name"].unique().sort().sample(fraction=generator.uniform(0.02, 0.3), seed=seed)
            crowd = pl.concat([own, table.filter(pl.col("name").is_in(strangers.implode()))]).unique(
                maintain_order=True
            )
            forms = [("described", own, 0.0), ("unlinked", own, generator.uniform(0.03, 0.1))]
            others = [
                ("named", own.filter(attribute="label"), 0.0),
                ("shuffled", shuffled, 0.0),
                ("crowd", crowd, 0.02),
            ]
            for form, labels, unlinked in [*forms, others[generator.integers(len(others))]]:
                graph = with_described_entities(piece, labels)
                kept, hidden = IndexedGraph.of(graph).hold_out(_READING_SHARE)
                kept, lost = kept.hold_out_entities(unlinked)
                vectors = VectorTables(
                    start.architecture, *compute_vectors(weights, kept.adjacency, kept.entity_hashes)
                )
                hidden = generator.permutation(np.concatenate([hidden, lost]))
                node_data = NodeData.of(Labels.align(graph.entities, labels))
                if node_data:
                    yield RankerEpisode(f"{name} {size} {form}", kept, hidden, vectors, node_data)


def piece_of(graph: Graph, most_triples: int, generator: np.random.Generator) -> Graph:
    rounds, indexed, triples = 1024, IndexedGraph.of(graph), graph.triples
    while len(triples) > most_triples and rounds:
        triples, rounds = walked_triples(indexed, rounds, generator), rounds * 3 // 4
    return Graph.from_frame(graph.to_frame(triples))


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
