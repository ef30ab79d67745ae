"""A disk that is really full: a small file system that only the server sees."""

import subprocess
from pathlib import Path

import pytest

from tests.support.processes import KGSERVE, Server, as_tsv, eventually, families

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
MOUNT = "mkdir -p kgserve-data; mount -t tmpfs -o size=256k tmpfs kgserve-data"


def test_a_full_disk_refuses_writes_keeps_what_it_has_and_lets_graphs_be_deleted(tmp_path):
    if subprocess.run(["env", *OWN_MOUNTS, MOUNT], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("cannot mount a file system of its own")
    program, triples = [*OWN_MOUNTS, f'{MOUNT}; exec "$0" "$@"', KGSERVE], families()
    with Server(tmp_path / "log", program=program) as server, server.client() as api:
        eventually(lambda: server.check_alive() or server.events("listening"))
        replies = [api.put(f"/kg/g{number}", content=as_tsv(triples)) for number in range(30)]
        stored = [reply.json()["id"] for reply in replies if reply.is_success]
        assert replies[-1].status_code == 503
        assert "store cannot be used" in replies[-1].json()["error"]["message"]
        # Fill the last gaps, so that not even a deletion can be recorded without the reserve.
        with pytest.raises(OSError, match="No space"):
            Path(f"/proc/{server.popen.pid}/cwd/kgserve-data/.filler").write_bytes(bytes(2**18))
        listed = {graph["id"]: graph["triples"] for graph in api.get("/kg").json()["graphs"]}
        assert listed == dict.fromkeys(stored, len(triples))
        for id in stored[:2]:
            assert api.delete(f"/kg/{id}").status_code == 204
        assert api.put("/kg/again", content=as_tsv(triples)).status_code == 201
