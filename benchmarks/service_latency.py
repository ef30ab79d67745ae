"""How long a user of the service waits: python -m benchmarks.service_latency --data DIR"""

import argparse
import random
import socket
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from tests.support.clients import finish, httpx_latencies, latencies, p99, predict_targets, throughput
from tests.support.processes import KGSERVE, Process, Server, environment, eventually, free_port

BARE_SERVER = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/bare")
async def bare():
    return {"status": "ok"}
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
"""
ROUNDS = 10


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ask(api, graph, triple):
    reply = api.get(f"{graph}/predict", params={"head": triple[0], "relation": triple[1]})
    if reply.raise_for_status().json()["stale"]:
        raise RuntimeError("An old snapshot answered.")


def first_prediction(api, file, triples):
    def work():
        api.put("/kg/main", content=file.read_bytes()).raise_for_status()
        finish(api, "/kg/main/embed")
        ask(api, "/kg/main", triples[0])

    print(f"Upload to first prediction, {len(triples):,} triples: {timed(work):.2f} s")


def growth(api, triples):
    """Each round takes 1% of the facts out of the embedded graph, and times putting them back.

    The changes add up, so some round also refits the predictor.
    """
    seconds = []
    for seed in range(5):
        added = random.Random(seed).sample(triples, len(triples) // 100)
        api.patch("/kg/main", json={"remove": added}).raise_for_status()
        finish(api, "/kg/main/embed")

        def work(added=added):
            api.patch("/kg/main", json={"add": added}).raise_for_status()
            finish(api, "/kg/main/embed")
            ask(api, "/kg/main", added[0])

        seconds.append(timed(work))
    each = ", ".join(f"{value:.2f}" for value in seconds)
    print(f"PATCH of 1% more facts to first answer: median {median(seconds):.2f} s, of {each}")


def over_http(server, triples, folder, count):
    port = free_port()
    with Process([sys.executable, "-c", BARE_SERVER, str(port)], folder / "bare.log") as bare:
        eventually(lambda: bare.check_alive() or _listens(port))
        routes = {
            "bare FastAPI route": (port, ["/bare"] * count),
            "GET /predict": (server.port, predict_targets("/kg/main", triples, count)),
        }
        for client, measure in {"httpx": httpx_latencies, "a bare socket": latencies}.items():
            taken = {name: [] for name in routes}
            # In turns, so that both meet the same state of the machine.
            for turn in range(ROUNDS):
                for name, (route_port, targets) in routes.items():
                    taken[name] += measure(route_port, targets[turn::ROUNDS])
            for name, values in taken.items():
                print(f"{name}, from {client}: median {median(values):.3f} ms, p99 {p99(values):.3f} ms")
            bare_median, predict_median = map(median, taken.values())
            print(f"Ratio of the medians, from {client}: {predict_median / bare_median:.1f}")
        for name, (route_port, targets) in routes.items():
            print(f"{name}, 32 clients: {throughput(route_port, targets, 32):,.0f} requests/s")


def queue_overhead(api):
    """A whole POST less the job's attempt: the records, the queue, and the news of the end."""
    overheads = []
    for _ in range(30):
        started = time.perf_counter()
        job = finish(api, "/kg/main/evaluate")
        attempt = datetime.fromisoformat(job["ended"]) - datetime.fromisoformat(job["started"])
        overheads.append((time.perf_counter() - started - attempt.total_seconds()) * 1000)
    print(f"Queue overhead of a job: median {median(overheads):.1f} ms, most {max(overheads):.1f} ms")


def restart(server, api, triple):
    """From the start of the process, with a client that keeps trying to connect."""

    def work():
        server.start()
        eventually(lambda: server.check_alive() or _listens(server.port))
        ask(api, "/kg/main", triple)

    seconds = []
    for _ in range(5):
        server.terminate()
        seconds.append(timed(work))
    print(f"Restart to first prediction: median {median(seconds):.2f} s, most {max(seconds):.2f} s")


def command_line(file, triple, folder):
    question = ["--head", triple[0], "--relation", triple[1]]
    for title, arguments in {
        "--help": ["--help"],
        "predict FILE": ["predict", file, *question],
        "embed FILE -o FOLDER": ["embed", file, "-o", folder / "embedded"],
        "predict FOLDER": ["predict", folder / "embedded", *question],
    }.items():
        started = time.perf_counter()
        subprocess.run([KGSERVE, *arguments], check=True, stdout=subprocess.DEVNULL, env=environment())
        print(f"kgserve {title}: {time.perf_counter() - started:.2f} s")


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds grail/fb237_v4_ind/train.txt")
    parser.add_argument("--requests", type=int, default=5000)
    arguments = parser.parse_args()
    file = arguments.data / "grail/fb237_v4_ind/train.txt"
    triples = [line.split("\t") for line in file.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Server(folder / "server.log") as server, server.client() as api:
            print(f"Start to ready, with an empty store: {timed(server.wait_until_ready):.1f} s")
            first_prediction(api, file, triples)
            over_http(server, triples, folder, arguments.requests)
            queue_overhead(api)
            growth(api, triples)
            restart(server, api, triples[0])
        command_line(file, triples[0], folder)


if __name__ == "__main__":
    main()
