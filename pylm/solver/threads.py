"""Blocks of rows on several threads, which end with the pass. No setting of the process is changed."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
T = TypeVar("T")

MOST_THREADS = 8  # with more, they mostly wait for the interpreter
_SLOW_VALUES = 10_000


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _n_threads() -> int:
    """As many as BLAS is allowed, which is how users limit the threads of NumPy."""
    allowed = [library.num_threads for library in _blas_libraries()] or [os.cpu_count() or 1]
    return min(*allowed, MOST_THREADS)


def mapped(function: Callable[[S], T], items: Sequence[S], use: Callable[[Iterator[T]], Any]) -> Any:
    """`use(map(function, items))`. Results come in order, so sums do not depend on the threads."""
    if len(items) < 2 or (n_threads := _n_threads()) == 1:
        return use(map(function, items))
    pool = ThreadPoolExecutor(n_threads)
    try:
        return use(_a_few_ahead(pool, function, items, 2 * n_threads))
    finally:
        pool.shutdown(cancel_futures=True)


def in_threads(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """A slow function of each value of a vector, which may be long."""
    if len(values) <= _SLOW_VALUES:
        return function(values)
    return np.concatenate(mapped(function, np.array_split(values, 1 + len(values) // _SLOW_VALUES), list))


def _a_few_ahead(
    pool: ThreadPoolExecutor, function: Callable[[S], T], items: Sequence[S], most: int
) -> Iterator[T]:
    waiting: deque[Future[T]] = deque()
    for item in items:
        waiting.append(pool.submit(copy_context().run, function, item))  # the context has NumPy's error state
        if len(waiting) == most:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
