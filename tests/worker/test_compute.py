import pytest
import torch

from kgserve.graph import Graph
from kgserve.progress import silent
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.jobs import Stopped
from kgserve.store.records import JobRecord, Outcome
from worker.compute import run_job
from worker.kinds.context import Context


@pytest.fixture
def tenant(tmp_path):
    return Store(str(tmp_path)).tenant("t")


@pytest.fixture
def accept(tenant, family_facts):
    graph = tenant.graphs.put("kin", Graph.from_triples(family_facts), {}, lambda current: None)

    def accept(kind, **options):
        job = JobRecord(id="j", tenant="t", kind=kind, lane="short", options=options, graphs=(graph,))
        tenant.jobs.add(job)
        return job

    return accept


def attempt(tenant, job, progress=silent):
    return run_job(Context(job, tenant, Settings(), "cpu", progress))


def test_interrupted_training_goes_on_from_its_checkpoint(tenant, accept):
    job, fractions = accept("train", id="m", steps=60, dim=8), []

    def stop_at_checkpoint(stage, fraction):
        if tenant.jobs.checkpoint(job.id):
            raise Stopped

    assert attempt(tenant, job, stop_at_checkpoint).status == "cancelled"
    assert attempt(tenant, job, lambda stage, fraction: fractions.append(fraction)).result["id"] == "m"
    assert fractions[0] > 0.5


def test_a_job_that_runs_twice_publishes_once(tenant, accept):
    job = accept("embed", epochs=1)
    assert attempt(tenant, job).result == attempt(tenant, job).result
    assert len(tenant.graphs.get("kin").snapshots) == len(tenant.models.all()) == 1


def test_a_job_that_misses_its_cancellation_publishes_nothing(tenant, accept):
    job = accept("embed", epochs=1)
    tenant.jobs.stop(job, Outcome(status="cancelled"))
    assert attempt(tenant, job).status == "cancelled"
    assert not tenant.graphs.get("kin").snapshots
    assert not tenant.models.all()


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (torch.OutOfMemoryError("/private"), "out_of_memory"),
        (None, "out_of_memory"),
        (KeyError("/private"), "internal"),
    ],
)
def test_an_error_fails_the_job_and_not_the_process(tenant, accept, error, code):
    def fail(stage, fraction):
        if error is None:
            torch.empty(2**60, dtype=torch.uint8)
        raise error

    problem = attempt(tenant, accept("embed"), fail).error
    assert problem.code == code
    assert "/private" not in problem.message
