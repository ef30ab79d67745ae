"""The deployment files agree with the program. No container is started."""

import asyncio
import re
from pathlib import Path

import pytest
import redis as redis_client
import yaml
from pydantic import SecretStr
from typer.main import get_command

from kgserve.cli.main import app
from kgserve.queue import Queue
from kgserve.settings import Settings
from kgserve.store.records import LANES, JobRecord

ROOT = Path(__file__).parents[2]
FILES = [ROOT / "docker-compose.yml", ROOT / "deploy/Dockerfile", *(ROOT / "deploy/kubernetes").iterdir()]


def manifests(name):
    return list(yaml.safe_load_all((ROOT / "deploy/kubernetes" / name).read_text()))


def test_every_variable_is_a_setting_and_every_setting_is_documented():
    used = {name.lower() for file in FILES for name in re.findall(r"KGSERVE_(\w+)", file.read_text())}
    documented = set(re.findall(r"`KGSERVE_(\w+)`", (ROOT / "docs/deployment.md").read_text()))
    assert used < set(Settings.model_fields) == {name.lower() for name in documented}


def test_every_command_parses():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    commands = [service["command"] for service in services.values() if "build" in service]
    for name in ("gateway.yaml", "worker.yaml"):
        commands.append(manifests(name)[0]["spec"]["template"]["spec"]["containers"][0]["args"])
    assert len(commands) == 5
    for name, *arguments in commands:
        get_command(app).commands[name].make_context(name, arguments)


@pytest.mark.parametrize("lane", LANES)
def test_autoscaling_watches_the_list_that_holds_a_lanes_jobs(redis, lane):
    async def enqueue_twice():
        async with Queue(SecretStr(redis.url)) as queue:
            for _ in range(2):
                await queue.add(JobRecord(id="j", tenant="t", kind="embed", lane=lane, options={}, graphs=()))

    asyncio.run(enqueue_twice())
    lists = [
        trigger["metadata"]["listName"] for trigger in manifests("autoscaling.yaml")[0]["spec"]["triggers"]
    ]
    with redis_client.Redis.from_url(redis.url) as client:
        assert [client.llen(name) for name in lists] == [int(each == lane) for each in LANES]
