"""Seeded faults on real processes, under load: python -m benchmarks.service_faults --seeds 200

Two gateways and a worker share Redis and a folder. A seed picks the fault, its moment and the requests;
the order in which threads and processes run is left to chance. Linux only.
"""

import argparse
import os
import random
import resource
import signal
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.service_clients import finish
from benchmarks.service_processes import Kgserve, Redis, Server, as_tsv, eventually, families

BASE = families(4)
BASE_ENTITIES = len({name for head, _, tail in BASE for name in (head, tail)})
STEADY = "/kg/steady/predict?head=elder0&relation=lives_in"


class Cluster:
    """Each fault is a method, which does the harm and what an operator or a supervisor would do about it."""

    def __init__(self, stack, folder):
        self.redis = stack.enter_context(Redis(folder / "redis.log"))
        # Sweeps run all the time, so that they too meet the faults.
        settings = {
            "redis": self.redis.url,
            "keep_replaced_seconds": 4,
            "keep_snapshots": 1000,
            "drain_seconds": 0.2,
        }
        self.gateways = [
            stack.enter_context(Server(folder / f"gateway{i}.log", **settings)) for i in range(2)
        ]
        self.worker = stack.enter_context(Kgserve("worker", folder / "worker.log", **settings))
        self.clients = [stack.enter_context(gateway.client()) for gateway in self.gateways]
        self.wait_until_ready()
        self.clients[0].put("/kg/steady", content=as_tsv(BASE)).raise_for_status()
        finish(self.clients[0], "/kg/steady/embed")
        self.steady_answer = self.clients[0].get(STEADY).raise_for_status().json()

    def wait_until_ready(self):
        for process in (*self.gateways, self.worker):
            process.wait_until_ready()

    def kill_worker(self):
        self.worker.kill()
        self.worker.start()

    def stop_worker(self):
        assert self.worker.terminate() == 0
        self.worker.start()

    def kill_child(self):
        with suppress(ProcessLookupError):
            os.kill(self.worker.child("short"), signal.SIGKILL)

    def kill_gateway(self):
        self.gateways[0].kill()
        self.gateways[0].start()

    def restart_redis(self):
        self.redis.kill()
        time.sleep(1)
        self.redis.start()

    def empty_redis(self):
        self.redis.flush()

    def freeze_redis(self):
        self.redis.signal(signal.SIGSTOP)
        time.sleep(4)
        self.redis.signal(signal.SIGCONT)

    def fill_disk(self):
        """A limit on file size makes writes break off as they do on a full disk, and needs no privilege."""
        parents = [psutil.Process(process.popen.pid) for process in (*self.gateways, self.worker)]
        processes = [process for parent in parents for process in (parent, *parent.children())]
        for size, seconds in ((400, 0.7), (0, 0.7), (resource.RLIM_INFINITY, 0)):
            for process in processes:
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            time.sleep(seconds)


FAULTS = [
    Cluster.kill_worker,
    Cluster.kill_child,
    Cluster.kill_gateway,
    Cluster.restart_redis,
    Cluster.empty_redis,
    Cluster.freeze_redis,
    Cluster.fill_disk,
    Cluster.stop_worker,
]


@contextmanager
def cluster_in(folder):
    with ExitStack() as stack:
        yield Cluster(stack, folder)


def pair(name):
    """Two facts that are always written together, and bring one new entity."""
    return [(name, "lives_in", BASE[-1][2]), ("elder0", "parent_of", name)]


