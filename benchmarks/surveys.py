"""Drug repurposing on Hetionet beside ranking by popularity, and planted anomalies."""

import time
from dataclasses import replace

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.common import HETIONET, embedded, films, header, load_split, parse_arguments, row
from kgserve.graph import Graph, canonical
from model.predictor.evaluation import evaluate
from model.predictor.surveys.missing import complete
from model.predictor.surveys.suspects import anomalies
from tests.support.worlds import planted_errors


def popularity_mrr(kept, hidden, num_entities):
    """Filtered, from both ends, ranking by how often an entity has answered the relation. Ties take their mean rank."""
    true, ranks = np.concatenate([kept, hidden]), []
    for anchor, answer in ((0, 2), (2, 0)):
        counts = np.bincount(kept[:, answer], minlength=num_entities)
        for link in hidden:
            rivals = np.delete(counts, true[true[:, anchor] == link[anchor], answer])
            ranks.append(
                1 + (rivals > counts[link[answer]]).sum() + (rivals == counts[link[answer]]).sum() / 2
            )
    return float(np.mean(1 / np.array(ranks)))


def treatments(corpus):
    whole = Graph.from_frame(corpus.read(HETIONET))
    treats = whole.relations.index("CtD")
    is_treats = whole.triples[:, 1] == treats
    is_hidden = is_treats & (np.random.default_rng(0).random(len(is_treats)) < 0.2)
    graph, hidden = (
        Graph.from_frame(whole.to_frame(whole.triples[~is_hidden])),
        whole.to_frame(whole.triples[is_hidden]),
    )
    with embedded(graph) as result:
        mrr = evaluate(result.predictor, Graph.from_frame(hidden))
        start = time.perf_counter()
        links = complete(result.predictor, k=500, relations=np.array([treats])).links
        seconds = time.perf_counter() - start
    popular = popularity_mrr(
        whole.triples[is_treats & ~is_hidden], whole.triples[is_hidden], len(whole.entities)
    )
    found = set(graph.to_frame(links.triples).rows()) & set(hidden.rows())
    header(
        "Hidden CtD links",
        "MRR",
        "By popularity",
        "Among the 500 best missing links",
        "Expected",
        "Completion, s",
    )
    row(len(hidden), mrr.mrr, popular, len(found), f"{links.probability.sum():.0f}", f"{seconds:.1f}")


def with_wrong_links(graph, true, random):
    """2% more links, each joining a head and a tail that its relation has elsewhere."""
    wrong = set()
    while len(wrong) < len(graph.triples) // 50:
        head, relation, _ = random.choice(graph.triples).tolist()
        link = (head, relation, int(random.choice(graph.triples[graph.triples[:, 1] == relation, 2])))
        if link not in true and link[2] != head:
            wrong.add(link)
    return replace(graph, triples=canonical(np.concatenate([graph.triples, list(wrong)]))), wrong


def planted(corpus):
    graph, hidden = load_split(corpus, "fb237_v4")
    true = set(map(tuple, np.concatenate([graph.triples, graph.find_triples(hidden.to_frame())]).tolist()))
    graph, wrong = with_wrong_links(graph, true, np.random.default_rng(0))
    with embedded(graph) as result:
        start = time.perf_counter()
        links = anomalies(result.predictor, k=len(graph.triples)).links
    is_wrong = np.array([tuple(link) in wrong for link in links.triples.tolist()])
    pairs = mannwhitneyu(links.score[~is_wrong], links.score[is_wrong]).statistic
    header("Wrong links in fb237_v4_ind", "AUC", "Wrong among the 100 least supported", "Job, s")
    auc = float(pairs / is_wrong.sum() / (~is_wrong).sum())
    row(len(wrong), auc, is_wrong[:100].sum(), f"{time.perf_counter() - start:.1f}")


def errors_in_films(corpus):
    facts = films(corpus)
    errors = planted_errors(facts, 40, {"release_year"})
    graph = Graph.from_triples(facts + [link for links in errors.values() for link in links])
    with embedded(graph) as result:
        start = time.perf_counter()
        found = set(graph.to_frame(anomalies(result.predictor, k=1000).links.triples).rows())
    header("Films, in the top 1,000", *errors, "Job, s")
    shares = (f"{len(found & set(links))} of {len(links)}" for links in errors.values())
    row(f"{len(facts):,} triples", *shares, f"{time.perf_counter() - start:.1f}")


def main():
    parts = {"treatments": treatments, "anomalies": planted, "errors": errors_in_films}
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
