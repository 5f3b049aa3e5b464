import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, confint, data, lm, summary
from pylm.emmeans import contrast, eff_size, emmeans, emtrends, pairs
from tests.emmeans.cases import CARS, assert_same, both_means
from tests.support import assert_prints, fit_both, r, r_frame, r_numbers

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

FAMILIES = {
    **{
        f'"{name}"': {"method": name}
        for name in ("trt.vs.ctrl", "trt.vs.ctrlk", "dunnett", "eff", "del.eff", "poly", "opoly", "helmert")
    },
    '"identity"': {"method": "identity"},
    '"consec", adjust = "none", reverse = TRUE': {"method": "consec", "adjust": "none", "reverse": True},
    '"mean_chg", adjust = "holm"': {"method": "mean_chg", "adjust": "holm"},
    '"trt.vs.ctrl", ref = c(1, 2)': {"method": "trt.vs.ctrl", "ref": [1, 2]},
    '"trt.vs.ctrl", ref = 3, reverse = TRUE': {"method": "trt.vs.ctrl", "ref": "c d", "reverse": True},
    '"trt.vs.ctrl", ref = 4, exclude = 1': {"method": "trt.vs.ctrl", "ref": "e/f", "exclude": "A-x"},
    '"trt.vs.ctrl", side = ">"': {"method": "trt.vs.ctrl", "side": ">"},
    '"pairwise", include = 2:4, name = "pair"': {"method": "pairwise", "include": [2, 3, 4], "name": "pair"},
    '"del.eff", wts = 1:4': {"method": "del.eff", "wts": [1, 2, 3, 4]},
    '"opoly", scores = c(1, 2, 4, 8), max.degree = 2': {
        "method": "opoly",
        "scores": [1, 2, 4, 8],
        "max_degree": 2,
    },
    '"nrmlz", family = "helmert"': {"method": "nrmlz", "family": "helmert"},
    'list("a - b" = c(1, -1, 0, 0), z = c(1, 1, -1, -1))': {
        "method": {"a - b": [1, -1, 0, 0], "z": [1, 1, -1, -1]}
    },
    "list(sum = c(1, 1, 0, 0))": {"method": {"sum": pd.Series({"b": 1, "A-x": 1})}},
    '"pairwise", ratios = FALSE': {"method": "pairwise", "ratios": False},
}


def test_families():
    means = both_means("log(mpg) ~ ch + am * wt", CARS, "~ ch | am")
    for code, arguments in FAMILIES.items():
        found = contrast(means, **arguments)
        r(f"k <- emmeans::contrast(e, {code})")
        assert_same(found, "k")
        assert_same(summary(found, type="response"), 'k, type = "response"')


def test_interactions_and_simple_effects():
    means = both_means("log(mpg) ~ c * am + vs", CARS, "~ c * am")
    for code, arguments in {
        'interaction = "pairwise"': {"interaction": "pairwise"},
        'interaction = c("poly", "consec"), type = "response"': {
            "interaction": ["poly", "consec"],
            "type": "response",
        },
        'interaction = c(am = "consec", c = "eff")': {"interaction": {"am": "consec", "c": "eff"}},
        '"pairwise", interaction = TRUE, by = "am"': {"method": "pairwise", "interaction": True, "by": "am"},
        '"consec", simple = "am"': {"method": "consec", "simple": "am"},
        '"eff", by = "c", infer = TRUE': {"by": "c", "infer": True},
    }.items():
        assert_same(contrast(means, **arguments), f"emmeans::contrast(e, {code})")


def test_a_family_in_specs():
    fit = fit_both("mpg ~ c * g", CARS)
    assert_prints(emmeans(fit, "trt.vs.ctrl ~ c | g", ref="6"), "E(trt.vs.ctrl ~ c | g, ref = 2)")


def test_a_contrast_that_the_model_makes_zero_has_no_test():
    fit = lm("breaks ~ wool + tension", data("warpbreaks"), contrasts={"tension": "contr.poly"})
    table = contrast(emmeans(fit, "~ wool * tension"), interaction="eff").table
    assert (table[["estimate", "SE"]] == 0).all(axis=None)
    assert table["p.value"].isna().all()


