import random

import numpy as np
import polars as pl
import pytest

from kgserve.graph import Graph
from kgserve.progress import silent
from kgserve.transfer_options import TransferOptions
from model.alignment.given import GivenPairs
from model.transfer.alignment import align
from model.transfer.candidates import FOLDS, WHOLE, find_candidates, view
from model.transfer.completion import transfer
from model.transfer.signals import Groups, Signals
from tests.support.transfer_sample import company, disguised, f1, young

TRUTH, SOURCE = company()
TARGET = young(TRUTH)


def run(
    target=TARGET,
    alignments=(),
    symmetric=(),
    labels=None,
    maturity=0.4,
    options=None,
    device="cpu",
    **sources,
):
    graphs = {"target": Graph.from_triples(target, symmetric=symmetric)}
    graphs |= {id: Graph.from_triples(triples) for id, triples in sources.items()}
    chosen = TransferOptions(maturity=maturity, **options or {})
    return transfer(graphs, alignments, options=chosen, labels=labels or {}, device=device)


def facts(done):
    return done.graph.to_frame().rows()


def scrambled(triples):
    names = sorted({name for head, _, tail in triples for name in (head, tail)})
    other = dict(zip(names, random.Random(0).sample(names, len(names)), strict=True))
    return [(other[head], relation, other[tail]) for head, relation, tail in triples]


@pytest.fixture(scope="module")
def done():
    labels = pl.DataFrame({"name": [f"p{i}" for i in range(150)], "label": "Someone", "type": "Person"})
    sources = {"good": SOURCE, "reused": scrambled(SOURCE), "alien": [("x", "knows", "y")]}
    return run(**sources, labels={"good": labels}, options={"vectors": True})


def test_the_true_facts_of_a_source_are_chosen_and_the_target_is_kept(done):
    assert set(TARGET) <= set(facts(done))
    assert f1(facts(done), TRUTH) > 0.95 > f1(SOURCE, TRUTH)
    assert done.summary.estimate.f1 == pytest.approx(f1(facts(done), TRUTH), abs=0.1)
    assert done.summary.added == len(done.links) == len(facts(done)) - len(TARGET)


def test_each_source_is_judged(done):
    judged = [(each.status, each.weight, each.added > 0) for each in done.summary.sources]
    assert judged == [("used", 1, True), ("no_signal", 0, False), ("shares_nothing", 0, False)]


def test_links_are_ranked_and_cite_facts_of_their_sources(done):
    chances = [link["probability"] for link in done.links]
    assert chances == sorted(chances, reverse=True)
    assert chances[-1] >= done.summary.estimate.min_probability
    stated = set(TARGET) | {(head, f"good:{relation}", tail) for head, relation, tail in SOURCE}
    for link in done.links:
        assert {tuple(step) for each in link["explanation"] for step in each["path"]} <= stated
        assert link["explanation"][0]["text"].split()[-1] == (link["tail_label"] or link["tail"])
        assert link["stated_by"] == ["good"] * ((link["head"], link["relation"], link["tail"]) in SOURCE)


def test_new_entities_come_with_labels_and_vectors(done):
    new = set(done.graph.entities.series) - set(Graph.from_triples(TARGET).entities.series)
    assert done.summary.new_entities == len(new) > 0
    assert new & set(done.labels["name"])
    assert len(np.unique(done.vectors[0], axis=0)) == len(done.graph.entities)


def test_a_source_in_other_words_and_backwards_does_as_well():
    source = [(f"x-{tail}", f"inverse-{relation}", f"x-{head}") for head, relation, tail in SOURCE]
    names = {name for head, _, tail in SOURCE for name in (head, tail)}
    same = GivenPairs("same", Graph.from_triples((name, "sameAs", f"x-{name}") for name in names))
    done = run(alignments=[same], other=source)
    assert f1(facts(done), TRUTH) > 0.9
    assert done.summary.sources[0].stated > 0.95 * done.summary.added


def test_a_path_in_a_source_implies_a_fact():
    parents = [(f"p{i // 2}", "parent", f"p{i}") for i in range(2, 300)]
    truth = [(f"p{i // 4}", "grandparent", f"p{i}") for i in range(4, 300)]
    done = run(young(truth, 0.6), maturity=0.6, kin=parents)
    assert f1(facts(done), truth) > 0.85
    assert (
        done.links[0]["explanation"][-1]["rule"] == "kin:parent(X, A) & kin:parent(A, Y) => grandparent(X, Y)"
    )


@pytest.mark.parametrize("declared", [True, False])
def test_a_two_way_fact_is_added_as_the_target_states_its_own(declared):
    truth = sorted({(min(h, t), r, max(h, t)) for h, r, t in TRUTH if r == "knows" and h != t})
    target = young(truth)
    target += [] if declared else [triple[::-1] for triple in target]
    done = run(target, symmetric=["knows"] * declared, source=truth)
    output = set(facts(done))
    assert all((triple[::-1] in output) != declared for triple in output)
    assert f1({min(triple, triple[::-1]) for triple in output}, truth) > 0.9


