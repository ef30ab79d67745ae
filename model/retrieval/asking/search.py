"""A beam search for the paths of roles that best account for a clause.

The words, read outwards, are cut into one run for each hop. A path scores by its best cut, and by how well the graph
bears it out. Paths that the graph cannot walk are tried too, where entities of that kind have such links.
"""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, int64, kernel
from model.jit.dense import copy_into
from model.retrieval.asking.schema import SLOTS, Fits
from model.retrieval.asking.walking import first_level, step

LONGEST_PATH = 3
FIRST, MIDDLE, LAST = range(3)
_FRONTIER = 128
# The beam would fill with paths that have done nothing yet, if what is still to come counted in full.
_HOPE = 0.8
# The weights of the log of the share of entities that have a hop's role: those reached, or those of their kind.
_WALKED, UNWALKED = 0.3, 0.5


class PathScores(NamedTuple):
    """In log-odds, with the words in reading order.

    named: `[num_words, num_roles]`. Within a hop, only the best word counts for each slot of the relation's label.
    slot: `[num_words, num_relations]`.
    added: `[num_words, num_roles]`, which every word of the hop adds.
    opening: `[num_words]`, for a later hop that starts at the word.
    places: `[3, num_roles]`, for the first, middle and last hop. A single hop is first and last.
    shapes: `[LONGEST_PATH + 1]`: for a path that turns back along a relation, and then for each length.
    """

    named: Floats
    slot: Ints
    added: Floats
    opening: Floats
    places: Floats
    shapes: Floats


class FoundPaths(NamedTuple):
    """roles: `[n, LONGEST_PATH]`, padded with -1. grounding: the part of `score` that comes from the graph."""

    roles: Ints
    score: Floats
    grounding: Floats


@inlined
def turns_back(path: Ints, hop: int) -> bool:
    return bool(hop > 0 and path[hop] == path[hop - 1] ^ 1)


@inlined
def _best_cut(scores: PathScores, before: Floats, role: int, end: int, taken: Floats) -> tuple[float, int]:
    """The best score of a path whose latest hop ends before the word `end`, and where that hop starts."""
    best, cut, run = before[end], end, np.float32(0)
    for slot in range(SLOTS):
        taken[slot] = 0
    for word in range(end - 1, -1, -1):
        named, slot = scores.named[word, role], scores.slot[word, role >> 1]
        run += scores.added[word, role] + max(named - taken[slot], np.float32(0))
        taken[slot] = max(taken[slot], named)
        score = before[word] + run + scores.opening[word] * (word > 0)
        if score > best:
            best, cut = score, word
    return best, cut


@inlined
def _shape_score(scores: PathScores, path: Ints, length: int) -> float:
    score = scores.places[FIRST, path[0]] + scores.places[LAST, path[length - 1]] + scores.shapes[length]
    turned = False
    for hop in range(1, length):
        score += scores.places[MIDDLE, path[hop]] * (hop < length - 1)
        turned |= turns_back(path, hop)
    return float(score + scores.shapes[0] * turned)


@kernel
def _no_hop(size: int) -> Floats:
    scores = np.full(size + 1, -np.inf, np.float32)
    scores[0] = 0
    return scores


@kernel
def align(scores: PathScores, paths: Ints) -> tuple[Floats, Ints]:
    """Each path's score by the wording alone, and `[n, LONGEST_PATH + 1]` the words at which its hops start and end."""
    size, taken = len(scores.opening), np.empty(SLOTS, np.float32)
    totals, cuts = np.empty(len(paths)), np.full((len(paths), LONGEST_PATH + 1), size)
    best, came = (
        np.empty((LONGEST_PATH + 1, size + 1), np.float32),
        np.empty((LONGEST_PATH, size + 1), np.int64),
    )
    copy_into(best[0], _no_hop(size))
    for row in range(len(paths)):
        length = 0
        while length < LONGEST_PATH and paths[row, length] >= 0:
            for end in range(size + 1):
                best[length + 1, end], came[length, end] = _best_cut(
                    scores, best[length], paths[row, length], end, taken
                )
            length += 1
        totals[row] = best[length, size] + _shape_score(scores, paths[row], length)
        for hop in range(length - 1, -1, -1):
            cuts[row, hop] = came[hop, cuts[row, hop + 1]]
    return totals, cuts


