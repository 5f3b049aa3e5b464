"""The covariance of a model with thousands of levels, of which only what is asked for is computed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.estimates import Estimates
from pylm.errors import PylmValueError
from pylm.methods.robust.meat import Basis, Meat, Rotated
from pylm.methods.wald import Covariance
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.numbers import NA
from pylm.sizes import SIZES


class _Indexer:
    def __init__(self, covariance: "LargeCovariance", positions: Any) -> None:
        self._covariance, self._positions = covariance, positions

    def __getitem__(self, key: Any) -> Any:
        rows, columns = (
            self._positions[own] for own in (key if isinstance(key, tuple) else (key, slice(None)))
        )
        used = np.union1d(rows, columns)
        return self._covariance._block(used).iloc[np.searchsorted(used, rows), np.searchsorted(used, columns)]


class LargeCovariance(Covariance):
    """Stands for the matrix in any test or table. It has `loc`, `iloc`, `diagonal()` and `to_frame()`.

    `np.diag` gives the variances, and it can be multiplied by a number.
    """

    def __init__(self, estimates: Estimates, basis: Basis, meat: Meat, n_clusters: int | None) -> None:
        self.estimates, self.n_clusters, self._basis, self._meat = estimates, n_clusters, basis, meat
        self.index = self.columns = pd.Index(estimates.stacked_names)[self.covered]
        self.shape = len(self.index), len(self.index)
        self._factor = 1.0
        self._is_undefined = np.zeros(len(self.covered), bool)

    def __repr__(self) -> str:
        return f"The covariance of {len(self.index):,} coefficients. Use .loc[names, names] or .diagonal()."

    def leave_undefined(self, coefficients: np.ndarray) -> None:
        self._is_undefined = self._is_undefined | coefficients

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return np.where(self._is_undefined, NA, self._meat.diagonal(self._basis.coefficients))

    def _variances(self) -> np.ndarray:
        return self._diagonal * self._factor

    def _between(self, rows: Rotated, is_undefined: np.ndarray) -> np.ndarray:
        matrix = self._meat.between(rows) * self._factor
        matrix[is_undefined] = matrix[:, is_undefined] = NA
        return matrix

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        return self._between(self._basis.of_rows(rows), rows[:, self._is_undefined].any(axis=1))

    def _block(self, positions: np.ndarray) -> RMatrix:
        if len(positions) > SIZES.most_dense_columns:
            raise PylmValueError(
                f"The covariance of {len(positions):,} coefficients is too large to write out. Take the "
                "part that you need with .loc[names, names], or the variances with .diagonal()."
            )
        names, chosen = self.index[positions], np.flatnonzero(self.covered)[positions]
        matrix = self._between(self._basis.coefficients.at(chosen), self._is_undefined[chosen])
        return r_matrix(matrix, names, names)

    def diagonal(self) -> RVector:
        """The variances."""
        return r_vector(self._variances()[self.covered], self.index)

    def to_frame(self) -> RMatrix:
        """The whole matrix, unless it is too large."""
        return self._block(np.arange(len(self.index)))

    @property
    def loc(self) -> _Indexer:
        return _Indexer(self, pd.Series(np.arange(len(self.index)), self.index).loc)

    @property
    def iloc(self) -> _Indexer:
        return _Indexer(self, np.arange(len(self.index)))

    def __mul__(self, factor: float) -> "LargeCovariance":
        scaled = object.__new__(LargeCovariance)
        vars(scaled).update(vars(self), _factor=self._factor * float(factor))
        return scaled

    __rmul__ = __mul__
    __array_priority__ = 1  # so that a NumPy number leaves the product to __rmul__

    def __truediv__(self, divisor: float) -> "LargeCovariance":
        return self * (1 / divisor)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.to_frame(), dtype)

    def __array_function__(self, function: Callable[..., Any], _: Any, given: Any, options: Any) -> Any:
        if function in (np.diag, np.diagonal) and len(given) == 1 and not options:
            return self.diagonal().to_numpy()
        if not any(isinstance(own, LargeCovariance) for own in given):
            return NotImplemented
        return function(
            *(np.asarray(own) if isinstance(own, LargeCovariance) else own for own in given), **options
        )
