import numpy as np
import pytest

from pylm import PylmError, effects, kappa, model_matrix, proj
from tests.support import MODELS, assert_numbers, fit_both, fit_model, r_numbers


@pytest.mark.parametrize("key", MODELS)
def test_effects(key):
    assert_numbers(effects(fit_model(key)), "effects(fit)")


@pytest.mark.parametrize(
    ("formula", "frame"),
    [
        ("cbind(mpg, qsec) ~ wt + hp", "mtcars"),
        ("mpg ~ wt + hp + qsec", "mtcars[1:3, ]"),
        ("mpg ~ 0 + I(1 * (seq_along(wt) == 1)) + wt", "mtcars"),
    ],
)
def test_effects_of_unusual_shapes(formula, frame):
    assert_numbers(effects(fit_both(formula, frame)), "effects(fit)")


def test_signs_of_the_coefficients():
    values = effects(fit_model("mixed"), set_sign=True)
    assert_numbers(values[:8], "effects(fit, set.sign = TRUE)[1:8]")
    assert_numbers(values[8:], "effects(fit)[-(1:8)]")


@pytest.mark.parametrize("key", [key for key in MODELS if key != "zero weights"])
@pytest.mark.parametrize(("onedf", "unweighted"), [(False, False), (True, True)])
def test_projections(key, onedf, unweighted):
    table = proj(fit_model(key), onedf, unweighted)
    code = f"proj(fit, {onedf:d} == 1, {unweighted:d} == 1)"
    assert_numbers(table, code, zero=1e-13)
    assert table.attrs["df"] == list(r_numbers(f"attr({code}, 'df')"))


def test_projections_leave_out_zero_weights():
    assert_numbers(proj(fit_model("zero weights")), "proj(update(fit, subset = carb > 1))")


@pytest.mark.parametrize("key", [key for key in MODELS if key != "aliased"])
def test_kappa(key):
    fit = fit_model(key)
    assert_numbers(kappa(fit), "kappa(fit)")
    assert_numbers(kappa(fit, exact=True), "kappa(fit, exact = TRUE)")
    assert_numbers(kappa(model_matrix(fit)), "kappa(model.matrix(fit))")
    assert_numbers(kappa(model_matrix(fit).T), "kappa(t(model.matrix(fit)))")


def test_kappa_of_an_aliased_fit():
    assert kappa(fit_model("aliased")) == np.inf


@pytest.mark.parametrize(
    ("function", "formula", "message"),
    [
        (effects, "mpg ~ 0", "no effects"),
        (kappa, "mpg ~ 0", "one column"),
        (proj, "cbind(mpg, hp) ~ wt", "one response"),
    ],
)
def test_refusals(function, formula, message):
    with pytest.raises(PylmError, match=message):
        function(fit_both(formula, "mtcars"))


@pytest.mark.parametrize("given", ["text", [[1, np.nan]], None])
def test_kappa_needs_numbers(given):
    with pytest.raises(PylmError, match="matrix of finite numbers"):
        kappa(given)
