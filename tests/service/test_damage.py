"""A damaged file harms only its own graph, is named, and can be replaced."""

import shutil

import pytest
from typer.testing import CliRunner

from kgserve.cli.main import app
from tests.support.damage import HARMS, flip, truncate
from tests.support.processes import as_tsv, families

SMALL = families(3)
QUESTION = {"head": "ann0", "relation": "lives_in"}


@pytest.fixture
def graph(api, server, upload):
    """The path of a new graph, and its folder in the store."""
    path = upload(SMALL)
    yield path, server.log.parent / "kgserve-data/default/graphs" / path.removeprefix("/kg/")
    api.delete(path)


def names(reply, file):
    error = reply.json()["error"]
    return (reply.status_code, error["code"]) == (
        409,
        "damaged",
    ) and f"{file.parent.name}/{file.name}" in error["message"]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("cure", ["PUT", "DELETE"])
def test_a_damaged_manifest_is_named_and_can_be_replaced_or_deleted(api, embedded, graph, harm, cure):
    path, folder = graph
    api.put(f"{path}/labels", content="name,label\nann0,Ann").raise_for_status()
    lost = api.patch(path, json={"add": [["a", "r", "b"]]}).headers["etag"]
    harm(manifest := max(folder.glob("log/*")))
    for reply in (api.get(path), api.get(f"{path}/predict", params=QUESTION), api.patch(path, json={})):
        assert names(reply, manifest)
    listed = api.get("/kg?limit=1000").json()
    assert manifest.name in listed["damaged"][folder.name]
    assert embedded.removeprefix("/kg/") in [each["id"] for each in listed["graphs"]]
    assert api.put(path, content="").status_code == 422
    assert api.put(path, content=as_tsv(SMALL), headers={"if-match": lost}).status_code == 412
    assert names(api.get(path), manifest)

    api.request(cure, path, content=as_tsv(SMALL)).raise_for_status()
    if cure == "PUT":
        assert (api.get(path).json()["version"], api.get(path).json()["labelled"]) == (3, True)
    else:
        assert api.get(path).status_code == 404
        assert not list(folder.glob("data/*"))
    assert "damaged" not in api.get("/kg?limit=1000").json()


@pytest.mark.parametrize("harm", [flip, truncate, shutil.rmtree])
def test_embed_replaces_a_damaged_snapshot(api, run_job, graph, harm):
    path, folder = graph
    run_job(f"{path}/embed", epochs=0)
    (file,) = folder.glob("data/*/predictor.safetensors")
    harm(file.parent if harm is shutil.rmtree else file)
    refusal = api.get(f"{path}/predict", params=QUESTION)
    assert "is lost" in refusal.text if harm is shutil.rmtree else names(refusal, file)
    mended = run_job(f"{path}/embed", epochs=0)["result"]["snapshot"]
    assert api.get(f"{path}/predict", params=QUESTION).json()["snapshot"] == mended
    assert [each["snapshot"] for each in api.get(f"{path}/snapshots").json()["snapshots"]] == [mended]


def test_put_replaces_damaged_triples_labels_and_weights(api, server, graph):
    path, folder = graph
    weights = api.get("/models/general/weights").content
    for address, content, pattern, read in (
        (path, as_tsv(SMALL), f"graphs/{folder.name}/data/*/triples.npy", f"{path}/triples"),
        (
            f"{path}/labels",
            "name,label\nann0,Ann",
            f"graphs/{folder.name}/data/*/labels.*",
            f"{path}/entities",
        ),
        ("/models/frail/weights", weights, "models/frail/data/*/*", "/models/frail/weights"),
        ("/models/frail/weights", weights, "models/frail/log/*", "/models/frail"),
    ):
        api.put(address, content=content).raise_for_status()
        flip(file := max(folder.parents[1].glob(pattern)))
        assert names(api.get(read), file)
        api.get("/models").raise_for_status()
        api.put(address, content=content).raise_for_status()
        api.get(read).raise_for_status()
    api.delete("/models/frail").raise_for_status()


def test_check_names_each_damaged_file_of_a_store(run_job, graph, tmp_path):
    path, folder = graph
    job = run_job(f"{path}/embed", epochs=0)["id"]
    shutil.copytree(folder, copy := tmp_path / "default/graphs" / folder.name)
    (record := tmp_path / "default/jobs/ended" / job).parent.mkdir(parents=True)
    shutil.copy(folder.parents[1] / "jobs/ended" / job, record)

    def check(store=tmp_path):
        return CliRunner().invoke(app, ["check", "--data", str(store)])

    assert (check().exit_code, check().stdout) == (
        0,
        f"Checked 4 parts of {tmp_path}; 0 damaged or missing.\n",
    )
    files = [record, min(copy.glob("data/*/triples.npy")), *copy.glob("data/*/model.safetensors")]
    for file in files:
        flip(file)
    assert check().exit_code == 1
    assert all(str(file.relative_to(tmp_path)) in check().stdout for file in files)
    assert "no store" in check(tmp_path / "misspelt").stderr
