import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pylm
from pylm import PylmError, confint, data, lm, predict, summary, update, vcov
from pylm.estimatr import lm_robust
from pylm.lmtest import bptest, coeftest, lrtest, waldtest
from pylm.sandwich import vcovHC
from tests.paths import PATHS, choose_sizes, routed
from tests.support import assert_numbers, assert_prints, r, r_frame

r("lm_robust <- estimatr::lm_robust")
mtcars = data("mtcars")
CHICKS = (
    "subset(transform(as.data.frame(ChickWeight), Chick = as.integer(Chick), w = 1 + Time), Chick %% 3 == 0)"
)
ERRORS = [
    *({"se_type": own} for own in ("HC0", "HC1", "HC3", "classical", "stata")),
    *({"clusters": "Chick", "se_type": own} for own in ("CR0", "stata")),
    {},
    {"clusters": "Chick"},
    {"clusters": "Time", "alpha": 0.1},
]


def both(formula, frame, **arguments):
    d = r_frame(f"d <- {frame}")
    written = "".join(
        f", {key} = {value!r}" if key == "se_type" else f", {key} = {value}"
        for key, value in arguments.items()
    )
    r(f"fit <- lm_robust({formula}, data = d{written})")
    return lm_robust(formula, d, **arguments)


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}], ids=str)
@pytest.mark.parametrize("errors", ERRORS, ids=str)
def test_every_kind_of_error(errors, weights):
    fit = both("weight ~ Time + Diet", CHICKS, **weights, **errors)
    assert_numbers(summary(fit).coefficients, "summary(fit)$coefficients")
    assert_numbers(vcov(fit), "vcov(fit)")
    assert_numbers(confint(fit), "confint(fit)")
    assert_numbers(
        [fit.res_var, fit.r_squared, fit.adj_r_squared], "with(fit, c(res_var, r.squared, adj.r.squared))"
    )
    assert_prints(fit, "fit")
    assert_prints(summary(fit), "summary(fit)")


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("Ozone ~ 1", {}),
        ("Ozone ~ 0 + Wind + Temp", {"subset": "Month > 5"}),
        ("Temp ~ Wind", {"clusters": "Solar.R"}),
        ("log(Ozone) ~ Wind + factor(Month)", {"clusters": "Month"}),
        ("log(Ozone) ~ Wind + factor(Month)", {"weights": "Day", "clusters": "Month"}),
    ],
)
def test_other_models(formula, arguments):
    assert_prints(summary(both(formula, "airquality", **arguments)), "summary(fit)")


def test_the_call_names_the_package_if_the_user_did():
    call = eval("estimatr.lm_robust('mpg ~ wt', d).call", {"estimatr": pylm.estimatr, "d": mtcars})
    assert call == "estimatr::lm_robust(formula = mpg ~ wt, data = d)"


def test_a_row_of_leverage_one_adds_nothing_and_leaves_no_f_statistic():
    fit = both("mpg ~ wt + factor(carb)", "mtcars")
    assert_numbers(fit.std_error, "fit$std.error")
    assert np.isnan(fit.fstatistic["value"])


@pytest.mark.parametrize(
    "errors", [{"se_type": "HC1"}, {"clusters": "carb"}, {"clusters": "carb", "se_type": "stata"}]
)
def test_one_model_written_in_two_ways_has_one_table(errors):
    def table(formula="mpg ~ wt", **arguments):
        return summary(lm_robust(formula, mtcars, **arguments, **errors)).coefficients.dropna()

    assert_allclose(table(weights="1/disp"), table(weights="1e6/disp"))
    assert_allclose(table(weights="carb - 1"), table(weights="carb - 1", subset="carb > 1"))
    assert_allclose(table("mpg ~ wt + offset(qsec)"), table("I(mpg - qsec) ~ wt"))
    assert_allclose(table("mpg ~ wt + I(2 * wt)"), table())
    assert_allclose(table("mpg ~ I(1e120 * wt)")["Pr(>|t|)"], table()["Pr(>|t|)"])


def test_the_covariance_and_df_flow_into_other_functions():
    fit = both("mpg ~ wt + hp", "mtcars", clusters="carb")
    assert_allclose(coeftest(fit).table, summary(fit).coefficients.iloc[:, :4])
    assert waldtest(fit, "wt")["Pr(>F)"][2] == pytest.approx(fit.p_value["wt"])
    assert waldtest(fit)["F"][2] == pytest.approx(fit.fstatistic["value"])
    assert_numbers(predict(fit, mtcars, se_fit=True).se_fit, "predict(fit, d, se.fit = TRUE)$se.fit")


