"""A fitted row, predicted alone, gets its fitted value, or the call is refused."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, coef, data, fitted, lm, model_matrix, predict, readRDS
from pylm.rlang.registry import FUNCTIONS
from tests.paths import PATHS, routed
from tests.rlang.oracle import cases
from tests.support import assert_numbers, assert_prints, r

CARS = data("mtcars").assign(g=lambda cars: cars.cyl.astype(str))
SOME = [15, 3, 30]


def seeded_rows():
    rng, n = np.random.default_rng(11), 12
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(0.1, 0.9, n),
            "k": rng.permutation([1, 2, 3] * 4),
            "f": pd.Categorical(rng.permutation(["u", "v", "w"] * 4), ["w", "u", "v"]),
            "s": rng.permutation(["2021-03-04", "2020-11-30", "2019-7-1"] * 4),
        }
    )


ARGUMENTS = cases("""
    x ; k ; f ; x > 0.5 ; x, k ; x, 2 ; k, 2 ; k + 1 ; s ; as.Date(s) ; cbind(x, k) ; k, k, x ; f, x ; f, 2
    s, 4, 6 ; s, "202" ; "1", s ; "0", "", s ; as.Date(s), "%m" ; s, "2020-01-01", units = "days" ; x, 1:3
    k, c(3, 1) ; x, length(x) ; length(x) ; 3, 4 ; x, k > 1, 0 ; max(k)
