import gzip
import json
import os
import shlex
import signal
import subprocess
from threading import Thread

import numpy as np
import pytest
from typer.testing import CliRunner

from kgserve.cli.main import app
from kgserve.files import read_graph
from tests.support.processes import KGSERVE, as_tsv, environment, eventually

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
    assert [line.split()[:3] for line in table.splitlines() if line[0].isdigit()] == [
        ["1", "ann0", "[bold]Ann"]
    ]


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


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("predict kin.tsv --head eldr0 --relation parent_of", "'elder0'"),
        ("predict kin.tsv --head elder0", "two of --head"),
        ("predict kin.tsv --head elder0 --relation parent_of -k 5000", "--k 5000"),
        ("predict embedded --head elder0 --relation parent_of --seed 1", "--seed would have no effect"),
        ("predict . --head elder0 --relation parent_of", "not a whole one"),
        ("embed embedded -o out.npz --symmetric sibling_of", "no effect"),
        ("embed kin.tsv -o out.doc", ".npz"),
        ("embed kin.tsv -o kin.tsv", "is an input"),
        ("embed kin.tsv -o embedded", "in the way"),
        ("embed kin.tsv -o kin.tsv/out.npz", "Cannot write kin.tsv/out.npz"),
        ("embed kin.tsv -o out.npz --model nothing", "general"),
        ("embed kin.tsv -o out.npz --separator comma", "--columns HEAD"),
        ("embed kin.tsv -o '\x1b[2J.doc'", r"\x1b[2J.doc"),
        ("evaluate kin.tsv kin.tsv", "is stated"),
        ("train kin.tsv -o other.tsv", ".safetensors"),
    ],
)
def test_a_mistake_is_refused_before_training_and_spoils_no_file(file, folder, monkeypatch, line, cause):
    monkeypatch.chdir(file.parent)
    monkeypatch.setattr("kgserve.cli.local.load_torch", lambda *_: pytest.fail("It went on to train."))
    before = file.read_bytes(), set(file.parent.iterdir())
    assert cause in run(*shlex.split(line), status=1)
    assert (file.read_bytes(), set(file.parent.iterdir())) == before


def test_a_pipe_is_read_whole(file, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_bytes, args=[gzip.compress(file.read_bytes())], daemon=True).start()
    result = json.loads(run("embed", pipe, "-o", tmp_path / "out.npz", "--epochs", 0, "--json"))
    assert result["triples"] == len(read_graph(file)[0].triples)


def test_a_stopped_job_leaves_the_earlier_output_and_nothing_else(file, tmp_path):
    (output := tmp_path / "model.safetensors").write_text("earlier")
    command = [KGSERVE, "train", file, "-o", output, "--steps", "1000000", "--patience", "1000000"]
    with subprocess.Popen(command, env=environment()) as job:
        eventually(lambda: len(list(tmp_path.iterdir())) > 1)
        job.send_signal(signal.SIGTERM)
    assert job.returncode == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_help_loads_no_heavy_library():
    loaded = subprocess.run(
        [KGSERVE, "--help"],
        env=environment() | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stderr.split()
    assert {"typer", "numpy", "polars", "torch"}.intersection(loaded) == {"typer"}
