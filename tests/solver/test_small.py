"""The short way for small fits gives the results of the general way."""

from operator import attrgetter

import numpy as np
import pandas as pd
import pytest

from pylm import lm
from pylm.solver.small import SmallProblem


@pytest.mark.parametrize("seed", range(24))
def test_the_short_way_agrees_with_the_general_one(seed, monkeypatch):
    random = np.random.default_rng(seed)
    n_rows = random.choice([8, 30, 600])
    frame = pd.DataFrame(
        random.normal(size=(n_rows, 4)) * 10.0 ** random.integers(-6, 6, 4), columns=list("yzab")
    )
    frame = frame.assign(
        a=frame.a + 10.0 ** (seed % 5) * frame.a.std(), w=np.arange(n_rows) % 5, g=np.arange(n_rows) % 3
    )
    formula = ["y ~ a + b", "I(y + 1e3 * sd(y) * b / sd(b)) ~ b + factor(g)", "cbind(y, z) ~ 0 + b"][seed % 3]
    weights = "w" if seed % 2 else None
    short = lm(formula, frame, weights=weights).solution
    monkeypatch.setattr(SmallProblem, "decomposition", lambda *_: None)
    general = lm(formula, frame, weights=weights).solution
    for name in ("coefficients", "root.lengths", "rss"):
        np.testing.assert_allclose(*map(attrgetter(name), (short, general)), rtol=1e-13, err_msg=name)
    np.testing.assert_allclose(
        short.residuals, general.residuals, atol=1e-12 * np.abs(general.residuals).max()
    )
