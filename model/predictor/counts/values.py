"""Numbers and dates: how the values at the two ends of each relation's links stand to each other."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints

_MOST_ATTRIBUTES = 32
# For each role, so many pairs of attributes are kept, with the gap between their values in so many bins.
PAIRS, _BINS = 2, 12
_LEAST_LINKS = 20
# In nats a link. Noise alone earns about `_BINS / links`, which is taken off first.
_LEAST_INFORMATION = 0.05
_DATE = r"^(-?\d{1,4})-(\d\d)(?:-(\d\d))?(?:$|[T Z+-])"


class Values(NamedTuple):
    """values: `[num_nodes, num_attributes]`, NaN where there is none.
    attributes: `[num_roles, PAIRS, 2]` one of the anchor and one of the answer, or -1.
    edges: `[num_roles, PAIRS, _BINS - 1]` between the bins of the answer's value less the anchor's.
    log_odds: `[num_roles, PAIRS, _BINS]` of each bin among stated links, against the same ends paired at random.
    """

    values: Floats
    attributes: Ints
    edges: Floats
    log_odds: Floats

    @classmethod
    def of(cls, values: Floats, links: list[Ints]) -> Self:
        """`links`: for each role, `[n, 2]` anchors and answers, in a random order."""
        shape = len(links), PAIRS
        found = cls(
            values,
            np.full((*shape, 2), -1, np.int32),
            np.zeros((*shape, _BINS - 1), np.float32),
            np.zeros((*shape, _BINS), np.float32),
        )
        for role, ends in enumerate(links if values.size else ()):
            own, theirs = values[ends[:, 0]], values[ends[:, 1]]
            both = np.isfinite(own).T.astype(np.float32) @ np.isfinite(theirs)
            pairs = np.argwhere(both >= max(_LEAST_LINKS, len(ends) / 4)).tolist()
            tried = [(*_gaps(own[:, one], theirs[:, other]), (one, other)) for one, other in pairs]
            tried = sorted(
                (each for each in tried if each[0] > _LEAST_INFORMATION), key=lambda each: -each[0]
            )
            for rank, (_, edges, log_odds, pair) in enumerate(tried[:PAIRS]):
                found.attributes[role, rank], found.edges[role, rank] = pair, edges
                found.log_odds[role, rank] = log_odds
        return found

    def judge(self, anchor: int, role: int, rank: int, others: Ints) -> Floats:
        """`[len(others)]` log-odds by one of the role's pairs of attributes; 0 where a value is missing."""
        own, theirs = self.attributes[role, rank]
        gaps = self.values[others, theirs] - self.values[anchor, own]
        return np.where(
            np.isnan(gaps), 0, self.log_odds[role, rank, self.edges[role, rank].searchsorted(gaps)]
        )


def numeric_attributes(attributes: pl.DataFrame, num_nodes: int) -> tuple[list[str], Floats]:
    """The commonest attributes that hold numbers or dates, and `[num_nodes, that many]`. Dates count in years."""
    text = pl.col("value").str.strip_chars()
    year, month, day = (text.str.extract(_DATE, group).cast(pl.Float64) for group in (1, 2, 3))
    date = year + (month - 1) / 12 + (day.fill_null(1) - 1) / 365
    rows = attributes.with_columns(
        number=pl.coalesce(date, text.cast(pl.Float64, strict=False)).cast(pl.Float32)
    )
    rows = rows.filter(pl.col("number").is_finite()).sort("number")
    counts = rows.group_by("attribute").len().filter(pl.col("len") >= _LEAST_LINKS)
    names = counts.sort(-pl.col("len").cast(int), "attribute")["attribute"][:_MOST_ATTRIBUTES].to_list()
    values = np.full((num_nodes, len(names)), np.nan, np.float32)
    for column, name in enumerate(names):
        own = rows.filter(attribute=name)
        values[own["index"].to_numpy(), column] = own["number"].to_numpy()
    return names, values


def _gaps(own: Floats, theirs: Floats) -> tuple[float, Floats, Floats]:
    """How much the gap between two values says of a link, the edges of its bins, and each bin's log-odds."""
    both = np.isfinite(own) & np.isfinite(theirs)
    own, theirs = own[both], theirs[both]
    stated, by_chance = theirs - own, np.concatenate([np.roll(theirs, shift) - own for shift in (1, 2, 3, 4)])
    pooled = np.sort(np.concatenate([np.tile(stated, 4), by_chance]))
    edges = pooled[len(pooled) * np.arange(1, _BINS) // _BINS]
    shares = [
        (np.bincount(edges.searchsorted(gaps), minlength=_BINS) / len(gaps) * len(own) + 1)
        / (len(own) + _BINS)
        for gaps in (stated, by_chance)
    ]
    log_odds = np.log(shares[0] / shares[1])
    return float(shares[0] @ log_odds - _BINS / len(own)), edges, log_odds
