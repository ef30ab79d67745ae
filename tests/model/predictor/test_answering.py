import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from model.predictor.evaluation import evaluate, hold_out_evaluation
from model.predictor.surveys.missing import complete
from model.predictor.surveys.suspects import anomalies

METHODS = ["best", "vectors"]


def indexes(predictor, facts):
    return predictor.graph.find_triples(Graph.from_triples(facts).to_frame())


def names(predictor, links):
    return predictor.graph.to_frame(links.triples).rows()


def questions(predictor, count=12):
    for head, relation, tail in (
        np.random.default_rng(0).permutation(predictor.graph.triples)[:count].tolist()
    ):
        yield from [(head, relation, None), (None, relation, tail), (head, None, tail)]


@pytest.mark.parametrize(("method", "least"), [("best", 0.8), ("vectors", 0.55)])
def test_hidden_facts_are_found(towns, town_split, method, least):
    assert evaluate(towns[1], Graph.from_triples(town_split[1]), method=method).mrr > least
    assert hold_out_evaluation(towns[2], method).mrr == getattr(towns[0].quality, method).mrr > least - 0.15


@pytest.mark.parametrize("method", METHODS)
def test_evaluation_ranks_as_predict_does(towns, town_split, method):
    predictor, ranks = towns[1], []
    test = [*town_split[1][:20], ("p1", "speaks", "firm3"), ("land0", "works_at", "p7")]
    true = set(map(tuple, indexes(predictor, test).tolist()))
    for head, relation, tail in true:
        for question in ((head, relation, None), (None, relation, tail)):
            links = predictor.predict(*question, k=4096, method=method)
            scores = dict(zip(map(tuple, links.triples.tolist()), links.score, strict=True))
            ranks.append(
                1 + sum(s >= scores[head, relation, tail] for link, s in scores.items() if link not in true)
            )

    result = evaluate(
        predictor, Graph.from_triples([*test, ("nobody", "in", "land0"), town_split[0][0]]), method=method
    )

    assert (result.questions, result.skipped) == (44, 2)
    assert result.mrr == pytest.approx(np.mean(1 / np.array(ranks)))


