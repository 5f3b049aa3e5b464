"""Marginal means of models other than least squares, and with other covariances."""

import numpy as np
import pytest

import pylm
from pylm import PylmError, aov, estimatr, glm, lm, mass, sandwich, summary
from pylm.emmeans import emmeans, pairs, regrid
from tests.emmeans.cases import CARS, assert_same
from tests.support import fit_both, r, r_frame

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

BREAKS = "d <- transform(warpbreaks, y = breaks, x = 1 + 1:54 / 54)[-(1:3), ]; d"


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("cbind(y, 100 - y)", "binomial", "logit"),
        ("cbind(y, 100 - y)", "quasibinomial", "probit"),
        ("y", "poisson", "log"),
        ("y", "quasipoisson", "sqrt"),
        ("y", "poisson", "identity"),
        ("y", "Gamma", "inverse"),
        ("y", "inverse.gaussian", "log"),
        ("log(y)", "gaussian", "identity"),
    ],
)
def test_glm(response, family, link):
    formula = f"{response} ~ wool + tension"
    fit = glm(formula, getattr(pylm, family.replace(".", "_"))(link), r_frame(BREAKS))
    r(f'fit <- glm({formula}, {family}("{link}"), d); e <- E("tension")')
    means = emmeans(fit, "tension")
    for type in ("link", "response"):
        assert_same(summary(means, True, type=type), f'e, TRUE, type = "{type}"', 1e-7)
        assert_same(pairs(means, infer=True, type=type), f'pairs(e), TRUE, type = "{type}"', 1e-7)
    assert_same(regrid(means), "emmeans::regrid(e)", 1e-7)


def test_offsets_and_other_options_of_a_glm():
    fit = glm("y ~ wool + tension + offset(log(x))", "poisson", r_frame(BREAKS))
    r("fit <- glm(y ~ wool + tension + offset(log(x)), poisson, d)")
    for code, options in {
        'type = "response"': {"type": "response"},
        'type = "response", offset = 0': {"type": "response", "offset": 0},
        'type = "response", side = "<"': {"type": "response", "side": "<"},
        'infer = TRUE, adjust = "scheffe"': {"infer": True, "adjust": "scheffe"},
        "df = 10": {"df": 10},
    }.items():
        assert_same(emmeans(fit, "tension", **options), f'E("tension", {code})', 1e-7)


def test_negative_binomial():
    fit = mass.glm_nb("y ~ wool + tension", r_frame(BREAKS))
    r("fit <- MASS::glm.nb(y ~ wool + tension, d)")
    assert_same(emmeans(fit, "tension", type="response"), 'E("tension", type = "response")', 1e-6)


def test_a_link_and_a_transformation_are_both_undone():
    means = emmeans(glm("sqrt(y) ~ tension", pylm.Gamma("log"), r_frame(BREAKS)), "tension")
    r('fit <- glm(sqrt(y) ~ tension, Gamma("log"), d)')
    for type in ("response", "unlink"):
        assert_same(summary(means, type=type), f'E("tension", type = "{type}")', 1e-7)
    responses = summary(means, type="response")["response"]
    assert pairs(means, type="response")["ratio"][0] == pytest.approx(responses[0] / responses[1])


@pytest.mark.parametrize("response", ["y > 20", "factor(y > 20)", "ifelse(y > 20, 1, 0)"])
def test_a_binomial_response_is_never_a_transformation(response):
    frame = r_frame(BREAKS)
    means = emmeans(glm(f"{response} ~ wool", "binomial", frame), "wool", type="response")
    np.testing.assert_allclose(means["prob"], (frame.y > 20).groupby(frame.wool, observed=True).mean(), 1e-7)


@pytest.mark.parametrize("specs", ["~ c", "~ c * am * wt"])
def test_another_covariance(specs):
    fit = fit_both("mpg ~ c + am + wt + I(2 * wt)", CARS)
    r(f"e <- E({specs}, vcov. = sandwich::vcovHC, at = list(wt = 2:3))")
    for given in (sandwich.vcovHC, sandwich.vcovHC(fit).iloc[::-1, ::-1]):
        means = emmeans(fit, specs, vcov_=given, at={"wt": [2, 3]})
        assert_same(means, "e")
    assert_same(pairs(means), "pairs(e)")


def test_a_robust_fit_brings_its_covariance():
    fit = estimatr.lm_robust("mpg ~ c + wt", r_frame(f"d <- {CARS}; d"))
    r("fit <- lm(mpg ~ c + wt, d)")
    assert_same(pairs(emmeans(fit, "c")), 'pairs(E("c", vcov. = sandwich::vcovHC(fit, "HC2")))')


@pytest.mark.parametrize("se_type", ["CR2", "stata"])
def test_a_clustered_fit_brings_its_degrees_of_freedom(se_type):
    fit = estimatr.lm_robust(
        "weight ~ Diet + Time", r_frame("ChickWeight"), clusters="Chick", se_type=se_type
    )
    found = pairs(emmeans(fit, "Diet"), reverse=True, infer=True, adjust="none").table.iloc[[0, 1, 3]]
    expected = summary(fit).coefficients.iloc[1:4]
    columns = ["estimate", "SE", "t.ratio", "p.value", "lower.CL", "upper.CL", "df"]
    np.testing.assert_allclose(found[columns], expected, rtol=1e-8)


def test_a_robust_error_of_zero_is_no_error():
    fit = lm("y ~ g", {"y": [1.3, 2, 4, 7], "g": list("abbb")})
    assert emmeans(fit, "g", vcov_=sandwich.vcovHC(fit, type="HC0"))["SE"].isna().tolist() == [True, False]


def test_error_strata_are_refused():
    with pytest.raises(PylmError, match="Error"):
        emmeans(aov("yield ~ N + Error(block)", r_frame("npk")), "N")
