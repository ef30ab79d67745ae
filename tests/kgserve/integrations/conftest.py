import os

import pytest

from kgserve import Client

# Before the libraries load: none may send traces anywhere.
for _name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
    os.environ[_name] = "false"
os.environ["OTEL_SDK_DISABLED"] = "true"


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, key="", trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def kin(embedded):
    return embedded.removeprefix("/kg/")
