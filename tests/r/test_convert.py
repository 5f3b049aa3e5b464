import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from rpy2 import robjects

from pylm import PylmError, anova, data, lm, predict, residuals
from pylm.r import from_r, to_r
from tests.r.cases import CASES, HOSTILE, sample
from tests.support import MODELS, assert_numbers, assert_prints, fit_model, printed, r, r_frame, r_strings

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


@pytest.mark.parametrize("key", MODELS)
def test_r_works_on_a_converted_fit(key):
    fit = fit_model(key)
    robjects.globalenv["sent"] = to_r(fit)
    assert r_strings("class(sent)") == ["lm"]
    assert_prints(fit.summary(), "summary(sent)")
    assert_prints(anova(fit), "anova(sent)")
    assert_numbers(residuals(fit), "residuals(sent)")
    new = r_frame("d[1:4, ]")
    assert_numbers(
        predict(fit, new, interval="confidence"), "predict(sent, d[1:4, ], interval = 'confidence')"
    )


def test_r_finds_the_data_again():
    robjects.globalenv["sent"] = to_r(fit := lm("y ~ x + g", sample(), weights=sample().w))
    assert_numbers(fit.coefficients, "coef(eval(sent$call, environment(formula(sent))))")
    assert r_strings("rownames(drop1(sent))") == ["<none>", "x", "g"]


@pytest.mark.parametrize("case", CASES)
def test_fit_there_and_back(case):
    fit = CASES[case]()
    back = from_r(to_r(fit))
    assert type(back) is type(fit)
    assert (
        printed(back.summary()).split("Coefficients:")[-1]
        == printed(fit.summary()).split("Coefficients:")[-1]
    )
    np.testing.assert_allclose(residuals(back), residuals(fit), atol=1e-10)
    if residuals(fit).index.is_unique and residuals(fit).index.nlevels == 1:
        assert list(map(str, residuals(back).index)) == list(map(str, residuals(fit).index))


def test_globals_that_a_fit_needs_come_along():
    r("power <- 3; knots <- c(100, 200); fit <- lm(mpg ~ I(wt^power) + cut(hp, c(0, knots, 400)), mtcars)")
    assert_numbers(predict(from_r(r("fit")), data("mtcars").iloc[:3]), "predict(fit, mtcars[1:3, ])")


def test_fit_without_a_model_frame_or_among_unreadable_objects():
    r("fit <- local({bytes <- raw(2); lm(mpg ~ log(wt), mtcars, model = FALSE)})")
    assert_prints(from_r(r("fit")).summary(), "summary(fit)")


