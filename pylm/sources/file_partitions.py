"""One data file or many, as parts that are read afresh in each pass."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pandas as pd

from pylm.errors import PylmFileNotFoundError, PylmValueError, listed
from pylm.rlang.values import Vector
from pylm.sources.files import open_table
from pylm.sources.files.source import PathOrFile
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions
from pylm.sources.progress import progress_bar

T = TypeVar("T")

MOST_CELLS_IN_MEMORY = 20_000_000


def _matching_files(path: PathOrFile) -> list[Any]:
    """The file itself, the files of a folder or those that fit a pattern, with part-2 before part-10."""
    if not isinstance(path, str | os.PathLike):
        return [path]
    pattern = os.path.expanduser(path)
    if os.path.isdir(pattern):
        # Spark and Dask keep their notes in files such as _SUCCESS and _metadata.
        pattern = os.path.join(glob.escape(pattern), "**", "[!_]*")
    elif os.path.exists(pattern) or not glob.has_magic(pattern) or "://" in pattern:
        return [path]
    found = [name for name in glob.glob(pattern, recursive=True) if os.path.isfile(name)]
    if not found:
        raise PylmFileNotFoundError(f"No file matches '{os.fspath(path)}'.")
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


class Files(Partitions):
    """Rows that have no label of their own are numbered from `first_row`, on through all the files."""

    def __init__(self, path: PathOrFile, options: dict[str, Any], first_row: int = 0) -> None:
        self.path = os.fspath(path) if isinstance(path, str | os.PathLike) else None
        self._first_row = first_row
        paths = _matching_files(path)
        self._files = [open_table(name, **options) for name in paths]
        super().__init__(self._files[0].names)
        for name, file in zip(paths, self._files, strict=True):
            if differing := sorted(set(file.names) ^ set(self.names)):
                raise PylmValueError(
                    f"'{name}' and '{paths[0]}' differ in the column(s) {listed(differing)}. "
                    "Use a pattern that picks only the parts of one table."
                )
        self._n_rows: int | None = None

    def _frames(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        n_before = 0
        for file in self._files:
            n_in_file = 0
            for frame in file.chunks(columns):
                numbers = pd.RangeIndex(n_in_file, n_in_file + len(frame.index))
                if isinstance(frame.index, pd.RangeIndex) and frame.index.equals(numbers):
                    frame.index = numbers + (n_before + self._first_row)
                n_in_file += len(numbers)
                yield frame
            n_before += n_in_file
        self._n_rows = n_before

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> Iterator[T]:
        self.n_passes += 1
        with progress_bar(self.n_passes, "rows", self._n_rows) as bar:
            for frame in self._frames(columns):
                yield task(frame)
                bar.update(len(frame.index))

    def in_memory(self, columns: Sequence[str]) -> Table | None:
        frames, n_rows = [], 0
        for frame in self._map(columns, lambda frame: frame):
            n_rows += len(frame.index)
            if n_rows * len(columns) > MOST_CELLS_IN_MEMORY:
                return None
            frames.append(frame)
        gathered = _Frames(self.names, frames).whole(columns)
        table = Table(self.names, self._later_column, gathered.labels, shareable=True)
        table.converted = gathered.converted
        return table

    def _later_column(self, position: int) -> Vector:
        return self.whole([self.names[position]]).converted[self.names[position]]


class _Frames(Partitions):
    """Parts that have been read already."""

    def __init__(self, names: list[str], frames: list[pd.DataFrame]) -> None:
        super().__init__(names)
        self._frames = frames

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> Iterator[T]:
        return (task(frame[list(columns)]) for frame in self._frames)


def scan(path: PathOrFile, **options: Any) -> Files:
    """Files to pass as `data`, read with the options of `read` and only as far as a model needs.

    `lm(formula, path)` is short for `lm(formula, scan(path))`.

    Parameters
    ----------
    path : path or binary file
        One file, a folder of files, or a pattern such as "data/*.parquet".
    """
    return Files(path, options)
