import uuid

import httpx
import orjson
import pytest

from kgserve import Client


class Wire(httpx.HTTPTransport):
    """The way to the real server. Each of `faults` takes the place of one request."""

    def __init__(self, limits):
        super().__init__()
        self.limits, self.faults, self.requests = limits, [], []

    def handle_request(self, request):
        send = super().handle_request
        if request.url.path == "/info":
            info = orjson.loads(send(request).read())
            return httpx.Response(200, json=info | {"limits": info["limits"] | self.limits})
        self.requests.append(request)
        return self.faults.pop(0)(request, send) if self.faults else send(request)


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, key="", trust_env=False) as client:
        yield client


@pytest.fixture
def wired(server):
    """Makes a client and its wire, over which the server seems to have these limits."""

    def wired(retries=3, **limits):
        wire = Wire(limits)
        return Client(server.url, key="", retries=retries, transport=wire, trust_env=False), wire

    return wired


@pytest.fixture
def id():
    return f"c{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def kin(embedded):
    return embedded.removeprefix("/kg/")
