"""Work on several threads, which end with the pass. No setting of the process is changed."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import Any, TypeVar

import numpy as np

from pylm.errors import warn, without_warnings

S = TypeVar("S")
T = TypeVar("T")

MOST_THREADS = 8  # with more, they mostly wait for the interpreter
_SLOW_VALUES = 10_000
_MOST_PARTS_AT_ONCE = 4  # each takes memory, and they are read one after the other

_SHARE: ContextVar[int] = ContextVar("share_of_threads", default=MOST_THREADS)


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _n_threads() -> int:
    """As many as BLAS is allowed, which is how users limit the threads of NumPy."""
    allowed = [library.num_threads for library in _blas_libraries()] or [os.cpu_count() or 1]
    return min(*allowed, _SHARE.get())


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


def streamed(function: Callable[[S], T], items: Iterator[S]) -> Iterator[T]:
    """`map(function, items)`, for items that take time to read and are never None.

    The threads take turns to read an item, and each works on its own while that is in the cache.
    """
    if (first := next(items, None)) is None:
        return
    yield function(first)  # before any thread starts, since some callers want no more
    del first
    n_threads = _n_threads()
    n_workers = min(n_threads, _MOST_PARTS_AT_ONCE)

    def step(turn: Event, next_turn: Event) -> tuple[list[T], list[str]]:
        _SHARE.set(n_threads // n_workers)
        with without_warnings() as messages:
            try:
                turn.wait()
                item = next(items, None)
            finally:
                next_turn.set()
            return [] if item is None else [function(item)], messages

    waiting: deque[Future[tuple[list[T], list[str]]]] = deque()
    turn = Event()
    turn.set()
    with ThreadPoolExecutor(n_workers) as pool:  # no step is cancelled, or the next would wait for ever
        while True:
            while len(waiting) < 2 * n_workers:
                waiting.append(pool.submit(copy_context().run, step, turn, turn := Event()))
            results, messages = waiting.popleft().result()
            for message in messages:  # here they can name the user's line
                warn(message)
            if not results:
                return
            yield results.pop()
