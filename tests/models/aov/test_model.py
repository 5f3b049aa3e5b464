import pickle

import pytest

from pylm import PylmError, aov, coef, confint, data, drop1, lm, step, summary, update, vcov
from tests.models.aov.cases import CARS, aov_both
from tests.support import MODELS, assert_numbers, assert_prints, fit_model, r_frame

HELMERT = dict.fromkeys(["block", "N", "P", "K"], "contr.helmert")
CASES = [
    *MODELS.values(),
    ("yield ~ block + N * P + K + N:P:K", "npk[-3, ]", {}),
    ("log(yield) ~ block + N * P * K", "npk", {"contrasts": HELMERT}),
    ("mpg ~ 0 + cyl", CARS, {"weights": "carb - 1"}),
    ("mpg ~ I(wt - mean(wt) + 1e-5)", CARS, {}),
    ("mpg ~ I(wt - mean(wt) + 1e-8)", CARS, {}),
    ("mpg ~ 1", CARS, {}),
    ("mpg ~ 0", CARS, {}),
    ("mpg ~ I(0 * wt)", CARS, {}),
    ("Ozone ~ 1", "airquality", {}),
    ("mpg ~ wt + hp", "mtcars[1:3, ]", {}),
    ("cbind(mpg, log(hp)) ~ wt + cyl", CARS, {}),
    ("cbind(log(mpg), log(hp)) ~ wt + I(2 * wt)", CARS, {"weights": "disp"}),
    ("cbind(Ozone, Temp) ~ Wind", "airquality", {}),
    ("cbind(mpg, hp) ~ 1", CARS, {}),
    ("cbind(mpg, hp) ~ wt + qsec", "mtcars[1:3, ]", {}),
]


@pytest.mark.parametrize(("formula", "frame", "arguments"), CASES)
def test_printouts(formula, frame, arguments):
    fit = aov_both(formula, frame, **arguments)
    assert_prints(fit, "fit")
    assert_prints(summary(fit), "summary(fit)")
    assert_prints(summary(fit, intercept=True), "summary(fit, intercept = TRUE)")


def test_one_row():
    assert_prints(aov_both("mpg ~ 1", "mtcars[1, ]"), "fit")


def test_from_a_fit():
    fit = fit_model("weights")
    assert_prints(aov(fit), "aov(fit)")
    assert_prints(pickle.loads(pickle.dumps(aov(fit))), "aov(fit)")
    assert_prints(summary(aov(fit, subset="hp > 70")), "summary(aov(update(fit, subset = hp > 70)))")
    assert update(aov(fit), ". ~ wt").call == "aov(formula = mpg ~ wt, data = d, weights = 1/disp)"


def test_selection_keeps_the_class():
    fit = aov_both("mpg ~ wt + cyl + qsec + drat", CARS)
    assert_prints(update(fit, ". ~ . - wt"), "update(fit, . ~ . - wt)")
    assert_prints(drop1(fit, test="F"), "drop1(fit, test = 'F')")
    assert_prints(lambda: step(fit), "step(fit)")


@pytest.mark.parametrize("function", [confint, coef, vcov])
def test_aliased_coefficients_are_left_out(function):
    fit = aov_both("mpg ~ wt + I(2 * wt) + hp", CARS)
    assert_numbers(function(fit), f"{function.__name__}(fit)")
    assert_numbers(fit.coefficients, "fit$coefficients")
    assert_numbers(coef(fit, complete=True), "coef(fit, complete = TRUE)")


def test_variables_of_the_caller():
    d = r_frame("d <- PlantGrowth")
    weight, group = d["weight"], d["group"]  # noqa: F841
    assert_prints(aov("weight ~ group"), "with(d, aov(weight ~ group))")


@pytest.mark.parametrize("formula", ["dist ~ speed", lm("dist ~ speed", data("cars"))], ids=["text", "fit"])
def test_unknown_arguments_are_refused(formula):
    with pytest.raises(PylmError, match=r"no argument 'weight'\. Did you mean 'weights'"):
        aov(formula, data("cars"), weight="speed")