WHEN = pd.to_datetime(["2020-01-01 10:00:00.25", None, "1950-06-01 00:00:00.00"])
COLUMNS = {
    "double": ([0.1, np.nan, -np.inf], "numeric", ["0.1", None, "-Inf"]),
    "single": (np.array([0.5, 1, 2], "float32"), "numeric", ["0.5", "1", "2"]),
    "integer": ([1, -2, 2**31 - 1], "integer", ["1", "-2", "2147483647"]),
    "small": (np.array([1, 2, 3], "uint8"), "integer", ["1", "2", "3"]),
    "missing integer": (pd.array([1, None, 3]), "integer", ["1", None, "3"]),
    "R's NA code": ([-(2**31), 0, 1], "numeric", ["-2147483648", "0", "1"]),
    "large": (pd.array([2**40 + 1, None, 3]), "numeric", ["1099511627777", None, "3"]),
    "huge": (pd.array([2**62 + 1, None, -3]), "integer64", None),
    "flag": ([True, False, True], "logical", ["TRUE", "FALSE", "TRUE"]),
    "missing flag": (pd.array([True, None, False]), "logical", ["TRUE", None, "FALSE"]),
    "text": ([HOSTILE[4], None, "NA"], "character", [HOSTILE[4], None, "NA"]),
    "factor": (pd.Categorical(["b", None, "a"], ["z", "b", "a"]), "factor", ["b", None, "a"]),
    "ordered": (pd.Categorical(["b", "a", "a"], ["b", "a"], True), "ordered", ["b", "a", "a"]),
    "integer factor": (pd.Categorical([10, None, 2], [10, 2, 5]), "factor", ["10", None, "2"]),
    "date": (
        pd.array([datetime.date(2020, 2, 29), None, datetime.date(1900, 1, 1)], "date32[pyarrow]"),
        "Date",
        ["2020-02-29", None, "1900-01-01"],
    ),
    "time": (WHEN.as_unit("ns"), "POSIXct", ["2020-01-01 10:00:00.25", None, "1950-06-01"]),
    "zoned": (
        WHEN.as_unit("us").tz_localize("Asia/Tokyo"),
        "POSIXct",
        ["2020-01-01 10:00:00.25", None, "1950-06-01"],
    ),
    "duration": (pd.to_timedelta([90, None, -1], "s").as_unit("us"), "difftime", ["90", None, "-1"]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_column_there_and_back(name):
    values, r_class, texts = COLUMNS[name]
    frame = pd.DataFrame({name: values})
    robjects.globalenv["sent"] = to_r(frame)
    assert r_strings("c(names(sent), class(sent[[1]])[1], rownames(sent))") == [name, r_class, "1", "2", "3"]
    assert texts is None or r_strings("sent[[1]]") == texts
    assert_frame_equal(from_r(r("sent")), frame, check_exact=True)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(HOSTILE[:3]),
        pd.Index([7, 0, 3]),
        pd.Index([1, 2, 3]),
        pd.Index(["a", "a", "a.1"]),
        pd.Index([0.5, 1.5, 2.5], name="dose"),
        pd.RangeIndex(3, name="row"),
        pd.DatetimeIndex(["2020-01-01", "2020-01-02", "2020-01-05"], name="day"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["site", None]),
    ],
)
def test_index_there_and_back(index):
    frame = pd.DataFrame({"x": [1.0, 2, 3], "y": [4.0, 5, 6]}, index)
    robjects.globalenv["sent"] = to_r(frame)
    assert_frame_equal(from_r(r("sent")), frame)
    assert from_r(r("sent[c(3, 2), ]")).x.tolist() == [3, 2]


def test_index_of_mixed_types_becomes_text():
    assert list(from_r(to_r(pd.DataFrame({"x": [1, 2]}, ["a", 1]))).index) == ["a", "1"]


def test_changes_made_in_r_are_kept():
    robjects.globalenv["sent"] = to_r(pd.DataFrame({"k": pd.array([1, 2]), "g": pd.Categorical([1, 2])}))
    back = from_r(r("sent$k <- sent$k + 0.5; levels(sent$g) <- c('one', 'two'); sent"))
    assert back.to_dict("list") == {"k": [1.5, 2.5], "g": ["one", "two"]}


@pytest.mark.parametrize(
    "code",
    [
        "iris",
        "mtcars",
        "airquality",
        "iris[0, ]",
        "esoph[c(9, 2), ]",
        "data.frame(d = Sys.Date() + c(0, NA))",
    ],
)
def test_r_frame_there_and_back(code):
    robjects.globalenv["sent"] = to_r(from_r(r(code)))
    assert r(f"identical(sent, {code})")[0]


def test_polars_and_arrow_frames():
    frame = pl.from_pandas(sample())
    for given in (frame, frame.to_arrow()):
        assert_frame_equal(from_r(to_r(given)), sample())


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: to_r([1, 2]), "a fit or a data frame"),
        (lambda: to_r(pd.DataFrame({"id": np.array([2**63], "uint64")})), "'id' holds integers too large"),
        (lambda: from_r("fit"), "an rpy2 object"),
        (lambda: from_r(r("MASS::rlm(mpg ~ wt, mtcars)")), "class rlm"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(PylmError, match=message):
        action()
