import io

import numpy as np
import pytest

from tests.support.processes import as_tsv
from tests.support.transfer_sample import company, f1, young

TRUTH, SOURCE = company(people=60)
TARGET = young(TRUTH)


@pytest.fixture(scope="module")
def request_body(upload):
    target, source = (upload(triples).removeprefix("/kg/") for triples in (TARGET, SOURCE))
    return {"target": target, "sources": [source], "maturity": 0.4}


@pytest.fixture(scope="module")
def job(api, run_job, request_body):
    api.put(
        f"/kg/{request_body['target']}/labels", content="name,label\nknows,is a friend of\n"
    ).raise_for_status()
    return run_job("/transfer", **request_body, vectors=True)


def triples(api, id):
    return api.get(f"/kg/{id}/triples").json()["triples"]


def test_the_output_is_complete_and_answers_at_once(api, job, request_body):
    result = job["result"]
    assert f1(triples(api, result["output"]), TRUTH) > 0.85
    assert f1(triples(api, request_body["target"]), TARGET) == 1
    assert [(each["id"], each["weight"]) for each in result["sources"]] == [(request_body["sources"][0], 1)]
    answer = api.get(f"/kg/{result['output']}/predict", params={"head": "p1", "relation": "knows"}).json()
    assert answer["predictions"][0]["relation_label"] == "is a friend of"


def test_links_and_vectors_can_be_fetched(api, job, request_body):
    links = api.get(f"/jobs/{job['id']}/links").json()
    assert links["total"] == job["result"]["added"]
    assert links["links"][0]["stated_by"] == request_body["sources"]
    sheet = api.get(f"/jobs/{job['id']}/links?format=csv").text
    assert f"-[{request_body['sources'][0]}:" in sheet
    assert ",stated_by,implied_by," in sheet
    arrays = np.load(io.BytesIO(api.get(f"/jobs/{job['id']}/vectors").content))
    assert len(arrays["vectors"]) == api.get(f"/kg/{job['result']['output']}").json()["entities"]


def test_links_can_be_kept_to_one_source(api, job):
    (source,), path = job["result"]["sources"], f"/jobs/{job['id']}/links"
    everything, target = api.get(path).json()["links"], job["graphs"][0]
    own = [link for link in everything if any(each["graph"] == target for each in link["explanation"])]
    assert api.get(path, params={"source": target}).json()["links"] == own != everything
    assert api.get(path, params={"source": source["id"], "limit": 1}).json()["total"] == source["added"]
    assert api.get(path, params={"source": "other"}).status_code == 404


def test_files_with_an_alignment_and_features(api):
    source = [(f"x{head}", relation, f"x{tail}") for head, relation, tail in SOURCE]
    names = sorted({name for head, _, tail in SOURCE for name in (head, tail)})
    files = {
        "target": ("new.tsv", as_tsv(TARGET)),
        "sources": ("old.tsv", as_tsv(source)),
        "alignments": ("same.csv", "".join(f"{name},x{name}\n" for name in names)),
        "features": ("kinds.csv", "name,kind\n" + "".join(f"{name},{name[:1]}\n" for name in names)),
    }
    fields = {"maturity": "0.4", "head_in": "new.tsv", "tail_in": "old.tsv"}

    def post():
        return api.post(
            "/transfer?wait=300", files=files, data=fields, headers={"Idempotency-Key": "files"}
        ).json()

    job = post()
    assert f1(triples(api, job["result"]["output"]), TRUTH) > 0.85
    assert post() == job


def test_refused_files_leave_no_graph(api, request_body):
    before = api.get("/kg").json()["total"]
    files = {"target": ("new.tsv", as_tsv(TARGET)), "sources": ("old.tsv", as_tsv(SOURCE))}
    assert api.post("/transfer", files=files, data={"output": request_body["target"]}).status_code == 409
    reply = api.post("/transfer", files=files | {"sources": ("old.tsv", "")})
    assert "sources file 'old.tsv'" in reply.json()["error"]["message"]
    assert api.get("/kg").json()["total"] == before


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"sources": ["nowhere"]}, 404, "nowhere"),
        ({"model": "nothing"}, 404, "nothing"),
        ({"sources": []}, 422, "sources"),
        ({"maturity": 0}, 422, "maturity"),
        ({"maturty": 0.4}, 422, "maturty"),
        ({"target": "same", "sources": ["same"]}, 422, "also be a source"),
        ({"alignments": [{"graph": "pairs", "head_in": "stranger"}]}, 422, "stranger"),
    ],
)
def test_bad_requests_name_the_cause(api, request_body, change, status, cause):
    reply = api.post("/transfer", json=request_body | change)
    assert reply.status_code == status
    assert cause in reply.json()["error"]["message"]
