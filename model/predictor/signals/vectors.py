"""MorsE's score and its two parts, each as the log of its share of the shortlist, which is alike for every model."""

import numpy as np

from kgserve.arrays import Floats
from model.jit.compiling import inlined, kernel
from model.predictor.features import Features, Records
from model.predictor.signals.signal import Asked, Signal

FEATURES = Features(present=0, share=0, structure=0, identity=0)

_LEAST_LOG_SHARE, _MOST_LOG_SHARE, _SPREAD = -20, 3, 5
_LEAST_SCORE = -30_000.0


@kernel
def log_total(scores: Floats) -> float:
    """The log of the summed exponentials, which is finite for no scores too."""
    top = _LEAST_SCORE
    for score in scores:
        top = max(top, score)
    total = 1e-30
    for score in scores:
        total += np.exp(np.float32(score - top))
    return float(top + np.log(total))


@inlined
def _standard(log_share: float) -> float:
    return 1 + min(max(log_share, _LEAST_LOG_SHARE), _MOST_LOG_SHARE) / _SPREAD


@kernel
def _fill(parts: Floats, length: int, out: Records) -> None:
    structure, identity = parts[:, 0].copy(), parts[:, 1].copy()
    whole = structure + identity
    totals = log_total(whole[:length]), log_total(structure[:length]), log_total(identity[:length])
    for row in range(len(out)):
        record = out[row]
        record.present = 1
        record.share = _standard(whole[row] - totals[0])
        record.structure = _standard(structure[row] - totals[1])
        record.identity = _standard(identity[row] - totals[2])


def _describe(asked: Asked) -> Records:
    entities, length = asked.shortlist.entities, asked.shortlist.length
    out = FEATURES.blank(len(entities))
    if asked.vectors is not None and length:
        _fill(asked.vectors.scores(asked.anchor, asked.role, entities), length, out)
    return out


SIGNAL = Signal("vectors", FEATURES, _describe)
