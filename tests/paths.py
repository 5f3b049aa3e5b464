"""The routes that data can take to the solver, so that one test can run on them all."""

import dask
import dask.dataframe as dd
import numpy as np

from pylm.design import matrix, problem
from pylm.solver import solve
from pylm.sources import file_partitions

PATHS = ("small", "large", "files", "dask")


def as_large(monkeypatch):
    """Treat any data as large: many blocks, threads, group sums, and refinement only where it is needed."""
    monkeypatch.setattr(solve, "THOROUGH_CELLS", 0)
    monkeypatch.setattr(matrix, "GROUPING_CELLS", 0)
    monkeypatch.setattr(matrix, "_FEWEST_GROUPED_COLUMNS", 1)
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 1)
    monkeypatch.setattr(matrix, "FEWEST_THREADED_CELLS", 0)
    monkeypatch.setattr(problem, "FEWEST_THREADED_CELLS", 0)
    monkeypatch.setattr(matrix, "_FEWEST_BLOCK_ROWS", 17)
    monkeypatch.setattr(file_partitions, "MOST_CELLS_IN_MEMORY", -1)


def uneven_parts(frame):
    cuts = [0, 1, len(frame) // 3, len(frame) // 3, len(frame) - 2, len(frame)]
    return [frame.iloc[start:stop] for start, stop in zip(np.sort(cuts), np.sort(cuts)[1:], strict=False)]


def routed(path, frame, folder, monkeypatch):
    """The frame as `data` for one of the paths."""
    if path == "small":
        return frame
    as_large(monkeypatch)
    if path == "large":
        return frame
    if path == "files":
        for number, part in enumerate(uneven_parts(frame)):
            part.to_parquet(folder / f"part-{number}.parquet", index=True)
        return str(folder / "*.parquet")
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(_same, uneven_parts(frame), meta=frame.iloc[:0], enforce_metadata=False)


def _same(part):
    return part
