import gzip
import pickle
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pylm import lm
from pylm.errors import PylmValueError
from pylm.sizes import SIZES
from pylm.sources.files import open_table, read

pytestmark = [pytest.mark.usefixtures("small_chunks"), pytest.mark.filterwarnings("error")]

ROWS = 1500


@pytest.fixture
def frame():
    late = np.arange(ROWS) >= 1000
    return pd.DataFrame(
        {
            "x": np.random.default_rng(1).normal(size=ROWS),
            "late": np.where(late, 0.5, np.nan),
            "label": np.where(late, 'two\nlines, "quoted"', "a").tolist(),
            "flag": pd.array(np.where(late, None, True), "boolean"),
            "day": pd.array([date(2024, 2, 20 if is_late else 1) for is_late in late], "date32[pyarrow]"),
        }
    )


def in_chunks(path, columns=None, **options):
    table = pickle.loads(pickle.dumps(open_table(path, **options)))
    chunks = [chunk.frame() for chunk in table.chunks(columns)]
    assert len(chunks) > 2
    pd.testing.assert_frame_equal(pd.concat(chunks), table.read(columns), check_exact=True)
    return pd.concat(chunks)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_text_in_chunks(saved, frame, compress):
    days = [day.strftime("%d/%m/%Y") for day in frame["day"]]
    path = saved(compress(frame.assign(day=days).to_csv(index=False).encode()))
    pd.testing.assert_frame_equal(in_chunks(path), frame, check_exact=True)
    pd.testing.assert_frame_equal(in_chunks(path, ["late"]), frame[["late"]])
    assert in_chunks(path, []).shape == (ROWS, 0)
    assert len(in_chunks(path, nrows=1234)) == 1234


@pytest.mark.parametrize(
    ("first", "last", "dtype"),
    [("1", "2", "int64"), ("1", "NA", "Int64"), ("1", "2.5", "float64"), ("NA", "2.5", "float64")],
)
def test_whole_numbers_that_change_in_a_later_chunk(saved, first, last, dtype):
    column = read(saved(f"x,y\n{first},1\n" + "100000,2\n" * ROWS + f"{last},3\n"))["x"]
    assert column.dtype == dtype
    expected = [float(cell.replace("NA", "nan")) for cell in (first, last)]
    np.testing.assert_array_equal(column.astype(float).iloc[[0, -1]], expected)


@pytest.mark.parametrize("most_cells", [0, 10**6], ids=["streamed", "in memory"])
def test_a_model_has_the_same_labels_and_values_in_every_chunk(saved, monkeypatch, most_cells):
    monkeypatch.setattr(SIZES, "most_cells_in_memory", most_cells)
    path = saved("x,y\n" + "100000,1\n7,2\n100000,4\n" * 500 + "2.5,3\n")
    assert lm("y ~ factor(x)", path).xlevels == {"factor(x)": ["2.5", "7", "1e+05"]}
    assert lm("y ~ x", path).model["x"].iloc[-1] == 2.5


def test_only_wholly_empty_rows_are_left_out(saved):
    path = saved("a,x,y\n" + "b,1,2\n,,\n,,3\n" * 500)
    assert in_chunks(path, ["x"])["x"].isna().tolist() == [False, True] * 500


@pytest.mark.parametrize(
    ("usual", "ending", "message"),
    [
        ("1.5,2\n", "oops,2\n", "column 'x', row 1501: 'oops'"),
        ("TRUE,2\n", "maybe,2\n", "column 'x', row 1501: 'maybe'"),
        ("2024-01-01,2\n", "2024-01-01 25:00,2\n", "column 'x', row 1501"),
        ("absent,2\n", "1.5,2\n" * 1500, "run of numbers"),
        ("1.5,2\n", "1.", "line 1502 has 1 fields, not 2"),
        ("a,2\n", '"b,2', "line 1502 is never closed"),
        ("a,2\n", "Total,3000\n", 'totals="drop"'),
    ],
    ids=lambda text: text[:12],
)
def test_late_faults(saved, usual, ending, message):
    with pytest.raises(PylmValueError, match=message):
        list(open_table(saved("x,y\n" + usual * ROWS + ending)).chunks(["x"]))