def test_a_self_loop_does_not_make_a_relation_two_way():
    source = [("a", "r", "a"), ("a", "r", "b")]
    assert facts(run(source[:1], options={"min_probability": 0}, source=source)) == source


@pytest.mark.parametrize("maturity", [0.1, 0.3, 0.8, 1])
def test_the_maturity_is_found(maturity):
    target = young(TRUTH, maturity)
    done, told = (run(target, maturity=each, source=SOURCE) for each in (None, maturity))
    estimate = done.summary.estimate
    assert estimate.maturity == pytest.approx(maturity, rel=0.3)
    assert estimate.maturity_range[0] <= maturity <= estimate.maturity_range[1]
    assert f1(facts(done), TRUTH) >= max(f1(target, TRUTH), f1(facts(told), TRUTH) - 0.03)
    assert done.vectors is None


def test_a_maturity_that_cannot_be_known_is_given_as_a_range():
    estimate = run(maturity=None, alien=[("x", "knows", "y")]).summary.estimate
    assert (estimate.maturity_from, estimate.maturity_range, estimate.f1_range) == ("default", (0, 1), (0, 1))


def test_a_source_under_other_names_is_aligned_from_a_few_pairs():
    source, names = disguised(SOURCE)
    few = GivenPairs("few", Graph.from_triples((name, "same_as", names[name]) for name in sorted(names)[::5]))
    searched, plain = (run(alignments=[few], options={"align": each}, other=source) for each in (True, False))
    assert f1(facts(searched), TRUTH) > 0.8 > 0.65 > f1(facts(plain), TRUTH)


def test_some_true_pairs_take_nothing_away():
    some = GivenPairs("some", Graph.from_triples((f"p{i}", "same_as", f"p{i}") for i in range(20)))
    assert facts(run(alignments=[some], source=SOURCE)) == facts(run(source=SOURCE))


def test_a_fact_that_only_goes_with_one_in_the_source_is_implied_and_not_stated():
    works = [(f"p{i}", "works_in", f"town{i % 20}") for i in range(150)]
    lives = [(head, "lives_in", tail) for head, _, tail in works]
    done = run(young(lives, 0.6), maturity=0.6, source=works + lives[:50])
    (source,) = done.summary.sources
    for link in done.links:
        stated = (link["head"], link["relation"], link["tail"]) in lives[:50]
        assert (link["stated_by"], link["implied_by"]) == ((["source"], []) if stated else ([], ["source"]))
    assert source.implied > source.stated > 0


def test_rules_grow_in_line_with_the_relations_that_join_one_pair():
    def firings(relations):
        facts = [(f"a{pair}", f"r{each}", f"b{pair}") for pair in range(4) for each in range(relations)]
        graphs = {"target": Graph.from_triples(young(facts)), "source": Graph.from_triples(facts)}
        return len(
            find_candidates(align(graphs, [], TransferOptions()), np.random.default_rng(0), silent).firings
        )

    assert firings(400) < 5 * firings(100)


def test_equal_scores_do_not_make_a_young_target_look_complete():
    hub = [("hub", "has", f"leaf{i}") for i in range(600)]
    done = run(hub[:300], maturity=None, source=hub)
    assert done.summary.estimate.maturity < 0.7
    assert set(facts(done)) == set(hub)


def test_msgt_alone_scores_true_candidates_higher(device):
    strangers = [(f"p{i}", "lives_in", f"abroad{i % 5}") for i in range(150)]
    links = run(
        options={"method": "msgt", "min_probability": 0}, device=device, source=SOURCE + strangers
    ).links
    true = [(link["head"], link["relation"], link["tail"]) in TRUTH for link in links]
    assert np.mean(true[: len(true) // 4]) > np.mean(true) + 0.1


@pytest.mark.parametrize("seed", [0, 1, 3, 7])
def test_tiny_graphs_give_a_valid_and_repeatable_result(seed):
    choose = random.Random(seed).choice
    source = [(choose("abcde"), choose("rs"), choose("abcde")) for _ in range(1 + 3 * seed)]
    target = source[: 1 + seed]
    first, second = (run(target, maturity=None, options={"vectors": True}, source=source) for _ in range(2))
    assert set(target) <= set(facts(first))
    assert first.links == second.links
    assert np.isfinite(first.vectors[0]).all()


def test_a_fold_looks_just_as_if_its_facts_had_never_been_stated():
    def signals_by_fact(target, fold):
        graphs = {"t": Graph.from_triples(target), "s": Graph.from_triples(SOURCE)}
        found = find_candidates(
            align(graphs, [], TransferOptions()), np.random.default_rng(0), lambda *_: None
        )
        seen = view(found, fold)
        rows = np.flatnonzero(seen.open)
        best = Signals(found, Groups(found), seen).best[rows]
        names = found.world.to_frame
        return dict(zip(names(found.triples[rows]).rows(), best, strict=True)), names(
            found.triples[seen.kept]
        ).rows()

    hiding, kept = signals_by_fact(TARGET, 0)
    whole, _ = signals_by_fact(kept, WHOLE)
    assert hiding.keys() == whole.keys()
    assert [hiding[fact] * (1 - 1 / FOLDS) for fact in whole] == pytest.approx(list(whole.values()), rel=1e-4)
