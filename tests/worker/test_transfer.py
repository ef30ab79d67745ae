from dataclasses import replace

import pytest

from kgserve.graph import Graph
from kgserve.progress import silent
from kgserve.settings import Settings
from kgserve.store import Store
from kgserve.store.records import JobRecord, Outcome
from kgserve.transfer_options import TransferRequest
from tests.support.transfer_sample import company, young
from worker.compute import run_job
from worker.kinds.context import Context


@pytest.fixture
def context(tmp_path):
    tenant, (truth, source) = Store(str(tmp_path)).tenant("t"), company(people=20)
    inputs = {"new": young(truth), "old": source}
    graphs = [
        tenant.graphs.put(id, Graph.from_triples(rows), {}, lambda _: None) for id, rows in inputs.items()
    ]
    options = TransferRequest(target="new", sources=["old"], output="out").model_dump()
    job = JobRecord(id="j", tenant="t", kind="transfer", lane="short", options=options, graphs=graphs)
    tenant.jobs.add(job)
    return Context(job, tenant, Settings(), "cpu", silent)


def test_a_second_attempt_publishes_nothing_more(context):
    first, second = run_job(context), run_job(context)
    assert first.status == "succeeded"
    assert first.result == second.result
    output = context.tenant.graphs.get("out")
    assert (output.version, len(output.snapshots)) == (1, 1)


def test_a_cancelled_transfer_leaves_nothing(context):
    context.tenant.jobs.stop(context.job, Outcome(status="cancelled"))
    assert run_job(context).status == "cancelled"
    assert context.tenant.graphs.find("out") is context.tenant.jobs.links("j") is None


def test_a_graph_that_took_the_output_id_meanwhile_is_kept(context):
    theirs = context.tenant.graphs.put("out", Graph.from_triples([("a", "r", "b")]), {}, lambda _: None)
    assert run_job(context).error.code == "conflict"
    assert context.tenant.graphs.get("out") == theirs


def test_an_unfinished_job_of_format_1_runs_and_keeps_its_vectors(context):
    options = {
        "target": "new",
        "sources": ["old"],
        "alignments": [],
        "output": "out",
        "method": "best",
        "seed": 0,
    }
    options |= dict.fromkeys(["align_by_name", "maturity", "min_probability", "model", "features"]) | {
        "text": False
    }
    assert (
        run_job(replace(context, job=context.job.model_copy(update={"options": options}))).status
        == "succeeded"
    )
    assert context.tenant.jobs.vectors("j")
