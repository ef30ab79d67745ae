"""What S3 servers do on a bad day, played by a small one on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kgserve.errors import InvalidInput, Unavailable
from kgserve.store import Store, bucket
from tests.support.processes import s3_credentials

SILENCE = 0.4


class Handler(BaseHTTPRequestHandler):
    """Each of `server.faults` strikes one request: a status, `stall`, `lost reply` or `slow`."""

    def do_PUT(self):
        objects, fault = self.server.objects, self.next_fault()
        if fault == "slow":
            parts = []
            for _ in range(8):
                time.sleep(SILENCE / 4)
                parts.append(self.rfile.read(int(self.headers["content-length"]) // 8))
            body = b"".join(parts)
        else:
            body = self.rfile.read(int(self.headers["content-length"]))
        if isinstance(fault, int):
            return self.reply(fault)
        if self.path in objects and self.headers["if-none-match"] and self.server.conditional:
            return self.reply(412)
        if fault != "stall":
            objects[self.path] = body
        return self.stall() if fault in ("stall", "lost reply") else self.reply(200)

    def do_GET(self):
        if self.path in self.server.objects and self.next_fault() == "stall":
            return self.stall()
        found = self.server.objects.get(self.path)
        return self.reply(404) if found is None else self.reply(200, found)

    def next_fault(self):
        return self.server.faults.pop(0) if self.server.faults else None

    def stall(self):
        time.sleep(2 * SILENCE)

    def reply(self, status, body=b""):
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", '"1"')
            self.send_header("Last-Modified", self.date_time_string())
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def s3(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.objects, server.faults, server.conditional = {}, [], True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name, value in s3_credentials(f"http://127.0.0.1:{server.server_port}").items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(bucket, "_SILENCE_SECONDS", SILENCE)
        yield server
        server.shutdown()


@pytest.fixture
def blobs(s3):
    blobs = Store("s3://bucket").blobs
    blobs.probe()
    return blobs


@pytest.mark.parametrize("faults", [[409, 409], ["stall"], ["lost reply"]], ids=str)
def test_a_create_that_nobody_else_won_is_sent_again(s3, blobs, faults):
    s3.faults = faults
    assert blobs.create("key", b"mine")
    assert not blobs.create("key", b"theirs")
    assert s3.objects["/bucket/key"] == b"mine"


def test_endless_conflicts_are_not_taken_for_a_rival(s3, blobs, monkeypatch):
    monkeypatch.setattr(bucket, "_FIRST_PAUSE_SECONDS", 0)
    s3.faults = [409] * 100
    with pytest.raises(Unavailable, match="conflicting"):
        blobs.create("key", b"mine")


def test_a_stalled_read_or_write_is_sent_again(s3, blobs):
    s3.faults = ["stall", None, "stall"]
    blobs.write("key", b"mine")
    assert blobs.read("key") == b"mine"


def test_slow_down_is_waited_out(s3, monkeypatch):
    monkeypatch.setattr(bucket, "_SILENCE_SECONDS", 30)
    s3.faults = [503] * 4
    assert Store("s3://bucket").blobs.create("key", b"mine")


def test_a_slow_upload_that_makes_progress_goes_through(s3, blobs):
    s3.faults = ["slow"]
    blobs.write("key", bytes(2**20))
    assert len(s3.objects["/bucket/key"]) == 2**20


def test_a_server_that_ignores_if_none_match_is_refused(s3):
    s3.conditional = False
    blobs = Store("s3://bucket").blobs
    with pytest.raises(InvalidInput, match="If-None-Match"):
        blobs.probe()
    with pytest.raises(Unavailable, match="If-None-Match"):
        blobs.create("key", b"mine")
    assert "/bucket/key" not in s3.objects
