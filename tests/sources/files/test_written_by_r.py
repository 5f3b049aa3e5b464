import pickle
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest

from pylm import load
from pylm.errors import PylmError, PylmValueError
from pylm.sources.files import open_table, read

pytestmark = pytest.mark.filterwarnings("error")

SCRIPT = r"""
d <- data.frame(
  x = c(1.5, NA, -1e-20), n = c(1L, 2L, NA), flag = c(TRUE, NA, FALSE),
  label = c('say "hi", ok', "\u00c9vora  b", NA),
  size = factor(c("S", NA, "None"), c("S", "M", "None"), ordered = TRUE),
  day = as.Date(c("2024-02-01", NA, "1969-12-31")),
  time = as.POSIXct(c("2024-02-01 10:30:00", NA, "2024-07-01 00:00:00"), tz = "Europe/Lisbon"),
  row.names = c("Mazda RX4", "b", "c")
)
write.csv(d, "csv", fileEncoding = "UTF-8")
write.csv(d, "empty_na", na = "", fileEncoding = "UTF-8")
write.csv(d, "utf16", fileEncoding = "UTF-16LE")
write.csv2(d, "csv2", fileEncoding = "latin1")
d_text <- transform(d, time = format(time))
write.table(d_text, "table", fileEncoding = "UTF-8")
write.table(d_text, "table_comma", dec = ",", fileEncoding = "UTF-8")
write.table(d, "tabs", sep = "\t", fileEncoding = "UTF-8")
write.table(d, "commas", sep = ",", fileEncoding = "UTF-8")
for (name in c("iris", "mtcars", "airquality", "esoph", "longley", "sleep")) {
  frame <- get(name)
  saveRDS(frame, paste0(name, ".rds"))
  write.csv(frame, paste0(name, ".csv"))
  write.csv2(frame, paste0(name, ".csv2"), row.names = FALSE)
  write.table(frame, paste0(name, ".table"))
  write.table(frame, paste0(name, ".tsv"), sep = "\t", quote = FALSE)
}
write.table(cars["dist"], "one_column")
saveRDS(d, "gzip.rds"); saveRDS(d, "xz.rds", compress = "xz"); saveRDS(d, "ascii.rds", ascii = TRUE)
saveRDS(d, "v2.rds", version = 2, compress = FALSE)
fit <- lm(dist ~ speed, cars)
named <- c(a = 1, b = NA)
grid <- matrix(1:4, 2, dimnames = list(c("r", "s"), c("u", "v")))
save(d, fit, named, grid, file = "one.RData"); save(d, cars, file = "two.RData"); saveRDS(fit, "fit.rds")
odd <- data.frame(seq = 3:1, code = as.character(c(1L, NA, 3L)), real = as.character(c(0.1 + 0.2, 1e5, NA)))
odd$sorted <- sort(c(3, 1, 2)); odd$wide <- cbind(a = 1:3, b = 4:6); odd$z <- scale(1:3)
odd$wait <- as.difftime(1:3, units = "days"); odd$items <- list(1, "a", NULL)
odd$level <- structure(1:3, levels = c("c", "b", "a"), class = "factor")
saveRDS(odd[c(1, 2, 3), ], "subset.rds"); saveRDS(odd, "odd.rds"); saveRDS(cars[c(5, 2), ], "rows.rds")
saveRDS(structure(list(x = 1:2e9), class = "data.frame", row.names = c(NA, -2e9L)), "huge.rds")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    (folder / "write.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "write.R"], cwd=folder, check=True)
    return folder


def values(series):
    return [None if pd.isna(value) else value for value in series]


def check_columns(frame):
    assert list(frame.index) == ["Mazda RX4", "b", "c"]
    assert {name: values(frame[name]) for name in frame.columns if name != "time"} == {
        "x": [1.5, None, -1e-20],
        "n": [1, 2, None],
        "flag": [True, None, False],
        "label": ['say "hi", ok', "Évora  b", None],
        "size": ["S", None, "None"],
        "day": [date(2024, 2, 1), None, date(1969, 12, 31)],
    }
    assert frame["flag"].dtype == pd.BooleanDtype()
    clock_times = values(frame["time"].dt.tz_localize(None))
    assert clock_times == [pd.Timestamp("2024-02-01 10:30"), None, pd.Timestamp("2024-07-01")]


@pytest.mark.parametrize(
    "name", ["csv", "empty_na", "utf16", "csv2", "table", "table_comma", "tabs", "commas"]
)
def test_text(folder, name):
    check_columns(read(folder / name, encoding={"csv2": "latin1"}.get(name)))


@pytest.mark.parametrize("name", ["gzip.rds", "xz.rds", "ascii.rds", "v2.rds", "one.RData"])
def test_serialised(folder, name):
    with open(folder / name, "rb") as stream:
        frame = read(stream)
    check_columns(frame)
    assert frame["size"].dtype == pd.CategoricalDtype(["S", "M", "None"], ordered=True)
    assert frame["time"].iloc[2] == pd.Timestamp("2024-06-30 23:00Z")
    check_columns(pickle.loads(pickle.dumps(open_table(folder / name))).read())


@pytest.mark.parametrize("suffix", ["csv", "csv2", "table", "tsv"])
@pytest.mark.parametrize("name", ["iris", "mtcars", "airquality", "esoph", "longley", "sleep"])
def test_r_data_sets(folder, name, suffix):
    expected, frame = read(folder / f"{name}.rds"), read(folder / f"{name}.{suffix}")
    assert list(frame.columns) == list(expected.columns)
    for column in expected:
        if frame[column].dtype.kind in "fi":
            both = frame[column].astype(float), expected[column].astype(float)
            np.testing.assert_allclose(*both, rtol=1e-14)
        else:
            assert values(frame[column]) == values(expected[column])
            assert expected[column].dtype == "category"


def test_row_numbers(folder):
    assert read(folder / "one_column")["dist"].head(2).to_dict() == {1: 2, 2: 10}
    assert list(read(folder / "rows.rds").index) == [5, 2]
    pd.testing.assert_index_equal(read(folder / "iris.rds").index, pd.RangeIndex(1, 151))


@pytest.mark.parametrize("name", ["odd.rds", "subset.rds"])
def test_unusual_columns(folder, name):
    table = open_table(folder / name)
    with pytest.raises(PylmError, match="Column 'items'"):
        table.read()
    frame = table.read([column for column in table.names if column != "items"])
    assert {column: values(frame[column]) for column in frame} == {
        "seq": [3, 2, 1],
        "code": ["1", None, "3"],
        "real": ["0.3", "1e+05", None],
        "sorted": [1, 2, 3],
        "wide.a": [1, 2, 3],
        "wide.b": [4, 5, 6],
        "z": [-1, 0, 1],
        "wait": list(pd.to_timedelta([1, 2, 3], "D")),
        "level": ["c", "b", "a"],
    }


def test_choosing_an_object(folder):
    with pytest.raises(PylmValueError, match='object="d"'):
        read(folder / "two.RData")
    assert read(folder / "two.RData", object="cars").shape == (50, 2)
    with pytest.raises(PylmValueError, match=r"no data frame, only an object of class lm"):
        read(folder / "fit.rds")


def test_parsed_objects(folder):
    objects = load(folder / "one.RData")
    assert objects["fit"].call == "lm(formula = dist ~ speed, data = cars)"
    check_columns(objects["d"])
    pd.testing.assert_series_equal(objects["named"], pd.Series({"a": 1, "b": np.nan}))
    assert objects["grid"].to_dict() == {"u": {"r": 1, "s": 2}, "v": {"r": 3, "s": 4}}


def test_damaged_and_oversized_files(folder, saved):
    with pytest.raises(PylmValueError, match="truncated"):
        read(saved((folder / "v2.rds").read_bytes()[:-30], "cut.rds"))
    with pytest.raises(PylmValueError, match="the limit"):
        read(folder / "huge.rds")
