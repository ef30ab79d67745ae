"""What the texts and values say for a link, in words."""

from collections.abc import Callable, Iterator

import numpy as np

from kgserve.arrays import Ints
from kgserve.labels import Labels
from kgserve.links import Row
from kgserve.pacing import paced
from model.predictor.counts import texts
from model.predictor.counts.reading import Reading
from model.predictor.counts.values import PAIRS
from model.predictor.snapshot import Snapshot

# Evidence is told only if the relation's stated links show at least this much of its kind.
_LEAST_HABIT = 0.03
_WHOLE_NAME, _ALIKE_WORDS, _ALIKE_MEANING, _LEAST_LOG_ODDS = 0.99, 0.2, 0.35, 0.4
_MOST_PEERS = 512


def with_text_evidence(rows: list[Row], triples: Ints, snapshot: Snapshot, entities: Labels) -> list[Row]:
    """`rows` describe the `triples`. Each gets `text_evidence`, if the snapshot reads texts."""

    def name_of(entity: int) -> str:
        return entities.take(np.array([entity]))[0] or entities.names[entity]

    if reading := snapshot.tables.reading:
        for row, link in zip(paced(rows), triples.tolist(), strict=True):
            row["text_evidence"] = list(_sentences(snapshot, reading, link, name_of))
    return rows


def _sentences(
    snapshot: Snapshot, reading: Reading, link: list[int], name_of: Callable[[int], str]
) -> Iterator[str]:
    index = snapshot.tables.index
    head, relation, tail = link
    role, peers = 2 * relation, index.answers(tail, 2 * relation + 1)[:_MOST_PEERS]
    others = np.append(np.int32(tail), peers[peers != head])
    compared = texts.compare(reading.texts, np.full(len(others), head, np.int32), others)
    shown = np.where(reading.habits[role] >= _LEAST_HABIT, compared[0], 0)
    if shown[texts.NAMED_BY_ANCHOR] >= _WHOLE_NAME:
        yield f"The text of {name_of(head)} names {name_of(tail)}."
    elif shown[texts.NAMES_ANCHOR] >= _WHOLE_NAME:
        yield f"The text of {name_of(tail)} names {name_of(head)}."
    elif shown[texts.WORDS] >= _ALIKE_WORDS:
        yield f"The texts of {name_of(head)} and {name_of(tail)} share words."
    elif shown[texts.MEANING] >= _ALIKE_MEANING:
        yield f"The texts of {name_of(head)} and {name_of(tail)} are alike in meaning."
    if (
        len(others) > 1
        and compared[(peer := 1 + compared[1:, texts.WORDS].argmax()), texts.WORDS] >= _ALIKE_WORDS
    ):
        yield f"{name_of(others[peer])} has this link, and its text is like that of {name_of(head)}."
    values, names = reading.values, snapshot.fit.value_names
    for rank in range(PAIRS):
        own, theirs = values.attributes[role, rank]
        if own >= 0 and (log_odds := values.judge(head, role, rank, others[:1])[0]) >= _LEAST_LOG_ODDS:
            yield (
                f"{name_of(head)} has {names[own]} {values.values[head, own]:g}, and {name_of(tail)} has "
                f"{names[theirs]} {values.values[tail, theirs]:g}. Such a gap is {np.exp(log_odds):.1f} times as "
                "common in stated links as by chance."
            )
