"""What Householder's reflections would make of the residuals, found without the model matrix.

R's effects are Q'y for the full Q of Householder's method. That Q follows from any orthonormal basis
of the columns, through an LU factorisation of the basis's first rows: Ballard, Demmel, Grigori,
Jacquelin, Nguyen and Solomonik (2014), "Reconstructing Householder vectors from tall-skinny QR".
"""

from functools import partial

import numpy as np

from pylm.core.data import Block
from pylm.core.working import LeastSquares

_ROUNDING = 1e-12  # of an entry of an orthonormal column


def _first_counted(n_rows: int, block: Block) -> list[Block]:
    counted = np.arange(block.n_rows) if block.weights is None else np.flatnonzero(block.weights)
    return [block.at(counted[:n_rows])] if len(counted) else []


def _until_enough(n_rows: int, first: list[Block], second: list[Block]) -> list[Block]:
    return first if sum(block.n_rows for block in first) >= n_rows else first + second


def _first_rows_of_basis(fit: LeastSquares) -> np.ndarray:
    blocks = fit.data.fold(partial(_first_counted, fit.rank), partial(_until_enough, fit.rank))
    rows = [fit.root.of_block(own) * (1 if own.weights is None else np.sqrt(own.weights)) for own in blocks]
    return np.concatenate(rows, axis=1)[:, : fit.rank].T


def _signs(square: np.ndarray) -> np.ndarray:
    """Each reflection turns its column away from its pivot, and a pivot of zero counts as positive."""
    if len(square) == 1:
        return np.where(square[0] < -_ROUNDING, 1.0, -1.0)
    half = len(square) // 2
    first = _signs(square[:half, :half])
    eliminated = np.linalg.solve(square[:half, :half] - np.diag(first), square[:half, half:])
    return np.concatenate([first, _signs(square[half:, half:] - square[half:, :half] @ eliminated)])


def reflected_effects(fit: LeastSquares) -> tuple[np.ndarray, np.ndarray]:
    """The sign that Householder's Q gives each vector of the fit's basis, and the residual effects."""
    counted = fit.data.is_counted
    residuals, top = fit.weighted_residuals[:, counted], _first_rows_of_basis(fit)
    signs = _signs(top)
    if not fit.df_residual:
        signs[-1] *= -1  # the last row is left as it is
        return signs, residuals[:, :0]
    along = np.linalg.solve(top - np.diag(signs), residuals[:, : fit.rank].T).T
    moved = fit.data.combined(fit.root.to_coefficients(along)) * np.sqrt(fit.data.weights_or_ones)
    return signs, (residuals - moved[:, counted])[:, fit.rank :]
