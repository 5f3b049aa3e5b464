import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, PylmWarning, data, lm, predict
from pylm.emmeans import contrast, emmeans, pairs
from tests.emmeans.cases import CARS, NESTED, assert_same
from tests.support import assert_prints, fit_both, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

GRIDS = [
    ("breaks ~ wool * tension", "warpbreaks", {}, "~ tension"),
    ("breaks ~ wool * tension", "warpbreaks", {}, "~ tension | wool"),
    ("breaks ~ wool * tension", "warpbreaks", {"contrasts": {"wool": "contr.sum"}}, "~ tension * wool"),
    ("breaks ~ 0 + wool + tension", "warpbreaks", {}, "~ 1"),
    ("mpg ~ factor(cyl) + am + wt", CARS, {}, "~ cyl * am"),
    ("mpg ~ c + am + wt", CARS, {}, "~ c | am * wt"),
    ("mpg ~ c * wt", CARS, {}, "~ c * wt"),
    ("mpg ~ c + l + ch", CARS, {}, "~ l"),
    ("mpg ~ c + l + ch", CARS, {}, "~ ch * l"),
    ("mpg ~ c + l + ch", CARS, {}, "~ c | l"),
    ("mpg ~ o * poly(wt, 2) + ns(hp, 3) + scale(drat) + log(disp)", CARS, {}, "~ o"),
    ("mpg ~ c + cut(wt, 3) + I(hp > 100)", CARS, {}, "~ c"),
    ("mpg ~ c + factor(gear) + gear:wt + interaction(vs, am)", CARS, {}, "~ c"),
    ("mpg ~ g + as.numeric(c) + I(wt - mean(wt))", CARS, {}, "~ g"),
    ("mpg ~ am + unclass(c) * as.integer(g)", CARS, {}, "~ am"),
    ("mpg ~ c + offset(log(hp)) + offset(am)", CARS, {}, "~ c | am"),
    ("mpg ~ c + wt", CARS, {"offset": "log(hp)"}, "~ c"),
    ("mpg ~ c + wt", CARS, {"weights": "carb - 1", "subset": "hp > 65"}, "~ c"),
    ("Ozone ~ factor(Month) + Solar.R", "airquality", {"na_action": "na.exclude"}, "~ Month"),
    ("y ~ t + day", f'transform({NESTED}, day = as.Date("2020-01-01") + 1:37)', {}, "~ t * day"),
    # Cells that cannot be estimated.
    ("mpg ~ c * g", CARS, {}, "~ c"),
    ("mpg ~ c * g", CARS, {}, "~ c | g"),
    ("mpg ~ c + wt + I(2 * wt)", CARS, {}, "~ c"),
    ("y ~ a:k", NESTED, {}, "~ a"),
    ("mpg ~ c", f"{CARS}[c(1, 3, 5), ]", {}, "~ c"),
    # Nesting.
    ("y ~ a + b + t", NESTED, {}, "~ a"),
    ("y ~ a + b + t", NESTED, {}, "~ b"),
    ("y ~ a + b + t", NESTED, {}, "~ t"),
    ("y ~ a + b + t", NESTED, {}, "~ b | t"),
    ("y ~ z + b", NESTED, {}, "~ b"),
    ("y ~ a/k + x", NESTED, {}, "~ k"),
    ("y ~ a + same + t", NESTED, {}, "~ t"),
    ("y ~ a + b + s", NESTED, {}, "~ a"),
    ("y ~ s + b + a", NESTED, {}, "~ s"),
    ("y ~ a + k + b", NESTED, {}, "~ a"),
    ("Days ~ Sex/(Age + Eth * Lrn)", "MASS::quine", {}, "~ Sex"),
]


@pytest.mark.parametrize(("formula", "frame", "arguments", "specs"), GRIDS, ids=lambda value: str(value)[:30])
def test_means_and_their_pairs(formula, frame, arguments, specs):
    means = emmeans(fit_both(formula, frame, **arguments), specs)
    r(f"e <- E({specs})")
    assert_same(means, "e")
    if len(means.table) > 1 and "| t" not in specs:
        assert_same(pairs(means), "pairs(e)")


