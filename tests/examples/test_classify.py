import runpy
import sys
from pathlib import Path

import pytest

from tests.support.processes import as_tsv

pytest.importorskip("sklearn")


def test_the_classifier_learns_what_only_the_links_say(server, tmp_path, monkeypatch, capsys):
    links = [(f"n{node}", "knows", f"n{(node + step) % 60}") for node in range(60) for step in (3, 21)]
    (tmp_path / "graph.tsv").write_text(as_tsv([*links, ("n0", "knows", "n1"), ("n4", "knows", "n5")]))
    (tmp_path / "classes.tsv").write_text("".join(f"n{node}\tclub{node % 3}\n" for node in range(60)))
    monkeypatch.setattr(
        sys, "argv", ["", str(tmp_path / "graph.tsv"), str(tmp_path / "classes.tsv"), server.url]
    )

    runpy.run_path(str(Path(__file__).parents[2] / "examples/classify.py"))

    assert float(capsys.readouterr().out.split()[-1]) > 0.9
