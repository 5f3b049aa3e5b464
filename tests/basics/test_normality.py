import numpy as np
import pytest

from pylm import PylmError, residuals, shapiro_test
from tests.support import assert_prints, fit_model, r_numbers


@pytest.mark.parametrize(
    "code",
    [
        *(f"rnorm({n})" for n in (3, 4, 5, 6, 11, 12, 50, 5000)),
        *("c(1, 2, 3)", "c(1, 1, 2)", "rexp(40)", "rexp(3000)", "airquality$Ozone", "rpois(99, 2)"),
        *("1e-30 * rnorm(20)", "1e6 + rnorm(20)"),
    ],
)
def test_agrees_with_r(code):
    x = r_numbers(f"set.seed(1); x <- {code}")
    result = shapiro_test(x)
    assert_prints(result, "shapiro.test(x)")
    wanted = r_numbers("with(shapiro.test(x), c(statistic, p.value))")
    np.testing.assert_allclose([result.statistic, result.p_value], wanted, rtol=1e-5, atol=1e-14)


def test_names_an_expression():
    fit = fit_model("excluded")
    result = shapiro_test(residuals(fit))
    assert_prints(result, "shapiro.test(residuals(fit))")


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, None], "has 2 values"),
        (np.arange(5001), "between 3 and 5000"),
        ([2, 2, 2], "identical"),
        ([1, 2, np.inf], "infinite"),
        (["a", "b", "c"], "takes numbers"),
        ([True, False, True], "takes numbers"),
    ],
)
def test_refusals(x, message):
    with pytest.raises(PylmError, match=message):
        shapiro_test(x)


def test_a_fit_is_not_its_residuals():
    with pytest.raises(PylmError, match=r"residuals\(fit\)"):
        shapiro_test(fit_model("plain"))
