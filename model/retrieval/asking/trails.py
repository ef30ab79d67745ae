"""Where the paths of a reading lead by stated facts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import Adjacency
from model.retrieval.asking.walking import Level, first_level, sources_of, step
from model.retrieval.multihop import Hop, RolePath

MOST_LINKS = 4096


@dataclass(frozen=True)
class Trail:
    """A level, and what leads to it: for each branch, the trail before, the role, and each entity's row there."""

    level: Level
    links: Sequence[tuple["Trail", int, Ints]] = ()

    @property
    def entities(self) -> Ints:
        return self.level.entities

    def ways_to(self, row: int) -> list[list[Hop]]:
        """One for each branch."""
        ways = []
        for before, role, sources in self.links:
            near, far = before.entities.item(sources[row]), self.entities.item(row)
            hop = Hop((far, role >> 1, near) if role & 1 else (near, role >> 1, far), True, 1.0)
            ways += [[*way, hop] for way in before.ways_to(sources[row])]
        return ways or [[]]


@dataclass(frozen=True)
class Trails:
    """The walks for one question. Readings share the starts of their paths."""

    adjacency: Adjacency
    _walked: dict[RolePath, Trail] = field(default_factory=dict)

    def follow(self, branches: Sequence[RolePath], onwards: Sequence[int]) -> Trail:
        """To the entities at which all the branches end, and from there by `onwards`."""
        if len(branches) == 1:
            return self._walk(RolePath(branches[0].start, (*branches[0].roles, *onwards)))
        # A hub's branch is cut short, so the others are checked from the ends of the narrowest.
        level = min((self._walk(branch).level for branch in branches), key=lambda level: len(level.entities))
        before = [(self._walk(RolePath(start, roles[:-1])), roles[-1]) for start, roles in branches]
        sources = np.array(
            [sources_of(self.adjacency, level.entities, role, each.entities) for each, role in before]
        )
        shared = (sources >= 0).all(0) & ~np.isin(level.entities, [branch.start for branch in branches])
        links = [(each, role, rows[shared]) for (each, role), rows in zip(before, sources, strict=True)]
        trail = Trail(Level._make(each[shared] for each in level), links)
        for role in onwards:
            trail = self._step(trail, role, -1)
        return trail

    def _walk(self, path: RolePath) -> Trail:
        if path not in self._walked:
            start, roles = path
            if not roles:
                return Trail(first_level(start))
            # "The same director" means that of other films, while "her son's mother" may well be herself.
            turns = len(roles) > 1 and roles[-1] == roles[-2] ^ 1
            self._walked[path] = self._step(
                self._walk(RolePath(start, roles[:-1])), roles[-1], start if turns else -1
            )
        return self._walked[path]

    def _step(self, trail: Trail, role: int, banned: int) -> Trail:
        level = step(self.adjacency, trail.level, role, banned, MOST_LINKS)
        return Trail(level, [(trail, role, level.source)])