def test_a_test_set_with_nothing_to_rank_is_refused(towns):
    with pytest.raises(InvalidInput, match="None of the 1 test triples"):
        evaluate(towns[1], Graph.from_triples([("a", "b", "c")]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("include_known", [False, True])
def test_a_short_list_is_the_start_of_a_long_one(towns, method, include_known):
    predictor = towns[1]
    for question in questions(predictor):
        longest = predictor.predict(*question, k=2000, method=method, include_known=include_known)
        assert (np.diff(longest.score) <= 0).all()
        assert len(np.unique(longest.triples, axis=0)) == len(longest)
        assert ((longest.probability >= 0) & (longest.probability <= 1)).all()
        assert np.array_equal(longest.known, predictor.index.states(longest.triples))
        assert longest.known.any() == include_known
        if question[1] is not None and include_known:
            assert len(longest) == len(predictor.graph.entities) - 1
        for k in (1, 5, 30, 150):
            short = predictor.predict(*question, k=k, method=method, include_known=include_known)
            assert np.array_equal(short.triples, longest.triples[:k])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [0, 3, 300])
def test_filters_apply_before_the_top_k(towns, method, size):
    predictor = towns[1]
    head, relation = predictor.graph.entities.index("firm0"), predictor.graph.relations.index("speaks")
    allowed = np.sort(np.random.default_rng(size).choice(np.arange(1, 400), size, replace=False))

    links = predictor.predict(head, relation, None, k=400, method=method, allowed=allowed)

    assert sorted(links.triples[:, 2]) == allowed.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_score_agrees_with_predict(towns, town_split, method):
    predictor = towns[1]
    for head, relation, _ in indexes(predictor, town_split[1][:5] + town_split[0][::200]).tolist():
        links = predictor.predict(head, relation, None, k=8, method=method, include_known=True)
        scored = predictor.score(links.triples[::-1], method=method)
        assert np.array_equal(scored.score[::-1], links.score)
        np.testing.assert_allclose(scored.probability[::-1], links.probability)


def test_the_missing_relation_is_found(towns, town_split):
    triples = indexes(towns[1], town_split[1])
    assert (
        np.mean([towns[1].predict(h, None, t, k=1).triples[0, 1] == r for h, r, t in triples.tolist()]) > 0.9
    )


def test_probabilities_match_how_often_the_top_answer_is_right(embed, town_facts):
    facts = town_facts(people=2000)  # large enough that the share of right answers is known to 0.015
    hidden = [fact for fact in facts if fact[1] == "lives_in"][::5]
    predictor = embed(Graph.from_triples(set(facts) - set(hidden)), epochs=3)[1]
    triples = indexes(predictor, hidden).tolist()
    tops = [predictor.predict(head, relation, None, k=1) for head, relation, _ in triples]
    right = np.mean([top.triples[0].tolist() == triple for top, triple in zip(tops, triples, strict=True)])

    assert np.mean([top.probability[0] for top in tops]) == pytest.approx(right, abs=0.06)


def test_a_question_that_makes_no_sense_gets_no_confident_answer(towns):
    graph = towns[1].graph
    links = towns[1].predict(graph.entities.index("land0"), graph.relations.index("works_at"), None, k=1)

    assert links.probability[0] < 0.2


def test_explanations_are_paths_of_the_graph(towns, town_split):
    predictor = towns[1]
    stated = set(map(tuple, predictor.graph.triples.tolist()))
    links = np.concatenate([indexes(predictor, town_split[1]), predictor.graph.triples[::30]])
    explanations = predictor.explain(links)

    assert sum(map(bool, explanations)) > 0.9 * len(links)
    for (head, relation, tail), paths in zip(links.tolist(), explanations, strict=True):
        for evidence in paths:
            at = head
            for step, backwards in zip(evidence.path, evidence.backwards, strict=True):
                assert step in stated - {(head, relation, tail)}
                assert step[2 * backwards] == at
                at = step[2 - 2 * backwards]
            assert at == tail
            assert 0 <= evidence.confidence <= 1


def test_the_best_explanation_is_the_true_rule_with_its_true_counts(towns, town_split):
    predictor, facts = towns[1], town_split[0]
    town_of = {firm: town for firm, relation, town in facts if relation == "based_in"}
    implied = {
        (person, "lives_in", town_of[firm]) for person, relation, firm in facts if relation == "works_at"
    }
    link = next(fact for fact in town_split[1] if fact in implied)

    by_rule = {
        tuple(predictor.graph.relations[step[1]] for step in evidence.path): evidence
        for evidence in predictor.explain(indexes(predictor, [link]))[0]
    }

    evidence = by_rule["works_at", "based_in"]
    assert evidence.support == len(implied & set(facts))
    assert evidence.confidence == pytest.approx(evidence.support / len(implied))


def test_completion_finds_the_missing_links(towns, town_split):
    survey = complete(towns[1], k=50)

    assert survey.coverage == 1
    assert len(set(names(towns[1], survey.links)) & set(town_split[1])) >= 40
    assert survey.links.probability.mean() > 0.4


def test_completion_looks_past_the_shortlist_only_for_a_long_list(embed):
    facts = [(f"e{n}", f"r{n % 40}", f"e{n ^ 1}") for n in range(400)]
    predictor = embed(Graph.from_triples(facts), epochs=0)[1]
    one = {"heads": np.array([0]), "relations": predictor.graph.relations.find_all(["r0"])}
    scorer = predictor.scorers["best"] = Mock(wraps=predictor.scorers["best"], sources=predictor.sources)

    assert len(complete(predictor, k=100).links.triples) == 100
    assert max(len(call.args[2]) for call in scorer.answer.call_args_list) <= 100
    assert len(complete(predictor, k=300, **one).links.triples) == 300


def test_completion_obeys_its_filters(towns):
    graph = towns[1].graph
    tails = graph.entities.find_all(["town1", "town2"])
    links = complete(
        towns[1], k=50, relations=graph.relations.find_all(["lives_in"]), tails=tails, max_per_entity=3
    ).links

    assert (
        sorted(link[1:] for link in names(towns[1], links))
        == [("lives_in", "town1")] * 3 + [("lives_in", "town2")] * 3
    )


@pytest.mark.parametrize("symmetric", [[], ["colleague"]])
def test_a_stated_link_is_not_its_own_evidence(embed, town_facts, symmetric):
    facts = town_facts()
    staff = sorted((firm, person) for person, relation, firm in facts if relation == "works_at")
    facts += [(a, "colleague", b) for firm, a in staff for other, b in staff if firm == other and a < b]
    wrong = [(staff[at][1], "colleague", staff[at + 140][1]) for at in range(0, 100, 20)]
    predictor = embed(Graph.from_triples(facts + wrong, symmetric=symmetric), epochs=3)[1]

    least = anomalies(predictor, k=8, relations=predictor.graph.relations.find_all(["colleague"])).links
    scored = predictor.score(indexes(predictor, wrong))

    assert set(wrong) <= set(names(predictor, least))
    assert scored.known.all()
    assert scored.probability.min() == 1
    assert scored.chance.max() < 0.2
    assert predictor.score(scored.triples[:, ::-1]).known.all() == bool(symmetric)
    steps = [
        step
        for paths in predictor.explain(predictor.graph.triples[::9])
        for each in paths
        for step in each.path
    ]
    assert set(predictor.graph.to_frame(np.array(steps)).rows()) <= set(facts + wrong)


def test_answering_needs_no_torch(towns):
    code = (
        "import pathlib, sys; from model.predictor.answering import Predictor, exercise;"
        "exercise(Predictor.open(pathlib.Path(sys.argv[1]))); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, towns[2]], check=False).returncode == 0
