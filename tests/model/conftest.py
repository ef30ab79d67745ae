import numpy as np
import pytest

from kgserve.graph import Graph
from kgserve.options import EmbedOptions
from model.embed.job import embed_graph
from model.predictor.answering import Predictor


@pytest.fixture(scope="session")
def random_graph():
    def make(seed, entities=30, relations=4, triples=120):
        rows = np.random.default_rng(seed).integers(0, [entities, relations, entities], (triples, 3))
        return Graph.from_triples((f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in rows)

    return make


@pytest.fixture(scope="session")
def town_facts():
    """People mostly live where their employer is, and speak the language of their town's country."""

    def make(seed=0, people=300, prefix=""):
        random = np.random.default_rng(seed)
        towns, firms = people // 12, people // 4
        town_of_firm = random.integers(0, towns, firms)
        facts = [(f"town{town}", "in", f"land{town % 5}") for town in range(towns)]
        facts += [(f"firm{firm}", "based_in", f"town{town}") for firm, town in enumerate(town_of_firm)]
        for person, firm in enumerate(random.integers(0, firms, people)):
            town = town_of_firm[firm] if random.random() < 0.9 else random.integers(towns)
            facts += [(f"p{person}", "works_at", f"firm{firm}"), (f"p{person}", "lives_in", f"town{town}")]
            facts += [(f"p{person}", "speaks", f"tongue{town % 5}")]
        return [(prefix + head, relation, prefix + tail) for head, relation, tail in facts]

    return make


@pytest.fixture(scope="session")
def embed(tmp_path_factory):
    def run(graph, *, model=None, previous=None, labels=None, validation=None, device="cpu", **options):
        folder = tmp_path_factory.mktemp("snapshot")
        options = EmbedOptions(**options)
        inputs = {"model": model, "previous": previous, "labels": labels, "validation": validation}
        summary = embed_graph(graph, folder, options=options, device=device, **inputs)
        return summary, Predictor.open(folder), folder

    return run


@pytest.fixture(scope="session")
def town_split(town_facts):
    facts = town_facts()
    hidden = [fact for fact in facts if fact[1] == "lives_in"][::5]
    return [fact for fact in facts if fact not in hidden], hidden


@pytest.fixture(scope="session")
def towns(embed, town_split):
    return embed(Graph.from_triples(town_split[0]))
