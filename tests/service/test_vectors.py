import io

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="module")
def everything(api, embedded):
    return api.get(f"{embedded}/embeddings").json()


def test_named_entities_come_in_their_order(api, embedded, everything):
    names = ["bob3", "ann1", "bob3"]
    expected = [everything["vectors"][everything["entities"].index(name)] for name in names]
    assert api.get(f"{embedded}/embeddings", params={"entity": names}).json()["vectors"] == expected
    assert api.post(f"{embedded}/embeddings", json={"entities": names}).json()["vectors"] == expected
    assert api.post(f"{embedded}/embeddings", json={"entities": []}).json()["vectors"] == []
    assert api.get(f"{embedded}/embeddings?entity=nobody").status_code == 404


def test_pages(api, embedded, everything):
    page = api.get(f"{embedded}/embeddings?limit=2&offset=5").json()
    assert (page["entities"], page["vectors"]) == (everything["entities"][5:7], everything["vectors"][5:7])
    assert np.shape(everything["vectors"]) == (page["total"], page["dim"])


@pytest.mark.parametrize("kind", ["entities", "relations"])
def test_every_format_holds_the_same_vectors(api, embedded, kind):
    def get(format):
        return api.get(f"{embedded}/embeddings", params={"format": format, "kind": kind})

    listed = get("json").json()
    npz = np.load(io.BytesIO(get("npz").content))
    parquet = pl.read_parquet(get("parquet").content)
    tsv = pl.read_csv(get("tsv").content, separator="\t")
    for names, vectors in [
        (npz[kind], npz["vectors" if kind == "entities" else "relation_vectors"]),
        (parquet["name"], parquet["vector"].to_numpy()),
        (tsv["name"], tsv.drop("name").to_numpy()),
    ]:
        assert list(names) == listed[kind]
        np.testing.assert_allclose(vectors, listed["vectors"], rtol=1e-6)
    assert npz["snapshot"] == get("tsv").headers["x-kg-snapshot"] == listed["snapshot"]


def test_quality_says_which_version_it_measured(api, upload, run_job):
    path = upload()
    first = run_job(f"{path}/embed", epochs=1)["result"]
    api.patch(path, json={"add": [["parent3", "parent_of", "cy"]]})
    small = run_job(f"{path}/embed")["result"]
    api.patch(path, json={"add": [[f"parent{number}", "parent_of", f"di{number}"] for number in range(30)]})
    large = run_job(f"{path}/embed")["result"]

    assert (small["version"], small["quality"]) == (2, first["quality"])
    assert (first["quality"]["version"], large["quality"]["version"]) == (1, 3)
    assert api.get(f"{path}/snapshots").json()["snapshots"][0]["quality"] == large["quality"]
