"""MSGT-GNN's scores for the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import torch

from kgserve.arrays import Floats, Ints
from kgserve.graph import canonical
from kgserve.progress import Progress, silent
from model.graph.indexed import IndexedGraph
from model.morse.network import compute_vectors
from model.morse.weights import Weights
from model.msgt.network import JoinedGraphs
from model.msgt.training import Episode, train
from model.transfer.alignment import TARGET
from model.transfer.candidates import CandidateRows, Proposals

_EPISODES = 4


@dataclass(frozen=True)
class MsgtVectors:
    """`entities`: `[n]` sorted, with their `vectors`. `diagonals`: a row for each of the target's relations."""

    entities: Ints
    vectors: Floats
    diagonals: Floats

    def score(self, triples: Ints) -> Floats:
        scores = []
        for batch in np.array_split(triples, len(triples) // 65_536 + 1):
            head, tail = self.vectors[np.searchsorted(self.entities, batch[:, ::2].T)]
            scores.append(np.einsum("ij,ij,ij->i", head, self.diagonals[batch[:, 1]], tail))
        return np.concatenate(scores)


class Msgt:
    """One model, trained on the facts that `view` keeps and the sources' facts among the candidates' entities.

    extra: `[num_entities, width]` tables of further features.
    `cross_graph=False` and `union=True` are the paper's two baselines.
    """

    def __init__(
        self,
        candidates: Proposals,
        view: CandidateRows,
        weights: Weights,
        *,
        extra: Sequence[Floats] = (),
        cross_graph: bool = True,
        union: bool = False,
        seed: int = 0,
        device: str = "cpu",
        progress: Progress = silent,
    ) -> None:
        world, used = candidates.world, [TARGET, *candidates.sources]
        self.device, self.union = device, union
        self.entities = np.unique(candidates.triples[:, ::2])
        kept, self.rivals = (
            candidates.triples[view.kept],
            _renumbered(candidates.triples[view.open], self.entities),
        )
        self.extra = [_standardised(table[self.entities]) for table in extra]
        # Relations of one name share their weights, in MorsE and here.
        names = pl.concat(world.graphs[graph].relations.series for graph in used).unique(maintain_order=True)
        self.weights = weights.for_relations(names.to_list())
        self.target = world.indexed[TARGET]
        self.shared = replace(self.target, relation_hashes=np.zeros(len(names), np.uint64))
        self.sources = []
        for graph in candidates.sources:
            triples = world.indexed[graph].triples.copy()
            relations = world.graphs[graph].relations.series.cast(pl.Enum(names)).to_physical().to_numpy()
            triples[:, 1] = relations[triples[:, 1]]
            self.sources.append(triples)
        self.parts = [] if union else [self._part(each) for each in self.sources]

        # Features that have seen a fact give it away, so each episode asks for facts that it hides.
        generator, young = np.random.default_rng(seed), self.target.with_triples(kept)
        turn = generator.integers(_EPISODES, size=len(kept))[
            np.minimum(np.arange(len(kept)), young.mirror_rows)
        ]
        episodes = [self._episode(kept[turn != each], kept[turn == each]) for each in range(_EPISODES)]
        self.network = train(episodes, len(names), cross_graph=cross_graph, seed=seed, progress=progress)

    @torch.no_grad()
    def embed(self, facts: Ints) -> MsgtVectors:
        """The target's vectors when it states `facts`."""
        episode = self._episode(facts, facts[:0])
        vectors = self.network(episode.graphs, episode.features)[: len(self.entities)]
        diagonals = self.network.relation_vectors()[: self.target.num_relations].detach()
        return MsgtVectors(self.entities, vectors.cpu().numpy(), diagonals.cpu().numpy())

    def _episode(self, shown: Ints, asked: Ints) -> Episode:
        if self.union:
            shown = canonical(np.concatenate([shown, *self.sources]))
        triples, entities, features = zip(self._part(shown, self.entities), *self.parts, strict=True)
        graphs = JoinedGraphs(triples, entities, self.shared.num_relations, self.device)
        facts = [_renumbered(asked, self.entities), *graphs.triples[1:]]
        return Episode(graphs, graphs.messages.tensor(np.concatenate(features)), facts, self.rivals)

    def _part(self, triples: Ints, entities: Ints | None = None) -> tuple[Ints, Ints, Floats]:
        """One graph's triples over its own nodes, the nodes' entities, and their features."""
        graph: IndexedGraph = self.shared.with_triples(triples)
        vectors = compute_vectors(self.weights, graph.adjacency, graph.entity_hashes, self.device)[0]
        if entities is None:
            entities = np.intersect1d(self.entities, triples[:, ::2])
        rows, split = np.searchsorted(self.entities, entities), self.weights.architecture.structure_dim
        parts = [_standardised(part) for part in np.split(vectors[entities], [split], axis=1) if part.size]
        inside = triples[np.isin(triples[:, ::2], entities).all(1)]
        return (
            _renumbered(inside, entities),
            entities,
            np.hstack([*parts, *(each[rows] for each in self.extra)]),
        )


def _renumbered(triples: Ints, entities: Ints) -> Ints:
    nodes = triples.astype(np.int64)
    nodes[:, ::2] = np.searchsorted(entities, triples[:, ::2])
    return nodes


def _standardised(features: Floats) -> Floats:
    centred = features - features.mean(0)
    scaled: Floats = centred / (centred.std() + 1e-6)
    return scaled.astype(np.float32)
