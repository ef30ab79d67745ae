import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from kgserve.cli.main import app
from kgserve.files import read_graph
from tests.support.processes import as_tsv
from tests.support.transfer_sample import company, f1, young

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


def test_it_says_when_a_source_shares_nothing(transfer):
    assert "No entity of it is aligned" in transfer("-o out.tsv").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o new.tsv", "is an input"),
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