""")
USES = [
    "{}",
    "I(x * ({}))",
    "I(x * as.numeric({})[1])",
    "I(x * nchar({}))",
    "as.numeric({})",
    "I(x * ({})[[1]])",
]


@pytest.mark.filterwarnings("ignore::pylm.PylmWarning")
@pytest.mark.parametrize("function", sorted(FUNCTIONS))
def test_every_function(function):
    rows, n_tried = seeded_rows(), 0
    for use, arguments in product(USES, ARGUMENTS):
        term = use.format(f"{function}({arguments})")
        try:
            fit = lm(f"y ~ {term}", rows)
        except PylmError:
            continue
        wanted = fitted(fit)
        for label in np.random.default_rng(n_tried).choice(wanted.index, 2):
            # Remade from plain values, as a user would type it.
            alone = pd.DataFrame(rows.loc[[label]].to_dict("list"))
            try:
                got = predict(fit, alone).item()
            except PylmError:
                continue
            assert got == pytest.approx(wanted[label], abs=1e-8), term
        if (n_tried := n_tried + 1) == 3:
            break
    assert n_tried, "Add arguments that suit this function."


def assert_rows_keep_their_values(fit, rows=SOME):
    np.testing.assert_allclose(predict(fit, CARS.iloc[rows]), fitted(fit).loc[CARS.index[rows]])


SUMMARIES = (
    "I((wt - mean(wt)) / sd(wt)) + I(hp > quantile(hp, 0.3)) + log(qsec - min(qsec) + 1) "
    "+ offset(drat / max(drat))"
)


@pytest.mark.parametrize("path", PATHS)
def test_summaries_keep_their_fitted_values(path, tmp_path, monkeypatch):
    fit = lm(f"mpg ~ {SUMMARIES}", routed(path, CARS, tmp_path, monkeypatch), offset="am - mean(am)")
    r(f"fit <- lm(mpg ~ {SUMMARIES}, mtcars, offset = am - mean(am))")
    assert_numbers(predict(fit, CARS.iloc[SOME]), "fitted(fit)[c(16, 4, 31)]")


@pytest.mark.parametrize(
    "term",
    cases("""
        I(wt - sum(wt) / length(wt)) ; I(wt - weighted.mean(wt, hp)) ; I(wt / wt[1]) ; I(wt - tail(wt, 1))
        I(wt - mean(wt[am == 1])) ; match(g, unique(g)) ; I(wt - hp[which.max(qsec)]) ; c(1, 5, 7)[gear - 2]
        replace(wt, wt > 5, 5) ; I(wt - mean(cars$wt)) ; cars[["wt"]] ; cars[, 6] ; squared(wt)
        hinge(wt, median(wt)) ; hinge(wt, drat) ; I(wt - middle(wt)) ; single(wt)
    """),
)
def test_terms_that_can_be_predicted(term):
    env = {
        "cars": CARS,
        "squared": lambda x: x**2,
        "hinge": lambda x, at: (x - at).clip(0),
        "middle": np.median,
        "single": lambda x: np.exp(x.astype(np.float32)),
    }
    fit = lm(f"mpg ~ {term}", CARS, env=env)
    assert_rows_keep_their_values(fit)
    assert_rows_keep_their_values(fit, [15])


def test_a_column_that_is_only_summarised_is_not_needed():
    fit = pickle.loads(pickle.dumps(lm("mpg ~ I(wt - weighted.mean(wt, hp) / sd(qsec))", CARS)))
    assert predict(fit, CARS[["wt"]].head(1)).item() == pytest.approx(fitted(fit).iloc[0])


@pytest.mark.parametrize(
    "term",
    cases("""
        rank(wt) ; ave(wt, cyl) ; cumsum(wt) ; cumsum(wt - mean(wt)) ; seq_along(wt) ; I(1:32) ; gl(2, 16)
        rev(wt) ; sort(wt) ; duplicated(wt) ; I(seq_along(wt) == 17) ; c(0, diff(wt))
        as.numeric(reorder(g, wt)) ; I(gear %in% carb) ; ave(cars$wt, cars$cyl) ; centred(wt) ; trimmed(wt)
        wt + offset(rank(hp))
    """),
)
def test_terms_that_depend_on_other_rows(term):
    env = {
        "cars": CARS,
        "centred": lambda x: x - x.mean(),
        "trimmed": lambda x: x.clip(max=np.quantile(x, 0.99)),
    }
    fit = lm(f"mpg ~ {term}", CARS, env=env)
    np.testing.assert_allclose(predict(fit, CARS.copy()), fitted(fit))
    for rows in (CARS.iloc[[15]], CARS.iloc[14:18]):
        with pytest.raises(PylmError, match="depends on the other rows"):
            predict(fit, rows)


@pytest.mark.parametrize("term", ["I(wt - mean(wt))", "I(wt > min(wt))", "as.numeric(factor(g))"])
def test_a_fit_from_r_has_not_kept_what_its_terms_learned(term, tmp_path):
    r(f"saveRDS(lm(mpg ~ {term}, transform(mtcars, g = paste(cyl))), '{tmp_path / 'fit.rds'}')")
    fit = readRDS(tmp_path / "fit.rds")
    np.testing.assert_allclose(predict(fit, CARS), fitted(fit))
    with pytest.raises(PylmError, match="depends on the other rows"):
        predict(fit, {"wt": [2], "g": ["8"]})


def test_as_many_other_rows_are_not_the_fitted_ones():
    with pytest.raises(PylmError, match="depends on the other rows"):
        predict(lm("mpg ~ rank(wt)", CARS), CARS.assign(wt=CARS.wt + 1))


@pytest.mark.parametrize(
    "term",
    cases("""
        c(NA, head(wt, -1)) ; c(NA, diff(log(wt))) ; c(NA, wt[-length(wt)]) ; c(tail(wt, -1), NA)
        c(rep(NA, 2), wt[1:(length(wt) - 2)]) ; I(wt / c(NA, head(wt - mean(wt), -1))) ; previous(wt)
    """),
)
def test_lags_and_differences(term):
    fit = lm(f"mpg ~ {term}", CARS, env={"previous": lambda x: pd.Series(x).shift()})
    got = predict(fit, CARS.iloc[10:18]).dropna()
    assert len(got) >= 6
    np.testing.assert_allclose(got, fitted(fit)[got.index])


@pytest.fixture
def X():
    r("X <- model.matrix(~ 0 + wt + log(hp), mtcars)")
    return model_matrix("~ 0 + wt + log(hp)", CARS)


@pytest.mark.parametrize(
    "formula",
    ["mpg ~ X", "mpg ~ X:am", "mpg ~ log(X)", "mpg ~ I(X^2)", "mpg ~ X[, -1]", "mpg ~ scale(X)", "X ~ am"],
)
def test_a_frame_of_numbers_is_a_matrix(formula, X):
    mtcars = CARS
    assert_prints(lm(formula, data=mtcars), f"lm({formula}, data = mtcars)")


def test_a_matrix_in_new_data_is_matched_by_name(X):
    for fit in (lm("mpg ~ X", CARS), lm("y ~ X", {"y": CARS.mpg, "X": X})):
        assert list(coef(fit).index) == ["(Intercept)", "Xwt", "Xlog(hp)"]
        new = X.iloc[SOME]
        for newdata in ({"X": new}, {"X": new.iloc[:, ::-1]}, {"X": new.to_numpy()}):
            np.testing.assert_allclose(predict(fit, newdata), fitted(fit).iloc[SOME])
        with pytest.raises(PylmError, match="lacks"):
            predict(fit, {"X": new.set_axis(["wt", "hp"], axis=1)})
    fit = lm("mpg ~ X", CARS)
    np.testing.assert_allclose(predict(fit, new.iloc[:, ::-1].assign(other=1)), fitted(fit).iloc[SOME])


def test_a_name_that_stood_for_two_columns_is_refused():
    X = CARS[["wt", "hp"]] / 10
    fit = lm("mpg ~ X", CARS)
    with pytest.raises(PylmError, match="two variables"):
        predict(fit, CARS)
    np.testing.assert_allclose(predict(fit, {"X": X}), fitted(fit))


def test_a_frame_with_text_is_no_matrix():
    with pytest.raises(PylmError, match="'g' is text"):
        lm("mpg ~ X", CARS, env={"X": CARS[["wt", "g"]]})


def test_weights_keep_their_fitted_summaries():
    fit, new = lm("mpg ~ wt", CARS, weights="mean(disp) / disp"), CARS.iloc[SOME]
    wanted = predict(fit, new, interval="prediction", weights=CARS.disp.mean() / new.disp)
    np.testing.assert_allclose(predict(fit, new, interval="prediction"), wanted)
    with pytest.raises(PylmError, match="weights="):
        predict(lm("mpg ~ wt", CARS, weights="rank(disp)"), new, interval="prediction")


def test_a_lone_row_of_a_second_variable_is_not_a_degree(tmp_path):
    r(f"saveRDS(lm(mpg ~ poly(wt, hp, degree = 2), mtcars), '{tmp_path / 'fit.rds'}')")
    assert_rows_keep_their_values(readRDS(tmp_path / "fit.rds"), [15])


@pytest.mark.parametrize("fitted_as", ["date", "Asia/Tokyo", "America/New_York"])
def test_a_new_day_stays_the_same_day_with_or_without_a_zone(fitted_as):
    days = pd.date_range("2020-03-01", periods=32)
    own = days.date if fitted_as == "date" else days.tz_localize(fitted_as)
    fit = lm("mpg ~ weekdays(day)", CARS.assign(day=own))
    for new in (
        days,
        days.date,
        days.astype(str),
        days.tz_localize("Asia/Tokyo") if fitted_as == "date" else own,
    ):
        assert predict(fit, {"day": new}).to_numpy() == pytest.approx(fitted(fit).to_numpy())
    with pytest.raises(PylmError, match="fitted as dates"):
        predict(fit, {"day": "01/02/2020"})
