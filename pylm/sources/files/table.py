"""What every format offers: its column names, and chosen columns whole or in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pylm.errors import PylmValueError, did_you_mean, listed
from pylm.sources.files.source import Source

CHUNK_ROWS = 250_000

# These keep their type when values are missing, so that all chunks of a column agree.
_PANDAS_TYPES = {pa.bool_(): pd.BooleanDtype(), pa.date32(): pd.ArrowDtype(pa.date32())}


class TableFile(ABC):
    """A data file whose columns are read, and checked, only when asked for."""

    names: list[str]

    def __init__(self, source: Source) -> None:
        self._source = source

    def read(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The given columns, or all, as one frame."""
        chunks = list(self.chunks(columns))
        if len(chunks) == 1:
            return chunks[0].copy()  # Arrow lends its numbers read-only, and users edit their frames
        frame = pd.concat(chunks)
        # Whole numbers with gaps in one chunk and fractions in another join as a nullable type.
        for position in np.flatnonzero(frame.dtypes == pd.Float64Dtype()):
            frame.isetitem(position, frame.iloc[:, position].astype(float))
        return frame

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of `read` as one read-only frame or more. Each call is a new pass over the file.

        A column of numbers may be integers in one frame and floats in another.
        """
        if columns is None:
            return self._chunks(list(range(len(self.names))))
        return self._chunks(self._positions([columns] if isinstance(columns, str) else columns))

    @abstractmethod
    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        """Frames of the columns at these positions in `names`."""

    def _positions(self, columns: Sequence[str]) -> list[int]:
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            found.setdefault(name, []).append(position)
        for name in columns:
            if name not in found:
                hint = did_you_mean(str(name), self.names) or f" Its columns are {listed(self.names)}."
                raise PylmValueError(f"There is no column '{name}' in {self._source.label}.{hint}")
            if len(found[name]) > 1:
                raise self._source.error(f"{len(found[name])} columns are named '{name}'. Rename one.")
        return [found[name][0] for name in columns]

    def _frame(self, positions: list[int], columns: Sequence[Any], index: pd.Index) -> pd.DataFrame:
        # Numbered first, because names may repeat.
        frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(index)), copy=False)
        frame.columns = pd.Index([self.names[position] for position in positions])
        frame.index = index
        return frame


def shared_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column that may share Arrow's memory, and is then read-only."""
    if pa.types.is_integer(values.type) and values.null_count:
        return pd.Series(pd.array(values.fill_null(0).to_numpy())).mask(np.asarray(values.is_null()))
    return values.to_pandas(types_mapper=_PANDAS_TYPES.get)


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column that can be edited."""
    return shared_series(values).copy()
