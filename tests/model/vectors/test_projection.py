import numpy as np
import pytest

from model.vectors.projection import project


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_stay_together_and_the_layout_repeats(seed):
    random = np.random.default_rng(seed)
    groups = np.arange(300) % 20
    vectors = (random.normal(size=(20, 32))[groups] + random.normal(0, 0.5, (300, 32))).astype(np.float32)
    points = project(vectors)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert np.mean(groups[distances.argsort(1)[:, 1]] == groups) > 0.98
    assert np.array_equal(project(vectors), points)


@pytest.mark.parametrize("count", [1, 2, 3, 50])
@pytest.mark.parametrize("value", [0, 1])
def test_equal_vectors_get_places_of_their_own(count, value):
    points = project(np.full((count, 8), value, np.float32))
    assert np.abs(points).max() <= 1
    assert len(np.unique(points.round(3), axis=0)) == count
