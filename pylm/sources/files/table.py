"""What every format offers: its column names, and chosen columns whole or in chunks."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pylm.errors import PylmValueError, did_you_mean, listed
from pylm.sources.files.source import Source

# These keep their type when values are missing, so that all chunks of a column agree.
_PANDAS_TYPES = {pa.bool_(): pd.BooleanDtype(), pa.date32(): pd.ArrowDtype(pa.date32())}


class TableFile(ABC):
    """A data file whose columns are read, and checked, only when asked for."""

    names: list[str]
    file_starts: Sequence[int] = (0,)  # the first row of each file that the table is made of
    n_rows: int | None = None  # where the file states it
    schema: Any = None  # likewise: files with equal schemas have columns of equal types

    def __init__(self, source: Source) -> None:
        self.source = self._source = source

    def read(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The given columns, or all, as one frame."""
        chunks = list(self.chunks(columns))
        # Arrow lends its numbers read-only, and users edit their frames.
        return chunks[0].copy() if len(chunks) == 1 else pd.concat(chunks)

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of `read` as one read-only frame or more."""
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


def shared_column(values: pa.Array | pa.ChunkedArray) -> Any:
    """What a frame holds for a column. It may share Arrow's memory, and is then read-only."""
    if pa.types.is_integer(values.type) and values.null_count:
        return pd.arrays.IntegerArray(np.asarray(values.fill_null(0)), np.asarray(values.is_null()))
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return values.to_numpy(zero_copy_only=False)
    return values.to_pandas(types_mapper=_PANDAS_TYPES.get)


def to_series(values: pa.Array | pa.ChunkedArray) -> pd.Series:
    """A column that can be edited."""
    return pd.Series(shared_column(values), copy=True)


def check_same_columns(files: Sequence[tuple[Source, list[str]]]) -> None:
    first, names = files[0]
    for source, own in files:
        if differing := list((Counter(names) - Counter(own)) + (Counter(own) - Counter(names))):
            raise PylmValueError(
                f"{source.label} and {first.label} differ in the column(s) {listed(sorted(differing))}. "
                "Use a pattern that picks only the parts of one table."
            )
