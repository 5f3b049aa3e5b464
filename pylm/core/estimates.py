"""A model's coefficients, and what is known of their errors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from pylm.core.data import ModelData
from pylm.printing.numbers import NA
from pylm.solver.blocks import Block
from pylm.solver.root import Root
from pylm.solver.solve import Solution

__all__ = ["Estimability", "Estimates", "Root", "Solved"]


@dataclass(frozen=True, eq=False)
class Solved:
    """A model's data and a solution for it, which its estimates and its working fit both rest on."""

    data: ModelData
    _solution: Solution

    @property
    def kept(self) -> np.ndarray:
        """False for the coefficients that are aliased."""
        return self._solution.kept

    @property
    def kept_names(self) -> list[str]:
        return list(compress(self.data.column_names, self.kept))

    @property
    def rank(self) -> int:
        return self._solution.rank

    @property
    def df_residual(self) -> int:
        return self.data.n_counted - self.rank

    @property
    def column_norms(self) -> np.ndarray:
        """The length of each weighted column of X."""
        return self._solution.column_norms


@dataclass(frozen=True, eq=False)
class Estimates(Solved):
    """For p coefficients and k responses, the covariance is `scale` ⊗ S·S', with S the `root`.

    Attributes
    ----------
    scale : (k, k)
        The covariance of the errors, or the dispersion.
    df : float
        The degrees of freedom of a t test. Infinite for a z test.
    complete : bool
        Whether `coef`, `vcov` and `confint` keep a place for aliased coefficients by default.
    n_clusters : int or None
        How many clusters the covariance allows for, if any.
    """

    root: Root
    scale: np.ndarray
    df: float
    complete: bool = True
    n_clusters: int | None = None

    @property
    def values(self) -> np.ndarray:
        """(p, k), zero where aliased."""
        return self._solution.coefficients

    @property
    def values_or_na(self) -> np.ndarray:
        return np.where(self.kept[:, None], self.values, NA)

    @property
    def errors(self) -> np.ndarray:
        """(p, k) standard errors, NA where aliased."""
        return np.where(self.kept[:, None], self.root.lengths[:, None] * np.sqrt(self.scale.diagonal()), NA)

    @property
    def stacked_names(self) -> list[str]:
        """The names of all coefficients, response by response."""
        names, responses = self.data.column_names, self.data.response_names
        return list(names) if responses is None else [f"{own}:{name}" for own in responses for name in names]

    def covariance(self) -> np.ndarray:
        """In the order of `stacked_names`, and zero where aliased."""
        return np.kron(self.scale, self.root.squared())

    def df_of(self, rows: np.ndarray | None = None) -> float | np.ndarray:
        """The degrees of freedom of each linear function of the coefficients, or of each coefficient."""
        return self.df

    def dependencies(self, columns: np.ndarray | None = None) -> np.ndarray:
        """For each aliased column, or those given, the combination of all that equals it: (p, aliased)."""
        columns = np.flatnonzero(~self.kept) if columns is None else columns
        return self._solution.triangle.dependencies(self._solution.root, columns)

    def estimability(self, tol: float = 1e-6) -> "Estimability":
        empty = self.column_norms == 0  # as are the columns of cells without rows, of which there may be many
        scales, aliased = np.where(empty, 1, self.column_norms), np.flatnonzero(~self.kept & ~empty)
        null = -self.dependencies(aliased)
        null[aliased, np.arange(len(aliased))] = 1
        null *= scales[:, None]
        return Estimability(null / np.linalg.norm(null, axis=0), empty, scales, tol)


@dataclass(frozen=True, eq=False)
class Estimability:
    """Tests linear functions against the null space of the design, with columns on a common scale."""

    _null: np.ndarray
    _empty: np.ndarray
    _scales: np.ndarray
    _tol: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Whether the data determines each row of a matrix with a column for each coefficient."""
        scaled = rows / self._scales
        along = np.abs(scaled @ self._null).max(axis=1, initial=0)
        outside = np.maximum(along, np.linalg.norm(scaled[:, self._empty], axis=1))
        return ~(outside > self._tol * np.linalg.norm(scaled, axis=1))

    @cached_property
    def _in_own_units(self) -> np.ndarray:
        return (self._null / self._scales[:, None]).T

    def of_block(self, block: Block) -> np.ndarray:
        along = np.abs(block.combine(self._in_own_units)).max(axis=0, initial=0)
        outside = np.maximum(along, block.lengths(self._empty * 1.0))
        return ~(outside > self._tol * block.lengths(1 / self._scales))
