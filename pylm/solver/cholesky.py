"""Cholesky factorisation in column order, which passes over aliased and doubtful columns.

R calls a column aliased when the part of it that earlier kept columns do not explain is under
`tol` times its norm. Squared, that is near rounding error, so each pivot gets an error band, and
only a pivot whose whole band lies on one side is trusted.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pylm.solver.products import MOST_TILED_VECTORS, dots

_BAND = 32 * sys.float_info.epsilon
_TRUSTED_BANDS = 16
_PANEL = 128
_QUIET_PANEL = 64  # LAPACK keeps this to one thread
_STRIP = 512

_Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Factorisation:
    """G = R'R and S = R⁻¹ on the kept columns. Other rows of R and columns of S are zero.

    `doubtful` maps a column that could not be judged to the combination that residualises it.
    """

    upper: np.ndarray
    inverse: np.ndarray
    kept: np.ndarray
    doubtful: dict[int, np.ndarray]


def _tiled(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return dots(left, right.T)


def _whole_panel(
    schur: np.ndarray, directions: np.ndarray, thresholds: np.ndarray, times: _Product
) -> tuple[np.ndarray, np.ndarray] | None:
    """R and S of a panel from LAPACK, if every pivot in it can be trusted and kept."""
    try:
        upper = np.linalg.cholesky(schur).T
        inverse = np.linalg.inv(upper)
    except np.linalg.LinAlgError:
        return None
    if len(directions):
        inverse = np.concatenate([times(directions, inverse), inverse])
    # A column of S is the residualising combination over the root of its pivot, so the pivot cancels.
    trusted = np.abs(inverse).sum(axis=0).max() < (_TRUSTED_BANDS * _BAND) ** -0.5
    return (upper, inverse) if trusted and (upper.diagonal() ** 2 >= thresholds).all() else None


def _above_panel(inverse: np.ndarray, products: np.ndarray, times: _Product) -> tuple[np.ndarray, np.ndarray]:
    """A = S'·products and -S·A, in strips that leave out the zeros below the diagonal of S."""
    n = len(products)
    strips = [slice(first, min(first + _STRIP, n)) for first in range(0, n, _STRIP)]
    above = np.concatenate(
        [times(inverse[: strip.stop, strip].T, products[: strip.stop]) for strip in strips]
    )
    return above, -np.concatenate(
        [times(inverse[strip, strip.start : n], above[strip.start :]) for strip in strips]
    )


def factorise(
    gram: np.ndarray, thresholds: np.ndarray, most_kept: int, earlier: Factorisation | None, n_unchanged: int
) -> Factorisation:
    """Factor cross products with a unit diagonal. A pivot under its threshold is aliased.

    An `earlier` result, for a matrix with the same first `n_unchanged` columns, is built on and overwritten.
    """
    size, doubtful = len(gram), {}
    # Once woken, BLAS's threads spin for a while, and would take cores from the next pass.
    width, times = (_QUIET_PANEL, _tiled) if size <= MOST_TILED_VECTORS else (_PANEL, np.matmul)
    resumed = n_unchanged // width * width
    if earlier is None:
        upper, inverse, kept = np.zeros((size, size)), np.zeros((size, size)), np.zeros(size, dtype=bool)
    else:
        upper, inverse, kept = earlier.upper, earlier.inverse, earlier.kept
        upper[:, resumed:] = inverse[:, resumed:] = kept[resumed:] = 0
    rank = np.count_nonzero(kept)
    for start in range(resumed, size, width):
        stop = min(start + width, size)
        panel, schur, directions = (
            slice(start, stop),
            gram[start:stop, start:stop],
            np.empty((0, stop - start)),
        )
        if start:
            above, directions = _above_panel(inverse, gram[:start, panel], times)
            upper[:start, panel], schur = above, schur - times(above.T, above)

        whole = (
            _whole_panel(schur, directions, thresholds[panel], times)
            if rank + stop - start <= most_kept
            else None
        )
        if whole is not None:
            upper[panel, panel], inverse[:stop, panel] = whole
            kept[panel] = True
            rank += stop - start
            continue

        directions = np.concatenate([directions, np.eye(stop - start)])
        for offset, column in enumerate(range(start, stop)):
            known = upper[start:column, column]
            row = schur[offset, offset:] - known @ upper[start:column, column:stop]
            direction = directions[:, offset] - inverse[:stop, start:column] @ known
            pivot, band = row[0], _BAND * np.abs(direction).sum() ** 2
            if pivot + band < thresholds[column] or rank == most_kept:
                continue
            if not pivot > _TRUSTED_BANDS * band:
                doubtful[column] = np.concatenate([direction, np.zeros(size - stop)])
            elif pivot >= thresholds[column]:
                upper[column, column:stop], inverse[:stop, column] = row / pivot**0.5, direction / pivot**0.5
                kept[column] = True
                rank += 1
    return Factorisation(upper, inverse, kept, doubtful)
