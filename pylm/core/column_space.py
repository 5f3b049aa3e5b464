"""Regressions of other vectors on a fit's columns, in passes over blocks of rows."""

import numpy as np

from pylm.core.working import WorkingFit


class ColumnSpace:
    """The span of √W·X. Vectors run over the rows in use, and several may be stacked in one array."""

    def __init__(self, fit: WorkingFit) -> None:
        self._fit = fit
        self.roots = np.ones(fit.data.n_rows) if fit.weights is None else np.sqrt(fit.weights)

    def rest(self, weighted: np.ndarray) -> np.ndarray:
        """The weighted residuals of vectors that are already multiplied by `roots`."""
        fit, rest = self._fit, np.atleast_2d(weighted)
        for _ in range(2):  # the normal equations keep only the digits that X's condition leaves
            sums = sum(piece.block.dot(rest[:, rows] * self.roots[rows]) for rows, piece in fit.in_order())
            slopes = fit.root.solved(np.asarray(sums)[:, : fit.data.n_columns])
            rest = rest - self.roots * fit.data.combined(slopes)
        return rest.reshape(weighted.shape)
