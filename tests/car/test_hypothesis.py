import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, car, data, lm, sandwich, variable_names
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model


@pytest.fixture
def fit():
    return fit_both("mpg ~ wt * factor(cyl) + hp + I(hp^2) + I(disp - 1) + I(qsec/2)", "mtcars")


@pytest.mark.parametrize("key", MODELS)
def test_models(key):
    fit = fit_model(key)
    first, second = variable_names(fit)[-2:]
    found = car.linearHypothesis(fit, [f"{first} = 1", second], singular_ok=True)
    code = f"car::linearHypothesis(fit, c('{first} = 1', '{second}'), singular.ok = TRUE)"
    assert_prints(found, code)
    assert_numbers(found.table, code)
    assert_numbers(found.value, f"c(attr({code}, 'value'))")
    assert_numbers(found.vcov, f"unname(attr({code}, 'vcov'))")


@pytest.mark.parametrize(
    "text",
    [
        "wt",
        "wt=hp",
        "-2wt - .5 * hp + 3 = 1 + (Intercept)",
        "(Intercept) + 3 wt = 20",
        "wt:factor(cyl)8 = 2factor(cyl)6",
        "I(hp^2) - 11 hp = -0.25",
        "0 = wt",
        "I(disp - 1) = wt",
        "2*I(qsec/2)=1",
    ],
)
def test_text(fit, text):
    assert_prints(car.linearHypothesis(fit, text), f"car::linearHypothesis(fit, '{text}')")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (([0, 1, -1], 2), "c(0, 1, -1), 2"),
        ((np.array([[0, 1 / 3, 0], [1, 0, -2]]), [1, -30]), "rbind(c(0, 1/3, 0), c(1, 0, -2)), c(1, -30)"),
        ((["wt", "hp"], 1, "Chisq"), "c('wt', 'hp'), 1, 'Chisq'"),
        ((pd.Series({"hp": 2, "wt": 1}),), "c(0, 1, 2)"),
        ((pd.DataFrame({"hp": [1, 0], "wt": [0, 1]}),), "c('hp', 'wt')"),
        ((pd.Index(["hp", "wt"]), None, "F", sandwich.vcovHC), "c('hp', 'wt'), vcov. = sandwich::vcovHC"),
        (("wt = 1", None, "Chisq", None, "hc1"), "'wt = 1', test = 'Chisq', white.adjust = 'hc1'"),
        (("wt = 1", None, "F", None, True), "'wt = 1', white.adjust = TRUE"),
    ],
)
def test_arguments(arguments, code):
    assert_prints(car.lht(fit_model("plain"), *arguments), f"car::linearHypothesis(fit, {code})")


def test_covariance_of_an_aliased_model():
    found = car.linearHypothesis(fit_model("aliased"), "qsec", vcov_=sandwich.vcovHC, singular_ok=True)
    assert_prints(found, "car::linearHypothesis(fit, 'qsec', vcov. = sandwich::vcovHC, singular.ok = TRUE)")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("2 (Intercept) = 1e-7", "2 (Intercept) = 1e-07"),
        ("`a b` + `a b` = 1", "2 `a b` = 1"),
        ("I(am==1)TRUE", "I(am == 1)TRUE = 0"),
    ],
)
def test_equations_that_r_garbles_or_refuses(text, shown):
    fit = lm("mpg ~ `a b` + I(am == 1)", data("mtcars").rename(columns={"wt": "a b"}))
    assert car.linearHypothesis(fit, text).value.index.tolist() == [shown]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("2 * Wt = 1",), "Did you mean 'wt'"),
        (("wt = 1 = 2",), "not well formed at '=2'"),
        (("wt =",), "at its end"),
        (("wt * hp",), "not well formed"),
        (("1 = 1",), "no coefficient"),
        ((["wt", "2 wt = 1"],), "follows from the others"),
        (("wt = 1", 2), "although rhs"),
        ((["wt", "hp"], [1, 2, 3]), "rhs has 3 values"),
        (([0, 1],), "the model has 3"),
        (([],), "a row for each"),
        (([0, np.nan, 1],), "finite"),
        ((pd.Series({"weight": 1}),), "the model lacks"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(PylmError, match=cause):
        car.linearHypothesis(fit_model("plain"), *arguments)


def test_aliased_models_need_consent():
    with pytest.raises(PylmError, match="singular_ok=True"):
        car.linearHypothesis(fit_model("aliased"), "wt")
    for hypothesis in ("I(wt + hp/100)", [0, 0, 0, 1, 1], pd.Series({"I(wt + hp/100)": 1, "wt": 1})):
        with pytest.raises(PylmError, match="involves an aliased"):
            car.linearHypothesis(fit_model("aliased"), hypothesis, singular_ok=True)


def test_labels_are_matched():
    fit = fit_model("plain")
    matrix = pd.DataFrame({"hp": [1, 0], "wt": [0, 2]}, ["first", "second"])
    found = car.lht(
        fit, matrix, pd.Series({"second": -6, "first": 0}), vcov_=sandwich.vcovHC(fit).iloc[::-1, [1, 2, 0]]
    )
    assert_prints(found, "car::linearHypothesis(fit, c('hp', '2 wt = -6'), vcov. = sandwich::vcovHC)")
    assert (found.terms, found.rhs.tolist()) == (["hp", "2 wt"], [0, -6])


def test_coefficients_that_share_a_name():
    fit = fit_both("mpg ~ q + q1", "transform(mtcars, q = factor(gear - 3), q1 = wt)")
    assert_numbers(
        car.Anova(fit, white_adjust=True)["F"].iloc[:2].to_numpy(),
        "car::Anova(lm(mpg ~ q + wt, d), white.adjust = TRUE)$F[1:2]",
    )
    assert_numbers(car.lht(fit, [0, 0, 0, 1])["F"][2], "summary(fit)$coefficients[4, 3]^2")
    for hypothesis in ("q1 = 0", pd.Series({"q1": 1})):
        with pytest.raises(PylmError, match="Several coefficients"):
            car.lht(fit, hypothesis)


def test_two_clusters_cannot_test_two_coefficients():
    fit = fit_model("plain")
    with pytest.raises(PylmError, match="2 clusters"):
        car.lht(fit, ["wt", "hp"], vcov_=sandwich.vcovCL(fit, "~ am"))
