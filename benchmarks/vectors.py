"""The served vectors as features for a linear classifier, as a graph grows, and what they cost."""

import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from benchmarks.common import embedded, header, load_split, median_seconds, parse_arguments, row
from benchmarks.model_speed import GRAPHS, generated, read_graph
from benchmarks.vector_peers import PEERS
from benchmarks.vector_tasks import NODE_CLASSES, few_examples, film_facts, load
from kgserve import Client
from kgserve.graph import Graph
from kgserve.labels import Labels
from model.bundled import GENERAL, bundled_models
from model.embed.framing import write_served
from model.embed.job import warm_up
from model.graph.indexed import IndexedGraph
from model.morse.network import compute_vectors
from model.morse.weights import Weights
from model.predictor.evaluation import evaluate
from model.predictor.vector_tables import VectorTables
from model.vectors.frame import DEFAULT_WIDTH
from model.vectors.layout import MapLayout
from model.vectors.projection import project
from tests.support.processes import KGSERVE, Server


def timed(work, *arguments):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def added_parts(graph, morse, labels):
    """What the job does for the served vectors once it has MorsE's, and its CPU and wall seconds."""
    indexed = IndexedGraph.of(graph)
    assert indexed.adjacency  # the job has built it by then
    with tempfile.TemporaryDirectory() as folder:
        cpu, wall = time.process_time(), time.perf_counter()
        write_served(Path(folder), morse, indexed, Labels.align(graph.entities, labels), width=DEFAULT_WIDTH)
        return time.process_time() - cpu, time.perf_counter() - wall


def features(corpus):
    accuracies, seconds, titles, added = defaultdict(list), defaultdict(float), [], 0
    for name in (*NODE_CLASSES, "films", "aifb"):
        graph, labels, tasks = load(corpus, name)
        titles += [task.title for task in tasks]
        start = time.process_time()
        with embedded(graph, labels=labels) as result:
            spent, snapshot = time.process_time() - start, result.predictor.snapshot
            morse = VectorTables(snapshot.architecture, snapshot.tables.vectors, snapshot.tables.role_vectors)
            added += added_parts(graph, morse, labels)[0]
            made = {"kgserve": (result.served.entities, spent), "Its MorsE part": (morse.entities, 0)}
            for method, (vectors, spent) in (made | {m: timed(f, graph) for m, f in PEERS.items()}).items():
                accuracies[method] += [task.accuracy(graph, vectors) for task in tasks]
                seconds[method] += spent
    count = len(NODE_CLASSES)
    header("", *titles[:count], "Mean", *titles[count:], "CPU, s")
    for method, each in accuracies.items():
        row(method, *each[:count], np.mean(each[:count]), *each[count:], f"{seconds[method]:.1f}")
    print(f"\nCommunities and topics took {added:.1f} s of kgserve's time.")


def new_entities(corpus):
    """A tenth of the nodes come later. The classifier learns before they do, and is asked about them."""
    header("Graph", "Added later", "In a fresh embedding", "Median cosine of old vectors", "Same space")
    for name in NODE_CLASSES:
        graph, _, [task] = load(corpus, name)
        is_late = np.random.default_rng(0).random(len(graph.entities)) < 0.1
        early = Graph.from_frame(graph.to_frame(graph.triples[~is_late[graph.triples[:, ::2]].any(1)]))
        early_rows, rows = (each.entities.find_all(task.names) for each in (early, graph))
        with embedded(early) as old, embedded(graph, previous=old.folder) as grown, embedded(graph) as fresh:
            before, after, anew = (normalize(each.served.entities) for each in (old, grown, fresh))
        asked = is_late[rows]
        scores = [
            [
                task.score(examples[taught], taught, questions[asked], asked)
                for examples, questions in ((before[early_rows], after[rows]), (anew[rows], anew[rows]))
            ]
            for taught in few_examples(task.classes, early_rows >= 0)
        ]
        cosines = (before * after[graph.entities.find_all(early.entities.series)]).sum(1)
        row(name, *np.mean(scores, 0), float(np.median(cosines)), old.summary.space == grown.summary.space)


