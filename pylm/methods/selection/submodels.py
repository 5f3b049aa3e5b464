"""Sums of squares of models with fewer or more terms, without another look at the rows.

With √W·X = Q·F, regressing y on some columns of X is regressing Q'y on those columns of F, a
problem with no more rows than X has columns.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pylm.core.data import ModelData
from pylm.core.working import LeastSquares
from pylm.design.columns import codings
from pylm.formulas.terms import Terms, TermSet

_FINEST_TOL = 1e-13


def selection_criterion(rss: Any, edf: Any, n: int, scale: float, k: float) -> Any:
    """AIC up to a constant, or Mallows' Cp if the variance `scale` is known."""
    with np.errstate(divide="ignore"):
        return (rss / scale - n if scale > 0 else n * np.log(rss / n)) + k * edf


class Change(NamedTuple):
    """The effect of adding or dropping a term. `df` and `squares` are not negative."""

    df: int
    squares: float
    rss: float


def _basis(columns: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """An orthonormal basis of the columns that are not aliased, and R if none is."""
    if columns.shape[1] == 1 and (norm := np.linalg.norm(columns)) > limits[0]:
        return columns / norm, np.array([[norm]])
    if columns.shape[1] <= len(columns):
        basis, upper = np.linalg.qr(columns)
        if (np.abs(upper.diagonal()) > limits).all():
            return basis, upper
    rows, rank = np.empty((min(columns.shape), len(columns))), 0
    for column, limit in zip(columns.T, limits, strict=True):
        rest = _rest(rows[:rank].T, column)
        if rank < len(rows) and (norm := np.linalg.norm(rest)) > limit:
            rows[rank], rank = rest / norm, rank + 1
    return rows[:rank].T, None


def _rest(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    for _ in range(2):  # the second sweep removes what rounding left of the first
        values = values - basis @ (basis.T @ values)
    return values


def _factor_labels(data: ModelData) -> set[str]:
    labels = zip(data.terms.variable_labels, data.terms.frame_labels, strict=True)
    return {label for label, name in labels if name in data.factors}


def has_columns_of(data: ModelData, terms: Terms) -> bool:
    factors = _factor_labels(data)
    return codings(terms, factors).items() <= codings(data.terms, factors).items()


class Reduction:
    """A fit boiled down to F, Q'y and its RSS."""

    def __init__(self, fit: LeastSquares) -> None:
        self.data = data = fit.data
        if fit.rank < min(data.n_columns, data.n_counted):
            # An aliased column may count again once another is dropped, so F must hold all of it.
            fit = LeastSquares(data, data.problem.solved(_FINEST_TOL))
        self.factor, self.effects, self.rss = fit.factor, fit.effects[:, 0], float(fit.rss[0])
        self.limits = max(data.call.tol, _FINEST_TOL) * np.linalg.norm(self.factor, axis=0)
        self.columns = dict(zip(data.terms.term_sets, data.term_spans, strict=True))
        self._intercept = np.arange(data.terms.intercept)
        self._factors = _factor_labels(data)
        self._codings = codings(data.terms, self._factors)

    def covers(self, terms: Terms) -> bool:
        """Whether the model's columns are among those here. A factor's depend on the other terms."""
        return codings(terms, self._factors).items() <= self._codings.items()

    def positions(self, terms: Iterable[TermSet]) -> np.ndarray:
        return np.concatenate([self._intercept, *(self.columns[term] for term in terms)])


class ReducedFit:
    """The fit on some of a reduction's terms."""

    def __init__(self, reduction: Reduction, terms: Iterable[TermSet]) -> None:
        self.reduction, self.terms = reduction, tuple(terms)
        self._positions = reduction.positions(self.terms)
        self._basis, self._upper = _basis(
            reduction.factor[:, self._positions], reduction.limits[self._positions]
        )
        self._residual = _rest(self._basis, reduction.effects)
        self.rank = self._basis.shape[1]
        self.rss = self._rss(self._residual, self.rank)

    def _rss(self, residual: np.ndarray, rank: int) -> float:
        size, effects = residual @ residual, self.reduction.effects
        is_rounding = rank == len(effects) or size < 1e-30 * (effects @ effects)
        return self.reduction.rss + (0.0 if is_rounding else float(size))

    @cached_property
    def _inverse_and_effects(self) -> tuple[np.ndarray, np.ndarray]:
        return np.linalg.inv(np.asarray(self._upper)), self._basis.T @ self.reduction.effects

    @cached_property
    def _column_costs(self) -> dict[int, float]:
        """What dropping each column by itself adds to the RSS."""
        inverse, effects = self._inverse_and_effects
        costs = (inverse @ effects) ** 2 / np.einsum("ij,ij->i", inverse, inverse)
        return dict(zip(self._positions.tolist(), costs.tolist(), strict=True))

    def without(self, term: TermSet) -> Change:
        if self._upper is None:
            smaller = ReducedFit(self.reduction, (other for other in self.terms if other != term))
            df = self.rank - smaller.rank
            squares = float(np.square(smaller._residual - self._residual).sum()) if df else 0.0
            return Change(df, squares, self.rss + squares)
        columns = self.reduction.columns[term]
        if len(columns) == 1:
            squares = self._column_costs[columns[0]]
        else:
            inverse, effects = self._inverse_and_effects
            basis = np.linalg.qr(inverse[np.isin(self._positions, columns)].T)[0]
            squares = float(np.square(effects @ basis).sum())
        return Change(len(columns), squares, self.rss + squares)

    @cached_property
    def _unexplained(self) -> np.ndarray:
        return _rest(self._basis, self.reduction.factor)

    def with_term(self, term: TermSet) -> Change:
        columns = self.reduction.columns[term]
        basis, _ = _basis(self._unexplained[:, columns], self.reduction.limits[columns])
        gained, df = basis.T @ self._residual, basis.shape[1]
        return Change(df, float(gained @ gained), self._rss(self._residual - basis @ gained, self.rank + df))
