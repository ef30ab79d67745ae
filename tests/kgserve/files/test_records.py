import json

import pytest

from kgserve.errors import InvalidInput

ROWS = [["a", "r", "b"], ["b", "s", "c"]]
RECORDS = [{"source": h, "relation": r, "target": t} for h, r, t in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        ROWS,
        RECORDS,
        [["head", "relation", "tail"], *ROWS],
        {"triples": ROWS, "total": 2},
        {"directed": True, "graph": {}, "nodes": [{"id": "a"}], "links": RECORDS},
        {"elements": {"nodes": [], "edges": RECORDS}},
        [{"start": {"id": h}, "label": r, "end": {"id": t}, "tags": [1]} for h, r, t in ROWS],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_documents(document, indent, triples):
    assert triples(json.dumps(document, indent=indent)) == set(map(tuple, ROWS))


@pytest.mark.parametrize("records", [ROWS, RECORDS, [{**record, "links": [{"a": 1}]} for record in RECORDS]])
def test_lines(records, triples):
    assert triples("\n".join(map(json.dumps, records))) == set(map(tuple, ROWS))


@pytest.mark.usefixtures("small_chunks")
def test_records_cut_by_chunks_keep_their_numbers_as_written(triples):
    rows = {(str(7**i), "é" * (i + 1), f"{i}.10") for i in range(80)}
    text = ",\n".join(
        f'{{"head": {h}, "relation": {json.dumps(r)}, "tail": {t}}}' for h, r, t in sorted(rows)
    )
    assert triples(f"[{text}]") == rows
    with pytest.raises(InvalidInput, match="Line 81 is not valid JSON"):
        triples(f"[{text},\n]")


def test_negation_first_seen_late_counts(triples):
    records = RECORDS[:1] * 20_000 + [{**RECORDS[1], "negated": True}]
    assert triples(json.dumps(records)) == {("a", "r", "b")}


def test_undirected_document(triples):
    document = {"directed": False, "edges": [{"source": 1, "target": 2}]}
    assert triples(json.dumps(document)) == {("1", "linked_to", "2"), ("2", "linked_to", "1")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"head": "a", "tail": "b"}\n\n{"head": "a", "tail": null}', "Line 3 .* no tail"),
        ('{"head": "a", "tail": "b"}\n{"head": "a", "tail": ["b", "c"]}', "Line 2 has a list"),
        ('{"head": "a", "tail": "b"}\n{"note": "a"}\n[1]', "Line 3 must be a JSON object"),
        ('{"head": "a", "tail": "b"}\n{"head": "a",', "Line 2 is not valid JSON"),
        ('{"head": "\\ud800", "tail": "b"}', "surrogate"),
        ('{"error": "not found"}', "not evident"),
        ('{"edges": [["a", "b"]], "links": [["a", "c"]]}', "'edges', 'links'"),
        ('{"head": "a", "tail": "b"}\n{"from": "a", "to": "c"}', "'from' and 'to'"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_refusal_names_the_cause(text, message, triples):
    with pytest.raises(InvalidInput, match=message):
        triples(text, filename="graph.json")
