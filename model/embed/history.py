"""A graph's latest snapshot, set beside the version that is being embedded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kgserve.arrays import Bools
from model.graph.hashing import hash_triples
from model.graph.indexed import IndexedGraph
from model.morse.weights import Weights
from model.predictor.snapshot import WEIGHTS, Snapshot


@dataclass(frozen=True)
class History:
    """new_relations: `[num_relations]` those that the earlier version lacked.
    surviving: the share of its facts that remain.
    change: the facts added and removed, as a share of those there are now.
    """

    snapshot: Snapshot
    weights: Weights
    new_relations: Bools
    surviving: float
    change: float

    @classmethod
    def open(cls, folder: Path, now: IndexedGraph) -> Self:
        snapshot = Snapshot.open(folder)
        before = IndexedGraph.of(snapshot.graph)
        old, new = (hash_triples(g.triples, g.entity_hashes, g.relation_hashes, 0) for g in (before, now))
        shared = len(np.intersect1d(old, new, assume_unique=True))
        return cls(
            snapshot,
            Weights.load(folder / WEIGHTS),
            new_relations=~np.isin(now.relation_hashes, before.relation_hashes),
            surviving=shared / len(old),
            change=(len(old) + len(new) - 2 * shared) / len(new),
        )
