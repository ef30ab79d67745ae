"""What tests share. Servers above all, since each takes seconds to warm up."""

import os
import shutil
import uuid

import pytest
import torch

from tests.support.processes import Redis, Server, as_tsv, families


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    return request.param


@pytest.fixture(scope="session")
def family_facts():
    """`families()` without three grandparent facts, which are there to be predicted."""
    hidden = {(f"elder{family}", "grandparent_of", f"ann{family}") for family in range(3)}
    return [triple for triple in families() if triple not in hidden]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`kgserve serve` with default settings, in a folder that holds a user's own modules."""
    folder = tmp_path_factory.mktemp("server")
    for name in ("model", "service", "worker"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    with Server(folder / "server.log") as server:
        yield server.wait_until_ready()


@pytest.fixture(scope="session")
def api(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="session")
def upload(api, family_facts):
    """Uploads triples under a new id, and returns the graph's path."""

    def upload(triples=family_facts, **params):
        path = f"/kg/g{uuid.uuid4().hex[:12]}"
        api.put(path, content=as_tsv(triples), params=params).raise_for_status()
        return path

    return upload


@pytest.fixture(scope="session")
def run_job(api):
    """Posts a job, and returns it once it has succeeded."""

    def run_job(path, **body):
        job = api.post(path, json=body, params={"wait": 300}).json()
        assert job.get("status") == "succeeded", job
        return job

    return run_job


@pytest.fixture(scope="session")
def embedded(api, upload, run_job, family_facts):
    """The path of the embedded, labelled family graph. Tests must not change it."""
    path = upload()
    names = sorted({name for head, _, tail in family_facts for name in (head, tail)})
    rows = [f"{name},{name.title()},{'Town' if name.startswith('town') else 'Person'}" for name in names]
    table = "\n".join(["name,label,type", *rows, "parent_of,is a parent of,"])
    api.put(f"{path}/labels", content=table).raise_for_status()
    run_job(f"{path}/embed")
    return path


@pytest.fixture(scope="session")
def needs_redis():
    if shutil.which("redis-server") is None and not os.environ.get("CI"):
        pytest.skip("redis-server is not installed")


@pytest.fixture
def redis(needs_redis, tmp_path):
    with Redis(tmp_path / "redis.log") as redis:
        yield redis