@kernel
def _next_roles(adjacency: Adjacency, fits: Fits, entities: Ints, own: Ints, missing: float) -> Floats:
    """For each role, the grounding of a hop by it from `entities`, whose kind has the roles `own`."""
    held, grounding = np.zeros(len(fits.start) - 1), np.zeros(len(fits.start) - 1)
    for entity in entities:
        for group in range(adjacency.node_start[entity], adjacency.node_start[entity + 1]):
            held[adjacency.role[group]] += 1 / len(entities)
    for role in own:
        for at in range(fits.start[role], fits.start[role + 1]):
            grounding[fits.role[at]] = max(grounding[fits.role[at]], fits.share[at])
    for role in range(len(held)):
        if held[role]:
            grounding[role] = _WALKED * np.log(held[role])
        else:
            grounding[role] = missing + UNWALKED * np.log(grounding[role]) if grounding[role] else -np.inf
    return grounding


@kernel
def _outlook(scores: PathScores) -> Floats:
    """For each position, most of what one more hop could make of the words from there on."""
    outlook, sums = np.zeros(len(scores.opening) + 1), np.zeros(scores.named.shape[1])
    for word in range(len(scores.opening) - 1, -1, -1):
        for role in range(len(sums)):
            sums[role] += scores.named[word, role] + scores.added[word, role]
            outlook[word] = max(outlook[word], _HOPE * sums[role])
    return outlook


@inlined
def _most_of(done: Floats, outlook: Floats) -> float:
    most = -np.inf
    for word in range(len(done)):
        most = max(most, done[word] + outlook[word])
    return most


@kernel
def search(
    adjacency: Adjacency, fits: Fits, scores: PathScores, start: int, missing: float, beam: int, keep: int
) -> FoundPaths:
    """The best `keep` paths from `start`, in no order. missing: what a path loses where stated facts end."""
    size, taken = len(scores.opening), np.empty(SLOTS, np.float32)
    found = FoundPaths(np.full((keep, LONGEST_PATH), -1), np.full(keep, -np.inf), np.zeros(keep))
    outlook = _outlook(scores)
    worst, open_paths = int64(0), [(np.full(LONGEST_PATH, -1), first_level(start), _no_hop(size), 0.0)]
    for hop in range(LONGEST_PATH):
        promise, origin = np.full(beam, -np.inf), np.zeros((beam, 2), np.int64)
        grounded, reached = np.zeros(beam), np.empty((beam, size + 1), np.float32)
        after = np.empty(size + 1, np.float32)
        for parent, (path, level, before, grounding) in enumerate(open_paths):
            own = adjacency.role[adjacency.node_start[start] : adjacency.node_start[start + 1]]
            if hop:
                own = np.full(1, path[hop - 1] ^ 1, np.int32)
            hop_grounding = _next_roles(
                adjacency, fits, level.entities, own, missing * (len(level.entities) > 0)
            )
            for role in range(len(hop_grounding)):
                total = grounding + hop_grounding[role]
                if not total > -np.inf:
                    continue
                path[hop] = role
                for end in range(size if hop == LONGEST_PATH - 1 else 0, size + 1):
                    after[end] = _best_cut(scores, before, role, end, taken)[0]
                score = total + after[size] + _shape_score(scores, path, hop + 1)
                if score > found.score[worst]:
                    found.score[worst], found.grounding[worst] = score, total
                    copy_into(found.roles[worst], path)
                    worst = int64(found.score.argmin())
                if hop < LONGEST_PATH - 1:
                    score = total + _most_of(after, outlook) + scores.places[FIRST, path[0]]
                    score += (scores.places[MIDDLE, role] + scores.shapes[0] * turns_back(path, hop)) * hop
                    at = promise.argmin()
                    if score > promise[at]:
                        promise[at], origin[at, 0], origin[at, 1], grounded[at] = score, parent, role, total
                        copy_into(reached[at], after)
        parents, open_paths = open_paths, open_paths[:0]
        for at in np.flatnonzero(promise > -np.inf):
            path, level = parents[origin[at, 0]][0].copy(), parents[origin[at, 0]][1]
            path[hop] = origin[at, 1]
            level = step(
                adjacency, level, path[hop], start if turns_back(path, hop) else int64(-1), int64(_FRONTIER)
            )
            open_paths.append((path, level, reached[at], grounded[at]))
    kept = found.score > -np.inf
    return FoundPaths(found.roles[kept], found.score[kept], found.grounding[kept])
