import pickle
import subprocess
import sys
import time
from functools import partial

import httpx
import numpy as np
import pytest
from torch.utils.data import DataLoader

from kgserve import Client
from kgserve.errors import InvalidInput, KgserveError, NotFound, Overloaded, Unavailable
from tests.support.processes import free_port

ONE, OTHER = [("a", "r", "b")], [("c", "r", "d")]


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    return pauses


def passes(request, send):
    return send(request)


def lost_reply(meanwhile=lambda: None):
    def fault(request, send):
        send(request).read()
        meanwhile()
        raise httpx.ReadError("lost")

    return fault


def refusal(status, **options):
    return lambda request, send: httpx.Response(status, **options)


def test_the_import_is_light():
    heavy = [
        "torch",
        "numba",
        "polars",
        "pandas",
        "pyarrow",
        "fastapi",
        "redis",
        "greenlet",
        "model",
        "service",
        "worker",
    ]
    code = f"import sys, kgserve; kgserve.Client(), kgserve.Subgraph; print(sys.modules.keys() & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_pauses_grow_and_honour_retry_after(wired, pauses, kin):
    client, wire = wired()
    wire.faults = [refusal(503), refusal(502), refusal(429, headers={"Retry-After": "7"})]
    assert client.graph(kin).id == kin
    assert pauses[0] < pauses[1] < 7 <= pauses[2]


def test_retries_end_with_the_servers_error(wired, pauses, kin):
    client, wire = wired(retries=2)
    wire.faults = [refusal(429, json={"error": {"code": "overloaded", "message": "Full."}})] * 5
    with pytest.raises(Overloaded, match="Full"):
        client.graph(kin)
    assert len(wire.requests) == 3


def test_other_errors_are_not_retried(wired, pauses):
    client, wire = wired()
    with pytest.raises(NotFound, match="absent"):
        client.graph("absent")
    wire.faults = [refusal(404, text="<html>")]
    with pytest.raises(KgserveError, match="not kgserve's: 404"):
        client.graph("absent")
    assert not pauses


def test_no_server_and_no_secret_shown(pauses):
    client = Client(f"http://me:secret@127.0.0.1:{free_port()}", key="secret", trust_env=False)
    with pytest.raises(Unavailable, match=r"No reply from http://127\.0\.0\.1") as raised:
        client.info()
    assert "secret" not in f"{raised.value} {client} {client.start}"
    with pytest.raises(InvalidInput, match="must be a URL"):
        Client("localhost:8000")


def test_an_upload_acts_once(wired, client, id):
    flaky, wire = wired()
    wire.faults = [lost_reply()]
    assert flaky.upload(id, ONE).version == 1
    wire.faults = [lost_reply(lambda: client.upload(id, OTHER))]
    flaky.upload(id, ONE, if_match=1)
    assert (client.graph(id).version, client.triples(id)) == (3, OTHER)


def test_a_change_acts_once(wired, client, id):
    flaky, wire = wired()
    client.upload(id, ONE)
    wire.faults = [lost_reply(lambda: client.change(id, remove=OTHER))]
    flaky.change(id, add=OTHER)
    assert (client.graph(id).version, client.triples(id)) == (3, ONE)


def test_another_body_under_a_used_key_is_refused(api, client, id):
    puts = [
        api.put(f"/kg/{id}", content=f"a\tr\t{tail}", headers={"Idempotency-Key": "same"}) for tail in "bc"
    ]
    assert [each.status_code for each in puts] == [201, 422]
    assert client.triples(id) == ONE


def test_a_deletion_acts_once(wired, client, id):
    flaky, wire = wired()
    client.upload(id, ONE)
    wire.faults = [passes, lost_reply()]
    flaky.delete(id)
    client.upload(id, ONE)
    wire.faults = [passes, lost_reply(lambda: client.upload(id, OTHER))]
    with pytest.raises(KgserveError, match="If-Match"):
        flaky.delete(id)
    assert client.triples(id) == OTHER


def test_a_graph_or_job_is_created_once(wired, client, kin):
    flaky, wire = wired()
    before = len(client.graphs()), len(client.jobs())
    wire.faults = [lost_reply(), passes, lost_reply()]
    flaky.upload(None, ONE)
    flaky.evaluate(kin)
    assert (len(client.graphs()), len(client.jobs())) == (before[0] + 1, before[1] + 1)


def test_results_and_clients_can_be_pickled(client, kin):
    answers = pickle.loads(pickle.dumps(client)).predict(kin, "elder0", "grandparent_of")
    copy = pickle.loads(pickle.dumps(answers))
    assert (copy, copy.snapshot) == (answers, answers.snapshot)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(client, kin, start):
    everything = client.vectors(kin)
    fetch = partial(client.vectors, kin)
    loader = DataLoader(
        everything.names, 4, num_workers=2, collate_fn=fetch, multiprocessing_context=start, timeout=120
    )
    batches = []
    for batch in loader:
        assert client.graph(kin).id == kin
        batches.append(batch.vectors)
    np.testing.assert_array_equal(np.concatenate(batches), everything)
