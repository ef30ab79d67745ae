import numpy as np
import pytest

from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from model.bundled import bundled_models
from model.morse.weights import Weights
from model.predictor.answering import exercise
from model.predictor.evaluation import evaluate, hold_out_evaluation
from model.predictor.snapshot import WEIGHTS
from model.predictor.surveys.missing import complete
from model.predictor.surveys.suspects import anomalies
from model.vectors.served import ServedVectors


def cosines(old, new):
    vectors = new.vectors[new.graph.entities.find_all(old.graph.entities.series)]
    return (
        (old.vectors * vectors).sum(1) / np.linalg.norm(old.vectors, axis=1) / np.linalg.norm(vectors, axis=1)
    )


def test_vectors_follow_from_the_triples_and_seed_alone(towns, town_split, embed):
    summary, predictor, _ = embed(Graph.from_triples(town_split[0][::-1]))

    assert summary == towns[0]
    assert np.array_equal(predictor.vectors, towns[1].vectors)
    assert embed(towns[1].graph, previous=towns[2], seed=1)[0].space != summary.space


def test_the_whole_job_runs_on_each_device(town_split, embed, device):
    predictor = embed(Graph.from_triples(town_split[0]), device=device, dim=100, epochs=5)[1]

    assert evaluate(predictor, Graph.from_triples(town_split[1])).mrr > 0.75


def test_a_small_change_keeps_the_space_and_answers_for_new_entities(towns, town_split, embed):
    graph = Graph.from_triples([*town_split[0], ("Ann", "works_at", "firm3"), ("Bo", "works_at", "firm9")])

    summary, predictor, _ = embed(graph, previous=towns[2])

    assert (summary.space, summary.started_from, summary.trained) == (towns[0].space, "previous", False)
    assert np.median(cosines(towns[1], predictor)) > 0.99
    top = predictor.predict(graph.entities.index("Ann"), graph.relations.index("lives_in"), None, k=1)
    assert ("firm3", "based_in", graph.entities[top.triples[0, 2]]) in town_split[0]


def test_a_new_relation_is_learnt_without_moving_the_others(towns, town_split, embed):
    added = [(f"p{number}", "born_in", f"town{number % 7}") for number in range(20)]

    summary, predictor, _ = embed(Graph.from_triples(town_split[0] + added), previous=towns[2])

    assert summary.relation_coverage == pytest.approx(1 - 20 / len(predictor.graph.triples))
    kept = predictor.graph.relations.find_all(towns[1].graph.relations.series)
    before, after = (each.snapshot.tables.role_vectors.reshape(-1, 256) for each in (towns[1], predictor))
    assert np.array_equal(after[kept], before)


def test_a_learnt_relation_makes_a_new_space_and_an_unlearnt_one_does_not(towns, town_split, embed):
    added = [(f"p{number}", "born_in", f"town{number % 7}") for number in range(20)]
    graph, earlier = Graph.from_triples(town_split[0] + added), towns[2]

    learnt, unlearnt = embed(graph, previous=earlier)[0], embed(graph, previous=earlier, epochs=0)[0]
    too_few = embed(Graph.from_triples(town_split[0] + added[:3]), previous=earlier)[0]

    assert learnt.space != unlearnt.space == too_few.space == towns[0].space
    assert "The space changed: new relations" in learnt.reason


def test_a_graph_that_grows_in_small_steps_is_refitted_once_its_model_falls_behind(town_split, embed):
    facts = [town_split[0][row] for row in np.random.default_rng(0).permutation(len(town_split[0]))]
    first, _, folder = embed(Graph.from_triples(facts[:300]), dim=64, seed=3, epochs=1)
    for size in (340, 380):
        summary, _, folder = embed(Graph.from_triples(facts[:size]), previous=folder)
        assert summary.space == first.space

    graph = Graph.from_triples(facts[:420])
    summary = embed(graph, previous=folder)[0]

    assert summary.space == embed(graph, dim=64, seed=3)[0].space
    assert summary.reason.startswith("The space changed. The earlier model is not kept: it has fallen behind")
    assert embed(graph, previous=folder, epochs=0)[0].space == first.space


