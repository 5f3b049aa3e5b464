"""A Dask DataFrame as parts. Tasks and merges run on its workers, and only the total comes back."""

import operator
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from pandas.util import hash_array, hash_pandas_object

from pylm.errors import PylmError, PylmValueError
from pylm.sources.partitions import Merge, Partitions
from pylm.sources.progress import is_watched, progress_bar

T = TypeVar("T")
Fingerprints = dict[tuple[str, ...], int]

_MERGED_AT_ONCE = 8
_SHUFFLES = {"DiskShuffle", "P2PShuffle", "HashJoinP2P"}
_SORTS = {"SortValuesBlockwise", "SortIndexBlockwise"}


class _Seen(NamedTuple):
    """Sums of hashes of some parts' columns: `values` ignore the order of the rows, and `order` does not."""

    values: Fingerprints
    order: Fingerprints


def _seen(number: int, part: pd.DataFrame) -> _Seen:
    hashes: dict[tuple[str, ...], np.ndarray] = {
        (name,): hash_pandas_object(part[name], index=False).to_numpy() for name in part.columns
    }
    rows = np.ones(len(part.index), np.uint64)
    for key in sorted(hashes):
        rows = rows * (hashes[key] | np.uint64(1))
    values = {key: int(own.sum()) for key, own in hashes.items()}
    values["", *sorted(part.columns)] = int(rows.sum())
    hashes[()] = hash_pandas_object(part.index).to_numpy()
    places = hash_array(np.arange(len(rows)) + (number << 40)) | np.uint64(1)
    return _Seen(values, {key: int(own @ places) for key, own in hashes.items()})


def _with_seen(task: Callable[[pd.DataFrame], T], part: pd.DataFrame, number: int) -> tuple[T, _Seen]:
    return task(part), _seen(number, part)


def _merge_all(merge: Merge, *results: tuple[Any, _Seen]) -> tuple[Any, _Seen]:
    values, seen = zip(*results, strict=True)
    sums = (
        {key: sum(own[key] for own in prints) % 2**64 for key in prints[0]}
        for prints in zip(*seen, strict=True)
    )
    return reduce(merge, values), _Seen(*sums)


def _agrees(known: Fingerprints, found: Fingerprints) -> bool:
    known |= found | known
    return found.items() <= known.items()


def _is_shuffled(frame: Any) -> bool:
    """Whether Dask's plan gathers rows in the order in which they arrive, and does not then sort them."""
    steps = {type(step).__name__ for step in frame.optimize(fuse=False).expr.walk()}
    return bool(steps & _SHUFFLES) and not steps & _SORTS


def _without_number(task: Callable[[pd.DataFrame], T], part: pd.DataFrame, number: int) -> T:
    return task(part)


def _in_list(columns: Sequence[str], task: Callable[[pd.DataFrame], T], part: pd.DataFrame) -> list[T]:
    return [task(part[list(columns)])]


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
        self._seen = _Seen({}, {})
        self._order_varies = self._order_matters = False

    @cached_property
    def _is_shuffled(self) -> bool:
        with _failures_explained():
            return _is_shuffled(self._frame)

    def rely_on_order(self) -> None:
        if self._order_varies or self._is_shuffled:
            raise PylmValueError(
                "This Dask frame gives its rows in another order each time it is computed, as happens after "
                "a merge or a shuffle, so values cannot be paired with its rows. Call .persist() on it, or "
                "save it with .to_parquet(), and fit the model to that."
            )
        self._order_matters = True

    def _delayed(self, columns: Sequence[str], task: Callable[[pd.DataFrame, int], Any]) -> list[Any]:
        import dask

        step = dask.delayed(task, name="pylm-part-" + uuid.uuid4().hex, traverse=False)
        return [step(part, number) for number, part in enumerate(self._frame[list(columns)].to_delayed())]

    def _first(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T | None]) -> T | None:
        with _failures_explained():
            results = (part.compute() for part in self._delayed(columns, partial(_without_number, task)))
            return next((found for found in results if found is not None), None)

    def _map(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T]) -> list[T]:
        # Columns that were read before show whether the rows come in the same order again.
        known = [key[0] for key in self._seen.order if key]
        results = self._fold(
            list(dict.fromkeys([*columns, *known])), partial(_in_list, columns, task), operator.add
        )
        if self._order_matters:
            self.rely_on_order()
        return results

    def _fold(self, columns: Sequence[str], task: Callable[[pd.DataFrame], T], merge: Merge) -> T:
        import dask

        self.n_passes += 1
        merge_step = dask.delayed(
            partial(_merge_all, merge), name="pylm-merge-" + uuid.uuid4().hex, traverse=False
        )
        with _failures_explained():
            levels = [self._delayed(columns, partial(_with_seen, task))]
            while len(levels) == 1 or len(levels[-1]) > 1:
                starts = range(0, len(levels[-1]), _MERGED_AT_ONCE)
                levels.append([merge_step(*levels[-1][at : at + _MERGED_AT_ONCE]) for at in starts])
            total, found = self._compute(levels[-1][0], milestones=levels[1])
        self._order_varies |= not _agrees(self._seen.order, found.order)
        if not _agrees(self._seen.values, found.values):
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
