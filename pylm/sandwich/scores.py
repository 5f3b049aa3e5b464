"""What the estimators share: a fit's scores, and the way from their products to a labelled matrix."""

import math
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, estimates_of, working_fit_of
from pylm.core.working import LeastSquares, Piece
from pylm.errors import PylmValueError
from pylm.methods.coefficients import N_ESTIMATED
from pylm.methods.robust.meat import Basis, Meat
from pylm.methods.wald import N_CLUSTERS
from pylm.printing.labelled import RMatrix, r_matrix
from pylm.sandwich.large import LargeCovariance

MOST_COEFFICIENTS_WRITTEN_OUT = 2_000


def _dispersion_sums(piece: Piece) -> np.ndarray:
    weights = np.ones(piece.block.n_rows) if piece.weights is None else piece.weights
    return np.array([np.square(weights * piece.residuals).sum(), weights.sum()])


class Scores:
    """Several responses have their scores one after the other. Rows of zero weight count as absent."""

    def __init__(self, model: Model, function: str) -> None:
        self.fit, self.estimates = working_fit_of(model, function), estimates_of(model, function)
        self.basis, self.n_rows = Basis.of(self.fit), self.fit.data.n_counted
        self.kept = np.tile(self.fit.kept, self.basis.n_responses)
        self.names = pd.Index(self.estimates.stacked_names)[self.kept]
        self.is_large = len(self.basis.levels) > 0 and len(self.names) > MOST_COEFFICIENTS_WRITTEN_OUT
        deviances = deviances_or_none(model)
        self._endless = None if deviances is None else deviances.endless

    @cached_property
    def squares_and_weight(self) -> np.ndarray:
        """The sums of (w·r)² and of w."""
        return self.fit.fold(_dispersion_sums, np.add)

    @cached_property
    def dispersion(self) -> float:
        """What R divides the scores by, and multiplies the bread by. It cancels in a covariance."""
        if isinstance(self.fit, LeastSquares) or self.estimates.df == math.inf:
            return 1
        return float(np.divide(*self.squares_and_weight))

    def correction(self, n_parameters: int, n_rows: int | None = None) -> float:
        """n / (n - k), or another count over n - k. It is NaN if nothing is left."""
        spare = self.n_rows - n_parameters
        return (self.n_rows if n_rows is None else n_rows) / spare if spare > 0 else np.nan

    def require_small(self, subject: str, way_out: str = "") -> None:
        if self.is_large and self.fit.root.is_large:
            raise PylmValueError(
                f"{subject} needs a matrix of {len(self.names):,} coefficients by as many, which is too "
                f"large. {way_out or 'Use vcovHC() or vcovCL() with their defaults, which need none.'}"
            )

    def labelled(self, matrix: np.ndarray) -> RMatrix:
        result = r_matrix(matrix, self.names, self.names)
        result.attrs[N_ESTIMATED] = len(self.names)
        return result

    def finished(self, meat: Meat, sandwich: bool = True, n_clusters: int | None = None) -> RMatrix:
        """The covariance for these products of scores, or else R's meat."""
        # Scores vanish where a fit runs off to infinity, which would make such a coefficient look certain.
        endless = np.zeros(len(self.kept), bool) if self._endless is None else self._endless
        if sandwich and self.is_large:
            large = LargeCovariance(self.estimates, self.basis, meat, n_clusters)
            large.leave_undefined(endless)
            return cast(RMatrix, large)
        root = self.basis.coefficients.at(self.kept)
        if sandwich:
            matrix = meat.between(root)
            matrix[endless[self.kept]] = matrix[:, endless[self.kept]] = np.nan
            result = self.labelled(matrix)
        else:
            self.require_small("The meat alone")
            back = np.linalg.inv(root.whole()) / self.dispersion
            matrix = back.T @ meat.whole() @ back / self.n_rows
            result = self.labelled((matrix + matrix.T) / 2)
        if n_clusters is not None:
            result.attrs[N_CLUSTERS] = n_clusters
        return result
