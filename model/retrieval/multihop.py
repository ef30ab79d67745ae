"""Paths of relations over an incomplete graph: every stated link is followed, and the likeliest missing ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from kgserve.arrays import Bools, Floats, Hashes, Ints
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import kernel
from model.predictor.answering import Predictor
from model.predictor.sources import NOBODY

# At each hop, missing links are predicted from `_ASKED` entities, and `_GUESSED` of their ends are walked on.
_ASKED, _GUESSED = 8, 64
# Candidates that every path of an intersection is asked about.
_SHARED_CANDIDATES = 256
_UNREACHED = 1e-6
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


class RolePath(NamedTuple):
    start: int
    roles: Sequence[int]


class Hop(NamedTuple):
    triple: tuple[int, int, int]
    known: bool
    probability: float


class Answer(NamedTuple):
    """`ways`: for each asked path, the likeliest steps to the entity."""

    entity: int
    probability: float
    proven: bool
    ways: list[list[Hop]]


class _Links(NamedTuple):
    """`source`: positions in the hop before."""

    source: Ints
    entity: Ints
    probability: Floats

    def take(self, rows: Bools | slice) -> "_Links":
        return _Links(self.source[rows], self.entity[rows], self.probability[rows])


def _join(parts: Sequence[_Links]) -> _Links:
    return _Links._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class _Hop:
    """The sorted entities that a path has reached, and for each:

    proofs: how many ways of stated links lead to it.
    guesses: `[n, hops]` bit sets: the predicted entities of each hop from which stated links lead to it.
        Ways that share a guess stand or fall together, so they must not add up as if they were independent.
    best, source, step: the probability of its likeliest way, that way's position in `before`, and the probability
        of its last link, which is 1 only if that is stated.
    log_doubts: `[hops * 64]`, the log of the chance that each guess is wrong.
    """

    entities: Ints
    probability: Floats
    proofs: Floats
    guesses: Hashes
    log_doubts: Floats
    best: Floats
    source: Ints
    step: Floats
    role: int = -1
    before: "_Hop | None" = None

    def way_to(self, entity: int) -> list[Hop]:
        if self.before is None:
            return []
        row = np.searchsorted(self.entities, entity)
        source, chance = int(self.before.entities[self.source[row]]), float(self.step[row])
        head, tail = (entity, source) if self.role & 1 else (source, entity)
        return [*self.before.way_to(source), Hop((head, self.role >> 1, tail), chance == 1, chance)]


@dataclass(frozen=True)
class _Walker:
    predictor: Predictor
    path: RolePath
    revisit_start: bool

    def follow(self, *, predict: bool) -> _Hop:
        one, start = np.ones(1), np.array([self.path.start], np.int32)
        hop = _Hop(start, one, one, np.zeros((1, 0), np.uint64), one[:0], one, start, one)
        for count, role in enumerate(self.path.roles, 1):
            hop = self.advance(hop, role, predict=predict, last=count == len(self.path.roles))
        return hop

    def advance(self, hop: _Hop, role: int, *, predict: bool, last: bool, pool: Ints = NOBODY) -> _Hop:
        index = self.predictor.index
        source, entity = _stated_links(index.adjacency, hop.entities, index.own_role(role))
        stated = self._allowed(_Links(source, entity, np.ones(len(source))))
        predicted = stated.take(slice(0))
        if predict and len(hop.entities):
            predicted = self._predict(hop, role, pool, presumed=not hop.proofs[stated.source].any())
        return _arrive(hop, role, stated, predicted, None if last else _GUESSED)

    def _allowed(self, links: _Links) -> _Links:
        return links if self.revisit_start else links.take(links.entity != self.path.start)

    def _predict(self, hop: _Hop, role: int, pool: Ints, *, presumed: bool) -> _Links:
        """`presumed`: nothing proven goes further, and whoever asks takes it that something does."""
        index = self.predictor.index
        likeliest = np.argsort(-hop.probability, kind="stable")[: 128 * _ASKED]
        promise = hop.probability[likeliest] * (index.expected_missing(hop.entities[likeliest], role) + 0.01)
        found = []
        for source in likeliest[np.argsort(-promise, kind="stable")[:_ASKED]].tolist():
            anchor = int(hop.entities[source])
            answers = self.predictor.scorers["best"].answer(anchor, role, pool, len(pool))
            keep = ~answers.stated & ((answers.entities != anchor) | index.has_loops(role))
            lacks_one = presumed and not len(index.answers(anchor, role))
            chances = self.predictor.chances(answers, anchor, role)
            probability = (chances.presumed if lacks_one else chances.true)[keep]
            found.append(_Links(np.full(len(probability), source), answers.entities[keep], probability))
        return self._allowed(_join(found))


def answer_query(
    predictor: Predictor,
    paths: Sequence[RolePath],
    *,
    k: int,
    revisit_start: bool = False,
    allowed: Ints | None = None,
) -> list[Answer]:
    """The best `k` entities at the end of all the paths: the proven ones, and then the likeliest."""
    walkers = [_Walker(predictor, path, revisit_start) for path in paths]
    proven = _best_common([walker.follow(predict=False) for walker in walkers], k, allowed)
    if len(proven) == k:
        return proven
    ends = [walker.follow(predict=True) for walker in walkers]
    if len(paths) > 1 or allowed is not None:
        pool = _promising(ends, allowed)
        ends = [
            walker.advance(end.before or end, end.role, predict=True, last=True, pool=pool)
            for walker, end in zip(walkers, ends, strict=True)
        ]
    return proven + _best_common(ends, k, allowed)[len(proven) :]


def _arrive(hop: _Hop, role: int, stated: _Links, predicted: _Links, most_guesses: int | None) -> _Hop:
    guessed, guess = np.unique(predicted.entity, return_inverse=True)
    log_doubts = np.bincount(guess, np.log1p(-predicted.probability * hop.probability[predicted.source]))
    kept = np.argsort(log_doubts, kind="stable")[:most_guesses]
    predicted = predicted.take(np.isin(guess, kept))

    source, entity, step = _join([stated, predicted])
    entities, row = np.unique(entity, return_inverse=True)
    guesses = np.zeros((len(entities), hop.guesses.shape[1] + 1), np.uint64)
    proofs, link = _pass_on(hop.proofs, hop.guesses, hop.best, source, row, step, guesses)
    log_doubt = _sum_of_bits(guesses[:, :-1], hop.log_doubts)
    guessed_rows = np.searchsorted(entities, guessed[kept])
    log_doubt[guessed_rows] += log_doubts[kept]
    new_doubts = np.zeros(_GUESSED)
    if most_guesses:
        guesses[guessed_rows, -1] = np.uint64(1) << np.arange(len(kept), dtype=np.uint64)
        new_doubts[: len(kept)] = log_doubts[kept]
    return _Hop(
        entities,
        np.where(proofs > 0, 1, np.minimum(-np.expm1(log_doubt), 0.995)),
        proofs,
        guesses,
        np.append(hop.log_doubts, new_doubts),
        hop.best[source[link]] * step[link],
        source[link],
        step[link],
        role,
        hop,
    )


@kernel
def _stated_links(adjacency: Adjacency, nodes: Ints, role: int) -> tuple[Ints, Ints]:
    groups, count = np.empty(len(nodes), np.int32), 0
    for row in range(len(nodes)):
        group = groups[row] = find_group(adjacency, nodes[row], role)
        if group >= 0:
            count += adjacency.group_start[group + 1] - adjacency.group_start[group]
    source, entity, count = np.empty(count, np.int64), np.empty(count, np.int32), 0
    for row in range(len(nodes)):
        group = groups[row]
        if group >= 0:
            for edge in range(adjacency.group_start[group], adjacency.group_start[group + 1]):
                source[count], entity[count] = row, adjacency.neighbour[edge]
                count += 1
    return source, entity


@kernel
def _pass_on(
    proofs: Floats, guesses: Hashes, best: Floats, source: Ints, row: Ints, step: Floats, passed: Hashes
) -> tuple[Floats, Ints]:
    """Stated links carry proofs and guesses on. Gives each row's proofs, and the last link of its likeliest way."""
    sums, links = np.zeros(len(passed)), np.full(len(passed), -1, np.int64)
    for link in range(len(source)):
        if step[link] == 1:
            sums[row[link]] += proofs[source[link]]
            for column in range(guesses.shape[1]):
                passed[row[link], column] |= guesses[source[link], column]
        rival = links[row[link]]
        if rival < 0 or best[source[link]] * step[link] > best[source[rival]] * step[rival]:
            links[row[link]] = link
    return sums, links


