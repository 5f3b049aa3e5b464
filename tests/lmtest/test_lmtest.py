import math
from functools import partial

import numpy as np
import pytest

from pylm import PylmError, PylmWarning, coef, confint, data, drop1, fitted, glm, lm, vcov
from pylm.lmtest import bgtest, bptest, coefci, coeftest, dwtest, lrtest, resettest, waldtest
from pylm.sandwich import vcovCL, vcovHC
from tests.paths import PATHS, routed
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, printed, r

r(".packaged <- list2env(c(as.list(getNamespace('sandwich')), as.list(getNamespace('lmtest'))))")
d = data("mtcars")
ASSUMPTIONS = bptest, bgtest, dwtest, resettest
LONG = "mpg ~ wt + hp + qsec + drat + I(disp^2) + factor(cyl) + log(disp) + factor(gear) + am + wt:hp"


def with_packages(code):
    """R code that sees lmtest and sandwich, without attaching them for other tests."""
    return f"local({code}, new.env(parent = .packaged))"


@pytest.mark.parametrize("key", MODELS)
def test_every_kind_of_model(key):
    fit = fit_model(key)
    tests = {
        "aliased": [coeftest, lrtest, bptest],
        "offset": [coeftest],
        "weights": [coeftest, lrtest, waldtest],
        "zero weights": [coeftest, lrtest, waldtest],
    }.get(key, [coeftest, lrtest, waldtest, *ASSUMPTIONS])
    for test in tests:
        assert_prints(test(fit), f"lmtest::{test.__name__}(fit)")
    assert_numbers(coefci(fit), "lmtest::coefci(fit)")


