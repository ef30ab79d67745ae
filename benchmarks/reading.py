"""How right and how fast the reader is: `python -m benchmarks.reading --data DIR`.

DIR holds `w3c-rdf-tests/rdf11-positive.tar.gz`, the positive N-Triples and Turtle cases of the W3C RDF
test suite. The large files are generated. Memory is the peak resident size of a process and its children.
"""

import argparse
import json
import socket
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from timeit import timeit

import httpx
import networkx as nx
import numpy as np
import polars as pl
import psutil
import pyoxigraph as ox

from kgserve import Client
from kgserve.errors import InvalidInput
from kgserve.files import read_graph

# The peers only parse: they neither index the names, merge repeats nor store anything.
PEERS = {
    "tsv": (
        "Polars read_csv",
        "import polars as pl",
        "pl.read_csv(path, separator='\\t', has_header=False, infer_schema=False)",
    ),
    "nt": ("pyoxigraph parse", "import pyoxigraph as ox", "sum(1 for _ in ox.parse(path=path))"),
    "graphml": ("igraph Read_GraphML", "import igraph", "igraph.Graph.Read_GraphML(path)"),
}


def check_w3c(archive: Path, folder: Path) -> bool:
    """Each case must give the links of its expected N-Triples, or be refused if it has none."""
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    outcomes: dict[str, list[str]] = {
        "same links": [],
        "refused for having no links": [],
        "only OWL scaffolding": [],
        "wrong": [],
    }
    for case in map(json.loads, (folder / "index.jsonl").read_text().splitlines()):
        path = folder / case["action"]
        # Only the evaluation cases have expected results; the others are compared with the plain parser.
        quads = ox.parse(path=folder / (case["result"] or case["action"]), base_iri=case["base"])
        expected = [[q.subject, q.predicate, q.object] for q in quads if not isinstance(q.object, ox.Literal)]
        if path.suffix == ".ttl":  # A file on disk has no address for its relative IRIs.
            path.write_bytes(f"@base <{case['base']}> .\n".encode() + path.read_bytes())
        try:
            read = [list(map(_term, row)) for row in read_graph(path)[0].to_frame().rows()]
            outcome = "same links" if _canonical(read) == _canonical(expected) else "wrong"
        except InvalidInput as error:
            outcome = (
                "refused for having no links" if not expected and "no row" in str(error).lower() else "wrong"
            )
            if expected and all("/owl#" in f"{predicate}{tail}" for _, predicate, tail in expected):
                outcome = "only OWL scaffolding" if "(owl)" in str(error) else "wrong"
        outcomes[outcome].append(case["name"])
    print(
        "W3C cases:",
        ", ".join(f"{len(names)} {outcome}" for outcome, names in outcomes.items()),
        *outcomes["wrong"],
    )
    return not outcomes["wrong"]


