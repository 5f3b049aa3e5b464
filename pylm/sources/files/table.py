"""What every format offers: its column names, and chosen columns whole or in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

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
        return chunks[0] if len(chunks) == 1 else pd.concat(chunks)

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of `read` as one frame or more. Each call is a new pass over the file."""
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


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    series = values.to_pandas(types_mapper=_PANDAS_TYPES.get)
    # Arrow lends its numbers read-only, and users edit their frames.
    return series.copy() if series.dtype.kind in "fiuMm" else series
