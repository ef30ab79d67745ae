"""For the anchor as its own answer: how often the relation joins an entity to itself."""

from model.predictor.features import Features, Records
from model.predictor.signals.signal import Asked, Signal

FEATURES = Features(rate=100)


def _describe(asked: Asked) -> Records:
    counts, entities, role = asked.index.profiles, asked.shortlist.entities, asked.own_role
    out = FEATURES.blank(len(entities))
    if counts.loops[role]:
        out["rate"][entities == asked.anchor] = counts.loops[role] / counts.degree_counts[role, -1]
    return out


SIGNAL = Signal("loops", FEATURES, _describe)
