import numpy as np
import pytest

from pylm import PylmError, PylmWarning, data, glm, lm, runif, set_seed
from pylm.boot import cross_validation, cv_glm
from pylm.boot.leaving_one_out import Deletions
from tests.support import assert_numbers, assert_prints, r, r_frame

ABSOLUTE = "function(y, p) mean(abs(y - p))"


def absolute(y, predicted):
    return np.mean(abs(y - predicted))


@pytest.mark.parametrize(
    ("formula", "needs_refits"),
    [
        ("mpg ~ poly(hp, 2) * factor(am) + offset(wt)", False),
        ("log(mpg) ~ scale(wt) + I(hp^2)", False),
        ("mpg ~ ns(hp, 3)", True),
        ("mpg ~ poly(hp, 2):wt", True),
        ("mpg ~ 0 + scale(wt)", True),
    ],
)
def test_leaving_one_out(formula, needs_refits):
    d = r_frame("d <- mtcars[1:20, ]")
    fit = glm(formula, data=d, weights="carb")
    r(f"fit <- glm({formula}, data = d, weights = carb)")
    assert (Deletions.of(fit) is None) == needs_refits
    assert_numbers(cv_glm(d, fit).delta, "boot::cv.glm(d, fit)$delta")
    if not needs_refits:
        assert_numbers(cv_glm(d, fit, absolute).delta, f"boot::cv.glm(d, fit, {ABSOLUTE})$delta")


@pytest.mark.parametrize(
    ("formula", "family", "frame"),
    [
        ("factor(low) ~ age + factor(race)", "binomial", "MASS::birthwt[1:188, ]"),
        ("cbind(ncases, ncontrols) ~ agegp", "binomial", "esoph"),
        ("breaks ~ wool + tension", "poisson", "warpbreaks[1:52, ]"),
    ],
)
def test_folds_are_those_of_r(formula, family, frame):
    d = r_frame(f"d <- {frame}")
    set_seed(3)
    found = cv_glm(d, glm(formula, family, d), absolute, 4)
    assert_prints(found, f"set.seed(3); boot::cv.glm(d, glm({formula}, {family}, d), {ABSOLUTE}, 4)[2:3]")
    assert_numbers(runif(1), "runif(1)")


@pytest.mark.filterwarnings("ignore:'K' has been set")
def test_the_number_of_folds_is_that_of_r():
    r("d <- data.frame(y = sin(1:21)); fit <- glm(y ~ 1, data = d)")
    counts = [cross_validation._folds(21, K)[0] for K in range(2, 22)]
    assert_numbers(counts, "sapply(2:21, function(K) boot::cv.glm(d, fit, K = K)$K)")


def test_a_summary_in_a_term_comes_from_the_rows_that_were_fitted():
    d = r_frame("d <- mtcars[1:20, ]")
    r("""held <- sapply(1:20, function(i) {
        m <- median(d$disp[-i])
        d$mpg[i] - predict(lm(mpg ~ I(disp > m), d[-i, ]), d[i, ])
    })""")
    assert_numbers(cv_glm(d, lm("mpg ~ I(disp > median(disp))", d)).delta[0], "mean(held^2)")


def test_only_the_rows_in_use_count():
    air = data("airquality").set_axis([7] * 153)
    weights = (air.Day % 5).to_numpy()
    fit = lm("Ozone ~ Wind", air, subset="Month > 5", weights=weights)
    r("d <- subset(airquality, Month > 5 & Day %% 5 > 0 & !is.na(Ozone))")
    r("fit <- glm(Ozone ~ Wind, data = d, weights = Day %% 5)")
    assert_numbers(cv_glm(air, fit).delta, "boot::cv.glm(d, fit)$delta")
    set_seed(1)
    assert_numbers(cv_glm(air, fit, K=3).delta, "set.seed(1); boot::cv.glm(d, fit, K = 3)$delta")


def test_a_row_that_the_others_cannot_predict_gives_no_number():
    cars = data("mtcars")
    with pytest.warns(PylmWarning):
        assert cv_glm(cars, lm("mpg ~ wt + I(1 * (carb == 8))", cars), absolute).delta.isna().all()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda d, fit: cv_glm(fit, d), "a frame in memory and then a fit"),
        (lambda d, fit: cv_glm(d, fit, 5), "Pass K by name"),
        (lambda d, fit: cv_glm(d, fit, K=1), "K must be from 2"),
        (lambda d, fit: cv_glm(d, fit, lambda y, p: y - p, 2), "one number"),
        (lambda d, fit: cv_glm(d.head(9), fit), "not what glmfit was fitted to"),
        (lambda d, fit: cv_glm(d.assign(wt=d.hp), fit), "not what glmfit was fitted to"),
        (lambda d, fit: cv_glm(d, lm("mpg ~ z", d, env={"z": d.wt.to_numpy()})), "z must be among"),
        (lambda d, fit: cv_glm(d, lm("mpg ~ factor(carb)", d)), "Without the rows at positions"),
    ],
)
def test_refusals(attempt, cause):
    cars = data("mtcars")
    with pytest.raises(PylmError, match=cause):
        attempt(cars, lm("mpg ~ wt", cars))
