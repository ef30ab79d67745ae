"""Through the client: many small graphs embedded, and vectors fetched. Each stands beside a peer."""

import random
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
import torch

from benchmarks.common import header, median_seconds, parse_arguments, row
from kgserve import Client
from kgserve.graph import Graph
from kgserve.limits import DEFAULT_LIMITS
from kgserve.packing import unpack
from model.bundled import bundled_models
from model.graph.adjacency import build_adjacency
from model.graph.hashing import hash_names
from model.morse.batches import embed_batch
from model.morse.weights import Weights
from service.batches import GraphBatch
from tests.support.dgl_reference import DglMorsE
from tests.support.processes import Kgserve, Process, Redis, Server, eventually, free_port

MODEL = "conceptnet"
GRAPHS, TRIPLES, NAMES = 1000, 200, 1000
BARE_SERVER = """
import sys, fastapi, uvicorn
app, content = fastapi.FastAPI(), open("reply", "rb").read()
@app.post("/bare")
async def bare(request: fastapi.Request):
    await request.body()
    return fastapi.Response(content)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
"""


def cut_graphs(graph):
    """Connected pieces, each grown by a random triple of a random entity that it already has."""
    adjacency = build_adjacency(graph.triples, len(graph.entities), len(graph.relations))
    edge_start, neighbour = adjacency.group_start[adjacency.node_start].tolist(), adjacency.neighbour
    roles, draw, pieces = np.repeat(adjacency.role, adjacency.group_sizes()), random.Random(0), []
    while len(pieces) < GRAPHS:
        reached, triples = [draw.randrange(len(graph.entities))], set()
        for _ in range(5 * TRIPLES):
            node = draw.choice(reached)
            edge = draw.randrange(edge_start[node], edge_start[node + 1])
            other, (relation, backwards) = int(neighbour[edge]), divmod(int(roles[edge]), 2)
            triples.add((other, relation, node) if backwards else (node, relation, other))
            reached.append(other)
            if len(triples) == TRIPLES:
                pieces.append(graph.to_frame(np.array(sorted(triples))).rows())
                break
    return pieces


def cpu_seconds():
    """Of this process and all that it has started."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def report(name, embed, repeats):
    results, before = embed(), cpu_seconds()
    seconds = median_seconds(embed, repeats)
    row(name, round(GRAPHS / seconds), (cpu_seconds() - before) / (repeats + 1))
    return results


def embed_in_process(graphs, served):
    """The forward pass alone, with names indexed beforehand. DGL leaves out the identity part."""
    weights, ours, peers = Weights.load(bundled_models()[MODEL]), [], []
    for start in range(0, len(graphs), 100):
        batch = GraphBatch.of([list(map(list, each)) for each in graphs[start : start + 100]], DEFAULT_LIMITS)
        own, hashes = weights.for_relations(batch.relations.to_list()), hash_names(batch.entities)
        ours.append(partial(embed_batch, own, batch.triples, hashes[batch.node_entity], batch.node_start))
        peers.append(partial(DglMorsE(own), batch.triples, len(batch.node_entity)))
    for name, passes in {
        "ours": ours,
        "DGL": peers,
        "DGL, edges sorted by type": [partial(peer, presorted=True) for peer in peers],
    }.items():
        with torch.inference_mode():
            results = report(
                f"forward pass alone: {name}", lambda passes=passes: [run() for run in passes], 2
            )
        first = np.asarray(results[0])[: len(served)]
        np.testing.assert_allclose(first, served[:, : first.shape[1]], atol=1e-3)


def embed_through(client, graphs, queue):
    return report(f"`embed_graphs`, {queue}", lambda: client.embed_graphs(MODEL, graphs), 5)


def fetch_vectors(client, server, graphs, folder):
    client.upload("main", [triple for graph in graphs[:100] for triple in graph])
    client.embed("main", model=MODEL, epochs=0)
    names = random.Random(0).sample(client.vectors("main").names, NAMES)
    path, body, port = "/kg/main/embeddings", {"entities": names}, free_port()
    with server.client() as http:
        (folder / "reply").write_bytes(http.post(f"{path}?format=safetensors", json=body).content)

        def from_bare_route():
            with suppress(httpx.ConnectError):
                return unpack(http.post(f"http://127.0.0.1:{port}/bare", json=body).content)[1]["vectors"]

        ways = {
            "`Client.vectors`": lambda: client.vectors("main", names).vectors,
            "JSON through httpx": lambda: np.float32(http.post(path, json=body).json()["vectors"]),
            "a bare FastAPI route that returns the same bytes": from_bare_route,
        }
        with Process([sys.executable, "-c", BARE_SERVER, str(port)], folder / "bare.log") as bare:
            eventually(lambda: bare.check_alive() or from_bare_route() is not None)
            header(f"{NAMES:,} vectors by name", "Median ms")
            for name, fetch in ways.items():
                np.testing.assert_array_equal(fetch(), from_bare_route())
                row(name, 1000 * median_seconds(fetch, 50 if "JSON" in name else 300))


def main():
    corpus, parts = parse_arguments(__doc__, "vectors", "embed", "redis")
    graphs = cut_graphs(Graph.from_frame(corpus.read("conceptnet-union17/triples.tsv.gz")))
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)

        def start(log, **settings):
            server = stack.enter_context(Server(folder / log, **settings)).wait_until_ready()
            return server, stack.enter_context(Client(server.url, key="", progress=False, trust_env=False))

        if {"vectors", "embed"} & set(parts):
            server, client = start("server.log")
        if "vectors" in parts:
            fetch_vectors(client, server, graphs, folder)
        if {"embed", "redis"} & set(parts):
            entities = np.mean([len({name for h, _, t in graph for name in (h, t)}) for graph in graphs])
            header(
                f"{GRAPHS:,} graphs of {TRIPLES} triples and {entities:.0f} entities",
                "Graphs a second",
                "CPU seconds",
            )
        if "embed" in parts:
            embed_in_process(graphs, embed_through(client, graphs, "queue in the process")[0].vectors)
        if "redis" in parts:
            stack.close()
            redis = stack.enter_context(Redis(folder / "redis.log")).url
            worker = stack.enter_context(Kgserve("worker", folder / "worker.log", redis=redis))
            _, client = start("gateway.log", redis=redis)
            worker.wait_until_ready()
            embed_through(client, graphs, "Redis and a worker")


if __name__ == "__main__":
    main()
