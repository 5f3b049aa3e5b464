"""Linear functions of a fit's coefficients, with their estimates, errors and degrees of freedom."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pylm.methods.wald import Covariance, RobustEstimates
from pylm.printing.numbers import EPSILON, NA

_NUMBERS_AT_ONCE = 1 << 22
_CANCELLED = 1e-11  # a sum that is this small beside its terms is rounding error
_NOISE = 64 * EPSILON


def combined(weights: sparse.csr_array | np.ndarray, values: np.ndarray) -> np.ndarray:
    """weights @ values, with exact zeros where the terms cancel."""
    sums = weights @ values
    sums[np.abs(sums) <= _CANCELLED * (abs(weights) @ np.abs(values))] = 0
    return sums


@dataclass(frozen=True, eq=False)
class LinearFunctions:
    """Combinations of some means, each a row of `rows` with its estimate in `means`.

    The combinations stay sparse, so that all the pairs of a large factor fit in memory. An empty
    one, or one that takes in a NaN, has no estimate.

    Attributes
    ----------
    is_asymptotic : bool
        Whether tests are z tests, whatever the model's degrees of freedom.
    divisor_variance : float
        The relative variance of an independent estimate that all the means were divided by.
    """

    covariance: Covariance
    rows: np.ndarray
    means: np.ndarray
    combinations: sparse.csr_array
    is_asymptotic: bool = False
    divisor_variance: float = 0.0

    @classmethod
    def of(
        cls, covariance: Covariance, rows: np.ndarray, means: np.ndarray, is_asymptotic: bool
    ) -> "LinearFunctions":
        norms = covariance.estimates.column_norms
        sizes = np.abs(rows) / np.where(norms > 0, norms, np.inf)
        # An average of contrasts that sum to zero leaves rounding error.
        rows[(sizes < _NOISE * sizes.max(axis=1, keepdims=True, initial=0)) & (norms > 0)] = 0
        return cls(covariance, rows, means, sparse.eye_array(len(rows), format="csr"), is_asymptotic)

    def contrasted(self, weights: sparse.csr_array) -> "LinearFunctions":
        return replace(self, combinations=weights @ self.combinations)

    def _per_function(self, task: Callable[[sparse.csr_array], np.ndarray]) -> np.ndarray:
        step = max(1, _NUMBERS_AT_ONCE // max(1, self.rows.shape[1]))
        starts = range(0, self.combinations.shape[0], step)
        return np.concatenate([task(self.combinations[start : start + step]) for start in starts])

    @cached_property
    def _roots(self) -> np.ndarray:
        """The means in terms of independent variables of unit variance, by the classical covariance."""
        own = self.covariance.estimates
        own = own.classical if isinstance(own, RobustEstimates) else own
        return own.root.of_rows(self.rows) * np.sqrt(own.scale.item())

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of the means as left @ right', neither of them larger than `rows`."""
        n_means, n_columns = self.rows.shape
        if self.covariance.is_classical:
            return self._roots, self._roots
        if n_means <= n_columns:
            return self.covariance.of_rows(self.rows), np.eye(n_means)
        return self.rows @ self.covariance.of_rows(np.eye(n_columns)), self.rows

    @cached_property
    def _vanishes(self) -> np.ndarray:
        """Which are constant by the model's form, as an interaction contrast in an additive model is."""
        return self._per_function(lambda part: ~combined(part, self.rows).any(axis=1))

    @cached_property
    def estimable(self) -> np.ndarray:
        known = (np.diff(self.combinations.indptr) > 0) & ~np.isnan(self.combinations @ self.means)
        if self.covariance.estimates.kept.all():
            return known
        is_estimable = self.covariance.estimates.estimability()
        return known & self._per_function(lambda part: is_estimable(combined(part, self.rows)))

    @cached_property
    def estimates(self) -> np.ndarray:
        constants = combined(self.combinations, self.means)
        return np.where(
            self.estimable, np.where(self._vanishes, constants, self.combinations @ self.means), NA
        )

    @cached_property
    def errors(self) -> np.ndarray:
        """NaN where a robust variance is negative, or zero but for rounding."""
        variances = self._per_function(lambda part: np.square(part @ self._roots).sum(axis=1))
        if not self.covariance.is_classical:
            left, right = self._factors
            robust = self._per_function(lambda part: ((part @ left) * (part @ right)).sum(axis=1))
            variances = np.where(robust < _NOISE * variances, NA, robust)
        variances = np.where(self._vanishes & ~np.isnan(self.covariance.estimates.scale.item()), 0, variances)
        return np.sqrt(variances + self.divisor_variance * self.estimates**2)

    @cached_property
    def df(self) -> np.ndarray:
        own = self.covariance.estimates
        if self.is_asymptotic or not isinstance(own, RobustEstimates):
            return np.full(len(self.estimable), np.inf if self.is_asymptotic else float(own.df))
        with np.errstate(all="ignore"):
            each = self._per_function(lambda part: own.df_of(part @ self.rows) + np.zeros(part.shape[0]))
        return np.where(self._vanishes, own.df, each)

    def correlations(self, chosen: np.ndarray) -> np.ndarray:
        """Of some of the functions, which must have errors above zero."""
        left, right = (self.combinations[chosen] @ factor for factor in self._factors)
        values, errors = self.estimates[chosen], self.errors[chosen]
        return (left @ right.T + self.divisor_variance * np.outer(values, values)) / np.outer(errors, errors)

    def rank(self, chosen: np.ndarray) -> int:
        """The dimension of the space that some of the functions span."""
        combinations = self.combinations[chosen]
        used = np.unique(combinations.indices)
        if not used.size:
            return 0
        # The few means stand in for the many combinations, through a basis of their span.
        sizes, basis = np.linalg.eigh((combinations.T @ combinations)[used][:, used].toarray())
        scales = np.abs(self.rows[used]).max(axis=0)
        spanned = basis[:, sizes > 1e-9 * sizes.max()].T @ (self.rows[used] / np.where(scales > 0, scales, 1))
        return int(np.linalg.matrix_rank(spanned, tol=1e-9))
