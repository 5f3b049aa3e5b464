"""Each kind of Python column gives the model that its counterpart gives in R."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pylm import PylmError, coef, data, lm
from pylm.sources.bundled import DATASETS
from tests.support import assert_numbers, r, r_frame

Y = [1.0, 4, 2, 8, 5, 7, 3, 9]
WHOLE = [100, 120, 3, 7, 127, 90, 1, 50]
GAPPY = [100, None, 3, 7, 127, 90, 1, 50]
FLAGS = [True, False, None, True, False, False, True, True]
WORDS = ["b", "B", "a", None, "b", "a", "B", "a"]
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(days=n) for n in WHOLE]
IN_R = {
    "whole": "c(100, 120, 3, 7, 127, 90, 1, 50)",
    "gappy": "replace(whole, 2, NA)",
    "flags": "c(TRUE, FALSE, NA, TRUE, FALSE, FALSE, TRUE, TRUE)",
    "words": "c('b', 'B', 'a', NA, 'b', 'a', 'B', 'a')",
    "days": "as.Date('2024-01-01') + whole",
}
NUMBERS, LEVELS = "x + I(x * x) + I(x^3 * 1e4)", "x"
CASES = [
    *(
        (np.array(WHOLE, kind), "whole", NUMBERS)
        for kind in ("int8", "uint8", "int32", "float16", "float32", object)
    ),
    (WHOLE, "whole", "I(-x) + factor(x %/% 64)"),
    ([decimal.Decimal(n) for n in WHOLE], "whole", NUMBERS),
    *((pd.array(GAPPY, kind), "gappy", NUMBERS) for kind in ("Int8", "Float32", "int16[pyarrow]", object)),
    (pl.Series(GAPPY, dtype=pl.UInt8), "gappy", NUMBERS),
    (pa.chunked_array([GAPPY[:3], GAPPY[3:]]), "gappy", "x + I(x > 50)"),
    (pl.Series(GAPPY).cast(pl.Decimal(9, 2)), "gappy", NUMBERS),
    (np.ma.masked_equal(WHOLE, 120), "gappy", NUMBERS),
    *((kind(FLAGS), "flags", "x + I(x + x)") for kind in (list, pl.Series, pa.array, pd.array)),
    *((pd.array(WORDS, kind), "words", LEVELS) for kind in ("string", "string[pyarrow]", object)),
    (pl.Series(WORDS), "words", LEVELS),
    (pl.Series(WORDS, dtype=pl.Categorical), "words", LEVELS),
    (pa.array(WORDS).dictionary_encode(), "words", LEVELS),
    (pd.Categorical(WORDS, ["z", "b", "B", "a"]), "factor(words, c('z', 'b', 'B', 'a'))", LEVELS),
    (pl.Series(WORDS, dtype=pl.Enum(["b", "B", "a"])), "factor(words, c('b', 'B', 'a'))", LEVELS),
    (pd.Categorical(WORDS, ["b", "B", "a"], True), "ordered(words, c('b', 'B', 'a'))", LEVELS),
    (pd.Categorical([n // 64 * 2.0 for n in WHOLE]), "factor(whole %/% 64 * 2)", LEVELS),
    (pd.cut(WHOLE, [0, 64, 128]), "cut(whole, c(0, 64, 128), c('(0, 64]', '(64, 128]'))", LEVELS),
    *((kind(DAYS), "days", "x + I(x > '2024-03-01')") for kind in (list, pl.Series, pa.array)),
    *((np.array(DAYS, f"M8[{unit}]"), "as.POSIXct(days)", "x") for unit in ("s", "ms", "us", "ns")),
    (pd.DatetimeIndex(DAYS, tz="Etc/GMT+5"), "as.POSIXct(days) + 5 * 3600", "x"),
    (
        pd.to_timedelta(WHOLE, unit="D"),
        "as.difftime(whole, units = 'days')",
        "as.numeric(x, units = 'hours')",
    ),
]


@pytest.mark.parametrize(("column", "code", "terms"), CASES)
def test_column_types(column, code, terms):
    r("; ".join(f"{name} <- {value}" for name, value in IN_R.items()))
    expected = f"coef(lm(y ~ {terms}, list(x = {code}, y = c{tuple(Y)})))"
    columns = {"x": column, "y": Y}
    make = (
        pl.DataFrame if isinstance(column, pl.Series) else pa.table if isinstance(column, pa.Array) else dict
    )
    assert_numbers(coef(lm(f"y ~ {terms}", make(columns))), expected)
    if isinstance(column, np.ndarray | pd.api.extensions.ExtensionArray):
        assert_numbers(coef(lm(f"y ~ {terms}", pd.DataFrame(columns))), expected)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ({"x": pd.to_timedelta(WHOLE, unit="D"), "y": Y}, r'as.numeric\(t, units = "days"\)'),
        ({"x": [*WHOLE[1:], "n/a"], "y": Y}, "'x' holds.*n/a"),
        ({"x": np.array(WHOLE) * 1j, "y": Y}, "complex"),
        (pd.DataFrame([WHOLE, WHOLE, Y], ["x", "x", "y"]).T, "More than one column is named 'x'"),
        (pl.LazyFrame({"x": WHOLE, "y": Y}), "collect"),
    ],
)
def test_columns_that_cannot_be_used(frame, cause):
    with pytest.raises(PylmError, match=cause):
        lm("y ~ x", frame)


@pytest.mark.parametrize("name", [name for name in DATASETS if name != "heights"])
def test_bundled_data_is_as_r_has_it(name):
    bundled, expected = data(name), r_frame(name)
    pd.testing.assert_frame_equal(
        bundled.set_axis(bundled.index.astype(str)), expected, check_dtype=False, check_exact=True
    )
