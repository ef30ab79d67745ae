"""What is worth asking about an entity."""

import numpy as np

from kgserve.arrays import Ints
from model.predictor.counts.index import Index

# A role suits an entity if this share of the holders of one of its own roles have it too.
_SUITS = 0.5
_MOST_LACKING = 5


def suited_roles(index: Index, entity: int) -> Ints:
    """The roles that it lacks though entities like it have them, the best suited first, and then its own."""
    own, fit = index.adjacency.roles_of(entity), index.role_fit(entity)
    # A relation that holds both ways is one question.
    distinct = np.unique(index.inverse)
    lacking = np.setdiff1d(distinct[fit[distinct] >= _SUITS], own)
    return np.concatenate([lacking[np.argsort(-fit[lacking], kind="stable")[:_MOST_LACKING]], own])
