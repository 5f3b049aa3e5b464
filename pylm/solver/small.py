"""A short way through the solver for a few rows of well-conditioned columns.

Small fits spend their time on calls, not on arithmetic. These take the same steps with few calls,
and give None wherever a decision is not clear, which leaves the problem to the general way.
"""

import numpy as np

from pylm.solver.blocks import Block
from pylm.solver.decompose import SAFE_SQUARES, SMALLEST_TOL, Decomposed, most_inflation
from pylm.solver.decomposition import Decomposition, uncentred
from pylm.solver.residuals import Residualiser, ResidualPass

_SPLITTER = 2.0**29  # leaves at most 25 bits, so that products and their sums are exact
_LEAST_T = 0.02  # the refined error is a few roundings of the standard error, so nearer zero it would show
_LEAST_RSS = 1e-12  # of the squares that cancel in the residuals


class SmallProblem:
    """One block of plain columns."""

    def __init__(self, block: Block, n_columns: int, has_intercept: bool) -> None:
        self._block, self._p = block, n_columns
        self._shift: np.ndarray | None = None
        centred, weights = block.dense, block.weights
        if has_intercept:
            sums = centred @ (centred[0] if weights is None else weights)
            self._shift = sums / sums[0]
            self._shift[0] = 0
            centred = centred - self._shift[:, None]
        self._roots = None if weights is None else np.sqrt(weights)
        self._centred = centred if self._roots is None else centred * self._roots

    def decomposition(self, tol: float, thorough: bool) -> Decomposition | None:
        p, shift, products = self._p, self._shift, self._centred @ self._centred.T
        centred_squares = products.diagonal()
        squares = centred_squares if shift is None else centred_squares + shift * shift * products[0, 0]
        if not all(SAFE_SQUARES[0] < square < SAFE_SQUARES[1] for square in squares.tolist()):
            return None
        try:
            factor = np.linalg.cholesky(products[:p, :p]).T
            self._inverse = inverse = np.linalg.inv(factor)
        except np.linalg.LinAlgError:
            return None
        inflation, most = (centred_squares[:p] @ (inverse * inverse)).tolist(), most_inflation(thorough)
        shares, least = (factor.diagonal() ** 2 / squares[:p]).tolist(), 4 * max(tol, SMALLEST_TOL) ** 2
        if not all(own <= most and share > least for own, share in zip(inflation, shares, strict=True)):
            return None
        effects, in_x = inverse.T @ products[:p, p:], inverse.copy()
        if shift is not None:
            in_x[0] -= shift[:p] @ inverse
        left, every = products[p:, p:] - effects.T @ effects, np.arange(p)
        found = Decomposed(every >= 0, factor, effects, in_x, every, inverse, left, False)
        return uncentred(found, shift, squares, centred_squares)

    def settled(self, found: Decomposition) -> tuple[np.ndarray, Residualiser, ResidualPass] | None:
        """One step of refinement, against residuals with half as many digits again as a float has."""
        dense, weights = self._block.dense, Residualiser.of(found.coefficients).weights[0]
        sizes = np.abs(dense).max(axis=1, keepdims=True)
        cancelling = np.abs(weights) @ sizes
        pivots, weight_pivots = sizes * _SPLITTER, cancelling * _SPLITTER / sizes.T
        high, high_weights = dense + pivots - pivots, weights + weight_pivots - weight_pivots
        residuals = high_weights @ high + (high_weights @ (dense - high) + (weights - high_weights) @ dense)

        rooted = residuals if self._roots is None else residuals * self._roots
        step = np.zeros(weights.shape)
        step[:, : self._p] = rooted @ self._centred[: self._p].T @ self._inverse @ found.root.shared.T
        residuals -= step @ dense
        rooted = residuals if self._roots is None else residuals * self._roots
        products, refined = rooted @ rooted.T, weights - step

        rss, coefficients = products.diagonal(), -refined[:, : self._p].T
        least_t = np.abs(coefficients / found.root.lengths[:, None]).min(axis=0)
        clear = (least_t**2 > rss * (_LEAST_T**2 / dense.shape[1])) & (
            rss > _LEAST_RSS * (weights**2 @ found.squares)
        )
        if not clear.all():
            return None
        residuals_of = Residualiser((refined, weights - refined - step), True)
        return coefficients, residuals_of, ResidualPass(products, None, [residuals])
