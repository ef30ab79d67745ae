"""The rules that reach a candidate: the best two in full, and maxima and sums over all."""

import numpy as np

from model.jit.compiling import inlined, kernel
from model.predictor.counts.walks import LONGEST_RULE
from model.predictor.features import Features, Records
from model.predictor.shortlist.firing import DOUBT, rule_weight
from model.predictor.shortlist.gathering import Shortlist
from model.predictor.signals.signal import Asked, Signal

_TOP = 2
_SHORT_HOPS = 2
# Like `DOUBT`, for a mean over anchors.
_ANCHOR_DOUBT = 1.5

# confidence: of the pairs that the body joins, the share that the relation joins too. asked: the same among anchors
# that have the relation; reverse: among answers that have it. precision: the chance that a random walk along the body
# ends at an answer. local: the share of its ends from this anchor that are stated answers.
FEATURES = Features(
    top_confidence=(100, _TOP),
    top_asked=(50, _TOP),
    top_reverse=(50, _TOP),
    top_precision=(50, _TOP),
    top_local=(50, _TOP),
    top_support=(1, _TOP),
    top_hops=(1, _TOP),
    top_paths=(1, _TOP),
    top_share_of_walks=(100, _TOP),
    top_ends=(1, _TOP),
    best_confidence=100,
    best_asked=50,
    best_reverse=50,
    best_precision=50,
    best_local=50,
    weight_by_hops=(100, LONGEST_RULE),
    rules=1,
    summed_confidence=100,
    summed_precision=100,
    summed_local=100,
    weight_by_chance=300,
    # The pairs that a short path to the candidate joins, if the relation joins none of them.
    failures_by_hops=(1, _SHORT_HOPS),
)


@kernel
def _fill(shortlist: Shortlist, out: Records) -> None:
    paths, fired, arrivals = shortlist.paths, shortlist.fired, shortlist.arrivals
    end_start, end_chance, num_stated = paths.end_start, paths.end_chance, shortlist.num_stated
    top_weight, top_arrival = np.zeros((len(out), _TOP), np.float32), np.empty((len(out), _TOP), np.int32)
    for arrival in range(len(arrivals)):
        body, end, row = arrivals[arrival, 0], arrivals[arrival, 1], arrivals[arrival, 2]
        record, stated, hops = out[row], shortlist.stated[row], paths.hops[body]
        weight = rule_weight(fired, body, stated)
        if weight == 0:
            if hops <= _SHORT_HOPS:
                record.failures_by_hops[hops - 1] = max(record.failures_by_hops[hops - 1], fired[body].pairs)
            continue
        ends = end_start[body + 1] - end_start[body]
        confidence, asked, reverse, precision, local = _confidences(
            fired, body, stated, ends, end_chance[end], num_stated
        )
        record.best_confidence = max(record.best_confidence, confidence)
        record.best_asked = max(record.best_asked, asked)
        record.best_reverse = max(record.best_reverse, reverse)
        record.best_precision = max(record.best_precision, precision)
        record.best_local = max(record.best_local, local)
        record.weight_by_hops[hops - 1] += weight
        record.rules += 1
        record.summed_confidence += confidence
        record.summed_precision += precision * end_chance[end] / fired[body].total_chance
        record.summed_local += local
        record.weight_by_chance += weight * end_chance[end]
        rank = _TOP
        while rank > 0 and top_weight[row, rank - 1] < weight:
            rank -= 1
            if rank + 1 < _TOP:
                top_weight[row, rank + 1], top_arrival[row, rank + 1] = (
                    top_weight[row, rank],
                    top_arrival[row, rank],
                )
        if rank < _TOP:
            top_weight[row, rank], top_arrival[row, rank] = weight, arrival

    for row in range(len(out)):
        record, stated = out[row], shortlist.stated[row]
        for rank in range(_TOP):
            if top_weight[row, rank] == 0:
                break
            body, end = arrivals[top_arrival[row, rank], 0], arrivals[top_arrival[row, rank], 1]
            ends = end_start[body + 1] - end_start[body]
            (
                record.top_confidence[rank],
                record.top_asked[rank],
                record.top_reverse[rank],
                record.top_precision[rank],
                record.top_local[rank],
            ) = _confidences(fired, body, stated, ends, end_chance[end], num_stated)
            record.top_support[rank] = fired[body].support - stated * fired[body].own_pairs
            record.top_hops[rank] = paths.hops[body]
            record.top_paths[rank] = paths.end_paths[end]
            record.top_share_of_walks[rank] = end_chance[end] / fired[body].total_chance
            record.top_ends[rank] = ends


@inlined
def _confidences(
    fired: Records, body: int, stated: int, ends: int, chance: float, num_stated: int
) -> tuple[float, float, float, float, float]:
    """A rule's confidence, asked, reverse, precision and local."""
    rule = fired[body]
    own = stated * rule.own_pairs
    support = rule.support - own
    # Without its only answer, the anchor would not have counted as asked.
    unasked = stated * (num_stated == 1)
    precision = max(rule.precision_sum - own * chance / rule.total_chance, 0)
    return (
        float(support / (rule.pairs + DOUBT)),
        float(support / (max(rule.asked_pairs - unasked * ends, support) + DOUBT)),
        float(max(rule.reverse_support - own, 0) / (rule.reverse_asked_pairs + DOUBT)),
        float(precision / (rule.anchors - unasked + _ANCHOR_DOUBT)),
        float((rule.local_hits - stated) / (ends + 1)),
    )


def _describe(asked: Asked) -> Records:
    _fill(asked.shortlist, out := FEATURES.blank(len(asked.shortlist.entities)))
    return out


SIGNAL = Signal("rules", FEATURES, _describe)
