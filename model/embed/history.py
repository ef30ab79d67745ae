"""A graph's latest snapshot, set beside the version that is being embedded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from kgserve.arrays import Hashes, Ints
from model.graph.hashing import hash_triples
from model.graph.indexed import IndexedGraph
from model.morse.weights import Weights
from model.predictor.snapshot import WEIGHTS, Snapshot
from model.vectors.frame import Frame

# Below this `overlap` with what it was fitted to, a model or frame has fallen behind.
LEAST_OVERLAP = 0.75
_LINEAGE = "lineage.json"
# A sample of this size measures an overlap to about 0.015.
_SAMPLE_SIZE = 1024


class Lineage(BaseModel):
    """What a snapshot hands on to the next one.

    trained_on: a `sample` of the graph's facts when the model was last trained on them, if it ever was.
    texts: a `sample` of the entities' texts when the frame was fitted.
    named_model: the model descends from one that a request named.
    measured_version: the version of the graph that `quality` was measured on.
    """

    trained_on: list[int] | None = None
    texts: list[int] = []
    named_model: bool = False
    measured_version: int | None = None

    def save(self, folder: Path) -> None:
        (folder / _LINEAGE).write_text(self.model_dump_json())


@dataclass(frozen=True)
class History:
    """earlier_facts: `[num_relations]` how many facts each of the present relations had then.
    surviving: the share of the earlier facts that remain.
    change: the facts added and removed, as a share of those there are now.
    familiar: the `overlap` of the present facts with those that the model was trained on; 1 if there were none.
    """

    snapshot: Snapshot
    weights: Weights
    frame: Frame | None
    lineage: Lineage
    earlier_facts: Ints
    surviving: float
    change: float
    familiar: float

    @classmethod
    def open(cls, folder: Path, now: IndexedGraph) -> Self:
        snapshot = Snapshot.open(folder)
        before = IndexedGraph.of(snapshot.graph)
        old, new = hash_facts(before), hash_facts(now)
        shared = len(np.intersect1d(old, new, assume_unique=True))
        if (folder / _LINEAGE).exists():
            lineage = Lineage.model_validate_json((folder / _LINEAGE).read_bytes())
        else:  # Format 1 says only how many facts the model learnt from, so any that many stand for them.
            learnt = snapshot.fit.learnt_from * len(old) // len(snapshot.graph.triples)
            lineage = Lineage(trained_on=sample(old[:learnt]) or None, named_model=not learnt)
        counts = dict(zip(before.relation_hashes, np.bincount(before.triples[:, 1]), strict=True))
        return cls(
            snapshot,
            Weights.load(folder / WEIGHTS),
            Frame.open(folder),
            lineage,
            earlier_facts=np.array([counts.get(relation, 0) for relation in now.relation_hashes]),
            surviving=shared / len(old),
            change=(len(old) + len(new) - 2 * shared) / len(new),
            familiar=1 if lineage.trained_on is None else overlap(lineage.trained_on, sample(new)),
        )

    @property
    def dim(self) -> int:
        """That of the vectors that the snapshot serves."""
        return self.weights.card.dim + (self.frame.width if self.frame else 0)


def hash_facts(graph: IndexedGraph) -> Hashes:
    return hash_triples(graph.triples, graph.entity_hashes, graph.relation_hashes, 0)


def sample(hashes: Hashes) -> list[int]:
    """The lowest of a set's hashes, in order. Two sets are sampled alike, so their samples can be compared."""
    if len(hashes) > _SAMPLE_SIZE:
        hashes = np.partition(hashes, _SAMPLE_SIZE)[:_SAMPLE_SIZE]
    return sorted(hashes.tolist())


def overlap(one: list[int], other: list[int]) -> float:
    """The share of the larger of two sets that the other has too, from their samples."""
    highest = min((each[-1] for each in (one, other) if len(each) == _SAMPLE_SIZE), default=2**64)
    first, second = ({value for value in each if value <= highest} for each in (one, other))
    return len(first & second) / max(len(first), len(second)) if first or second else 1
