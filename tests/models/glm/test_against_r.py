"""Generated models give R's printouts and numbers, by every route."""

import pickle
import re

import numpy as np
import pytest

import pylm
from pylm import anova, confint, confint_default, glm, predict, residuals, summary, update
from tests.models.glm.generated import FAMILIES, family_of, fit_both, generated
from tests.paths import PATHS, routed
from tests.support import assert_numbers, assert_prints, printed, r, r_frame, r_printed

MEASURES = ["hatvalues", "rstandard", "rstudent", "cooks.distance", "covratio", "fitted", "weights"]
OTHERS = ["vcov", "logLik", "AIC", "BIC", "extractAIC", "sigma", "deviance", "nobs"]


def same(value, code):
    assert_numbers(value, code, rtol=1e-7, zero=1e-11)


@pytest.mark.parametrize("seed", range(len(FAMILIES) + 3))
def test_fit_and_methods(seed):
    model, arguments = generated(seed)
    fit = fit_both(*model, **arguments)
    assert_prints(fit, "fit")
    assert_prints(summary(fit), "summary(fit)")
    assert_prints(anova(fit), "anova(fit)")
    same(summary(fit).coefficients, "coef(summary(fit))")
    for name in MEASURES + OTHERS:
        same(getattr(pylm, name.replace(".", "_"))(fit), f"{name}(fit)")
    for name in ["dffits", "weighted.residuals"]:  # R loses the names of the rows that na.exclude pads
        same(getattr(pylm, name.replace(".", "_"))(fit), f"unname({name}(fit))")
    for name in ["y", "prior.weights", "weights", "linear.predictors", "residuals", "null.deviance", "iter"]:
        same(getattr(fit, name.replace(".", "_")), f"fit${name}")
    for kind in ["deviance", "pearson", "working", "response"]:
        same(residuals(fit, kind), f"residuals(fit, '{kind}')")
    same(pylm.rstandard(fit, type="pearson"), "rstandard(fit, type = 'pearson')")
    same(abs(pylm.dfbetas(fit)), "abs(dfbetas(fit))")
    same(confint_default(fit, level=0.9), "confint.default(fit, level = 0.9)")
    new = r_frame("new <- na.omit(d)[3:9, ]")
    for kind in ["link", "response", "terms"]:
        found = predict(fit, new, kind, True, dispersion=2 if seed % 2 else None)
        r(f"p <- predict(fit, new, '{kind}', TRUE, dispersion = {'2' if seed % 2 else 'NULL'})")
        same(found.fit, "p$fit")
        same(found.se_fit, "p$se.fit")
        same(found.residual_scale, "p$residual.scale")


def without_call(text):
    return re.sub(r"Call:.*?\n\n", "", text, flags=re.DOTALL)


@pytest.mark.parametrize("path", PATHS[1:])
@pytest.mark.parametrize("seed", [2, 8])
def test_every_route(seed, path, tmp_path, monkeypatch):
    (formula, family, data), arguments = generated(seed)
    plain = fit_both(formula, family, data, **arguments)
    limits = confint(plain, "x")
    fit = glm(formula, family_of(family), routed(path, r_frame("d"), tmp_path, monkeypatch), **arguments)
    assert without_call(printed(summary(fit))) == without_call(r_printed("summary(fit)"))
    same(summary(fit).coefficients, "coef(summary(fit))")
    same(pylm.rstudent(fit), "rstudent(fit)")
    same(predict(fit, type="terms", se_fit=True).se_fit, "predict(fit, type = 'terms', se.fit = TRUE)$se.fit")
    if path == "large" or (path, seed) == ("files", 2):
        assert_prints(anova(fit, test="Rao"), "anova(fit, test = 'Rao')")
        np.testing.assert_allclose(confint(fit, "x"), limits, rtol=1e-6)
        assert_prints(
            anova(update(fit, ". ~ x"), fit, test="Rao"), "anova(update(fit, . ~ x), fit, test = 'Rao')"
        )


