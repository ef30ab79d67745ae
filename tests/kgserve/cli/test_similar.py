import json

import numpy as np
import pytest
from typer.testing import CliRunner

from kgserve.cli.main import app
from tests.support.processes import as_tsv


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def found(*arguments):
    return [each["entity"] for each in json.loads(run("similar", *arguments, "--json"))["similar"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    place = tmp_path_factory.mktemp("similar")
    (place / "shop.tsv").write_text(as_tsv((f"q{number}", "in", f"q{number % 2 + 8}") for number in range(4)))
    (place / "labels.csv").write_text("id,label\nq0,violin\nq1,apple\nq2,piano\nq3,banana\n")
    run("embed", place / "shop.tsv", "-o", place / "shop", "--labels", place / "labels.csv", "--epochs", 1)
    return place / "shop"


def test_a_folder_answers_for_an_entity_a_text_and_a_vector(folder):
    run("embed", folder, "-o", folder.parent / "vectors.npz")
    vector = np.load(folder.parent / "vectors.npz")["vectors"][3].tolist()

    assert "piano" in run(
        "similar", folder, "--entity", "q0", "--candidate", "q1", "--candidate", "q2", "-k", 1
    )
    assert found(folder, "--about", "cello", "--candidate", "q0", "--candidate", "q1")[0] == "q0"
    assert found(folder, "--vector", json.dumps(vector), "-k", 1) == ["q3"]


def test_no_text_leaves_the_labels_out_of_the_vectors(folder):
    arguments = folder.parent / "shop.tsv", "--labels", folder.parent / "labels.csv", "--epochs", 1
    assert found(*arguments, "--about", "cello", "--no-text") == [] != found(*arguments, "--about", "cello")


def test_a_bad_question_names_the_options(folder):
    assert "one of --entity, --vector and --about" in run("similar", folder, status=1)
    assert "--vector x" in run("similar", folder, "--vector", "1,x", status=1)
