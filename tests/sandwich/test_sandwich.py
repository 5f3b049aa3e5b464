import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_limits

from pylm import PylmError, PylmWarning, data, glm, lm, vcov
from pylm.sandwich import NeweyWest, bread, bwNeweyWest, estfun, meat, sandwich, vcovCL, vcovHC
from tests.paths import PATHS, routed
from tests.support import MODELS, assert_numbers, fit_both, fit_model, r, r_frame

TYPES = ("const", "HC", "HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5")
mtcars = data("mtcars")


def assert_same(value, expected, rtol=1e-9):
    np.testing.assert_allclose(
        value, expected, rtol=rtol, atol=rtol * np.abs(np.asarray(expected)).max() / 1e3
    )


@pytest.mark.parametrize("key", [key for key in MODELS if key != "zero weights"])
def test_every_kind_of_model(key):
    fit = fit_model(key)
    group = np.arange(len(fit.residuals)) % 7
    r("group <- (seq_len(nobs(fit)) - 1) %% 7")
    for type in TYPES[fit.weights is not None :]:
        assert_numbers(vcovHC(fit, type), f"sandwich::vcovHC(fit, '{type}')")
    for function in (estfun, bread, meat, sandwich, vcovCL, NeweyWest, bwNeweyWest):
        assert_numbers(function(fit), f"sandwich::{function.__name__}(fit)", zero=1e-13)
    assert_numbers(vcovCL(fit, group), "sandwich::vcovCL(fit, group)")


CALLS = [
    (lambda fit: vcovHC(fit, sandwich=False), "vcovHC(fit, sandwich = FALSE)"),
    (lambda fit: vcovHC(fit, omega=mtcars["wt"]), "vcovHC(fit, omega = d$wt)"),
    (
        lambda fit: vcovHC(fit, omega=lambda e, h, df: e**2 / (1 - h) / df),
        "vcovHC(fit, omega = function(e, h, df) e^2 / (1 - h) / df)",
    ),
    (lambda fit: meat(fit, adjust=True), "meat(fit, adjust = TRUE)"),
    (lambda fit: sandwich(fit, adjust=True), "sandwich(fit, adjust = TRUE)"),
    (lambda fit: sandwich(fit, bread(fit), vcovHC, type="HC2", sandwich=False), "vcovHC(fit, 'HC2')"),
    (lambda fit: vcovCL(fit, "carb"), "vcovCL(fit, ~ carb)"),
    (lambda fit: vcovCL(fit, "~ interaction(am, vs)"), "vcovCL(fit, interaction(d$am, d$vs))"),
    (lambda fit: vcovCL(fit, "~ cyl + carb", sandwich=False), "vcovCL(fit, ~ cyl + carb, sandwich = FALSE)"),
    (lambda fit: vcovCL(fit, "~ am + vs", fix=True), "vcovCL(fit, ~ am + vs, fix = TRUE)"),
    (lambda fit: vcovCL(fit, "~ cyl + am + carb"), "vcovCL(fit, ~ cyl + am + carb)"),
    (
        lambda fit: vcovCL(fit, "~ cyl + am + carb", multi0=True),
        "vcovCL(fit, ~ cyl + am + carb, multi0 = TRUE)",
    ),
    (lambda fit: NeweyWest(fit, 0, prewhite=False), "NeweyWest(fit, 0, prewhite = FALSE)"),
    (lambda fit: NeweyWest(fit, 2.5, adjust=True), "NeweyWest(fit, 2.5, adjust = TRUE)"),
    (lambda fit: NeweyWest(fit, prewhite=2), "NeweyWest(fit, prewhite = 2)"),
    (
        lambda fit: NeweyWest(fit, prewhite=False, sandwich=False),
        "NeweyWest(fit, prewhite = 0, sandwich = FALSE)",
    ),
    (lambda fit: NeweyWest(fit, order_by="~ carb"), "NeweyWest(fit, order.by = ~ carb, data = d)"),
    (lambda fit: NeweyWest(fit, order_by=mtcars.index), "NeweyWest(fit, order.by = rownames(d))"),
    (lambda fit: bwNeweyWest(fit, kernel="Parzen"), "bwNeweyWest(fit, kernel = 'Parzen')"),
    (lambda fit: bwNeweyWest(fit, None, "Quad", [1, 2, 0]), "bwNeweyWest(fit, NULL, 'Quad', c(1, 2, 0))"),
]


