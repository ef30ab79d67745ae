"""Whether a candidate's numbers and dates stand to the anchor's as those of the relation's stated links do."""

from model.predictor.counts.values import PAIRS
from model.predictor.features import Features, Records
from model.predictor.signals.signal import Asked, Signal

FEATURES = Features(log_odds=(0, PAIRS))


def _describe(asked: Asked) -> Records:
    out = FEATURES.blank(len(asked.shortlist.entities))
    for rank in range(PAIRS):
        if asked.reading and asked.reading.values.attributes[asked.own_role, rank, 0] >= 0:
            judged = asked.reading.values.judge(asked.anchor, asked.own_role, rank, asked.shortlist.entities)
            out["log_odds"][:, rank] = judged
    return out


SIGNAL = Signal("values", FEATURES, _describe)
