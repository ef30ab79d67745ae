"""Installing as a user does. Too slow for the suite: `make test-wheel` and `make test-git` run it."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest

from tests.support.clients import finish
from tests.support.processes import Server, environment

ROOT = Path(__file__).parents[2]
PACKAGES = ["kgserve", "model", "service", "worker"]
BIKES = ROOT / "examples/bike_parts.tsv"
# Root would write into a read-only folder all the same.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(params=["wheel", "git"])
def installed(request, monkeypatch):
    """A new environment that holds kgserve, and is read-only as in a container."""
    for name in ("PYTHONPATH", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), f"git+{ROOT.as_uri()}"
        if request.param == "wheel":
            run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
            (source,) = folder.glob("*.whl")
        venv.create(folder, with_pip=True, symlinks=True)
        run(folder / "bin/pip", "install", "--quiet", "-c", ROOT / "constraints.txt", source)
        run("chmod", "-R", "a-w", folder)
        yield folder


def test_the_main_job_runs(installed, tmp_path):
    (packages,) = installed.glob("lib/*/site-packages")
    tracked = run("git", "ls-files", *PACKAGES, cwd=ROOT).splitlines()
    assert [name for name in tracked if not (packages / name).exists()] == []

    for name in PACKAGES[1:]:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    program, cache = [*UNPRIVILEGED, installed / "bin/kgserve"], {"XDG_CACHE_HOME": tmp_path / "cache"}
    question = "/kg/bikes/predict?head=touring+saddle&relation=origin"
    with Server(tmp_path / "log", program=program, **cache) as server, server.client() as api:
        server.wait_until_ready()
        api.put("/kg/bikes", content=BIKES.read_bytes()).raise_for_status()
        finish(api, "/kg/bikes/embed")
        assert api.get(question).json()["predictions"][0]["tail"] == "Italy"
        assert "bundled" in {model["origin"] for model in api.get("/models").json()["models"]}
        for page in ("/", "/docs"):
            assert api.get(page).raise_for_status().headers["content-type"].startswith("text/html")
        assert server.terminate() == 0

    def compiled():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/numba/*/*.nbc")}

    before = compiled()
    command = [*program, "predict", BIKES, "--head", "touring saddle", "--relation", "origin", "--json"]
    assert "Italy" in run(*command, cwd=tmp_path, env=environment(**cache))
    assert compiled() == before != {}


def test_the_client_alone_is_small(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path, symlinks=True)
    python = tmp_path / "bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", ROOT / "client-package")

    (packages,) = tmp_path.glob("lib/*/site-packages")
    size = sum(path.stat().st_size for path in packages.rglob("*") if path.is_file())
    print(f"kgserve-client and its requirements take {size / 1e6:.1f} MB.")
    assert size < 100e6
    assert [name for name in PACKAGES if (packages / name).exists()] == ["kgserve"]
    run(python, "-c", "from kgserve import AsyncClient, Client", cwd=tmp_path)
    assert "--writable" in run(tmp_path / "bin/kgserve-mcp", "--help")
