import numpy as np
import pytest

from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.transfer_options import TransferOptions
from model.alignment.given import GivenPairs
from model.transfer import alignment


def align(graphs, alignments, by_name):
    return alignment.align(graphs, alignments, TransferOptions(align=False, align_by_name=by_name))


def chain(*names):
    return Graph.from_triples(zip(names, "r" * len(names), names[1:], strict=False))


def pairs(*rows, **scopes):
    return GivenPairs("same", Graph.from_triples((head, "sameAs", tail) for head, tail in rows), **scopes)


def renamed(world, graph):
    """A graph's names, and what each is called in the output."""
    return dict(
        zip(world.graphs[graph].entities.series, world.names.gather(world.members[graph]), strict=True)
    )


def test_equal_names_are_one_entity_unless_names_are_off():
    graphs = {"t": chain("a", "b"), "s": chain("a", "b", "c")}
    assert renamed(align(graphs, [], by_name=True), 1) == {"a": "a", "b": "b", "c": "c"}
    apart = align(graphs, [pairs(("a", "c"), head_in="t", tail_in="s")], by_name=False)
    assert renamed(apart, 1) == {"a": "s:a", "b": "s:b", "c": "a"}


def test_alignments_chain_through_sources_and_are_counted():
    graphs = {"t": chain("un", "deux"), "en": chain("one", "two"), "de": chain("eins", "zwei")}
    world = align(graphs, [pairs(("one", "un"), ("eins", "one"), ("nine", "neun"))], by_name=False)
    assert renamed(world, 2) == {"eins": "un", "zwei": "zwei"}
    assert (world.reports[0].matched, world.reports[0].unmatched, world.aligned(2)) == (2, 1, 1)


def test_an_entity_that_the_target_lacks_takes_the_name_that_an_alignment_gives():
    graphs = {"t": chain("fr:un", "fr:deux"), "en": chain("en:one", "en:two", "en:three")}
    world = align(graphs, [pairs(("fr:un", "en:one"), ("fr:trois", "en:three"))], by_name=False)
    assert renamed(world, 1)["en:three"] == "fr:trois"


def test_a_conflict_is_reported_and_spares_the_direct_links():
    graphs = {"t": chain("a", "b"), "s": chain("x", "y", "z")}
    world = align(graphs, [pairs(("a", "x"), ("b", "x"), ("a", "y"), ("b", "z"))], by_name=False)
    assert renamed(world, 1) == {"x": "x", "y": "a", "z": "b"}
    assert world.conflicts.model_dump() == {"total": 1, "examples": [["a", "b"]]}


def test_reused_ids_need_a_scope_and_may_be_written_as_floats():
    graph = chain(*map(str, range(40)))
    rows = [(f"{i}.0", f"{39 - i}.0") for i in range(40)]
    with pytest.raises(InvalidInput, match="head_in and tail_in"):
        align({"t": graph, "s": graph}, [pairs(*rows)], by_name=False)
    world = align({"t": graph, "s": graph}, [pairs(*rows, head_in="t", tail_in="s")], by_name=False)
    assert renamed(world, 1) == {str(i): str(39 - i) for i in range(40)}


@pytest.mark.parametrize("seed", range(20))
def test_no_alignment_merges_or_renames_entities_of_the_target(seed):
    random = np.random.default_rng(seed)
    names = [*"abcdefgh", "s:a", "u:b"]
    graphs = {id: chain(*random.permutation(names)[:5].tolist()) for id in "tsu"}
    world = align(graphs, [pairs(*random.choice(names, (6, 2)).tolist())], by_name=seed % 2 == 0)
    assert all(name == output for name, output in renamed(world, 0).items())
    assert world.names.is_unique().all()


def test_given_pairs_and_equal_names_work_together():
    graphs = {"t": chain("a", "b", "c"), "s": chain("a", "b", "x", "c")}
    world = align(graphs, [pairs(("c", "x"), head_in="t", tail_in="s")], by_name=None)
    assert renamed(world, 1) == {"a": "a", "b": "b", "x": "c", "c": "s:c"}


def test_a_rejected_pair_is_not_joined_by_way_of_a_third_graph():
    graphs = {"t": chain("a", "b"), "s": chain("a", "b"), "u": chain("a", "b")}
    rejected = GivenPairs("no", Graph.from_triples([("a", "owl:differentFrom", "a")]), "t", "u")
    world = align(graphs, [rejected], by_name=None)
    assert (renamed(world, 1), renamed(world, 2)) == ({"a": "a", "b": "b"}, {"a": "u:a", "b": "b"})


def test_a_new_entity_takes_the_namespace_of_the_target_as_far_as_such_names_hold():
    names = [f"{a}{b}" for a in "abcd" for b in "vwxyz"]
    own = [f"http://t.org/{name}" for name in names[:15]] + [
        f"http://t.org/other-{name}" for name in names[15:]
    ]
    theirs = [f"http://s.org/id/{name}" for name in [*names, "new"]]
    world = align({"t": chain(*own), "s": chain(*theirs)}, [pairs(*zip(own, theirs, strict=False))], None)
    assert renamed(world, 1)["http://s.org/id/new"] == "http://t.org/new"
    assert world.name_trust.tolist() == pytest.approx([1] * 20 + [0.75])