CALLS = [
    (lambda fit: coeftest(fit, vcovHC, type="HC1"), "coeftest(fit, vcovHC, type = 'HC1')"),
    (lambda fit: coeftest(fit, vcov=vcovCL, cluster="~ cyl"), "coeftest(fit, vcovCL, cluster = ~ cyl)"),
    (lambda fit: coeftest(fit, vcovHC(fit).to_numpy(), 5), "coeftest(fit, vcovHC, 5)"),
    (lambda fit: coeftest(fit, vcov(fit).iloc[:0:-1, :0:-1]), "coeftest(fit, vcov(fit)[3:2, 3:2])"),
    (lambda fit: coeftest(fit, df=math.inf), "coeftest(fit, df = Inf)"),
    (lambda fit: coeftest(fit, df=0), "coeftest(fit, df = 0)"),
    (lambda fit: coeftest(bgtest(fit, 2)), "coeftest(bgtest(fit, 2))"),
    (lambda fit: coeftest(bgtest(fit, 2, type="F")), "coeftest(bgtest(fit, 2, type = 'F'))"),
    (
        lambda fit: coeftest(lm("cbind(mpg, hp) ~ wt", d), vcovHC),
        "coeftest(lm(cbind(mpg, hp) ~ wt, d), vcovHC)",
    ),
    (lambda fit: coeftest(lm("mpg ~ wt + I(-wt)", d), vcovHC), "coeftest(lm(mpg ~ wt + I(-wt), d), vcovHC)"),
    (lambda fit: coeftest(lm("mpg ~ 0", d)), "coeftest(lm(mpg ~ 0, d))"),
    (lambda fit: waldtest(fit, "wt", 0, test="Chisq"), "waldtest(fit, 'wt', 1, test = 'Chisq')"),
    (lambda fit: waldtest(fit, ["wt", "hp"], vcov=vcovHC(fit)), "waldtest(fit, 1:2, vcov = vcovHC(fit))"),
    (
        lambda fit: waldtest(lm("mpg ~ 1", d), ". ~ wt", fit, vcov=vcovHC),
        "waldtest(lm(mpg ~ 1, d), . ~ wt, fit, vcov = vcovHC)",
    ),
    (lambda fit: waldtest(fit, name=lambda own: own.rank), "waldtest(fit, name = function(own) own$rank)"),
    (lambda fit: waldtest(LONG, data=d), f"waldtest(lm({LONG}, d))"),
    (lambda fit: lrtest("mpg ~ wt", ". ~ . + hp", "wt", data=d), "lrtest(lm(mpg ~ wt, d), . ~ . + hp, 'wt')"),
    (lambda fit: lrtest(fit, ". ~ I(wt + hp)"), "lrtest(fit, . ~ I(wt + hp))"),
    (lambda fit: bptest(LONG, data=d), f"bptest({LONG}, data = d)"),
    (lambda fit: bptest(fit, studentize=False), "bptest(fit, studentize = FALSE)"),
    (lambda fit: bptest(fit, "~ wt * factor(am)"), "bptest(fit, ~ wt * factor(am), data = d)"),
    (lambda fit: bptest(fit, "~ 0 + poly(qsec, 3)", data=d), "bptest(fit, ~ 0 + poly(qsec, 3), data = d)"),
    (lambda fit: bptest("mpg ~ wt", "~ .", False, d), "bptest(mpg ~ wt, ~ ., FALSE, d)"),
    (lambda fit: bgtest(fit, 3, type="F"), "bgtest(fit, 3, type = 'F')"),
    (lambda fit: bgtest(fit, 2, fill=None), "bgtest(fit, 2, fill = NA)"),
    (lambda fit: bgtest(fit, 2, type="F", fill=np.nan), "bgtest(fit, 2, type = 'F', fill = NA)"),
    (
        lambda fit: bgtest("mpg ~ wt", 2, "~ hp", data=d, fill=1),
        "bgtest(mpg ~ wt, 2, ~ hp, data = d, fill = 1)",
    ),
    (lambda fit: dwtest(fit, d["disp"], "two.sided"), "dwtest(fit, d$disp, 'two.sided')"),
    (lambda fit: dwtest(fit, "~ qsec + disp", "less"), "dwtest(fit, ~ qsec + disp, 'less', data = d)"),
    (lambda fit: dwtest(fit, exact=False, data=d), "dwtest(fit, exact = FALSE, data = d)"),
    (lambda fit: dwtest(fit, iterations=8), "dwtest(fit, iterations = 8)"),
    (
        lambda fit: dwtest(lm("mpg ~ wt", d)),
        "modifyList(dwtest(mpg ~ wt, data = d), list(data.name = 'lm(\"mpg ~ wt\", d)'))",
    ),
    (lambda fit: resettest(fit, 3), "resettest(fit, 3)"),
    (lambda fit: resettest(fit, range(2, 5), "regressor"), "resettest(fit, 2:4, 'regressor')"),
    (lambda fit: resettest(LONG, 3, "princomp", d), f"resettest({LONG}, 3, 'princomp', d)"),
    (lambda fit: resettest("mpg ~ 0 + wt + hp", data=d), "resettest(mpg ~ 0 + wt + hp, data = d)"),
]


@pytest.mark.parametrize(("call", "code"), CALLS, ids=[code[:60] for _, code in CALLS])
def test_arguments(call, code):
    assert_prints(call(fit_both("mpg ~ wt + hp", "mtcars")), with_packages(code))


def test_intervals_and_parts_of_coeftest():
    fit = fit_both("mpg ~ wt + hp", "mtcars")
    tests = coeftest(fit, vcovHC, df=math.inf)
    assert_numbers(
        coefci(fit, ["hp", 0], 0.999, vcovHC, type="HC0"),
        with_packages("coefci(fit, NULL, 0.999, vcovHC, type = 'HC0')[c(3, 1), ]"),
    )
    assert_numbers(confint(tests), with_packages("confint(coeftest(fit, vcovHC, df = Inf))"))
    assert_numbers(coef(tests), "coef(fit)")
    assert_numbers(tests["Std. Error"], "sqrt(diag(sandwich::vcovHC(fit)))")


def test_coefficients_that_share_a_name():
    fit = lm("mpg ~ a + a1", d.assign(a=np.where(d["am"] == 1, "1", "0"), a1=d["wt"]))
    np.testing.assert_allclose(coeftest(fit, vcov).table, coeftest(fit).table)


def test_a_dropped_term_still_takes_out_its_missing_rows():
    fit = fit_both("Ozone ~ Solar.R * Wind", "airquality")
    r("small <- lm(Ozone ~ Wind, na.omit(d))")
    for test in (waldtest, lrtest):
        assert_prints(test(fit, ". ~ Wind"), f"lmtest::{test.__name__}(fit, small)")


