import numpy as np
import pytest

from pylm import PylmError, PylmWarning, binomial, confint, data, glm
from tests.models.glm.generated import FAMILIES, fit_both, generated
from tests.support import assert_numbers, r, r_numbers

RISE = """function(fit, column, value) {
    X <- model.matrix(fit)[, !is.na(coef(fit))]
    held <- X[, column] * value + if (is.null(fit$offset)) 0 else fit$offset
    other <- glm.fit(X[, -column, drop = FALSE], fit$y, fit$prior.weights, offset = held, family = fit$family,
        etastart = fit$linear.predictors, control = list(epsilon = 1e-13, maxit = 200))
    (other$deviance - fit$deviance) / summary(fit)$dispersion
}"""


def rises(limits, column):
    r(f"rise <- {RISE}")
    return [r_numbers(f"suppressWarnings(rise(fit, {column}, {value!r}))")[0] for value in limits.tolist()]


@pytest.mark.parametrize("seed", range(len(FAMILIES)))
def test_r_finds_the_cut_off_at_each_limit(seed):
    model, arguments = generated(seed)
    limits = confint(fit_both(*model, **arguments), "x", level=0.9)
    np.testing.assert_allclose(rises(limits.iloc[0], 2), r_numbers("qchisq(0.9, 1)")[0], rtol=1e-5)
    assert_numbers(limits.iloc[0], "suppressMessages(confint(fit, 'x', 0.9))", rtol=5e-3)


def test_limits_that_r_misses():
    limits = confint(fit_both("vs ~ mpg", 'binomial("cauchit")', "mtcars"))
    assert np.isnan(r_numbers("suppressMessages(confint(fit))").to_numpy()).any()
    np.testing.assert_allclose(rises(limits.iloc[0], 1), 3.841459, rtol=1e-5)


def test_aliased_and_lone_coefficients():
    limits = confint(fit_both("am ~ wt + I(2 * wt)", "binomial", "mtcars"))
    assert limits.isna().sum(axis=1).tolist() == [0, 0, 2]
    assert_numbers(
        confint(fit_both("am ~ 1", "binomial", "mtcars")).iloc[0], "suppressMessages(confint(fit))", 1e-3
    )


def test_an_unfinished_fit_has_no_profile():
    with pytest.warns(PylmWarning, match="did not converge"):
        fit = glm("am ~ wt", binomial, data("mtcars"), maxit=2)
    with pytest.raises(PylmError, match="did not reach"):
        confint(fit)


def test_too_many_profiles_are_refused():
    levels = np.arange(4200) % 2100
    fit = glm("y ~ factor(g)", "poisson", {"g": levels, "y": 1 + np.arange(4200) % 11})
    with pytest.raises(PylmError, match="parm="):
        confint(fit)
    np.testing.assert_allclose(confint(fit, 0), confint(glm("y ~ 1", "poisson", {"y": [1, 11]})), rtol=1e-6)
