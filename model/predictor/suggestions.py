"""What is worth asking about an entity."""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.predictor.counts.index import Index

# A role suits an entity if this share of the entities like it have it.
_SUITS = 0.5
_MOST_LACKING = 5


def suited_roles(index: Index, entity: int) -> Ints:
    """The roles that it lacks though entities like it have them, and then its own; the most usual first."""
    own, share = index.adjacency.roles_of(entity), _usual_share(index, entity)
    # A relation that holds both ways is one question.
    distinct = np.unique(index.inverse)
    lacking = np.setdiff1d(distinct[share[distinct] >= _SUITS], own)
    return np.concatenate([_by_share(lacking, share)[:_MOST_LACKING], _by_share(own, share)])


def suited_directions(index: Index, entity: int, relation: int) -> Ints:
    """The relation's roles, first the one that is more usual for entities like this one."""
    return _by_share(np.unique(index.inverse[2 * relation : 2 * relation + 2]), _usual_share(index, entity))


def _usual_share(index: Index, entity: int) -> Floats:
    """`[num_roles]`: the share that has each role, among the holders of the entity's roles.

    It is a geometric mean over the entity's facts. People and countries are both members of things, but no
    person has diplomatic relations, and that keeps an occupation from suiting a country.
    """
    counts, logs, total = index.profiles, np.zeros(len(index.inverse)), 0
    for role in index.adjacency.roles_of(entity).tolist():
        pairs, facts = slice(*counts.pair_start[role : role + 2]), len(index.answers(entity, role))
        # Half a holder is added, so that no share is 0.
        both = np.full(len(logs), 0.5)
        both[counts.pair_role[pairs]] += counts.pair_counts[pairs, 0]
        logs += facts * np.log(both / (counts.degree_counts[role, -1] + 0.5))
        total += facts
    return np.exp(logs / max(total, 1))


def _by_share(roles: Ints, share: Floats) -> Ints:
    return roles[np.argsort(-share[roles], kind="stable")]