def test_without_clusters_tests_and_intervals_are_those_of_r():
    fit = both("mpg ~ wt + hp", "mtcars")
    assert_prints(coeftest(fit), "lmtest::coeftest(fit)")
    assert_prints(waldtest(fit, "wt"), "lmtest::waldtest(fit, 'wt')")
    for interval in ("confidence", "prediction"):
        assert_numbers(
            predict(fit, mtcars, interval=interval), f"predict(fit, d, interval = '{interval}')$fit"
        )


def test_what_would_use_classical_errors_refuses():
    fit = lm_robust("mpg ~ wt + hp", mtcars)
    for function in (pylm.anova, pylm.drop1, pylm.step, pylm.AIC, pylm.rstudent, vcovHC, lrtest, bptest):
        with pytest.raises(PylmError, match="lm_robust"):
            function(fit)
    with pytest.raises(PylmError, match="which errors"):
        waldtest(fit, lm("mpg ~ wt + hp + qsec", mtcars))


def test_clusters_in_every_form_and_after_an_update():
    expected = summary(lm_robust("mpg ~ wt", mtcars, clusters="carb")).coefficients
    forms = "~ carb", "factor(carb)", mtcars["carb"][::-1], mtcars["carb"].astype(str).tolist(), "I(carb / 7)"
    for clusters in forms:
        fit = update(lm_robust("mpg ~ hp", mtcars, clusters=clusters), ". ~ wt")
        assert_allclose(summary(pickle.loads(pickle.dumps(fit))).coefficients, expected)
    plain = update(lm_robust("Temp ~ Wind", data("airquality"), clusters="Solar.R"), clusters=None)
    assert (plain.se_type, plain.nobs) == ("HC2", 153)


@pytest.mark.parametrize("path", PATHS[1:])
def test_every_route_of_the_data(path, tmp_path, monkeypatch):
    frame = r_frame(CHICKS).assign(pen=lambda own: own["Chick"] // 8)
    choices = [{}, {"clusters": "pen", "se_type": "stata"}, {"clusters": "pen"}, {"clusters": "Time"}]
    choices[2:] = [own | {"weights": "w"} for own in choices[2:]] + choices[2:3]

    def tables(source):
        fits = [lm_robust("weight ~ Time + factor(Chick)", source, **own) for own in choices]
        return [
            np.append(summary(own).coefficients, predict(own, frame[:3], se_fit=True).se_fit) for own in fits
        ]

    expected = tables(frame)
    assert_allclose(tables(routed(path, frame, tmp_path, monkeypatch)), expected, rtol=1e-7)


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}], ids=str)
def test_cr2_for_every_level_of_an_eliminated_factor(weights, monkeypatch):
    choose_sizes(monkeypatch, fewest_eliminated_levels=3, fewest_grouped_cells=0)
    frame = """{
        set.seed(1); g <- c(1:40, 1:40, sample(40, 90, TRUE))
        data.frame(g, x = c(200, rnorm(169)), z = rnorm(170), y = rnorm(170), w = runif(170, 1, 3))
    }"""
    fit = both("y ~ x + z + factor(g)", frame, clusters="g", **weights)
    assert_numbers(summary(fit).coefficients, "summary(fit)$coefficients", rtol=1e-7)


def test_cr2_is_linear_in_the_rows_of_a_cluster():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60_000, 2)), columns=["x", "y"]).assign(g=np.arange(60_000) % 3)
    tracemalloc.start()
    fit = lm_robust("y ~ x", frame, weights="1 + g", clusters="g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and (fit.df.between(1, 2)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"se_type": "CR2"}, "needs clusters"),
        ({"se_type": "HC1", "clusters": "cyl"}, "With clusters"),
        ({"se_type": "HC9"}, "se_type should be"),
        ({"clusters": "~ cyl + am"}, "in one way"),
        ({"clusters": "cly"}, "Did you mean 'cyl'"),
        ({"clusters": np.ones(32)}, "one cluster"),
        ({"clusters": [1, 2]}, "lengths differ"),
        ({"alpha": 5}, "alpha must be"),
        ({"cluster": "cyl"}, "Did you mean 'clusters'"),
        ({"fixed_effects": "~ cyl"}, "factor"),
        ({"formula": "cbind(mpg, hp) ~ wt"}, "one response"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(PylmError, match=message):
        lm_robust(**{"formula": "mpg ~ wt", "data": mtcars} | arguments)
