from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from kgserve.errors import Damaged, NotFound, Problem, Unavailable
from kgserve.graph import Graph
from kgserve.settings import Limits
from kgserve.store import Store
from kgserve.store.jobs import Stopped
from kgserve.store.records import JobRecord, Outcome, now
from tests.support.damage import HARMS, flip


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path))


@pytest.fixture
def tenant(store):
    return store.tenant("Acme")


def put(tenant, tail="b"):
    return tenant.graphs.put("g", Graph.from_triples([("a", "r", tail)]), {}, lambda current: None)


def add_job(tenant, id, *graphs):
    job = JobRecord(id=id, tenant=tenant.name, kind="embed", lane="short", options={}, graphs=graphs)
    tenant.jobs.add(job)
    return job


def add_snapshot(tenant, graph, job):
    with tenant.blobs.scratch() as folder:
        (folder / "vectors").write_text(job)
        return tenant.graphs.add_snapshot(graph, folder, job=job, model="m", summary={"space": "s"}, keep=5)


def sweep(store, **later):
    store.sweep(Limits(), now() + timedelta(**later))


def data_folders(tmp_path):
    return {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/graphs/*/data/*")}


def test_replaced_versions_are_swept_once_old_and_not_held_by_a_job(store, tenant, tmp_path):
    first, second, third = (put(tenant, tail) for tail in "bcd")
    job = add_job(tenant, "j", second)
    sweep(store, minutes=5)
    assert data_folders(tmp_path) == {first.folder.key, second.folder.key, third.folder.key}
    sweep(store, minutes=15)
    assert data_folders(tmp_path) == {second.folder.key, third.folder.key}
    tenant.jobs.end(job, Outcome(status="succeeded"))
    sweep(store, minutes=15)
    assert data_folders(tmp_path) == {third.folder.key}
    assert tenant.jobs.ids() == ["j"]
    sweep(store, days=8)
    assert tenant.jobs.ids() == []
    assert tenant.graphs.load(tenant.graphs.get("g").folder).entities.find("d") == 1


def test_the_files_of_a_broken_off_write_are_swept_after_a_day(store, tenant, tmp_path):
    kept = put(tenant)

    def die(current):
        raise SystemExit

    with pytest.raises(SystemExit):
        tenant.graphs.put("g", Graph.from_triples([("x", "r", "y")]), {}, die)
    sweep(store, hours=1)
    assert len(data_folders(tmp_path)) == 2
    sweep(store, days=2)
    assert data_folders(tmp_path) == {kept.folder.key}


def test_a_deleted_graph_leaves_nothing(store, tenant, tmp_path):
    old = put(tenant)
    tenant.delete_graph("g", if_match=None)
    sweep(store, hours=1)
    assert not list(tmp_path.glob("*/graphs/*"))
    assert put(tenant).uid != old.uid
    with pytest.raises(NotFound, match="deleted"):
        add_snapshot(tenant, old, "late")
    assert len(data_folders(tmp_path)) == 1


def test_a_write_that_slept_through_a_sweep_is_not_acknowledged(store, tenant):
    put(tenant)

    def slow_change(current):
        put(tenant), put(tenant)
        sweep(store, hours=1)
        return current.changed(version=99)

    with pytest.raises(Unavailable):
        tenant.graphs.update("g", slow_change)
    assert tenant.graphs.get("g").version == 3


def test_a_job_publishes_once_and_the_newest_version_answers(tenant, tmp_path):
    first, second = put(tenant), put(tenant)
    newest = add_snapshot(tenant, second, "quick")
    assert add_snapshot(tenant, first, "slow") == add_snapshot(tenant, first, "slow")
    assert tenant.graphs.get("g").snapshots[1:] == (newest,)
    assert len(data_folders(tmp_path)) == 4


def test_cancelling_and_publishing_exclude_each_other(tenant):
    def publish(job):
        with suppress(Stopped):
            tenant.jobs.commit(job.id)
            tenant.jobs.end(job, Outcome(status="succeeded"))
            return True
        return False

    with ThreadPoolExecutor(2) as pool:
        for number in range(40):
            job = add_job(tenant, f"j{number}")
            tasks = [
                lambda job=job: publish(job),
                lambda job=job: tenant.jobs.stop(job, Outcome(status="cancelled")),
            ]
            results = [future.result() for future in map(pool.submit, tasks[:: (-1) ** number])]
            assert (True in results) == (tenant.jobs.get(job.id).outcome.status == "succeeded")


def test_a_newer_format_is_refused(tenant, tmp_path):
    put(tenant)
    (manifest,) = tmp_path.glob("*/graphs/g/log/*")
    manifest.write_text(manifest.read_text().replace('"format":2', '"format":99'))
    with pytest.raises(Unavailable, match="newer"):
        tenant.graphs.get("g")


def test_a_manifest_of_a_newer_format_stops_nobody_elses_upkeep(store, tenant, tmp_path):
    other = store.tenant("other")
    for owner in (tenant, other):
        put(owner, "b")
        put(owner, "c")
    add_job(tenant, "bad")
    good = add_job(tenant, "good")
    (tmp_path / "!acme/jobs/open/bad").write_text('{"format": 99}')
    assert store.open_jobs() == [good]
    store.sweep(Limits(), now() + timedelta(hours=1))
    assert [len(list(tmp_path.glob(f"{name}/graphs/g/data/*"))) for name in ("!acme", "other")] == [2, 1]


def test_a_stop_that_broke_off_halfway_still_gives_its_cause(tenant, monkeypatch):
    job, late = (
        add_job(tenant, "j"),
        Outcome(status="failed", error=Problem(code="deadline", message="Late.")),
    )
    with monkeypatch.context() as halfway:
        halfway.setattr(tenant.jobs, "end", lambda job, outcome: job)
        tenant.jobs.stop(job, late)
    with pytest.raises(Stopped):
        tenant.jobs.commit(job.id)
    assert tenant.jobs.end(job, Outcome(status="cancelled")).outcome == late


def test_a_page_reads_only_its_own_graphs(tenant, monkeypatch):
    for id in "abcde":
        tenant.graphs.put(id, Graph.from_triples([("a", "r", "b")]), {}, lambda current: None)
    tenant.delete_graph("a", if_match=None)
    read, keys = tenant.blobs.read, []
    monkeypatch.setattr(tenant.blobs, "read", lambda key: keys.append(key) or read(key))
    records, _, total = tenant.graphs.page(slice(1, 2))
    assert ([record.id for record in records], total) == (["c"], 4)
    assert [key.split("/")[2] for key in keys] == ["a", "c"]


def test_a_stray_file_in_a_log_is_passed_over(tenant, tmp_path):
    put(tenant)
    (tmp_path / "!acme/graphs/g/log/000000000009 (copy).json").touch()
    assert tenant.graphs.get("g").version == 1


def test_every_file_of_a_folder_is_checked(tenant, tmp_path):
    with tenant.blobs.scratch() as local:
        (local / "inner").mkdir()
        (local / "inner/anything").write_text("text")
        folder = tenant.blobs.keep(local, "folder")
    flip(tmp_path / "folder/inner/anything")
    with pytest.raises(Damaged, match="folder/inner/anything"), tenant.blobs.fetch(folder):
        pass


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_graph_keeps_its_files_and_the_others_are_swept(store, tenant, tmp_path, harm):
    for id in "gghh":
        tenant.graphs.put(id, Graph.from_triples([("a", "r", "b")]), {}, lambda current: None)
    harm(max(tmp_path.glob("*/graphs/g/log/*")))
    sweep(store, days=2)
    assert [len(list(tmp_path.glob(f"*/graphs/{id}/data/*"))) for id in "gh"] == [2, 1]
    put(tenant)
    sweep(store, days=2)
    assert len(list(tmp_path.glob("*/graphs/g/*/*"))) == 2


@pytest.mark.parametrize("harm", HARMS)
def test_a_job_whose_record_is_damaged_has_failed(tenant, tmp_path, harm):
    good, _ = (add_job(tenant, id) for id in ("good", "bad"))
    harm(tmp_path / "!acme/jobs/open/bad")
    assert tenant.jobs.unfinished() == [good]
    assert "jobs/open/bad" in tenant.jobs.get("bad").outcome.error.message


def test_damaged_results_are_named_and_a_damaged_checkpoint_is_dropped(tenant, tmp_path):
    tenant.jobs.save_links("j", bytes(100))
    tenant.jobs.save_checkpoint("j", bytes(100))
    assert tenant.jobs.links("j") == tenant.jobs.checkpoint("j") == bytes(100)
    for key in ("links/j", "work/j/checkpoint"):
        flip(tmp_path / "!acme/jobs" / key)
    assert tenant.jobs.checkpoint("j") is None
    with pytest.raises(Damaged, match="links/j"):
        tenant.jobs.links("j")
