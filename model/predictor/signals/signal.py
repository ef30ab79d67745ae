"""What a signal is: named features, and a function that fills them for a question's candidates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from model.predictor.counts.index import Index
from model.predictor.counts.reading import Reading
from model.predictor.features import Features, Records
from model.predictor.shortlist.gathering import Shortlist
from model.predictor.shortlist.words import WordProposals
from model.predictor.vector_tables import VectorTables


class Asked(NamedTuple):
    """`answer_role` is the role that the answers have, and `own_role` the anchor's, as `index` counts them."""

    index: Index  # type: ignore[assignment]
    vectors: VectorTables | None
    anchor: int
    role: int
    answer_role: int
    shortlist: Shortlist
    reading: Reading | None = None
    by_words: WordProposals | None = None

    @property
    def own_role(self) -> int:
        return int(self.index.inverse[self.answer_role])


@dataclass(frozen=True)
class Signal:
    """`describe` gives one record of `features` for each row of the shortlist.

    A row must not depend on rows past the question's own, and a stated link must be described as if it were absent.
    """

    name: str
    features: Features
    describe: Callable[[Asked], Records]
