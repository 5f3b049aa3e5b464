import pytest

from pylm import PylmError, PylmWarning, anova, data, lm
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model


@pytest.mark.parametrize("model", MODELS)
def test_sequential(model):
    fit = fit_model(model)
    assert_prints(fit.anova(), "anova(fit)")
    assert_numbers(anova(fit).table, "anova(fit)")


def several(*formulas, frame="mtcars", **arguments):
    return [
        fit_both(formula, frame, name, **arguments) for formula, name in zip(formulas, "abc", strict=False)
    ]


@pytest.mark.parametrize("test", ["F", "Chisq", "Cp", None])
@pytest.mark.parametrize("scale", [0, 4])
def test_comparison(test, scale):
    long = "mpg ~ wt + hp + qsec + factor(cyl) + drat + disp + I(wt^2) + log(hp) + am + vs"
    a, b, c = several("mpg ~ wt", long, "mpg ~ hp", weights="carb")
    options = f"test = {(test and repr(test)) or 'NULL'}, scale = {scale}"
    assert_prints(anova(a, b, test=test, scale=scale), f"anova(a, b, {options})")
    assert_prints(anova(b, a, c, test=test, scale=scale), f"anova(b, a, c, {options})")


@pytest.mark.parametrize("test", ["Pillai", "Wilks", "Hotelling-Lawley", "Roy", "Spherical"])
def test_several_responses(test):
    response = "cbind(mpg, qsec, drat) ~ "
    a, b, c = several(f"{response}wt", f"{response}wt + factor(carb)", f"{response}wt + factor(carb) + am")
    assert_prints(anova(c, test=test), f"anova(c, test = '{test}')")
    assert_prints(anova(a, b, c, test=test), f"anova(a, b, c, test = '{test}')")


def test_fits_to_different_rows_are_refused():
    air = data("airquality")
    with pytest.raises(PylmError, match=r"116, 111 rows.*dropna"):
        anova(lm("Ozone ~ Wind", air), lm("Ozone ~ Wind + Solar.R", air))
    with pytest.raises(PylmError, match="different rows"):
        anova(lm("Temp ~ Wind", air[:50]), lm("Temp ~ Wind + Day", air[50:100]))
    with pytest.raises(PylmError, match="different rows"):
        anova(lm("Month ~ Wind", air, subset="-1"), lm("Month ~ Wind + Day", air, subset="-2"))
    assert len(anova(lm("Temp ~ Wind", air), lm("Temp ~ Wind + Day", air[::-1])).table) == 2


def test_a_model_of_another_response_is_left_out():
    a, b, c = several("mpg ~ wt", "log(mpg) ~ wt", "mpg ~ wt + hp")
    with pytest.warns(PylmWarning, match="response differs from model 1"):
        assert_prints(anova(a, b, c), "anova(a, b, c)")


def test_cp_leaves_out_rows_of_zero_weight():
    fit_both("mpg ~ wt", "subset(mtcars, carb > 1)", "small", weights="carb - 1")
    fit_both("mpg ~ wt + hp", "subset(mtcars, carb > 1)", weights="carb - 1")
    fits = [lm(formula, data("mtcars"), weights="carb - 1") for formula in ("mpg ~ wt", "mpg ~ wt + hp")]
    assert_numbers(anova(*fits, test="Cp").table, "anova(small, fit, test = 'Cp')")


@pytest.mark.parametrize("weights", [None, "1000/disp", "1/hp"])
def test_fits_with_different_weights_are_not_compared(weights):
    cars = data("mtcars")
    with pytest.raises(PylmError, match="different weights"):
        anova(lm("mpg ~ wt", cars, weights=weights), lm("mpg ~ wt + hp", cars, weights="1/disp"))