@pytest.mark.parametrize(
    ("specs", "arguments", "code"),
    [
        ("c", {}, '"c"'),
        ("1", {}, '"1"'),
        (["c", "am"], {}, 'c("c", "am")'),
        (["c", "am"], {"by": "c"}, 'c("c", "am"), by = "c"'),
        ("~ c", {"by": ["am", "g"]}, '~ c, by = c("am", "g")'),
        ("~ 1 | am", {}, "~ 1 | am"),
        ("c", {"at": {"wt": 2.5, "am": 0.3}}, '"c", at = list(wt = 2.5, am = 0.3)'),
        ("c", {"at": {"wt": range(2, 5), "c": [8, 4]}}, '"c", at = list(wt = 2:4, c = c("8", "4"))'),
        ("~ wt | c", {"at": {"wt": [2, 3.555, 10]}}, "~ wt | c, at = list(wt = c(2, 3.555, 10))"),
        ("~ c | wt", {"at": {"wt": np.array([10, 2.5])}}, "~ c | wt, at = list(wt = c(10, 2.5))"),
        ("c", {"level": 0.9, "adjust": "bonferroni"}, '"c", level = 0.9, adjust = "bonferroni"'),
        ("c", {"infer": True, "null": 20}, '"c", infer = TRUE, null = 20'),
        ("c", {"weights": [1, 2, 3, 4, 5, 0]}, '"c", weights = c(1:5, 0)'),
    ],
)
def test_arguments(specs, arguments, code):
    assert_same(emmeans(fit_both("mpg ~ c * wt + g + am", CARS), specs, **arguments), f"E({code})")


