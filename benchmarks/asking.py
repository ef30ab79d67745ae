"""Questions in words: accuracy in this process, and speed through HTTP, the client and the command line."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import orjson
import polars as pl
from scipy.sparse import csc_array

from benchmarks.common import embedded, header, median_seconds, parse_arguments, row
from benchmarks.retrieval import path_of
from kgserve import Client
from kgserve.examples import AnsweredQuestion, WordedQuestion
from kgserve.files import read_graph
from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.teaching import teach
from model.retrieval.multihop import RolePath, answer_query
from model.retrieval.retriever import Retriever
from model.text.words import terms
from service.asking import ask
from service.schemas.asking import AskOptions
from tests.support.processes import Server, environment

HOPS, FACTS, EXAMPLES_A_HOP = (1, 2, 3), 50, 333
ROOT = Path(__file__).parents[1]


def metaqa_questions(corpus, split, hops, count):
    frame = pl.read_ndjson(corpus.folder / f"metaqa/{hops}hop_{split}.jsonl.gz").sample(
        count, shuffle=True, seed=0
    )
    return frame.with_columns(pl.col("question").str.replace_all(r"[\[\]]", "")).to_dicts()


def metaqa_examples(corpus, count=EXAMPLES_A_HOP):
    chosen = (each for hops in HOPS for each in metaqa_questions(corpus, "dev", hops, count))
    return [{"question": each["question"], "answers": each["answers"]} for each in chosen]


def retriever_of(graph, labels=None):
    return Retriever(
        LabelledGraph.align(graph if isinstance(graph, Graph) else Graph.from_frame(graph), labels)
    )


def taught(retriever, examples, predictor=None):
    examples = [AnsweredQuestion(question=each["question"], answers=each["answers"]) for each in examples]
    return Asker(retriever, predictor, teach(retriever, examples)[0])


def measure(asker, questions, max_facts=0):
    """Hits@1, and how often an answer is among the facts."""
    found = []
    for each in questions:
        reply = ask(asker, WordedQuestion(question=each["question"]), AskOptions(k=1, max_facts=max_facts))
        held = {fact[end] for fact in reply["facts"] for end in ("head", "tail")}
        best = {answer["entity"] for answer in reply["answers"]}
        found.append([not entities.isdisjoint(each["answers"]) for entities in (best, held)])
    return np.mean(found, axis=0).tolist()


def breadth_first(frame):
    """The first facts around the topic, which it is given."""
    around = defaultdict(list)
    for fact in frame.rows():
        around[fact[0]].append(fact)
        around[fact[2]].append(fact)

    def retrieve(question):
        queue, facts = [question["topic"]], {}
        for fact in (fact for entity in queue for fact in around[entity]):
            facts[fact] = None
            queue += [end for end in fact[::2] if end not in queue]
            if len(facts) == FACTS:
                break
        return facts

    return retrieve


def bm25(frame, k1=1.2, b=0.75):
    """The facts whose stemmed words best match the question's."""
    counts = (
        terms(frame.select(pl.concat_str(pl.all(), separator=" ")).to_series()).group_by("text", "term").len()
    )
    count, length, holders = pl.col("len"), pl.col("len").sum().over("text"), pl.len().over("term")
    rarity = (1 + (len(frame) - holders + 0.5) / (holders + 0.5)).log()
    weight = rarity * count * (k1 + 1) / (count + k1 * (1 - b + b * length * len(frame) / count.sum()))
    column = {term: at for at, term in enumerate(counts["term"].unique())}
    places = counts["text"].to_numpy(), counts["term"].replace_strict(column).to_numpy()
    matrix, facts = csc_array((counts.select(weight).to_series().to_numpy(), places)), frame.rows()

    def retrieve(question):
        columns = [
            column[term] for term in terms(pl.Series([question["question"]]))["term"] if term in column
        ]
        return [facts[at] for at in np.argpartition(-matrix[:, columns].sum(axis=1), FACTS)[:FACTS]]

    return retrieve


def metaqa(corpus, counts=(9947, 3000, 3000)):
    """All the test questions of one hop, and samples of the others."""
    frame = corpus.read("metaqa/kb.tsv.gz")
    retriever = retriever_of(frame)
    tests = [metaqa_questions(corpus, "test", *each) for each in zip(HOPS, counts, strict=True)]
    header("MetaQA", "1 hop", "2 hops", "3 hops")
    row("An answer among 50 facts, untaught", *(measure(Asker(retriever), each, FACTS)[1] for each in tests))
    for name, retrieve in {"Breadth-first search": breadth_first(frame), "BM25": bm25(frame)}.items():
        found = [
            [any(end in each["answers"] for fact in retrieve(each) for end in fact[::2]) for each in test]
            for test in tests
        ]
        row(name, *(float(np.mean(each)) for each in found))
    row("Hits@1, untaught", *(measure(Asker(retriever), each)[0] for each in tests))
    asker = taught(retriever, metaqa_examples(corpus))
    row("Hits@1 after 999 examples", *(measure(asker, each)[0] for each in tests))


