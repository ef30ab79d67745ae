"""Each signal against a plain definition, on graphs so small that no budget cuts anything."""

import os
import subprocess
import sys
from collections import Counter, defaultdict

import numpy as np
import pytest

from model.graph.indexed import IndexedGraph
from model.predictor.counts.index import build_index
from model.predictor.features import as_matrix
from model.predictor.shortlist.gathering import gather_shortlist
from model.predictor.signals import analogies, distance, roles, rules
from model.predictor.signals.catalogue import FEATURE_NAMES, SIGNALS, describe
from model.predictor.signals.signal import Asked
from model.predictor.sources import NOBODY, Sources
from tests.support.paths import simple_paths

ENTITIES = 14


class Plain:
    """A graph as sets."""

    def __init__(self, graph):
        self.index, self.nodes = build_index(graph), range(graph.num_entities)
        self.answers = defaultdict(set)
        for head, relation, tail in graph.triples.tolist():
            self.answers[head, 2 * relation].add(tail)
            self.answers[tail, 2 * relation + 1].add(head)
        self.answers = dict(self.answers)
        self.paths = {node: simple_paths(graph.triples, node) for node in self.nodes}
        self.pairs = defaultdict(set)
        for start, paths in self.paths.items():
            for body, end in paths:
                self.pairs[body].add((start, end))

    def of(self, node, role):
        return self.answers.get((node, role), set())

    def roles(self, node):
        return {role for holder, role in self.answers if holder == node}

    def traits(self, node):
        return {(role, other) for role in self.roles(node) for other in self.of(node, role)}

    def holders(self, trait):
        return self.of(trait[1], trait[0] ^ 1)

    def rows(self, signal):
        """Every question's candidates, stated ones too: anchor, role, candidate, whether it is stated, and record."""
        everyone = np.arange(len(self.nodes), dtype=np.int32)
        for anchor in self.nodes:
            for role in range(len(self.index.inverse)):
                paths = Sources(self.index).walk_from(anchor)
                shortlist = gather_shortlist(
                    self.index, paths, anchor, role, everyone, len(everyone), NOBODY, NOBODY
                )
                records = signal.describe(Asked(self.index, None, anchor, role, role ^ 1, shortlist))
                for row in zip(shortlist.entities.tolist(), shortlist.stated.tolist(), records, strict=True):
                    yield anchor, role, *row


@pytest.fixture(scope="module", params=range(2))
def plain(request, random_graph):
    graph = IndexedGraph.of(random_graph(request.param, entities=ENTITIES, relations=2, triples=24))
    return Plain(graph.with_triples(graph.triples[graph.triples[:, 0] != graph.triples[:, 2]]))


def test_rules(plain):
    with_rules = 0
    for anchor, role, candidate, stated, record in plain.rows(rules.SIGNAL):
        found, failures = [], [0, 0]
        for body, end in plain.paths[anchor]:
            if end != candidate or body == (role,):
                continue
            pairs = plain.pairs[body]
            support = sum(end in plain.of(start, role) for start, end in pairs)
            asked = sum(bool(plain.of(start, role)) for start, _ in pairs)
            reverse_asked = sum(bool(plain.of(end, role ^ 1)) for _, end in pairs)
            ends = {end for start, end in pairs if start == anchor}
            if support > stated:
                weight = (support - stated) / np.sqrt((asked + 3) * (reverse_asked + 3))
                local = (len(ends & plain.of(anchor, role)) - stated) / (len(ends) + 1)
                reverse = (support - stated) / (reverse_asked + 2)
                found.append((weight, (support - stated) / (len(pairs) + 2), reverse, local, len(body)))
            elif len(body) <= 2:
                # Only a body that supports some rule has its pairs counted.
                is_counted = any(
                    end in plain.of(start, any_role) for start, end in pairs for any_role in range(4)
                )
                failures[len(body) - 1] = max(failures[len(body) - 1], len(pairs) * is_counted)
        weight, confidence, reverse, local, hops = np.array(found).reshape(-1, 5).T
        expected = {
            "rules": len(found),
            "best_confidence": confidence.max(initial=0),
            "summed_confidence": confidence.sum(),
            "best_reverse": reverse.max(initial=0),
            "best_local": local.max(initial=0),
            "summed_local": local.sum(),
            "weight_by_hops": np.bincount(hops.astype(int), weight, 6)[1:],
            "failures_by_hops": failures,
        }
        for name, value in expected.items():
            assert record[name] == pytest.approx(value, abs=1e-5), name
        if len(found) > 1 and np.ptp(np.sort(weight)[-2:]) > 1e-4:
            best = weight.argmax()
            assert record["top_confidence"][0] == pytest.approx(confidence[best])
            assert record["top_hops"][0] == hops[best]
            with_rules += 1
    assert with_rules > 50


