import pytest

from pylm import dummy_coef
from tests.models.aov.cases import CARS
from tests.support import assert_numbers, assert_prints, fit_both


@pytest.mark.parametrize("use_na", [False, True])
@pytest.mark.parametrize(
    ("formula", "frame", "arguments"),
    [
        ("mpg ~ cyl * am + wt", CARS, {"weights": "hp"}),
        ("mpg ~ wt * cyl + l", f"transform({CARS}, l = hp > 100)", {"contrasts": {"cyl": "contr.sum"}}),
        ("mpg ~ cyl * gear", CARS, {}),
        ("log(mpg) ~ cyl * gear", CARS, {"contrasts": {"cyl": "contr.helmert"}}),
        ("mpg ~ 0 + vs + log(wt)", CARS, {}),
        ("mpg ~ am / cyl + wt:hp", CARS, {}),
        ("mpg ~ ordered(carb) + wt + I(2 * wt)", CARS, {}),
        (
            "log(yield) ~ block + N * P * K",
            "npk",
            {"contrasts": {"block": "contr.helmert", "N": "contr.sum"}},
        ),
        ("cbind(log(mpg), hp) ~ cyl + wt", CARS, {}),
        ("mpg ~ wt * hp + I(2 * wt)", CARS, {}),
        ("Income ~ log(`HS Grad`)", "state.x77", {}),
        ("cbind(Sepal.Length, Sepal.Width, Petal.Length) ~ Species", "iris", {}),
        ("mpg ~ 1", CARS, {}),
    ],
)
def test_printouts(formula, frame, arguments, use_na):
    fit = fit_both(formula, frame, **arguments)
    assert_prints(dummy_coef(fit, use_na), f"dummy.coef(fit, {str(use_na).upper()})")


def test_numbers():
    result = dummy_coef(fit_both("mpg ~ cyl * am + wt", CARS, contrasts={"cyl": "contr.sum"}))
    assert list(result) == ["(Intercept)", "cyl", "am", "wt", "cyl:am"]
    for term, values in result.items():
        assert_numbers(values, f"dummy.coef(fit)[['{term}']]")


def test_a_matrix_keeps_its_columns():
    result = dummy_coef(fit_both("mpg ~ poly(wt, 2) * am", CARS))
    assert_numbers(result["poly(wt, 2)"], "setNames(coef(fit)[2:3], 1:2)")
    assert_numbers(
        result["poly(wt, 2):am"], "setNames(c(0, 0, coef(fit)[5:6]), c('1:0', '2:0', '1:1', '2:1'))"
    )