class Trial:
    """Requests from several threads while one fault strikes, and then the checks.

    `grown` only gains pairs of facts. `churned` is put, patched, embedded and deleted all at once.
    """

    def __init__(self, cluster, seed):
        self.cluster, self.seed, self.fault = cluster, seed, FAULTS[seed % len(FAULTS)]
        self.grown, self.churned = f"/kg/grown{seed}", f"/kg/churned{seed}"
        self.patches, self.uploads, self.jobs, self.unanswered_keys = [], [], {}, []
        self.over = threading.Event()

    def run(self):
        """The seconds from the fault until every job had ended."""
        self.cluster.clients[0].put(self.grown, content=as_tsv(BASE)).raise_for_status()
        actions = [self.patch, self.patch, self.upload, self.embed, self.churn, self.churn, self.read]
        with ThreadPoolExecutor(len(actions)) as pool:
            threads = [pool.submit(self.repeat, action, number) for number, action in enumerate(actions)]
            try:
                time.sleep(random.Random(self.seed).uniform(0.1, 1.5))
                struck = time.monotonic()
                self.fault(self.cluster)
                time.sleep(0.5)
            finally:
                self.over.set()
        for thread in threads:
            thread.result()
        self.cluster.wait_until_ready()
        self.check_jobs()
        settled = time.monotonic() - struck
        self.check_graphs()
        return settled

    def repeat(self, action, number):
        draw = random.Random(f"{self.seed} {number}")
        for step in range(100):
            if self.over.wait(draw.uniform(0, 0.1)):
                return
            action(draw, f"n{self.seed}-{number}-{step}")

    def send(self, draw, method, path, *expected, **options):
        """The reply, or None if the fault kept the request from being answered."""
        try:
            reply = draw.choice(self.cluster.clients).request(method, path, **options)
        except httpx.TransportError:
            assert self.fault is Cluster.kill_gateway, (method, path)
            return None
        if reply.status_code == 503 and method != "GET":
            return None
        assert reply.status_code in expected, (method, path, reply.status_code, reply.text)
        return reply

    def patch(self, draw, name):
        if self.send(draw, "PATCH", self.grown, 200, json={"add": pair(name)}):
            self.patches.append(name)

    def upload(self, draw, name):
        if self.send(draw, "PUT", f"/kg/{name}", 201, content=as_tsv(pair(name))):
            self.uploads.append(name)

    def embed(self, draw, name):
        if reply := self.send(
            draw, "POST", f"{self.grown}/embed?wait=0.3", 200, 202, headers={"idempotency-key": name}
        ):
            self.jobs[reply.json()["id"]] = self.grown
        else:
            self.unanswered_keys.append(name)

    def churn(self, draw, name):
        match draw.randrange(4):
            case 0:
                self.send(draw, "PUT", self.churned, 200, 201, content=as_tsv(BASE + pair(name)))
            case 1:
                self.send(draw, "PATCH", self.churned, 200, 404, json={"add": pair(name)})
            case 2:
                self.send(draw, "DELETE", self.churned, 204, 404)
            case 3:
                reply = self.send(draw, "POST", f"{self.churned}/embed?wait=0", 200, 202, 404)
                if reply and reply.is_success:
                    self.jobs[reply.json()["id"]] = self.churned

    def read(self, draw, name):
        if reply := self.send(draw, "GET", STEADY, 200):
            assert reply.json() == self.cluster.steady_answer
        for graph, *expected in ((self.grown, 200), (self.churned, 200, 404)):
            if (reply := self.send(draw, "GET", f"{graph}/triples", *expected)) and reply.is_success:
                _whole_pairs(reply.json()["triples"])
        if (reply := self.send(draw, "GET", f"{self.grown}/embeddings", 200, 409)) and reply.is_success:
            _check_vectors(reply.json())

    def check_jobs(self):
        api, other = self.cluster.clients
        for key in self.unanswered_keys:
            self.jobs[api.post(f"{self.grown}/embed", headers={"idempotency-key": key}).json()["id"]] = (
                self.grown
            )
        published = []
        for id, graph in self.jobs.items():
            job = api.get(f"/jobs/{id}?wait=120").json()
            assert job == other.get(f"/jobs/{id}").json()
            if job["status"] == "succeeded":
                published += [job["result"]["snapshot"]] * (graph == self.grown)
            else:
                assert job["status"] == "failed", job
                assert (graph, job["error"]["code"]) == (self.churned, "not_found"), job
        eventually(lambda: not api.get("/jobs?unfinished=true").json()["jobs"], 120)
        snapshots = [
            snapshot["snapshot"] for snapshot in api.get(f"{self.grown}/snapshots").json()["snapshots"]
        ]
        assert sorted(snapshots) == sorted(published)
        for snapshot in snapshots:
            _check_vectors(other.get(f"{self.grown}/embeddings?snapshot={snapshot}").json())

    def check_graphs(self):
        api = self.cluster.clients[0]
        grown = api.get(f"{self.grown}/triples").json()
        names = _whole_pairs(grown["triples"])
        assert names >= set(self.patches)
        assert grown["version"] == len(names) + 1
        for name in self.uploads:
            assert set(map(tuple, api.get(f"/kg/{name}/triples").json()["triples"])) == set(pair(name))
        for graph in api.get("/kg?limit=1000").json()["graphs"]:
            if graph["id"] != "steady":
                api.delete(f"/kg/{graph['id']}").raise_for_status()


def _whole_pairs(triples):
    """The names that a graph has beyond the base, each of which must have both of its facts."""
    triples = set(map(tuple, triples))
    names = {name for head, _, tail in triples - set(BASE) for name in (head, tail) if name.startswith("n")}
    assert triples == {*BASE, *(triple for name in names for triple in pair(name))}
    return names


def _check_vectors(reply):
    assert len(reply["entities"]) == len(reply["vectors"]) == BASE_ENTITIES + reply["version"] - 1, reply[
        "version"
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    settled, writes, jobs = defaultdict(list), 0, 0
    with tempfile.TemporaryDirectory() as folder, cluster_in(Path(folder)) as cluster:
        for seed in range(arguments.first, arguments.first + arguments.seeds):
            trial = Trial(cluster, seed)
            print(f"seed {seed}: {trial.fault.__name__}", flush=True)
            settled[trial.fault.__name__].append(trial.run())
            writes, jobs = writes + len(trial.patches) + len(trial.uploads), jobs + len(trial.jobs)
    print(
        f"{arguments.seeds} faults: all {writes} acknowledged writes were kept; all {jobs} jobs ended once."
    )
    for name, seconds in settled.items():
        print(
            f"{name}: every job had ended after {median(seconds):.1f} s (median), {max(seconds):.1f} s (most)"
        )


if __name__ == "__main__":
    main()
