"""Every route and command, through each interface, on graphs of awkward shapes and three sizes."""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from benchmarks.common import header, median_seconds, row
from benchmarks.shapes import SHAPES
from kgserve import Client
from tests.support.processes import KGSERVE, Server, environment

SIZES = (300, 10_000, 100_000)
INTERFACES = ("HTTP", "client", "command")


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def often(work):
    return median_seconds(work, 5)


def call(api, method, path, body=None, *, file=None, **params):
    content = file.read_bytes() if file else None if body is None else orjson.dumps(body)
    response = api.request(method, path, content=content, params=params).raise_for_status()
    is_json = response.content and response.headers.get("content-type") == "application/json"
    return orjson.loads(response.content) if is_json else response.content


def job(api, path, body=None):
    ended = call(api, "POST", path, body, wait=600)
    if ended["status"] != "succeeded":
        raise RuntimeError(ended)
    return ended


def command(folder, *arguments):
    subprocess.run([KGSERVE, *arguments], cwd=folder, env=environment(), check=True, capture_output=True)


def steps(api, client, folder, frame):
    """Each step's name, how it is timed, and its work through each interface that has it."""
    graph, young, test, labels = (folder / f"{name}.tsv" for name in ("graph", "young", "test", "labels"))
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    frame[100:].write_csv(graph, separator="\t")
    frame[:100].write_csv(test, separator="\t")
    frame[100:].sample(fraction=0.4, seed=0).write_csv(young, separator="\t")
    facts = frame[100:200].rows()
    names, (head, relation, tail) = [fact[0] for fact in facts], facts[0]
    heads = frame["head"].unique()
    pl.DataFrame({"name": heads, "label": "The " + heads, "type": "Thing"}).write_csv(labels, separator="\t")
    busiest, its_relation = frame[100:].group_by("tail", "relation").len().sort("len", "tail").row(-1)[:2]
    questions = [{"head": head, "relation": relation} for head, relation, _ in facts]
    paths = [{"start": head, "relations": [relation, f"^{relation}", facts[1][1]]}]
    items = [{"question_entities": [head, busiest], "answer_text": tail} for head, _, tail in facts]
    worded = [
        {"question": f"What is the {relation} of {head}?", "answers": [tail]}
        for head, relation, tail in facts
    ]
    pieces = [frame[start : start + 30].rows() for start in range(0, 150, 15)]
    get, post, put = (partial(call, api, method) for method in ("GET", "POST", "PUT"))
    run, more = partial(command, folder), iter(range(10**6))
    for id, file in (("young", young), ("test", test)):
        put(f"/kg/{id}", file=file)

    def long(name, *works):
        """On the largest graphs a job goes through HTTP alone: the others add the same, whatever its length."""
        return name, once, *works[: 1 if len(frame) > 2 * SIZES[1] else None]

    yield "Upload", often, partial(put, "/kg/g", file=graph), partial(client.upload, "g", graph)
    yield "Labels", often, partial(put, "/kg/g/labels", file=labels), partial(client.label, "g", labels)
    embed = (partial(job, api, "/kg/g/embed"), partial(client.embed, "g", refit=True))
    yield long("Embed", *embed)
    yield "Embed", once, None, None, partial(run, "embed", graph, "-o", "embedded")
    for name, question in {
        "Predict": {"head": head, "relation": relation},
        "Predict at the busiest entity, explained": {
            "relation": its_relation,
            "tail": busiest,
            "explain": True,
        },
        "Predict a relation": {"head": head, "tail": tail},
    }.items():
        options = [f"--{key}" + f"={value}" * (value is not True) for key, value in question.items()]
        yield name, often, partial(get, "/kg/g/predict", **question), partial(client.predict, "g", **question)
        yield name, once, None, None, partial(run, "predict", "embedded", *options)
    quick = {
        "Predict 100": (
            partial(post, "/kg/g/predict", {"queries": questions}),
            partial(client.predict_many, "g", questions),
        ),
        "Score 100": (partial(post, "/kg/g/score", {"triples": facts}), partial(client.score, "g", facts)),
        "Similar": (partial(get, "/kg/g/similar", entity=head), partial(client.similar, "g", head)),
        "Similar to a text": (
            partial(post, "/kg/g/similar", {"text": f"The {head}"}),
            partial(client.similar, "g", text=f"The {head}"),
        ),
        "Ask in words": (
            partial(post, "/kg/g/ask", {"question": worded[0]["question"]}),
            partial(client.ask, "g", worded[0]["question"]),
            partial(run, "ask", "embedded", worded[0]["question"]),
        ),
        "Look up 100, preview the file, and quality": (
            lambda: (
                post("/kg/g/lookup", {"entities": names}),
                post("/preview", file=graph),
                get("/kg/g/quality"),
            ),
        ),
        "Query of three hops": (
            partial(post, "/kg/g/query", {"paths": paths}),
            partial(client.query, "g", paths),
        ),
        "100 subgraphs": (
            partial(post, "/kg/g/subgraphs", {"items": items}),
            partial(client.subgraphs, "g", items),
        ),
        "100 vectors": (
            partial(post, "/kg/g/embeddings", {"entities": names}),
            partial(client.vectors, "g", names),
        ),
        "All vectors": (partial(get, "/kg/g/embeddings", format="npz"), partial(client.vectors, "g")),
        "10 small graphs": (
            partial(post, "/embed", {"model": "general", "graphs": pieces}),
            partial(client.embed_graphs, "general", pieces),
        ),
        "Search": (partial(get, "/kg/g/entities", q="e1"), partial(client.entities, "g", "e1", limit=100)),
        "All triples": (partial(get, "/kg/g/triples", format="tsv"), partial(client.triples, "g")),
        "Map": (partial(get, "/kg/g/map"), partial(client.map, "g")),
        "Relations, and sample questions": (
            lambda: (get("/kg/g/relations"), get("/kg/g/questions", entity=head)),
            lambda: (client.relations("g"), client.questions("g", head)),
        ),
        "Six listings and summaries": (
            lambda: [
                get(path)
                for path in ("/kg", "/kg/g", "/kg/g/snapshots", "/jobs", "/models", "/models/general")
            ],
            lambda: [
                client.graphs(),
                client.graph("g"),
                client.snapshots("g"),
                client.jobs(),
                client.models(),
                client.model("general"),
            ],
        ),
        "Four status routes": (lambda: [get(path) for path in ("/health", "/ready", "/info", "/metrics")],),
    }
    for name, works in quick.items():
        yield name, often, *works
    summary = client.snapshots("g")[0]
    pin, weights = f"/kg/g/snapshots/{summary.snapshot}/pin", folder / "weights.safetensors"
    yield (
        "Pin and unpin",
        often,
        lambda: (put(pin), call(api, "DELETE", pin)),
        lambda: (client.pin("g", summary.snapshot), client.unpin("g", summary.snapshot)),
    )
    yield (
        "Copy a model's weights",
        often,
        lambda: (
            weights.write_bytes(get(f"/models/{summary.model}/weights")),
            put("/models/copy/weights", file=weights),
        ),
        lambda: client.upload_weights("copy", client.save_weights(summary.model, weights)),
    )
    yield long(
        "Complete", partial(job, api, "/kg/g/complete", {"k": 100}), partial(client.complete, "g", k=100)
    )
    yield long(
        "Anomalies", partial(job, api, "/kg/g/anomalies", {"k": 100}), partial(client.anomalies, "g", k=100)
    )
    survey = client.jobs(limit=1)[0].id
    yield (
        "A job's links",
        often,
        partial(get, f"/jobs/{survey}/links", format="xlsx"),
        partial(client.links, survey),
    )
    yield (
        "Evaluate 100 facts",
        once,
        partial(job, api, "/kg/g/evaluate", {"test": "test"}),
        partial(client.evaluate, "g", "test"),
        partial(run, "evaluate", "embedded", test),
    )
    yield (
        "Teach 100 examples",
        once,
        partial(job, api, "/kg/g/teach", {"examples": worded}),
        partial(client.teach, "g", worded),
    )
    yield long(
        "Align with 40% of it",
        partial(job, api, "/align", {"graphs": ["young", "g"]}),
        partial(client.align, "young", "g"),
        partial(run, "align", young, graph, "-o", "pairs.tsv"),
    )
    yield long(
        "Train 50 steps",
        partial(job, api, "/models", {"id": "one", "sources": ["g"], "steps": 50}),
        partial(client.train, "two", ["g"], steps=50),
        partial(run, "train", graph, "-o", "three.safetensors", "--steps=50"),
    )
    yield long(
        "Transfer to 40% of it",
        partial(job, api, "/transfer", {"target": "young", "sources": ["g"]}),
        partial(client.transfer, "young", ["g"]),
        partial(run, "transfer", young, graph, "-o", "completed.tsv"),
    )
    yield (
        "Add a fact and embed again",
        often,
        lambda: (call(api, "PATCH", "/kg/g", {"add": [[f"new{next(more)}", relation, tail]]}), embed[0]()),
        lambda: (client.change("g", add=[(f"new{next(more)}", relation, tail)]), client.embed("g")),
    )
    yield "Delete", once, partial(call, api, "DELETE", "/kg/g"), partial(client.delete, "young")
    for model in client.models():
        if model.origin == "user":
            client.delete_model(model.id)


