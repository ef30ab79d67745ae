"""A made-up company for trying and testing transfer."""

import random


def company(seed=0, people=150):
    """The complete target, and a source with all of its facts and as many that do not belong."""
    choose, truth, foreign = random.Random(seed).randrange, set(), set()
    for person in (f"p{number}" for number in range(people)):
        truth |= {(person, "works_in", f"team{choose(12)}"), (person, "lives_in", f"town{choose(20)}")}
        truth |= {(person, "knows", f"p{choose(people)}") for _ in range(3)}
        foreign |= {(person, "visited", f"town{choose(20)}") for _ in range(4)}
    return sorted(truth), sorted(truth | foreign)


def young(truth, maturity=0.4, seed=0):
    return random.Random(seed).sample(truth, round(maturity * len(truth)))


def f1(estimate, truth):
    estimate, truth = set(map(tuple, estimate)), set(truth)
    return 2 * len(estimate & truth) / (len(estimate) + len(truth))


def disguised(triples, seed=0, prefix="x"):
    """The triples with their entities numbered at random and their relations renamed, and each entity's new name."""
    names = sorted({name for head, _, tail in triples for name in (head, tail)})
    numbers = random.Random(seed).sample(range(len(names)), len(names))
    codes = {name: f"{prefix}{number}" for name, number in zip(names, numbers, strict=True)}
    return [(codes[head], relation[::-1], codes[tail]) for head, relation, tail in triples], codes
