"""A worker under a memory limit. The processes that are stopped here are these tests' own."""

import os
import signal

import psutil
import pytest

from kgserve.store.records import Folder, GraphRecord, JobRecord
from tests.support.clients import finish
from tests.support.processes import Server, as_tsv, eventually, families
from worker.memory import refusal

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    log = tmp_path_factory.mktemp("memory") / "log"
    with (
        Server(log, memory_bytes=15 * 10**8, device="cpu") as server,
        server.wait_until_ready().client() as api,
    ):
        api.put("/kg/small", content=as_tsv(families(3))).raise_for_status()
        yield server, api


def test_a_job_that_outgrows_the_limit_fails_at_once_and_the_worker_goes_on(capped):
    server, api = capped
    api.put("/kg/wide", content=as_tsv((f"a{i}", "r", f"b{i}") for i in range(100_000))).raise_for_status()
    job = api.post("/kg/wide/embed?wait=300", json={"dim": 1024, "epochs": 0}).json()
    assert job["error"]["code"] == "out_of_memory"
    assert "1.5 GB (memory_bytes)" in job["error"]["message"]
    assert len(server.events("job started", job=job["id"])) == 1
    finish(api, "/kg/small/embed", epochs=0)


def test_a_cancelled_job_that_had_to_be_killed_is_not_blamed_on_memory(capped):
    server, api = capped
    os.kill(server.child("short"), signal.SIGSTOP)
    job = api.post("/kg/small/embed?wait=0").json()["id"]
    eventually(lambda: api.get(f"/jobs/{job}").json()["stage"])
    assert api.delete(f"/jobs/{job}").json()["status"] == "cancelled"
    (death,) = eventually(lambda: server.events("compute process died", lane="short"))
    assert "told to" in death["cause"]


def test_a_job_that_cannot_fit_is_refused_before_it_starts():
    sizes = {"entities": 10**6, "relations": 1, "triples": 10**7}
    graph = GraphRecord(id="g", folder=Folder(key="k", files=()), symmetric=(), report={}, **sizes)
    job = JobRecord(id="j", tenant="t", kind="embed", lane="long", options={}, graphs=(graph,))
    assert "at least 1.0 GB" in refusal(job, 10**9).error.message
    assert refusal(job, 4 * 10**9) is refusal(job, None) is None
