"""The link between the user's names and the models' indexes."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process

from kgserve.arrays import Ints
from kgserve.errors import NotFound

# Close matches are sought among this many names around the place where the unknown one would stand.
# A batch may hold a thousand unknown names, so it looks less far.
_MATCH_WINDOW, _BATCH_MATCH_WINDOW = 200_000, 2000
# A gather starts Polars' query engine, which takes as long as looking up this many values one by one.
_FEW = 200


def take(series: pl.Series, indexes: Ints) -> list[Any]:
    return (
        list(map(series.item, indexes.tolist())) if len(indexes) < _FEW else series.gather(indexes).to_list()
    )


@dataclass(frozen=True, eq=False)
class Names:
    """Distinct names in code-point order; a name's index is its position."""

    kind: Literal["entity", "relation"]
    series: pl.Series

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: int) -> str:
        name: str = self.series.item(int(index))
        return name

    def find(self, name: str) -> int | None:
        position = bisect_left(range(len(self)), name, key=self.series.item)
        return position if position < len(self) and self[position] == name else None

    def index(self, name: str, *, in_batch: bool = False) -> int:
        """The index of a name; an unknown one raises `NotFound` with close matches."""
        position = self.find(name)
        if position is None:
            raise self.unknown(name, in_batch=in_batch)
        return position

    def unknown(self, name: str, *, in_batch: bool = False) -> NotFound:
        window = _BATCH_MATCH_WINDOW if in_batch else _MATCH_WINDOW
        matches = ", ".join(map(repr, self.close_matches(name, window)))
        hint = f" Close matches: {matches}." if matches else ""
        return NotFound(f"Unknown {self.kind} {name!r}.{hint}")

    def find_all(self, names: Iterable[str] | pl.Series) -> Ints:
        """The index of each name, and -1 for an unknown one."""
        wanted = names if isinstance(names, pl.Series) else pl.Series(list(names), dtype=pl.String)
        positions = np.minimum(self.series.search_sorted(wanted).to_numpy(), len(self) - 1)
        found = self.series.gather(positions) == wanted
        return np.where(found.to_numpy(), positions.astype(np.int32), -1)

    def index_all(self, names: Sequence[str]) -> Ints:
        """The index of each name; the first unknown one raises `NotFound` with close matches."""
        indexes = self.find_all(names)
        for unknown in np.flatnonzero(indexes < 0).tolist():
            raise self.unknown(names[unknown])
        return indexes

    def take(self, indexes: Ints) -> list[str]:
        return take(self.series, indexes)

    def close_matches(self, name: str, window: int = _MATCH_WINDOW) -> list[str]:
        middle = bisect_left(range(len(self)), name, key=self.series.item)
        nearby = self.series.slice(max(0, min(middle - window // 2, len(self) - window)), window).to_list()
        matches = process.extract(
            name[:256], nearby, scorer=fuzz.ratio, processor=str.casefold, limit=3, score_cutoff=60
        )
        return [match for match, _, _ in matches]
