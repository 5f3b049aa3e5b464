import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pylm import PylmError, data, lm
from pylm.sklearn import Classifier, Regressor
from tests.support import assert_numbers, r

CARS = data("mtcars")
X, MPG = CARS[["wt", "hp", "cyl", "qsec"]], CARS["mpg"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(("family", "code"), [(None, "gaussian"), ("quasipoisson", "quasipoisson")])
def test_a_weighted_regressor_predicts_as_r(convert, family, code):
    model = Regressor("~ poly(wt, 2) + factor(cyl)", family=family).fit(convert(X), MPG, CARS["drat"])
    r(f"fit <- glm(mpg ~ poly(wt, 2) + factor(cyl), {code}, mtcars, weights = drat)")
    assert_numbers(model.predict(convert(X[:5])), "unname(predict(fit, mtcars[1:5, ], 'response'))", 1e-7)


@pytest.mark.parametrize("link", ["logit", "cloglog"])
@pytest.mark.parametrize(
    "y",
    [
        CARS["vs"] == 1,
        CARS["vs"].astype("boolean"),
        CARS["vs"].map({0: "no", 1: "yes"}),
        CARS["vs"].map({0: "no", 1: "yes"}).astype("category"),
        list(2 * CARS["vs"].astype(int) - 1),
    ],
    ids=["bool", "nullable", "text", "categorical", "list"],
)
@pytest.mark.filterwarnings("error")
def test_a_classifier_takes_any_two_classes(y, link):
    model = Classifier("~ wt", link=link).fit(X, y, sample_weight=CARS["drat"])
    r(f"p <- unname(fitted(glm(vs ~ wt, quasibinomial('{link}'), mtcars, weights = drat)))")
    assert_numbers(model.predict_proba(X), "cbind(1 - p, p, deparse.level = 0)", 1e-7)
    assert model.classes_.tolist() == sorted(set(y))
    assert model.predict(X).tolist() == [sorted(set(y))[own] for own in r("as.integer(p > 0.5)")]


def test_cross_validation_refits_in_each_fold():
    found = cross_val_predict(Regressor("~ log(hp) + wt"), X, MPG, cv=LeaveOneOut())
    r("fit <- lm(mpg ~ log(hp) + wt, mtcars)")
    assert_numbers(found, "unname(mtcars$mpg - rstandard(fit, type = 'predictive'))")


def test_a_search_over_formulas_in_parallel():
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), Regressor())
    grid = {"regressor__formula": ["~ 1", "~ wt + hp", "~ qsec"]}
    with parallel_config("threading"):
        search = GridSearchCV(pipeline, grid, cv=4, n_jobs=2).fit(X, MPG)
    assert search.best_params_ == {"regressor__formula": "~ wt + hp"}
    np.testing.assert_allclose(search.predict(X), lm("mpg ~ wt + hp", CARS).fitted_values)


def test_the_columns_of_an_array_are_numbered():
    expected = lm("mpg ~ wt * factor(cyl)", CARS).fitted_values
    pipeline = make_pipeline(SimpleImputer(), Regressor("~ x0 * factor(x2)")).fit(X, MPG)
    np.testing.assert_allclose(pipeline.predict(X), expected)
    rows = [[wt, f"c{cyl}"] for wt, cyl in zip(X["wt"], X["cyl"], strict=True)]
    np.testing.assert_allclose(Regressor("~ x0 * x1").fit(rows, MPG).predict(rows), expected)


@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_clones_and_pickles(kind):
    model = kind("~ scale(wt) + I(hp > limit)", env={"limit": 100}).fit(X, CARS["vs"] * (CARS["mpg"] < 33))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_names_come_only_from_the_columns():
    y, disp = MPG, CARS["disp"]  # noqa: F841
    for name in ("y", "disp", "MPG"):
        with pytest.raises(PylmError, match=name):
            Regressor(f"~ {name}").fit(X, y)
    model = Regressor().fit(X.rename(columns={"wt": "y"})[["y"]], y)
    np.testing.assert_allclose(model.model_.coefficients, lm("mpg ~ wt", CARS).coefficients)


def test_rows_are_paired_by_position():
    model = Regressor("~ wt").fit(X, MPG.set_axis(X.index[::-1]), pd.Series(np.ones(32)))
    np.testing.assert_allclose(model.predict(X), lm("mpg ~ wt", CARS).fitted_values)


def test_a_row_with_a_missing_value_gets_no_class():
    gaps = X.assign(wt=X["wt"].mask(X["hp"] == 93))
    model = Classifier("~ wt").fit(gaps, CARS["am"])
    assert np.isnan(model.predict_proba(gaps)).any(axis=1).tolist() == gaps["wt"].isna().tolist()
    with pytest.raises(PylmError, match="position 2 have a missing value"):
        model.predict(gaps)


def test_more_classes_by_one_against_the_rest():
    with pytest.raises(PylmError, match="OneVsRestClassifier"):
        Classifier("~ qsec").fit(X, CARS["gear"])
    assert set(OneVsRestClassifier(Classifier("~ qsec")).fit(X, CARS["gear"]).predict(X)) == {3, 4, 5}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross_val_predict(Regressor("~ factor(carb)"), CARS, MPG), "every fold.*new level"),
        (lambda: Regressor("mpg ~ wt").fit(CARS, MPG), "one side"),
        (lambda: Regressor("wt").fit(CARS, MPG), "one side"),
        (lambda: Regressor().fit(X, MPG[:3]), "y has 3 values"),
        (lambda: Regressor().fit(X, MPG, [1]), "sample_weight has 1 values"),
        (lambda: Classifier().fit(X, np.ones(32)), "one class"),
        (lambda: Classifier().fit(X, ["a", "b", None, "a"] * 8), "missing value"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PylmError, match=message):
        call()


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.utils.validation", None)
    monkeypatch.delitem(sys.modules, "pylm.sklearn")
    with pytest.raises(ImportError, match="pip install") as caught:
        importlib.import_module("pylm.sklearn")
    assert isinstance(caught.value, PylmError)
