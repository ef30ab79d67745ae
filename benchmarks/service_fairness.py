"""One tenant's questions beside another's heavy load: python -m benchmarks.service_fairness"""

import argparse
import asyncio
import multiprocessing
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import orjson
import psutil

from tests.support.clients import finish, latencies, p99, predict_targets, request
from tests.support.processes import Server, as_tsv, families

PAIR, TAIL = {"head": "e1", "tail": "e2"}, {"head": "e1", "relation": "r1"}
# Each is some connections, and the request that each sends again and again.
LOADS = {
    "8 relation questions at k=1000": (8, "/kg/wide/predict?head=e1&tail=e2&k=1000", None),
    "4 batches of 1,024 relation questions at k=200": (
        4,
        "/kg/wide/predict",
        {"queries": [PAIR] * 1024, "k": 200},
    ),
    "4 batches of 1,024 questions at k=4096": (4, "/kg/wide/predict", {"queries": [TAIL] * 1024, "k": 4096}),
    "8 explained questions at k=1000": (8, "/kg/wide/predict?head=e1&relation=r1&k=1000&explain=true", None),
    "64 single questions": (64, "/kg/wide/predict?head=e1&relation=r1", None),
}


def wide_graph():
    draw = random.Random(0)
    return [
        (
            f"e{i % 5000}",
            f"r{i % 1000}" if i < 5000 else f"r{draw.randrange(1000)}",
            f"e{draw.randrange(5000)}",
        )
        for i in range(10_000)
    ]


def press(port, connections, message, seconds):
    """Replies are read and dropped. A connection is used once, so that their length need not be parsed."""

    async def client():
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(message)
            while await reader.read(2**20):
                pass
            writer.close()

    async def all_clients():
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*(client() for _ in range(connections)))

    asyncio.run(all_clients())


def ask_for(server, seconds):
    questions, taken, end = predict_targets("/kg/kin", families(), 50), [], time.monotonic() + seconds
    while time.monotonic() < end:
        taken += latencies(server.port, questions, key="light")
    return taken


def measure(server, seconds):
    gateway = psutil.Process(server.popen.pid)
    ask_for(server, 0.5)
    idle = ask_for(server, seconds)
    print("| Beside | Median, ms | p99, ms | Times the idle p99 | Gateway, MB | CPU s in the second after |")
    print("|---|---|---|---|---|---|")
    print(f"| Nothing | {median(idle):.2f} | {p99(idle):.2f} | 1 | {gateway.memory_info().rss / 1e6:.0f} | |")
    for name, (connections, target, body) in LOADS.items():
        message = request(target, "heavy", body and orjson.dumps(body), close=True)
        load = multiprocessing.Process(target=press, args=(server.port, connections, message, seconds + 1))
        load.start()
        time.sleep(0.5)
        taken, memory = ask_for(server, seconds), gateway.memory_info().rss
        load.join()
        time.sleep(0.3)
        before = sum(gateway.cpu_times()[:2])
        time.sleep(1)
        figures = (
            f"{median(taken):.2f} | {p99(taken):.2f} | {p99(taken) / p99(idle):.1f} | {memory / 1e6:.0f}"
        )
        print(f"| {name} | {figures} | {sum(gateway.cpu_times()[:2]) - before:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each load")
    seconds = parser.parse_args().seconds
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "server.log", api_keys="light:light,heavy:heavy") as server,
    ):
        server.wait_until_ready()
        for key, graph, triples in (("light", "/kg/kin", families()), ("heavy", "/kg/wide", wide_graph())):
            with server.client(key) as api:
                api.put(graph, content=as_tsv(triples)).raise_for_status()
                finish(api, f"{graph}/embed", epochs=0)
        measure(server, seconds)


if __name__ == "__main__":
    main()
