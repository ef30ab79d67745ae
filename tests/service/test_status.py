import psutil
import pytest

from tests.support.processes import eventually


def test_health_readiness_and_info(api):
    assert (
        api.get("/health").status_code == api.get("/ready").status_code == api.get("/docs").status_code == 200
    )
    info = api.get("/info").json()
    assert info["limits"]["max_k"] >= 2000
    assert len(info["devices"]) == 1


@pytest.mark.skipif(not psutil.LINUX, reason="reads a process's memory maps")
def test_torch_is_loaded_in_the_compute_process_alone(api, server, embedded):
    def has_torch(pid):
        return any("libtorch" in region.path for region in psutil.Process(pid).memory_maps())

    api.get(f"{embedded}/predict?head=ann0&relation=lives_in&explain=true").raise_for_status()
    api.get("/models").raise_for_status()
    assert has_torch(server.child("short"))
    assert not has_torch(server.popen.pid)


def test_a_request_is_logged_and_measured(api, server):
    assert api.get("/kg/absent", headers={"x-request-id": "trace-7"}).headers["x-request-id"] == "trace-7"
    (line,) = eventually(lambda: server.events("request", request_id="trace-7"))
    assert (line["path"], line["status"], line["tenant"]) == ("/kg/absent", 404, "default")
    assert api.get("/health", headers={"x-request-id": "two words"}).headers["x-request-id"].isalnum()
    metrics = api.get("/metrics").text
    assert 'kgserve_request_seconds_count{route="GET /kg/{id}",status="404"}' in metrics
    assert 'kgserve_queue_depth{lane="short"}' in metrics


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "elsewhere.example"}, 403),
        ({"host": "localhost.elsewhere.example:8000"}, 403),
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:3000"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "[::1]"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(api, headers, status):
    assert api.get("/kg?limit=1", headers=headers).status_code == status