def test_a_named_model_that_falls_behind_is_trained_again(towns, town_split, embed):
    first, _, folder = embed(Graph.from_triples(town_split[0][::3]), model=towns[2] / WEIGHTS, epochs=1)

    summary = embed(towns[1].graph, previous=folder)[0]

    assert (summary.started_from, summary.trained) == ("previous", True)
    assert "fallen behind" in summary.reason
    assert summary.space != first.space


def test_an_earlier_model_is_dropped_when_it_cannot_serve(towns, embed, random_graph):
    summary = embed(random_graph(0), previous=towns[2], epochs=1)[0]

    assert summary.started_from == "general"
    assert "under half" in summary.reason
    assert embed(towns[1].graph, previous=towns[2], refit=True, epochs=1)[0].started_from == "general"


def test_a_models_dim_cannot_be_changed(towns, embed):
    with pytest.raises(InvalidInput, match="dim is 128, not 64"):
        embed(towns[1].graph, model=towns[2] / WEIGHTS, dim=64)


def test_a_bundled_model_is_chosen_by_its_relations_and_its_results(town_split, embed):
    def renamed(names):
        names = dict(zip(["lives_in", "works_at", "based_in", "in", "speaks"], names, strict=True))
        assert set(names.values()) <= set(Weights.load(bundled_models()["wikidata"]).relations)
        return Graph.from_triples((head, names[relation], tail) for head, relation, tail in town_split[0])

    summary = embed(renamed(["P551", "P108", "P159", "P17", "P1412"]), epochs=0)[0]

    assert (summary.started_from, summary.relation_coverage, summary.trained) == ("wikidata", 1, False)


def test_names_that_merely_coincide_do_no_harm(towns, town_split, embed):
    def mrr(rename):
        known, hidden = (
            [(head, rename[relation], tail) for head, relation, tail in part] for part in town_split
        )
        predictor = embed(Graph.from_triples(known), model=towns[2] / WEIGHTS)[1]
        return evaluate(predictor, Graph.from_triples(hidden), method="vectors").mrr

    relations = towns[1].graph.relations.series.to_list()
    shuffled = dict(zip(relations, relations[1:] + relations[:1], strict=True))

    assert mrr(shuffled) > mrr({name: f"other {name}" for name in relations}) - 0.05


@pytest.mark.parametrize(
    "facts",
    [
        [("a", "r", "b")],
        [("a", "r", "a"), ("b", "r", "b")],
        [("a", "r", "b"), ("b", "r", "a")],
        [("hub", "r", f"leaf{number}") for number in range(3000)],
        [(f"a{number}", f"r{number}", f"b{number}") for number in range(60)],
        [(a, "r", b) for a in "abc" for b in "abc"],
    ],
    ids=["one fact", "loops", "both ways", "star", "a relation each", "complete"],
)
def test_a_graph_too_small_to_learn_from_still_answers(embed, facts):
    summary, predictor, folder = embed(Graph.from_triples(facts), epochs=1)

    assert "too small" in summary.quality.note
    assert np.isfinite(ServedVectors.open(folder, predictor.snapshot).entities).all()
    exercise(predictor)
    assert np.isfinite(complete(predictor, k=5).links.probability).all()
    assert np.isfinite(anomalies(predictor, k=5).links.score).all()
    with pytest.raises(InvalidInput, match="too small"):
        hold_out_evaluation(folder, "best")


def test_an_earlier_model_outlasts_new_entities_but_not_new_meanings(towns, town_facts, embed):
    others = town_facts(seed=5, prefix="x")
    relations = towns[1].graph.relations.series.to_list()
    rename = dict(zip(relations, relations[1:] + relations[:1], strict=True))
    shuffled = [(head, rename[relation], tail) for head, relation, tail in others]
    borrowed, _, folder = embed(towns[1].graph, model=towns[2] / WEIGHTS, epochs=0)

    assert embed(Graph.from_triples(others), previous=folder)[0].space == borrowed.space
    assert "replaced" in embed(Graph.from_triples(shuffled), previous=folder)[0].reason


def test_embedding_again_moves_nothing_even_for_relations_never_learnt(towns, town_split, embed):
    graph = Graph.from_triples([*town_split[0], *((f"p{n}", "knows", f"p{n + 1}") for n in range(12))])
    _, first, folder = embed(graph, model=towns[2] / WEIGHTS, epochs=0)

    assert np.array_equal(embed(graph, previous=folder)[1].vectors, first.vectors)