def roles_of(graph, steps):
    return [2 * graph.relations.index(step.removeprefix("^")) + step.startswith("^") for step in steps]


def half(corpus, count=1000):
    graph = Graph.from_frame(corpus.read("metaqa/kb.tsv.gz").sample(fraction=0.5, seed=0))
    tests = [metaqa_questions(corpus, "test", hops, count) for hops in HOPS]

    def given_the_path(question):
        start = graph.entities.find(question["topic"])
        paths = [RolePath(start, roles_of(graph, path_of(question)["relations"]))]
        answers = [] if start is None else answer_query(done.predictor, paths, k=1)
        return any(graph.entities[each.entity] in question["answers"] for each in answers)

    with embedded(graph) as done:
        header(f"Half of MetaQA, Hits@1, {count:,} questions each", "1 hop", "2 hops", "3 hops")
        asker = taught(retriever_of(graph), metaqa_examples(corpus), done.predictor)
        row("Taught on that half", *(measure(asker, each)[0] for each in tests))
        row(
            "/query, given the topic and path",
            *(float(np.mean(list(map(given_the_path, each)))) for each in tests),
        )


def curve(corpus, count=500):
    """Also draws ask-examples.svg in the working directory."""
    retriever, sizes = retriever_of(corpus.read("metaqa/kb.tsv.gz")), (0, 9, 30, 99, 300, 999)
    tests, hits = [metaqa_questions(corpus, "test", hops, count) for hops in HOPS], []
    header("Examples", "1 hop", "2 hops", "3 hops")
    for size in sizes:
        asker = taught(retriever, metaqa_examples(corpus, size // 3)) if size else Asker(retriever)
        hits.append([measure(asker, each)[0] for each in tests])
        row(size, *hits[-1])
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(5.5, 3), layout="constrained")
    axes.plot(list(map(str, sizes)), hits, marker="o", label=["1 hop", "2 hops", "3 hops"])
    axes.set(xlabel="Examples taught", ylabel="Hits@1 on MetaQA")
    axes.legend()
    figure.savefig("ask-examples.svg", metadata={"Date": None})


def pathquestion(corpus):
    header("PathQuestion, Hits@1", "Examples", "Test questions", "Untaught", "Taught")
    for name, facts in {"PQ-2H": "2H-kb", "PQ-3H": "3H-kb", "PQL-2H": "PQL2-KB", "PQL-3H": "PQL3-KB"}.items():
        table = pl.read_csv(
            corpus.folder / f"pathquestion/{name}.tsv.gz", separator="\t", has_header=False, quote_char=None
        )
        questions = [
            {"question": text, "answers": answers.removeprefix(path.split("#")[-1])[1:-2].split("/")}
            for text, answers, path in table.rows()
        ]
        order, tenth = np.random.default_rng(0).permutation(len(questions)), len(questions) // 10
        test, examples = [questions[at] for at in order[:tenth]], [questions[at] for at in order[2 * tenth :]]
        retriever = retriever_of(corpus.read(f"pathquestion/{facts}.tsv.gz"))
        row(
            name,
            len(examples),
            tenth,
            *(measure(each, test)[0] for each in (Asker(retriever), taught(retriever, examples))),
        )


def linking(corpus, count=1000):
    asker, random = Asker(retriever_of(corpus.read("metaqa/kb.tsv.gz"))), np.random.default_rng(0)
    questions = [each for hops in HOPS for each in metaqa_questions(corpus, "test", hops, count)]

    def dropped(topic):
        letters = [at for at, letter in enumerate(topic) if letter.isalpha()]
        return topic[: (at := random.choice(letters))] + topic[at + 1 :] if len(letters) >= 10 else None

    header("MetaQA's topics", "Questions", "The first topic is right", "Other words are a topic too")
    for name, change in {
        "As written": str,
        "In lower case": str.lower,
        "One letter dropped": dropped,
    }.items():
        found = []
        for each in questions:
            if written := change(each["topic"]):
                question = WordedQuestion(question=each["question"].replace(each["topic"], written))
                topics = ask(asker, question, AskOptions(k=1, max_facts=0))["topics"]
                right = bool(topics) and topics[0]["entity"] == each["topic"]
                found.append((right, len({topic["mention"] for topic in topics}) > 1))
        row(name, len(found), *np.mean(found, axis=0).tolist())


def others(corpus):
    """The questions of questions.tsv, which a language model wrote. Those without paths have no answer."""
    files = (corpus.folder / f"codex-text/{name}.tsv.gz" for name in ("codex-s-entities", "relations"))
    options = {
        "separator": "\t",
        "has_header": False,
        "quote_char": None,
        "new_columns": ["name", "label", "description"],
    }
    retrievers = {
        "bikes": retriever_of(read_graph(ROOT / "examples/bike_parts.tsv")[0]),
        "umls": retriever_of(corpus.read("umls/train.tsv")),
        "codex": retriever_of(
            corpus.read("codex/codex-s/train.tsv"), pl.concat(pl.read_csv(each, **options) for each in files)
        ),
    }
    header(
        "Untaught", "Questions", "Hits@1", "An answer among 50 facts", "Unanswerable", "Of those, under 0.3"
    )
    for (name,), table in pl.read_csv(ROOT / "benchmarks/questions.tsv", separator="\t").group_by(
        "graph", maintain_order=True
    ):
        asker = Asker(retrievers[name])
        stated = [
            {"question": text, "answers": ends_of(asker.retriever, paths)}
            for _, text, paths in table.drop_nulls().rows()
        ]
        stated = [each for each in stated if each["answers"]]
        replies = [
            ask(asker, WordedQuestion(question=text), AskOptions())
            for text in table.filter(pl.col("paths").is_null())["question"]
        ]
        low = sum(all(answer["probability"] < 0.3 for answer in reply["answers"]) for reply in replies)
        row(name, len(stated), *measure(asker, stated, FACTS), len(replies), low)


def ends_of(retriever, paths):
    """Of paths such as `Europe:^P30 & NATO:^P463`."""
    graph, ends = retriever.graph.graph, []
    for start, steps in (path.split(":") for path in paths.split(" & ")):
        reached = starts = (
            ((retriever.titles == start) | (graph.entities.series == start)).arg_true().to_numpy()
        )
        for role in roles_of(graph, steps.split()):
            near, relation, far = graph.triples.T[:: -1 if role & 1 else 1]
            reached = np.setdiff1d(far[(relation == role >> 1) & np.isin(near, reached)], starts)
        ends.append(set(graph.entities.take(reached)))
    return set.intersection(*ends)


def speed(corpus):
    frame, examples = corpus.read("metaqa/kb.tsv.gz"), metaqa_examples(corpus)
    questions = [each for hops in HOPS for each in metaqa_questions(corpus, "test", hops, 200)]
    texts = [each["question"] for each in questions]

    def each_ms(answer, items=texts):
        waiting = itertools.cycle(items)
        return f"{1000 * median_seconds(lambda: answer(next(waiting)), len(items)):.2f} ms"

    def once(work):
        start = time.perf_counter()
        work()
        return f"{time.perf_counter() - start:.2f} s"

    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "server.log")) as server:
        client, api = Client(server.wait_until_ready().url), server.client()

        def post(text, id="films"):
            return api.post(f"/kg/{id}/ask", json={"question": text}).raise_for_status()

        def command(*arguments):
            program = [Path(sys.executable).with_name("kgserve"), *arguments]
            subprocess.run(program, cwd=folder, env=environment(), check=True, capture_output=True)

        client.upload("films", frame)
        client.embed("films", epochs=0, model="general")
        header("MetaQA", "Time")
        row("HTTP, untaught, median", each_ms(post))
        client.teach("films", examples[:9])  # a worker's first job of the kind loads its kernels
        row("Teaching 999 examples", once(lambda: client.teach("films", examples)))
        row("HTTP, taught, median", each_ms(post))
        row("Client, median", each_ms(lambda text: client.ask("films", text)))
        row(f"Client, {len(texts)} in a batch", once(lambda: client.ask_many("films", texts)))
        row("Breadth-first search in process, median", each_ms(breadth_first(frame), questions))
        row("BM25 in process, median", each_ms(bm25(frame), questions))
        frame.write_csv(Path(folder, "films.csv"))
        Path(folder, "examples.json").write_bytes(orjson.dumps(examples))
        row("kgserve ask", once(lambda: command("ask", "films.csv", texts[0])))
        row(
            "kgserve teach",
            once(lambda: command("teach", "films.csv", "examples.json", "-o", "films.safetensors")),
        )

        header(
            "Entities, all linked to one hub",
            "First question",
            "About the hub",
            "Through it, with a typo",
            "Search",
        )
        names = frame["head"].unique().sort()
        for size in (10_000, 1_000_000):
            first, second = (
                names.gather(np.arange(size) % len(names)),
                names.gather(np.arange(size) // 101 % len(names)),
            )
            items = (first + " " + second).alias("head")
            client.upload(
                "hub", items.to_frame().with_columns(relation=pl.lit("category"), tail=pl.lit("Zorb"))
            )
            same = [
                f"What has the same category as {item[:4] + item[5:]}?" for item in items.sample(100, seed=0)
            ]
            row(
                f"{size:,}",
                once(lambda: post("Zorb", "hub")),
                each_ms(lambda text: post(text, "hub"), ["What is in the category Zorb?"] * 100),
                each_ms(lambda text: post(text, "hub"), same),
                each_ms(
                    lambda text: client.entities("hub", text, limit=10), items.sample(10, seed=0).to_list()
                ),
            )


def main():
    parts = {part.__name__: part for part in (metaqa, half, curve, pathquestion, linking, others, speed)}
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
