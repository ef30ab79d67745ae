"""Keys, tenants and limits, on a gateway without a worker: its jobs stay queued."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kgserve.errors import InvalidInput
from kgserve.settings import Settings
from service.access import Access
from tests.support.processes import Redis, Server, as_tsv, eventually, families

KEYS = "red:old-secret,red:new-secret,red:view-secret:ro,blue:blue-secret,full:full-secret,plain-secret"
GRAPH = "head,relation,tail\na,r,b\n"


@pytest.fixture(scope="module")
def gateway(needs_redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    limits = {
        "max_upload_bytes": 50_000,
        "max_json_bytes": 1000,
        "max_triples": 500,
        "max_tenant_jobs": 2,
        "max_queued_jobs": 3,
        "max_tenant_requests": 3,
        "max_tenant_bytes": 60_000,
    }
    names = {"operator": "blue", "allowed_hosts": "kg.example", "allowed_origins": "https://app.example"}
    with (
        Redis(folder / "redis.log") as redis,
        Server(folder / "server.log", redis=redis.url, api_keys=KEYS, **limits, **names) as server,
    ):
        yield server.wait_until_ready()


@pytest.fixture
def red(gateway):
    yield from tenant_with_a_graph(gateway, "old-secret")


@pytest.fixture
def blue(gateway):
    yield from tenant_with_a_graph(gateway, "blue-secret")


def tenant_with_a_graph(gateway, key):
    with gateway.client(key) as client:
        client.put("/kg/g", content=GRAPH).raise_for_status()
        yield client
        for job in client.get("/jobs?unfinished=true").json()["jobs"]:
            assert client.delete(f"/jobs/{job['id']}").json()["status"] == "cancelled"


@pytest.mark.parametrize("key", [None, "wrong", "red:old-secret"])
def test_only_probes_are_open_without_a_valid_key(gateway, key):
    with gateway.client(key) as stranger:
        for path in ("/kg", "/jobs", "/models", "/info", "/metrics", "/kg/g/predict"):
            assert stranger.get(path).status_code == 401
        assert stranger.put("/kg/g", content=GRAPH).headers["www-authenticate"] == "Bearer"
        assert stranger.get("/health").status_code == stranger.get("/ready").status_code == 200


def test_a_tenant_sees_only_its_own(gateway, red, blue):
    red.put("/kg/private", content=GRAPH)
    job = red.post("/kg/private/embed?wait=0").headers["location"]
    for method, path in [("GET", "/kg/private"), ("DELETE", "/kg/private"), ("GET", job), ("DELETE", job)]:
        assert blue.request(method, path).status_code == 404
    assert blue.post("/models", json={"id": "m", "sources": ["private"]}).status_code == 404
    assert blue.get("/kg/..%2Fred%2Fgraphs%2Fprivate").status_code == 404
    assert "private" not in blue.get("/kg").text + blue.get("/jobs").text
    with gateway.client("new-secret") as rotated:
        assert rotated.get(job).json()["status"] == "queued"
    assert "secret" not in gateway.log.read_text()


def test_a_read_only_key_asks_but_changes_nothing(gateway, red):
    asked = ("predict", "score", "embeddings", "query", "subgraphs", "similar", "ask", "lookup")
    questions = {"/embed", "/preview", *(f"/kg/{{id}}/{name}" for name in asked)}
    with gateway.client("view-secret") as viewer:
        assert viewer.get("/kg/g").status_code == 200
        for path, methods in viewer.get("/openapi.json").json()["paths"].items():
            for method in methods.keys() - {"get"}:
                reply = viewer.request(method, path.format(id="g", snapshot="s"))
                assert (reply.status_code == 403) == (path not in questions), (method, path)


def test_named_hosts_and_origins_are_admitted(red):
    reply = red.get("/kg", headers={"host": "kg.example", "origin": "https://app.example"})
    assert reply.headers["access-control-allow-origin"] == "https://app.example"
    assert red.get("/kg", headers={"host": "other.example"}).status_code == 403


def test_size_limits_are_named(red):
    chunked = (GRAPH.encode() * 100 for _ in range(30))
    for reply, limit in [
        (red.put("/kg/big", content=chunked), "max_upload_bytes"),
        (red.put("/kg/big", files={"file": GRAPH * 3000}), "max_upload_bytes"),
        (red.put("/kg/big", content=as_tsv(families(60))), "max_triples"),
        (red.patch("/kg/g", json={"add": [["a", "r", "b" * 1000]]}), "max_json_bytes"),
    ]:
        assert reply.status_code == 413
        assert limit in reply.json()["error"]["message"]


def test_a_tenant_over_its_storage_quota_can_delete(gateway, red):
    with gateway.client("full-secret") as full:
        statuses = [full.put("/kg/g", content=as_tsv(families(50))).status_code for _ in range(8)]
        assert (statuses[0], statuses[-1]) == (201, 413)
        assert red.put("/kg/g", content=GRAPH).status_code == 200
        assert full.delete("/kg/g").status_code == 204
        assert full.put("/kg/g", content=GRAPH).status_code == 201


def test_queued_jobs_are_bounded_for_a_tenant_and_for_all(red, blue):
    replies = [client.post("/kg/g/embed?wait=0") for client in (red, red, red, blue, blue)]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202, 429]
    assert replies[2].headers["retry-after"]
    red.delete(replies[0].headers["location"])
    assert blue.post("/kg/g/embed?wait=0").status_code == 202


def test_only_the_operator_sees_the_metrics_of_other_tenants(gateway, red, blue):
    for tenant in (red, blue):
        tenant.post("/kg/g/embed?wait=0").raise_for_status()
    own, everyones = (tenant.get("/metrics").text for tenant in (red, blue))
    assert [line for line in own.splitlines() if not line.startswith("#")] == [
        'kgserve_queue_depth{lane="short"} 1.0',
        'kgserve_queue_depth{lane="long"} 0.0',
        "kgserve_queue_up 1.0",
    ]
    assert 'kgserve_queue_depth{lane="short"} 2.0' in everyones
    assert "kgserve_request_seconds" in everyones


def test_requests_in_flight_are_bounded_for_each_tenant(gateway, red, blue):
    job = red.post("/kg/g/embed?wait=0").headers["location"]
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(red.get, f"{job}?wait=2") for _ in range(3)]
        eventually(lambda: "kgserve_requests_in_flight 4.0" in blue.get("/metrics").text)
        assert red.get("/kg").status_code == 429
    assert [reply.result().status_code for reply in waiting] == [200] * 3


@pytest.mark.parametrize("keys", [",", "secret:ro", "a:secret:rw", "../a:secret", "a:", "a:secret,b:secret"])
def test_malformed_keys_are_refused_without_being_shown(keys):
    with pytest.raises(InvalidInput, match="KGSERVE_API_KEYS") as refusal:
        Access(Settings(api_keys=keys))
    assert "secret" not in str(refusal.value)


def test_binding_beyond_loopback_needs_keys():
    with pytest.raises(InvalidInput, match="KGSERVE_API_KEYS"):
        Access(Settings(host="0.0.0.0", api_keys=None))
    assert Access(Settings(host="0.0.0.0", api_keys="a:k")).identify(b"bearer k").tenant == "a"
