import signal
import subprocess

import psutil

from tests.support.clients import finish
from tests.support.processes import KGSERVE, Server, as_tsv, environment, eventually


def refusal(command, folder, **settings):
    env = environment(port=0, **settings)
    result = subprocess.run(
        [KGSERVE, command], cwd=folder, env=env, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 1
    return result.stderr.splitlines()[-1]


def test_a_bad_start_ends_with_the_cause(server, tmp_path):
    assert "Another kgserve" in refusal("serve", server.log.parent)
    assert "--redis" in refusal("worker", tmp_path)
    assert "max_triples" in refusal("serve", tmp_path, max_triples="many")
    assert "abacus" in refusal("serve", tmp_path, device="abacus")


def test_sigterm_drains_and_the_next_start_takes_up_the_job(tmp_path, family_facts):
    with Server(tmp_path / "log", drain_seconds=0.5) as server, server.client() as api:
        eventually(lambda: server.check_alive() or server.events("listening"))
        assert api.get("/ready").status_code == 503
        api.put("/kg/kin", content=as_tsv(family_facts)).raise_for_status()
        finish(api, "/kg/kin/embed", epochs=1)
        vectors = api.get("/kg/kin/embeddings").json()
        endless = {"id": "endless", "sources": ["kin"], "steps": 10**6, "patience": 10**6}
        address = api.post("/models?wait=0", json=endless).headers["location"]
        eventually(lambda: api.get(address).json()["progress"] > 0)
        children = [psutil.Process(server.child(lane)) for lane in ("short", "long")]

        assert server.terminate() == 0
        assert not psutil.wait_procs(children, timeout=10)[1]
        assert not list(tmp_path.glob("kgserve-data/*/jobs/work/*/attempts/*"))
        server.start()
        server.wait_until_ready()
        assert api.get("/kg/kin/embeddings").json() == vectors
        server.child("long")
        eventually(lambda: api.get(address).json()["progress"] > 0)
        assert api.get(address).json()["status"] == "running"


def test_ctrl_c_during_the_first_compile_does_not_wait_for_it(tmp_path):
    with Server(tmp_path / "log", drain_seconds=600, NUMBA_CACHE_DIR=tmp_path / "empty") as server:
        eventually(lambda: server.check_alive() or server.events("listening"))
        server.signal(signal.SIGINT)
        assert server.popen.wait(10) == 0
