import socket

import pytest

from kgserve import Client
from kgserve.errors import Unavailable


def test_this_machine_is_reached_without_the_environments_proxy(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        proxy = f"http://127.0.0.1:{silent_proxy.getsockname()[1]}"
        for name, value in {"http_proxy": proxy, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        for url in (server.url, f"http://localhost:{server.port}"):
            with Client(url, timeout=5, retries=0) as client:
                assert client.info().tenant == "default"
        with Client(server.url, proxy=proxy, timeout=0.2, retries=0) as client, pytest.raises(Unavailable):
            client.info()
