"""A gateway and a worker that share nothing but Redis and a bucket, on a local S3 server."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from moto.server import ThreadedMotoServer

from tests.support.clients import finish
from tests.support.processes import Kgserve, Redis, Server, as_tsv, free_port, s3_credentials


@pytest.fixture(scope="module")
def bucket():
    endpoint = f"http://127.0.0.1:{(port := free_port())}"
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    httpx.put(f"{endpoint}/bucket", trust_env=False).raise_for_status()
    yield endpoint
    server.stop()


@pytest.fixture(scope="module")
def api(needs_redis, bucket, tmp_path_factory):
    with ExitStack() as stack:
        settings = {
            "redis": stack.enter_context(Redis(tmp_path_factory.mktemp("redis") / "log")).url,
            "data": "s3://bucket/kg",
            "long_job_seconds": 1,
            "cache_bytes": 1,
            **s3_credentials(bucket),
        }
        gateway = stack.enter_context(Server(tmp_path_factory.mktemp("gateway") / "log", **settings))
        worker = stack.enter_context(Kgserve("worker", tmp_path_factory.mktemp("worker") / "log", **settings))
        worker.wait_until_ready()
        yield stack.enter_context(gateway.wait_until_ready().client())


def test_a_graph_is_embedded_grown_asked_and_deleted(api, bucket, family_facts):
    def holds_data():
        return "/data/" in httpx.get(f"{bucket}/bucket?list-type=2", trust_env=False).text

    def cached_bytes(*snapshots):
        for snapshot in snapshots:
            api.get(f"/kg/Kin/similar?entity=ann0&snapshot={snapshot}").raise_for_status()
        return float(
            re.search("^kgserve_snapshot_cache_bytes (.*)", api.get("/metrics").text, re.MULTILINE)[1]
        )

    api.put("/kg/Kin", content=as_tsv(family_facts)).raise_for_status()
    first = finish(api, "/kg/Kin/embed")["result"]
    with ThreadPoolExecutor(3) as pool:
        changes = [{"add": [["parent0", "parent_of", f"cy{i}"]]} for i in range(3)]
        list(pool.map(lambda change: api.patch("/kg/Kin", json=change).raise_for_status(), changes))
    second = finish(api, "/kg/Kin/embed")["result"]
    assert (second["version"], second["space"]) == (4, first["space"])
    best = api.get("/kg/Kin/predict?relation=grandparent_of&tail=cy2&explain=true").json()["predictions"][0]
    assert best["head"] == "elder0"
    assert cached_bytes(second["snapshot"]) == cached_bytes(first["snapshot"], second["snapshot"]) > 0
    assert [graph["id"] for graph in api.get("/kg").json()["graphs"]] == ["Kin"]
    assert api.get(f"/models/{first['model']}/weights").status_code == 200
    assert holds_data()
    api.delete("/kg/Kin").raise_for_status()
    assert not holds_data()


def test_small_graphs_are_embedded_by_a_model_in_the_bucket(api):
    weights = api.get("/models/general/weights").content
    api.put("/models/copy/weights", content=weights).raise_for_status()
    copied, bundled = (
        api.post("/embed", json={"model": model, "graphs": [[["a", "r", "b"]]]}).raise_for_status().json()
        for model in ("copy", "general")
    )
    api.delete("/models/copy").raise_for_status()
    assert copied["results"] == bundled["results"]
    assert len(copied["results"][0]["vectors"]) == 2


def test_a_job_past_its_deadline_fails(api, family_facts):
    api.put("/kg/source", content=as_tsv(family_facts)).raise_for_status()
    job = api.post(
        "/models", json={"id": "late", "sources": ["source"], "steps": 10**6, "patience": 10**6}
    ).json()
    assert (job["status"], job["error"]["code"]) == ("failed", "deadline")
    api.delete("/kg/source").raise_for_status()


def test_a_gateway_without_its_bucket_is_alive_but_not_ready(bucket, redis, tmp_path):
    with (
        Server(tmp_path / "log", redis=redis.url, data="s3://absent", **s3_credentials(bucket)) as gateway,
        gateway.wait_until_ready().client() as api,
    ):
        assert [api.get(path).status_code for path in ("/health", "/ready", "/kg/g")] == [200, 503, 503]
