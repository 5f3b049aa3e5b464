"""Distributions and random numbers beside R's."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, PylmWarning
from tests.basics.both import evaluated, in_r
from tests.support import assert_numbers, assert_prints, r, r_strings, robjects

LAWS = [
    *(
        ("norm", ""),
        ("norm", "2, 3"),
        ("logis", "1, 2"),
        ("t", "1"),
        ("t", "7.5"),
        ("t", "500"),
        ("t", "Inf"),
    ),
    *(("chisq", "1"), ("chisq", "30"), ("f", "2, 27"), ("f", "40, 300"), ("f", "3, Inf"), ("f", "Inf, 5")),
    *(("binom", "10, 0.2"), ("binom", "5000, 0.5"), ("pois", "3.5"), ("pois", "2000"), ("pois", "0")),
]
POINTS = "[-Inf, -1e5, -60, -2, 0, 1e-30, 0.3, 1, 3, 10, 45, 200, 2500, 4990, 1e6, Inf, None]"
SHARES = "[0, 1e-100, 1e-20, 0.001, 0.3, 0.5, 0.975, 1 - 1e-10, 1, None]"
LOG_SHARES = "[-Inf, -680, -50, -1, -0.1, -1e-25, 0]"


def assert_same(code, rtol=1e-9, zero=0):
    assert_numbers(evaluated(code, {"Inf": np.inf}), in_r(code), rtol, zero)


@pytest.mark.parametrize(("name", "parameters"), LAWS)
def test_distributions(name, parameters):
    given = parameters and f", {parameters}"
    points = POINTS.replace("1e-30, ", "") if name in ("binom", "pois") else POINTS
    for log, lower in itertools.product((False, True), repeat=2):
        options = f"lower_tail={lower}, log_p={log}"
        assert_same(f"d{name}({points}{given}, log={log})", zero=1e-14 if log else 1e-300)
        assert_same(f"p{name}({points}{given}, {options})", zero=1e-300)
        shares = LOG_SHARES if log else SHARES
        if name != "f":
            assert_same(f"q{name}({shares}{given}, {options})", zero=1e-300)
            continue
        # R's qf loses the digits of small quantiles, so R's pf is the judge.
        quantiles = evaluated(f"qf({shares}{given}, {options})", {"Inf": np.inf})
        robjects.globalenv["q"] = robjects.FloatVector(quantiles)
        assert_numbers(evaluated(shares, {"Inf": np.inf}), in_r(f"pf(q{given}, {options})"))


@pytest.mark.parametrize("call", ["t(P, 9, 1.5)", "chisq(P, 3, ncp=2)", "f(P, 3, 20, ncp=4)"])
def test_non_central_distributions(call):
    for kind in "dpq":  # R's series stop at an error of 1e-9
        assert_same(kind + call.replace("P", "[0.3, 0.6, 0.9]"), 1e-6)


@pytest.mark.parametrize(("name", "parameters"), [("norm", "1, 0"), ("chisq", "0"), ("norm", "1, [0, 2]")])
def test_point_masses(name, parameters):
    for log, lower in itertools.product((False, True), repeat=2):
        options = f"{parameters}, lower_tail={lower}, log_p={log}"
        assert_same(f"d{name}([-1, 0, 1, 2], {parameters}, log={log})")
        assert_same(f"p{name}([-1, 0, 1, 2], {options})")
        assert_same(f"q{name}({'[-Inf, -2, 0, 1]' if log else '[0, 0.3, 1, 2]'}, {options})")
    assert_same("qbinom([0, 0.5, 1], 10, 0)")


def test_the_studentised_range():
    for lower in (True, False):
        assert_same(f"ptukey([2, 3.5], [3, 6], 20, lower_tail={lower})", 1e-6)
        assert_same(f"qtukey([0.9, 0.3], 4, 65, lower_tail={lower})", 1e-6)


def test_results_without_names_print_as_in_r():
    pylm.set_seed(3)
    r("set.seed(3)")
    for code in (
        "rnorm(20)",
        "2 * runif(3)",
        "runif(9) > 0.5",
        "qt([0.1, 0.9], 4)",
        "p_adjust([0.01, None])",
    ):
        assert_prints(evaluated(code), in_r(code))
    assert type(pylm.rnorm(3).mean()) is type(pylm.rnorm(3).max()) is np.float64


def test_a_far_binomial_tail_is_exact():
    """R's is off in the seventh digit here."""
    exact = math.log(sum(math.comb(5000, k) for k in range(30))) - 5000 * math.log(2)
    assert pylm.pbinom(29, 5000, 0.5, log_p=True) == pytest.approx(exact, 1e-13)


