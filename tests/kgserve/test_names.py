import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgserve.errors import NotFound
from kgserve.graph import Graph
from kgserve.ids import ID, from_segments, to_segment


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.text(max_size=3), min_size=1), st.lists(st.text(max_size=3)))
def test_a_name_is_found_at_its_index(known, others):
    names = Graph.from_triples((name, "r", name) for name in known).entities
    wanted = [*known, *others]
    expected = [sorted(known).index(name) if name in known else None for name in wanted]
    assert [names.find(name) for name in wanted] == expected
    assert names.find_all(wanted).tolist() == [-1 if index is None else index for index in expected]


def test_an_unknown_name_gets_close_matches():
    with pytest.raises(NotFound, match="Close matches: 'Aspirin'"):
        Graph.from_triples([("Aspirin", "treats", "pain")]).entities.index_all(["pain", "asprin"])


@settings(derandomize=True, deadline=None)
@given(st.from_regex(ID, fullmatch=True))
def test_an_id_survives_a_file_system_without_letter_case(id):
    assert from_segments([to_segment(id).lower()]) == [id]
