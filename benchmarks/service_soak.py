"""Answers beside a long job, and memory under load: python -m benchmarks.service_soak --data DIR"""

import argparse
import itertools
import random
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

import psutil

from tests.support.clients import finish, latencies, p99, predict_targets, throughput
from tests.support.processes import Server, as_tsv, eventually, families

STEPS = 10**6


def beside_training(server, api, triples):
    questions = predict_targets("/kg/main", triples, 20_000)
    latencies(server.port, questions[:1000])
    idle = latencies(server.port, questions)
    endless = {"id": "endless", "sources": ["main"], "steps": STEPS, "patience": STEPS}
    training = api.post("/models?wait=0", json=endless).headers["location"]
    before = eventually(lambda: api.get(training).json()["progress"])
    busy, waits = latencies(server.port, questions), []
    steps = (api.get(training).json()["progress"] - before) * STEPS
    for seed in range(10):
        api.put(f"/kg/small{seed}", content=as_tsv(families(seed=seed))).raise_for_status()
        job = finish(api, f"/kg/small{seed}/embed")
        waits.append(
            (datetime.fromisoformat(job["started"]) - datetime.fromisoformat(job["created"])).total_seconds()
        )
    if api.delete(training).json()["status"] != "cancelled":
        raise RuntimeError("The training job ended before the measurement did.")
    for title, taken in (("idle", idle), (f"beside {steps:.0f} steps of training", busy)):
        print(f"predict, {title}: median {median(taken):.2f} ms, p99 {p99(taken):.2f} ms")
    print(f"Ratio of the p99s: {p99(busy) / p99(idle):.1f}")
    print(f"A small embed beside training started after at most {max(waits) * 1000:.0f} ms")


def ask_everything(server, api, triples, model, draw):
    facts = draw.sample(triples, 640)
    throughput(server.port, predict_targets("/kg/main", facts, 1000), clients=8)
    items = [{"question_entities": [head], "answer_text": tail} for head, _, tail in facts[:64]]
    queries = [
        {"paths": [{"start": head, "relations": [relation, f"^{relation}"]}]}
        for head, relation, _ in facts[:16]
    ]
    for path, body in {
        "/kg/main/subgraphs?format=safetensors": {"items": items},
        "/kg/main/query": {"queries": queries},
        "/embed?wait=600": {"model": model, "graphs": [facts[start::32] for start in range(32)]},
    }.items():
        api.post(path, json=body).raise_for_status()


def change_and_embed(api, turn):
    """The main graph changes, and another goes through its whole life."""
    fact = [[f"visitor{turn}", "visits", "town"]]
    for change in ({"add": fact}, {"remove": fact}):
        api.patch("/kg/main", json=change).raise_for_status()
    finish(api, "/kg/main/embed")
    graph = api.post("/kg", content=as_tsv(families(seed=turn))).headers["location"]
    finish(api, f"{graph}/embed")
    finish(api, f"{graph}/complete")
    api.get(f"{graph}/embeddings?format=npz").raise_for_status()
    api.delete(graph).raise_for_status()


def soak(server, api, triples, model, minutes):
    processes = {"gateway": server.popen.pid, "short lane": server.child("short")}
    started, reports = time.monotonic(), 0
    for turn in itertools.count():
        ask_everything(server, api, triples, model, random.Random(turn))
        change_and_embed(api, turn)
        elapsed = (time.monotonic() - started) / 60
        if elapsed >= reports * minutes / 10:
            reports += 1
            usage = ", ".join(f"{name} {_usage(psutil.Process(pid))}" for name, pid in processes.items())
            print(f"{elapsed:5.1f} min, {turn + 1} rounds: {usage}", flush=True)
        if elapsed >= minutes:
            return


def _usage(process):
    return f"{process.memory_info().rss / 2**20:.0f} MiB and {process.num_fds()} descriptors"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds grail/fb237_v4_ind/train.txt")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--only", choices=["training", "memory"])
    arguments = parser.parse_args()
    text = (arguments.data / "grail/fb237_v4_ind/train.txt").read_text()
    triples = [line.split("\t") for line in text.splitlines()]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "server.log", keep_replaced_seconds=30) as server,
        server.wait_until_ready().client() as api,
    ):
        api.put("/kg/main", content=text).raise_for_status()
        model = finish(api, "/kg/main/embed")["result"]["model"]
        if arguments.only != "memory":
            beside_training(server, api, triples)
        if arguments.only != "training":
            soak(server, api, triples, model, arguments.minutes)


if __name__ == "__main__":
    main()
