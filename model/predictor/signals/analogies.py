"""The votes of similar entities. They also propose candidates, so the shortlist has counted them already."""

from model.predictor.shortlist.votes import FEATURES
from model.predictor.signals.signal import Signal

SIGNAL = Signal("analogies", FEATURES, lambda asked: asked.shortlist.analogies)
