import json
import subprocess

import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.service_processes import KGSERVE, as_tsv, environment
from kgserve.cli.main import app

QUESTION = ["--head", "elder0", "--relation", "grandparent_of"]


def run(*arguments, status=0, **env):
    result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


@pytest.fixture(scope="module")
def file(tmp_path_factory, family_facts):
    path = tmp_path_factory.mktemp("cli") / "kin.tsv"
    path.write_text(as_tsv(family_facts))
    return path


@pytest.fixture(scope="module")
def folder(file):
    run("embed", file, "-o", file.parent / "embedded")
    return file.parent / "embedded"


def test_predict_works_beside_a_users_own_model_py(file, folder):
    (file.parent / "model.py").write_text("raise SystemExit('the wrong module was imported')")
    command = [KGSERVE, "predict", file.name, *QUESTION, "--json"]
    output = subprocess.run(
        command, cwd=file.parent, env=environment(), capture_output=True, check=True
    ).stdout
    assert json.loads(output)["predictions"][0]["tail"] == "ann0"
    assert json.loads(output) == json.loads(run("predict", folder, *QUESTION, "--json"))


def test_the_table_shows_labels_as_text_and_options_come_from_the_environment(folder, tmp_path):
    (tmp_path / "labels.csv").write_text("name,label\nann0,[bold]Ann")
    table = run("predict", folder, *QUESTION, "--explain", "--labels", tmp_path / "labels.csv", KGSERVE_K="1")
    assert "elder0 -[parent_of]-> parent0 -[parent_of]-> [bold]Ann" in table
    assert table.count(" grandparent_of ") == 1


def test_evaluate(folder, tmp_path):
    (tmp_path / "test.tsv").write_text(as_tsv([("elder0", "grandparent_of", "ann0")]))
    assert json.loads(run("evaluate", folder, tmp_path / "test.tsv", "--json"))["questions"] == 2
    assert "Hits@10" in run("evaluate", folder)


def test_a_trained_model_embeds_to_each_format(file, tmp_path):
    model = tmp_path / "kin.safetensors"
    assert json.loads(run("train", file, "-o", model, "--steps", 3, "--json"))["steps"] == 3
    for name in ("vectors.npz", "vectors.json"):
        run("embed", file, "-o", tmp_path / name, "--model", model, "--epochs", 0)
    packed, listed = np.load(tmp_path / "vectors.npz"), json.loads((tmp_path / "vectors.json").read_text())
    assert packed["entities"].tolist() == listed["entities"]
    np.testing.assert_allclose(packed["vectors"], listed["vectors"], rtol=1e-6)


def test_bad_input_is_one_line_and_spoils_no_file(file, folder):
    before = file.read_bytes()
    assert "'elder0'" in run("predict", file, "--head", "eldr0", "--relation", "parent_of", status=1)
    assert "4096" in run("predict", file, *QUESTION, "-k", 5000, status=1)
    assert "no effect" in run("predict", folder, *QUESTION, "--seed", 1, status=1)
    assert ".npz" in run("embed", file, "-o", file.with_suffix(".doc"), status=1)
    assert "is an input" in run("embed", file, "-o", file, status=1)
    assert "in the way" in run("embed", file, "-o", folder, status=1)
    assert "general" in run("embed", file, "-o", file.with_suffix(".npz"), "--model", "nothing", status=1)
    assert file.read_bytes() == before
