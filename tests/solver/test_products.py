import numpy as np
import pytest

from pylm.solver.products import combined, dots


@pytest.mark.parametrize("n_rows", [0, 5, 2048, 4500])
@pytest.mark.parametrize(("n", "m"), [(0, 3), (1, 1), (3, 22), (70, 130), (1, 300), (260, 260)])
def test_tiles_give_the_whole_product(n, m, n_rows):
    random = np.random.default_rng(0)
    left, right, weights = (
        random.integers(-9, 9, shape) * 1.0 for shape in [(n, n_rows), (m, n_rows), (n, m)]
    )
    assert np.array_equal(dots(left, right), left @ right.T)
    assert np.array_equal(dots(right, right), right @ right.T)
    assert np.array_equal(combined(weights, right), weights @ right)
    assert np.array_equal(combined(weights, np.stack([right, -right]))[1], -weights @ right)
