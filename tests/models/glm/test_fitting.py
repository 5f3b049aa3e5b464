"""Where R cannot start, diverges or miscounts, and bad input."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import minimize

import pylm
from pylm import Gamma, PylmError, PylmWarning, binomial, data, gaussian, glm, poisson, predict, summary
from tests.paths import PATHS, routed
from tests.support import assert_numbers, r, r_frame


def test_large_weights_on_which_r_diverges():
    d = r_frame("d <- data.frame(y = c(0, 1, 0, 0, 1, 0), w = c(900, 1200, 1500, 700, 800, 1100))")
    assert r("coef(suppressWarnings(glm(y ~ 1, binomial, d, w)))")[0] < -1e10
    fit = glm("y ~ 1", binomial, d, "w")
    r("fit <- glm(cbind(2000, 4200) ~ 1, binomial)")
    assert fit.converged
    assert_numbers(summary(fit).coefficients.iloc[:, :2], "coef(summary(fit))[, 1:2, drop = FALSE]", 1e-7)


@pytest.mark.parametrize("path", PATHS[:3])
def test_a_start_is_found(path, tmp_path, monkeypatch):
    d = r_frame("d <- data.frame(x = 0:8, y = c(1, 0, 0, 1, 0, 0, 0, 1, 0))")
    fit = glm("y ~ x", gaussian("log"), routed(path, d, tmp_path, monkeypatch))
    r("fit <- glm(y ~ x, gaussian('log'), d, start = c(0, 0), epsilon = 1e-15, maxit = 999)")
    assert_numbers(summary(fit).coefficients, "coef(summary(fit))", 1e-5)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_an_outlier_beyond_rs_bounds_on_a_share_counts_in_full(link):
    x = np.r_[np.linspace(-2, 2, 4000), 40 if link == "logit" else 12]
    y = np.r_[np.random.default_rng(1).logistic(size=4000) < 3 * x[:-1], False]
    errors = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}[link]

    def deviance(b):
        return -2 * np.where(y, errors.logcdf(b[0] + b[1] * x), errors.logsf(b[0] + b[1] * x)).sum()

    fit, best = glm("y ~ x", binomial(link), {"x": x, "y": y}), minimize(deviance, [0, 0.1])
    assert fit.converged
    np.testing.assert_allclose(fit.coefficients, best.x, atol=1e-5)
    np.testing.assert_allclose([fit.deviance, np.square(pylm.residuals(fit)).sum()], best.fun)


def awkward_model(seed):
    random = np.random.default_rng(seed)
    d = pd.DataFrame({"x": random.random(25), "z": random.normal(size=25), "o": random.random(25) / 5})
    family, d["y"] = [
        (binomial("log"), random.random(25) < d.x * 1.1),
        (binomial("identity"), random.random(25) < d.x),
        (poisson("identity"), random.poisson(6 * d.x**2)),
        (poisson("sqrt"), random.poisson(9 * d.x**4)),
        (Gamma(), random.exponential(np.exp(4 * d.x))),
        (pylm.inverse_gaussian(), random.exponential(np.exp(3 * d.x))),
    ][seed % 6]
    return family, d


@pytest.mark.parametrize("seed", range(6))
def test_no_valid_coefficients_do_better(seed):
    family, d = awkward_model(seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "algorithm stopped at boundary")
        fit = glm("y ~ x + z + offset(o)", family, d)
    x, y = pylm.model_matrix(fit).to_numpy(), fit.y.to_numpy()
    highest = {"log": 0, "identity": 1}[family.link] if family.family == "binomial" else 1e9
    lowest = -1e9 if family.link == "log" else 0

    def deviance(coefficients):
        eta = np.clip(x @ coefficients + d.o.to_numpy(), lowest + 1e-12, highest - 1e-12)
        return family.dev_resids(y, family.linkinv(eta)).sum()

    inside = {
        "type": "ineq",
        "fun": lambda b: np.minimum(x @ b + d.o - lowest, highest - x @ b - d.o).to_numpy(),
    }
    best = minimize(deviance, fit.coefficients.to_numpy(), method="SLSQP", constraints=inside, tol=1e-12)
    assert fit.converged
    assert family.validmu(fit.fitted_values)
    assert fit.deviance == pytest.approx(deviance(fit.coefficients.to_numpy()))
    assert inside["fun"](best.x).min() < -1e-9 or fit.deviance < best.fun + 1e-5


@pytest.mark.parametrize(("family", "unit"), [(gaussian("log"), 1e-7), (pylm.inverse_gaussian("log"), 1e12)])
def test_the_unit_of_the_response_does_not_end_the_steps_early(family, unit):
    d = data("cars")
    fits = glm(f"I(dist * {unit}) ~ speed", family, d), glm("dist ~ speed", family, d)
    np.testing.assert_allclose(*(summary(fit).coefficients.iloc[1, :3] for fit in fits), rtol=1e-3)
    np.testing.assert_allclose(*(pylm.confint(fit, "speed") for fit in fits), rtol=1e-3)


def test_a_profile_follows_a_narrow_wedge_of_valid_coefficients():
    family, d = awkward_model(8)
    with pytest.warns(PylmWarning, match="boundary"):
        fit = glm("y ~ x + z", family, d)
    x = pylm.model_matrix(fit).to_numpy()

    def slack(b):
        return np.r_[x @ b, fit.deviance + 3.841459 - family.dev_resids(d.y, np.maximum(x @ b, 1e-12)).sum()]

    least = minimize(lambda b: b[0], fit.coefficients, constraints={"type": "ineq", "fun": slack}, tol=1e-9)
    assert pylm.confint(fit, 0).iloc[0, 0] == pytest.approx(least.fun, abs=1e-5)  # the optimiser's accuracy


def test_a_maximum_at_the_edge_is_reported():
    with pytest.warns(PylmWarning, match="boundary"):
        fit = glm("y ~ x", poisson("identity"), {"x": range(5), "y": [0, 0, 1, 4, 5]})
    assert fit.boundary
    np.testing.assert_allclose(fit.coefficients, [0, 1], atol=1e-7)
    assert pylm.confint(fit).iloc[0, 0] == pytest.approx(0, abs=1e-6)


def test_a_maximum_with_an_infinite_mean_is_at_the_edge():
    d = r_frame("d <- MASS::mammals")
    with pytest.warns(PylmWarning, match="boundary"):
        fit = glm("brain ~ log(body)", pylm.inverse_gaussian("inverse"), d)
    # This deviance is a sum of squares in 1/mu, which here is 0 for the largest animal.
    r("edge <- lm(1/brain ~ 0 + I(log(body) - max(log(body))), d, weights = brain)")
    assert fit.converged
    assert_numbers([fit.deviance, fit.coefficients.iloc[1]], "unname(c(deviance(edge), coef(edge)))", 1e-7)


def test_few_steps_give_what_r_gives_and_say_so():
    with pytest.warns(PylmWarning, match="did not converge"):
        fit = glm("am ~ wt", binomial, data("mtcars"), control=pylm.glm_control(maxit=2))
    assert not fit.converged
    assert_numbers(fit.coefficients, "coef(suppressWarnings(glm(am ~ wt, binomial, mtcars, maxit = 2)))")


@pytest.mark.parametrize("epsilon", [1e-2, 1e-8, 1e-16])
def test_aliasing_does_not_depend_on_epsilon(epsilon):
    fit = glm("am ~ wt + hp + I(wt / 3 + hp / 7)", binomial, data("mtcars"), epsilon=epsilon)
    assert fit.converged
    assert fit.coefficients.isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize("family", [gaussian, poisson("identity"), Gamma, pylm.quasipoisson])
def test_rows_of_zero_weight_count_nowhere(family):
    d = data("mtcars").assign(w=lambda d: d.gear - 3)
    d.loc[d.w == 0, ["carb", "hp"]] = -3, -9000
    fits = glm("carb ~ hp", family, d, "w"), glm("carb ~ hp", family, d[d.w > 0], "w")
    results = [pylm.BIC, pylm.AIC, pylm.nobs, pylm.vcov, pylm.rstudent, pylm.confint, pylm.cooks_distance]
    for result in [*results, lambda fit: pylm.anova(fit, test="Cp").table]:
        np.testing.assert_allclose(*map(result, fits), rtol=1e-7)


def test_dfbeta_has_the_sign_of_the_change_for_a_falling_link():
    d = data("mtcars")
    fit = glm("mpg ~ wt", Gamma, d)
    change = fit.coefficients - glm("mpg ~ wt", Gamma, d.drop("Fiat 128")).coefficients
    assert np.sign(pylm.dfbeta(fit).loc["Fiat 128"]).tolist() == np.sign(change).tolist()
    assert_numbers(-pylm.dfbeta(fit), "dfbeta(glm(mpg ~ wt, Gamma, mtcars))")


def test_intervals_for_the_mean_stay_valid():
    d = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 3, 1, 2, 9, 4]}

    def band(family, x):
        return predict(glm("y ~ x", family, d), {"x": [x]}, "response", interval="confidence").iloc[0]

    fit, lwr, upr = band(Gamma, 6.5)
    assert 0 < lwr < fit < upr == np.inf
    assert band(Gamma, 50)[["lwr", "upr"]].isna().all()
    assert band(gaussian("inverse"), 7)[["lwr", "upr"]].tolist() == [-np.inf, np.inf]
    assert band(poisson("identity"), 0.5).lwr == band(poisson("sqrt"), -1).lwr == 0
    r("p <- predict(glm(y ~ x, poisson, list(x = 1:6, y = c(1, 3, 1, 2, 9, 4))), list(x = 2), se.fit = TRUE)")
    assert_numbers(band(poisson, 2), "exp(p$fit[[1]] + qnorm(c(0.5, 0.025, 0.975)) * p$se.fit[[1]])")


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("mpg ~ wt", {"family": binomial}, "'mpg' is 21 in row Mazda RX4.*from 0 to 1"),
        ("I(carb - 2) ~ wt", {"family": poisson}, "is -1 in row Datsun 710.*0 or more"),
        ("am ~ wt", {"family": Gamma, "subset": "hp > 100"}, "is 0 in row Hornet 4 Drive.*above 0"),
        ("cbind(gear, 3 - carb) ~ wt", {"family": binomial}, "is 4 and -1 in row Mazda RX4.*not trials"),
        ("I(am + 1e-12) ~ wt", {"family": binomial}, "is 1.000000000001 in row Mazda RX4"),
        ("carb ~ wt", {"family": poisson("logit")}, "between 0 and 1, and the response 'carb' averages"),
        ("cbind(am, vs) ~ wt", {"family": poisson}, "has 2 columns"),
        ("cbind(0 * am, 0 * vs) ~ wt", {"family": binomial}, "no trials"),
        ("as.character(am) ~ wt", {"family": binomial}, "text"),
        ("factor(am) ~ wt", {"family": poisson}, "factor"),
        ("am ~ wt", {"family": "gamma"}, "Did you mean 'Gamma'"),
        ("am ~ wt", {"family": pd.DataFrame()}, "second argument"),
        ("am ~ wt", {"start": [1]}, r"2 coefficients: \(Intercept\), wt"),
        ("am ~ wt", {"start": pd.Series({"wt": 0, "(Intercept)": 1})}, "not in the model's order"),
        ("am ~ wt", {"control": {"maxiter": 3}}, "Did you mean 'maxit'"),
        ("am ~ wt", {"epsilon": 0}, "above 0"),
        ("am ~ wt + I(-wt)", {"singular_ok": False}, "singular fit"),
        ("carb ~ 0 + I(wt - 3)", {"family": poisson("identity")}, "No coefficients were found"),
    ],
)
def test_bad_input(formula, arguments, message):
    with pytest.raises(PylmError, match=message):
        glm(formula, data=data("mtcars"), **arguments)


def test_bad_responses_in_parts(tmp_path, monkeypatch):
    files = routed("files", data("mtcars").assign(t="yes"), tmp_path, monkeypatch)
    with pytest.raises(PylmError, match="'t' is text"):
        glm("t ~ wt", binomial, files)
    with pytest.raises(PylmError, match="is -1 in row Maserati Bora"):
        glm("I(7 - carb) ~ wt", poisson, files)


def test_bad_links_and_comparisons():
    with pytest.raises(PylmError, match="Did you mean 'logit'"):
        binomial("logistic")
    with pytest.raises(PylmError, match="variances are"):
        pylm.quasi(variance="mu^4")
    d = data("mtcars")
    with pytest.raises(PylmError, match="not on one scale"):
        pylm.anova(glm("carb ~ 1", Gamma, d), glm("carb ~ hp", poisson, d))
