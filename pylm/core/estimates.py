"""A model's coefficients, and what is known of their errors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from pylm.core.data import ModelData
from pylm.printing.numbers import NA
from pylm.solver.blocks import Block
from pylm.solver.solve import Solution


@dataclass(frozen=True, eq=False)
class Root:
    """The S of a covariance S·S', with a row for each coefficient and zeros in those that are aliased.

    Products with S keep the digits that products with the covariance itself would lose.
    """

    matrix: np.ndarray  # ask for it only where the result is as large

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """rows @ S"""
        return rows @ self.matrix

    def of_block(self, block: Block) -> np.ndarray:
        """(X @ S)' for some rows of X."""
        return block.combine(self.matrix.T)

    def variances(self, block: Block) -> np.ndarray:
        """x'SS'x for each row x of the block."""
        rotated = self.of_block(block)
        return np.einsum("ij,ij->j", rotated, rotated)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The roots of the diagonal of S·S'."""
        return np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))


@dataclass(frozen=True, eq=False)
class Estimates:
    """For p coefficients and k responses, the covariance is `scale` ⊗ S·S', with S the `root`.

    Attributes
    ----------
    scale : (k, k)
        The covariance of the errors, or the dispersion.
    df : float
        The degrees of freedom of a t test. Infinite for a z test.
    complete : bool
        Whether `coef`, `vcov` and `confint` keep a place for aliased coefficients by default.
    """

    data: ModelData
    _solution: Solution
    root: Root
    scale: np.ndarray
    df: float
    complete: bool = True

    @property
    def values(self) -> np.ndarray:
        """(p, k), zero where aliased."""
        return self._solution.coefficients

    @property
    def kept(self) -> np.ndarray:
        """False for the coefficients that are aliased."""
        return self._solution.kept

    @property
    def rank(self) -> int:
        return self._solution.rank

    @property
    def df_residual(self) -> int:
        return self.data.n_counted - self.rank

    @property
    def values_or_na(self) -> np.ndarray:
        return np.where(self.kept[:, None], self.values, NA)

    @property
    def errors(self) -> np.ndarray:
        """(p, k) standard errors, NA where aliased."""
        return np.where(self.kept[:, None], self.root.lengths[:, None] * np.sqrt(self.scale.diagonal()), NA)

    @property
    def kept_names(self) -> list[str]:
        return list(compress(self.data.column_names, self.kept))

    @property
    def stacked_names(self) -> list[str]:
        """The names of all coefficients, response by response."""
        names, responses = self.data.column_names, self.data.response_names
        return list(names) if responses is None else [f"{own}:{name}" for own in responses for name in names]

    def covariance(self) -> np.ndarray:
        """In the order of `stacked_names`, and zero where aliased."""
        return np.kron(self.scale, self.root.matrix @ self.root.matrix.T)

    def df_of(self, rows: np.ndarray | None = None) -> float | np.ndarray:
        """The degrees of freedom of each linear function of the coefficients, or of each coefficient."""
        return self.df

    def dependencies(self) -> np.ndarray:
        """For each aliased column, the combination of all columns that equals it: (p, aliased)."""
        return self._solution.inverse @ self._solution.factor[:, ~self.kept]

    @cached_property
    def column_norms(self) -> np.ndarray:
        """The length of each weighted column of X."""
        return np.linalg.norm(self._solution.factor, axis=0)

    def estimability(self, tol: float = 1e-6) -> "Estimability":
        scales = np.where(self.column_norms > 0, self.column_norms, 1)
        null = -self.dependencies()
        null[~self.kept] = np.eye(null.shape[1])
        null *= scales[:, None]
        return Estimability(null / np.linalg.norm(null, axis=0), scales, tol)


@dataclass(frozen=True, eq=False)
class Estimability:
    """Tests linear functions against the null space of the design, with columns on a common scale."""

    _null: np.ndarray
    _scales: np.ndarray
    _tol: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Whether the data determines each row of a matrix with a column for each coefficient."""
        scaled = rows / self._scales
        outside = np.abs(scaled @ self._null).max(axis=1, initial=0)
        return ~(outside > self._tol * np.linalg.norm(scaled, axis=1))

    def of_block(self, block: Block) -> np.ndarray:
        return self(block.columns()[: len(self._scales)].T)