@pytest.mark.parametrize("arguments", [{}, {"weights": "1/disp"}])
@pytest.mark.parametrize(("call", "code"), CALLS, ids=[code for _, code in CALLS])
def test_arguments(call, code, arguments):
    assert_numbers(call(fit_both("mpg ~ wt + hp", "mtcars", **arguments)), f"sandwich::{code}")


@pytest.mark.parametrize("type", ["HC0", "HC1", "HC2", "HC3"])
@pytest.mark.parametrize("cluster", ["~ carb", "~ cyl + carb"])
def test_cluster_adjustments(type, cluster):
    fit = fit_both("mpg ~ wt + hp", "mtcars")
    for cadjust, multi0 in np.ndindex(2, 2):
        assert_numbers(
            vcovCL(fit, cluster, type, cadjust=cadjust, multi0=multi0),
            f"sandwich::vcovCL(fit, {cluster}, '{type}', cadjust = {cadjust}, multi0 = {multi0})",
        )


@pytest.mark.parametrize("formula", ["mpg ~ 1", "mpg ~ 0 + wt + I(wt^0)"])
def test_bandwidth_passes_over_a_column_of_ones(formula):
    assert_numbers(bwNeweyWest(fit_both(formula, "mtcars")), "sandwich::bwNeweyWest(fit)")


def test_a_lag_beyond_the_rows_warns(capsys):
    fit = fit_both("mpg ~ wt", "mtcars")
    with pytest.warns(PylmWarning, match="no two rows are more than 30 apart"):
        assert_numbers(NeweyWest(fit, 500, verbose=True), "sandwich::NeweyWest(fit, 500)")
    assert capsys.readouterr().out == "\nLag truncation parameter chosen: 500 \n"


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("cbind(carb, gear) ~ wt + hp", "binomial"),
        ("carb ~ wt + offset(log(hp))", "quasipoisson"),
        ("mpg ~ wt", "Gamma"),
    ],
)
def test_glm(formula, family):
    fit = glm(formula, family, mtcars, weights="cyl")
    r(f"d <- mtcars; fit <- glm({formula}, {family}, d, weights = cyl)")
    for type in TYPES:
        assert_numbers(vcovHC(fit, type), f"sandwich::vcovHC(fit, '{type}')")
    for function in (estfun, bread, meat, sandwich, vcovCL, NeweyWest, bwNeweyWest):
        assert_numbers(function(fit), f"sandwich::{function.__name__}(fit)")
    for call, code in (CALLS[1], CALLS[2], CALLS[5], CALLS[8]):
        assert_numbers(call(fit), f"sandwich::{code}")


def test_several_responses():
    fit = fit_both("cbind(mpg, qsec) ~ wt", "mtcars")
    for function in (estfun, bread, sandwich, vcovHC):
        assert_numbers(function(fit), f"sandwich::{function.__name__}(fit)")
    assert_numbers(vcovHC(fit, "HC1"), "sandwich::vcovHC(fit, 'HC1')")
    assert_numbers(vcovCL(fit, "~ carb"), "sandwich::vcovCL(fit, ~ carb)")
    assert_numbers(vcovCL(fit, "~ carb", "HC1"), "sandwich::vcovCL(fit, ~ carb, 'HC1')")
    assert_numbers(NeweyWest(fit, 2), "sandwich::NeweyWest(fit, 2)")


