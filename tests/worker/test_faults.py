"""Real processes are killed here, each of them started by these tests."""

import os
import signal

import psutil
import pytest

from tests.support.clients import finish
from tests.support.cluster import BASE, FAULTS, STEADY, cluster_in
from tests.support.fault_trial import Trial, pair
from tests.support.processes import as_tsv, eventually

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="sets other processes' limits")


@pytest.fixture(scope="module")
def cluster(needs_redis, tmp_path_factory):
    with cluster_in(tmp_path_factory.mktemp("faults")) as cluster:
        yield cluster


@pytest.mark.parametrize("seed", range(len(FAULTS)), ids=[fault.__name__ for fault in FAULTS])
def test_nothing_is_lost(cluster, seed):
    trial = Trial(cluster, seed)
    trial.run()
    assert trial.patches
    assert trial.jobs


def test_the_checks_notice_a_lost_write_half_a_change_and_a_result_too_many(cluster):
    trial, api = Trial(cluster, -1), cluster.clients[0]
    api.put(trial.grown, content=as_tsv(BASE)).raise_for_status()
    finish(api, f"{trial.grown}/embed")
    with pytest.raises(AssertionError, match="published"):
        trial.check_jobs()
    trial.patches.append("never")
    with pytest.raises(AssertionError, match="lost"):
        trial.check_graphs()
    api.patch(trial.grown, json={"add": pair("never")[:1]}).raise_for_status()
    with pytest.raises(AssertionError, match="half"):
        trial.check_graphs()


def test_embedded_graphs_answer_while_redis_is_down(cluster):
    api = cluster.clients[0]
    cluster.redis.kill()
    try:
        assert api.get(STEADY).json() == cluster.steady_answer
        assert api.get("/ready").status_code == 200
        assert api.post("/kg/steady/evaluate").status_code == 503
    finally:
        cluster.redis.start()
    assert not api.get("/jobs?unfinished=true").json()["jobs"]
    assert cluster.redis.password not in "".join(
        process.log.read_text() for process in (*cluster.gateways, *cluster.workers)
    )


def test_a_job_that_always_kills_its_process_fails_with_the_cause(cluster):
    api = cluster.clients[0]
    endless = {"id": "endless", "sources": ["steady"], "steps": 10**6, "patience": 10**6}
    address = api.post("/models?wait=0", json=endless).headers["location"]
    worker = cluster.busy_worker(kind="train")
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: len(worker.events("job started", kind="train")) == attempt)
        os.kill(worker.child("long"), signal.SIGKILL)
    job = api.get(f"{address}?wait=60").json()
    assert (job["status"], job["error"]["code"]) == ("failed", "crashed")
    assert "3 times" in job["error"]["message"]
    assert "memory" in job["error"]["message"]
