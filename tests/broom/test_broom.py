import numpy as np
import pandas as pd
import polars as pl
import pytest

import pylm
from pylm import PylmError, car, data, lm, lmtest, sandwich
from pylm.broom import augment, glance, tidy
from tests.broom.contract import assert_contract
from tests.paths import PATHS, routed
from tests.support import MODELS, assert_numbers, fit_both, fit_model, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
d = data("mtcars")


@pytest.mark.parametrize("key", MODELS)
def test_every_kind_of_model(key):
    fit = fit_model(key)
    assert_contract(tidy(fit, conf_int=True), "tidy(fit, conf.int = TRUE)")
    assert_contract(glance(fit), "glance(fit)")
    r("new <- d[3:6, ]")
    assert_contract(
        augment(fit, newdata=r_frame("new")).iloc[:, -2:],
        "augment(fit, newdata = new)[c('.fitted', '.resid')]",
    )
    if key == "excluded":
        assert_contract(augment(fit, r_frame("d")), "augment(fit, d)")
    elif key != "mixed":
        # broom's .sigma is 0 in a row of zero weight, whose absence changes nothing.
        assert_contract(augment(fit), "augment(fit) |> within(.sigma[.sigma == 0 & .hat == 0] <- sigma(fit))")


def factors():
    return pylm.aov("breaks ~ wool * tension", data("warpbreaks"))


def small():
    return lm("mpg ~ wt", d)


AOV = "aov(breaks ~ wool * tension, warpbreaks)"
SMALL = "lm(mpg ~ wt, d)"
TIDIED = [
    (pylm.summary, "summary(fit)"),
    (pylm.anova, "anova(fit)"),
    (lambda fit: pylm.anova(small(), fit), f"anova({SMALL}, fit)"),
    (lambda fit: pylm.anova(small(), fit, test="Chisq"), f"anova({SMALL}, fit, test = 'Chisq')"),
    (lambda fit: pylm.anova(lm("cbind(mpg, hp) ~ wt", d)), "anova(lm(cbind(mpg, hp) ~ wt, d))"),
    (lambda fit: pylm.drop1(fit, test="F"), "drop1(fit, test = 'F')"),
    (lambda fit: pylm.add1(fit, "~ . + hp", scale=2), "add1(fit, ~ . + hp, scale = 2)"),
    (lambda fit: car.Anova(fit, type=3), "car::Anova(fit, type = 3)"),
    (lambda fit: car.Anova(fit, white_adjust=True), "car::Anova(fit, white.adjust = TRUE)"),
    (lambda fit: car.leveneTest("mpg ~ factor(cyl)", d), "car::leveneTest(mpg ~ factor(cyl), d)"),
    (
        lambda fit: car.linearHypothesis(fit, ["wt", "factor(cyl)6"]),
        "car::linearHypothesis(fit, c('wt', 'factor(cyl)6'))",
    ),
    (lambda fit: lmtest.coeftest(fit, sandwich.vcovHC), "lmtest::coeftest(fit, sandwich::vcovHC)"),
    *(
        (test, f"lmtest::{test.__name__}(fit)")
        for test in (lmtest.waldtest, lmtest.lrtest, lmtest.bptest, lmtest.dwtest, lmtest.resettest)
    ),
    (lambda fit: pylm.shapiro_test(pylm.residuals(fit)), "shapiro.test(residuals(fit))"),
    (lambda fit: lm("mpg ~ 0", d), "lm(mpg ~ 0, d)"),
    (lambda fit: factors(), AOV),
]
GLANCED = [
    (pylm.summary, "summary(fit)"),
    (lambda fit: lm("mpg ~ 1", d), "lm(mpg ~ 1, d)"),
    (lambda fit: lm("mpg ~ 0 + wt", d), "lm(mpg ~ 0 + wt, d)"),
    (lambda fit: pylm.anova(small(), fit), f"anova({SMALL}, fit)"),
    (lmtest.bgtest, "lmtest::bgtest(fit)"),
    (lambda fit: lmtest.coeftest(fit, save=True), "lmtest::coeftest(fit, save = TRUE)"),
    (lambda fit: factors(), AOV),
]
CALLS = [
    *((lambda fit, make=make: tidy(make(fit)), f"tidy({code})") for make, code in TIDIED),
    *((lambda fit, make=make: glance(make(fit)), f"glance({code})") for make, code in GLANCED),
    (  # broom takes the constant off the estimate, and shows it as the null value too
        lambda fit: tidy(car.linearHypothesis(fit, "2 * wt = factor(cyl)6 + 1", white_adjust=True)),
        "tidy(car::linearHypothesis(fit, '2 * wt = factor(cyl)6 + 1', white.adjust = TRUE)) |> "
        "within(estimate <- estimate + 1)",
    ),
    (lambda fit: glance(lmtest.coeftest(fit)), "glance(fit)[c('logLik', 'AIC', 'BIC', 'nobs')]"),
    (lambda fit: tidy(fit, True, 0.8, exponentiate=True), "tidy(fit, TRUE, 0.8, exponentiate = TRUE)"),
    (lambda fit: tidy(pylm.summary(fit), conf_int=True), "tidy(summary(fit), conf.int = TRUE)"),
    (lambda fit: tidy(lmtest.coeftest(fit, df=4), True), "tidy(lmtest::coeftest(fit, df = 4), TRUE)"),
    (lambda fit: tidy(lm("cbind(mpg, hp) ~ wt", d), True), "tidy(lm(cbind(mpg, hp) ~ wt, d), TRUE)"),
    (lambda fit: tidy(factors(), intercept=True), f"tidy({AOV}, intercept = TRUE)"),
    (lambda fit: tidy(pylm.summary(factors())), f"tidy({AOV})"),
    (lambda fit: tidy(pylm.TukeyHSD(factors())), f"tidy(TukeyHSD({AOV}))"),
    (lambda fit: augment(fit, d, None, True, "conf"), "augment(fit, d, NULL, TRUE, 'conf')"),
    (
        lambda fit: augment(fit, newdata=d[:3], se_fit=True, interval="prediction"),
        "augment(fit, newdata = d[1:3, ], se_fit = TRUE, interval = 'prediction')",
    ),
    (
        lambda fit: augment(fit, newdata={"wt": [1, None], "cyl": [4, 6]}),
        "augment(fit, newdata = data.frame(wt = c(1, NA), cyl = c(4, 6)))",
    ),
]


