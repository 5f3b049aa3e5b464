"""A result never mixes two states of the data."""

import operator
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, lm
from pylm.core.model import working_fit_of
from pylm.rlang.parse import parse
from pylm.sources.fingerprints import fingerprint
from tests.paths import PATHS, routed


def arrays(n_rows):
    return dict(zip("yxwz", np.random.default_rng(0).uniform(1, 2, (4, n_rows)), strict=True))


def swap(values):
    values[[3, 4]] = values[[4, 3]]


CHANGES = {
    "shift": lambda values: np.add(values, 100, out=values),
    "double": lambda values: np.multiply(values, 2, out=values),
    "reverse": lambda values: np.copyto(values, values[::-1].copy()),
    "swap": swap,
    "last": lambda values: values.put(-1, 7),
}
RESULTS = [
    pylm.fitted,
    pylm.residuals,
    pylm.hatvalues,
    pylm.model_frame,
    pylm.weights,
    lambda fit: pylm.summary(fit).residuals,
    lambda fit: pylm.coef(pylm.update(fit, ". ~ . + z")),
    lambda fit: pylm.fitted(pickle.loads(pickle.dumps(fit))),
]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", ["float", "gaps", "int"])
def test_a_fingerprint_shows_any_change(kind, change):
    values = np.random.default_rng(0).permutation(4096).astype(int if kind == "int" else float)
    if kind == "gaps":
        values[::100] = np.nan
    before = fingerprint(values)
    assert before == fingerprint(values) and before.is_finite == (kind != "gaps")
    CHANGES[change](values)
    assert fingerprint(values) != before


@pytest.mark.parametrize("asked_before", [False, True])
@pytest.mark.parametrize("n_rows", [40, 6000])
@pytest.mark.parametrize("name", "yxw")
def test_changed_arrays_leave_results_right_or_refused(name, n_rows, asked_before):
    columns = arrays(n_rows)
    untouched = lm("y ~ x", pd.DataFrame(columns).copy(), weights="w")
    fit = lm("y ~ x", pd.DataFrame(columns, copy=False), weights="w")
    if asked_before:
        pylm.fitted(fit)
    CHANGES["reverse"](columns[name]), CHANGES["reverse"](columns["z"])
    for result in RESULTS:
        try:
            found = result(fit)
        except PylmError as error:
            assert f"'{name}' has been changed" in str(error)
        else:
            np.testing.assert_allclose(found, result(untouched))


def test_an_edit_through_pandas_does_not_reach_the_fit():
    frame = pd.DataFrame(arrays(6000))
    fit, expected = lm("y ~ x", frame), pylm.hatvalues(lm("y ~ x", frame))
    frame.loc[:100, "x"] = 0.0
    np.testing.assert_array_equal(pylm.hatvalues(fit), expected)


@pytest.mark.parametrize("ignore_index", [False, True])
def test_a_column_added_after_a_sort_is_not_paired_with_the_old_rows(ignore_index):
    frame = pd.DataFrame(arrays(40))
    fit = lm("y ~ x", frame)
    frame["before"] = frame.z
    np.testing.assert_allclose(
        pylm.coef(pylm.update(fit, ". ~ . + before")), pylm.coef(lm("y ~ x + z", frame))
    )
    frame.sort_values("w", inplace=True, ignore_index=ignore_index)
    frame["after"] = frame.z
    with pytest.raises(PylmError, match="after"):
        pylm.update(fit, ". ~ . + after")


def test_series_of_a_dict_in_another_order_are_refused():
    cars = pylm.data("mtcars")
    with pytest.raises(PylmError, match="another order"):
        lm("y ~ x", {"x": cars.wt, "y": cars.mpg[::-1]})


def residuals_times_beside(piece):
    return piece.residuals[0] @ piece.beside[0].values


def product_with(fit, text):
    return working_fit_of(fit, "test").fold(residuals_times_beside, operator.add, [parse(text)])


@pytest.mark.parametrize("path", PATHS)
def test_a_pass_evaluates_further_columns_in_the_rows_in_use(path, tmp_path, monkeypatch):
    frame = pd.DataFrame(arrays(80))
    frame.loc[::7, "x"] = np.nan
    fit = lm("y ~ x", routed(path, frame, tmp_path, monkeypatch), subset="w > 1.2")
    expected = (pylm.residuals(fit) * frame.z / frame.z.max()).sum()
    assert product_with(fit, "z / max(z)") == pytest.approx(expected)


def reshuffled(part):
    return part.sample(frac=1)


@pytest.mark.parametrize("how", ["merge", "shuffle", "own"])
def test_rows_in_another_order_each_time_are_never_paired_by_position(how):
    frame = pd.DataFrame(arrays(200)).assign(g=np.arange(200) % 20)
    parts = dd.from_pandas(frame, 3)
    data = {
        "merge": lambda: parts.merge(dd.from_pandas(pd.DataFrame({"g": range(20)}), 3), on="g"),
        "shuffle": lambda: parts.shuffle("g"),
        "own": lambda: parts.map_partitions(reshuffled),
    }[how]()
    fit, plain = lm("y ~ x", data), lm("y ~ x", frame)
    assert (
        str(pylm.summary(fit)).partition("Residuals")[2] == str(pylm.summary(plain)).partition("Residuals")[2]
    )
    assert product_with(fit, "z") == pytest.approx(product_with(plain, "z"))
    for result in (pylm.residuals, pylm.hatvalues):
        with pytest.raises(PylmError, match=r"another order.*persist"):
            result(fit)
    np.testing.assert_allclose(np.sort(pylm.residuals(lm("y ~ x", data.persist()))), np.sort(plain.residuals))


def test_a_sorted_dask_frame_keeps_its_results_by_row():
    frame = pd.DataFrame(arrays(60))
    found = pylm.residuals(lm("y ~ x", dd.from_pandas(frame, 2).set_index("z")))
    pd.testing.assert_series_equal(found, pylm.residuals(lm("y ~ x", frame.set_index("z").sort_index())))
