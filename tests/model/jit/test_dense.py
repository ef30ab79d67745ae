import numpy as np
import pytest

from model.jit.dense import add_product, empty_matrix


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(0, 5, 32), (1, 1, 32), (6, 0, 32), (7, 33, 96), (33, 400, 64)]
)
def test_a_product_is_added_as_numpy_would(rows, depth, columns, transposed):
    random = np.random.default_rng(rows)
    left, right, sums = (
        random.standard_normal(shape, np.float32)
        for shape in ((rows, depth), (depth, columns), (rows, columns))
    )
    expected = sums + left @ right

    add_product(np.asfortranarray(left) if transposed else left, right, sums)

    np.testing.assert_allclose(sums, expected, atol=1e-4)


def test_matrices_start_on_a_cache_line():
    matrices = [empty_matrix(rows, 7) for rows in range(20)]

    assert [(each.ctypes.data % 64, each.shape) for each in matrices] == [(0, (n, 7)) for n in range(20)]
