import pickle

import numpy as np
import pytest

import pylm
from pylm import PylmError, PylmWarning, add1, data, drop1, lm, step, update
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model, r

OPTIONS = {
    "": {},
    "test = 'F'": {"test": "F"},
    "test = 'Chisq', k = 3": {"test": "Chisq", "k": 3},
    "test = 'Chisq', scale = 5": {"test": "Chisq", "scale": 5},
}


@pytest.mark.parametrize("model", [key for key in MODELS if key != "zero weights"])
def test_single_terms(model):
    fit = fit_model(model)
    scope = {"warpbreaks": "~ . + sin(breaks)", "mtcars": "~ .^2 + drat + factor(carb)"}.get(
        MODELS[model][1], "~ .^2 + Day"
    )
    for code, options in OPTIONS.items():
        assert_prints(drop1(fit, **options), f"drop1(fit, {code})")
        assert_prints(add1(fit, scope, **options), f"add1(fit, {scope}, {code})")
    assert_numbers(drop1(fit, "~ .", test="F").table, "drop1(fit, ~ ., test = 'F')", zero=1e-12)


def test_rows_of_zero_weight_count_nowhere():
    fit = fit_model("zero weights")
    r("counted <- update(fit, subset = carb > 1)")
    for code, options in OPTIONS.items():
        assert_prints(drop1(fit, **options), f"drop1(counted, {code})")
        assert_prints(add1(fit, "~ .^2 + drat", **options), f"add1(counted, ~ .^2 + drat, {code})")
    assert_prints(lambda: step(fit, "~ . + drat").anova, "step(counted, ~ . + drat)$anova")


def test_the_path_is_on_a_fit_of_its_own_whose_anova_still_works():
    fit = fit_model("plain")
    chosen = pickle.loads(pickle.dumps(step(step(fit, trace=0), trace=0)))
    assert len(chosen.anova.table) == 1
    assert not hasattr(fit.anova, "table")
    assert repr(pylm.anova(chosen)) == repr(fit.anova())
    assert pylm.anova(chosen, update(chosen, ". ~ wt"))["Res.Df"].tolist() == [29, 30]


def test_terms_by_label():
    fit = fit_model("plain")
    assert_prints(add1(fit, ["qsec", "wt:hp"]), "add1(fit, c('qsec', 'wt:hp'))")
    assert_prints(drop1(fit, "hp"), "drop1(fit, 'hp')")


STEPS = [
    ("mpg ~ .", "mtcars", "", {}),
    ("mpg ~ .", "mtcars", "direction = 'both', k = log(32)", {"direction": "both", "k": np.log(32)}),
    ("mpg ~ .", "mtcars", "steps = 2, test = 'F'", {"steps": 2, "test": "F"}),
    ("mpg ~ .", "mtcars", "scale = 7", {"scale": 7}),
    ("mpg ~ wt", "mtcars", "direction = 'forward'", {"direction": "forward"}),
    (
        "mpg ~ 1",
        "mtcars",
        "~ (wt + hp + qsec + factor(cyl))^2",
        {"scope": "~ (wt + hp + qsec + factor(cyl))^2"},
    ),
    ("mpg ~ 1", "mtcars", "~ hp * wt + am, direction = 'f'", {"scope": "~ hp * wt + am", "direction": "f"}),
    (
        "mpg ~ drat + vs",
        "mtcars",
        "list(lower = ~drat, upper = ~ . + wt * am)",
        {"scope": {"lower": "~drat", "upper": "~ . + wt * am"}},
    ),
    ("mpg ~ 0 + factor(vs) + factor(am) + wt + offset(qsec)", "mtcars", "", {}),
    ("mpg ~ wt + hp + I(wt - hp) + drat", "mtcars", "", {}),
    ("log(yield) ~ block + N * P * K", "npk", "", {}),
    ("Ozone ~ Wind + Temp + Day + I(Month^2)", "airquality", "", {}),
    ("Days ~ Sex/(Age + Eth * Lrn)", "MASS::quine", "", {}),
]


@pytest.mark.parametrize(("formula", "frame", "code", "options"), STEPS)
def test_step_traces_as_r_does(formula, frame, code, options):
    fit = fit_both(formula, frame)
    assert_prints(lambda: step(fit, **options), f"chosen <- step(fit, {code})")
    chosen = step(fit, **options, trace=0)
    assert_prints(chosen.anova, "chosen$anova")
    assert_prints(chosen.anova(), "anova(chosen)")


