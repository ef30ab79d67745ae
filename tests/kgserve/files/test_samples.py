import gzip
import json
from pathlib import Path

import pytest

from kgserve.errors import InvalidInput
from kgserve.files import read_graph

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
# The files that need their columns chosen.
CHOICES = {
    "primekg_kg.csv": {"head": "x_name", "tail": "y_name"},
    "conceptnet_assertions.csv": {"head": "3", "relation": "2", "tail": "4"},
    "qagnn_conceptnet.en.csv": {"head": "2", "relation": "1", "tail": "3"},
    "train2id.txt": {"head": "1", "relation": "3", "tail": "2"},
    "string_protein_links.txt": {"head": "1", "tail": "2"},
}
REFUSED = {name: case["error_mentions"] for name, case in EXPECTED.items() if "error_mentions" in case}


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED.keys()))
@pytest.mark.parametrize("form", ["named", "nameless", "gzip"])
def test_sample_reads_exactly(name, form, save):
    content = (SAMPLES / name).read_bytes()
    if form == "gzip" and not name.endswith(".gz"):
        content = gzip.compress(content)
    options = CHOICES.get(name) or EXPECTED[name].get("options", {})
    # Only its name tells SIF from a table with broken rows.
    filename = None if form == "nameless" and not name.endswith(".sif") else name
    graph, report = read_graph(save(content), filename=filename, **options)
    assert sorted(map(list, graph.to_frame().rows())) == sorted(EXPECTED[name]["triples"])
    assert report.rows == report.kept + report.merged + sum(report.set_aside.values())


@pytest.mark.parametrize("name", CHOICES)
def test_unclear_sample_says_how_to_choose(name):
    assert EXPECTED[name]["may_refuse"]
    with pytest.raises(InvalidInput, match=r"first rows are .* Choose the columns"):
        read_graph(SAMPLES / name)


@pytest.mark.parametrize(("name", "mention"), REFUSED.items())
def test_bad_sample_is_refused(name, mention):
    with pytest.raises(InvalidInput, match=mention):
        read_graph(SAMPLES / name)
