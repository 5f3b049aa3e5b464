import re
import warnings

import pytest

from pylm import PylmError, PylmWarning, anova, car, data, drop1, lm, sandwich
from tests.paths import choose_sizes
from tests.support import MODELS, assert_numbers, assert_prints, fit_both, fit_model

pytestmark = pytest.mark.filterwarnings("ignore:These type III")

UNBALANCED = [
    ("conformity ~ fcategory * partner.status", "carData::Moore"),
    ("mpg ~ wt * log(hp) * factor(am)", "mtcars"),
    ("mpg ~ factor(cyl) / wt + hp:qsec", "mtcars"),
    ("mpg ~ 0 + factor(cyl) * factor(am)", "mtcars"),
]
ALIASED = [
    ("mpg ~ factor(cyl) * factor(gear) + wt", "mtcars"),
    ("yield ~ block + N * P * K", "npk"),
    ("mpg ~ 0 + factor(cyl) + factor(gear) + wt + I(2 * wt)", "mtcars"),
]


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("key", MODELS)
def test_models(key, type):
    found = car.Anova(fit_model(key), type=type, singular_ok=True)
    assert_numbers(
        found.table, f"car::Anova(fit, type = {type}, singular.ok = TRUE)", zero=1e-12 * (key == "aliased")
    )
    if key != "aliased":  # where R prints its rounding errors
        assert_prints(found, f"car::Anova(fit, type = {type})")


@pytest.mark.parametrize("type", ["II", "III"])
@pytest.mark.parametrize("model", UNBALANCED + ALIASED)
def test_interactions_and_empty_cells(model, type):
    found = car.Anova(fit_both(*model), type=type, singular_ok=True)
    assert_prints(found, f"car::Anova(fit, type = '{type}', singular.ok = TRUE)")


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("adjust", [True, "hc0", "hc1", "hc2", "hc4"])
@pytest.mark.parametrize("model", UNBALANCED[:2])
def test_white_adjust(model, adjust, type):
    found = car.Anova(fit_both(*model), type=type, white_adjust=adjust)
    assert_prints(
        found, f"car::Anova(fit, type = {type}, white.adjust = '{str(adjust).replace('True', 'hc3')}')"
    )


def test_covariance_and_error_model(capsys):
    larger, fit = fit_model("mixed", "larger"), fit_model("weights")
    for given in (sandwich.vcovHC, sandwich.vcovHC(fit), sandwich.vcovHC(fit).to_numpy()):
        assert_prints(car.Anova(fit, vcov_=given), "car::Anova(fit, vcov. = sandwich::vcovHC)")
    assert "Coefficient covariances computed by given\n" in capsys.readouterr().err
    assert_prints(car.Anova(fit, larger), "car::Anova(fit, larger)")


@pytest.mark.parametrize("test", ["Pillai", "Wilks", "Hotelling-Lawley", "Roy"])
@pytest.mark.parametrize("type", [2, 3])
def test_several_responses(type, test):
    fit = fit_both("cbind(mpg, hp, qsec) ~ wt * factor(cyl)", "mtcars")
    found = car.Anova(fit, type=type, test_statistic=test)
    assert_prints(found, f"car::Anova(fit, type = {type}, test.statistic = '{test}')")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("formula", "contrasts", "names"),
    [
        ("mpg ~ cyl * am", {}, "cyl, am"),
        ("mpg ~ cyl * am", {"cyl": "contr.sum", "am": "contr.SAS"}, "am"),
        ("mpg ~ wt * am + cyl", {}, "am"),
        ("mpg ~ am / cyl", {}, "cyl"),
        ("mpg ~ cyl + am + wt * hp", {}, None),
        ("mpg ~ am / wt", {}, None),
        ("mpg ~ cyl * am", {"cyl": [[1, 0], [0, 1], [-1, -1]], "am": "contr.helmert"}, None),
    ],
)
def test_type_iii_warns_where_the_reference_level_matters(formula, contrasts, names):
    fit = lm(formula, data("mtcars").astype({"cyl": str, "am": str}), contrasts=contrasts)
    car.Anova(fit)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        car.Anova(fit, type=3)
    assert [re.search(r"reference level of (.*?)\.", str(own.message))[1] for own in caught] == [
        names
    ] * bool(names)


@pytest.mark.parametrize("type", [2, 3])
@pytest.mark.parametrize("model", UNBALANCED + ALIASED)
def test_large_terms_are_tested_by_refitting(model, type, monkeypatch):
    choose_sizes(monkeypatch, fewest_refitted_columns=1)
    found = car.Anova(fit_both(*model), type=type, singular_ok=True)
    assert_prints(found, f"car::Anova(fit, type = {type}, singular.ok = TRUE)")


def test_intercept_alone():
    with pytest.warns(PylmWarning, match="Type III test substituted"):
        assert_prints(car.Anova(fit_both("mpg ~ 1", "mtcars")), "car::Anova(fit)")


def test_ill_conditioned_model_keeps_its_digits():
    raw, scaled = (
        lm(f"dist ~ {call}", data("cars")) for call in ("poly(speed + 300, 3, raw = TRUE)", "poly(speed, 3)")
    )
    assert car.Anova(raw)["Sum Sq"].iloc[0] == pytest.approx(anova(scaled)["Sum Sq"].iloc[0], rel=1e-9)


def test_tiny_units_are_not_a_perfect_fit():
    fit = lm("I(mpg * 1e-9) ~ wt + hp", data("mtcars"))
    assert car.Anova(fit)["F value"]["wt"] == pytest.approx(drop1(fit, test="F")["F value"]["wt"])


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("mpg ~ wt", {"type": 1}, "use anova"),
        ("mpg ~ 0", {}, "no coefficients"),
        ("wt ~ I(3 * wt)", {}, "sum of squares is 0"),
        ("mpg ~ factor(seq_along(wt))", {}, "no residual degrees"),
        ("mpg ~ wt + I(2 * wt)", {"type": 3}, "singular_ok=True"),
        ("mpg ~ wt + I(2 * wt)", {"white_adjust": True}, "aliased"),
        ("mpg ~ wt", {"white_adjust": "hc9"}, "should be one of"),
        ("mpg ~ wt", {"white_adjust": True, "vcov_": sandwich.vcovHC}, "only one"),
        ("mpg ~ wt", {"vcov_": [[1.0]]}, "is for 1 coefficients"),
        ("mpg ~ factor(cyl)", {"vcov_": [[1, 1, 1]] * 3}, "singular"),
        ("mpg ~ wt", {"test_statistic": "Roy"}, "one response"),
        ("cbind(mpg, hp) ~ wt", {"white_adjust": True}, "more than one response"),
    ],
)
def test_refusals(formula, options, cause):
    with pytest.raises(PylmError, match=cause):
        car.Anova(lm(formula, data("mtcars")), **options)
