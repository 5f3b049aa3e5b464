from dataclasses import replace

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest

from pylm import LinearModel, PylmError, data, lm, saveRDS
from pylm.core.model import data_of
from pylm.models.lm.summary import Summary
from pylm.r import crosscheck, to_r, write_script
from tests.r.cases import CASES, failing_with_error_in, sample
from tests.support import r

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


@pytest.mark.parametrize("case", CASES)
def test_agrees_to_the_letter(case):
    report = crosscheck(CASES[case]())
    assert report.ok and not report.notes, report


def test_report():
    report = crosscheck(lm("Y ~ X", data("heights")))
    quantities = [
        "names",
        "coefficients",
        "standard errors",
        "RSS",
        "R-squared",
        "F",
        "residuals",
        "printout",
    ]
    assert list(report.table.index) == quantities
    assert list(report.table.columns) == ["difference", "tolerance", "ok"]
    assert report.ok is True and report.table["difference"].max() < 1e-9
    assert report.r_version == r("as.character(getRversion())")[0]
    assert repr(report).startswith(f"Cross-check with R {report.r_version}: the fits agree")
    assert "<table>" in report._repr_html_()
    assert "-122.0880    31.0507" in report.r_printout


@pytest.mark.parametrize("streamed", [False, True])
def test_files_as_data(tmp_path, monkeypatch, streamed):
    path = tmp_path / 'it\'s "odd".csv'
    sample().to_csv(path, index=False)
    if streamed:
        monkeypatch.setattr("pylm.sizes.SIZES.most_cells_in_memory", 0)
    fit = lm("y ~ poly(x, 2) + g + I(gap - mean(w))", path, weights="w")
    assert data_of(fit, "").in_memory != streamed
    assert crosscheck(fit).ok


def test_polars():
    assert crosscheck(lm("y ~ gap + g", pl.from_pandas(sample(9)))).ok


def _hard_data():
    rng = np.random.default_rng(3)
    year, noise = np.arange(1990.0, 2030), rng.normal(size=40)
    return pd.DataFrame({"year": year, "t": year - 1990, "e": noise, "x": rng.normal(size=40)})


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("I(3 + 2 * t) ~ t + x", {}),
        ("I(0 * t + 0.1) ~ x", {}),
        ("I(0 * t) ~ x", {}),
        ("I(1e9 + t + e/1e4) ~ t", {}),
        ("I(t^5 + t^4 + t^3 + t^2 + t + 1) ~ poly(t, 5, raw = TRUE)", {}),
        ("e ~ year + I(year^2) + I(year^3)", {"tol": 1e-12}),
        ("e ~ poly(t, 11, raw = TRUE)", {"tol": 1e-12}),
        ("e ~ x + I(x + t/1e7)", {"weights": "t %% 3"}),
        ("e ~ x + t", {"weights": "10^(t/2 - 10)"}),
        ("I(e * 1e120) ~ I(x/1e150)", {}),
        ("I(x + t) ~ t + offset(x + 1e6)", {}),
        ("I((t - 19.5)^2) ~ t", {}),
    ],
)
def test_no_alarm_at_rounding_error(formula, arguments):
    report = crosscheck(lm(formula, _hard_data(), **arguments))
    assert report.ok, report


@pytest.mark.parametrize("formula", ["mpg ~ wt + hp", "cbind(mpg, qsec) ~ wt"])
def test_fails_on_an_error_in_the_seventh_digit(formula, monkeypatch):
    fit = lm(formula, data("mtcars"))
    rows = {"errors": "standard errors", "sigma": "standard errors", "rss": "RSS", "r_squared": "R-squared"}
    for number, row in (rows | {"f": "F", "coefficients": "coefficients", "residuals": "residuals"}).items():
        assert failing_with_error_in(number, fit, monkeypatch) == [row]


