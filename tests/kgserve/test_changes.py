import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from kgserve.changes import apply_changes
from kgserve.graph import COLUMNS, Graph

names = st.sampled_from("abcé")
facts = st.sets(st.tuples(names, st.sampled_from(["one-way", "both-ways"]), names), max_size=8)


def frame(triples):
    return pl.DataFrame(list(triples), schema=dict.fromkeys(COLUMNS, pl.String), orient="row")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(facts, facts, facts)
def test_changes_act_as_on_sets(stated, add, remove):
    stated = stated | {("x", "one-way", "y")}
    if add:
        remove = remove | {("x", "one-way", "y")}
    mirrors = {triple[::-1] for triple in remove if triple[1] == "both-ways"}
    expected = (stated - remove - mirrors) | add
    graph = Graph.from_triples(stated, symmetric=["both-ways"])
    changed, counts = apply_changes(graph, add=frame(add), remove=frame(remove))
    assert changed.to_frame().rows() == sorted(expected)
    fresh = Graph.from_triples(expected)
    assert changed.entities.series.equals(fresh.entities.series, check_names=True)
    assert changed.relations.series.equals(fresh.relations.series, check_names=True)
    assert counts == {"added": len(expected - stated), "removed": len(stated - expected)}
    assert (changed is graph) == (expected == stated)
