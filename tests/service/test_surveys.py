import io

import openpyxl
import polars as pl

MISSING = [(f"elder{family}", "grandparent_of", f"ann{family}") for family in range(3)]


def named(links):
    return [(link["head"], link["relation"], link["tail"]) for link in links]


def test_completion_finds_the_missing_facts_in_every_format(api, embedded, run_job):
    job = run_job(f"{embedded}/complete", k=5, relations=["grandparent_of"], tail_type="Person")
    address = f"/jobs/{job['id']}/links"
    links = api.get(address).json()["links"]
    assert links == job["result"]["links"]
    assert set(named(links[:3])) == set(MISSING)
    assert api.get(f"{address}?offset=1&limit=1").json() == {"links": links[1:2], "total": len(links)}

    table = pl.read_csv(api.get(f"{address}?format=csv").content)
    assert table.select("head", "relation", "tail").rows() == named(links)
    assert table["tail_label"][0] == links[0]["tail"].title()
    assert "is a parent of" in table["evidence"][0]
    sheet = openpyxl.load_workbook(io.BytesIO(api.get(f"{address}?format=xlsx").content)).active
    assert [row[-1] for row in sheet.values][:2] == ["evidence", table["evidence"][0]]


def test_a_wrong_fact_is_an_anomaly(upload, run_job, family_facts):
    wrong = ("elder4", "grandparent_of", "bob9")
    path = upload([*family_facts, wrong])
    run_job(f"{path}/embed")
    assert wrong in named(run_job(f"{path}/anomalies", k=3, relations=["grandparent_of"])["result"]["links"])


def test_evaluation_on_a_test_graph_and_on_a_hold_out(api, embedded, upload, run_job):
    test = upload([*MISSING, ("who", "is", "this")]).removeprefix("/kg/")
    job = run_job(f"{embedded}/evaluate", test=test)
    assert (job["result"]["questions"], job["result"]["skipped"]) == (6, 1)
    assert job["result"]["per_relation"]["grandparent_of"]["mrr"] > 0.8
    assert 0 < run_job(f"{embedded}/evaluate", method="vectors")["result"]["mrr"] <= 1
    assert api.get(f"/jobs/{job['id']}/links").status_code == 404


def test_bad_input_is_refused_before_a_job_starts(api, embedded, upload):
    assert api.post(f"{embedded}/complete", json={"relations": ["nothing"]}).status_code == 404
    assert api.post(f"{embedded}/complete", json={"head_type": "Nothing"}).status_code == 404
    assert api.post(f"{embedded}/evaluate", json={"test": "nothing"}).status_code == 404
    assert api.post(f"{embedded}/embed", json={"model": "nothing"}).status_code == 404
    assert api.post(f"{embedded}/embed", json={"epochs": 10**6}).status_code == 422
    assert api.post(f"{upload()}/anomalies").status_code == 409


def test_each_anomaly_says_why(api, upload, run_job, family_facts):
    wrong = {("town1", "lives_in", "ann7"): "looks reversed", ("bob9", "lives_in", "elder3"): "wrong kind"}
    homes = {tail for head, relation, tail in family_facts if (head, relation) == ("ann4", "lives_in")}
    wrong["ann4", "lives_in", min({"town1", "town2"} - homes)] = "2 lives_in links"
    path = upload([*family_facts, *wrong])
    run_job(f"{path}/embed")

    job = run_job(f"{path}/anomalies", k=8)

    reasons = {
        (link["head"], link["relation"], link["tail"]): link["reason"] for link in job["result"]["links"]
    }
    assert all(words in reasons[link] for link, words in wrong.items())
    assert all(reasons.values())
    assert "looks reversed" in api.get(f"/jobs/{job['id']}/links?format=csv").text
