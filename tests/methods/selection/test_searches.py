import numpy as np
import pandas as pd
import pytest

from pylm import (
    Gamma,
    PylmError,
    PylmWarning,
    RVector,
    add1,
    data,
    drop1,
    extractAIC,
    glm,
    lm,
    mass,
    step,
    update,
)
from pylm.methods.selection import squares
from pylm.methods.selection.submodels import Reduction
from tests.paths import choose_sizes
from tests.support import assert_numbers, assert_prints, r, r_frame

GLMS = {
    "binomial": ("low ~ age + factor(race) + smoke", "MASS::birthwt", "~ . + lwt + age:smoke + I(-age)"),
    "poisson": ("carb ~ wt * factor(am)", "mtcars", "~ . + hp"),
    "quasibinomial": ("cbind(ncases, ncontrols) ~ agegp + tobgp", "esoph", "~ . + alcgp"),
    "gaussian": ("mpg ~ wt + drat + I(2 * wt)", "mtcars", "~ . + hp + factor(cyl)"),
    "Gamma": ("mpg ~ wt + drat", "mtcars", "~ . + hp + qsec"),
}


def both(family):
    formula, frame, scope = GLMS[family]
    d = r_frame(f"d <- {frame}")
    r(f"fit <- glm({formula}, {family}, d)")
    return glm(formula, family, d), scope


@pytest.mark.filterwarnings("ignore:F test assumes")
@pytest.mark.parametrize("family", GLMS)
def test_single_terms_of_a_glm(family):
    fit, scope = both(family)
    for test, scale, k in [("none", 0, 3), ("LRT", 0, 2), ("Chisq", 2, 2), ("Rao", 0, 2), ("F", 0, 2)]:
        options, code = {"scale": scale, "test": test, "k": k}, f"scale = {scale}, test = '{test}', k = {k}"
        assert_prints(drop1(fit, **options), f"drop1(fit, {code})")
        assert_prints(add1(fit, scope, **options), f"add1(fit, {scope}, {code})")
    assert_numbers(drop1(fit, "~ .").table, "drop1(fit, ~ .)", rtol=1e-7)


@pytest.mark.parametrize("family", [family for family in GLMS if "quasi" not in family])
def test_steps_of_a_glm(family):
    fit, scope = both(family)
    assert_prints(lambda: step(fit, scope, test="LRT").anova, f"step(fit, {scope}, test = 'LRT')$anova")
    assert_prints(lambda: mass.stepAIC(fit, scope).anova, f"MASS::stepAIC(fit, {scope})$anova")


def test_score_tests_with_an_offset_are_those_of_anova():
    r("small <- glm(carb ~ wt + offset(log(gear)), poisson, mtcars); large <- update(small, ~ . + hp)")
    small = glm("carb ~ wt + offset(log(gear))", "poisson", data("mtcars"))
    for table in add1(small, "hp", test="Rao"), drop1(update(small, "~ . + hp"), "hp", test="Rao"):
        assert_numbers(table["Rao score"], "anova(small, large, test = 'Rao')$Rao", rtol=1e-7)


def test_a_negative_binomial_keeps_its_theta_except_in_stepAIC():
    d = r_frame("d <- MASS::quine")
    fit = mass.glm_nb("Days ~ Sex + Age + Lrn", d)
    r("fit <- MASS::glm.nb(Days ~ Sex + Age + Lrn, d); glm.nb <- MASS::glm.nb")
    assert_prints(drop1(fit, test="LRT"), "drop1(fit, test = 'LRT')")
    assert_prints(add1(fit, "~ . + Eth", test="LRT"), "add1(fit, ~ . + Eth, test = 'LRT')")
    for own, code in ((step, "step"), (mass.stepAIC, "MASS::stepAIC")):
        assert_prints(
            lambda own=own: own(fit, "~ . + Eth").anova.table.AIC.pipe(RVector),
            f"setNames({code}(fit, ~ . + Eth)$anova$AIC, 1:3)",
        )


def test_a_move_that_the_refit_does_not_confirm_is_the_last():
    d = r_frame("""set.seed(4); d <- data.frame(a = rnorm(12), b = rnorm(12), c = rnorm(12))
        d$y <- rgamma(12, 2, 2 / exp(0.3 * d$a)); d""")
    chosen = step(glm("y ~ a + b + c", Gamma("log"), d), trace=0)
    r("chosen <- step(glm(y ~ a + b + c, Gamma('log'), d), trace = 0)")
    assert_prints(chosen, "chosen")
    *earlier, last = chosen.anova.table.AIC
    assert_numbers(earlier, "chosen$anova$AIC")  # R does not list the move that led to its model
    assert extractAIC(chosen).AIC == last > earlier[-1]


def test_rows_and_starting_values():
    d = r_frame("d <- airquality")
    fit = glm("Ozone ~ Wind + Day", "quasipoisson", d, start=[4, 0, 0])
    r("fit <- glm(Ozone ~ Wind + Day, quasipoisson, na.omit(d))")
    with pytest.warns(PylmWarning, match="111/116 rows"):
        found = add1(fit, "~ . + Solar.R", test="F")
    assert_numbers(found.table, "add1(fit, ~ . + Solar.R, test = 'F')", rtol=1e-7)
    with pytest.raises(PylmError, match="AIC is not defined"):
        step(fit)
    started = glm("am ~ wt + drat + disp", "binomial", data("mtcars"), start=np.zeros(4))
    assert step(started, trace=0, k=6).rank < 4


def test_a_factor_of_very_many_levels_is_scored_by_refits(monkeypatch):
    random = np.random.default_rng(1)
    d = {name: random.normal(size=1000) for name in "xzy"} | {
        "g": np.arange(1000) % 200,
        "h": np.arange(1000) % 2,
    }
    d["y"] += d["x"] + np.sin(d["g"])
    small, large = lm("y ~ z", d), lm("y ~ x + z + h + factor(g)", d)

    def results():
        return [
            drop1(large, test="F").table,
            add1(small, "~ . + x + factor(g)", test="Chisq").table,
            step(small, large, trace=0).anova.table,
        ]

    wanted = results()
    choose_sizes(monkeypatch, most_reduced_columns=100)
    recoded = drop1(lm("y ~ 0 + factor(h) + factor(g)", d))
    assert recoded["Df"].tolist()[1:] == [1, 198]
    made = []
    monkeypatch.setattr(squares, "Reduction", lambda fit: made.append(fit.data.n_columns) or Reduction(fit))
    for found, table in zip(results(), wanted, strict=True):
        pd.testing.assert_frame_equal(found, table, rtol=1e-8)
    assert max(made) < 100
