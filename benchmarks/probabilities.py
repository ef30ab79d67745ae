"""How often links are true, beside the probability shown, on graphs that lack known shares of their facts."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.common import embedded, films, header, load_split, parse_arguments, row
from kgserve.graph import Graph
from model.bundled.corpus import BENCHMARKS
from model.predictor.surveys.missing import complete
from tests.support.worlds import closed_world, without_share

PLOT = Path(__file__).parents[1] / "docs" / "reliability.png"
LACKING = (0, 0.1, 0.3, 0.6)
ROUTES = ("predict", "score", "complete")
EDGES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
WELL_FILLED = 100
QUESTIONS = 3000


def links_by_route(predictor):
    """Questions are chosen from the upload alone, so most have no missing answer."""
    random, index = np.random.default_rng(0), predictor.index
    questions = set()
    for entity in random.integers(0, len(predictor.graph.entities), QUESTIONS).tolist():
        suited = np.intersect1d(np.flatnonzero(index.role_fit(entity) >= 0.3), index.inverse)
        questions.add((entity, int(random.choice(suited))))
    predicted, claims = [], []
    for entity, role in sorted(questions):
        head, tail = (None, entity) if role & 1 else (entity, None)
        predicted.append(predictor.predict(head, role >> 1, tail, k=5))
        if role & 1:  # found from the tail, and checked from the head
            claims.append(predicted[-1].triples)
    scored = predictor.score(np.concatenate(claims))
    return [scored.join(predicted), scored, complete(predictor, k=1000).links]


def outcomes(facts, share):
    """For each route, the probabilities of unstated links and whether they are among `facts`."""
    graph, truth = Graph.from_triples(without_share(facts, share)), set(facts)
    with embedded(graph) as result:
        return [
            (links.probability, np.array([link in truth for link in graph.to_frame(links.triples).rows()]))
            for links in links_by_route(result.predictor)
        ]


def bins(probability, right):
    """The mean probability, the share that is right, and the count, in each bin that has any."""
    which = np.digitize(probability, EDGES)
    return np.array(
        [
            (probability[which == at].mean(), right[which == at].mean(), (which == at).sum())
            for at in np.unique(which)
        ]
    )


def precision(probability, right, least):
    shown = right[probability >= least]
    return f"{shown.mean():.2f} of {len(shown):,}" if len(shown) else "none"


def reliability(corpus):
    graphs = {
        "Generated world": closed_world(400, seed=7),
        "UMLS": sorted(corpus.read(*BENCHMARKS["umls"]).rows()),
        "Films": films(corpus),
    }
    figure, axes = plt.subplots(len(graphs), len(ROUTES), figsize=(10, 9), sharex=True, sharey=True)
    header("Graph", "Lacks", "Route", "Right at 0.5", "At 0.9", "At 0.99", "Worst gap in a well-filled bin")
    for (name, facts), panels in zip(graphs.items(), axes, strict=True):
        for share in LACKING:
            for route, panel, (probability, right) in zip(
                ROUTES, panels, outcomes(facts, share), strict=True
            ):
                shown, true, count = bins(probability, right).T
                gaps = (true - shown)[count >= WELL_FILLED]
                precisions = (precision(probability, right, least) for least in (0.5, 0.9, 0.99))
                row(name, f"{share:.0%}", route, *precisions, f"{max(gaps, key=abs):+.2f}")
                panel.plot(shown[count >= 30], true[count >= 30], "o-", label=f"lacks {share:.0%}")
                panel.set_title(f"{name}: {route}")
    for panel in axes.flat:
        panel.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    axes[0, 0].legend()
    figure.supxlabel("Probability shown")
    figure.supylabel("Share that is true")
    figure.tight_layout()
    figure.savefig(PLOT, dpi=70)


def credits(corpus):
    """Films' directors and writers, as a user would ask for them."""
    facts = films(corpus)
    titles = sorted({head for head, _, _ in facts})

    def best(predictor, relation):
        graph = predictor.graph
        asked = [film for film in graph.entities.find_all(titles).tolist() if film >= 0]
        found = [predictor.predict(film, graph.relations.index(relation), None, k=3) for film in asked]
        stated = [len(predictor.index.answers(film, 2 * graph.relations.index(relation))) for film in asked]
        return found, np.array(stated)

    with embedded(Graph.from_triples(facts)) as result:
        found, stated = best(result.predictor, "directed_by")
        second = np.mean(
            [links.probability[0] > 0.5 for links, n in zip(found, stated, strict=True) if n == 1]
        )
    graph, truth = Graph.from_triples(without_share(facts, 0.1)), set(facts)
    with embedded(graph) as result:
        found = [
            links
            for relation in ("directed_by", "written_by")
            for links in best(result.predictor, relation)[0]
        ]
    links = found[0].join(found)
    right = np.array([link in truth for link in graph.to_frame(links.triples).rows()])
    graph = load_split(corpus, "umls")[0]
    with embedded(graph) as result:
        test = graph.find_triples(corpus.read(BENCHMARKS["umls"][2]))
        believed = np.mean(result.predictor.score(test).probability > 0.5)
    header(
        "Offered a second director above 0.5", "Credits right at 0.5", "At 0.9", "UMLS test facts above 0.5"
    )
    row(float(second), *(precision(links.probability, right, least) for least in (0.5, 0.9)), float(believed))


def main():
    parts = {"credits": credits, "reliability": reliability}
    corpus, names = parse_arguments(__doc__, *parts)
    for name in names:
        parts[name](corpus)


if __name__ == "__main__":
    main()