def _term(name: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(f"b{name.encode().hex()}") if name.startswith("_:") else ox.NamedNode(name)


def _canonical(triples: list[list[object]]) -> set[str]:
    dataset = ox.Dataset(ox.Quad(*triple) for triple in triples)  # type: ignore[arg-type]
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


def generate(path: Path, count: int) -> int:
    """Write random triples with ten for each entity, and return how many are distinct."""
    sizes = {"head": count // 10, "relation": 200, "tail": count // 10}
    generator = np.random.default_rng(0)
    numbers = pl.DataFrame({column: generator.integers(size, size=count) for column, size in sizes.items()})
    if path.suffix == ".graphml":
        graph = nx.MultiDiGraph(
            (head, tail, {"relation": f"relation_{kind}"}) for head, kind, tail in numbers.rows()
        )
        graph.add_nodes_from((node, {"label": f"Entity {node}", "type": "Thing"}) for node in list(graph))
        nx.write_graphml(graph, path)
        return numbers.n_unique()
    is_rdf = path.suffix == ".nt"
    pattern = "<http://example.org/KIND/{}>" if is_rdf else "KIND_{}"
    kinds = {"head": "entity", "relation": "relation", "tail": "entity"}
    names = {column: pl.format(pattern.replace("KIND", kind), column) for column, kind in kinds.items()}
    end = " .\n" if is_rdf else "\n"
    numbers.lazy().select(**names).sink_csv(
        path,
        include_header=False,
        separator=" " if is_rdf else "\t",
        line_terminator=end,
        quote_style="never",
    )
    return numbers.n_unique()


def peak_memory(pid: int, running: Callable[[], bool], between: Callable[[], object] = lambda: None) -> int:
    peak = 0
    while running():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            peak = max(
                peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
            )
        between()
        time.sleep(0.03)
    return peak


@contextmanager
def serve(folder: Path) -> Iterator[tuple[httpx.Client, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("kgserve"), "serve", "--port", str(port), "--data", folder]
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    if server.poll() is not None or client.get("/ready").is_success:
                        break
                time.sleep(0.2)
            if server.poll() is not None:
                log.seek(0)
                sys.exit(f"The server did not start:\n{log.read()}")
            client.get("/ready").raise_for_status()
            yield client, server.pid
        finally:
            server.terminate()


def upload(path: Path, count: int, distinct: int, folder: Path) -> None:
    with serve(folder) as (client, pid), path.open("rb") as file, ThreadPoolExecutor(1) as pool:
        waits: list[float] = []
        body = iter(lambda: file.read(2**20), b"")
        sent = pool.submit(client.put, "/kg/large", content=body, params={"filename": path.name})
        peak = peak_memory(
            pid, lambda: not sent.done(), lambda: waits.append(client.get("/health").elapsed.total_seconds())
        )
        reply = sent.result().raise_for_status()
        with Client(str(client.base_url)) as user:
            entity = client.get("/kg/large/triples?limit=1").json()["triples"][0][0]
            calls = {
                "upload": lambda: user.upload("again", path),
                "one entity's triples": lambda: user.triples("large", entity=entity),
            }
            seconds = {name: timeit(call, number=1) for name, call in calls.items()}
    if reply.json()["triples"] != distinct:
        sys.exit(f"Stored {reply.json()['triples']:,} triples of {distinct:,}.")
    show("kgserve, uploaded and stored", count, reply.elapsed.total_seconds(), peak)
    print(f"    /health meanwhile: median {np.median(waits) * 1e3:.0f} ms, slowest {max(waits) * 1e3:.0f} ms")
    print("    through the client:", ", ".join(f"{name} {each:.2f} s" for name, each in seconds.items()))


def run_peer(path: Path, count: int) -> None:
    title, setup, work = PEERS[path.suffix[1:]]
    timed = f"start = time.perf_counter(); {work}; print(time.perf_counter() - start)"
    code = f"{setup}; import sys, time; path = sys.argv[1]; {timed}"
    with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE) as peer:
        peak = peak_memory(peer.pid, lambda: peer.poll() is None)
        show(f"{title}, parsed only", count, float(peer.communicate()[0]), peak)


def show(title: str, count: int, seconds: float, peak: int) -> None:
    print(f"  {title}: {seconds:.2f} s, {count / seconds / 1e6:.2f} million triples/s, {peak / 1e9:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, the W3C cases are left out")
    parser.add_argument(
        "--tsv", type=int, default=10_000_000, help="triples in the TSV file; 0 leaves it out"
    )
    parser.add_argument(
        "--nt", type=int, default=1_000_000, help="triples in the N-Triples file; 0 leaves it out"
    )
    parser.add_argument(
        "--graphml", type=int, default=100_000, help="edges in the GraphML file; 0 leaves it out"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        right = not options.data or check_w3c(options.data / "w3c-rdf-tests/rdf11-positive.tar.gz", folder)
        for extension in PEERS:
            if count := getattr(options, extension):
                path = folder / f"large.{extension}"
                distinct = generate(path, count)
                print(f"{count:,} triples as {extension}, {path.stat().st_size / 1e6:.0f} MB")
                upload(path, count, distinct, folder / extension)
                run_peer(path, count)
    sys.exit(not right)


if __name__ == "__main__":
    main()
