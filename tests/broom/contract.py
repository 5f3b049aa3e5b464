"""The one check that holds the columns of every result."""

import numpy as np
import pandas as pd

from tests.support import assert_numbers, r, r_strings


def assert_contract(frame, code, tolerance=1e-7):
    """A plain DataFrame with broom's columns in broom's order, and the same text and numbers."""
    r(f".tidy <- as.data.frame(suppressMessages(broom::{code}))")
    if ".rownames" in r_strings("names(.tidy)"):
        assert list(frame.index) == r_strings(".tidy$.rownames")
        r(".tidy$.rownames <- NULL")
    assert type(frame) is pd.DataFrame
    assert list(frame.columns) == r_strings("names(.tidy)")
    assert code.startswith("augment") or frame.index.equals(pd.RangeIndex(len(frame)))
    for number, (name, column) in enumerate(frame.items(), 1):
        if r(f"is.numeric(.tidy[[{number}]])")[0]:
            assert pd.api.types.is_numeric_dtype(column) or column.empty
            assert_numbers(
                column.to_numpy(float, na_value=np.nan), f"as.vector(.tidy[[{number}]])", tolerance
            )
        elif r(f"is.logical(.tidy[[{number}]])")[0]:
            assert column.tolist() == list(r(f".tidy[[{number}]]")), name
        else:
            assert list(map(str, column)) == r_strings(f".tidy[[{number}]]"), name