def test_later_variables_line_up_with_the_fitted_rows():
    fit = fit_both("Ozone ~ Wind", "airquality")
    r("used <- subset(d, !is.na(Ozone)); used$level <- fitted(fit)")
    level = fitted(fit)  # noqa: F841
    assert_prints(dwtest(fit, "~ Temp"), "lmtest::dwtest(fit, used$Temp)")
    assert_prints(bptest(fit, "~ Temp + I(level^2)"), "lmtest::bptest(fit, ~ Temp + I(level^2), data = used)")


@pytest.mark.parametrize("n_rows", [4, 5, 8, 15, 40, 70, 100, 300])
def test_durbin_watson_p_values(n_rows):
    for drift in (0, 0.1, 1):
        r(f"n <- {n_rows}; set.seed(n)")
        fit = fit_both("y ~ x", f"data.frame(x = rnorm(n), y = rnorm(n) + {drift} * cumsum(rnorm(n)))")
        assert dwtest(fit).p_value == pytest.approx(r("lmtest::dwtest(fit)$p.value")[0], rel=1e-6, abs=0)


def test_exact_durbin_watson_on_many_rows():
    fit = fit_both("y ~ x", "set.seed(3); data.frame(x = cumsum(rnorm(400)), y = rnorm(400))")
    imhof = """
        basis <- qr.Q(fit$qr, complete = TRUE)[, -(1:2)]
        a <- eigen(crossprod(diff(basis)))$values - lmtest::dwtest(fit)$statistic
        f <- Vectorize(function(t) sin(sum(atan(a * t)) / 2) / t / exp(sum(log1p((a * t)^2)) / 4))
        0.5 - integrate(f, 0, Inf, rel.tol = 1e-11)$value / pi
    """
    assert_numbers(dwtest(fit, exact=True).p_value, imhof, rtol=1e-8)
    rng = np.random.default_rng(3)
    large = lm("y ~ x", {"x": rng.normal(size=20_000), "y": rng.normal(size=20_000)})
    assert dwtest(large, exact=True).p_value == pytest.approx(dwtest(large).p_value, abs=1e-4)


def test_durbin_watson_is_right_where_pans_sums_are_far_off():
    fit = fit_both("y ~ x", "set.seed(14); data.frame(x = rnorm(99), y = rnorm(99))")
    simulated = r("""
        e <- qr.resid(fit$qr, matrix(rnorm(99 * 2e4), 99))
        mean(colSums(diff(e)^2) / colSums(e^2) <= lmtest::dwtest(fit)$statistic)
    """)[0]
    assert abs(r("lmtest::dwtest(fit)$p.value")[0] - simulated) > 0.05
    assert dwtest(fit).p_value == pytest.approx(simulated, abs=0.01)


def test_durbin_watson_falls_back_where_r_does():
    fit = fit_both("prestige ~ education + log2(income) + type", "carData::Prestige")
    with pytest.warns(PylmWarning, match="normal approximation"):
        assert_prints(dwtest(fit), "lmtest::dwtest(fit)")


@pytest.mark.filterwarnings("error")
def test_durbin_watson_is_exact_where_the_fallback_is_off():
    random = np.random.default_rng(2771)  # Pan's method fails on these rows
    n = int(random.integers(70, 100))
    y = random.normal(size=n)
    y[1:] += random.uniform(-0.3, 0.8) * y[:-1]
    fit = lm("y ~ x + z", {"x": random.normal(size=n), "z": random.normal(size=n), "y": y})
    exact = dwtest(fit, exact=True).p_value
    assert dwtest(fit, exact=False).p_value != pytest.approx(exact, rel=0.01)
    assert dwtest(fit).p_value == exact


SAME_MODELS = {
    "unit of the weights": ({"weights": "1/disp"}, {"weights": "1000/disp"}),
    "offset": ({"formula": "mpg ~ wt + hp + offset(qsec)"}, {"formula": "I(mpg - qsec) ~ wt + hp"}),
    "aliased column": ({"formula": "mpg ~ wt + I(2 * wt) + hp"}, {}),
    "zero weights": ({"weights": "carb - 1"}, {"weights": "carb - 1", "subset": "carb > 1"}),
}


