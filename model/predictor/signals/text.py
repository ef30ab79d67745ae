"""What the texts of the anchor and a candidate say, beside what those of the relation's stated links say."""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.jit.compiling import int64, kernel
from model.predictor.counts.texts import COMPARISONS, Texts, compare, likeness
from model.predictor.features import Features, Records
from model.predictor.shortlist.words import WordProposals
from model.predictor.signals.signal import Asked, Signal

_COMPARED_ANSWERS = 12
# Comparisons lie between 0 and 1, and the ranker's other features go to about this.
_RANGE = 4

FEATURES = Features(
    anchor_terms=1,
    terms=1,
    # For a candidate with no fact: how many such there are. The more, the less each is likely to belong.
    unlinked=30,
    compared=(0, COMPARISONS),
    habit=(0, COMPARISONS),
    compared_by_habit=(0, COMPARISONS),
    peers_share=100,
    nearest_voter=0,
    nearest_neighbour=0,
    like_usual_answers=0,
    like_best_answer=0,
    like_mean_answer=0,
)


@kernel
def _fill(
    texts: Texts,
    habit: Floats,
    usual: Floats,
    proposals: WordProposals,
    anchor: int,
    answers: Ints,
    entities: Ints,
    out: Records,
) -> None:
    compared = compare(texts, np.full(len(entities), anchor, np.int32), entities)
    start, meaning, voted, votes = texts.term_start, texts.meaning, proposals.voted, proposals.votes
    for row in range(len(entities)):
        record, entity = out[row], int64(entities[row])
        record.anchor_terms, record.terms = (
            start[anchor + 1] - start[anchor],
            start[entity + 1] - start[entity],
        )
        for kind in range(COMPARISONS):
            typical = np.sqrt(max(habit[kind], 0))
            record.compared[kind], record.habit[kind] = _RANGE * compared[row, kind], _RANGE * typical
            record.compared_by_habit[kind] = 2 * _RANGE * compared[row, kind] * typical
        at = np.searchsorted(voted, entity)
        if at < len(voted) and voted[at] == entity:
            record.peers_share = votes[at, 0]
            record.nearest_voter, record.nearest_neighbour = _RANGE * votes[at, 1], _RANGE * votes[at, 2]
        product = np.float32(0)
        for column in range(len(usual)):
            product += usual[column] * meaning[entity, column]
        record.like_usual_answers = _RANGE * product
        count = 0
        for answer in answers:
            if answer != entity:
                like = _RANGE * likeness(meaning, texts.plainness, texts.spread, int64(answer), entity)
                record.like_best_answer = max(record.like_best_answer, like)
                record.like_mean_answer += like
                count += 1
        record.like_mean_answer /= max(count, 1)


def _describe(asked: Asked) -> Records:
    reading, entities, role = asked.reading, asked.shortlist.entities, asked.own_role
    out = FEATURES.blank(len(entities))
    if reading is not None and asked.by_words is not None:
        answers = asked.index.answers(asked.anchor, role)
        answers = answers[:: len(answers) // _COMPARED_ANSWERS + 1].copy()
        habit, usual = reading.habits[role], reading.usual[role]
        _fill(reading.texts, habit, usual, asked.by_words, asked.anchor, answers, entities, out)
        if reading.unlinked[0]:
            start = asked.index.adjacency.node_start
            out["unlinked"][start[entities] == start[entities + 1]] = reading.unlinked[0]
    return out


SIGNAL = Signal("text", FEATURES, _describe)
