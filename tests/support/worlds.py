"""A made-up world whose every true fact is known, so that any link can be called right or wrong."""

from collections import Counter
from itertools import combinations

import numpy as np


def closed_world(families=120, seed=0):
    """Relations of every kind: certain and merely likely, with one answer and with many, usual and optional."""
    random = np.random.default_rng(seed)
    towns, firms = max(families // 6, 4), max(families // 2, 6)
    seat = random.integers(0, towns, firms)
    facts = [(f"town{town}", "in", f"land{town % 4}") for town in range(towns)]
    facts += [(f"firm{firm}", "based_in", f"town{town}") for firm, town in enumerate(seat)]
    staff = {}
    for family in range(families):
        elder, parent = f"elder{family}", f"parent{family}"
        children = [f"child{family}_{number}" for number in range(1 + random.poisson(1))]
        firm = random.integers(firms)
        town = seat[firm] if random.random() < 0.8 else random.integers(towns)
        staff.setdefault(firm, []).append(parent)
        facts += [(elder, "parent_of", parent), (parent, "works_at", f"firm{firm}")]
        for child in children:
            facts += [(parent, "parent_of", child), (elder, "grandparent_of", child)]
        if random.random() < 0.3:
            facts.append(
                (elder, "retired_from", f"firm{firm if random.random() < 0.5 else random.integers(firms)}")
            )
        for person in (elder, parent, *children):
            home = town if person != elder or random.random() < 0.6 else random.integers(towns)
            facts += [(person, "lives_in", f"town{home}"), (person, "speaks", f"tongue{home % 4}")]
            if random.random() < 0.15:
                facts.append((person, "speaks", f"tongue{random.integers(4)}"))
            hobbies = (family + random.geometric(0.4, random.poisson(1))) % 25
            facts += [(person, "enjoys", f"hobby{hobby}") for hobby in hobbies]
    for people in staff.values():
        facts += [(one, "knows", other) for one, other in combinations(people, 2) if random.random() < 0.5]
    return sorted(set(facts))


def without_share(facts, share, seed=0):
    """The facts that are left when each is lost with the chance `share`."""
    lost = np.random.default_rng(seed).random(len(facts)) < share
    return [fact for fact, is_lost in zip(facts, lost, strict=True) if not is_lost]


def planted_errors(facts, count, single, seed=0):
    """For each kind of error, up to `count` false links made from `facts`. `single` relations have one tail."""
    random = np.random.default_rng(seed)
    stated, heads, tails = set(facts), {}, {}
    for head, relation, tail in facts:
        heads.setdefault(relation, []).append(head)
        tails.setdefault(relation, []).append(tail)
    head_sets, tail_sets = ({name: set(ends) for name, ends in each.items()} for each in (heads, tails))
    # Swapping the ends of a relation between things of one kind makes a link that is merely false.
    one_way = {name for name, ends in head_sets.items() if len(ends & tail_sets[name]) < 0.02 * len(ends)}

    answers = Counter(fact[:2] for fact in facts)

    def any_of(items):
        return items[random.integers(len(items))]

    def foreign(relation):
        """The tail of a relation that shares next to none with this one."""
        _, other, tail = any_of(facts)
        shared = len(tail_sets[other] & tail_sets[relation])
        return tail if shared < 0.02 * min(len(tail_sets[other]), len(tail_sets[relation])) else None

    makers = {
        "mismatched": lambda head, relation, tail: (head, relation, any_of(tails[relation])),
        "reversed": lambda head, relation, tail: (tail, relation, head if relation in one_way else None),
        "wrongly typed": lambda head, relation, tail: (head, relation, foreign(relation)),
        "second value": lambda head, relation, tail: (
            (
                head,
                relation,
                any_of(tails[relation]) if relation in single and answers[head, relation] == 1 else None,
            )
        ),
    }
    errors = {kind: [] for kind in makers}
    for kind, make in makers.items():
        for _ in range(200 * count):
            link = make(*any_of(facts))
            if link[2] not in (None, link[0]) and link not in stated and len(errors[kind]) < count:
                errors[kind].append(link)
                stated.add(link)
    return errors
