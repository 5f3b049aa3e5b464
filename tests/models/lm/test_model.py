"""The arguments of `lm`, its Call line, and what it refuses."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, PylmWarning, coef, data, lm, summary
from tests.support import assert_numbers, assert_prints, fit_both, r, r_frame


def test_the_call_line_names_what_the_caller_wrote():
    cars = data("mtcars")
    w = cars.hp.to_numpy()
    fits = {
        "data = cars, weights = w": lm("mpg~wt", cars, weights=w),
        "data = cars[cars.am == 1]": lm("mpg~wt", cars[cars.am == 1]),
        "data = mtcars, tol = 1e-09": lm("mpg~wt", data=data("mtcars"), tol=1e-9),
        "data = data": next(map(lm, ["mpg~wt"], [cars[1:]])),
    }
    same = cars
    fits["data = same, na.action = na.omit"] = lm("mpg~wt", same, na_action="na.omit")
    assert [fit.call for fit in fits.values()] == [f"lm(formula = mpg ~ wt, {shown})" for shown in fits]


def test_arrays_follow_python_and_text_follows_r():
    d = r_frame("mtcars")
    heavy = d.wt > 3
    subsets = {
        "wt > 3": [
            heavy,
            heavy[::-1],
            heavy.to_numpy(),
            heavy.tolist(),
            d.index[heavy],
            list(d.index[heavy]),
        ],
        "c(1, 5, 5, 9, 32)": [[0, 4, 4, 8, -1], np.array([0, 4, 4, 8, 31])],
        "3:20": [range(2, 20), slice(2, 20)],
    }
    for code, choices in subsets.items():
        for subset in (code, *choices):
            assert_numbers(coef(lm("mpg ~ hp", d, subset)), f"coef(lm(mpg ~ hp, mtcars, {code}))")
    for values in ("qsec", d.qsec, d.qsec[::-1], d.qsec.tolist()):
        fit = lm("mpg ~ hp", d, weights=values, offset=values)
        assert_numbers(coef(fit), "coef(lm(mpg ~ hp, mtcars, weights = qsec, offset = qsec))")


@pytest.mark.parametrize("name", ["contr_sum", "contr_treatment", "contr_SAS", "contr_poly"])
def test_a_function_of_contrasts(name):
    warpbreaks = data("warpbreaks")
    fit = lm("breaks ~ tension", warpbreaks, contrasts={"tension": getattr(pylm, name)})
    assert_prints(
        fit, f"lm(breaks ~ tension, warpbreaks, contrasts = list(tension = {name.replace('_', '.')}))"
    )


def test_a_matrix_of_contrasts():
    d = r_frame("d <- PlantGrowth")
    named = pd.DataFrame({"any": [-2, 1, 1], "which": [0, -1, 1]})
    for matrix, code in (
        (named, "cbind(any = c(-2, 1, 1), which = c(0, -1, 1))"),
        ([1, 0, -1], "c(1, 0, -1)"),
    ):
        fit = lm("weight ~ group", d, contrasts={"group": matrix})
        assert_numbers(coef(fit), f"coef(lm(weight ~ group, d, contrasts = list(group = {code})))")


def test_variables_from_the_caller_or_from_env():
    d = r_frame("d <- cars")
    x, y, power = d.speed.tolist(), d.dist, 2  # noqa: F841
    r("x <- d$speed; y <- d$dist; power <- 2; half <- function(x) x/2")
    for formula in ("y ~ I(x^power)", "d$dist ~ d$speed", "d[, 2] ~ d[['speed']]"):
        assert_prints(summary(lm(formula)), f"summary(lm({formula}))")
    assert_prints(lm("dist ~ half(speed)", d, env={"half": lambda x: x / 2}), "lm(dist ~ half(speed), d)")
    with pytest.raises(PylmError, match="Unknown name 'power'"):
        lm("dist ~ I(speed^power)", d, env={})


def test_a_formula_reaches_no_string_and_no_function_of_the_caller():
    d, secret, called = data("heights"), "hunter2", []  # noqa: F841

    def spy(x):
        called.append(x)

    for formula in ("Y ~ X + I(secret == 'a')", "Y ~ spy(X)", "Y ~ eval('1')", "Y ~ `__import__`('os')"):
        with pytest.raises(PylmError) as refusal:
            lm(formula, d)
        assert "hunter2" not in str(refusal.value)
    assert not called


@pytest.mark.parametrize("formula", ["mpg ~ 0", "mpg ~ 1", "mpg ~ 0 + offset(wt)", "mpg ~ 0 + I(0 * wt)"])
@pytest.mark.parametrize("rows", ["", "1:3"])
def test_models_with_nothing_to_estimate(formula, rows):
    fit = fit_both(formula, f"mtcars[{rows}, ]")
    assert_prints(fit, "fit")
    assert_prints(summary(fit), "summary(fit)")
    assert_prints(pylm.anova(fit), "anova(fit)")
    assert_numbers(pylm.fitted(fit), "fitted(fit)")
    assert_numbers(pylm.hatvalues(fit).to_numpy(), "unname(hatvalues(fit))")


BAD = data("heights").assign(g="a", text=list("abcdefghijkl"), gap=np.nan, big=[np.inf, *range(11)])


@pytest.mark.parametrize(
    ("formula", "arguments", "cause"),
    [
        ("Y ~ X +", {}, r"\^"),
        ("Y ~ x", {}, "Unknown name 'x'.*Did you mean 'X'"),
        ("Y ~ np.log(X)", {}, r"R writes log\(\)"),
        ("~ X", {}, "no response"),
        ("Y ~ big", {}, "'big' is infinite in row 1"),
        ("Y ~ X", {"weights": "X - 170"}, "negative in row 5"),
        ("Y ~ X", {"weights": "0 * X"}, "weights are zero"),
        ("Y ~ X", {"weights": [1, 2]}, "lengths differ"),
        ("Y ~ X", {"weights": pd.Series(np.ones(12))}, "index of weights does not match"),
        ("Y ~ g", {}, "'g' has only one level"),
        ("text ~ X", {}, "response 'text' is text"),
        ("Y ~ gap", {}, "no complete rows"),
        ("Y ~ gap", {"na_action": "na.fail"}, "'gap' is missing in row 1"),
        ("Y ~ X", {"na_action": "drop"}, "na_action should be one of"),
        ("Y ~ X", {"subset": "X < 0"}, "picks no rows"),
        ("Y ~ X", {"subset": [12]}, "counted from 0"),
        ("Y ~ X", {"subset": (BAD.X > 170).astype(int)}, "only 0 and 1"),
        ("Y ~ X", {"subset": lambda frame: frame.X > 170}, "not a function"),
        ("Y ~ X", {"env": 3}, "env must be a dict"),
        ("Y ~ " + "/".join(["X"] * 102), {}, "nested more than 100"),
        ("Y ~ X + I(2 * X)", {"singular_ok": False}, r"singular fit.*I\(2 \* X\)"),
        ("Y ~ text", {"contrasts": {"text": "sum"}}, "contr.sum"),
        ("Y ~ X", {"contrasts": {"X": "contr.sum"}}, "only to factors"),
        ("Y ~ X", {"tol": -1}, "tol must be"),
        (BAD, {}, "must be a string"),
    ],
)
def test_bad_input_names_its_cause(formula, arguments, cause):
    with pytest.raises(PylmError, match=cause) as refusal:
        lm(formula, BAD, **arguments)
    assert isinstance(refusal.value, ValueError | TypeError)


def test_designs_past_the_limit_are_refused():
    frame = pd.DataFrame({"y": np.zeros(1_000_000), "id": np.arange(1_000_000).astype(str)})
    with pytest.raises(PylmError, match="1,000,000 levels"):
        lm("y ~ id", frame)
    with pytest.raises(PylmError, match="limit is 12,000"):
        lm("y ~ id * rev(id)", frame[:2000])


def test_slips_get_a_hint():
    with pytest.raises(PylmError, match="formula must be a string"):
        lm(BAD, "Y ~ X")
    with pytest.raises(PylmError, match=r'pass data\("heights"\)'):
        lm("Y ~ X", "heights")
    with pytest.warns(PylmWarning, match=r"usual spelling is factor\(x\)"):
        assert_prints(fit_both("mpg ~ C(cyl)", "mtcars"), "fit")


def test_the_response_as_a_term_is_dropped():
    with pytest.warns(PylmWarning, match="right-hand side"):
        assert list(coef(lm("Y ~ X + Y", data("heights"))).index) == ["(Intercept)", "X"]


@pytest.mark.parametrize("n_rows", [100, 60_000])
def test_later_changes_to_the_frame_or_to_results_do_not_reach_the_fit(n_rows):
    frame = pd.DataFrame({"x": np.sin(np.arange(n_rows)), "y": np.cos(np.arange(n_rows))})
    fit, twin = lm("y ~ x", frame), lm("y ~ x", frame.copy())
    frame.loc[:, "x"] = 0.0
    frame.iloc[3, 1] = 99.0
    for result in (fit.residuals, fit.coefficients, fit.model, pylm.model_matrix(fit)):
        result.iloc[:] = 0.0
    for result in (pylm.fitted, pylm.cooks_distance, coef):
        pd.testing.assert_series_equal(result(fit), result(twin))


def test_fits_pickle_without_unused_columns_and_can_be_made_in_threads():
    cars = data("mtcars").assign(owner="private name")
    formulas = [f"mpg ~ poly(wt, {degree % 3 + 1}) + factor(cyl) + ns(hp, 2)" for degree in range(24)]
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(lambda formula: lm(formula, cars), formulas))
    for formula, fit in zip(formulas, fits, strict=True):
        stored = pickle.dumps(fit)
        assert b"private name" not in stored
        assert str(summary(pickle.loads(stored))) == str(summary(lm(formula, cars)))
        pd.testing.assert_series_equal(pylm.predict(pickle.loads(stored), cars[:2]), pylm.fitted(fit)[:2])


def test_duplicate_and_multi_level_labels_are_carried():
    air = data("airquality")
    expected = pylm.residuals(lm("Ozone ~ Wind", air, na_action="na.exclude"))
    for frame in (air.set_index("Month"), air.set_index(["Month", "Day"])):
        found = pylm.residuals(lm("Ozone ~ Wind", frame, na_action="na.exclude"))
        pd.testing.assert_series_equal(found, expected.set_axis(frame.index))
