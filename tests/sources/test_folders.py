"""Folders and patterns: which files they stand for, and how those are typed as one table."""

import datetime
import os
import pickle
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pylm import PylmError, coef, lm, nobs, read, residuals, scan
from pylm.core.model import data_of
from pylm.sizes import SIZES
from pylm.sources.files.delimited import DelimitedFile
from tests.paths import choose_sizes

pytestmark = pytest.mark.filterwarnings("error")

Y = [4.1, 6.3, 5.2, 9.4, 7.7, 8.8, 3.5, 6.9]
TIDY = pd.DataFrame({"y": Y, "x": [1, 3, 2, 7, 5, 6, 1, 4], "g": ["a", "b/c d", "e", "a"] * 2})


@pytest.fixture(autouse=True, params=["gathered", "streamed"])
def either_way(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "streamed":
        choose_sizes(monkeypatch, most_cells_in_memory=-1, most_spooled_bytes=0, chunk_rows=4)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def halves(cells):
    for name, rows in (("p1.csv", slice(4)), ("p2.csv", slice(4, 8)), ("all.csv", slice(8))):
        pd.DataFrame({"y": Y, "v": cells})[rows].to_csv(name, index=False)


def assert_same_fit(formula, data, other):
    pd.testing.assert_series_equal(coef(lm(formula, data)), coef(lm(formula, other)), rtol=1e-9)


@pytest.mark.parametrize("data", ["t", "t/**/*.parquet"])
def test_what_a_writer_left_behind_is_passed_over(data):
    Path("t/_temporary/0").mkdir(parents=True)
    for name in ("part-0", "_temporary/0/part-0", ".part-0"):
        TIDY.to_parquet(f"t/{name}.parquet")
    assert nobs(lm("y ~ x", data)) == 8


@pytest.mark.parametrize("data", ["t", "t/*/*.parquet"])
@pytest.mark.parametrize(
    "key", [TIDY.g, [2020, 2021, 2024, 2020] * 2, [0.5, 1.5] * 4, [True, False] * 4, ["01", "002"] * 4]
)
def test_partition_columns(data, key):
    TIDY.assign(g=key).to_parquet("t", partition_cols=["g"])
    assert_same_fit("y ~ .", data, TIDY.assign(g=key))
    assert_same_fit("y ~ g", data, TIDY.assign(g=key))


def test_partitions_of_text_and_a_missing_key():
    for key, rows in (("a", TIDY[:3]), ("b", TIDY[3:7]), ("__HIVE_DEFAULT_PARTITION__", TIDY[7:])):
        write(f"t/k={key}/0.csv", rows.to_csv(index=False))
    assert_same_fit("y ~ x + k", "t", TIDY.assign(k=[*"aaabbbb", None]))


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
@pytest.mark.parametrize("data", ["t", "t/data", "t/data/*.csv"])
def test_a_table_with_a_log_is_refused(log, kind, data):
    write(f"t/{log}", "{}")
    write("t/data/0.csv", TIDY.to_csv())
    with pytest.raises(PylmError, match=kind):
        lm("y ~ x", data)


@pytest.mark.parametrize("data", ["runs [2024]", "runs [2024]/*.csv", "runs [2024]/a[1].csv"])
def test_brackets_are_literal(data):
    write("runs [2024]/a[1].csv", TIDY.to_csv(index=False))
    assert nobs(lm("y ~ x", data)) == 8


@pytest.mark.parametrize(
    "cells",
    [
        [*(f"2024-01-0{day}" for day in range(1, 5)), *(f"2024-01-05 1{hour}:00" for hour in range(4))],
        [*(f"0{day}/01/2024" for day in range(1, 5)), *(f"2{day}/01/2024" for day in range(4))],
        [*(f"01/0{day}/2024" for day in range(1, 5)), *(f"01/2{day}/2024" for day in range(4))],
        ["a", "b", "n/a", "b", *["n/a"] * 4],
        [*["n/a"] * 4, "a", "b", "n/a", "b"],
        ["1", "2", "3", "4", "1.5", "2.9", "3.7", ""],
    ],
)
def test_text_files_are_typed_as_one(cells):
    halves(cells)
    assert_same_fit("y ~ v", "p*.csv", read("all.csv"))


def test_a_fault_in_a_later_file_is_placed_there():
    halves(["1 kg", "2.5 kg", "3 kg", "2 kg", "4 kg", "5000 g", "6 kg", "9 kg"])
    with pytest.raises(PylmError, match=r"'p2\.csv': column 'v', row 2: '5000 g'"):
        lm("y ~ v", "p*.csv")


def test_columns_are_matched_by_name():
    write("a.csv", TIDY[:4].to_csv(index=False))
    write("b.csv", TIDY[4:][["g", "x", "y"]].to_csv(index=False, sep=";"))
    assert_same_fit("y ~ .", "*.csv", TIDY)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_fractions_in_a_later_file_make_the_whole_column_double(suffix):
    for name, rows in (("a", TIDY[:4]), ("b", TIDY[4:].assign(x=[0.5, 1.5, 2.5, 3.5]))):
        getattr(rows, f"to_{suffix}")(f"{name}.{suffix}", index=False)
    column = data_of(lm("y ~ x", f"*.{suffix}"), "test").call.data
    column = (column.whole(["x"]) if hasattr(column, "whole") else column).column("x")
    assert (column.kind, column.values.tolist()) == ("double", [1, 3, 2, 7, 0.5, 1.5, 2.5, 3.5])


@pytest.mark.parametrize(
    "frame",
    [
        TIDY.assign(g=pd.period_range("2020", periods=4, freq="Y").repeat(2)),
        TIDY.assign(g=pd.interval_range(0, 4).repeat(2)),
        pl.DataFrame({"y": Y, "g": pl.Series(["é;", "low"] * 4, dtype=pl.Enum(["none", "low", "é;"]))}),
        pl.DataFrame({"y": Y, "g": pl.Series(["b", "a"] * 4, dtype=pl.Categorical)}),
    ],
)
def test_a_frame_and_its_parquet_file_give_one_fit(frame):
    (frame.to_parquet if isinstance(frame, pd.DataFrame) else frame.write_parquet)("d.parquet")
    assert_same_fit("y ~ g", "d.parquet", frame)


def test_old_timestamps_in_parquet():
    table = pa.table({"t": pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pq.write_table(table, "d.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read("d.parquet")["t"][0].year == 9999


def test_text_is_parsed_once_and_leaves_no_file(tmp_path, monkeypatch):
    parses, blocks = [], DelimitedFile.blocks
    monkeypatch.setattr(DelimitedFile, "blocks", lambda file: parses.append(file) or blocks(file))
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    fit = lm("y ~ poly(x, 2) + g", write("d.csv", TIDY.to_csv()))
    expected = residuals(fit)
    assert len(parses) == 1
    assert not os.listdir(tempfile.gettempdir())
    copy = pickle.loads(pickle.dumps(fit))
    del fit
    pd.testing.assert_series_equal(residuals(copy), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_shares_the_parsed_text():
    with open(write("d.csv", TIDY.to_csv()), "rb") as stream:
        files = scan(stream)
    files.whole(["y"])
    if not (child := os.fork()):
        is_right = False
        try:
            is_right = files.whole(["y"]).column("y").values.tolist() == Y
            del files
        finally:
            os._exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0
    assert_same_fit("y ~ x", files, TIDY)


def test_no_room_for_the_temporary_file(monkeypatch):
    monkeypatch.setattr(SIZES, "most_spooled_bytes", 0)
    monkeypatch.setattr(tempfile, "tempdir", "absent")
    with pytest.raises(PylmError, match="TMPDIR"):
        lm("y ~ x", write("d.csv", TIDY.to_csv()))
