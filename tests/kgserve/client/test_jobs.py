from functools import partial

import pandas as pd
import pytest

from kgserve import Client
from kgserve.client import Alignment
from kgserve.errors import InvalidInput, JobFailed
from tests.support.processes import as_tsv, families

ENDLESS = {"steps": 10**6, "patience": 10**6, "dim": 8}


def test_train_embed_and_pin(client, id, kin):
    model = client.train(id, kin, steps=2, dim=8)
    client.upload(id, families(3))
    embedding = client.embed(id, model=id, epochs=0)
    assert (model.sources, embedding.space, embedding.dim) == ([kin], model.space, 8)
    assert client.pin(id, embedding.snapshot).pinned
    assert [each.pinned for each in client.snapshots(id)] == [True]
    assert not client.unpin(id, embedding.snapshot).pinned


def test_a_failed_job_raises_its_cause(client, id):
    client.upload(id, families(3))
    with pytest.raises(InvalidInput, match="dim is 128, not 6"):
        client.embed(id, model="general", dim=6)


def test_waiting_shows_a_bar_only_if_asked_and_can_be_cancelled(server, client, id, kin, capsys):
    started = client.start.train(id, [kin], **ENDLESS)
    try:
        with pytest.raises(TimeoutError, match=started.id):
            started.result(0.6)
        assert not capsys.readouterr().err
        with pytest.raises(TimeoutError):
            Client(server.url, key="", progress=True, trust_env=False).wait(started.id, 2)
        assert "%" in capsys.readouterr().err
        assert started.id in [job.id for job in client.jobs(unfinished=True)]
    finally:
        client.cancel(started.id)
    assert client.job(started.id).status == "cancelled"
    with pytest.raises(JobFailed, match="cancelled"):
        started.result()


def test_surveys_hold_all_their_links(client, kin, tmp_path):
    found = client.anomalies(kin, k=150)
    assert [link.rank for link in found.links] == list(range(1, 151))
    assert found.total == 150
    assert found.to_frame()["rank"].to_list() == list(range(1, 151))
    assert client.links(found.job, limit=3) == found.links[:3]
    assert len(pd.read_csv(client.save_links(found.job, tmp_path / "links.csv"))) == 150
    missing = client.complete(kin, k=3, relations="grandparent_of")
    assert {link.tail for link in missing.links} == {"ann0", "ann1", "ann2"}
    measured = client.evaluate(kin, method="vectors")
    assert measured.snapshot == missing.snapshot
    by_relation = measured.to_frame().set_index("relation")
    assert by_relation["mrr"]["lives_in"] == measured.per_relation["lives_in"].mrr


def test_transfer_from_files_frames_and_ids(client, id, tmp_path):
    facts = families(12)
    target, source = tmp_path / "young.tsv", pd.DataFrame([(f"x{h}", r, f"x{t}") for h, r, t in facts])
    target.write_text(as_tsv(facts[::2]))
    pairs = [(f"x{name}", name) for name in sorted({name for h, _, t in facts for name in (h, t)})]
    transfer = partial(client.transfer, min_probability=0, text=False, vectors=True)
    done = transfer(str(target), [source], alignments=[Alignment(pairs, source, target)])
    assert done.alignments[0].matched == client.graph(client.job(done.job).graphs[0]).entities
    assert client.graph(done.output).triples == len(facts[::2]) + done.added
    assert len(client.links(done.job)) == done.added > 0
    assert len(client.transfer_vectors(done.job)["vectors"]) == done.embedding.entities

    target, source, pairs = client.job(done.job).graphs
    again = transfer(target, source, alignments=[Alignment(pairs, source, target)], output=id)
    assert (again.output, again.added) == (id, done.added)
