"""A Dask DataFrame as parts. Tasks and merges run on its workers, and only the total comes back."""

import operator
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pylm.errors import PylmError, PylmValueError
from pylm.sources.partitions import Merge, Partitions
from pylm.sources.progress import is_watched, progress_bar

T = TypeVar("T")
Fingerprints = dict[tuple[str, ...], int]

_MERGED_AT_ONCE = 8


def _fingerprints(part: pd.DataFrame) -> Fingerprints:
    """Sums of hashes, for each column and for whole rows. The order of the rows does not matter."""
    hashes = {name: pd.util.hash_pandas_object(part[name], index=False).to_numpy() for name in part.columns}
    rows = np.ones(len(part.index), np.uint64)
    for name in sorted(hashes):
        rows = rows * (hashes[name] | np.uint64(1))
    return {(name,): int(own.sum()) for name, own in hashes.items()} | {
        ("", *sorted(hashes)): int(rows.sum())
    }


def _with_fingerprints(task: Callable[[pd.DataFrame], T], part: pd.DataFrame) -> tuple[T, Fingerprints]:
    return task(part), _fingerprints(part)


def _merge_all(merge: Merge, *results: tuple[Any, Fingerprints]) -> tuple[Any, Fingerprints]:
    values, prints = zip(*results, strict=True)
    return reduce(merge, values), {key: sum(own[key] for own in prints) % 2**64 for key in prints[0]}


def _in_list(task: Callable[[pd.DataFrame], T], part: pd.DataFrame) -> list[T]:
    return [task(part)]


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except PylmError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:500]}"
        raise PylmValueError(
            f"Dask could not compute a part of the data, so there is no fit. {cause}"
        ) from error


class DaskFrame(Partitions):
    def __init__(self, frame: Any) -> None:
        self._frame = frame.rename(columns=str)
        super().__init__(list(self._frame.columns))
        self._fingerprints: Fingerprints = {}

    def _delayed(self, columns: Sequence[str], task: Callable[[pd.DataFrame], Any]) -> list[Any]:
        import dask

        step = dask.delayed(task, name="pylm-part-" + uuid.uuid4().hex, traverse=False)
        return [step(part) for part in self._frame[list(columns)].to_delayed()]

    def _first(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T | None]) -> T | None:
        with _failures_explained():
            results = (part.compute() for part in self._delayed(columns, task))
            return next((found for found in results if found is not None), None)

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> list[T]:
        return self._fold(columns, partial(_in_list, task), operator.add)

    def _fold(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T], merge: Merge) -> T:
        import dask

        self.n_passes += 1
        merge_step = dask.delayed(
            partial(_merge_all, merge), name="pylm-merge-" + uuid.uuid4().hex, traverse=False
        )
        with _failures_explained():
            levels = [self._delayed(columns, partial(_with_fingerprints, task))]
            while len(levels) == 1 or len(levels[-1]) > 1:
                starts = range(0, len(levels[-1]), _MERGED_AT_ONCE)
                levels.append([merge_step(*levels[-1][at : at + _MERGED_AT_ONCE]) for at in starts])
            total, found = self._compute(levels[-1][0], milestones=levels[1])
        if any(self._fingerprints.setdefault(key, value) != value for key, value in found.items()):
            raise PylmValueError(
                "The data changed between passes. If it is sampled or made at random, call .persist() on it "
                "first; if it is still being written, wait until it is complete."
            )
        return total

    def _compute(self, total: Any, milestones: list[Any]) -> Any:
        if not is_watched():
            return total.compute()
        from dask import distributed
        from dask.callbacks import Callback

        try:
            client = distributed.get_client()
        except ValueError:
            bar = progress_bar(self.n_passes, "steps", None)

            def count_steps(graph: Any, state: dict[str, Any]) -> None:
                bar.total = len(state["ready"]) + len(state["waiting"])

            with bar, Callback(start_state=count_steps, posttask=lambda *_: bar.update()):
                return total.compute()
        result, *stages = client.compute([total, *milestones])
        with progress_bar(self.n_passes, "parts", len(stages)) as bar:
            for _ in distributed.as_completed(stages):
                bar.update()
        return result.result()
