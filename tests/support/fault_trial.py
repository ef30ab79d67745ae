"""One seeded fault on a cluster of real processes, under load, and the checks that follow it."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.cluster import BASE, FAULTS, STEADY, Cluster
from tests.support.processes import as_tsv, eventually

BASE_ENTITIES = len({name for head, _, tail in BASE for name in (head, tail)})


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
        self.refused, self.over = [], threading.Event()

    def run(self):
        draw = random.Random(self.seed)
        self.cluster.clients[0].put(self.grown, content=as_tsv(BASE)).raise_for_status()
        actions = [self.patch, self.patch, self.upload, self.embed, self.churn, self.churn, self.read]
        with ThreadPoolExecutor(len(actions)) as pool:
            threads = [pool.submit(self.repeat, action, number) for number, action in enumerate(actions)]
            try:
                time.sleep(draw.uniform(0.1, 1.5))
                self.fault(self.cluster, draw)
                time.sleep(0.5)
            finally:
                self.over.set()
        for thread in threads:
            thread.result()
        self.cluster.wait_until_ready()
        self.check_jobs()
        self.check_graphs()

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
            assert self.fault in (Cluster.kill_gateway, Cluster.stop_gateway), (method, path)
            reply = None
        if reply is None or (reply.status_code == 503 and method != "GET"):
            self.refused.append(path)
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
            again = api.post(f"{self.grown}/embed?wait=0", headers={"idempotency-key": key})
            self.jobs[again.raise_for_status().json()["id"]] = self.grown
        self.jobs |= self.cluster.jobs
        self.cluster.jobs.clear()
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
        assert sorted(snapshots) == sorted(published), "Each job must have published once."
        for snapshot in snapshots:
            _check_vectors(other.get(f"{self.grown}/embeddings?snapshot={snapshot}").json())

    def check_graphs(self):
        api = self.cluster.clients[0]
        grown = api.get(f"{self.grown}/triples").json()
        names = _whole_pairs(grown["triples"])
        assert names >= set(self.patches), "A change was lost."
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
    assert triples == {*BASE, *(triple for name in names for triple in pair(name))}, "Saw half a change."
    return names


def _check_vectors(reply):
    assert len(reply["entities"]) == len(reply["vectors"]) == BASE_ENTITIES + reply["version"] - 1, reply[
        "version"
    ]
