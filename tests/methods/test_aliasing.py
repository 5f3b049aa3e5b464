import pytest

from pylm import alias
from tests.models.aov.cases import CARS
from tests.support import assert_numbers, assert_prints, fit_both


@pytest.mark.parametrize(
    ("formula", "frame", "arguments"),
    [
        ("mpg ~ wt + hp", CARS, {}),
        (
            "mpg ~ wt + hp + I(wt/3 - hp * 2.5) + I(pi * wt + 0.001) + qsec + I(exp(1) * 1000 * qsec)",
            CARS,
            {},
        ),
        ("mpg ~ wt + I(1e5 * wt) + I(-wt/7) + I(1e-9 * wt) + I(0 * wt) + I(sqrt(2) * wt)", CARS, {}),
        ("mpg ~ cyl * gear", CARS, {"weights": "carb - 1"}),
        ("mpg ~ . + I(am == 1)", CARS, {}),
        ("cbind(mpg, qsec) ~ wt + hp + I(wt - hp)", CARS, {}),
        ("mpg ~ wt + hp + disp + qsec", "mtcars[2:4, ]", {}),
        ("yield ~ block + N * P * K", "npk", {}),
    ],
)
def test_complete(formula, frame, arguments):
    assert_prints(alias(fit_both(formula, frame, **arguments)), "alias(fit)")


@pytest.mark.parametrize(
    ("formula", "frame", "arguments"),
    [
        ("mpg ~ wt + hp + I(2 * wt)", CARS, {"weights": "disp"}),
        (
            "breaks ~ wool * tension",
            "warpbreaks",
            {"contrasts": {"wool": "contr.sum", "tension": "contr.sum"}},
        ),
        ("yield ~ N + P", "npk", {"contrasts": {"N": "contr.sum", "P": "contr.sum"}}),
    ],
)
def test_partial(formula, frame, arguments):
    fit = fit_both(formula, frame, **arguments)
    assert_prints(alias(fit, partial=True), "alias(fit, partial = TRUE)")
    assert_prints(alias(fit, False, True), "alias(fit, FALSE, TRUE)")


def test_numbers():
    result = alias(fit_both("mpg ~ wt + I(pi * wt - 2) + hp", CARS), partial=True)
    assert result.Model == "mpg ~ wt + I(pi * wt - 2) + hp"
    assert_numbers(result.Complete.T, "t(zapsmall(unclass(alias(fit)$Complete)[, , drop = FALSE], 13))")
    assert_numbers(result.Partial, "alias(fit, partial = TRUE)$Partial")
