import numpy as np

from kgserve.graph import Graph
from model.bundled import bundled_ranker
from model.embed import fitting
from model.predictor.signals.catalogue import COLUMNS


def test_tuning_makes_up_for_a_ranker_that_does_not_suit_the_graph(town_facts, embed, monkeypatch):
    ranker = bundled_ranker()
    for signal in ("rules", "distance", "analogies", "vectors"):
        ranker.first[COLUMNS[signal]] = 0
    monkeypatch.setattr(fitting, "bundled_ranker", lambda: ranker)
    monkeypatch.setattr(fitting, "_CHECKED", 60)
    graph = Graph.from_triples(town_facts(people=1200))
    untuned = embed(graph, epochs=1)[0].quality
    monkeypatch.setattr(fitting, "_LEAST_TO_TUNE", 100)

    summary, predictor, _ = embed(graph, epochs=1)

    assert summary.quality.best.questions == 120
    assert summary.quality.best.mrr > untuned.best.mrr + 0.1
    assert np.abs(predictor.snapshot.tables.ranker.first[COLUMNS["rules"]]).max() > 0