def falling_behind(corpus):
    """The vectors' MRR on the whole graph, when it was first embedded at a smaller size."""
    header("Graph", "First triples", "Kept its model", "MRR", "Of a fresh embedding's")
    for name in ("fb237_v1", "nell_v2", "WN18RR_v1"):
        graph, hidden = load_split(corpus, name)
        with embedded(graph) as fresh:
            best = evaluate(fresh.predictor, hidden, method="vectors").mrr
        for size in (300, int(0.78 * len(graph.triples))):
            first = Graph.from_frame(graph.to_frame().sample(size, seed=0))
            with embedded(first) as old, embedded(graph, previous=old.folder) as grown:
                mrr = evaluate(grown.predictor, hidden, method="vectors").mrr
                row(name, size, grown.summary.started_from == "previous", mrr, mrr / best)


def cost(corpus):
    makers = {name: partial(read_graph, corpus, file) for name, file in GRAPHS.items()}
    makers |= {f"generated {size:,}": partial(generated, size) for size in (10**5, 10**6, 10**7)}
    header("Graph", "Communities and topics: CPU, s", "Wall, s")
    for name, make_graph in makers.items():
        graph = make_graph()
        indexed = IndexedGraph.of(graph)
        weights = Weights.load(bundled_models()[GENERAL]).for_relations(graph.relations.series.to_list())
        tables = compute_vectors(weights, indexed.adjacency, indexed.entity_hashes)
        row(name, *added_parts(graph, VectorTables(weights.architecture, *tables), None))


def maps(corpus):
    """On cora: how often a point's nearest other has its class, and how well the ten nearest are kept."""
    graph, _, [task] = load(corpus, "cora")
    with embedded(graph) as result:
        vectors, degrees = result.served, result.predictor.index.adjacency.degrees()
        entities = MapLayout.of(vectors, degrees).entities
        rows = normalize(vectors.entities[entities])
    classes = task.classes[np.argsort(graph.entities.find_all(task.names))][entities]
    header("t-SNE of 2,000 vectors", "CPU, s", "Nearest is of the same class", "Trustworthiness")
    for name, lay_out in (("kgserve", project), ("scikit-learn", TSNE(random_state=0).fit_transform)):
        places, seconds = timed(lay_out, rows)
        nearest = NearestNeighbors(n_neighbors=1).fit(places).kneighbors()[1][:, 0]
        row(
            name, seconds, np.mean(classes[nearest] == classes), trustworthiness(rows, places, n_neighbors=10)
        )


def similar(corpus):
    """One question on the films, by each way in, beside scikit-learn's exact search in the same process."""
    with tempfile.TemporaryDirectory() as name, Server(Path(name, "log")) as server:
        file, folder = Path(name, "films.parquet"), Path(name, "films")
        film_facts(corpus).write_parquet(file)
        run = partial(subprocess.run, check=True, capture_output=True)
        run([KGSERVE, "embed", file, "-o", folder])
        client, api = Client(server.wait_until_ready().url), server.client()
        client.upload("films", file)
        client.embed("films")
        vectors = client.vectors("films")
        index = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors.vectors)
        questions = {"entity": "Ponyo", "vector": vectors["Ponyo"].tolist(), "text": "films about boxing"}
        header("/similar, ms", "HTTP", "Client")
        for kind, value in questions.items():
            ways = (
                partial(api.post, "/kg/films/similar", json={kind: value}),
                partial(client.similar, "films", **{kind: value}),
            )
            row(kind, *(1000 * median_seconds(way, 200) for way in ways))
        peer = median_seconds(partial(index.kneighbors, vectors["Ponyo"][None]), 50)
        command = median_seconds(partial(run, [KGSERVE, "similar", folder, "--entity", "Ponyo"]), 3)
        print(f"\nscikit-learn: {1000 * peer:.2f} ms. `kgserve similar FOLDER`: {command:.2f} s.")


def main():
    parts = {part.__name__: part for part in (features, new_entities, falling_behind, cost, maps, similar)}
    corpus, names = parse_arguments(__doc__, *parts)
    warm_up()
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