@pytest.mark.parametrize("weights", ["proportional", "outer", "cells", "flat"])
@pytest.mark.parametrize(
    ("formula", "frame", "arguments", "specs", "at"),
    [
        ("mpg ~ c + vs * am + wt", CARS, {"weights": "carb"}, "~ c", {}),
        ("mpg ~ c + g + am + wt", CARS, {}, "~ c * g", {}),
        ("mpg ~ c + g + am + wt", CARS, {}, "~ c", {"wt": [2, 3], "g": ["3", "5"]}),
        ("y ~ a + b + t", NESTED, {}, "~ a", {}),
        ("y ~ a + b + t", NESTED, {}, "~ b", {}),
        ("y ~ a + b + t", NESTED, {}, "~ t", {}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_weights(formula, frame, arguments, specs, at, weights):
    means = emmeans(fit_both(formula, frame, **arguments), specs, weights=weights, at=at)
    written = ", ".join(f"{name} = c{tuple(values)}" for name, values in at.items())
    assert_same(means, f'E({specs}, weights = "{weights}", at = list({written}))')


@pytest.mark.parametrize("specs", ["pairwise ~ tension | wool", "revpairwise ~ tension"])
def test_a_two_sided_formula_gives_means_and_pairs(specs):
    both = emmeans(
        fit_both("breaks ~ wool * tension", "warpbreaks"), specs, adjust="holm", level=0.9, infer=True
    )
    r(f'e <- E({specs}, adjust = "holm", level = 0.9, infer = TRUE)')
    assert_prints(both, "e")
    assert_prints(both.confint(), "confint(e)")
    assert_prints(both.test(20), "emmeans::test(e, null = 20)")
    assert_same(both.contrasts, "e$contrasts")
    assert repr(both["emmeans"]) == repr(both.emmeans) != repr(both)


def test_predictors_from_outside_the_data():
    m = r_frame(f"m <- {CARS}; m")
    x = m[["wt", "hp"]].to_numpy()
    r('x <- as.matrix(m[c("wt", "hp")]); fit <- lm(m$mpg ~ m$c + m$qsec)')
    assert_same(emmeans(lm("m$mpg ~ m$c + m$qsec"), "c"), 'E("c")')
    r("fit <- lm(mpg ~ c + x, m)")
    assert_same(emmeans(lm("mpg ~ c + x", m, env={"x": x}), "c"), 'E("c")')


@pytest.mark.parametrize(
    ("term", "same"),
    [
        ('relevel(factor(gear), "4")', "factor(gear)"),
        ("C(factor(gear), contr.sum)", "factor(gear)"),
        ('factor(am, labels = c("a", "m"))', "am"),
        ("as.numeric(factor(gear))", "gear"),
        ("I(hp / sd(hp))", "hp"),
        ("I((hp - mean(hp))^2) + hp", "poly(hp, 2)"),
        ("rank(hp)", "ranked"),
        ("double(hp)", "hp"),
    ],
)
def test_means_do_not_depend_on_how_a_variable_is_written(term, same):
    cars = data("mtcars").assign(ranked=lambda frame: frame.hp.rank())
    at = {name: values for name, values in {"hp": [100, 200], "gear": [3, 4, 5]}.items() if name in same}
    first, second = (
        emmeans(lm(f"mpg ~ factor(cyl) + {right}", cars, env={"double": lambda x: 2 * x}), "cyl", at=at).table
        for right in (term, same)
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-9)


def test_a_function_that_looks_at_other_rows_is_refused():
    fit = lm("mpg ~ factor(cyl) + centred(wt)", data("mtcars"), env={"centred": lambda x: x - x.mean()})
    with pytest.raises(PylmError, match="depends on the other rows"):
        emmeans(fit, "cyl", at={"wt": 5})


def test_a_factor_of_very_many_levels_can_be_averaged_over():
    rng, n = np.random.default_rng(1), 15_000
    frame = pd.DataFrame({"f": np.repeat(np.arange(n), 2).astype(str), "g": ["a", "b"] * n})
    frame["y"] = rng.normal(size=2 * n)
    means = emmeans(lm("y ~ f + g", frame), "g")
    np.testing.assert_allclose(means["emmean"], frame.groupby("g")["y"].mean(), rtol=1e-8)
    differences = np.diff(frame["y"].to_numpy().reshape(n, 2))
    np.testing.assert_allclose(pairs(means)["SE"], differences.std(ddof=1) / np.sqrt(n), rtol=1e-8)


def test_what_is_labelled_is_matched_by_label():
    cars = data("mtcars")
    fit = lm("mpg ~ factor(cyl) + am + vs", cars)
    for specs, counts in {
        "~ am * vs": cars.cyl.value_counts(),
        "am": cars.value_counts(["vs", "cyl"]),
    }.items():
        counts = (
            counts
            if specs != "am"
            else pd.concat([counts, pd.Series({(1, 8): 0}).rename_axis(["vs", "cyl"])])
        )
        expected = emmeans(fit, specs, weights="proportional").table
        pd.testing.assert_frame_equal(emmeans(fit, specs, weights=counts).table, expected)
    means, values = emmeans(fit, "cyl"), pd.Series({8: 1, 4: 2, 6: 3})
    assert means.test(values)["null"].tolist() == [2, 3, 1]
    assert repr(contrast(means, {"k": values})) == repr(contrast(means, {"k": [2, 3, 1]}))
    assert repr(contrast(means, wts=values)) == repr(contrast(means, wts=[2, 3, 1]))
    with pytest.raises(PylmError, match="needs 4, 6, 8"):
        means.test(values.rename({8: 5}))


def test_a_reordered_factor_keeps_its_name():
    means = emmeans(lm("weight ~ reorder(group, weight)", data("PlantGrowth")), "group")
    assert means["group"].tolist() == ["trt1", "ctrl", "trt2"]


def test_large_covariates_do_not_hide_an_empty_cell():
    fit = fit_both("I(mpg) ~ c * g + I(1e6 * wt)", CARS)
    assert emmeans(fit, "c")["emmean"].isna().tolist() == [False, False, True]


def test_data_in_parts_and_pickled_fits_give_the_same_means():
    cars = r_frame(CARS).reset_index(drop=True)
    formula = "log(mpg) ~ ch + factor(gear) + am + poly(wt, 2) + I(hp - mean(hp)) + offset(qsec / 100)"
    options = {"subset": "disp > 80", "weights": "carb"}
    whole = lm(formula, cars, **options)
    expected = emmeans(whole, "gear", weights="proportional")
    for fit in (lm(formula, dd.from_pandas(cars, 3), **options), pickle.loads(pickle.dumps(whole))):
        pd.testing.assert_frame_equal(emmeans(fit, "gear", weights="proportional").table, expected.table)
    assert repr(pickle.loads(pickle.dumps(expected))) == repr(expected)


@pytest.fixture(scope="module")
def many_factors():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({f"f{i}": rng.choice(list("abcd"), 500) for i in range(30)})
    return frame, lm("y ~ .", frame.assign(y=rng.normal(size=500)))


def test_thirty_factors_need_no_grid(many_factors):
    frame, fit = many_factors
    balanced = pd.DataFrame({name: list("abcd") for name in frame})
    for weights, rows in (("equal", balanced), ("proportional", frame)):
        expected = [predict(fit, rows.assign(f0=level)).mean() for level in "abcd"]
        np.testing.assert_allclose(emmeans(fit, "f0", weights=weights)["emmean"], expected, rtol=1e-9)


def test_too_many_rows_are_refused(many_factors):
    frame, fit = many_factors
    with pytest.raises(PylmError, match="the limit is 1,000,000"):
        emmeans(fit, list(frame))
    with pytest.raises(PylmError, match="pairs, and the limit is 1,000,000"):
        pairs(emmeans(fit, list(frame)[:6]))


@pytest.mark.parametrize(
    ("formula", "specs", "expected"),
    [
        ("y ~ a * t", "a", ["involvement in interactions"]),
        ("y ~ a * t", "~ a | t", []),
        ("y ~ a + t", "a", []),
        ("y ~ a + b + s", "a", ["b %in% a, s %in% (a*b)"]),
    ],
)
def test_notes_are_warnings(formula, specs, expected):
    fit = lm(formula, r_frame(NESTED))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PylmWarning)
        emmeans(fit, specs)
    assert len(caught) == len(expected)
    assert all(text in str(warning.message) for text, warning in zip(expected, caught, strict=True))


@pytest.mark.parametrize(
    ("specs", "arguments", "message"),
    [
        ("cly", {}, "Did you mean 'cyl'"),
        ("mpg", {}, "not among the model's predictors"),
        (3, {}, "specs must be"),
        ("chain ~ cyl", {}, "'pairwise'"),
        ("~ cyl | wt", {"by": "wt"}, "given twice"),
        ("cyl", {"at": {"weight": 1}}, "at has 'weight'"),
        ("cyl", {"at": {"cyl": 5}}, "The levels are 4, 6, 8"),
        ("cyl", {"at": {"wt": "heavy"}}, "like the fitted ones"),
        ("cyl", {"at": {"wt": []}}, "one value or more"),
        ("cyl", {"at": {"wt": -1}}, "undefined at a reference value of wt"),
        ("cyl", {"at": {"wt": 0}}, "undefined at a reference value of wt"),
        ("cyl", {"at": [1]}, "at must map"),
        ("cyl", {"weights": [1, 2, 3]}, "2 numbers"),
        ("cyl", {"weights": "heavy"}, "'proportional'"),
        ("cyl", {"level": 95}, "between 0 and 1"),
        ("cyl", {"adjust": "best"}, "'sidak'"),
        ("cyl", {"type": "terms"}, "'response'"),
        ("cyl", {"nuisance": "am"}, "no argument 'nuisance'"),
    ],
)
def test_bad_input(specs, arguments, message):
    with pytest.raises(PylmError, match=message):
        emmeans(lm("mpg ~ factor(cyl) + log(wt) + am", data("mtcars")), specs, **arguments)


def test_only_a_fit_with_one_response_is_taken():
    with pytest.raises(PylmError, match="takes a fit"):
        emmeans(data("mtcars"), "cyl")
    with pytest.raises(PylmError, match="one response"):
        emmeans(lm("cbind(mpg, hp) ~ am", data("mtcars")), "am")
