"""Through the client: subgraphs of ConceptNet for CommonsenseQA, and MetaQA's multi-hop questions."""

import tempfile
import time
from collections import Counter, defaultdict
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import header, median_seconds, parse_arguments, row
from kgserve import Client, Problem
from tests.support.processes import Server

# The relation that leads from a film to each kind of thing in a question's `qtype`.
FROM_FILM = {
    "actor": "starred_actors",
    "director": "directed_by",
    "writer": "written_by",
    "genre": "has_genre",
    "year": "release_year",
    "language": "in_language",
    "tag": "has_tags",
    "tags": "has_tags",
    "imdbrating": "has_imdb_rating",
    "imdbvotes": "has_imdb_votes",
}


def with_sets(frame):
    """The peer: two-hop retrieval in this process on Python sets, given the linked entities, with no vectors."""
    neighbours, edges = defaultdict(set), defaultdict(lambda: defaultdict(list))
    for head, relation, tail in frame.rows():
        neighbours[head].add(tail)
        neighbours[tail].add(head)
        edges[head][tail].append(relation)

    def retrieve(topics):
        bridges = Counter(node for a, b in combinations(topics, 2) for node in neighbours[a] & neighbours[b])
        nodes = set(list(dict.fromkeys([*topics, *(node for node, _ in bridges.most_common())]))[:200])
        return [(h, r, t) for h in nodes for t in edges[h].keys() & nodes for r in edges[h][t]]

    return retrieve


def subgraphs(client, corpus):
    frame = corpus.read("conceptnet-union17/triples.tsv.gz")
    client.upload("conceptnet", frame)
    client.embed("conceptnet", model="conceptnet", epochs=0)
    questions = pl.read_ndjson(corpus.folder / "commonsenseqa/dev_rand_split.jsonl.gz")["question"].to_list()
    items = [
        {"question_text": question["stem"], "answer_text": choice["text"]}
        for question in questions
        for choice in question["choices"]
    ]
    client.subgraphs("conceptnet", items[:5])  # the first call indexes the names
    header("Subgraphs from text", "Mean nodes", "Mean edges", "A second", "One question's five, ms")
    for hops in (4, 3, 2):
        start = time.perf_counter()
        found = client.subgraphs("conceptnet", items, hops=hops)
        seconds = time.perf_counter() - start
        fives = (items[first : first + 5] for first in range(0, len(items), 5))
        each = median_seconds(
            lambda hops=hops, fives=fives: client.subgraphs("conceptnet", next(fives), hops=hops), 100
        )
        sizes = np.mean([(len(one.entities), len(one.edge_type)) for one in found], axis=0)
        row(
            f"{hops} hops",
            *(f"{size:.0f}" for size in sizes),
            f"{len(items) / seconds:,.0f}",
            f"{1000 * each:.1f}",
        )
    topics, retrieve = [one.entities[: (one.node_type < 2).sum()] for one in found], with_sets(frame)
    seconds = median_seconds(lambda: [retrieve(each) for each in topics], 3)
    row("2 hops on Python sets", "", "", f"{len(items) / seconds:,.0f}", "")
    print(
        f"\nChoices that link to no entity: {np.mean([not (one.node_type == 1).any() for one in found]):.1%}"
    )


def path_of(question):
    kinds = question["qtype"].split("_to_")
    relations = [FROM_FILM[to] if at == "movie" else f"^{FROM_FILM[at]}" for at, to in pairwise(kinds)]
    return {"start": question["topic"], "relations": relations}


def traversals(frame, questions):
    """Hits@1 of plain traversal with a random proven answer, and with the most popular one where there is none."""
    ends, popular = defaultdict(set), defaultdict(Counter)
    for head, relation, tail in frame.rows():
        for start, step, end in ((head, relation, tail), (tail, f"^{relation}", head)):
            ends[start, step].add(end)
            popular[step][end] += 1
    known = {start for start, _ in ends}
    favourite = {step: counts.most_common(1)[0][0] for step, counts in popular.items()}
    hits = []
    for question in questions:
        start, relations = path_of(question).values()
        reached = {start}
        for step in relations:
            reached = {end for node in reached for end in ends.get((node, step), ())} - {start}
        plain = len(reached & set(question["answers"])) / max(len(reached), 1)
        hits.append((plain, plain if reached else start in known and favourite[step] in question["answers"]))
    return np.mean(hits, axis=0).tolist()


def metaqa(client, corpus):
    whole = corpus.read("metaqa/kb.tsv.gz")
    header(
        "MetaQA test, Hits@1", "Hops", "kgserve", "Traversal", "With most-popular fallback", "ms a question"
    )
    for name, frame in {"whole": whole, "half": whole.sample(fraction=0.5, seed=0)}.items():
        client.upload(name, frame)
        client.embed(name)
        for hops in (1, 2, 3):
            questions = pl.read_ndjson(corpus.folder / f"metaqa/{hops}hop_test.jsonl.gz").to_dicts()
            start = time.perf_counter()
            results = client.query_many(name, [[path_of(question)] for question in questions], k=1)
            each = 1000 * (time.perf_counter() - start) / len(questions)
            hits = [
                not isinstance(answers, Problem)
                and bool(answers)
                and answers[0].entity in question["answers"]
                for answers, question in zip(results, questions, strict=True)
            ]
            row(name, hops, float(np.mean(hits)), *traversals(frame, questions), f"{each:.2f}")


def main():
    parts = {"subgraphs": subgraphs, "metaqa": metaqa}
    corpus, names = parse_arguments(__doc__, *parts)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "server.log")) as server:
        client = Client(server.wait_until_ready().url)
        for name in names:
            parts[name](client, corpus)


if __name__ == "__main__":
    main()
