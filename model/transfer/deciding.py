"""Which of the scored candidates to add."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from kgserve.arrays import Bools, Floats, Ints
from kgserve.replies.transfer import Estimate
from kgserve.transfer_options import TransferOptions
from model.results import Links
from model.transfer.alignment import TARGET, AlignedGraphs
from model.transfer.maturity import TRUE_COPIES, UNKNOWN, best_cut, expected_f1, probabilities
from model.transfer.scoring import Selection


@dataclass(frozen=True)
class Decision:
    """`links`: the triples to add, best first. `rows`: the candidate behind each, which may be its mirror."""

    links: Links
    rows: Ints
    estimate: Estimate

    @property
    def cut_score(self) -> float:
        maturity = min(self.estimate.maturity, 0.999)
        return float(np.log(max(self.estimate.min_probability, 1e-6) * maturity / (1 - maturity)))


def decide(selection: Selection, scores: Floats, options: TransferOptions) -> Decision:
    """`scores` are those of `selection.final`."""
    final, hold_out, world = selection.final, selection.hold_out, selection.candidates.world
    stated = int(final.view.kept.sum())
    estimated = hold_out.maturity(stated)
    maturity = options.maturity or estimated.likely
    if options.method == "best":
        scores = _checked_against_copying(selection, scores, stated, maturity)
    fact = _number_facts(final.triples, world.indexed[TARGET].two_way)
    scores = (np.bincount(fact, scores) / np.bincount(fact))[fact]
    named = world.name_trust[final.triples[:, ::2]].prod(1)
    probability = probabilities(scores, maturity) * named
    cut = (
        best_cut(probability, stated, maturity)
        if options.min_probability is None
        else options.min_probability
    )
    added = probability >= cut

    def f1_at(maturity: float) -> float:
        if not maturity:
            return 0
        true = probabilities(scores[added], maturity) @ named[added]
        return float(expected_f1(stated, maturity, float(added.sum()), float(true)))

    ends = (estimated.least, estimated.most)
    f1s = [f1_at(each) for each in (maturity, *ends)]
    estimate = Estimate(
        maturity=maturity,
        maturity_from="given" if options.maturity else "default" if estimated is UNKNOWN else "estimated",
        maturity_range=None if options.maturity else ends,
        min_probability=cut,
        precision=float(probability[added].mean()) if added.any() else None,
        f1_before=float(expected_f1(stated, maturity, 0, 0)),
        f1=f1s[0],
        f1_range=None if options.maturity else (min(f1s), max(f1s)),
    )
    distinct = np.flatnonzero(added)[np.unique(fact[added], return_index=True)[1]]
    positions, triples = _with_mirrors(world, final.triples[distinct])
    at = distinct[positions]
    order = np.lexsort((-scores[at], -probability[at]))
    links = Links(triples, scores[at], probability[at], np.zeros(len(at), bool)).take(order)
    return Decision(links, final.rows[at[order]], estimate)


def _checked_against_copying(selection: Selection, scores: Floats, stated: int, maturity: float) -> Floats:
    """Where the selector differs from copying among the target's entities, the hold-out has the last word.

    The copies that it passes over may be added after all, and its other choices dropped: that is plain copying.
    """
    hold_out, copies, scores = selection.hold_out, selection.final.copies, scores.copy()
    cut = best_cut(probabilities(scores, maturity), stated, maturity)
    chosen, tried = (probabilities(each, maturity) >= cut for each in (scores, hold_out.scores))
    raised = hold_out.score(hold_out.copies & ~tried, TRUE_COPIES * maturity)
    if probabilities(np.array(raised), maturity) >= cut:
        scores[copies & ~chosen] = raised
    if (others := chosen & ~copies).any():
        lowered = hold_out.score(tried & ~hold_out.copies, expit(scores[others]).mean())
        if probabilities(np.array(lowered), maturity) < cut:
            scores[others] = lowered
    return scores


def _number_facts(triples: Ints, two_way: Bools) -> Ints:
    """A number for each triple, which it shares with its mirror if the relation holds both ways."""
    head, relation, tail = triples.T.astype(np.int64)
    flip, count = two_way[relation] & (head > tail), int(triples.max(initial=0)) + 1
    keys = (np.where(flip, tail, head) * count + np.where(flip, head, tail)) * len(two_way) + relation
    return np.unique(keys, return_inverse=True)[1]


def _with_mirrors(world: AlignedGraphs, triples: Ints) -> tuple[Ints, Ints]:
    """Positions in `triples`, and the triples to add: both ways where the target itself states both."""
    target, (head, relation, tail) = world.graphs[TARGET], triples.T
    declared = np.isin(relation, target.relations.find_all(target.symmetric))
    # Self-loops are their own mirrors, and say nothing of the relation.
    shown = np.isin(relation, target.triples[target.triples[:, 0] != target.triples[:, 2], 1])
    mirrored = np.flatnonzero(world.indexed[TARGET].two_way[relation] & shown & ~declared & (head != tail))
    return np.append(np.arange(len(triples)), mirrored), np.concatenate([triples, triples[mirrored, ::-1]])
