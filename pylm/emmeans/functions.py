"""Linear functions of a fit's coefficients, with their estimates and standard errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pylm.core.estimates import Estimates
from pylm.printing.numbers import NA

_NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class LinearFunctions:
    """Combinations of some means, each a row of `rows` with its estimate in `means`.

    The combinations stay sparse, so that all the pairs of a large factor fit in memory. An empty
    one, or one that takes in a NaN, has no estimate.
    """

    fit: Estimates
    rows: np.ndarray
    means: np.ndarray
    combinations: sparse.csr_array

    @classmethod
    def of(cls, fit: Estimates, rows: np.ndarray, means: np.ndarray) -> "LinearFunctions":
        return cls(fit, rows, means, sparse.eye_array(len(rows), format="csr"))

    def differences(self, first: np.ndarray, second: np.ndarray) -> "LinearFunctions":
        return replace(self, combinations=self.combinations[first] - self.combinations[second])

    def _per_function(self, task: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
        step = max(1, _NUMBERS_AT_ONCE // max(1, matrix.shape[1]))
        starts = range(0, self.combinations.shape[0], step)
        return np.concatenate([task(self.combinations[start : start + step] @ matrix) for start in starts])

    @cached_property
    def _rotated(self) -> np.ndarray:
        """The means in terms of independent variables of unit variance, up to sigma."""
        return self.fit.root.of_rows(self.rows)

    @cached_property
    def estimable(self) -> np.ndarray:
        known = (np.diff(self.combinations.indptr) > 0) & ~np.isnan(self.combinations @ self.means)
        if self.fit.kept.all():
            return known
        return known & self._per_function(self.fit.estimability(), self.rows)

    @property
    def estimates(self) -> np.ndarray:
        return np.where(self.estimable, self.combinations @ self.means, NA)

    @cached_property
    def errors(self) -> np.ndarray:
        lengths = self._per_function(lambda part: np.linalg.norm(part, axis=1), self._rotated)
        return np.where(self.estimable, lengths * np.sqrt(self.fit.scale.item()), NA)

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
