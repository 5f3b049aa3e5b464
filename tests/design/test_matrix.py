"""Blocks of the model matrix, however the columns lie in memory."""

import numpy as np
import pandas as pd
import pytest

from pylm import lm, model_matrix


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("names", ["abcde", "edcba", "abdec"])
@pytest.mark.parametrize("subset", [None, "y > 0"])
def test_neighbours_in_memory_keep_their_places(order, names, subset):
    values = np.random.default_rng(0).normal(size=(6_000, 6)).copy(order)
    frame = pd.DataFrame(values, columns=list("abcdey"), copy=False).assign(n=np.arange(len(values)))
    fit = lm(f"y ~ 0 + {' + '.join(names)} + n + a:b", frame, subset=subset)
    rows = frame.query(subset) if subset else frame
    expected = np.column_stack([rows[[*names, "n"]], rows.a * rows.b])
    assert np.array_equal(model_matrix(fit), expected)
