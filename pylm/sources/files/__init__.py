"""Reading one local data file as a table."""

import os
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pandas as pd


class TableFile:
    """A data file whose columns are read on demand."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.names: list[str] = list(frame.columns)

    def read(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return self._frame if columns is None else self._frame[list(columns)]

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        yield self.read(columns)


def open_table(path: str | os.PathLike[str] | IO[bytes], **options: Any) -> TableFile:
    if str(path).endswith(".parquet"):
        return TableFile(pd.read_parquet(path, **options))
    return TableFile(pd.read_csv(path, float_precision="round_trip", **options))


def read(
    path: str | os.PathLike[str] | IO[bytes], *, columns: Sequence[str] | None = None, **options: Any
) -> pd.DataFrame:
    return open_table(path, **options).read(columns)
