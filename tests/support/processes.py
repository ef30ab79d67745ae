"""Real kgserve and Redis processes on loopback, for the service's benchmarks and tests."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import redis

KGSERVE = str(Path(sys.executable).with_name("kgserve"))
# The first start ever compiles the kernels.
START_SECONDS = 600


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    started = time.monotonic()
    while not (value := condition()):
        if time.monotonic() > started + seconds:
            raise TimeoutError(f"Not true within {seconds} s: {condition.__code__}")
        time.sleep(min(0.2, 0.01 + (time.monotonic() - started) / 100))
    return value


def environment(**settings):
    """Ours without the user's own store, queue and credentials. Lower-case names are kgserve's settings."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("KGSERVE_", "AWS_"))
    }
    return inherited | {
        name if name.isupper() else f"KGSERVE_{name.upper()}": str(value) for name, value in settings.items()
    }


def s3_credentials(endpoint):
    """With these, the S3 client looks nowhere but at a server on loopback."""
    return {
        "AWS_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }


def families(count=30, seed=0):
    """A graph with rules to find: children live with a parent, and a parent's parent is a grandparent."""
    towns, triples = random.Random(seed), []
    for family in range(count):
        elder, parent, first, second = (f"{role}{family}" for role in ("elder", "parent", "ann", "bob"))
        town = f"town{towns.randrange(8)}"
        triples += [(elder, "parent_of", parent), (first, "sibling_of", second)]
        for child in (first, second):
            triples += [(parent, "parent_of", child), (elder, "grandparent_of", child)]
        triples += [(person, "lives_in", town) for person in (parent, first, second)]
    return triples


def as_tsv(triples):
    return "".join("\t".join(triple) + "\n" for triple in [("head", "relation", "tail"), *triples])


class Process:
    """A program that can be killed and started again, with its output in `log`."""

    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = command, log, env
        self.start()

    def start(self):
        with self.log.open("ab") as output:
            self._logged_before = output.tell()
            self.popen = subprocess.Popen(
                self.command,
                stdout=output,
                stderr=output,
                stdin=subprocess.DEVNULL,
                env=self.env,
                cwd=self.log.parent,
            )

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def terminate(self):
        self.signal(signal.SIGTERM)
        return self.popen.wait(60)

    def check_alive(self):
        if self.popen.poll() is not None:
            raise RuntimeError(f"{self.command[:2]} exited:\n{self.log.read_text()[-4000:]}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


class Kgserve(Process):
    """`kgserve worker`, or through `Server`, `kgserve serve`."""

    def __init__(self, command, log, *, program=(KGSERVE,), **settings):
        super().__init__([*program, command], log, environment(**settings))

    def events(self, *names, ever=False, **fields):
        """What it has logged since its last start, or `ever`."""
        with self.log.open("rb") as log:
            log.seek(0 if ever else self._logged_before)
            lines = log.read().split(b"\n")[:-1]
        marks, events = [f'"event":"{name}"'.encode() for name in names], []
        for line in lines:
            if any(mark in line for mark in marks):
                # A full disk cuts lines short.
                with suppress(ValueError):
                    events.append(json.loads(line))
        return [event for event in events if fields.items() <= event.items()]

    def is_busy(self, **fields):
        events = self.events("job started", "job ended", "job postponed", **fields)
        return bool(events) and events[-1]["event"] == "job started"

    def child(self, lane):
        """The pid of the lane's compute process, once it is warm."""

        def warm():
            self.check_alive()
            events = self.events("compute process ready", "compute process died", lane=lane)
            return events and events[-1].get("pid")

        return eventually(warm, START_SECONDS)

    def wait_until_ready(self):
        eventually(lambda: self.check_alive() or self.events("ready"), START_SECONDS)
        return self


class Server(Kgserve):
    def __init__(self, log, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__("serve", log, port=self.port, **settings)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=630, trust_env=False)


class Redis(Process):
    """Keeps nothing across a restart."""

    password = "loopback-only"

    def __init__(self, log, *more):
        port = free_port()
        self.url = f"redis://:{self.password}@127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", self.password]
        super().__init__(["redis-server", *options, *more], log)

    def start(self):
        super().start()
        eventually(lambda: self.check_alive() or self._answers())

    def send(self, *command):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*command)

    def flush(self):
        self.send("FLUSHALL")

    def evict_streams(self):
        assert self.send("DEL", "kgserve:short:stream", "kgserve:long:stream")

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False
