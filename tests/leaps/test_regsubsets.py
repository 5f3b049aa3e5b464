import itertools

import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, PylmWarning, coef, data, lm, plot, summary, update, vcov
from pylm.leaps import regsubsets
from tests.paths import choose_sizes
from tests.support import assert_numbers, assert_prints, r, r_frame

FIELDS = "rsq", "rss", "adjr2", "cp", "bic"


def assert_same_summary(found, code):
    r(f"s <- {code}")
    assert_numbers(found.which, "s$which")
    for name in FIELDS:
        assert_numbers(getattr(found, name), f"s${name}", rtol=1e-8)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
@pytest.mark.parametrize(
    ("frame", "formula", "code", "options"),
    [
        ("mtcars", "mpg ~ .", "nvmax = 10", {"nvmax": 10}),
        ("mtcars", "mpg ~ .", "nbest = 10", {"nbest": 10}),
        ("mtcars", "mpg ~ .", "nbest = 2, force.in = 'cyl'", {"nbest": 2, "force_in": "cyl"}),
        ("MASS::Boston", "log(medv) ~ . + I(rm^2)", "nvmax = 20, nbest = 3", {"nvmax": 20, "nbest": 3}),
        ("airquality", "Ozone ~ Solar.R + Wind * Temp + factor(Month)", "nvmax = 5", {"nvmax": 5}),
        ("longley", "Employed ~ .", "really.big = TRUE", {"really_big": True}),
    ],
)
def test_as_leaps(method, frame, formula, code, options):
    d = r_frame(f"d <- {frame}")
    best = regsubsets(formula, data=d, **options, method=method)
    r(f"best <- leaps::regsubsets({formula}, data = d, {code}, method = '{method}')")
    assert_prints(best, "best")
    assert_prints(summary(best), "summary(best)")
    assert_same_summary(summary(best), "summary(best)")
    assert_numbers(coef(best, 3), "coef(best, 3)")
    assert_numbers(vcov(best, id=4), "vcov(best, 4)", rtol=1e-8)


def test_options_of_the_summary_and_printed_parts():
    d = r_frame("d <- mtcars")
    best = regsubsets("mpg ~ .", d, None, 2, nvmax=3)
    r("best <- leaps::regsubsets(mpg ~ ., d, NULL, 2, nvmax = 3)")
    assert_prints(summary(best, all_best=False, matrix_logical=True), "summary(best, FALSE, TRUE, TRUE)")
    assert_prints(summary(best, matrix=False), "summary(best, matrix = FALSE)")
    assert_same_summary(summary(best, df=20), "summary(best, df = 20)")
    for name in ("which", "outmat", "bic"):
        assert_prints(getattr(summary(best), name), f"summary(best)${name}")
    assert_prints(coef(best, range(1, 4)), "coef(best, 1:3)")
    assert_prints(vcov(best, [1, 2]), "vcov(best, 1:2)")


@pytest.mark.parametrize(("intercept", "weights"), [(True, "hp"), (False, "one")])
def test_a_matrix_with_weights(intercept, weights):
    d = r_frame("d <- mtcars")
    best = regsubsets(d.iloc[:, 1:], d.mpg, d.assign(one=1)[weights], force_in=[3, 1], intercept=intercept)
    r(f"w <- cbind(d, one = 1)${weights}")
    flag = str(intercept).upper()
    r(f"best <- leaps::regsubsets(as.matrix(d[-1]), d$mpg, w, force.in = c(4, 2), intercept = {flag})")
    assert_same_summary(summary(best), "summary(best)")
    unnamed = regsubsets(d.iloc[:, 1:].to_numpy(), y=d.mpg)
    assert_prints(summary(unnamed), "summary(leaps::regsubsets(unname(as.matrix(d[-1])), d$mpg))")


def test_forced_columns_are_printed_in_their_own_rows_and_cp_uses_all_columns():
    cars = data("mtcars")
    best = regsubsets(
        "mpg ~ cyl + hp + drat + wt", cars, force_in="drat", force_out=[False, True, False, False]
    )
    rows = [line.split() for line in repr(best).splitlines()]
    assert ["drat", "TRUE", "FALSE"] in rows
    assert ["hp", "FALSE", "TRUE"] in rows
    found, variance = summary(best), summary(lm("mpg ~ cyl + hp + drat + wt", cars)).sigma ** 2
    assert not found.which.hp.any()
    np.testing.assert_allclose(found.cp, found.rss / variance - 32 + 2 * np.array([3, 4]))


def test_offsets_zero_weights_and_no_intercept_mean_what_they_do_in_lm():
    cars = data("mtcars")
    found = regsubsets("mpg ~ 0 + wt + hp + drat + offset(qsec)", cars, weights="carb - 1")
    same = regsubsets("I(mpg - qsec) ~ wt + hp + drat", cars[cars.carb > 1], "carb - 1", intercept=False)
    for name in FIELDS:
        np.testing.assert_allclose(getattr(summary(found), name), getattr(summary(same), name))
    fit = lm("mpg ~ 0 + wt + hp + drat + offset(qsec)", cars, weights="carb - 1")
    np.testing.assert_allclose(vcov(found, 3), vcov(fit))
    taken_off = update(fit, "I(mpg - qsec) ~ 0 + wt + hp + drat")
    assert summary(found).rsq.iloc[-1] == pytest.approx(summary(taken_off).r_squared)


