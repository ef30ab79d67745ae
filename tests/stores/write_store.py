"""Write a sample store through a real server: python -m tests.stores.write_store tests/stores/NAME

The folder must be new. A committed store is never written again.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.clients import finish
from tests.support.processes import Server, as_tsv, eventually, families

KEYS = "main-key,Other:other-key"
HIDDEN = [("elder0", "grandparent_of", "ann0"), ("bob1", "lives_in", "town6")]
FACTS = [fact for fact in families(20) if fact not in HIDDEN]
NEWCOMER = [("parent2", "parent_of", "Zoë, the 3rd"), ("Zoë, the 3rd", "sibling_of", "ann2")]
WORDS = "sailor baker potter weaver miller tailor cooper mason smith hunter shepherd".split()  # noqa: SIM905
# Sent again later, it must find the job that it started.
KEYED = {"url": "/kg/Kin/complete?wait=600", "json": {"k": 3}, "headers": {"idempotency-key": "once"}}


def fill(api, other):
    names = sorted({name for head, _, tail in FACTS for name in (head, tail)})
    labels = [f"{name},{name.title()},{'Town' if name.startswith('town') else 'Person'},," for name in names]
    labels += [f"ghost{word},,Person,A {word} with no fact,{word}y" for word in WORDS]
    api.put("/kg/Kin?symmetric=sibling_of", content=as_tsv(FACTS)).raise_for_status()
    api.put(
        "/kg/Kin/labels", content="\n".join(["name,label,type,description,aliases", *labels])
    ).raise_for_status()
    examples = [(f"elder{family}", "lives_in", f"town{family % 3}") for family in range(20)]
    api.put("/kg/examples", content=as_tsv(examples)).raise_for_status()
    pinned = finish(api, "/kg/Kin/embed", dim=16, validation="examples")["result"]["snapshot"]
    api.put(f"/kg/Kin/snapshots/{pinned}/pin").raise_for_status()
    api.patch("/kg/Kin", json={"add": NEWCOMER}, headers={"idempotency-key": "grow"}).raise_for_status()
    finish(api, "/kg/Kin/embed")
    finish(api, "/models", id="own", sources=["Kin"], steps=50, dim=16)
    linked = [api.post(**KEYED).json()["id"], finish(api, "/kg/Kin/anomalies", k=3)["id"]]
    finish(api, "/kg/Kin/evaluate")
    lessons = [{"question": f"Who raised ann{n}?", "answers": [f"parent{n}"]} for n in range(2, 9)]
    finish(api, "/kg/Kin/teach", examples=lessons)
    linked.append(finish(api, "/align", graphs=["Kin", "examples"], output="pairs")["id"])
    api.put("/kg/gone", content=as_tsv(NEWCOMER)).raise_for_status()
    failed = api.post("/models?wait=600", json={"id": "never", "sources": ["gone"]}).json()
    assert failed["status"] == "failed", failed
    api.delete("/kg/gone").raise_for_status()
    other.put("/kg/Kin", content=as_tsv(NEWCOMER)).raise_for_status()
    return pinned, linked


def questions(pinned, linked, jobs):
    """Keys, addresses, and bodies for those that are POSTs. None has an answer that a better method would change."""
    predict = "/kg/Kin/predict?relation=grandparent_of&tail=ann0&k=2"
    addresses = [
        *(
            "/kg",
            "/kg/gone",
            "/kg/Kin/triples",
            "/kg/Kin/snapshots",
            "/kg/Kin/entities?type=Town",
            "/kg/Kin/entities?q=ghostbaker&limit=1",
            "/models/own",
        ),
        *(predict, f"{predict}&snapshot={pinned}", f"{predict}&method=vectors"),
        "/kg/Kin/predict?head=elder0&relation=grandparent_of&k=1&explain=true&type=Person",
        "/kg/Kin/predict?head=elder0&tail=ann0&k=1",
        "/kg/Kin/predict?head=ghostbaker&relation=lives_in&k=1",
        f"/kg/Kin/predict?head=elder0&relation=lives_in&k=2&snapshot={pinned}",
        "/kg/Kin/similar?entity=ann0&k=2",
        "/kg/Kin/embeddings?offset=30&limit=10",
        "/kg/Kin/embeddings?kind=relations",
        f"/kg/Kin/embeddings?entity=ann0&snapshot={pinned}",
        *(f"/jobs/{id}" for id in jobs),
        *(f"/jobs/{id}/links" for id in linked),
    ]
    return [
        *(["main-key", address, None] for address in addresses),
        ["main-key", "/kg/Kin/score", {"triples": [HIDDEN[0], FACTS[0], ["ann0", "parent_of", "elder3"]]}],
        ["main-key", "/embed?wait=600", {"model": "own", "graphs": [FACTS[:9]]}],
        *(
            ["other-key", address, None]
            for address in ("/kg", "/kg/Kin/triples", predict, "/jobs", "/models/own")
        ),
    ]


def answer(server, key, address, body):
    with server.client(key) as api:
        reply = api.post(address, json=body) if body else api.get(address)
    # The wording of an error may change.
    return {"status": reply.status_code, "reply": reply.json() if reply.is_success else None}


def write(folder):
    folder.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch) / "log", api_keys=KEYS) as server,
        server.wait_until_ready().client("main-key") as api,
        server.client("other-key") as other,
    ):
        store, (pinned, linked) = Path(scratch) / "kgserve-data", fill(api, other)
        jobs = [job["id"] for job in api.get("/jobs").json()["jobs"]]
        answers = [{"ask": ask, **answer(server, *ask)} for ask in questions(pinned, linked, jobs)]
        training = {"id": "resumed", "sources": ["Kin"], "steps": 300, "patience": 300, "dim": 16}
        unfinished = api.post("/models?wait=0", json=training).json()["id"]
        eventually(lambda: list(store.glob(f"*/jobs/work/{unfinished}/checkpoint")))
        server.kill()
        shutil.copytree(store, folder / "store", ignore=shutil.ignore_patterns(".*"))
    assert not list(folder.glob(f"store/*/jobs/ended/{unfinished}"))
    keyed = {"request": KEYED, "job": linked[0]}
    record = {"keys": KEYS, "unfinished": unfinished, "keyed": keyed, "answers": answers}
    (folder / "answers.json").write_text(json.dumps(record, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
