"""What the surveys share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kgserve.arrays import Ints
from kgserve.progress import Progress
from model.jit.threads import map_in_threads
from model.predictor.answering import Predictor
from model.results import Links

# A survey asks as many questions as may walk this many paths in all: about a minute of one core.
WORK = 720_000_000

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class SurveyedLinks:
    """`coverage`: the share of the possible questions that the bound on work allowed."""

    links: Links
    coverage: float


def collect(work: Callable[[_Item], Links], items: Sequence[_Item], stage: str, progress: Progress) -> Links:
    parts = []
    for part in map_in_threads(work, items):
        parts.append(part)
        progress(stage, len(parts) / len(items))
    return Links.join(parts)


def distinct_facts(predictor: Predictor, triples: Ints) -> Ints:
    """The rows of `triples` less the later of each mirrored pair of a two-way relation, in order."""
    facts = triples.copy()
    two_way = predictor.index.inverse[2 * facts[:, 1]] == 2 * facts[:, 1]
    facts[two_way, ::2] = np.sort(facts[two_way, ::2], axis=1)
    return np.sort(np.unique(facts, axis=0, return_index=True)[1]) if two_way.any() else np.arange(len(facts))
