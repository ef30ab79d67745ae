import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kgserve.graph import canonical

LARGEST = 2**31 - 1
indexes = st.integers(0, 3) | st.integers(0, LARGEST)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(indexes, indexes, indexes)))
@example([(LARGEST, LARGEST, LARGEST), (0, 0, 0), (0, 0, 0)])
def test_canonical_triples_are_sorted_and_distinct(triples):
    result = canonical(np.array(triples, np.int32).reshape(-1, 3))
    assert result.dtype == np.int32
    assert list(map(tuple, result.tolist())) == sorted(set(triples))
