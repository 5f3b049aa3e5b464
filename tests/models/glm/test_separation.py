import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, linprog

import pylm
from pylm import PylmWarning, binomial, confint, glm, poisson
from tests.models.glm.generated import fit_both
from tests.paths import PATHS, routed
from tests.support import assert_numbers, assert_prints


def infinite_ends(fit):
    """For each coefficient, whether some separating direction lowers it, and whether one raises it."""
    counted, kept = fit.prior_weights.to_numpy() > 0, fit.coefficients.notna().to_numpy()
    x, y = pylm.model_matrix(fit).to_numpy()[counted][:, kept], fit.y.to_numpy()[counted]
    sides = ((y == 1) & (fit.family.family == "binomial")) * 1 - (y == 0)
    rows, still = -(x * sides[:, None]), x[sides == 0]

    def reach(goal):
        return -linprog(-goal, rows, 0 * y, still, np.zeros(len(still)), bounds=(-1, 1)).fun

    ends = np.zeros((len(kept), 2), dtype=bool)
    ends[kept] = [[reach(sign * unit) > 1e-7 for sign in (-1, 1)] for unit in np.eye(x.shape[1])]
    return ends


def sparse_model(seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(8, 30))
    d = pd.DataFrame({"x": random.integers(-2, 3, n), "z": random.normal(size=n).round(1)})
    d["g"], d["w"] = random.permutation(np.resize(list("abc"), n)), random.choice([0, 1, 1, 1, 5], n)
    link = random.choice(["logit", "probit", "cloglog", "cauchit"])
    family = poisson() if seed % 3 == 0 else binomial(str(link))
    d["y"] = (
        random.poisson(np.exp(d.x - 1.5)) if seed % 3 == 0 else (d.x + random.logistic(size=n) / 2 > 0) * 1
    )
    formula = "y ~ " + random.choice(["x", "x + z", "g + x", "g * x", "0 + g + z", "x + I(2 * x) + g"])
    return formula, family, d


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PylmWarning)
        return glm(*arguments, **options)


@pytest.mark.parametrize("seed", [*range(18), 73, 107])
def test_agrees_with_a_linear_programme_on_all_rows(seed):
    fit = quietly(*sparse_model(seed), weights="w", epsilon=[1e-8, 1e-3, 1e-14][seed // 3 % 3])
    ends = infinite_ends(fit)
    assert fit.separated == fit.coefficients.index[ends.any(axis=1)].tolist()
    assert fit.converged == (not fit.separated)
    if seed < 6:
        np.testing.assert_array_equal(np.isinf(confint(fit)), ends)


@pytest.mark.parametrize("path", PATHS)
def test_a_level_without_counts(path, tmp_path, monkeypatch):
    d = pd.DataFrame({"g": np.resize(list("abcd"), 40), "x": np.sin(np.arange(40)), "y": np.arange(40) % 7})
    d.loc[d.g == "c", "y"] = 0
    with pytest.warns(PylmWarning, match="partial separation: gc has no finite estimate.* 10 rows"):
        fit = glm("y ~ x + g", poisson, routed(path, d, tmp_path, monkeypatch))
    assert fit.separated == ["gc"]


def test_the_limits_beside_an_infinite_one():
    with pytest.warns(PylmWarning, match="partial separation"):
        fit = fit_both("y ~ 0 + g", "poisson", "data.frame(g = c('a', 'a', 'b', 'b'), y = c(0, 0, 3, 5))")
    assert_prints(fit, "fit")
    other = brentq(lambda b: 16 * np.log(4 / np.exp(b)) - 16 + 4 * np.exp(b) - 3.8414588, 0, np.log(4))
    np.testing.assert_allclose(confint(fit).iloc[0], [-np.inf, np.log(3.8414588 / 4)], rtol=1e-5)
    assert confint(fit).iloc[1, 0] == pytest.approx(other)


def test_complete_separation_stops_where_r_does():
    with pytest.warns(PylmWarning, match=r"complete separation: \(Intercept\), x have no finite estimate"):
        fit = fit_both("y ~ x", "binomial", "data.frame(x = 1:10, y = rep(0:1, each = 5))")
    assert_numbers(fit.coefficients, "coef(fit)", rtol=1e-5)
    assert np.isinf(confint(fit)).to_numpy().tolist() == [[True, False], [False, True]]


@pytest.mark.filterwarnings("error")
def test_what_only_looks_like_separation():
    x = np.r_[-1000:-3, -1, 1, 3:1000]
    steep = glm("y ~ x", binomial, {"x": x, "y": (x > 0) != (np.abs(x) == 1)})
    assert steep.fitted_values.min() < 1e-15
    saturated = glm("cbind(s, 9 - s) ~ g", binomial, {"g": list("abc"), "s": [1, 8, 4]})
    assert (steep.separated, steep.converged, saturated.separated) == ([], True, [])


def test_one_level_is_separated_and_another_at_the_boundary():
    fit = quietly("am ~ 0 + factor(gear)", binomial("log"), pylm.data("mtcars"))
    assert (fit.separated, fit.boundary) == (["factor(gear)3"], True)
    contrasted = quietly("am ~ factor(gear)", binomial("log"), pylm.data("mtcars"))
    assert (contrasted.rank, len(contrasted.separated), contrasted.converged) == (3, 3, False)
    np.testing.assert_allclose(contrasted.fitted_values, fit.fitted_values, atol=1e-7)


def test_a_column_lost_to_vanishing_weights_is_not_convergence():
    d = {"x": 1e9 + np.array([1, 2, 3, 3, 4, 5]), "y": [0, 0, 0, 1, 1, 1]}
    with pytest.warns(PylmWarning, match="did not converge|separation"):
        assert not glm("y ~ x", binomial, d).converged


def test_finite_limits_under_complete_separation():
    d = "local({set.seed(1); x <- rnorm(200); z <- rnorm(200); data.frame(x, z, y = x + z / 2 > 0.2)})"
    with pytest.warns(PylmWarning, match="complete separation"):
        limits = confint(fit_both("y ~ x + z", "binomial", d), "x")
    b = float(limits.iloc[0, 0])
    held = f"glm(y ~ z + offset({b} * x), binomial, fit$data, start = c(-0.2, 0.5) * {b})"
    assert_numbers([3.841459], f"deviance(suppressWarnings({held}))", 1e-5)
