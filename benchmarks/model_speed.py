"""The models in process: the forward pass beside DGL, training steps, queries, the whole job, and scale."""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch

from benchmarks.common import HETIONET, embedded, header, load_split, median_seconds, parse_arguments, row
from kgserve.graph import Graph
from model.bundled.corpus import BENCHMARKS
from model.embed.job import warm_up
from model.graph.adjacency import build_adjacency
from model.graph.indexed import IndexedGraph
from model.learning.devices import resolve_device
from model.morse.architecture import Architecture
from model.morse.messages import Messages
from model.morse.network import MorsE
from model.morse.tasks import walk_tasks
from model.morse.trainer import Trainer
from model.morse.weights import Weights

GRAPHS = {
    "fb237_v4_ind": BENCHMARKS["fb237_v4"][0],
    "CoDEx-M": BENCHMARKS["codex-m"][0],
    "hetionet-part": HETIONET,
}
JOB_GRAPHS = GRAPHS | {"DBP-5L, English": "dbp5l/kg/en-train.tsv", "MetaQA": "metaqa/kb.tsv.gz"}


def untrained(graph):
    return Weights.untrained(Architecture.of("paper")).for_relations(graph.relations.series.to_list())


@torch.inference_mode()
def forward(corpus):
    """Width 32, 3 layers, 4 bases, from indexed triples. DGL gets the faster of its two ways."""
    from tests.support.dgl_reference import DglMorsE

    devices = sorted({"cpu", resolve_device("auto")})
    header("Graph", "DGL, ms", *(f"kgserve on {device}, ms" for device in devices), "Times faster on cpu")
    for name, file in GRAPHS.items():
        graph = Graph.from_frame(corpus.read(file))
        indexed, weights = IndexedGraph.of(graph), untrained(graph)
        repeats = max(3, 400_000 // len(graph.triples))

        def ours(network, device, graph=indexed):
            adjacency = build_adjacency(graph.triples, graph.num_entities, graph.num_relations)
            return network(Messages(adjacency, device), graph.entity_hashes).entities.cpu()

        reference = partial(DglMorsE(weights), indexed.triples, indexed.num_entities)
        torch.testing.assert_close(ours(MorsE(weights), "cpu"), reference(), rtol=1e-3, atol=1e-3)
        theirs = min(median_seconds(partial(reference, presorted=way), repeats) for way in (False, True))
        times = [median_seconds(partial(ours, MorsE(weights).to(d), d), 3 * repeats) for d in devices]
        row(name, *(f"{1000 * seconds:.1f}" for seconds in (theirs, *times)), f"{theirs / times[0]:.1f}")


def step(corpus):
    graph, device, random = corpus.source("fb237_v1"), resolve_device("auto"), np.random.default_rng(0)
    indexed = IndexedGraph.of(graph)
    trainer = Trainer(untrained(graph), device)

    def one_step():
        trainer.step(walk_tasks(indexed, random), 0.01)
        trainer.network.roles[0, 0].item()  # A card has only queued the step.

    seconds = median_seconds(one_step, 40)
    print(f"A meta-training step of 64 tasks on fb237_v1, sampling included, on {device}: {seconds:.3f} s")


def measure_job(make_graph):
    """In a process of its own, so that peak memory is this job's. `getrusage` would count its parent's too."""
    graph = make_graph()
    warm_up(resolve_device("auto"))
    with embedded(graph, text=False) as result:
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20
        asked = graph.triples[np.random.default_rng(0).integers(len(graph.triples), size=400)].tolist()

        def mean_ms(questions):
            start = time.perf_counter()
            for question in questions:
                result.predictor.predict(*question, k=10)
            return f"{1000 * (time.perf_counter() - start) / len(questions):.2f}"

        entity = mean_ms([each for h, r, t in asked for each in ((h, r, None), (None, r, t))])
        relation = mean_ms([(head, None, tail) for head, _, tail in asked[:50]])
    job = f"{result.seconds:.1f}", f"{peak:.2f}", result.summary.quality.best.mrr
    return f"{len(graph.triples):,}", *job, entity, relation


def jobs(makers):
    header(
        "Graph", "Triples", "Embed, s", "Peak, GB", "Hold-out MRR", "A question, ms", "For the relation, ms"
    )
    for name, make_graph in makers.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            row(name, *pool.submit(measure_job, make_graph).result())


def read_graph(corpus, file):
    return Graph.from_frame(corpus.read(file))


def generated(size):
    """A tenth as many entities as triples and 100 relations; tails follow a power law, so there are large hubs."""
    random, entities = np.random.default_rng(0), size // 10
    relations = (100 * random.random(size) ** 2).astype(int)
    tails = (entities * random.random(size) ** 6).astype(int) + relations % 10
    columns = {"head": random.integers(entities, size=size), "relation": relations, "tail": tails}
    return Graph.from_frame(pl.DataFrame(columns).cast(pl.String))


def growth(corpus):
    graph, hidden = load_split(corpus, "fb237_v4")
    added = hidden.to_frame().sample(len(graph.triples) // 100, seed=0)
    grown = Graph.from_frame(pl.concat([graph.to_frame(), added]))
    warm_up(resolve_device("auto"))
    with embedded(graph) as old, embedded(grown, previous=old.folder) as new:
        before, after = (
            old.served.entities,
            new.served.entities[grown.entities.find_all(graph.entities.series)],
        )
        cosines = (before * after).sum(1) / np.linalg.norm(before, axis=1) / np.linalg.norm(after, axis=1)
    print(
        f"After 1% more facts in fb237_v4_ind: embedded in {new.seconds:.2f} s; cosine to the old vectors, "
        f"median {np.median(cosines):.4f}, first percentile {np.quantile(cosines, 0.01):.3f}"
    )


def main():
    parts = {
        "forward": forward,
        "step": step,
        "jobs": lambda corpus: jobs(
            {name: partial(read_graph, corpus, file) for name, file in JOB_GRAPHS.items()}
        ),
        "growth": growth,
        "scale": lambda _: jobs(
            {f"generated {size:,}": partial(generated, size) for size in (10**5, 10**6, 10**7)}
        ),
    }
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
