"""Whatever a file holds, it is read or refused; nothing else may be raised."""

import json
import random
from contextlib import suppress

import pytest

from kgserve.errors import KgserveError
from kgserve.files import read_labelled, read_labels
from kgserve.graph import Graph

GRAPH = Graph.from_triples([("a", "r", "0"), ("0", "1", "1")])
KEYS = [
    "source",
    "target",
    "relation",
    "id",
    "label",
    "type",
    "nodes",
    "edges",
    "data",
    "columns",
    "value",
    "a",
    "",
]
CELLS = [
    *KEYS,
    "start",
    "end",
    "kind",
    "attribute",
    "head_type",
    "?s",
    "0",
    "1",
    "0.5",
    "2024-01-01",
    "(a",
    "b)",
    "%",
]


def any_json(pick, depth=0):
    kind = pick.randrange(3) if 0 < depth < 4 else 0 if depth else pick.randrange(1, 3)
    if kind == 1:
        return [any_json(pick, depth + 1) for _ in range(pick.randrange(4))]
    if kind == 2:
        return {key: any_json(pick, depth + 1) for key in pick.sample(KEYS, pick.randrange(5))}
    return pick.choice([*CELLS, None, False, 1])


def any_table(pick):
    width = pick.randrange(1, 6)
    rows = (
        pick.choices(CELLS, k=width if pick.random() < 0.9 else pick.randrange(6))
        for _ in range(pick.randrange(7))
    )
    return "\n".join(map(pick.choice(",\t ").join, rows))


@pytest.mark.parametrize("seed", range(2))
def test_any_json_or_table_is_read_or_refused(seed, save):
    pick, read = random.Random(seed), 0
    for _ in range(40):
        for text, name in ((json.dumps(any_json(pick)), "a.json"), (any_table(pick), "a.txt")):
            path, options = save(text, name), {"skip_incomplete": pick.random() < 0.5}
            with suppress(KgserveError):
                read_labels(path, GRAPH, **options)
            with suppress(KgserveError):
                graph, report, _ = read_labelled(path, **options)
                assert len(graph.triples) == report.kept + report.mirrored, text
                read += 1
    assert read