@pytest.mark.parametrize(
    ("claimed", "failing"),
    [
        ({"weights": "disp"}, "coefficients"),
        ({"subset": "-1"}, "residuals"),
        ({"formula": "mpg ~ wt + qsec"}, "names"),
        ({"formula": "mpg ~ wt"}, "names"),
        ({"formula": "cbind(mpg, qsec) ~ wt + hp"}, "coefficients"),
        ({"tol": 0.5}, "coefficients"),
    ],
)
def test_fails_on_the_fit_of_another_model(claimed, failing):
    arguments = {"formula": "mpg ~ wt + hp", "data": data("mtcars"), "weights": "drat"}
    fit, call = lm(**arguments), data_of(lm(**arguments | claimed), "").call
    report = crosscheck(LinearModel(replace(data_of(fit, ""), call=call), fit.solution))
    assert not report.table["ok"][failing] and not report.table["ok"]["printout"]


def test_fails_on_a_wrong_exact_fit():
    fit = lm("I(3 + 2 * t) ~ t + x", _hard_data())
    wrong = replace(fit.solution, coefficients=fit.solution.coefficients + np.array([[0], [0], [1e-9]]))
    assert not crosscheck(LinearModel(data_of(fit, ""), wrong)).ok


def test_fails_on_a_wrong_printout(monkeypatch):
    monkeypatch.setattr("pylm.methods.coefficients.t_two_sided", lambda t, df: np.full_like(t, 0.5))
    report = crosscheck(lm("Y ~ X", data("heights")))
    assert list(report.table.index[~report.table["ok"]]) == ["printout"]
    assert report.notes[0].startswith("The first line that differs") and "Pr(>|t|)" in report.notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lm("y ~ twice(x)", sample(), env={"twice": lambda x: 2 * x}), "your own function.* twice"),
        (lambda: lm("y ~ x", sample(), weights="log(w)", env={"log": np.exp}), "your own function.* log"),
        (lambda: lm("y ~ g", sample().replace({"g": {"b": "b\0"}})), "null or invalid character"),
        (lambda: Summary, "fit"),
    ],
)
def test_refuses_what_cannot_cross(make, message, tmp_path):
    for function in (crosscheck, to_r, lambda fit: write_script(fit, tmp_path)):
        with pytest.raises(PylmError, match=message):
            function(make())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize(
    ("formula", "subset"),
    [
        ('y ~ I({} >= as.Date("2024-01-10"))', None),
        ('y ~ x + is.element({}, as.Date("2024-01-10"))', None),
        ('y ~ I({} %in% c("2024-01-10", "2024-01-12"))', None),
        ("y ~ x", '{} - as.Date("2024-01-10") > 0'),
    ],
)
def test_refuses_a_date_set_against_date_times(formula, subset, in_parts, tmp_path):
    days = sample().assign(day=pd.date_range("2024-01-01", periods=30))
    days = dask.dataframe.from_pandas(days, 2) if in_parts else days
    mixed, mended = (
        lm(formula.format(day), days, subset and subset.format(day)) for day in ("day", "as.Date(day)")
    )
    for function in (lambda fit, _: to_r(fit), write_script, saveRDS):
        with pytest.raises(PylmError, match=r"Put as.Date\(\) around"):
            function(mixed, tmp_path / "fit")
    assert crosscheck(mended).ok


def test_text_beside_a_zoned_time_does_not_cross():
    times = sample().assign(t=pd.date_range("2024-01-01", periods=30, tz="Asia/Tokyo"))
    with pytest.raises(PylmError, match="R would misread"):
        to_r(lm('y ~ I(t >= "2024-01-10")', times))
    assert crosscheck(lm('y ~ I(t >= as.POSIXct("2024-01-10", tz = "Asia/Tokyo"))', times)).ok
    assert crosscheck(lm('y ~ I(t >= "2024-01-10")', times.assign(t=times.t.dt.tz_convert("UTC")))).ok


def test_passes_on_an_error_of_r(capfd):
    with pytest.raises(PylmError, match=r"R could not fit the model: .*unused argument"):
        crosscheck(lm("y ~ ns(x, 2, Boundary_knots = c(-4, 4))", sample()))
    assert capfd.readouterr().err == ""