def test_polynomials_of_many_levels_are_whole_and_orthogonal():
    frame = {"g": np.repeat(np.arange(25), 2), "y": np.arange(50) // 2 == 0}
    first = contrast(emmeans(lm("y ~ factor(g)", frame), "g"), "poly")["estimate"]
    np.testing.assert_allclose(first, [-12, 92, -506, 1518, -1012, 19228], rtol=1e-9)


def test_dunnett_intervals_agree_with_the_tests():
    found = contrast(both_means("weight ~ feed", "chickwts", "~ feed"), "dunnett")
    limits = confint(found)
    np.testing.assert_allclose(found.test(limits["lower.CL"])["p.value"], 0.05, rtol=1e-9)
    expected = r_numbers('confint(emmeans::contrast(e, "dunnett"))$lower.CL')
    np.testing.assert_allclose(
        (limits["lower.CL"] - expected) / limits["SE"], 0, atol=1e-3
    )  # R's root is rough


@pytest.mark.parametrize(("method", "side"), [("dunnett", "="), ("consec", "="), ("dunnett", "<")])
def test_the_multivariate_t(method, side):
    means = both_means("weight ~ feed", "chickwts[1:48, ]", "~ feed")
    found = contrast(means, method, adjust="mvt", side=side)
    expected = r_numbers(f"""k <- emmeans::contrast(e, "{method}"); set.seed(1)
        sapply(S(k)$t.ratio, function(t) 1 - mvtnorm::pmvt(
            rep({"-abs(t)" if side == "=" else "t"}, 3), rep({"abs(t)" if side == "=" else "Inf"}, 3),
            df = 44, corr = cov2cor(vcov(k)), abseps = 1e-5, maxpts = 1e6))""")
    np.testing.assert_allclose(found["p.value"], expected, atol=5e-5)
    assert found.table.equals(contrast(means, method, adjust="mvt", side=side).table)


def test_the_multivariate_t_is_tukey_for_balanced_pairs():
    means = emmeans(lm("count ~ spray", r_frame("InsectSprays")), "spray")
    exact, found = (pairs(means, adjust=adjust, infer=True).table for adjust in ("tukey", "mvt"))
    np.testing.assert_allclose(found["p.value"], exact["p.value"], atol=1e-4)
    np.testing.assert_allclose(found["p.value"], exact["p.value"], rtol=0.01)
    np.testing.assert_allclose(found["lower.CL"], exact["lower.CL"], atol=1e-3)


def test_effect_sizes():
    means = both_means("log(mpg) ~ c * am + vs", CARS, "~ c | am")
    assert_same(eff_size(means, 0.15, 25), "emmeans::eff_size(e, 0.15, 25)")
    assert_same(
        eff_size(means, 2, np.inf, "dunnett", ref=2), 'emmeans::eff_size(e, 2, Inf, "dunnett", ref = 2)'
    )
    both = emmeans(fit_both("weight ~ group", "PlantGrowth"), "pairwise ~ group")
    assert_same(eff_size(both, 0.6, 27), "emmeans::eff_size(E(pairwise ~ group), 0.6, 27)")


@pytest.mark.parametrize(
    ("formula", "specs", "arguments", "code"),
    [
        ("log(mpg) ~ c * poly(wt, 2) + am + offset(wt / 10)", "~ c", {"var": "wt"}, '"wt"'),
        ("mpg ~ c * am", "~ c", {"var": "am"}, '"am"'),
        (
            "mpg ~ c * log(wt) + I(wt^2)",
            "~ c | wt",
            {"var": "log(wt)", "at": {"wt": [3, 2]}},
            '"log(wt)", at = list(wt = 3:2)',
        ),
        ("mpg ~ c * sqrt(hp)", "~ c", {"var": "hp", "delta_var": -5}, '"hp", delta.var = -5'),
        ("mpg ~ c * g * wt", "~ c * g", {"var": "wt"}, '"wt"'),
    ],
)
def test_trends(formula, specs, arguments, code):
    trends = emtrends(fit_both(formula, CARS), specs, **arguments)
    r(f"e <- suppressMessages(emmeans::emtrends(fit, {specs}, {code}))")
    assert_same(trends, "e")
    assert_same(pairs(trends), "pairs(e)")


def test_trends_with_their_pairs():
    both = emtrends(fit_both("mpg ~ c * wt", CARS), "pairwise ~ c", "wt")
    assert_prints(both, 'emmeans::emtrends(fit, pairwise ~ c, "wt")')
    assert both.emtrends.table.equals(both["emtrends"].table)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, e: contrast(e, "chain"), "'trt.vs.ctrl'"),
        (lambda fit, e: contrast(e, {"a": [1, -1]}), "3 numbers"),
        (lambda fit, e: contrast(e, {"a": {"5": 1}}), "Name one of cyl4"),
        (lambda fit, e: contrast(e, "dunnett", ref=0), "counted from 1"),
        (lambda fit, e: contrast(e, "dunnett", exclude=1), "ref must have"),
        (lambda fit, e: contrast(e, "poly", ref=1), "ref does not apply"),
        (lambda fit, e: contrast(e, interaction=["poly", "eff"]), "one for each of: cyl"),
        (lambda fit, e: contrast(e, simple="each"), "must name some of"),
        (lambda fit, e: e.contrasts, "No contrasts were asked for"),
        (lambda fit, e: emmeans(fit, "cyl", ref=1), "no argument 'ref'"),
        (lambda fit, e: eff_size(e, -1, 10), "sigma must be a positive"),
        (lambda fit, e: emtrends(fit, "cyl", "cyl"), "has no slope"),
        (lambda fit, e: emtrends(fit, "cyl", "wt * cyl"), "one predictor"),
        (lambda fit, e: emtrends(fit, "cyl", "wt", delta_var=0), "must rise or fall"),
        (lambda fit, e: emtrends(fit, "cyl", "log(wt)", at={"wt": [2, 3]}), "Add it to specs"),
        (lambda fit, e: emtrends(fit, "cyl", "wt", type="response"), "cannot be taken back"),
    ],
)
def test_bad_input(call, message):
    fit = lm("log(mpg) ~ factor(cyl) * wt", data("mtcars"))
    with pytest.raises(PylmError, match=message):
        call(fit, emmeans(fit, "cyl"))