def test_quantiles_undo_probabilities():
    counts = np.arange(30)
    for lower in (True, False):
        shares = pylm.pbinom(counts, 60, 0.4, lower)
        np.testing.assert_array_equal(pylm.qbinom(shares, 60, 0.4, lower)[3:], counts[3:])
    for name, df, x in [("norm", 0, 90), ("t", 50, 1e12), ("chisq", 3, 5000), ("logis", 0, 900)]:
        log_p = evaluated(f"p{name}({x}, {df}, lower_tail=False, log_p=True)")
        assert evaluated(f"q{name}({log_p}, {df}, lower_tail=False, log_p=True)") == pytest.approx(x, 1e-10)


def test_results_have_the_form_of_the_arguments():
    assert type(pylm.qt(0.975, 10)) is float
    assert_same("pt(2, [1, Inf, 5, 5], [0, 0, 0, 1])", 1e-8)
    assert_prints(pylm.pnorm(pd.Series({"a": 1, "b": -2})), "pnorm(c(a = 1, b = -2))")
    assert pylm.pnorm(np.zeros((2, 3))).shape == (2, 3)


@pytest.mark.parametrize(
    "call", [lambda: pylm.qnorm(2), lambda: pylm.pt(1, -1), lambda: pylm.qbinom(0.5, 3, 2)]
)
def test_outside_the_range(call):
    with pytest.warns(PylmWarning, match="NaNs produced"):
        assert np.isnan(call())


DRAWS = {
    "rnorm(5, 10, 2)": None,
    "rnorm(5, [1, 2], [1, 0, 3])": None,
    "runif(4, [0, 1], 5)": None,
    "runif([7, 8, 9])": None,
    "rnorm(0)": None,
    "sample([5.5, 2, 9, 4])": None,
    "sample([5, 2, 9], 50, replace=True)": None,
    "sample([1, 2, 3, 4, 5], 40, True, [0.1, 0.3, 0.1, 0.3, 0.2])": None,
    "sample([1, 2], 20, True, [0.5, 0.5])": None,
    "sample([1, 2, 3, 4, 5, 6, 7], 5, prob=[1, 1, 0, 2, 1, 2, 5])": None,
    "sample(range(1, 101), 60, prob=np.arange(1, 101) % 7)": "sample(100, 60, prob = 1:100 %% 7)",
    "sample(range(1, 2), 3, True)": "sample(1, 3, TRUE)",
    **{
        f"sample(range(1, {n + 1}), {min(n, 300)}, {replace})": f"sample({n}, {min(n, 300)}, {replace:d})"
        for n in (1, 256, 392, 2**15, 2**15 + 1, 2**16 + 9, 10**7 + 1, 2**40)
        for replace in (False, True)
    },
}


@pytest.mark.parametrize("seed", [1, 123])
def test_one_stream_runs_through_all_draws(seed):
    pylm.set_seed(seed)
    r(f"set.seed({seed})")
    for code, r_code in DRAWS.items():
        assert_numbers(evaluated(code), r_code or in_r(code), 1e-13)


def test_a_shuffled_column_stays_shuffled():
    d = pylm.data("iris")
    pylm.set_seed(1)
    d["Species"] = pylm.sample(d["Species"])
    assert d["Species"].tolist() == r_strings("{set.seed(1); sample(iris$Species)}")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("sample(392, 196)", r"sample\(range\(392\)\)"),
        ("sample([1, 2], 3)", "replace=True"),
        ("sample([1, 2], prob=[1, 0])", "above 0"),
        ('sample(data("cars"))', "iloc"),
        ("rnorm(-1)", "whole number"),
        ("rnorm(3, sd=-1)", "negative"),
        ("runif(3, 2, 1)", "above max"),
        ('pnorm("a")', "takes numbers"),
        ("pnorm([1, 2, 3], [1, 2])", "differ in length"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(PylmError, match=message):
        evaluated(code)
