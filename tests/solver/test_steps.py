from functools import partial

import numpy as np
import pandas as pd
import pytest

from pylm import lm, model_matrix
from pylm.solver.steps import Step, Working
from tests.paths import PATHS, routed


def poisson(coefficients, block):
    linear = block.combine(coefficients[None])[0]
    mean = np.exp(linear + block.offset)
    return Working(linear + (block.response[0] - mean) / mean, mean * block.weights, np.array([mean.sum()]))


@pytest.mark.parametrize("path", PATHS)
def test_a_step_is_a_weighted_fit_of_the_working_response(path, tmp_path, monkeypatch):
    random, n = np.random.default_rng(0), 60
    frame = pd.DataFrame({"x": random.normal(size=n), "g": np.arange(n) % 5, "y": random.poisson(3, n)})
    frame = frame.assign(w=random.random(n), t=random.random(n))
    fit = lm("y ~ x + factor(g)", routed(path, frame, tmp_path, monkeypatch), weights="w", offset="t")
    matrix, start = model_matrix(fit).to_numpy(), np.linspace(0, 0.5, 6)
    mean = np.exp(matrix @ start + frame.t.to_numpy())
    roots, working = np.sqrt(mean * frame.w.to_numpy()), matrix @ start + (frame.y.to_numpy() - mean) / mean
    expected, rss, *_ = np.linalg.lstsq(matrix * roots[:, None], working * roots)

    step = Step(fit._data.problem, partial(poisson, start), 1e-11)
    np.testing.assert_allclose(step.sums, mean.sum())
    np.testing.assert_allclose(step.coefficients, expected)
    for refined in (False, True):
        np.testing.assert_allclose(step.solution(refined).rss, rss)