def test_a_fit_can_be_the_scope_and_there_may_be_more_candidates_than_rows():
    full, fit = fit_both("mpg ~ .", "mtcars[1:9, ]", "full"), fit_both("mpg ~ 1", "mtcars[1:9, ]")
    assert_prints(lambda: step(fit, {"upper": full}, steps=3), "step(fit, list(upper = full), steps = 3)")


def test_a_column_that_is_aliased_only_in_company_is_scored_by_itself():
    frame = "transform(mtcars, big = 1e8 + 10 * wt + 4 * sin(hp) + 20 * cos(qsec), known = cos(qsec))"
    fit = fit_both("mpg ~ 1", frame)
    assert_numbers(add1(fit, "~ known + wt + big").table, "add1(fit, ~ known + wt + big)", rtol=1e-7)


def test_missing_values_that_change_the_rows():
    fit = fit_both("Ozone ~ Wind", "airquality")
    with pytest.warns(PylmWarning, match="111/116 rows"):
        found = add1(fit, "~ . + Solar.R + Temp", test="F")
    assert_prints(found, "add1(update(fit, data = na.omit(d)), ~ . + Solar.R + Temp, test = 'F')")
    with pytest.raises(PylmError, match="rows in use has changed"):
        step(lm("Wind ~ Solar.R + Temp", data("airquality")), trace=0)
    with pytest.raises(PylmError, match="rows in use has changed"):
        step(fit, "~ . + Solar.R + Temp", trace=0, steps=1)


def test_step_drops_a_comparison_whole():
    assert pylm.formula(step(lm("mpg ~ wt + (drat > 3.5)", data("mtcars")), trace=0)) == "mpg ~ wt"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda fit: drop1(fit, "~ qsec"), "'qsec', which is not a term"),
        (lambda fit: add1(fit, "~ wt"), "no term to add"),
        (lambda fit: step(fit, "~ qsec"), "upper scope lacks"),
        (lambda fit: step(fit, {"lower": "~ qsec"}), "lower scope has qsec"),
        (lambda fit: step(fit, direction="sideways"), "direction should be one of"),
        (lambda fit: step(fit, k="bic"), "For BIC"),
        (lambda fit: update(fit, weight="hp"), "Did you mean 'weights'"),
        (lambda fit: drop1(update(fit, "cbind(., hp) ~ .")), "one response"),
    ],
)
def test_refusals(attempt, cause):
    with pytest.raises(PylmError, match=cause):
        attempt(lm("mpg ~ wt", data("mtcars")))


@pytest.mark.parametrize(
    ("code", "formula", "arguments"),
    [
        (". ~ . - hp + factor(cyl):qsec", ". ~ . - hp + factor(cyl):qsec", {}),
        ("log(.) ~ .^2 - 1", "log(.) ~ .^2 - 1", {}),
        ("~ . + offset(am), subset = cyl > 4", "~ . + offset(am)", {"subset": "cyl > 4"}),
        ("weights = NULL", None, {"weights": None}),
        ("na.action = na.exclude, weights = hp", None, {"na_action": "na.exclude", "weights": "hp"}),
    ],
)
def test_update(code, formula, arguments):
    fit = fit_both("mpg ~ wt + hp", "mtcars", weights="carb")
    assert_prints(update(fit, formula, **arguments), f"update(fit, {code})")


def test_update_sees_new_data_new_columns_and_new_values():
    fit, few = fit_both("mpg ~ .", "mtcars[1:4]"), data("mtcars").iloc[:20, :3]
    r("few <- mtcars[1:20, 1:3]")
    assert_prints(update(fit, data=few), "update(fit, data = few)")

    fit = lm("mpg ~ disp", few)
    few["light"], few["disp"] = few.cyl == 4, 0
    assert_numbers(
        update(fit, ". ~ . + light").coefficients.to_numpy(),
        "unname(coef(lm(mpg ~ disp + I(cyl == 4), few)))",
    )
    for degree in (2, 3):
        fit = update(fit, ". ~ poly(disp, degree)")
        assert fit.rank == degree + 1
