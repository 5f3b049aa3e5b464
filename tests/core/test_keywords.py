import numpy as np
import pytest

from pylm import PylmError, data, ks_test, lm, pnorm, summary

FIT = lm("dist ~ speed", data("cars"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: pnorm(1, 0, 1, "FALSE"),
        lambda: summary(FIT, correlation="FALSE"),
        lambda: summary(FIT, FIT),
        lambda: ks_test([1, 2, 3], "pnorm", exact="no", sd=2),
    ],
)
def test_a_switch_must_be_true_or_false(call):
    with pytest.raises(PylmError, match="must be True or False"):
        call()


def test_numpy_booleans_and_0_and_1_are_switches():
    assert pnorm(1, lower_tail=np.False_) == pnorm(1, lower_tail=0) == pnorm(1, lower_tail=False)
