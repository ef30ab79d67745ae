"""What the selector knows of a candidate: its rules in each graph, and how such proposals fare near it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from kgserve.arrays import Bools, Floats, Ints
from model.graph.adjacency import as_questions
from model.transfer.alignment import TARGET
from model.transfer.candidates import CandidateRows, Proposals
from model.transfer.rules import ranges

_MOST_TRAITS = 24
# Before any training, each end that the target lacks lowers a candidate's log-odds by this much.
_NEWCOMER = 0.5


class Groups:
    """Candidates that share a pair, or a question (an end and the relation). These are the same in every fold."""

    def __init__(self, candidates: Proposals) -> None:
        world = candidates.world
        self.head, self.relation, self.tail = candidates.triples.T.astype(np.int64, order="C")
        low, high = np.minimum(self.head, self.tail), np.maximum(self.head, self.tail)
        self.pair = np.unique(low * len(world.names) + high, return_inverse=True)[1]
        self.source_degrees = [world.indexed[graph].adjacency.degrees() for graph in candidates.sources]
        self.questions: list[Ints] = []
        self.peers: list[list[csr_array]] = []
        traits, relations = _traits(candidates), world.indexed[TARGET].num_relations
        for end in (self.head, self.tail):
            keys, question = np.unique(end * relations + self.relation, return_inverse=True)
            self.questions.append(question)
            self.peers.append([_peers(keys // relations, keys % relations, each) for each in traits])


def _traits(candidates: Proposals) -> list[Ints]:
    """Two tables of sorted entities and their traits in the sources: roles, and neighbours."""
    roles, neighbours, offset = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
    for graph in candidates.sources:
        source = candidates.world.indexed[graph]
        entity, role, neighbour = as_questions(source.triples).T.astype(np.int64)
        roles.append(entity << 32 | role + offset)
        neighbours.append(entity << 32 | neighbour)
        offset += 2 * source.num_relations
    return [np.stack(np.divmod(np.unique(np.concatenate(keys)), 1 << 32)) for keys in (roles, neighbours)]


def _peers(entity: Ints, relation: Ints, traits: Ints) -> csr_array:
    """`[num_questions, num_circles]`, where a circle is the questions with one relation and one trait."""
    starts = np.searchsorted(traits[0], entity)
    sizes = np.minimum(np.searchsorted(traits[0], entity, "right") - starts, _MOST_TRAITS)
    keys, circle = np.unique(
        relation.repeat(sizes) << 32 | traits[1][ranges(starts, sizes)], return_inverse=True
    )
    offsets = np.append(0, np.cumsum(sizes))
    return csr_array((np.ones(len(circle)), circle, offsets), shape=(len(entity), len(keys)))


class Signals:
    """The signals of one view."""

    def __init__(self, candidates: Proposals, groups: Groups, view: CandidateRows) -> None:
        self.candidates, self.groups, self.view = candidates, groups, view
        live = np.flatnonzero(view.paths)
        self.rule, self.candidate = candidates.rule[live], candidates.candidate[live]
        self.paths, self.confidence = view.paths[live], view.confidence[self.rule]
        graphs = [TARGET, *candidates.sources]
        self.slot = np.searchsorted(graphs, candidates.rules["graph"].to_numpy())[self.rule]
        self.count, self.num_graphs = len(candidates.triples), len(graphs)

    @cached_property
    def by_graph(self) -> Floats:
        """`[num_graphs, 2, n]`: the best confidence among rules of one fact and of two."""
        best = np.zeros(self.num_graphs * 2 * self.count, np.float32)
        row = 2 * self.slot + self.candidates.length[self.rule] - 1
        np.maximum.at(best, row * self.count + self.candidate, self.confidence.astype(np.float32))
        return best.reshape(self.num_graphs, 2, self.count)

    @cached_property
    def best(self) -> Floats:
        best: Floats = self.by_graph.max((0, 1))
        return best

    @cached_property
    def copied(self) -> Floats:
        """`[num_sources, n]`: 1 where a source states the candidate under the same relation name."""
        same_name = self.candidates.rules["same_name"].to_numpy()[self.rule]
        copied = np.zeros((self.num_graphs, self.count), np.float32)
        copied[self.slot[same_name], self.candidate[same_name]] = 1
        return copied[1:]

    def newcomers(self, rows: Ints) -> Ints:
        """How many ends of each candidate the target lacks."""
        counts: Ints = (self.view.degree[self.candidates.triples[rows, ::2]] == 0).sum(1)
        return counts

    def copies(self, rows: Ints) -> Bools:
        """Whether plain copying among the target's entities would add each candidate."""
        copies: Bools = self.copied[:, rows].any(0) & (self.newcomers(rows) == 0)
        return copies

    def prior(self, rows: Ints) -> Floats:
        """The log-odds that the target states such a candidate, by its best rule alone."""
        prior: Floats = logit(self.best[rows]) - _NEWCOMER * self.newcomers(rows)
        return prior

    def table(self, rows: Ints) -> Floats:
        """`[len(rows), num_signals]`."""
        return np.stack([column.astype(np.float32) for column in self._columns(rows)]).T

    def _columns(self, rows: Ints) -> Iterator[Floats]:
        groups, view, best = self.groups, self.view, self.best
        yield self.prior(rows)
        yield from np.sqrt(self.by_graph.reshape(-1, self.count)[:, rows])
        yield from self.copied[:, rows]
        for chosen in (self.candidates.length[self.rule] == 1, self.candidates.length[self.rule] == 2):
            weights = self.confidence * chosen
            yield np.sqrt(np.bincount(self.candidate, weights, self.count)[rows])
            yield np.log1p(np.bincount(self.candidate, weights * self.paths, self.count)[rows])
        strongest = self.confidence.astype(np.float32) == best[self.candidate]
        support = np.zeros(self.count)
        support[self.candidate[strongest]] = view.support[self.rule[strongest]]
        yield self._log_count(support[rows])
        yield (groups.head == groups.tail)[rows]
        yield from self._record(groups.pair, best, rows)
        direct = self.by_graph[:, 0]
        sourced = direct[1:].max(0, initial=0)
        for end, question, peers in zip(
            (groups.head, groups.tail), groups.questions, groups.peers, strict=True
        ):
            yield self._log_count(view.degree[end[rows]])
            yield view.degree[end[rows]] == 0
            yield from (np.log1p(degrees[end[rows]]) for degrees in groups.source_degrees)
            for group in (end, question):
                yield from self._record(group, best, rows)
                yield from self._record(group, sourced, rows)
            for confidence in direct[1:]:
                # Whether this source speaks to the question, and whether the target has followed it there.
                yield from self._record(question, confidence, rows)[1:]
            yield self._log_count(np.bincount(question, view.kept)[question[rows]])
            yield from self._peer_records(question, peers, rows)

    def _log_count(self, kept: Floats | Ints) -> Floats:
        """Large counts are scaled to the whole target, or a full count would read as: nothing is hidden here."""
        logs: Floats = np.log1p(kept + (kept - 1).clip(min=0) * (1 / self.view.share - 1))
        return logs

    def _record(self, group: Ints, confidence: Floats, rows: Ints) -> list[Floats]:
        """Among the other proposals of each row's group: those stated, those expected, and their ratio."""
        stated = np.bincount(group, self.view.kept & (confidence > 0))[group[rows]]
        expected = (np.bincount(group, confidence)[group[rows]] - confidence[rows]).clip(min=0)
        ratio = (stated + 0.5) / (self.view.share * expected + 0.5)
        return [self._log_count(stated), np.log1p(3 * expected), np.log(ratio)]

    def _peer_records(self, question: Ints, peers: list[csr_array], rows: Ints) -> Iterator[Floats]:
        """The same ratio among entities that the sources describe alike, as a mean over the traits."""
        stated = np.bincount(question, self.view.kept & (self.best > 0))
        expected = self.view.share * np.bincount(question, self.best)
        for circles in peers:
            ratio = np.log((circles.T @ stated + 2) / (circles.T @ expected + 2))
            yield ((circles @ ratio) / np.sqrt(np.diff(circles.indptr) + 1))[question[rows]]
