import asyncio
import os
import pickle

import httpx
import psutil
import pytest

from kgserve import AsyncClient, Client
from kgserve.client import local
from kgserve.errors import Unavailable
from tests.support.processes import eventually, free_port


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("KGSERVE_", "AWS_"))]:
        monkeypatch.delenv(name)


def test_a_private_server_lasts_as_long_as_its_clients(tmp_path, monkeypatch):
    (tmp_path / "model.py").write_text("raise SystemExit('the wrong module was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KGSERVE_REDIS", f"redis://127.0.0.1:{free_port()}")

    async def meanwhile():
        async with await AsyncClient.local(tmp_path / "data") as other:
            return await other.triples("mine")

    with Client.local("data") as client:
        server = local._servers[(tmp_path / "data").resolve()]
        family = psutil.Process(server._process.pid).children(recursive=True)
        client.upload("mine", [("a", "r", "b")])
        assert httpx.get(f"{server.url}/kg", trust_env=False).status_code == 401
        assert asyncio.run(meanwhile()) == [("a", "r", "b")]
        pickle.loads(pickle.dumps(client)).close()
        assert len(client.embed_graphs("general", [[("a", "r", "b")]])[0].vectors) == 2
    assert server._process.returncode == 0
    assert family
    eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))


def test_a_server_that_cannot_start_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("KGSERVE_MAX_TRIPLES", "many")
    with pytest.raises(Unavailable, match=r"did not start.*max_triples"):
        Client.local(tmp_path)


def test_the_server_ends_when_its_parent_has_gone(tmp_path, monkeypatch):
    # The system closes a killed parent's end of the pipe.
    monkeypatch.setattr(
        local.PrivateServer, "_wait_until_ready", lambda self, log: self._process.stdin.close()
    )
    process = local.PrivateServer(tmp_path)._process
    try:
        assert process.wait(60) <= 0
    finally:
        process.kill()
