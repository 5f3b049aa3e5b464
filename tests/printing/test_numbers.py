"""Generated numbers, rounded and written as R does."""

import numpy as np
import pytest

from pylm.printing.numbers import (
    NA,
    format_c,
    format_numbers,
    format_pvalues,
    number_label,
    round_half_even,
    signif,
    zapsmall,
)
from tests.support import r, robjects

EDGES = [
    0.0,
    -0.0,
    1.0,
    99999.5,
    99996,
    1e5,
    1e-5,
    0.15,
    0.25,
    2.5,
    1e15,
    1e22,
    1e-99,
    9.9999e99,
    1e-300,
    1e300,
]
EDGES += [5e-324, 1.7e308, 0.99995, 9.5, 123456.5, 0.00095, np.inf, -np.inf, np.nan, NA]


def generated(rng, size=None):
    """A vector of about one magnitude, with few or many digits and now and then an awkward value."""
    size = size or rng.integers(1, 7)
    centre, spread = rng.choice([0, 0, 0, 3, -3, 6, -6, 14, -20, 100]), rng.choice([0, 1, 3])
    mantissas = rng.normal(size=size).round(rng.choice([1, 2, 4, 17]))
    values = np.array([float(f"{m:.17f}e{centre + rng.integers(-spread, spread + 1)}") for m in mantissas])
    return np.where(rng.random(size) < 0.1, rng.choice(EDGES, size), values)


def to_r(values):
    return robjects.FloatVector(values.tolist())


def vectors(seed, count=200):
    rng = np.random.default_rng(seed)
    return [generated(rng) for _ in range(count)]


def differences(function, r_function, inputs):
    outcomes = ((values.tolist(), function(values), list(r_function(to_r(values)))) for values in inputs)
    return [outcome for outcome in outcomes if repr(outcome[1]) != repr(outcome[2])]


@pytest.mark.parametrize(("digits", "nsmall"), [(1, 0), (3, 0), (4, 2), (5, 0), (7, 0), (10, 1), (15, 0)])
def test_format(digits, nsmall):
    in_r = r(f"function(x) format(x, digits = {digits}, nsmall = {nsmall})")
    assert differences(lambda x: format_numbers(x, digits, nsmall), in_r, vectors(digits)) == []


@pytest.mark.parametrize("digits", [1, 4, 7])
def test_format_c(digits):
    in_r = r(f"function(x) vapply(x + 0, formatC, '', digits = {digits})")
    assert differences(lambda x: [format_c(value, digits) for value in x], in_r, vectors(digits)) == []


def test_labels():
    in_r = r("function(x) vapply(x, deparse, '', control = NULL)")
    assert differences(lambda x: [number_label(value) for value in x], in_r, vectors(0)) == []


@pytest.mark.parametrize("digits", [1, 2, 3, 4, 5, 7])
def test_format_pvalues(digits):
    rng = np.random.default_rng(digits)
    inputs = [10 ** -(rng.random(rng.integers(1, 6)) * rng.choice([1, 5, 20])) for _ in range(100)]
    inputs = [
        np.where(rng.random(len(p)) < 0.15, rng.choice([0, 1, 1e-4, 0.001, 0.5, NA]), p) for p in inputs
    ]
    in_r = r(f"function(x) format.pval(x, digits = {digits})")
    assert differences(lambda x: format_pvalues(x, digits), in_r, inputs) == []


@pytest.mark.parametrize(
    ("function", "name", "digits"),
    [(round_half_even, "round", digits) for digits in (-3, -1, 0, 1, 2, 3, 7, 15, 25)]
    + [(signif, "signif", digits) for digits in (1, 3, 6, 12)]
    + [(zapsmall, "zapsmall", digits) for digits in (3, 7)],
)
def test_rounding(function, name, digits):
    in_r = r(f"function(x) {name}(x, {digits})")
    for values in vectors(abs(digits), 150):
        # Powers of ten are exact only up to 1e22, so beyond them the last bits depend on the route.
        exact = all(1e-10 < size < 1e20 for size in np.abs(values))
        values = values[~(np.isfinite(values) & (np.abs(values) > 1e307))]
        np.testing.assert_allclose(function(values, digits), in_r(to_r(values)), rtol=0 if exact else 2e-15)


@pytest.mark.parametrize("digits", [-2, 1, 2, 5, 13, 15])
def test_rounding_of_fives_and_of_last_digits(digits):
    rng = np.random.default_rng(abs(digits))
    fives = [float(f"{whole}5e{-digits - 1}") for whole in rng.integers(-99999, 99999, 2000)]
    values = np.array([*fives, *np.ldexp(rng.normal(size=2000), rng.integers(-25, 50, 2000))])
    np.testing.assert_array_equal(round_half_even(values, digits), r("round")(to_r(values), digits))
    np.testing.assert_array_equal(signif(values, digits), r("signif")(to_r(values), digits))


def test_numbers_that_round_up_to_another_digit():
    inputs = [
        np.array([edge, other]) for edge in (9.5, -9.6, 9.996, 99996, 99999.5) for other in (0.57, -0.004)
    ]
    for digits in range(1, 6):
        in_r = r(f"function(x) format(x, digits = {digits})")
        assert differences(lambda x, digits=digits: format_numbers(x, digits), in_r, inputs) == []
