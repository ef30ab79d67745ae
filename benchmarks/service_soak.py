"""Answers beside a long job, and memory under load: python -m benchmarks.service_soak --data DIR"""

import argparse
import itertools
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

import psutil

from benchmarks.service_clients import finish, latencies, p99, predict_targets, throughput
from benchmarks.service_processes import Server, as_tsv, eventually, families


def beside_training(server, api, questions):
    idle = latencies(server.port, questions)
    endless = {"id": "endless", "sources": ["main"], "steps": 10**6, "patience": 10**6}
    training = api.post("/models?wait=0", json=endless).headers["location"]
    eventually(lambda: api.get(training).json()["progress"] > 0)
    busy, waits = latencies(server.port, questions), []
    for seed in range(5):
        api.put(f"/kg/small{seed}", content=as_tsv(families(seed=seed))).raise_for_status()
        job = finish(api, f"/kg/small{seed}/embed")
        waits.append(
            (datetime.fromisoformat(job["started"]) - datetime.fromisoformat(job["created"])).total_seconds()
        )
    if api.delete(training).json()["status"] != "cancelled":
        raise RuntimeError("The training job ended before the measurement did.")
    for title, taken in (("idle", idle), ("beside training", busy)):
        print(f"predict, {title}: median {median(taken):.2f} ms, p99 {p99(taken):.2f} ms")
    print(f"Ratio of the p99s: {p99(busy) / p99(idle):.1f}")
    print(f"A small embed beside training started after at most {max(waits) * 1000:.0f} ms")


def soak(server, api, questions, minutes):
    """Each round asks 1,000 questions, changes and embeds one graph, and takes another through its life."""
    processes = {"gateway": server.popen.pid, "short lane": server.child("short")}
    started, reports = time.monotonic(), 0
    for turn in itertools.count():
        throughput(server.port, questions[:1000], clients=8)
        fact = [[f"visitor{turn}", "visits", "town"]]
        for change in ({"add": fact}, {"remove": fact}):
            api.patch("/kg/main", json=change).raise_for_status()
        finish(api, "/kg/main/embed")
        graph = api.post("/kg", content=as_tsv(families(seed=turn))).headers["location"]
        finish(api, f"{graph}/embed")
        finish(api, f"{graph}/complete")
        api.get(f"{graph}/embeddings?format=npz").raise_for_status()
        api.delete(graph).raise_for_status()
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
    arguments = parser.parse_args()
    text = (arguments.data / "grail/fb237_v4_ind/train.txt").read_text()
    questions = predict_targets("/kg/main", [line.split("\t") for line in text.splitlines()], 5000)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "server.log", keep_replaced_seconds=30) as server,
        server.wait_until_ready().client() as api,
    ):
        api.put("/kg/main", content=text).raise_for_status()
        finish(api, "/kg/main/embed")
        beside_training(server, api, questions)
        soak(server, api, questions, arguments.minutes)


if __name__ == "__main__":
    main()