def test_clusters_in_every_form_line_up_with_the_fitted_rows():
    air = r_frame("airquality")
    fit = fit_both("Ozone ~ Wind", "airquality", subset="Month > 5", na_action="na.exclude")
    both = air[["Day", "Month"]]
    picked = both[air["Month"] > 5]
    used = picked[air["Ozone"][picked.index].notna()]
    r("used <- subset(d, Month > 5 & !is.na(Ozone))")
    for frame in (both, picked, used):
        day, month = (frame[name].to_numpy(int) for name in frame)
        for cluster in (frame["Day"], frame["Day"][::-1], day, list(day), day.astype(str), pl.Series(day)):
            assert_numbers(vcovCL(fit, cluster), "sandwich::vcovCL(fit, used$Day)")
        forms = (frame, [day, month], {"a": day, "b": month}, np.c_[day, month], pl.DataFrame([day, month]))
        for cluster in (*forms, "~ Day + Month"):
            assert_numbers(vcovCL(fit, cluster), "sandwich::vcovCL(fit, used[c('Day', 'Month')])")


def test_a_formula_follows_a_subset_that_reorders_and_finds_later_columns():
    frame, order = mtcars.reset_index(drop=True).rename(index=lambda row: row // 2), np.arange(32)[::-1]
    fit, expected = lm("mpg ~ wt", frame, subset=order), vcovCL(lm("mpg ~ wt", mtcars), "~ carb")
    frame["later"] = frame["carb"]
    outside = frame["carb"].to_numpy()
    for cluster in ("~ later", "~ outside", frame["carb"], outside[order]):
        assert_same(vcovCL(fit, cluster), expected)


ESTIMATORS = [
    *(lambda fit, type=type: vcovHC(fit, type) for type in TYPES),
    lambda fit: vcovHC(fit, omega=lambda e, h, df: e**2 / (1 - h)),
    lambda fit: vcovCL(fit, "~ carb + gear"),
    lambda fit: vcovCL(fit, "~ carb", "HC2"),
    lambda fit: NeweyWest(fit, order_by="~ qsec", adjust=True),
    vcovCL,
    sandwich,
    bread,
    meat,
]


def test_rows_of_zero_weight_count_as_absent():
    with_zeros = lm("mpg ~ wt + hp", mtcars, weights="carb - 1")
    without = lm("mpg ~ wt + hp", mtcars, weights="carb - 1", subset="carb > 1")
    for estimator in ESTIMATORS:
        assert_same(estimator(with_zeros), estimator(without))
    assert_same(vcovHC(with_zeros, "const"), vcov(with_zeros))


def test_weighted_clustered_hc3_is_the_jackknife():
    fit = fit_both("mpg ~ wt + hp", "mtcars", weights="1/disp")
    code = "sandwich::vcovBS(fit, ~ carb, type = 'jackknife', center = 'estimate')"
    assert_numbers(vcovCL(fit, "~ carb", "HC3", cadjust=False), code)


def test_unused_levels_are_not_clusters():
    fit = lm("mpg ~ wt", mtcars)
    assert_same(vcovCL(fit, pd.Categorical(mtcars["cyl"], [4, 5, 6, 8])), vcovCL(fit, "~ cyl"))


@pytest.mark.parametrize("path", PATHS[1:])
def test_every_route_of_the_data(path, tmp_path, monkeypatch):
    frame = mtcars.assign(wt=mtcars["wt"].mask(mtcars["hp"] == 110))
    arguments = {"formula": "mpg ~ wt + factor(cyl)", "weights": "1/disp", "subset": "qsec < 22"}
    estimators = [*ESTIMATORS[5:], estfun, lambda fit: vcovCL(fit, frame["carb"].to_numpy())]
    expected = [estimator(lm(data=frame, **arguments)) for estimator in estimators]
    fit = lm(data=routed(path, frame, tmp_path, monkeypatch), **arguments)
    for estimator, wanted in zip(estimators, expected, strict=True):
        assert_same(estimator(fit), wanted)


def test_dask_rows_that_come_in_another_order_each_time():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000), "g": rng.integers(0, 40, 2000)})
    frame["y"] = frame["x"] * rng.normal(size=40)[frame["g"]] + rng.normal(size=2000)
    names = pd.DataFrame({"g": range(40), "name": [f"firm {own}" for own in range(40)]})
    fit = lm("y ~ x", dd.from_pandas(frame, 4).merge(dd.from_pandas(names, 2), on="g"))
    for type in ("HC1", "HC2"):
        assert_same(vcovCL(fit, "~ name", type), vcovCL(lm("y ~ x", frame), "~ g", type))
    with pytest.raises(PylmError, match="another order"):
        vcovCL(fit, frame["g"].to_numpy())


