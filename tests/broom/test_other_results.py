"""Results of glm, the classical tests and the other packages. Each case is Python and R, side by side."""

import numpy as np
import pytest

import pylm
from pylm import PylmError, broom, car, data, emmeans, estimatr, glm, leaps, lm, lmtest, mass
from pylm.broom import augment, glance, tidy
from tests.broom.contract import assert_contract
from tests.support import assert_numbers, r

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
SETUP = """
d <- mtcars; air <- airquality; small <- glm(am ~ wt, binomial, d); logit <- glm(am ~ wt + hp, binomial, d)
quasi <- glm(Ozone ~ Wind + I(2 * Wind), quasipoisson, air, weights = Day, na.action = na.exclude)
nb <- MASS::glm.nb(breaks ~ wool, warpbreaks); line <- lm(mpg ~ wt + hp, d)
robust <- estimatr::lm_robust(mpg ~ wt + hp, d, clusters = carb, alpha = 0.1)
cells <- lm(breaks ~ wool * tension, warpbreaks); means <- emmeans::emmeans(cells, ~ tension | wool)
for (name in c("emmeans", "emtrends", "contrast", "test")) assign(name, getExportedValue("emmeans", name))
"""
GLM = [
    ("tidy(logit, exponentiate=True)", "tidy(logit, exponentiate = TRUE)"),
    ("tidy(summary(logit))", "tidy(logit)"),
    *((f"{verb}({fit})",) * 2 for verb in ("tidy", "glance") for fit in ("logit", "quasi", "nb")),
    ("augment(logit)",) * 2,
    # Under na.exclude, broom puts a glm's leverages and sigmas in the wrong rows.
    (
        "augment(quasi, air)",
        "augment(quasi, air) |> within({.hat <- hatvalues(quasi); .sigma <- influence(quasi)$sigma})",
    ),
    ("augment(glm('carb ~ wt', poisson, d, 'gear'))", "augment(glm(carb ~ wt, poisson, d, gear))"),
    (
        "augment(logit, d, None, 'response', 'pearson', True)",
        "augment(logit, d, NULL, 'response', 'pearson', TRUE)",
    ),
    ("augment(logit, newdata=d[:3], se_fit=True)", "augment(logit, newdata = d[1:3, ], se_fit = TRUE)"),
    *((f"tidy(anova({given}))",) * 2 for given in ("logit", "quasi", "small, logit", "logit, test='Rao'")),
    ("tidy(drop1(logit, test='Rao'))",) * 2,
    ("tidy(car.Anova(logit))", "tidy(car::Anova(logit))"),
    ("tidy(car.Anova(logit, test_statistic='F'))", "tidy(car::Anova(logit, test.statistic = 'F'))"),
    ("tidy(lmtest.lrtest(small, logit))", "tidy(lmtest::lrtest(small, logit))"),
]
TESTS = [
    *((f"{name}_test('mpg ~ am', data=d)", f"{name}.test(mpg ~ am, d)") for name in ("t", "var", "wilcox")),
    *(
        (f"{name}_test('mpg ~ cyl', data=d)", f"{name}.test(mpg ~ cyl, d)")
        for name in ("oneway", "kruskal", "bartlett", "fligner")
    ),
    ("t_test(d.mpg)", "t.test(d$mpg)"),
    ("t_test(d.mpg, d.wt, paired=True)", "t.test(d$mpg, d$wt, paired = TRUE)"),
    ("cor_test(d.mpg, d.wt)", "cor.test(d$mpg, d$wt)"),
    ("cor_test(d.mpg, d.wt, method='spearman')", "cor.test(d$mpg, d$wt, method = 'spearman')"),
    ("ks_test(d.drat, d.wt)", "ks.test(d$drat, d$wt)"),
    *((f"{name}_test(d.am, d.vs)", f"{name}.test(d$am, d$vs)") for name in ("chisq", "mcnemar")),
    ("fisher_test(d.cyl, d.vs)", "fisher.test(d$cyl, d$vs)"),
    ("prop_test([3, 9], [20, 20])", "prop.test(c(3, 9), c(20, 20))"),
    ("prop_test([3, 9, 4], [20, 20, 20])", "prop.test(c(3, 9, 4), c(20, 20, 20))"),
    ("binom_test(3, 10)", "binom.test(3, 10)"),
]
OTHERS = [
    ("tidy(pairwise_t_test(air.Wind, air.Month))", "tidy(pairwise.t.test(air$Wind, air$Month))"),
    ("tidy(pairwise_wilcox_test(d.mpg, d.carb))", "tidy(pairwise.wilcox.test(d$mpg, d$carb))"),
    ("tidy(robust)",) * 2,
    ("tidy(summary(robust), True, 0.8)", "tidy(robust, TRUE, 0.8)"),
    ("tidy(robust, conf_int=False)", "tidy(robust, conf.int = FALSE)"),
    # R's df.residual is the first coefficient's, which its p-value does not use.
    ("glance(robust)", "glance(robust) |> within(df.residual <- robust$fstatistic[[3]])"),
    ("glance(estimatr.lm_robust('mpg ~ wt', d))", "glance(estimatr::lm_robust(mpg ~ wt, d))"),
    (
        "tidy(aov('mpg ~ wt + am + Error(factor(cyl) / factor(vs))', d))",
        "tidy(aov(mpg ~ wt + am + Error(factor(cyl) / factor(vs)), d))",
    ),
    ("tidy(leaps.regsubsets('mpg ~ .', d, nbest=2))", "tidy(leaps::regsubsets(mpg ~ ., d, nbest = 2))"),
    ("set_seed(1) or tidy(car.dwt(line, 2))", "tidy({set.seed(1); car::dwt(line, 2)})"),
]
MEANS = [
    *(
        (f"tidy({own})",) * 2
        for own in ("means", "summary(means)", "test(means, null=3)", "pairs(means, adjust='none')")
    ),
    ("tidy(means, True, 0.8)", "tidy(means, TRUE, 0.8)"),
    ("tidy(pairs(means), True, adjust='sidak')", "tidy(pairs(means), TRUE, adjust = 'sidak')"),
    ("tidy(contrast(means, 'poly'))",) * 2,
    (
        "tidy(pairs(emmeans(cells, '~ tension * wool'), adjust='holm'))",
        "tidy(pairs(emmeans(cells, ~ tension * wool), adjust = 'holm'))",
    ),
    ("tidy(pairs(emmeans(cells, 'wool', by='tension')))",) * 2,
    (
        "tidy(emmeans(nb, 'wool', type='response'), True)",
        "tidy(emmeans(nb, 'wool', type = 'response'), TRUE)",
    ),
    # broom's null.value is 0 for a ratio too.
    (
        "tidy(pairs(emmeans(nb, 'wool', type='response')))",
        "tidy(pairs(emmeans(nb, 'wool', type = 'response'))) |> within(null.value <- 1)",
    ),
    ("tidy(emtrends(line, 'hp', var='wt'))",) * 2,
]
CASES = [
    *GLM,
    *OTHERS,
    *MEANS,
    *((f"{verb}({a})", f"{verb}({b})") for a, b in TESTS for verb in ("tidy", "glance")),
]


