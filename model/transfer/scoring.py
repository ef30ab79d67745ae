"""Scoring every candidate: the selector first, and then second opinions on the close calls.

The selector learns from all folds. The predictor and MSGT-GNN are costly, so they are tried on one.
"""

from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from kgserve.progress import Progress, portion, silent
from model.predictor.counts.index import build_index
from model.transfer.alignment import TARGET, AlignedGraphs
from model.transfer.candidates import FOLDS, WHOLE, CandidateRows, find_candidates, view
from model.transfer.maturity import HoldOut
from model.transfer.msgt_scores import Msgt
from model.transfer.predictor_scores import predictor_scores
from model.transfer.regression import Correction
from model.transfer.selector import Selector, SelectorExamples
from model.transfer.signals import Groups, Signals

_TRIAL_FOLD = 0
_MOST_EXAMPLES, _ENOUGH_EXAMPLES, _CLOSE_CALLS = 400_000, 20_000, 8_000


@dataclass(frozen=True)
class Scored:
    """The open candidates of a view. `copies` marks those that a source states among the target's entities."""

    view: CandidateRows
    rows: Ints
    triples: Ints
    scores: Floats
    copies: Bools


class Selection:
    """`trial` has one fold hidden, and `final` none."""

    def __init__(self, world: AlignedGraphs, seed: int = 0, progress: Progress = silent) -> None:
        generator = np.random.default_rng(seed)
        self.candidates = candidates = find_candidates(world, generator, portion(progress, 0, 0.15))
        groups, parts, copies, inside = Groups(candidates), [], [], []
        for fold in range(FOLDS):
            progress("hiding facts", 0.15 + 0.15 * fold / FOLDS)
            signals = Signals(candidates, groups, view(candidates, fold))
            rows, weight = _sample(signals, generator)
            parts.append(_examples(signals, rows, weight))
            copies.append(signals.copies(rows))
            inside.append(signals.newcomers(rows) == 0)
        examples = SelectorExamples.join(parts)
        selector = Selector(examples, world.indexed[TARGET].num_relations, seed)
        selector.fit(examples, portion(progress, 0.3, 0.95))
        self.hold_out = HoldOut(
            selector.score(examples), examples.hidden, examples.weight, *map(np.concatenate, (copies, inside))
        )

        def scored(fold: int) -> Scored:
            progress("scoring candidates", 0.95)
            signals = Signals(candidates, groups, view(candidates, fold))
            rows = np.flatnonzero(signals.view.open)
            scores = selector.score(_examples(signals, rows, np.ones(len(rows))))
            return Scored(signals.view, rows, candidates.triples[rows], scores, signals.copies(rows))

        self.trial, self.final = scored(_TRIAL_FOLD), scored(WHOLE)

    def facts(self, scored: Scored) -> Ints:
        return self.candidates.triples[scored.view.kept]

    def close_calls(self, cut: float) -> list[Ints]:
        """For the trial and the final candidates, the positions of those that score nearest to `cut`."""
        both = (self.trial, self.final)
        return [np.argsort(np.abs(each.scores - cut), kind="stable")[:_CLOSE_CALLS] for each in both]

    def ask_predictor(self, calls: list[Ints], progress: Progress = silent) -> list[Floats]:
        target, index, second_scores = self.candidates.world.indexed[TARGET], None, []
        for turn, (scored, at) in enumerate(zip((self.trial, self.final), calls, strict=True)):
            start = turn / 2
            graph = target.with_triples(self.facts(scored))
            index = build_index(graph, earlier=index, progress=portion(progress, start, start + 0.1))
            second_scores.append(
                predictor_scores(index, scored.triples[at], portion(progress, start + 0.1, start + 0.5))
            )
        return second_scores

    def ask_msgt(self, msgt: Msgt) -> list[Floats]:
        return [msgt.embed(self.facts(each)).score(each.triples) for each in (self.trial, self.final)]

    def revised(self, calls: list[Ints], second_scores: list[Floats]) -> Floats:
        """The final scores, moved by the `second_scores` of the close `calls` if these help on the hidden fold."""
        (tried, asked), scores = calls, self.final.scores.copy()
        terms = [
            np.column_stack([scored.scores[at], scores])
            for scored, at, scores in zip((self.trial, self.final), calls, second_scores, strict=True)
        ]
        hidden = self.trial.view.hidden[self.trial.rows[tried]]
        correction = Correction.fit(terms[0], self.trial.scores[tried], hidden)
        if correction.gain > terms[0].shape[1] + 1:  # Akaike's criterion
            scores[asked] += correction.of(terms[1])
        return scores

    def calibrated(self, second_scores: list[Floats]) -> Floats:
        """Final scores from one model's `second_scores` of all candidates, and nothing else."""
        hidden = self.trial.view.hidden[self.trial.rows]
        usual = np.log(FOLDS * (hidden.sum() + 0.1) / ((~hidden).sum() + FOLDS))
        correction = Correction.fit(second_scores[0][:, None], np.full(len(hidden), usual), hidden)
        scores: Floats = usual + correction.of(second_scores[1][:, None])
        return scores


def _sample(signals: Signals, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """The rows to learn from, and their weights: the hidden facts and, of the rest, mostly the plausible."""
    rows = np.flatnonzero(signals.view.open)
    chance = np.where(signals.view.hidden[rows], 1, (8 * signals.best[rows]).clip(0.15, 2) / FOLDS)
    total = FOLDS * chance.sum() + 1
    chance = (chance * np.clip(total, _ENOUGH_EXAMPLES, _MOST_EXAMPLES) / total).clip(max=1)
    drawn = generator.random(len(rows)) < chance
    return rows[drawn], 1 / chance[drawn]


def _examples(signals: Signals, rows: Ints, weight: Floats) -> SelectorExamples:
    triples, hidden = signals.candidates.triples[rows], signals.view.hidden[rows]
    return SelectorExamples(triples, signals.table(rows), signals.prior(rows), hidden, weight)
