import numpy as np
import pytest

import pylm
from pylm import PylmError, data, glm, mass, simulate, summary, to_statsmodels
from tests.models.glm.generated import fit_both, generated
from tests.support import assert_numbers, r_frame, r_numbers


@pytest.mark.parametrize("seed", [1, 2, 3, 6, 7, 8, 10, 13])
def test_to_statsmodels(seed):
    model, arguments = generated(seed)
    fit = fit_both(*model, **arguments)
    results = to_statsmodels(fit)
    table = np.column_stack([results.params, results.bse, results.tvalues, results.pvalues])
    np.testing.assert_allclose(table, summary(fit).coefficients, rtol=1e-8)
    assert_numbers(results.fittedvalues, "fit$fitted.values", 1e-7)
    assert results.deviance == pytest.approx(fit.deviance)
    assert "Generalized Linear Model" in str(results.summary())


def test_statsmodels_predicts_from_new_data():
    fit, new = mass.glm_nb("breaks ~ tension", data("warpbreaks")), {"tension": ["H", "L"]}
    np.testing.assert_allclose(to_statsmodels(fit).predict(new), pylm.predict(fit, new, "response"))
    assert to_statsmodels(fit).llf == pytest.approx(pylm.logLik(fit))


@pytest.mark.parametrize(
    ("formula", "family", "dispersion"),
    [
        ("cbind(carb, gear) ~ wt", "binomial", "1"),
        ("carb ~ wt", "poisson", "1"),
        ("mpg ~ wt", "Gamma", "1 / MASS::gamma.shape(fit)$alpha"),
        ("mpg ~ wt", "inverse.gaussian", "summary(fit)$dispersion"),
    ],
)
def test_draws_have_the_mean_and_variance_of_the_family(formula, family, dispersion):
    fit = fit_both(formula, family, "mtcars", **({"weights": "gear"} if "mpg" in formula else {}))
    draws = simulate(fit, 3000, seed=1)
    variances = r_numbers(f"fit$family$variance(fitted(fit)) / fit$prior.weights * {dispersion}")
    scaled = draws.sub(fit.fitted_values, axis=0).div(np.sqrt(variances), axis=0).to_numpy()
    np.testing.assert_allclose([scaled.mean(), scaled.var()], [0, 1], atol=0.02)
    assert simulate(fit, 2, seed=5).equals(simulate(fit, 2, seed=5))


def test_other_draws():
    fit = fit_both("mpg ~ wt", 'gaussian("log")', "mtcars", weights="gear")
    assert_numbers(simulate(fit, 2, seed=3), "simulate(fit, 2, seed = 3)")
    fit = mass.glm_nb("Days ~ 1", r_frame("MASS::quine"))
    variance = fit.family.variance(fit.fitted_values.iloc[0])
    assert simulate(fit, 500, seed=1).to_numpy().var() == pytest.approx(variance, rel=0.05)
    with pytest.raises(PylmError, match="frequencies or exposures"):
        simulate(glm("carb ~ wt", pylm.poisson, data("mtcars"), "gear"))
    with pytest.raises(PylmError, match="no distribution"):
        simulate(glm("carb ~ wt", pylm.quasipoisson, data("mtcars")))
