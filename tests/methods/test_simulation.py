import pytest

import pylm
from pylm import PylmError, PylmWarning, simulate
from tests.support import MODELS, assert_numbers, fit_both, fit_model


@pytest.mark.filterwarnings("ignore:NAs produced")
@pytest.mark.parametrize("key", MODELS)
def test_draws_are_those_of_r(key):
    assert_numbers(simulate(fit_model(key), 3, seed=7), "simulate(fit, 3, seed = 7)")


def test_weights_stay_with_their_rows_under_na_exclude():
    fit = fit_both("Ozone ~ Wind", "airquality[1:20, ]", weights="Temp", na_action="na.exclude")
    wanted = "set.seed(1); fitted(fit) + rnorm(20) * sigma(fit) / sqrt(d$Temp)"
    assert_numbers(simulate(fit, seed=1)["sim_1"], wanted)


def test_without_a_seed_the_draws_continue_from_set_seed():
    fit = fit_model("plain")
    pylm.set_seed(4)
    first = simulate(fit)
    assert not first.equals(simulate(fit))
    assert first.equals(simulate(fit, seed=4))
    assert not first.equals(simulate(fit))


def test_no_residual_degrees_of_freedom():
    with pytest.warns(PylmWarning, match="NAs produced"):
        assert simulate(fit_both("mpg ~ wt", "mtcars[2:3, ]"), 2).isna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "nsim", "message"),
    [("mpg ~ wt", 0, "nsim"), ("mpg ~ wt", 1.5, "nsim"), ("cbind(mpg, hp) ~ wt", 1, "one response")],
)
def test_refusals(formula, nsim, message):
    with pytest.raises(PylmError, match=message):
        simulate(fit_both(formula, "mtcars"), nsim)