@pytest.mark.parametrize("both", SAME_MODELS.values(), ids=SAME_MODELS)
def test_one_model_written_in_two_ways_has_one_test(both):
    fits = [lm(**{"formula": "mpg ~ wt + hp", "data": d} | own) for own in both]
    for test in (
        *ASSUMPTIONS,
        partial(bptest, studentize=False),
        partial(bgtest, order=2, order_by="~ qsec", type="F", fill=None),
        partial(dwtest, exact=False),
    ):
        first, second = map(test, fits)
        assert (first.statistic, first.p_value) == pytest.approx((second.statistic, second.p_value))
        assert first.parameters == second.parameters
    for test in (waldtest, lrtest):
        np.testing.assert_allclose(*(test(fit).table.iloc[1, -2:] for fit in fits))


def test_weights_are_those_of_the_rescaled_model():
    fit = fit_both("mpg ~ wt + hp", "transform(mtcars, s = disp^-0.5)", weights="1/disp")
    r("scaled <- lm(I(mpg * s) ~ 0 + s + I(wt * s) + I(hp * s), d); d$f <- fitted(fit)")
    assert_numbers(bgtest(fit, 2).p_value, "unname(lmtest::bgtest(scaled, 2)$p.value)")
    assert_numbers(dwtest(fit).p_value, "lmtest::dwtest(scaled)$p.value")
    assert_numbers(bptest(fit).p_value, "unname(lmtest::bptest(scaled, ~ wt + hp, data = d)$p.value)")
    assert_numbers(bptest(fit, studentize=False).p_value, "car::ncvTest(fit, ~ wt + hp)$p")
    assert_numbers(resettest(fit).p_value, "anova(fit, update(fit, . ~ . + I(f^2) + I(f^3)))[2, 6]")


def test_reset_counts_only_the_powers_that_add_something():
    found = resettest(fit_both("mpg ~ wt + am", "mtcars"), 2, "regressor")
    assert_numbers(found.p_value, "anova(fit, update(fit, . ~ . + I(wt^2)))[2, 6]")
    assert found.parameters == {"df1": 1, "df2": 28}
    assert resettest("mpg ~ factor(cyl)", data=d).p_value == 1


def test_one_residual_df_gives_durbin_watson_no_p_value():
    assert math.isnan(dwtest("mpg ~ wt", data=d[:3]).p_value)


def test_a_wald_test_tells_apart_coefficients_that_share_a_name():
    fit = lm("mpg ~ q + q1", d.assign(q=(d["gear"] - 3).astype(int).astype(str), q1=d["wt"]))
    assert waldtest(fit, "q")["F"][2] == pytest.approx(drop1(fit, test="F")["F value"]["q"])


@pytest.mark.parametrize("test", [waldtest, lrtest])
def test_models_that_are_not_nested_are_refused(test):
    fit = lm("mpg ~ wt + hp", d)
    others = lm("mpg ~ qsec", d), lm("mpg ~ wt + qsec", d), lm("mpg ~ wt + offset(qsec)", d)
    for other in (*others, lm("mpg ~ wt", d.assign(wt=d["drat"])), glm("mpg ~ wt", "Gamma", d)):
        with pytest.raises(PylmError, match="nested"):
            test(fit, other)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("am ~ wt + hp", "binomial"), ("carb ~ wt + hp", "quasipoisson"), ("mpg ~ wt + hp", "Gamma")],
)
def test_glm(formula, family):
    fit = glm(formula, family, d)
    r(f"d <- mtcars; fit <- glm({formula}, {family}, d)")
    assert_prints(coeftest(fit), "lmtest::coeftest(fit)")
    assert_numbers(coefci(fit, vcov_=vcovHC), with_packages("coefci(fit, vcov. = vcovHC)"))
    assert_prints(waldtest(fit, "hp", vcov=vcovHC), with_packages("waldtest(fit, 'hp', vcov = vcovHC)"))
    assert_prints(waldtest(fit, test="Chisq"), "lmtest::waldtest(fit, test = 'Chisq')")
    assert_numbers(lrtest(fit).table.iloc[:, 1:], "lmtest::lrtest(fit)[-1]")
    for test in ASSUMPTIONS:
        with pytest.raises(PylmError, match="least squares"):
            test(fit)