def test_distance(plain):
    for anchor, role, candidate, _, record in plain.rows(distance.SIGNAL):
        counts = Counter()
        for (body, end), paths in plain.paths[anchor].items():
            counts[len(body)] += paths * (end == candidate and body != (role,))
        assert record["paths_by_hops"].tolist() == [counts[hops] for hops in range(1, 6)]


def test_analogies(plain):
    def rarity(trait):
        ratio = 1 + len(plain.nodes) / len(plain.holders(trait))
        power = np.floor(np.log2(ratio))
        return (power + ratio / 2**power - 1) ** 2  # a logarithm that is linear between powers of two

    def cosine(one, other, without=None):
        shared = (plain.traits(one) & plain.traits(other)) - {without}
        norms = [sum(map(rarity, plain.traits(node))) + 1e-9 for node in (one, other)]
        return sum(map(rarity, shared)) / np.sqrt(np.prod(norms))

    voted = 0
    for anchor, role, candidate, _, record in plain.rows(analogies.SIGNAL):
        peers = [peer for peer in plain.nodes if peer != anchor and candidate in plain.of(peer, role)]
        votes = [cosine(anchor, peer, without=(role, candidate)) for peer in peers]
        by_trait = []
        for trait in plain.traits(anchor) - {(role, candidate)}:
            asked = [holder for holder in plain.holders(trait) - {anchor} if plain.of(holder, role)]
            by_trait.append(sum(candidate in plain.of(holder, role) for holder in asked) / (len(asked) + 2))
        others = plain.of(anchor, role) - {candidate}
        likeness = sum(cosine(candidate, answer, without=(role ^ 1, anchor)) for answer in others)

        assert record["all_peers"] == pytest.approx(sum(votes), abs=1e-4)
        assert record["closest_voter"] == pytest.approx(max(votes, default=0), abs=1e-4)
        assert record["best_trait"][0] == pytest.approx(max(by_trait, default=0))
        assert record["summed_traits"][0] == pytest.approx(sum(by_trait))
        assert record["likeness"] == pytest.approx(likeness, abs=1e-4)
        assert record["mean_likeness"] == pytest.approx(likeness / max(len(others), 1), abs=1e-4)
        voted += sum(votes) > 0
    assert voted


@pytest.mark.parametrize("signal", [roles.OF_CANDIDATE, roles.OF_ANCHOR], ids=lambda signal: signal.name)
def test_roles(plain, signal):
    for anchor, asked_role, candidate, stated, record in plain.rows(signal):
        node, role = (anchor, asked_role) if signal is roles.OF_ANCHOR else (candidate, asked_role ^ 1)
        others, rest = plain.roles(node) - {role}, set(plain.nodes) - {node}
        usual = np.mean([bool(plain.of(each, role)) for each in plain.nodes])
        fits, typical = [], []
        for other in others:
            counts = [len(plain.of(peer, role)) for peer in rest if plain.of(peer, other)]
            fits.append((np.count_nonzero(counts) + usual / 2) / (len(counts) + 0.5))
            typical.append(sum(counts) / (len(counts) + 0.5))
        twins = [len(plain.of(peer, role)) for peer in rest if plain.roles(peer) - {role} == others]
        expected = {
            "answers": len(plain.of(node, role)) - stated,
            "lacks_role": int(len(plain.of(node, role)) == stated),
            "degree": len(plain.traits(node)) - stated,
            "roles": len(others),
            "best_fit": max(fits, default=0),
            "mean_fit": sum(fits) / max(len(fits), 1),
            "worst_fit": min(fits, default=0),
            "typical_answers": sum(typical) / max(len(typical), 1),
            "fewest_typical_answers": min(typical, default=0),
            "twins_with_role": np.count_nonzero(twins),
            "twins_without_role": twins.count(0),
            "twins_with_one_answer": twins.count(1),
        }
        assert {name: record[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_every_feature_lands_in_the_column_of_its_name(plain):
    shortlist, features = describe(Sources(plain.index), 0, 0)
    asked = Asked(plain.index, None, 0, 0, 1, shortlist)

    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES)
    for signal in SIGNALS[:-2]:  # the others need texts
        for (name, scale), values in zip(
            signal.features.scales.items(), as_matrix(signal.describe(asked)).T, strict=True
        ):
            column = features[:, FEATURE_NAMES.index(f"{signal.name}.{name}")]
            assert column == pytest.approx(np.log2(1 + scale * values) if scale else values, abs=0.09)


@pytest.mark.skipif("NUMBA_BOUNDSCHECK" in os.environ, reason="this is that run")
def test_no_kernel_reads_or_writes_out_of_bounds(cache):
    """Numba's cache does not tell checked kernels from others, so these are kept apart."""
    folder = cache.mkdir("checked-kernels")
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(folder)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(command, env=checked, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stdout
