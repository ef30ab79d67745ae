import random

import polars as pl
import pytest

from kgserve.graph import Graph
from kgserve.transfer_options import AlignOptions
from model.alignment.given import GivenPairs
from model.alignment.job import align_pair
from tests.support.transfer_sample import company, disguised, f1, young

TRUTH, _ = company()
FIRST = young(TRUTH, 0.85, seed=1)
SECOND, CODES = disguised(young(TRUTH, 0.85, seed=2))
TRUE = [(name, "same_as", code) for name, code in CODES.items()]


def run(first=FIRST, second=SECOND, given=(), labels=None, **options):
    graphs = {"a": Graph.from_triples(first), "b": Graph.from_triples(second)}
    alignments = [GivenPairs("given", Graph.from_triples(given), "a", "b")] if given else []
    return align_pair(graphs, alignments, options=AlignOptions(**options), labels=labels or {})


def pairs(found):
    return found.graph.to_frame().rows() if found.graph else []


def words(names):
    choose = random.Random(0).choices
    return {name: "".join(choose("bdgklmnprstaeiou", k=12)) for name in names}


def test_a_few_pairs_spread_through_the_structure_and_each_has_its_reasons():
    found = run(given=TRUE[::8])
    assert f1(pairs(found), TRUE) > 0.95
    assert set(TRUE[::8]) == {
        (link["head"], "same_as", link["tail"]) for link in found.links if link["known"]
    }
    assert found.summary.precision == pytest.approx(
        len(set(pairs(found)) & set(TRUE)) / len(found.links), abs=0.05
    )
    for link in found.links[: found.summary.found]:
        own, (near, _, far), theirs = link["explanation"][0]["path"]
        assert tuple(own) in FIRST
        assert tuple(theirs) in SECOND
        assert ({link["head"], near}, {link["tail"], far}) == (set(own[::2]), set(theirs[::2]))


@pytest.mark.parametrize("column", ["label", "alias"])
def test_misspelt_labels_and_aliases_give_the_start(column):
    called = words(list(CODES)[::4])
    labels = {
        "a": pl.DataFrame({"name": list(called), "label": list(called.values())}),
        "b": pl.DataFrame(
            {"name": map(CODES.get, called), column: [each.upper()[:-1] for each in called.values()]}
        ),
    }
    found = run(labels=labels)
    assert f1(pairs(found), TRUE) > 0.95
    assert sum(link["explanation"][0]["rule"] == "names" for link in found.links) == len(called)
    assert not pairs(run(labels=labels, align_by_name=False))


def test_structure_tells_namesakes_apart():
    called = words(CODES) | {"p1": "Kim Lee", "p2": "Kim Lee"}
    labels = {
        "a": pl.DataFrame({"name": list(called), "label": list(called.values())}),
        "b": pl.DataFrame({"name": map(CODES.get, called), "label": list(called.values())}),
    }
    assert {(name, "same_as", CODES[name]) for name in ("p1", "p2")} <= set(pairs(run(labels=labels)))


def test_equal_numbers_count_only_if_the_graphs_bear_them_out():
    first, second = (disguised(TRUTH, seed, prefix="")[0] for seed in (1, 2))
    reused = run(young(first, 0.5), second)
    assert not pairs(reused)
    assert "equal ids" in reused.summary.note
    assert run(young(first, 0.5), first).summary.equal_names > 150
    assert run(young(first, 0.5), second, align_by_name=True).summary.equal_names > 150


def test_given_pairs_align_graphs_that_reuse_numbers():
    (first, own), (second, theirs) = (disguised(TRUTH, seed, prefix="") for seed in (1, 2))
    true = [(own[name], "same_as", theirs[name]) for name in own]
    assert f1(pairs(run(first, second, given=true[::12])), true) > 0.95


def test_graphs_with_nothing_in_common_get_no_pairs():
    called = words(range(2000))
    first, second = (
        [(called[int(h)], r, called[int(t)]) for h, r, t in disguised(company(seed)[0], prefix=prefix)[0]]
        for seed, prefix in ((1, ""), (2, "1"))
    )
    assert not pairs(run(first, [(f"{h[::-1]}", r, f"{t[::-1]}") for h, r, t in second]))


def test_a_rejected_pair_stays_out_and_a_loose_match_is_no_pair():
    (head, _, tail), (other, _, _) = TRUE[1:3]
    found = run(
        given=[
            *TRUE[::8],
            (head, "same_as", tail),
            (head, "different_from", tail),
            (other, "skos:broadMatch", tail),
        ]
    )
    assert tail not in {pair[2] for pair in pairs(found)}
    assert TRUE[2] in pairs(found)


@pytest.mark.parametrize("seed", range(12))
def test_no_entity_of_the_second_graph_joins_two_of_the_first(seed):
    choose, names = random.Random(seed).choice, ["ab", "abc", "abd", "b", "1", "2", "é", "-"]
    first, second, given = (
        [(choose(names), choose("rs"), choose(names)) for _ in range(size)]
        for size in (1 + seed, 1 + 2 * seed, seed % 4)
    )
    found, again = (run(first, second, given, min_probability=0) for _ in range(2))
    tails = [link["tail"] for link in found.links]
    assert len(tails) == len(set(tails))
    assert found.links == again.links
    assert all(0 <= link["probability"] <= 1 for link in found.links)
