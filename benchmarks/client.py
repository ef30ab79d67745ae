"""Through the client: many small graphs embedded, and vectors fetched. Each stands beside a peer."""

import random
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import numpy as np
import torch

from benchmarks.common import header, median_seconds, parse_arguments, row
from benchmarks.dgl_reference import DglMorsE
from benchmarks.service_processes import Kgserve, Process, Redis, Server, eventually, free_port
from kgserve import Client
from kgserve.graph import Graph
from kgserve.limits import DEFAULT_LIMITS
from kgserve.packing import unpack
from model.adjacency import build_adjacency
from model.bundled import bundled_models
from model.morse.weights import Weights
from service.batches import GraphBatch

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


def embed_on_dgl(graphs, served):
    """The peer has the easier task: no HTTP, names indexed beforehand, and no identity part."""
    weights, parts = Weights.load(bundled_models()[MODEL]), []
    for start in range(0, len(graphs), 100):
        batch = GraphBatch.of(
            [list(map(list, graph)) for graph in graphs[start : start + 100]], DEFAULT_LIMITS
        )
        network = DglMorsE(weights.for_relations(batch.relations.to_list()))
        parts.append((network, batch.triples, len(batch.node_entity)))
    for presorted in (False, True):

        @torch.inference_mode()
        def embed(presorted=presorted):
            return [network(triples, nodes, presorted=presorted) for network, triples, nodes in parts]

        first = embed()[0].numpy()[: len(served)]
        np.testing.assert_allclose(first, served[:, : first.shape[1]], atol=1e-3)
        name = f"the structure part on DGL, in process{', edges sorted by type' * presorted}"
        row(name, round(len(graphs) / median_seconds(embed, 2)))


def embed_through(client, graphs, queue):
    results = client.embed_graphs(MODEL, graphs)
    seconds = median_seconds(lambda: client.embed_graphs(MODEL, graphs), 5)
    row(f"`embed_graphs`, {queue}", round(len(graphs) / seconds))
    return results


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
            header(f"{GRAPHS:,} graphs of {TRIPLES} triples and {entities:.0f} entities", "Graphs a second")
        if "embed" in parts:
            embed_on_dgl(graphs, embed_through(client, graphs, "queue in the process")[0].vectors)
        if "redis" in parts:
            stack.close()
            redis = stack.enter_context(Redis(folder / "redis.log")).url
            worker = stack.enter_context(Kgserve("worker", folder / "worker.log", redis=redis))
            _, client = start("gateway.log", redis=redis)
            worker.wait_until_ready()
            embed_through(client, graphs, "Redis and a worker")


if __name__ == "__main__":
    main()