def test_a_file_that_changes_between_passes(saved):
    table = open_table(saved("x,y\n1,2\n"))
    saved("x,y\n1,2\n3,4\n")
    with pytest.raises(PylmValueError, match="changed"):
        table.read()


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(ROWS),
        pd.RangeIndex(10, 10 + 2 * ROWS, 2),
        pd.Index([f"r{row}" for row in range(ROWS)], name="id"),
        pd.MultiIndex.from_product([["a", "b"], range(ROWS // 2)]),
    ],
)
def test_parquet_in_chunks(tmp_path, frame, index):
    frame["size"] = pd.Categorical(["S", None, "L"] * (ROWS // 3), ["S", "M", "L"], ordered=True)
    frame["cyl"] = pd.Categorical([8] * 1000 + [4] * 500)
    frame.index = index
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=130)
    pd.testing.assert_frame_equal(in_chunks(tmp_path / "t.parquet"), frame, check_exact=True)
    pd.testing.assert_frame_equal(in_chunks(tmp_path / "t.parquet", ["x"]), frame[["x"]])


def test_parquet_row_groups_of_any_length_keep_their_order(tmp_path, frame):
    frame["size"] = pd.Categorical(["S", None, "L"] * (ROWS // 3), ["S", "M", "L"])
    table = pa.Table.from_pandas(frame)
    with pq.ParquetWriter(tmp_path / "t.parquet", table.schema) as writer:
        for start, stop in pairwise([0, 0, 30, 70, 700, 700, 900, 901, 1_495, ROWS, ROWS]):
            writer.write_table(table[start:stop])
    pd.testing.assert_frame_equal(in_chunks(tmp_path / "t.parquet"), frame, check_exact=True)


def test_parquet_row_groups_may_have_more_levels_than_their_codes_can_hold(tmp_path):
    labels = [f"level {number}" for number in range(200, 0, -1)]
    groups = [pa.table(pd.DataFrame({"g": pd.Categorical(own, own)})) for own in (labels[:100], labels[100:])]
    with pq.ParquetWriter(tmp_path / "t.parquet", groups[0].schema) as writer:
        list(map(writer.write_table, groups))
    column = read(tmp_path / "t.parquet")["g"]
    assert list(column) == list(column.cat.categories) == labels


def test_a_parquet_file_that_changes_before_its_chunk_is_used_is_refused(tmp_path, frame):
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=100)
    chunk = next(open_table(tmp_path / "t.parquet").chunks(["x"]))
    frame[::2].to_parquet(tmp_path / "t.parquet")
    with pytest.raises(PylmValueError, match="it changed"):
        chunk["x"]


def test_parquet_without_pandas_notes(tmp_path):
    table = pa.table({"g": pa.array(["b"] * 1000 + ["a"] * 500).dictionary_encode()})
    pq.write_table(table, tmp_path / "t.parquet")
    assert in_chunks(tmp_path / "t.parquet")["g"].dtype == pd.Series(["a"]).dtype
    assert in_chunks(tmp_path / "t.parquet", []).shape == (ROWS, 0)
    pq.write_table(table.slice(0, 0), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").shape == (0, 1)


def test_parquet_integers_keep_their_gaps_and_can_be_edited(tmp_path):
    pq.write_table(pa.table({"id": [2**60 + 1, None], "x": [0.5, 1.5]}), tmp_path / "t.parquet")
    frame = read(tmp_path / "t.parquet")
    frame.loc[0, "x"] = 5
    assert frame.to_dict("list") == {"id": [2**60 + 1, None], "x": [5, 1.5]}


def test_truncated_parquet(saved, frame):
    with pytest.raises(PylmValueError, match="truncated"):
        read(saved(frame.to_parquet()[:-100], "t.parquet"))
