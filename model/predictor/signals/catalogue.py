"""Every signal, and the matrix of features that they make together."""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.jit.compiling import kernel
from model.jit.tables import rough_log2
from model.predictor.features import as_matrix
from model.predictor.shortlist.gathering import Shortlist, gather_shortlist
from model.predictor.shortlist.words import propose_by_words
from model.predictor.signals import analogies, distance, loops, roles, rules, text, values, vectors
from model.predictor.signals.signal import Asked
from model.predictor.sources import NOBODY, Sources

SIGNALS = (
    rules.SIGNAL,
    distance.SIGNAL,
    analogies.SIGNAL,
    roles.OF_CANDIDATE,
    roles.OF_ANCHOR,
    loops.SIGNAL,
    vectors.SIGNAL,
    text.SIGNAL,
    values.SIGNAL,
)

FEATURE_NAMES = tuple(f"{signal.name}.{name}" for signal in SIGNALS for name in signal.features.scales)
_SCALES = np.array([scale for signal in SIGNALS for scale in signal.features.scales.values()], np.float32)
_ENDS = np.cumsum([len(signal.features.scales) for signal in SIGNALS]).tolist()
COLUMNS = {
    signal.name: slice(end - len(signal.features.scales), end)
    for signal, end in zip(SIGNALS, _ENDS, strict=True)
}


def describe(
    sources: Sources, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0
) -> tuple[Shortlist, Floats]:
    """A question's candidates, with up to `wanted` others of `pool`, and `[rows, len(FEATURE_NAMES)]`."""
    index, reading = sources.index, sources.reading
    by_words = reading and propose_by_words(reading.texts, index.adjacency, anchor, index.own_role(role))
    proposed, validated = by_words.proposed if by_words else NOBODY, sources.validated_answers(anchor, role)
    shortlist = gather_shortlist(index, anchor, role, pool, wanted, proposed, validated)
    asked = Asked(
        index, sources.vectors, anchor, role, int(index.inverse[role]), shortlist, reading, by_words
    )
    features = np.concatenate([as_matrix(signal.describe(asked)) for signal in SIGNALS], axis=1)
    if features.shape[1] != len(_SCALES):
        raise TypeError("A signal gave other records than its features declare.")
    _rescale(features, _SCALES)
    return shortlist, features


@kernel
def _rescale(features: Floats, scales: Floats) -> None:
    for row in range(len(features)):
        for column in range(len(scales)):
            value = features[row, column]
            scaled = rough_log2(np.float32(1) + scales[column] * value)
            features[row, column] = scaled if scales[column] else value
