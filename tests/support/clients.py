"""HTTP clients for measuring. Most use a bare socket, as a library's own time hides the server's."""

import asyncio
import random
import re
import socket
import statistics
import time
from urllib.parse import urlencode

import httpx

_LENGTH = re.compile(rb"content-length: (\d+)")


def request(target, key=None, body=None, *, close=False):
    """The bytes of a GET or, with a body, of a POST."""
    lines = [f"{'POST' if body else 'GET'} {target} HTTP/1.1", "Host: localhost"]
    lines += [f"Authorization: Bearer {key}"] if key else []
    lines += [f"Content-Length: {len(body)}"] if body else []
    lines += ["Connection: close"] if close else []
    return "\r\n".join([*lines, "", ""]).encode() + (body or b"")


def predict_targets(graph, triples, count):
    """Head and tail questions about randomly drawn facts."""
    draw = random.Random(0)
    questions = (
        {"relation": relation} | draw.choice([{"head": head}, {"tail": tail}])
        for head, relation, tail in draw.choices(triples, k=count)
    )
    return [f"{graph}/predict?{urlencode(question)}" for question in questions]


def latencies(port, targets, key=None):
    """The milliseconds that each request takes, one after another on one connection."""
    taken = []
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for message in (request(target, key) for target in targets):
            started = time.perf_counter()
            connection.sendall(message)
            head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
            missing = _body_length(head) - len(body)
            if missing:
                connection.recv(missing, socket.MSG_WAITALL)
            taken.append((time.perf_counter() - started) * 1000)
    return taken


def httpx_latencies(port, targets):
    """The same as a Python program sees it."""
    taken = []
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        for target in targets:
            started = time.perf_counter()
            client.get(target).raise_for_status()
            taken.append((time.perf_counter() - started) * 1000)
    return taken


def throughput(port, targets, clients):
    """Requests a second, when `clients` connections share them."""
    pending = map(request, targets)

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for message in pending:
            writer.write(message)
            await reader.readexactly(_body_length(await reader.readuntil(b"\r\n\r\n")))
        writer.close()

    async def all_clients():
        await asyncio.gather(*(client() for _ in range(clients)))

    started = time.perf_counter()
    asyncio.run(all_clients())
    return len(targets) / (time.perf_counter() - started)


def p99(values):
    return statistics.quantiles(values, n=100)[-1]


def finish(api, path, **body):
    """Run a job to its end, which must be a success."""
    job = api.post(path, json=body, params={"wait": 600}).raise_for_status().json()
    if job["status"] != "succeeded":
        raise RuntimeError(job)
    return job


def _body_length(head):
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(head)
    return int(_LENGTH.search(head)[1])
