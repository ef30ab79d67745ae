"""Every release opens the stores of all earlier ones. If this fails, mend the program, not the store."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.stores.write_store import answer
from tests.support.clients import finish
from tests.support.comparing import differences
from tests.support.processes import Server

SAMPLES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


def may_change(address, path):
    """An old snapshot keeps its rankings, but not its probabilities, of which a relation's score is the log-odds."""
    asks_relation = "head=" in address and "tail=" in address
    return address.startswith("/kg/") and (
        path[-1] == "probability" or (asks_relation and path[-1] == "score")
    )


def test_there_is_a_sample():
    assert SAMPLES


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_store_answers_as_it_did_takes_new_work_and_can_be_backed_up(sample, tmp_path):
    recorded = json.loads((sample / "answers.json").read_bytes())
    # Without the files' times, by which ended jobs are swept.
    shutil.copytree(sample / "store", tmp_path / "kgserve-data", copy_function=shutil.copyfile)
    with Server(tmp_path / "log", api_keys=recorded["keys"]) as server, server.client("main-key") as api:
        server.wait_until_ready()
        for each in recorded["answers"]:
            ask = each.pop("ask")
            changed = differences(each, answer(server, *ask), tolerance=1e-3)
            assert {path: values for path, values in changed.items() if not may_change(ask[1], path)} == {}, (
                ask
            )
        if api.get("/kg/Kin").json()["taught"]:
            asked = api.post("/kg/Kin/ask", json={"question": "Who raised bob12?"}).json()
            assert asked["answers"][0]["entity"] == "parent12"
        assert api.post(**recorded["keyed"]["request"]).json()["id"] == recorded["keyed"]["job"]
        assert api.get(f"/jobs/{recorded['unfinished']}?wait=600").json()["result"]["id"] == "resumed"

        space = api.get("/kg/Kin/embeddings").json()["space"]
        change = {"add": [["parent3", "parent_of", "cy"]]}
        api.patch("/kg/Kin", json=change, headers={"if-match": "2"}).raise_for_status()
        grown = finish(api, "/kg/Kin/embed")["result"]
        assert (grown["version"], grown["space"]) == (3, space)
        addresses = ["/kg/Kin/predict?relation=grandparent_of&tail=cy", "/jobs", "/models"]
        before = [api.get(address).json() for address in addresses]
        assert before[0]["predictions"][0]["head"] == "elder3"

        assert server.terminate() == 0
        subprocess.run(
            "cp -a kgserve-data backup && rm -r kgserve-data", shell=True, cwd=tmp_path, check=True
        )
    with (
        Server(tmp_path / "log", api_keys=recorded["keys"], data="backup") as restored,
        restored.wait_until_ready().client("main-key") as api,
    ):
        assert [api.get(address).json() for address in addresses] == before