def show(seconds):
    return f"{seconds:.1f} s" if seconds >= 0.95 else f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    arguments = parser.parse_args()
    times = defaultdict(lambda: defaultdict(dict))
    with tempfile.TemporaryDirectory() as name, Server(Path(name, "server.log")) as server:
        api, client = server.wait_until_ready().client(), Client(server.url)
        for size in arguments.sizes:
            for shape in arguments.shapes:
                folder = Path(tempfile.mkdtemp(dir=name))
                for step, timer, *works in steps(
                    api, client, folder, SHAPES[shape](size, np.random.default_rng(0))
                ):
                    for interface, work in zip(INTERFACES, works, strict=False):
                        if work:
                            times[step][size, interface][shape] = seconds = timer(work)
                            print(f"{size:,} {shape}, {step}, {interface}: {show(seconds)}", flush=True)

    columns = [(size, interface) for size in arguments.sizes for interface in INTERFACES]
    header("Slowest shape", *(f"{size:,}: {interface}" for size, interface in columns), "Last is")
    for step, cells in times.items():
        largest = cells[arguments.sizes[-1], "HTTP"]
        slowest = (show(max(cells[column].values())) if cells[column] else "" for column in columns)
        row(step, *slowest, max(largest, key=largest.get).replace("_", " "))


if __name__ == "__main__":
    main()
