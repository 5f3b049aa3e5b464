import numpy as np
import pandas as pd
import pytest
from pytest import approx

from pylm import PylmError, coef, data, lm, vcov
from pylm.methods.wald import N_CLUSTERS, read_covariance
from pylm.sandwich import vcovCL, vcovHC

cars = data("mtcars")
fit = lm("mpg ~ wt + hp", cars)
SLOPES = np.eye(3)[1:]


def statistic(model, given, rows=SLOPES, n_ignored=0):
    values = rows @ np.nan_to_num(coef(model).to_numpy().T.ravel())
    return read_covariance(model, given, "test").statistic(rows, values, n_ignored)


def test_the_own_covariance_and_its_matrix_agree():
    assert statistic(fit, None) == approx(2 * fit.summary().fstatistic.iloc[0])
    assert statistic(fit, vcov) == approx(statistic(fit, None))
    assert statistic(fit, vcov, n_ignored=1) == approx(statistic(fit, None, n_ignored=1))
    both, rows = lm("cbind(mpg, qsec) ~ wt + hp", cars), np.eye(6)[[1, 5]]
    assert statistic(both, vcov, rows) == approx(statistic(both, None, rows))


def test_rows_and_columns_are_matched_by_label():
    v = vcovHC(fit)
    for given in (v.iloc[::-1, ::-1], v.iloc[[1, 2, 0]], v.to_numpy(), v.reset_index(drop=True)):
        assert statistic(fit, given) == approx(statistic(fit, v))


def test_aliased_coefficients_may_have_a_place():
    aliased = lm("mpg ~ wt + I(2 * wt) + hp", cars)
    for given in (vcov(aliased), vcov(aliased).to_numpy(), vcov(fit), vcov(fit).to_numpy()):
        assert statistic(aliased, given, np.eye(4)[[1, 3]]) == approx(statistic(fit, None))


def test_coefficients_that_share_a_name_are_told_apart_by_order_alone():
    shared = lm("mpg ~ q + q1", cars.assign(q=cars.am.astype(str), q1=cars.wt))
    assert read_covariance(shared, vcov, "test").errors == approx(np.diag(vcov(shared)) ** 0.5)
    with pytest.raises(PylmError, match="Several coefficients are named q1"):
        read_covariance(shared, vcov(shared).iloc[::-1, ::-1], "test")


@pytest.mark.parametrize("formula", ["mpg ~ wt", "mpg ~ wt + qsec"])
def test_the_covariance_of_another_model_is_refused(formula):
    with pytest.raises(PylmError, match="another model"):
        read_covariance(fit, vcov(lm(formula, cars)), "test")


@pytest.mark.parametrize("type", ["HC1", "HC3"])
def test_the_number_of_clusters_survives_reordering_and_scaling(type):
    v = vcovCL(fit, "~ am", type)
    assert v.attrs[N_CLUSTERS] == 2
    for given in (v, 1.1 * v.iloc[::-1, ::-1] / 3):
        with pytest.raises(PylmError, match="2 clusters can test at most 1"):
            statistic(fit, given)
    assert statistic(fit, v + vcovHC(fit)) > 0


def test_a_low_rank_shows_in_a_bare_array():
    rng = np.random.default_rng(1)
    for _ in range(50):
        small = lm("y ~ a + b", dict(zip("yab", rng.integers(1, 20, (3, 12)), strict=True), g=[0, 1] * 6))
        with pytest.raises(PylmError, match="singular"):
            statistic(small, vcovCL(small, "~ g").to_numpy())


def test_a_variance_that_is_only_rounding_gives_no_number():
    means = lm("mpg ~ factor(cyl)", cars)
    v = vcovCL(means, "~ cyl")
    assert np.isnan(read_covariance(means, v, "test").errors).all()
    with pytest.raises(PylmError, match="singular"):
        statistic(means, v)


def test_a_negative_variance_is_refused():
    with pytest.raises(PylmError, match="negative variance"):
        statistic(fit, pd.DataFrame([[1, 0, 0], [0, 1, 2], [0, 2, 1]]))