def _sum_of_bits(sets: Hashes, values: Floats) -> Floats:
    """For each row of bit sets, the sum of the `values` of its bits."""
    octets = np.ascontiguousarray(sets).view(np.uint8)
    total = np.zeros(len(sets))
    for column, table in enumerate(values.reshape(-1, 8) @ _BITS.T):
        if table.any():
            total += table[octets[:, column]]
    return total


def _promising(ends: list[_Hop], allowed: Ints | None) -> Ints:
    candidates = np.unique(np.concatenate([end.entities for end in ends]))
    if allowed is not None:
        candidates = allowed if len(allowed) <= _SHARED_CANDIDATES else np.intersect1d(candidates, allowed)
    promise = np.ones(len(candidates))
    for end in ends:
        _, here, there = np.intersect1d(candidates, end.entities, assume_unique=True, return_indices=True)
        promise[here] *= 1 + end.probability[there] / _UNREACHED
    return candidates[np.argsort(-promise, kind="stable")[:_SHARED_CANDIDATES]].astype(np.int32)


def _best_common(ends: list[_Hop], k: int, allowed: Ints | None) -> list[Answer]:
    sets = [end.entities for end in ends] + ([] if allowed is None else [allowed])
    common = reduce(lambda one, other: np.intersect1d(one, other, assume_unique=True), sets)
    rows = [(end, np.searchsorted(end.entities, common)) for end in ends]
    probability = np.prod([end.probability[at] for end, at in rows], axis=0)
    proofs = np.prod([end.proofs[at] for end, at in rows], axis=0)
    return [
        Answer(entity, float(probability[row]), bool(proofs[row]), [end.way_to(entity) for end in ends])
        for row in np.lexsort((-proofs, -probability))[:k]
        for entity in [int(common[row])]
    ]
