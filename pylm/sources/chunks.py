"""Some rows of a file, as Arrow holds them. A pandas frame for each would slow every pass."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

# These keep their type when values are missing, so that all chunks of a column agree.
_PANDAS_TYPES = {pa.bool_(): pd.BooleanDtype(), pa.date32(): pd.ArrowDtype(pa.date32())}


class Chunk:
    """As much of a frame as a pass needs. Its arrays are Arrow's or pandas', and a dictionary is text.

    `load` gives them when they are first used, so that each thread can read its own chunk.
    """

    def __init__(self, columns: list[str], load: Callable[[], list[Any]], index: pd.Index) -> None:
        self.columns, self._load, self.index = columns, cache(load), index
        self._positions = {name: position for position, name in enumerate(columns)}

    def __getitem__(self, name: str) -> Any:
        values = self._load()[self._positions[name]]
        is_text = isinstance(values, pa.StringArray | pa.LargeStringArray | pa.DictionaryArray)
        return values if is_text else shared_column(values)

    def assign(self, /, **more: Any) -> "Chunk":
        return Chunk([*self.columns, *more], lambda: [*self._load(), *more.values()], self.index)

    def frame(self) -> pd.DataFrame:
        arrays = dict(enumerate(map(shared_column, self._load())))  # numbered, because names may repeat
        frame = pd.DataFrame(arrays, index=pd.RangeIndex(len(self.index)), copy=False)
        frame.columns, frame.index = pd.Index(self.columns), self.index
        return frame


def shared_column(values: Any) -> Any:
    """What a frame holds for a column. It may share Arrow's memory, and is then read-only."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_integer(values.type) and values.null_count:
        return pd.arrays.IntegerArray(np.asarray(values.fill_null(0)), np.asarray(values.is_null()))
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return values.to_numpy(zero_copy_only=False)
    return values.to_pandas(types_mapper=_PANDAS_TYPES.get)


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column that can be edited."""
    return pd.Series(shared_column(values), copy=True)
