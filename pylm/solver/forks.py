"""Let a fork wait for the fits that other threads are running.

OpenBLAS stops its own threads before a fork, and hangs if one of them is in the middle of a product.
"""

import os
import threading
import weakref
from contextlib import AbstractContextManager

_gate = threading.RLock()
_of_fits: weakref.WeakSet = weakref.WeakSet()
_of_this_thread = threading.local()
_taken: list = []


def forks_waiting() -> AbstractContextManager[object]:
    """A lock to hold during a fit. Python releases a lock on any exception, a Ctrl-C included."""
    if not hasattr(_of_this_thread, "lock"):  # one for each thread, since a fit may start another
        with _gate:
            _of_this_thread.lock = threading.RLock()
            _of_fits.add(_of_this_thread.lock)
    return _of_this_thread.lock


def _wait_for_fits() -> None:
    _gate.acquire()
    _taken.append(_gate)
    for lock in list(_of_fits):
        lock.acquire()
        _taken.append(lock)


def _go_on() -> None:
    for lock in [_taken.pop() for _ in range(len(_taken))]:
        lock.release()


if hasattr(os, "register_at_fork"):
    import concurrent.futures.thread  # noqa: F401  (its own hook must run later, or fits could not end)

    os.register_at_fork(before=_wait_for_fits, after_in_parent=_go_on, after_in_child=_go_on)