def test_robust_reset_has_the_degrees_of_freedom_of_its_p_value():
    fit = fit_both("mpg ~ wt + hp", "mtcars")
    for test in ("F", "Chisq"):
        found = resettest(fit, vcov=vcovHC, test=test)
        code = f"unname(unlist(resettest(fit, vcov = vcovHC, test = '{test}')[c('statistic', 'p.value')]))"
        assert_numbers([found.statistic, found.p_value], with_packages(code))
        assert found.parameters == {"df1": 2, "df2": 27}


def test_weights_beside_a_formula():
    expected = bptest(lm("mpg ~ wt", d, weights="1/hp")).statistic
    assert bptest("mpg ~ wt", data=d, weights="1/hp").statistic == expected


@pytest.mark.parametrize("path", PATHS[1:])
def test_every_route_of_the_data(path, tmp_path, monkeypatch):
    def printouts(fit):
        tests = (
            bptest(fit, "~ qsec"),
            bgtest(fit),
            dwtest(fit, "~ disp"),
            resettest(fit),
            waldtest(fit, "wt"),
        )
        return list(map(printed, tests))

    frame = d.assign(wt=d["wt"].mask(d["hp"] == 110))
    expected = printouts(lm("mpg ~ wt + factor(cyl)", frame))
    assert printouts(lm("mpg ~ wt + factor(cyl)", routed(path, frame, tmp_path, monkeypatch))) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: coeftest(d), "takes a fit"),
        (lambda fit: coeftest(fit, "HC1"), "square matrix"),
        (lambda fit: coeftest(fit, np.eye(5)), "vcov is for 5"),
        (lambda fit: coeftest(fit, vcov(lm("mpg ~ qsec", d))), "qsec, which the model lacks"),
        (lambda fit: coeftest(fit, type="HC1"), "type can only be passed on"),
        (lambda fit: coeftest(fit, vcovHC, vcov=vcovHC), "only one"),
        (lambda fit: coeftest(fit, df="Inf"), "df must be"),
        (lambda fit: waldtest(fit, "wgt"), "Did you mean 'wt'"),
        (lambda fit: waldtest(fit, 1.5), "not a fit"),
        (lambda fit: waldtest(fit, fit), "nested"),
        (lambda fit: waldtest(fit, ". ~ qsec"), "nested"),
        (lambda fit: waldtest(fit, "wt", "hp", vcov=vcov(fit)), "must be a function"),
        (lambda fit: waldtest(fit, ". ~ . + qsec", vcov=vcov(fit)), "vcov lacks qsec"),
        (lambda fit: lrtest(fit, "log(.) ~ wt"), "one response"),
        (lambda fit: lrtest(fit, lm("mpg ~ wt", d[1:])), "same size"),
        (lambda fit: bptest(d), "a fit from lm"),
        (lambda fit: bptest("mpg ~ wt", d), "data"),
        (lambda fit: bptest(fit, d), "varformula must be"),
        (lambda fit: bptest(fit, "~ 1"), "an intercept and a regressor"),
        (lambda fit: bptest(fit, weights="hp"), "weights go with a formula"),
        (lambda fit: bptest(fit, data=d[1:]), "a fit keeps its own"),
        (lambda fit: bptest("cbind(mpg, hp) ~ wt", data=d), "one response"),
        (lambda fit: bgtest(fit, 0), "order must be"),
        (lambda fit: bgtest(fit, fill="NA"), "fill must be"),
        (lambda fit: dwtest(fit, iterations=0), "iterations must be"),
        (lambda fit: resettest(fit, 0.5), "power must hold"),
        (lambda fit: resettest("mpg ~ factor(am)", type="regressor", data=d), "numeric regressor"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(lm("mpg ~ wt + hp", d))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_lrtest_of_two_exact_fits_has_no_p_value():
    rows = {"y": [3.0, 5, 7, 9, 11], "x": [1, 2, 3, 4, 5], "z": [1, 0, 0, 1, 1]}
    assert np.isnan(lrtest(lm("y ~ x", rows), lm("y ~ x + z", rows))["Pr(>Chisq)"].iloc[1])
