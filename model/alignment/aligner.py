"""Aligning two graphs, from their names, their structure and what is known already."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kgserve.arrays import Ints
from kgserve.progress import Progress, silent
from model.alignment.codes import are_reused
from model.alignment.likeness import Likeness
from model.alignment.matcher import Matcher, bundled_matcher
from model.alignment.pairs import Known, Pairs, key_of, union
from model.alignment.priors import Priors
from model.alignment.rounds import MOST_ROUNDS, Round, run_rounds
from model.alignment.sides import Side
from model.alignment.texts import equal_texts

# A pair that is more likely true than false.
LIKELY = 0.5


@dataclass(frozen=True, eq=False)
class Aligner:
    """`by_name`: whether names count. If it is None they do, but equal codes only where the graphs bear them out."""

    left: Side
    right: Side
    known: Known
    by_name: bool | None = None
    seed: int = 0

    @cached_property
    def reuses_codes(self) -> bool:
        """Whether the graphs have equal codes, such as numbers, for different things."""
        if self.by_name is not None or not len(self._equal_texts(code=True)[0]):
            return False
        others = union(self.known.same, key_of(*self._equal_texts(code=False)))
        return are_reused(
            self.left, self.right, self._equal_texts(code=True), Pairs.of(self.known.same), others
        )

    @cached_property
    def equal_names(self) -> Pairs:
        """The open pairs whose names are equal as they are written. These are taken as sure."""
        own, texts = self.left.graph.entities.series, self.left.texts
        found = self.right.graph.entities.find_all(own)
        if self.reuses_codes:
            found[texts.filter("code", "is_name")["entity"].to_numpy()] = -1
        entities = np.flatnonzero((found >= 0) & (self.by_name is not False))
        pairs = self.known.allows(key_of(entities, found[entities]))
        return pairs._replace(value=np.ones(len(pairs.left)))

    @cached_property
    def settled(self) -> Known:
        """What is known, and the equal names."""
        same, rejected, left_taken, right_taken = self.known
        left_taken, right_taken = left_taken.copy(), right_taken.copy()
        left_taken[self.equal_names.left] = right_taken[self.equal_names.right] = True
        return Known(union(same, self.equal_names.keys), rejected, left_taken, right_taken)

    def rounds(self, matcher: Matcher) -> Iterator[Round]:
        if self.settled.left_taken.all() or self.settled.right_taken.all():
            return
        sizes, generator = (len(self.left), len(self.right)), np.random.default_rng(self.seed)
        own, theirs = (side.texts.filter(self.by_name is not False) for side in (self.left, self.right))
        codes = union(key_of(*self._equal_texts(code=True)))
        likeness = Likeness(own, theirs, sizes, codes[: 0 if self.reuses_codes or own.is_empty() else None])
        yield from run_rounds(
            self.left, self.right, Priors(likeness, sizes, generator), self.settled, matcher, generator
        )

    def run(self, progress: Progress = silent) -> Round | None:
        """The last round, or None if nothing was left to align."""
        progress("comparing names", 0)
        last = None
        for number, last in enumerate(self.rounds(bundled_matcher()), start=1):  # noqa: B007
            progress("aligning entities", number / MOST_ROUNDS)
        return last

    def _equal_texts(self, *, code: bool) -> tuple[Ints, Ints]:
        return equal_texts(self.left.texts.filter(code=code), self.right.texts.filter(code=code))


def accepted(last: Round | None, least: float = LIKELY) -> Pairs:
    """The pairs that are at least so likely, and the likeliest of both their entities."""
    if last is None:
        return Pairs.of(np.zeros(0, np.int64))
    likely = last.chances.take(last.chances.value >= least).best(1)
    order = np.argsort(-likely.value, kind="stable")
    return likely.take(np.sort(order[np.unique(likely.right[order], return_index=True)[1]]))
