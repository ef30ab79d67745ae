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

_OF_STRUCTURE = (
    rules.SIGNAL,
    distance.SIGNAL,
    analogies.SIGNAL,
    roles.OF_CANDIDATE,
    roles.OF_ANCHOR,
    loops.SIGNAL,
    vectors.SIGNAL,
)
# The last are left out for a graph that has nothing to read.
SIGNALS = (*_OF_STRUCTURE, text.SIGNAL, values.SIGNAL)

FEATURE_NAMES = tuple(f"{signal.name}.{name}" for signal in SIGNALS for name in signal.features.scales)
_SCALES = np.array([scale for signal in SIGNALS for scale in signal.features.scales.values()], np.float32)
_ENDS = np.cumsum([len(signal.features.scales) for signal in SIGNALS]).tolist()
STRUCTURE_WIDTH = _ENDS[len(_OF_STRUCTURE) - 1]
COLUMNS = {
    signal.name: slice(end - len(signal.features.scales), end)
    for signal, end in zip(SIGNALS, _ENDS, strict=True)
}


def feature_width(sources: Sources) -> int:
    return len(FEATURE_NAMES) if sources.reading else STRUCTURE_WIDTH


def describe(
    sources: Sources, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0
) -> tuple[Shortlist, Floats]:
    """A question's candidates, with up to `wanted` others of `pool`, and `[rows, feature_width(sources)]`."""
    index, reading = sources.index, sources.reading
    by_words = reading and propose_by_words(reading.texts, index.adjacency, anchor, index.own_role(role))
    proposed, validated = by_words.proposed if by_words else NOBODY, sources.validated_answers(anchor, role)
    shortlist = gather_shortlist(
        index, sources.walk_from(anchor), anchor, role, pool, wanted, proposed, validated
    )
    asked = Asked(
        index, sources.vectors, anchor, role, int(index.inverse[role]), shortlist, reading, by_words
    )
    signals = SIGNALS if reading else _OF_STRUCTURE
    features = np.concatenate([as_matrix(signal.describe(asked)) for signal in signals], axis=1)
    if features.shape[1] != feature_width(sources):
        raise TypeError("A signal gave other records than its features declare.")
    _rescale(features, _SCALES)
    return shortlist, features


def greatest(features: Floats, name: str) -> float:
    """Of a feature that has a scale, as its signal gave it."""
    column = FEATURE_NAMES.index(name)
    octave, part = divmod(float(features[:, column].max(initial=0)), 1)  # undoes `rough_log2`
    return float((2**octave * (1 + part) - 1) / _SCALES[column])


@kernel
def _rescale(features: Floats, scales: Floats) -> None:
    for row in range(len(features)):
        for column in range(features.shape[1]):
            value = features[row, column]
            scaled = rough_log2(np.float32(1) + scales[column] * value)
            features[row, column] = scaled if scales[column] else value
