"""Blocks of rows on several threads, each with a single-threaded BLAS.

BLAS cannot share out a tall, thin product well, and on a busy machine its waiting threads slow
such products many times over. So pylm takes over the number of threads that BLAS was allowed.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

FEWEST_THREADED_CELLS = 10_000  # values in a column, to be worth a thread
MOST_THREADED_COLUMNS = 2_000  # with more, BLAS shares out the work well, and in less memory
MOST_THREADS = 8  # with more, they mostly wait for the interpreter


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLoan:
    """Holds BLAS to one thread while any fit needs that, and gives the number that it had."""

    def __init__(self) -> None:
        self._lock, self._n_borrowers, self._n_threads = threading.Lock(), 0, 1
        self._limit: Any = None

    def __enter__(self) -> int:
        with self._lock:
            if not self._n_borrowers:
                allowed = [library.num_threads for library in _blas().lib_controllers]
                self._n_threads, self._limit = (
                    min(allowed, default=os.cpu_count() or 1),
                    _blas().limit(limits=1),
                )
            self._n_borrowers += 1
            return min(self._n_threads, MOST_THREADS)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_borrowers -= 1
            if not self._n_borrowers:
                self._limit.restore_original_limits()


BLAS_LOAN = _BlasLoan()


def mapped(function: Callable[[S], T], items: Sequence[S], use: Callable[[Iterator[T]], Any]) -> Any:
    """`use(map(function, items))`. Results come in order, so sums do not depend on the threads."""
    with BLAS_LOAN as n_threads:
        if n_threads == 1 or len(items) < 2:
            return use(map(function, items))
        with ThreadPoolExecutor(n_threads) as pool:
            return use(_a_few_ahead(pool, function, items, 2 * n_threads))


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
