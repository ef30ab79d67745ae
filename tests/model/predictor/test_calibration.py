"""What the probabilities say, in a world whose every true fact is known."""

import numpy as np
import pytest

from kgserve.graph import Graph
from model.predictor.surveys.missing import complete
from tests.support.worlds import closed_world, without_share

TRUTH = closed_world(80, seed=3)


@pytest.fixture(scope="module")
def lacking(embed):
    shares = (0, 0.3)
    return {share: embed(Graph.from_triples(without_share(TRUTH, share)), epochs=2) for share in shares}


def are_true(predictor, links):
    truth = set(TRUTH)
    return np.array([link in truth for link in predictor.graph.to_frame(links.triples).rows()])


@pytest.mark.parametrize("share", [0, 0.3])
def test_the_share_that_a_graph_lacks_is_found(lacking, share):
    assert 1 - lacking[share][1].snapshot.tables.completeness.overall[0] == pytest.approx(share, abs=0.07)


@pytest.mark.parametrize("share", [0, 0.3])
def test_nobody_is_offered_a_second_home(lacking, share):
    predictor = lacking[share][1]
    relation = predictor.graph.relations.index("lives_in")
    settled = predictor.graph.triples[predictor.graph.triples[:, 1] == relation, 0]
    best = [predictor.predict(person, relation, None, k=1).probability[0] for person in settled.tolist()]

    assert np.mean(np.array(best) > 0.5) < 0.02


def test_a_whole_graph_is_offered_next_to_nothing(lacking):
    assert (complete(lacking[0][1], k=20).links.probability > 0.7).sum() <= 1


def test_what_is_called_likely_is_true_and_much_is_called_likely(lacking):
    predictor = lacking[0.3][1]
    links = complete(predictor, k=600).links
    right = are_true(predictor, links)

    assert right[links.probability > 0.9].mean() > 0.9
    assert right[links.probability > 0.5].sum() > 0.4 * 0.3 * len(TRUTH)
    assert links.probability.mean() == pytest.approx(right.mean(), abs=0.1)


def test_the_one_gap_in_a_whole_graph_is_filled(embed):
    gap = next(fact for fact in TRUTH if fact[:2] == ("child0_0", "lives_in"))
    predictor = embed(Graph.from_triples(set(TRUTH) - {gap}), epochs=2)[1]
    head, relation, tail = predictor.graph.find_triples(Graph.from_triples([gap]).to_frame())[0].tolist()

    homes = predictor.predict(head, relation, None, k=20)

    assert homes.triples[0, 2] == tail
    assert homes.probability[0] > 0.5
    assert 0.75 < homes.probability.sum() <= 1


@pytest.mark.parametrize("method", ["best", "vectors"])
def test_a_link_has_one_probability_however_it_is_asked_for(lacking, method):
    predictor, random = lacking[0.3][1], np.random.default_rng(0)
    graph = predictor.graph
    for head, relation in random.integers(0, [len(graph.entities), len(graph.relations)], (25, 2)).tolist():
        links = predictor.predict(head, relation, None, k=4096, method=method)
        some = np.sort(random.choice(len(links), 30, replace=False))
        chosen = predictor.predict(
            head, relation, None, k=30, method=method, allowed=np.sort(links.triples[some, 2])
        )

        assert (np.diff(links.probability) <= 1e-9).all()
        np.testing.assert_allclose(
            predictor.score(links.triples, method=method).probability, links.probability
        )
        np.testing.assert_allclose(chosen.probability, links.probability[some])


def test_shown_counts_are_those_of_the_version_that_answers(lacking, embed):
    _, before, folder = lacking[0]
    implied = [fact for fact in TRUTH if fact[1] == "grandparent_of"]
    after = embed(Graph.from_triples(set(TRUTH) - set(implied[:12])), previous=folder)[1]

    def by_parents(predictor, link):
        (paths,) = predictor.explain(predictor.graph.find_triples(Graph.from_triples([link]).to_frame()))
        return next(each for each in paths if each.backwards == (False, False))

    assert after.snapshot.fit.drift > 0
    assert by_parents(before, implied[-1]).support == len(implied) - 1
    assert by_parents(after, implied[-1]).support == len(implied) - 13
    assert by_parents(after, implied[0]).confidence == pytest.approx(1 - 12 / len(implied))


def test_a_further_answer_is_no_likelier_than_its_best_rule(embed):
    """Half of the films are directed by their writer, and none has two directors."""
    facts = [(f"film{n}", "written_by", f"person{n % 60}") for n in range(300)]
    facts += [(f"film{n}", "directed_by", f"person{(n + n // 150 * (1 + n % 7)) % 60}") for n in range(300)]
    predictor = embed(Graph.from_triples(without_share(facts, 0.2)), epochs=2)[1]
    role = 2 * predictor.graph.relations.index("directed_by")
    films = predictor.graph.entities.find_all([f"film{n}" for n in range(150, 300)]).tolist()
    film = next(each for each in films if each >= 0 and len(predictor.index.adjacency.roles_of(each)) == 2)
    answers = predictor.scorers["best"].answer(film, role)
    sure = answers._replace(
        score=answers.score + 30, log_total=answers.log_total + 30, openness=answers.score * 0 + 30
    )

    assert 0.2 < answers.best_rule < 0.5
    assert predictor.chances(sure, film, role).true.max() < 0.65
    assert predictor.chances(sure._replace(best_rule=1.0), film, role).true.max() > 0.65
