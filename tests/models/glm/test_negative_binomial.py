import re

import numpy as np
import pytest

import pylm
from pylm import PylmWarning, anova, glm, mass, summary, update
from tests.paths import PATHS, routed
from tests.support import assert_numbers, assert_prints, printed, r, r_frame, r_printed


def rounded(text):
    """R's theta is right to about six digits, and its Call line shows ten."""
    return re.sub(r"(init.theta = \d+\.\d{3})\d*", r"\1", text.replace("MASS::", ""))


@pytest.mark.parametrize("path", PATHS[:3])
def test_estimates(path, tmp_path, monkeypatch):
    d = r_frame("d <- transform(MASS::quine, w = seq(146) %% 3, t = seq(146) %% 4 + 1)")
    formula = "Days ~ Eth + Age + offset(log(t))"
    fit = mass.glm_nb(formula, routed(path, d, tmp_path, monkeypatch), "w")
    r(f"fit <- MASS::glm.nb({formula}, d, w, epsilon = 1e-13, maxit = 99)")
    assert_numbers(summary(fit).coefficients, "coef(summary(fit))", 1e-5)
    found = [fit.theta, fit.SE_theta, fit.twologlik, fit.null_deviance, pylm.AIC(fit)]
    assert_numbers(found, "with(fit, c(theta, SE.theta, twologlik, null.deviance, aic))", 1e-5)


@pytest.mark.parametrize("link", [None, "sqrt"])
def test_printouts(link):
    d = r_frame("d <- MASS::quine")
    fit = mass.glm_nb("Days ~ Eth + Age", d, link=link)
    r(f"glm.nb <- MASS::glm.nb; fit <- glm.nb(Days ~ Eth + Age, d{', link = sqrt' if link else ''})")
    assert rounded(printed(fit)) == rounded(r_printed("fit"))
    assert (
        rounded(printed(summary(fit, digits=3))).splitlines()[-16:]
        == list(r("capture.output(print(summary(fit), digits = 3))"))[-16:]
    )
    assert_numbers(pylm.rstudent(fit), "rstudent(fit)", 1e-3)
    assert_numbers(pylm.extractAIC(fit), "extractAIC(fit)")
    if link is None:
        assert rounded(printed(summary(fit))) == rounded(r_printed("summary(fit)"))
        assert_prints(anova(fit, update(fit, ". ~ Eth")), "anova(fit, update(fit, . ~ Eth))")
        with pytest.warns(PylmWarning, match="without re-estimating"):
            assert_prints(anova(fit), "suppressWarnings(anova(fit))")


def test_a_known_theta():
    d = r_frame("d <- MASS::quine")
    r("negative.binomial <- MASS::negative.binomial; fit <- glm(Days ~ Age, negative.binomial(2), d)")
    fit = glm("Days ~ Age", mass.negative_binomial(2), d)
    assert_prints(summary(fit), "summary(fit)")
    assert_numbers(pylm.extractAIC(fit), "extractAIC(fit)")


def test_an_infinite_theta_is_the_poisson_fit():
    d = pylm.data("mtcars")
    with pytest.warns(PylmWarning, match="theta is infinite"):
        fit = mass.glm_nb("carb ~ hp", d)
    poisson = glm("carb ~ hp", pylm.poisson, d)
    assert fit.theta == np.inf
    assert "Theta:  Inf" in str(summary(fit))
    assert fit.twologlik == pytest.approx(2 * pylm.logLik(poisson))
    np.testing.assert_allclose(summary(fit).coefficients, summary(poisson).coefficients, rtol=1e-7)
