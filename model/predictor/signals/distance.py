"""How near a candidate is, whatever the relation."""

from model.jit.compiling import kernel
from model.predictor.counts.walks import LONGEST_RULE
from model.predictor.features import Features, Records
from model.predictor.shortlist.firing import STRONG_DOUBT
from model.predictor.shortlist.gathering import Shortlist
from model.predictor.signals.signal import Asked, Signal

# A body's closure is the share of its pairs that some relation joins directly.
FEATURES = Features(
    paths_by_hops=(1, LONGEST_RULE), chance_by_hops=(100, LONGEST_RULE), best_closure=50, summed_closure=100
)


@kernel
def _fill(shortlist: Shortlist, out: Records) -> None:
    paths, fired, arrivals = shortlist.paths, shortlist.fired, shortlist.arrivals
    for arrival in range(len(arrivals)):
        body, end, row = arrivals[arrival, 0], arrivals[arrival, 1], arrivals[arrival, 2]
        record, hops = out[row], paths.hops[body]
        record.paths_by_hops[hops - 1] += paths.end_paths[end]
        record.chance_by_hops[hops - 1] += paths.end_chance[end]
        if hops > 1:
            linked = max(fired[body].linked_pairs - shortlist.stated[row] * fired[body].own_pairs, 0)
            closure = linked / (fired[body].pairs + STRONG_DOUBT)
            record.best_closure = max(record.best_closure, closure)
            record.summed_closure += closure


def _describe(asked: Asked) -> Records:
    _fill(asked.shortlist, out := FEATURES.blank(len(asked.shortlist.entities)))
    return out


SIGNAL = Signal("distance", FEATURES, _describe)
