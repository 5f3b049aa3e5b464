"""Products of long, thin matrices, in tiles so small that BLAS keeps to the thread that calls it.

BLAS shares out such products badly, and its threads would compete with those that run the blocks.
Its number of threads belongs to the whole process, so pylm leaves that alone.
"""

import math
import operator
from functools import partial, reduce

import numpy as np

from pylm.threads import mapped

MOST_TILED_VECTORS = 256  # with more, BLAS shares out the work well
_TILE_VECTORS = 64
_TILE_PRODUCTS = 400_000
_TILE_LENGTH = 2048
_CELLS_FOR_A_THREAD = 1 << 19


def _tiles(matrix: np.ndarray, length: int) -> np.ndarray:
    """A view of the columns in runs of one length, less any that are left over."""
    n_tiles = matrix.shape[-1] // length
    return matrix[..., : n_tiles * length].reshape(*matrix.shape[:-1], n_tiles, length).swapaxes(-3, -2)


def _tile_length(n_products: int) -> int:
    return min(_TILE_LENGTH, _TILE_PRODUCTS // max(1, n_products) // 8 * 8)


def _few_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    length = _tile_length(len(left) * len(right))
    rest = left.shape[1] // length * length
    tiled = _tiles(left, length) @ _tiles(right, length).swapaxes(1, 2)
    return tiled.sum(axis=0) + left[:, rest:] @ right[:, rest:].T


def dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right.T, which takes half the time if they are the same array."""
    n, m = len(left), len(right)
    if left.shape[1] <= _tile_length(n * m) or min(n, m) > MOST_TILED_VECTORS:
        return np.dot(left, right.T)
    if n * m <= _TILE_VECTORS**2:
        return _few_dots(left, right)
    result = np.empty((n, m))
    for rows in _runs(n):
        for columns in _runs(m):
            mirrored = left is right and columns.start < rows.start
            result[rows, columns] = (
                result[columns, rows].T if mirrored else _few_dots(left[rows], right[columns])
            )
    return result


def new_vectors(n: int, length: int) -> np.ndarray:
    """An empty (n, length) array, with up to three spare vectors behind it for `own_dots`."""
    whole = np.empty((n + -n % 4, length))
    whole[n:] = 0
    return whole[:n]


def own_dots(vectors: np.ndarray) -> np.ndarray:
    """`dots` of vectors with themselves. BLAS takes them in fours, and 8 take half as long as 7."""
    n, whole = len(vectors), vectors.base
    if (
        isinstance(whole, np.ndarray)
        and whole.shape == (n + -n % 4, vectors.shape[1])
        and whole[:n].__array_interface__ == vectors.__array_interface__
    ):
        return dots(whole, whole)[:n, :n]
    return dots(vectors, vectors)


def shared_out_dots(vectors: np.ndarray) -> np.ndarray:
    """`dots` of long vectors with themselves, on several threads."""

    def of_run(start: int) -> np.ndarray:
        run = vectors[:, start : start + step]
        return dots(run, run)

    step = vectors.shape[1] if len(vectors) > MOST_TILED_VECTORS else 1 + _CELLS_FOR_A_THREAD // len(vectors)
    return mapped(of_run, range(0, vectors.shape[1], step), partial(reduce, operator.add))


def _runs(n: int) -> list[slice]:
    """Runs of nearly one size, a multiple of the 8 that BLAS works with."""
    size = 8 * math.ceil(n / math.ceil(n / _TILE_VECTORS) / 8)
    return [slice(start, start + size) for start in range(0, n, size)]


def combined(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """weights @ vectors"""
    length, n_rows = _tile_length(weights.size), vectors.shape[-1]
    if n_rows <= length or length < 16 or not weights.size:
        return weights @ vectors
    rest, is_for_dots = n_rows // length * length, vectors.ndim == 2 and len(weights) > 4
    shape = *vectors.shape[:-2], len(weights), n_rows
    result = new_vectors(*shape) if is_for_dots else np.empty(shape)
    np.matmul(weights, _tiles(vectors, length), out=_tiles(result, length))
    result[..., rest:] = weights @ vectors[..., rest:]
    return result