def test_clustered_hc2_with_an_effect_for_each_cluster():
    fit = fit_both("mpg ~ wt + factor(cyl)", "mtcars")
    code = "estimatr::lm_robust(mpg ~ wt + factor(cyl), d, clusters = cyl)$vcov"
    assert_numbers(vcovCL(fit, "~ cyl", "HC2"), code)


def test_ill_conditioning_costs_few_digits():
    rng = np.random.default_rng(1)
    frame = {"year": np.arange(1960.0, 2020), "y": rng.normal(size=60), "group": np.arange(60) % 9}
    raw, centred = (lm(f"y ~ poly(year - {shift}, 3, raw = TRUE)", frame) for shift in (0, 1990))
    for estimator in (vcovHC, lambda fit: vcovCL(fit, "group"), lambda fit: NeweyWest(fit, 3)):
        assert estimator(raw).iloc[3, 3] == pytest.approx(estimator(centred).iloc[3, 3], rel=1e-8, abs=0)


def test_passes_do_not_hold_the_model_matrix():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(100_000, 30))).add_prefix("x")
    fit, group = lm("x0 ~ .", frame), rng.integers(50, size=len(frame))
    tracemalloc.start()
    with threadpool_limits(2):  # each thread holds a piece
        vcovHC(fit), vcovCL(fit, group)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.size * 8 / 2


def test_leverage_of_one():
    fit = fit_both("mpg ~ wt + factor(carb)", "mtcars")
    for type in ("HC1", "HC3"):
        with pytest.warns(PylmWarning, match=f"{type} covariances .* Ferrari Dino, Maserati Bora"):
            assert_numbers(vcovHC(fit, type), f"sandwich::vcovHC(fit, '{type}')")
    with pytest.raises(PylmError, match="prewhite=False"):
        NeweyWest(fit)


def test_an_exact_fit_has_no_variance():
    fit = lm("I(2 * hp + 1) ~ hp", mtcars)
    for estimator in (vcovHC, vcovCL, NeweyWest):
        assert not estimator(fit).any(axis=None)


def test_a_model_without_coefficients():
    fit = lm("mpg ~ 0", mtcars)
    for estimator in (vcovHC, vcovCL, NeweyWest, sandwich, lambda fit: vcovCL(fit, "cyl", "HC3", fix=True)):
        assert estimator(fit).shape == (0, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: vcovHC(mtcars), "takes a fit"),
        (lambda fit: vcovHC(fit, "HC9"), "type should be one of"),
        (lambda fit: vcovHC(fit, omega=[1, 2]), "each of the 32 rows"),
        (lambda fit: sandwich(fit, np.eye(3)), "bread_ is for 3 coefficients"),
        (lambda fit: sandwich(fit, meat_=np.eye(2), adjust=True), "adjust cannot be used"),
        (lambda fit: vcovCL(fit, [1, 2]), "cluster has 2 values"),
        (lambda fit: vcovCL(fit, np.ones(32)), "one cluster"),
        (lambda fit: vcovCL(fit, [None, *range(31)]), "missing in row Mazda RX4"),
        (lambda fit: vcovCL(fit, pd.Series(range(32))), "index of cluster"),
        (lambda fit: vcovCL(fit, "~ carbs"), "Did you mean 'carb'"),
        (lambda fit: vcovCL(fit, "~ 1"), "plain columns"),
        (lambda fit: vcovCL(fit, "~ poly(hp, 2)"), "plain columns"),
        (lambda fit: NeweyWest(fit, -1), "lag must be"),
        (lambda fit: NeweyWest(fit, prewhite="yes"), "prewhite must be"),
        (lambda fit: NeweyWest(fit, prewhite=20), "too few rows"),
        (lambda fit: NeweyWest(fit, ar_method="burg"), "ar_method"),
        (lambda fit: bwNeweyWest(fit, weights=[1, 2, 3]), "each of the 2 coefficients"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call(lm("mpg ~ wt", mtcars))