def awkward(seed):
    random = np.random.default_rng(seed)
    n_rows = [40, 40, 40, 7][seed % 4]
    x = random.normal(size=(n_rows, 9)) + 2 * random.normal(size=(n_rows, 1))
    if seed % 4 == 1:
        x = np.vander(random.uniform(1, 5, n_rows), 8)[:, :-1]
    if seed % 4 == 2:
        x[:, 2], x[:, 7] = x[:, 0] - x[:, 1], 3
    return x, x[:, 2] + 3 * random.normal(size=n_rows)


@pytest.mark.filterwarnings("ignore:.*linear dependencies")
@pytest.mark.parametrize("seed", range(12))
def test_the_search_misses_no_subset(seed, monkeypatch):
    choose_sizes(monkeypatch, subset_batch_cells=300)
    x, y = awkward(seed)
    found = summary(regsubsets(x, y, nbest=3, nvmax=5))
    for size in range(1, 6):
        designs = (
            np.column_stack([np.ones(len(y)), x[:, own]])
            for own in itertools.combinations(range(x.shape[1]), size)
        )
        fits = (np.linalg.lstsq(own / np.linalg.norm(own, axis=0), y, rcond=1e-10) for own in designs)
        wanted = sorted(rss[0] for _, rss, rank, _ in fits if rank == size + 1)[:3]
        np.testing.assert_allclose(found.rss[found.which.index == str(size)], wanted, rtol=1e-6)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_an_aliased_column_changes_no_statistic(method):
    cars = data("mtcars")
    with pytest.warns(PylmWarning, match="1 linear dependencies"):
        best = regsubsets("mpg ~ wt + I(2 * wt) + hp + qsec", cars, method=method)
    plain = regsubsets("mpg ~ wt + hp + qsec", cars, method=method)
    for name in FIELDS:
        np.testing.assert_allclose(getattr(summary(best), name), getattr(summary(plain), name))
    np.testing.assert_allclose(coef(best, 2).iloc[0], coef(plain, 2).iloc[0])


def test_forward_looks_at_all_columns_when_there_are_more_than_rows():
    x = pd.DataFrame(np.random.default_rng(1).normal(size=(12, 60))).add_prefix("v")
    with pytest.warns(PylmWarning, match="49 linear dependencies"):
        best = regsubsets(x, 5 * x.v55 + x.v0 / 9 + np.sin(x.v1) / 9, nvmax=None, method="forward")
    assert list(coef(best, 1).index) == ["(Intercept)", "v55"]
    assert len(summary(best).cp) == 11
    assert summary(best).cp.isna().all()


def test_plot():
    best = regsubsets("mpg ~ .", data("mtcars"))
    (axes,) = plot(best, scale="adjr2", main="$a$").axes
    order = np.argsort(-summary(best).adjr2.to_numpy())
    assert ((axes.images[0].get_array() < 1) == summary(best).which.to_numpy()[order]).all()
    assert [text.get_text() for text in axes.get_xticklabels()] == best.xnames
    assert axes.get_yticklabels()[0].get_text() == "0.84"


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda d: regsubsets("mpg ~ .^2", d), "takes 50 candidates, not 55"),
        (lambda d: regsubsets("mpg ~ (. - am - vs)^2", d), "Lower nvmax"),
        (lambda d: regsubsets("mpg ~ .^2", d, method="backward"), "more candidates than rows"),
        (lambda d: regsubsets("mpg ~ .", d, method="seqrep"), "method should be one of"),
        (lambda d: regsubsets("mpg ~ .", d, force_in="wtt"), "Did you mean 'wt'"),
        (lambda d: regsubsets("mpg ~ .", d, force_in=10), "positions from 0 to 9"),
        (lambda d: regsubsets("mpg ~ .", d, force_in="wt", force_out="wt"), "in both"),
        (lambda d: regsubsets("mpg ~ wt + I(-wt) + hp", d, force_in=[0, 1]), "made from the others"),
        (lambda d: regsubsets("mpg ~ 1", d), "nothing to choose"),
        (lambda d: regsubsets("mpg ~ .", d, nbest=0), "whole number"),
        (lambda d: regsubsets("cbind(mpg, hp) ~ wt", d), "one response"),
        (lambda d: regsubsets(d), "with a response y"),
        (lambda d: regsubsets(d.assign(g="a"), d.mpg), "must hold numbers"),
        (lambda d: regsubsets(d, d.mpg[:5]), "y has 5"),
        (lambda d: coef(regsubsets("mpg ~ .", d), 0), "add 1"),
    ],
)
def test_refusals(attempt, cause):
    with pytest.raises(PylmError, match=cause):
        attempt(data("mtcars"))


def test_thirty_candidates():
    d = r_frame("set.seed(1); d <- data.frame(matrix(rnorm(3000), 100) + rnorm(100), y = rnorm(100)); d")
    found = summary(regsubsets("y ~ .", d, nvmax=30, nbest=2))
    assert_same_summary(found, "summary(leaps::regsubsets(y ~ ., d, nvmax = 30, nbest = 2))")
