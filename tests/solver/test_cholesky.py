"""The factorisation over several panels, in tiles and without."""

import numpy as np
import pandas as pd
import pytest

from pylm import coef, lm


@pytest.mark.parametrize("n_columns", [70, 200, 300])
def test_aliased_and_nearly_dependent_columns_in_late_panels(n_columns):
    random = np.random.default_rng(n_columns)
    x, y = random.normal(size=(2_000, n_columns)), random.normal(size=2_000)
    x[:, -2] = x[:, 3] - x[:, -5]
    x[:, -1] = x[:, 0] + x[:, -1] / 1e4
    found = np.asarray(coef(lm("y ~ . - 1", pd.DataFrame(x).add_prefix("x").assign(y=y))))
    assert np.flatnonzero(np.isnan(found)).tolist() == [n_columns - 2]
    expected = np.linalg.lstsq(np.delete(x, -2, axis=1), y)[0]
    assert np.delete(found, -2) == pytest.approx(expected, rel=1e-8)
