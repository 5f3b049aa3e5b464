"""One data file or many, as the parts of one table."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pylm.rlang.values import Vector
from pylm.sizes import SIZES
from pylm.sources.files import open_tables
from pylm.sources.files.source import PathOrFile
from pylm.sources.folders import find_files
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions
from pylm.sources.progress import progress_bar
from pylm.threads import streamed

T = TypeVar("T")


class Files(Partitions):
    """Rows that have no label of their own are numbered from `first_row`, on through all the files."""

    def __init__(self, path: PathOrFile, options: dict[str, Any], first_row: int = 0) -> None:
        from pylm.sources.files.table import check_same_columns
        from pylm.sources.spool import spooled

        self.path = os.fspath(path) if isinstance(path, str | os.PathLike) else None
        self._first_row, self.keep = first_row, spooled
        paths, keys = ([path], {}) if self.path is None else find_files(self.path)
        self._tables = first, *others = open_tables(paths, **options)
        check_same_columns([(table.source, table.names) for table in self._tables])
        self._keys = {name: values for name, values in keys.items() if name not in first.names}
        may_differ = any(table.schema is None or table.schema != first.schema for table in others)
        super().__init__([*first.names, *self._keys], may_differ)
        counts = [table.n_rows for table in self._tables]
        self.n_rows = None if None in counts else sum(filter(None, counts))

    def _frames(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        n_rows = n_files = 0
        keys = {name: self._keys[name] for name in columns if name in self._keys}
        for table in self._tables:
            n_before = n_rows
            for frame in table.chunks([name for name in columns if name not in keys]):
                rows, labels = range(n_rows - n_before, n_rows - n_before + len(frame.index)), frame.index
                if isinstance(labels, pd.RangeIndex) and labels.step == 1 and labels.name is None:
                    # Rows count from 0 in most files, and from 1 in R's.
                    shift = {rows.start: self._first_row + n_before, rows.start + 1: n_before}
                    start = labels.start + shift.get(labels.start, 0)
                    frame.index = pd.RangeIndex(start, start + len(rows))
                if keys:
                    files = (
                        np.searchsorted(table.file_starts, np.arange(rows.start, rows.stop), "right")
                        + n_files
                        - 1
                    )
                    frame = frame.assign(**{name: values.array.take(files) for name, values in keys.items()})
                n_rows += len(rows)
                yield frame
            n_files += len(table.file_starts)
        self.n_rows = n_rows

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> Iterator[T]:
        self.n_passes += 1
        with progress_bar(self.n_passes, "rows", self.n_rows) as bar:
            for result, n_rows in streamed(lambda own: (task(own), len(own.index)), self._frames(columns)):
                yield result
                bar.update(n_rows)

    def in_memory(self, columns: Sequence[str]) -> Table | None:
        if self.n_rows is not None and self.n_rows * len(columns) > SIZES.most_cells_in_memory:
            return None
        frames, n_rows = [], 0
        for frame in self._map(columns, lambda frame: frame):
            n_rows += len(frame.index)
            if n_rows * len(columns) > SIZES.most_cells_in_memory:
                return None
            frames.append(frame)
        gathered = _Frames(self.names, frames, self._types_may_differ).whole(columns)
        table = Table(self.names, self._later_column, gathered.labels, shareable=True)
        table.converted = gathered.converted
        return table

    def _later_column(self, position: int) -> Vector:
        return self.whole([self.names[position]]).converted[self.names[position]]


class _Frames(Partitions):
    """Parts that have been read already."""

    def __init__(self, names: list[str], frames: list[pd.DataFrame], types_may_differ: bool) -> None:
        super().__init__(names, types_may_differ)
        self._frames = frames

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> Iterator[T]:
        return map(task, self._frames)


def scan(path: PathOrFile, **options: Any) -> Files:
    """Files to pass as `data`, read with the options of `read` and only as far as a model needs.

    `lm(formula, path)` is short for `lm(formula, scan(path))`.

    Parameters
    ----------
    path : path or binary file
        One file, a folder of files, or a pattern such as "data/*.parquet".
    """
    return Files(path, options)
