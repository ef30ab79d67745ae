import numpy as np

from kgserve.graph import Graph
from model.retrieval.multihop import RolePath, answer_query


def traverse(triples, path, revisit_start):
    reached = {path.start}
    for role in path.roles:
        rows = triples[triples[:, 1] == role >> 1][:, :: -1 if role & 1 else 1]
        reached = {end for start, _, end in rows.tolist() if start in reached}
        reached -= set() if revisit_start else {path.start}
    return reached


def ask(predictor, *paths, k=10, **options):
    graph = predictor.graph
    located = [
        RolePath(
            graph.entities.index(start),
            [2 * graph.relations.index(name.lstrip("^")) + name.count("^") for name in names],
        )
        for start, *names in paths
    ]
    return {
        graph.entities[answer.entity]: answer for answer in answer_query(predictor, located, k=k, **options)
    }


def test_proven_answers_are_those_of_plain_traversal_and_every_way_leads_to_its_answer(embed, random_graph):
    _, predictor, _ = embed(random_graph(0), epochs=1)
    triples, random = predictor.graph.triples, np.random.default_rng(0)
    stated = set(map(tuple, triples.tolist()))
    for _ in range(150):
        paths = [
            RolePath(int(random.integers(30)), random.integers(0, 8, random.integers(1, 5)).tolist())
            for _ in range(random.integers(1, 3))
        ]
        revisit = bool(random.integers(2))
        answers = answer_query(predictor, paths, k=30, revisit_start=revisit)
        proven = set.intersection(*(traverse(triples, path, revisit) for path in paths))
        assert {answer.entity for answer in answers[: len(proven)]} == proven
        assert [answer.proven for answer in answers] == [row < len(proven) for row in range(len(answers))]
        assert len({answer.entity for answer in answers}) == len(answers)
        chances = [answer.probability for answer in answers]
        assert chances == sorted(chances, reverse=True)
        assert answer_query(predictor, paths, k=3, revisit_start=revisit) == answers[:3]
        for answer in answers:
            assert (answer.probability == 1) == answer.proven
            assert answer.proven == all(step.known for way in answer.ways for step in way)
            for path, way in zip(paths, answer.ways, strict=True):
                at = path.start
                for role, step in zip(path.roles, way, strict=True):
                    source, relation, target = step.triple[:: -1 if role & 1 else 1]
                    assert (source, relation, step.known) == (at, role >> 1, step.triple in stated)
                    assert revisit or target != path.start
                    at = target
                assert at == answer.entity


def test_a_missing_link_is_bridged(towns, town_split):
    facts, hidden = town_split
    land = {town: land for town, relation, land in facts if relation == "in"}
    right = [
        next(iter(ask(towns[1], (person, "lives_in", "in")))) == land[town] for person, _, town in hidden
    ]
    assert np.mean(right) > 0.8  # a tenth of the people live anywhere


def test_an_intersection_joins_a_stated_path_and_a_predicted_one(towns, town_split):
    facts, hidden = town_split
    firm = {person: firm for person, relation, firm in facts if relation == "works_at"}
    found = [
        ask(towns[1], (town, "^lives_in"), (firm[person], "^works_at"), k=20) for person, _, town in hidden
    ]
    answers = [each.get(person) for each, (person, _, _) in zip(found, hidden, strict=True)]
    assert all(answer and not answer.proven for answer in answers)
    assert np.median([answer.probability for answer in answers]) > 0.3


def test_ways_through_one_guess_do_not_add_up(embed):
    """Twenty films lead from each predicted director to one genre, but they are not twenty chances."""
    facts = [(f"film{d}.{f}", "by", f"director{d}") for d in range(6) for f in range(20)]
    facts += [(film, "genre", f"genre{director[-1]}") for film, _, director in facts] + [
        ("new", "genre", "other")
    ]
    _, predictor, _ = embed(Graph.from_triples(facts), epochs=1)
    directors, genres = ask(predictor, ("new", "by"), k=64), ask(predictor, ("new", "by", "^by", "genre"))
    chances = [directors[f"director{number}"].probability for number in range(6)]
    assert 0.8 < sum(chances) < 1.5  # no film has two
    for number, chance in enumerate(chances):
        assert chance - 1e-6 <= genres[f"genre{number}"].probability < 1 - (1 - chance) ** 10
