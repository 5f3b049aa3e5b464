"""Cholesky factorisation in column order, which passes over aliased and doubtful columns.

R calls a column aliased when the part of it that earlier kept columns do not explain is under
`tol` times its norm. Squared, that is near rounding error, so each pivot gets an error band, and
only a pivot whose whole band lies on one side is trusted.
"""

import sys
from dataclasses import dataclass

import numpy as np

_BAND = 32 * sys.float_info.epsilon
_TRUSTED_BANDS = 16
_PANEL = 128


@dataclass(frozen=True)
class Factorisation:
    """G = R'R and S = R⁻¹ on the kept columns. Other rows of R and columns of S are zero.

    `doubtful` maps a column that could not be judged to the combination that residualises it.
    """

    upper: np.ndarray
    inverse: np.ndarray
    kept: np.ndarray
    doubtful: dict[int, np.ndarray]


def _whole_panel(
    schur: np.ndarray, directions: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """R and S of a panel from LAPACK, if every pivot in it can be trusted and kept."""
    try:
        upper = np.linalg.cholesky(schur).T
        inverse = np.linalg.inv(upper)
    except np.linalg.LinAlgError:
        return None
    if len(directions):
        inverse = np.concatenate([directions @ inverse, inverse])
    # A column of S is the residualising combination over the root of its pivot, so the pivot cancels.
    trusted = np.abs(inverse).sum(axis=0).max() < (_TRUSTED_BANDS * _BAND) ** -0.5
    return (upper, inverse) if trusted and (upper.diagonal() ** 2 >= thresholds).all() else None


def factorise(gram: np.ndarray, thresholds: np.ndarray, most_kept: int) -> Factorisation:
    """Factor cross products with a unit diagonal. A pivot under its threshold is aliased."""
    size = len(gram)
    upper, inverse = np.zeros((size, size)), np.zeros((size, size))
    kept, doubtful = np.zeros(size, dtype=bool), {}
    rank = 0
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        panel, schur, directions = (
            slice(start, stop),
            gram[start:stop, start:stop],
            np.empty((0, stop - start)),
        )
        if start:
            above = upper[:start, panel] = inverse[:start, :start].T @ gram[:start, panel]
            schur, directions = schur - above.T @ above, inverse[:start, :start] @ -above

        whole = (
            _whole_panel(schur, directions, thresholds[panel]) if rank + stop - start <= most_kept else None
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