@pytest.mark.filterwarnings("ignore:using F test")
@pytest.mark.parametrize("family", ["poisson", "quasipoisson", "Gamma"])
@pytest.mark.parametrize("test", ["Chisq", "LRT", "Rao", "F", "Cp", None])
def test_analysis_of_deviance(family, test):
    fit = fit_both("carb ~ hp + I(2 * hp) + factor(cyl) + wt", family, "mtcars")
    fits = update(fit, ". ~ hp"), fit, update(fit, ". ~ wt + hp")
    r("a <- update(fit, . ~ hp); b <- update(fit, . ~ wt + hp)")
    for dispersion in (None, 2):
        given = f"test = {repr(test) if test else 'FALSE'}, dispersion = {dispersion or 'NULL'}"
        assert_prints(anova(fit, test=test, dispersion=dispersion), f"suppressWarnings(anova(fit, {given}))")
        assert_prints(
            anova(*fits, test=test, dispersion=dispersion), f"suppressWarnings(anova(a, fit, b, {given}))"
        )


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("mpg ~ 0", "gaussian"),
        ("carb ~ 1", "poisson"),
        ("carb ~ 0 + offset(log(wt))", "poisson"),
        ("am ~ 0 + wt", "binomial"),
        ("cbind(carb * vs, gear * vs) ~ wt", "binomial"),
        (
            "I(carb + gear + cyl + vs + am) ~ wt + qsec + hp + drat + disp + mpg + I(hp^2) + I(wt^2)",
            "poisson",
        ),
        (
            "as.numeric(carb + gear + cyl + vs + am + carb * gear + cyl * vs + am * am + gear * gear) ~ wt",
            "poisson",
        ),
    ],
)
def test_unusual_models_print_as_in_r(formula, family):
    fit = fit_both(formula, family, "mtcars")
    assert_prints(fit, "fit")
    assert_prints(summary(fit, correlation=True), "summary(fit, correlation = TRUE)")
    assert_prints(anova(fit), "anova(fit)")


def test_options_of_the_fit_and_its_summary():
    d = r_frame("d <- mtcars")
    fit = glm("carb ~ hp + wt", pylm.quasipoisson, d, start=[1, 0, -0.1], control={"epsilon": 1e-3})
    r("fit <- glm(carb ~ hp + wt, quasipoisson, d, start = c(1, 0, -0.1), control = list(epsilon = 1e-3))")
    assert_prints(summary(fit, 2, True, True), "summary(fit, 2, TRUE, TRUE)")
    assert printed(summary(fit, show_residuals=True, digits=6)).splitlines() == list(
        r("capture.output(print(summary(fit), show.residuals = TRUE, digits = 6))")
    )
    assert_prints(
        lambda: glm("am ~ wt", "binomial", d, trace=True), "glm(am ~ wt, 'binomial', d, trace = TRUE)"
    )
    assert_prints(pylm.family(fit), "family(fit)")
    assert_prints(pylm.influence(fit), "influence(fit)")
    assert_prints(pylm.influence_measures(fit), "influence.measures(fit)")
    same(residuals(fit, "partial"), "residuals(fit, 'partial')")
    assert_prints(predict(fit, d[:2], se_fit=True), "predict(fit, d[1:2, ], se.fit = TRUE)")


def test_update_changes_the_family_and_drops_a_start_for_other_terms():
    d = r_frame("d <- mtcars")
    fit = glm("carb ~ hp", pylm.poisson, d, start=[1, 0])
    assert_prints(update(fit, ". ~ . + wt", family=pylm.Gamma("log")), "glm(carb ~ hp + wt, Gamma('log'), d)")
    assert "start = c(1)" in update(fit, ". ~ 1", start=[1]).call


def test_a_fit_can_be_pickled():
    fit = fit_both("cbind(carb, gear) ~ wt", 'binomial("probit")', "mtcars")
    copy = pickle.loads(pickle.dumps(fit))
    assert str(summary(copy)) == str(summary(fit))
    assert confint(copy).equals(confint(fit))


@pytest.mark.parametrize(
    ("formula", "family", "weights"),
    [
        ("I(drat / 5) ~ wt", "binomial", "qsec"),
        ("cbind(drat, wt) ~ hp", "binomial", "carb"),
        ("wt ~ hp", "poisson", "am + 1"),
    ],
)
def test_counts_that_are_not_whole(formula, family, weights):
    with pytest.warns(pylm.PylmWarning, match="non-integer"):
        fit = fit_both(formula, family, "mtcars", weights=weights)
    assert_prints(summary(fit), "summary(fit)")


@pytest.mark.parametrize("response", ["vs", "cbind(carb, gear)"])
def test_binomial_rows_of_zero_weight_have_rs_residuals(response):
    fit = fit_both(f"{response} ~ wt", "binomial", "mtcars", weights="carb - 1")
    same(fit.residuals, "fit$residuals")


def test_a_saturated_model_has_no_f_test():
    fit = fit_both("y ~ a * b", "Gamma", "data.frame(y = c(3, 9, 5, 14), a = gl(2, 2), b = gl(2, 1, 4))")
    assert_prints(pylm.anova(fit), "anova(fit)")


def test_an_aliased_term_changes_the_deviance_by_nothing():
    fit = fit_both("am ~ wt + I(2 * wt + 1)", "binomial", "mtcars")
    assert_prints(pylm.anova(pylm.update(fit, ". ~ wt"), fit), "anova(update(fit, . ~ wt), fit)")


def test_a_power_is_shown_as_a_fraction():
    assert_prints(fit_both("Volume ~ Girth", 'quasi(power(1/3), "mu")', "trees"), "fit")
