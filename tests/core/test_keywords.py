import numpy as np
import pytest

import pylm
from pylm import PylmError, broom, data, emmeans, ks_test, leaps, lm, pnorm, sandwich, summary

FIT = lm("dist ~ speed", data("cars"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: pnorm(1, 0, 1, "FALSE"),
        lambda: summary(FIT, correlation="FALSE"),
        lambda: summary(FIT, FIT),
        lambda: ks_test([1, 2, 3], "pnorm", exact="no", sd=2),
        lambda: pylm.predict(FIT, se_fit="FALSE"),
        lambda: pylm.predict(pylm.glm("dist ~ speed", data=data("cars")), None, "response", "FALSE"),
        lambda: pylm.coef(FIT, complete="FALSE"),
        lambda: pylm.stargazer(FIT, ci="FALSE"),
        lambda: broom.tidy(FIT, exponentiate="FALSE"),
        lambda: broom.augment(FIT, se_fit="FALSE"),
        lambda: sandwich.sandwich(FIT, adjust="FALSE"),
        lambda: emmeans.emmeans(FIT, "pairwise ~ speed", at={"speed": [5, 9]}, reverse="FALSE"),
        lambda: leaps.regsubsets("mpg ~ wt + hp", data("mtcars"), intercept="FALSE"),
        lambda: summary(leaps.regsubsets("mpg ~ wt + hp", data("mtcars")), all_best="FALSE"),
    ],
)
def test_a_switch_must_be_true_or_false(call):
    with pytest.raises(PylmError, match="must be True or False"):
        call()


def test_numpy_booleans_and_0_and_1_are_switches():
    assert pnorm(1, lower_tail=np.False_) == pnorm(1, lower_tail=0) == pnorm(1, lower_tail=False)


def test_self_is_not_offered_as_an_argument():
    with pytest.raises(PylmError, match="It takes all_best"):
        summary(leaps.regsubsets("mpg ~ wt + hp", data("mtcars")), colour=1)
