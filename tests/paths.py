"""The routes that data can take to the solver, so that one test can run on them all."""

import dask
import dask.dataframe as dd
import numpy as np

from pylm.sizes import SIZES

PATHS = ("small", "large", "files", "dask")


def choose_sizes(monkeypatch, **sizes):
    """Give fields of `pylm.sizes.SIZES` other values until the test ends."""
    for name, size in sizes.items():
        monkeypatch.setattr(SIZES, name, size)


def as_large(monkeypatch):
    """Treat any data as large: many blocks, threads, group sums, an eliminated factor, little refinement."""
    choose_sizes(
        monkeypatch,
        most_cells_in_memory=-1,
        block_cells=1,
        fewest_block_rows=17,
        fewest_threaded_cells=0,
        fewest_grouped_cells=0,
        fewest_grouped_columns=1,
        most_thorough_cells=0,
        fewest_eliminated_levels=3,
    )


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