@pytest.mark.parametrize(("call", "code"), CALLS, ids=[code[:70] for _, code in CALLS])
def test_every_kind_of_result(call, code):
    assert_contract(
        call(fit_both("mpg ~ wt + factor(cyl)", "mtcars")), code, 1e-4 if "Tukey" in code else 1e-7
    )


def test_a_long_formula_is_one_term():
    formula = "mpg ~ wt + hp + qsec + drat + I(disp^2) + factor(cyl) + log(disp) + factor(gear) + am"
    assert tidy(lmtest.waldtest(formula, data=d))["term"].tolist() == [formula, "mpg ~ 1"]


def test_the_sides_of_an_equation():
    assert tidy(car.linearHypothesis(small(), "wt = -1.5"))["null.value"].tolist() == [-1.5]
    found = tidy(car.linearHypothesis(lm("mpg ~ wt + I(hp/100)", d), "I(hp/100) = wt"))
    assert found.loc[0, ["term", "null.value"]].tolist() == ["- wt  + I(hp/100)", 0]


def test_a_prediction_interval_is_for_the_weight_of_its_row():
    found = augment(lm("mpg ~ wt", d, weights="hp"), interval="prediction", conf_level=0.5)
    code = "predict(lm(mpg ~ wt, mtcars, weights = hp), interval = 'prediction', level = 0.5)"
    assert_numbers(found[[".fitted", ".lower", ".upper"]].to_numpy(), f"unname({code})")


def test_augment_picks_the_fitted_rows_from_the_data():
    air = data("airquality")
    before, used = air.copy(), air[air["Ozone"].notna() & (air["Month"] > 5)]
    expected = augment(lm("Ozone ~ Wind", used), used)
    fit = lm("Ozone ~ Wind", air, subset="Month > 5")
    for given in (air, air[::-1], used):
        pd.testing.assert_frame_equal(augment(fit, given), expected)
    np.testing.assert_allclose(augment(fit, pl.from_pandas(air)), expected.astype(float))
    pd.testing.assert_frame_equal(air, before)


@pytest.mark.parametrize("path", PATHS[1:])
def test_every_route_of_the_data(path, tmp_path, monkeypatch):
    expected = [verb(small()) for verb in (tidy, glance, augment)]
    fit = lm("mpg ~ wt", routed(path, d, tmp_path, monkeypatch))
    for verb, wanted in zip((tidy, glance, augment), expected, strict=True):
        pd.testing.assert_frame_equal(verb(fit).reset_index(drop=True), wanted.reset_index(drop=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: tidy(d), "no method for DataFrame"),
        (lambda fit: tidy(fit, confint=True), "Did you mean 'conf_int'"),
        (lambda fit: tidy(fit, True, 95), "between 0 and 1"),
        (lambda fit: tidy(pylm.anova(fit), True), "no options"),
        (lambda fit: glance(pylm.anova(fit)), "comparison of models"),
        (lambda fit: glance(lm("cbind(mpg, hp) ~ wt", d)), "one response"),
        (lambda fit: augment(d), "takes a fit"),
        (lambda fit: augment(fit, d[:3]), "index of data"),
        (lambda fit: augment(fit, interval="both"), "interval should be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(small())
