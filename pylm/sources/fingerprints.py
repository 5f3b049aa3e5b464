"""Fingerprints of columns that pylm shares with its user, which show whether they have been changed."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

_RUN = 1024
_READ_AT_ONCE = 1024 * _RUN


class Fingerprint(NamedTuple):
    """A weighted sum of each run of values, as bytes, and whether all of them are surely finite."""

    sums: bytes
    is_finite: bool


@cache
def _weights() -> np.ndarray:
    """No two are alike, so that values which change places change the sum."""
    return np.random.default_rng(0).uniform(1, 2, _RUN)


def _sums(values: np.ndarray) -> np.ndarray:
    n_runs, weights = len(values) // _RUN, _weights()
    sums, rest = np.empty(n_runs + 1), values[n_runs * _RUN :]
    np.vecdot(values[: n_runs * _RUN].reshape(n_runs, _RUN), weights, out=sums[:-1])
    sums[-1] = rest.dot(weights[: len(rest)])
    return sums


def is_surely_finite(values: np.ndarray) -> bool:
    """Dot products are the quickest way to clear a column of floats, though huge numbers fail it too."""
    if values.ndim == 1 and len(values) <= _RUN:
        return math.isfinite(values.dot(values))
    with np.errstate(all="ignore"):
        return math.isfinite(
            _sums(values).sum() if values.ndim == 1 and values.dtype == float else values.sum(dtype=float)
        )


def fingerprint(array: np.ndarray) -> Fingerprint:
    """This is as quick as a search for missing values, and takes its place where it finds none."""
    values, sums, is_finite = array if array.ndim == 1 else array.ravel("K"), [], True
    with np.errstate(all="ignore"):
        for start in range(0, len(values), _READ_AT_ONCE):
            piece = values[start : start + _READ_AT_ONCE].astype(float, copy=False)
            if is_finite:
                found = _sums(piece)
                is_finite = math.isfinite(np.add.reduce(found))
            if not is_finite:  # one NaN would hide its whole run, but as an integer it is a number
                found = _sums(piece.view(np.int64).astype(float))
            sums.append(found.tobytes())
    return Fingerprint(b"".join(sums), is_finite)
