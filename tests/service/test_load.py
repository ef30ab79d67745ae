"""Large batches, over HTTP."""

import socket

import orjson
import psutil

from tests.support.processes import eventually

QUESTION = {"head": "ann0", "relation": "lives_in"}


def test_a_long_reply_is_streamed_and_reads_like_a_short_one(api, embedded):
    short, long = (
        api.post(f"{embedded}/predict", json={"queries": [QUESTION, {}] * count, "k": 4096})
        for count in (1, 200)
    )
    assert "content-length" in short.headers
    assert long.headers["transfer-encoding"] == "chunked"
    assert long.json() == short.json() | {"results": short.json()["results"] * 200}


def test_a_batch_stops_when_its_caller_leaves(server, embedded):
    pair = {"head": "ann0", "tail": "bob0"}
    body = orjson.dumps({"queries": [pair] * 1024, "k": 9, "explain": True})
    head = f"POST {embedded}/predict HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: left\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        began = sum(psutil.Process(server.popen.pid).cpu_times()[:2])
        eventually(lambda: sum(psutil.Process(server.popen.pid).cpu_times()[:2]) > began + 0.03)
    (logged,) = eventually(lambda: server.events("request", request_id="left"))
    assert logged["status"] == 0
