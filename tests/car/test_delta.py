import pytest

from pylm import PylmError, car, coef, sandwich, vcov
from pylm.car.delta import _FUNCTIONS
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model


@pytest.fixture
def fit():
    return fit_both("mpg ~ wt * hp + I(wt^2)", "mtcars")


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("wt / hp", {}, ""),
        ("-wt / (2 * `I(wt^2)`)", {"rhs": 1, "level": 0.9}, ", rhs = 1, level = 0.9"),
        ("1/(Intercept) + hp^2", {"rhs": 0}, ", rhs = 0"),
        (
            "Intercept^hp * k - pi",
            {"constants": {"k": 2}, "func": "z"},
            ", constants = list(k = 2), func = 'z'",
        ),
        ("b1 / b4", {"parameterNames": [f"b{at}" for at in range(5)]}, ", parameterNames = paste0('b', 0:4)"),
        ("wt * 1e6 + `wt:hp`", {"vcov_": sandwich.vcovHC}, ", vcov. = sandwich::vcovHC"),
    ],
)
def test_printouts(fit, text, options, code):
    found = car.deltaMethod(fit, text, **options)
    assert_prints(found, f"car::deltaMethod(fit, '{text}'{code})")
    assert_numbers(found.table, f"car::deltaMethod(fit, '{text}'{code})")


def test_every_derivative(fit):
    for name in _FUNCTIONS:
        text = "1 / (1 + exp(hp))" if name == "plogis" else f"{name}(-hp)"
        found = car.deltaMethod(fit, f"{name}(-hp)")
        assert_numbers([found.Estimate, found.SE], f"with(car::deltaMethod(fit, '{text}'), c(Estimate, SE))")


def test_named_estimates_and_the_caller_s_numbers(fit):
    k = 3  # noqa: F841
    found = car.deltaMethod(coef(fit), "k * wt / hp", vcov(fit).iloc[::-1])
    assert_numbers(found.SE, "car::deltaMethod(fit, '3 * wt / hp')$SE")


def test_a_small_upper_limit_is_not_printed_as_zero(fit):
    assert float(str(car.deltaMethod(fit, "Intercept / 1e9")).split()[-1]) > 0


def test_aliased_coefficients():
    fit = fit_model("aliased")
    assert_prints(
        car.deltaMethod(fit, "wt / qsec", singular_ok=True),
        "car::deltaMethod(lm(mpg ~ wt + hp + qsec, d), 'wt / qsec')",
    )
    with pytest.raises(PylmError, match="singular_ok=True"):
        car.deltaMethod(fit, "wt")
    with pytest.raises(PylmError, match="is aliased"):
        car.deltaMethod(fit, "`I(wt + hp/100)`", singular_ok=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Wt / hp", "Did you mean 'wt'"),
        ("wt:hp", "backticks"),
        ("abs(wt)", "takes arithmetic"),
        ("log(wt)", "no finite"),
    ],
)
def test_refusals(fit, text, cause):
    with pytest.raises(PylmError, match=cause):
        car.deltaMethod(fit, text)


@pytest.mark.parametrize("key", [key for key in MODELS if key != "zero weights"])
def test_hccm(key):
    fit = fit_model(key)
    for type in ("hc0", "hc1", "hc2", "hc3", "hc4"):
        assert_numbers(car.hccm(fit, type), f"car::hccm(fit, '{type}')", 1e-8)


def test_hccm_refuses_a_row_that_fits_itself():
    with pytest.raises(PylmError, match="hat value of 1: Ferrari Dino, Maserati Bora"):
        car.hccm(fit_both("mpg ~ factor(carb)", "mtcars"), "hc0")
