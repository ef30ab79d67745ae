from tests.support.processes import eventually


def test_a_long_job_shows_progress_holds_up_no_short_one_and_can_be_cancelled(api, upload, run_job):
    path = upload()
    endless = {"id": "endless", "sources": [path.removeprefix("/kg/")], "steps": 10**6, "patience": 10**6}
    accepted = api.post("/models?wait=0", json=endless)
    address = accepted.headers["location"]
    assert accepted.status_code == 202
    eventually(lambda: api.get(address).json()["progress"] > 0)

    run_job(f"{path}/embed")
    assert api.get(f"{address}?wait=0.1").json()["status"] == "running"
    assert [job["kind"] for job in api.get("/jobs?unfinished=true").json()["jobs"]] == ["train"]
    assert api.get(f"{address}/links").status_code == 409

    assert api.delete(address).json()["status"] == "cancelled"
    assert api.get("/models/endless").status_code == 404
    run_job("/models", **endless | {"steps": 1})
    assert api.get(address).json()["status"] == "cancelled"


def test_an_ended_job_is_listed_first_and_stays_as_it_is(api, upload, run_job):
    job = run_job(f"{upload([('a', 'r', 'b')])}/embed")
    assert (job["kind"], job["progress"], job["error"]) == ("embed", 1, None)
    assert api.get("/jobs?limit=1").json()["jobs"] == [job]
    assert api.delete(f"/jobs/{job['id']}").json() == job
    assert api.get("/jobs/nothing").status_code == 404


def test_a_failed_job_gives_the_cause(api, upload, run_job):
    path = upload([("a", "r", "b")])
    run_job(f"{path}/embed")
    job = api.post(f"{path}/evaluate").json()
    assert (job["status"], job["error"]["code"]) == ("failed", "invalid_input")


def test_a_repeated_post_starts_one_job(api, upload):
    path, key = upload([("a", "r", "b")]), {"idempotency-key": "embed-1"}
    first = api.post(f"{path}/embed?wait=0", headers=key).json()
    again = api.post(f"{path}/embed?wait=300", headers=key).json()
    assert (again["id"], again["status"]) == (first["id"], "succeeded")
    assert api.post(f"{path}/embed", headers=key).json() == again
    assert len(api.get(f"{path}/snapshots").json()["snapshots"]) == 1
    assert api.post(f"{path}/embed", json={"seed": 1}, headers=key).status_code == 422


def test_deleting_a_graph_ends_its_embed_job(api, upload):
    path = upload()
    address = api.post(f"{path}/embed?wait=0", json={"epochs": 1000}).headers["location"]
    api.delete(path)
    job = api.get(address).json()
    assert (job["status"], job["error"]["code"]) == ("failed", "not_found")