@pytest.fixture(scope="module")
def names():
    r(SETUP)
    cells = lm("breaks ~ wool * tension", data("warpbreaks"))
    d, air = data("mtcars"), data("airquality")
    packages = {own.__name__.removeprefix("pylm."): own for own in (car, estimatr, leaps, lmtest)}
    return {**vars(pylm), **vars(broom), **vars(emmeans), **packages} | {
        "cells": cells,
        "means": emmeans.emmeans(cells, "~ tension | wool"),
        "d": d,
        "air": air,
        "small": glm("am ~ wt", "binomial", d),
        "logit": glm("am ~ wt + hp", "binomial", d),
        "quasi": glm("Ozone ~ Wind + I(2 * Wind)", "quasipoisson", air, "Day", na_action="na.exclude"),
        "nb": mass.glm_nb("breaks ~ wool", data("warpbreaks")),
        "line": lm("mpg ~ wt + hp", d),
        "robust": estimatr.lm_robust("mpg ~ wt + hp", d, clusters="carb", alpha=0.1),
    }


@pytest.mark.parametrize(("python", "code"), CASES, ids=[python for python, _ in CASES])
def test_rs_columns_and_numbers(python, code, names):
    assert_contract(eval(python, names), code)


def test_the_intervals_of_a_glm_are_by_profile(names):
    found = tidy(names["logit"], True, 0.9, exponentiate=True)[["conf.low", "conf.high"]]
    np.testing.assert_array_equal(found, np.exp(names["logit"].confint(level=0.9)))


def test_joint_tests(names):
    found = tidy(emmeans.joint_tests(names["cells"]))
    rounded = found.round({"statistic": 3})  # as R keeps it
    assert_contract(rounded.drop(columns="p.value"), "tidy(emmeans::joint_tests(cells))[-5]")


def test_what_broom_has_no_method_for(names):
    larger = mass.glm_nb("breaks ~ wool + tension", data("warpbreaks"))
    r("larger <- update(nb, . ~ . + tension); test <- lmtest::lrtest(nb, larger)")
    found = tidy(pylm.anova(names["nb"], larger))[["logLik", "statistic"]]
    assert_numbers(found.to_numpy(), "cbind(test$LogLik, test$Chisq)")
    assert_numbers(
        glance(pylm.anova(names["small"], names["logit"])).iloc[0].to_numpy(), "c(deviance(logit), 29)"
    )
    found = augment(names["robust"], names["d"], se_fit=True)[[".fitted", ".se.fit", ".resid"]]
    r("p <- predict(robust, d, se.fit = TRUE)")
    assert_numbers(found.to_numpy(), "unname(cbind(p$fit, p$se.fit, d$mpg - p$fit))")
    assert glance(pylm.pairwise_t_test(names["d"].mpg, names["d"].cyl))["n.tests"].item() == 3


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        ("line", {"type_predict": "response"}, "no argument 'type_predict'"),
        ("logit", {"type_predict": "terms"}, "'link', 'response'"),
        ("logit", {"interval": "prediction"}, "no prediction interval"),
    ],
)
def test_bad_input(fit, options, message, names):
    with pytest.raises(PylmError, match=message):
        augment(names[fit], **options)
