"""The aligner's loop: propose pairs next to the matches, score them, and let them compete for their entities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.alignment.matcher import Matcher
from model.alignment.pairs import Known, Pairs, balance, key_of, union
from model.alignment.priors import Priors
from model.alignment.shortlists import by_neighbours
from model.alignment.sides import Side
from model.alignment.signals import Structure
from model.jit.threads import map_in_threads

MOST_ROUNDS = 24
# It ends when a round adds less than this share to the pairs that are expected to be right, twice over.
_LEAST_GROWTH = 0.003
_SHORTLIST, _PAIRS_AT_ONCE, _ENTITIES_AT_ONCE = 16, 32_768, 4096
# A match is evidence for its neighbours. A rival is only scored again.
_MATCHES, _LEAST_MATCH, _LEAST_RIVAL = 4, 0.02, 1e-3
# An entity with a match this sure looks for others only now and then.
_SETTLED, _REVIEW_EVERY = 0.95, 4
# Matches move only part of the way, or two neighbours may swap counterparts for ever.
_PACE = 0.7
# At first this share of the entities is taken to have a counterpart, so that a few matches can spread.
_HOPE, _HOPE_KEPT, _FEW = 0.5, 0.75, 2
# Where the known pairs have equal names, entities of unlike names are only twins in structure, unless so many
# of those left over match that some must have been renamed. Doubt fades between these two shares.
_TWINS, _RENAMED = 0.2, 0.4
_COST_OF_SURPRISE = 0.3


@dataclass(frozen=True, eq=False)
class Round:
    """The open pairs with their `scores` (log-odds) and `chances`, as they were judged under `structure`.

    free: `[num_pairs]` the chance that no other pair claims the right entity.
    """

    structure: Structure
    priors: Priors
    scores: Pairs
    chances: Pairs
    free: Floats


def describe(structure: Structure, priors: Priors, pairs: Pairs) -> tuple[Floats, Floats]:
    """The prior log-odds of `pairs`, and their signals."""
    odds, by_name = priors.of(pairs)
    by_structure = structure.signals(pairs._replace(value=structure.matches.at(pairs.keys)))
    return odds, np.hstack([by_structure, by_name])


def run_rounds(
    left: Side, right: Side, priors: Priors, known: Known, matcher: Matcher, generator: np.random.Generator
) -> Iterator[Round]:
    sure, named = Pairs.of(known.same, 1), known.allows(priors.likeness.similar.keys)
    own, theirs = (
        side.graph.entities.series.gather(ends) for side, ends in ((left, sure.left), (right, sure.right))
    )
    alike = int((own == theirs).sum()) / (len(own) + _FEW)
    left_over = min(int((~each).sum()) for each in (known.left_taken, known.right_taken))
    chances = beliefs = balance(named._replace(value=priors.of(named)[0]))[0]
    history = [0.0, 0.0]
    for number in range(MOST_ROUNDS):
        matches = beliefs.take(beliefs.value >= _LEAST_MATCH).joined(sure).best(_MATCHES)
        priors.learn(matches, hope=_HOPE * _HOPE_KEPT**number * (1 - alike) ** 2)
        structure, seeking = Structure(left, right, matches, generator), ~known.left_taken
        if number % _REVIEW_EVERY != 1:
            seeking[chances.left[chances.value > _SETTLED]] = False
        rivals = beliefs.keys[beliefs.value >= _LEAST_RIVAL]
        proposed = _proposals(structure, seeking, ~known.right_taken)
        pairs = known.allows(union(rivals, named.keys[seeking[named.left]], *proposed))
        scores = pairs._replace(value=_score(structure, priors, pairs, matcher))
        chances, free = balance(scores)
        beliefs = chances._replace(value=_PACE * chances.value + (1 - _PACE) * beliefs.at(chances.keys))
        history.append(float(chances.value @ chances.value))
        doubt = np.interp(history[-1] / left_over, (_TWINS, _RENAMED), (alike, 0))
        believed = chances.value * (1 - doubt * (1 - priors.likeness.similar.at(pairs.keys)))
        yield Round(structure, priors, scores, chances._replace(value=believed), free)
        if np.ptp(history[-3:]) <= 2 * _LEAST_GROWTH * (history[-1] + len(known.same)) + _LEAST_RIVAL:
            return


def _proposals(structure: Structure, seeking: Bools, available: Bools) -> Iterator[Ints]:
    matches, entities = structure.matches, np.flatnonzero(seeking)
    surprise = structure.total("right", "surprise")
    costs = np.where(available, _COST_OF_SURPRISE * surprise, np.inf).astype(np.float32)

    def propose(start: int) -> Ints:
        some = entities[start : start + _ENTITIES_AT_ONCE]
        graphs = structure.left.edges, structure.right.adjacency
        found = by_neighbours(
            some,
            *graphs,
            structure.starts,
            matches.right,
            matches.value,
            structure.translation,
            costs,
            _SHORTLIST,
        )
        found.sort(axis=1)
        return key_of(some[:, None], found)[found >= 0]

    return map_in_threads(propose, range(0, len(entities), _ENTITIES_AT_ONCE))


def _score(structure: Structure, priors: Priors, pairs: Pairs, matcher: Matcher) -> Floats:
    def score(start: int) -> Floats:
        odds, table = describe(structure, priors, pairs.take(slice(start, start + _PAIRS_AT_ONCE)))
        return odds + matcher.score(table)

    return np.concatenate([np.zeros(0), *map_in_threads(score, range(0, len(pairs.left), _PAIRS_AT_ONCE))])
