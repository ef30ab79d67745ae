"""How much of each relation a graph lacks, judged from the graph alone.

As in learning from positive and unlabelled data, take what is surest to be true, and count how much of it is stated.
If the graph states 80% of the pairs that a rule implies, it has at least 80% of that relation. So too if 80% of all
films have a director.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from kgserve.arrays import Floats, Ints
from model.predictor.counts.index import Index
from model.predictor.counts.rules import PAIRS, SUPPORT

# No graph is taken to be whole, or the one gap in it would go unfilled; nor to be next to empty.
_LEAST_STATED, _MOST_STATED = 0.25, 0.97
# An estimate lies this far from its lower bound towards the share that was counted, and at most this much above it.
_TOWARDS_COUNT, _MOST_ABOVE_BOUND = 0.7, 0.1
# A relation that shows less than the graph's best one either lacks more, or has nothing sure to be judged by. The
# first is as likely as the second at this ratio of the two shares, and never ruled out.
_EVEN_RATIO, _RATIO_SPREAD, _LEAST_OWN_WEIGHT = 0.62, 0.05, 0.05
# A graph whose best relation shows less than this is likelier to have nothing sure than to lack so much. It is then
# taken to be a usual one.
_LEAST_TELLING, _TELLING_SPREAD, _USUAL_STATED = 0.34, 0.015, 0.8
_SHARES = np.linspace(1e-3, 1 - 1e-6, 2000)


class Completeness(NamedTuple):
    """Two estimates of the share of each relation's true facts that are stated.

    own: `[num_relations]` by the relation's own surest facts. own_weight: the chance that this is the right one.
    overall: `[1]` by the relation that shows the most.
    """

    own: Floats
    own_weight: Floats
    overall: Floats

    @classmethod
    def of(cls, index: Index) -> Self:
        by_rules, by_coverage = _by_rules(index), _by_coverage(index)
        bound, counted = np.where(by_rules[0] > by_coverage[0], by_rules, by_coverage)
        own = bound + np.minimum(_TOWARDS_COUNT * (counted - bound), _MOST_ABOVE_BOUND)
        own = own.clip(_LEAST_STATED, _MOST_STATED)
        weight = expit((own / own.max() - _EVEN_RATIO) / _RATIO_SPREAD).clip(min=_LEAST_OWN_WEIGHT)
        own += expit((_LEAST_TELLING - own.max()) / _TELLING_SPREAD) * (_USUAL_STATED - own)
        return cls(own, weight, own.max(keepdims=True))


def _by_rules(index: Index) -> Floats:
    rules = index.rules
    body = np.repeat(np.arange(len(rules.body_key)), np.diff(rules.rule_start))
    telling = np.flatnonzero(
        rules.body_key[body] != index.role_keys[rules.role]
    )  # not a relation implying itself
    role = rules.role[telling]
    times = 1 + (index.inverse[role] == role)  # a two-way fact is counted from both ends
    stated, pairs = rules.counts[telling, SUPPORT] / times, rules.body_counts[body[telling], PAIRS] / times
    return _surest(index, role, stated, pairs, lambda share: share)


def _by_coverage(index: Index) -> Floats:
    """From the holders of one role, and how many of them have any answer for another."""
    counts = index.profiles
    role = np.repeat(np.arange(len(index.inverse)), np.diff(counts.pair_start))
    telling = role != counts.pair_role
    covered, _, answers = counts.pair_counts[telling].T

    def stated_share(coverage: Floats) -> Floats:
        """If each holder has `n` answers, of which a share `c` is stated, `(1 - c) ** n` of them show none."""
        shown = (answers / covered * coverage).clip(min=1e-9)  # `c * n`
        per_answer = -np.log1p(-coverage.clip(max=_SHARES[-1])) / shown
        shares: Floats = np.interp(per_answer, -np.log1p(-_SHARES) / _SHARES, _SHARES)
        return shares

    holders = counts.degree_counts[counts.pair_role[telling], -1]
    return _surest(index, role[telling], covered.astype(np.float64), holders, stated_share)


def _surest(
    index: Index, role: Ints, hits: Floats, trials: Floats, stated_share: Callable[[Floats], Floats]
) -> Floats:
    """`[2, num_relations]`: the greatest lower bound that any of a relation's counts gives, and that count's share."""
    relation, surest = role >> 1, np.zeros((2, len(index.inverse) // 2))
    # Wilson's bound, the stricter the more counts there are to be lucky with.
    squared_z = 2 * np.log(np.bincount(relation).clip(min=1))[relation] + 1
    spread = np.sqrt(squared_z * (hits * (1 - hits / trials).clip(min=0) + squared_z / 4))
    bound = stated_share((hits + squared_z / 2 - spread) / (trials + squared_z))
    np.maximum.at(surest[0], relation, bound)
    best = bound == surest[0, relation]
    surest[1, relation[best]] = stated_share((hits + 0.5) / (trials + 1))[best]
    return surest
