import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from kgserve.cli.main import app
from kgserve.files import read_graph
from tests.support.processes import as_tsv
from tests.support.transfer_sample import company, disguised, f1, young

TRUTH, SOURCE = company(people=60)


@pytest.fixture
def transfer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.tsv").write_text(as_tsv(young(TRUTH)))
    (tmp_path / "old.tsv").write_text(
        as_tsv((head.upper(), name, tail.upper()) for head, name, tail in SOURCE)
    )
    names = {name for head, _, tail in SOURCE for name in (head, tail)}
    (tmp_path / "same.tsv").write_text("".join(f"{name}\t{name.upper()}\n" for name in sorted(names)))
    return lambda line: CliRunner().invoke(app, f"transfer new.tsv old.tsv {line}", catch_exceptions=False)


def test_it_writes_the_graph_the_links_and_the_vectors(transfer, tmp_path):
    outputs = "-o out.csv --links links.csv --vectors msgt.npz"
    result = json.loads(
        transfer(f"{outputs} --alignment same.tsv,new.tsv,old.tsv --maturity 0.4 --json").stdout
    )
    graph, _ = read_graph(tmp_path / "out.csv")
    assert f1(graph.to_frame().rows(), TRUTH) > 0.85
    assert (
        pl.read_csv("links.csv")["evidence"].str.contains("old:").sum() == result["sources"][0]["added"] > 0
    )
    assert np.load("msgt.npz")["entities"].tolist() == graph.entities.series.to_list()


def test_it_says_when_a_source_shares_nothing(transfer, tmp_path):
    (tmp_path / "old.tsv").write_text(as_tsv(disguised(SOURCE)[0]))
    assert "No entity of it is aligned" in transfer("-o out.tsv").stdout


def test_align_writes_pairs_that_can_be_corrected_and_handed_back(transfer, tmp_path):
    other, names = disguised(SOURCE)
    (tmp_path / "other.tsv").write_text(as_tsv(other))
    (tmp_path / "names.csv").write_text("id,label\n" + "".join(f"{names[f'p{i}']},p{i}\n" for i in range(30)))

    def align(line):
        return CliRunner().invoke(app, f"align old.tsv other.tsv -o pairs.tsv {line}", catch_exceptions=False)

    assert "No pair was found" in align("").stderr
    assert "found" in align("--labels names.csv,other.tsv --links links.csv --sssom pairs.sssom.tsv").stdout
    true = {(name.upper(), "same_as", code) for name, code in names.items()}
    assert f1(read_graph(tmp_path / "pairs.tsv")[0].to_frame().rows(), true) > 0.95
    sheet = pl.read_csv("links.csv")
    sheet[0, "relation"] = "different_from"
    sheet.write_csv("links.csv")
    result = json.loads(align("--alignment links.csv --json").stdout)
    assert (result["given"], result["alignments"][0]["rejected"]) == (len(sheet) - 1, 1)
    assert (sheet[0, "head"], "same_as", sheet[0, "tail"]) not in read_graph(tmp_path / "pairs.tsv")[
        0
    ].to_frame().rows()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o new.tsv", "is an input"),
        ("-o out.tsv --labels same.tsv", "FILE,GRAPH"),
        ("-o out.png", ".parquet"),
        ("-o out.tsv --maturity 40", "maturity"),
        ("-o out.tsv --alignment none.tsv", "none.tsv"),
        ("-o out.tsv --alignment same.tsv,new.tsv,other.tsv", "other.tsv"),
    ],
)
def test_mistakes_are_named(transfer, tmp_path, line, cause):
    result = transfer(line)
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert not (tmp_path / "out.tsv").exists()
