"""kgserve-client, built as pip builds it. `check_install.py` installs it into a new environment too."""

import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.support.processes import environment

ROOT = Path(__file__).parents[2]
USE = """
import asyncio, sys
import kgserve, model.mine
from kgserve.errors import Unavailable

client = kgserve.Client(sys.argv[1], trust_env=False)
id = client.upload(None, [("a", "r", "b")]).id
assert client.triples(id) == [("a", "r", "b")]
kin = sys.argv[2]
assert client.vectors(kin, ["ann1"]).vectors.ndim == 2
assert client.start.complete(kin, k=1).result().total == 1
awaited = kgserve.AsyncClient(sys.argv[1], trust_env=False)
print(asyncio.run(awaited.ask(kin, "Who is the sibling of Ann1?")).answers[0].entity)
for call in (lambda: kgserve.Client.local("data"), lambda: client.graphs().to_frame()):
    try:
        call()
    except (Unavailable, ModuleNotFoundError) as error:
        print(error)
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel's files. It is built from the source distribution, so that both are checked."""
    folder = tmp_path_factory.mktemp("client")
    (sdist,) = SdistBuilder(str(ROOT / "client-package")).build(directory=str(folder))
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    (wheel,) = WheelBuilder(sdist.removesuffix(".tar.gz")).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def required_by(package):
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (needed := distribution(requirement.name))
            yield from required_by(needed)


def test_it_works_with_its_own_requirements_alone_beside_a_users_model_folder(
    unpacked, server, embedded, tmp_path
):
    (metadata,) = unpacked.glob("*.dist-info")
    assert {path.name for path in unpacked.iterdir()} == {"kgserve", metadata.name}
    for package in required_by(Distribution.at(metadata)):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (unpacked / name).exists():
                (unpacked / name).symlink_to(package.locate_file(name))
    # Without an `__init__.py`, it loses to any installed package of its name.
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.py").touch()

    # With -S, nothing else that is installed can be seen.
    command = [sys.executable, "-S", "-c", USE, server.url, embedded.removeprefix("/kg/")]
    run = subprocess.run(
        command, cwd=tmp_path, env=environment(PYTHONPATH=unpacked), capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    answer, no_server, no_frames = run.stdout.splitlines()
    assert answer == "bob1"
    assert "needs the whole of kgserve" in no_server
    assert "pip install pandas" in no_frames
