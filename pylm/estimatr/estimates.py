"""The robust covariances of `lm_robust`, and their degrees of freedom."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from pylm.core.data import Block, ModelData
from pylm.core.estimates import Estimates, Root
from pylm.core.gathered import Gathered
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError
from pylm.methods.robust.adjusted import AdjustedClusters
from pylm.methods.robust.freedom import cost_of_df, satterthwaite
from pylm.methods.robust.meat import Basis, Meat
from pylm.methods.robust.passes import Beside, by_cluster, by_row, cluster_keys, inflated
from pylm.methods.wald import RobustEstimates
from pylm.printing.numbers import NA
from pylm.rlang.syntax import Expr
from pylm.sizes import SIZES

_POWERS = {"HC2": 1, "HC3": 2}
_MOST_DF_WORK = 2e10  # multiplications, for the degrees of freedom of a large factor or of predictions


def _root_of(products: np.ndarray) -> np.ndarray:
    """A root of a covariance that may be singular. Scaling it first keeps the digits of small variances."""
    sizes = np.sqrt(np.abs(products.diagonal()))
    if not np.isfinite(sizes).all():
        return products * np.nan
    values, vectors = np.linalg.eigh(products / np.outer(*[np.where(sizes > 0, sizes, 1)] * 2))
    return sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0))


class _LevelsRoot:
    """What tests and predictions use of the `Root` of S·M·S', from M itself, for a factor of many levels.

    The results of two calls of `of_rows` are roots in different bases, and cannot be multiplied together.
    """

    own = None

    def __init__(self, basis: Basis, meat: Meat) -> None:
        self._basis, self._meat = basis, meat
        self.width, self.is_large = basis.root.width, basis.root.is_large

    def squared(self) -> np.ndarray:
        if self.is_large:
            raise PylmValueError(
                f"A covariance matrix is limited to {SIZES.most_dense_columns:,} coefficients. "
                "The fit's std_error, confint() and car.linearHypothesis() need none."
            )
        return self._meat.between(self._basis.coefficients)

    @cached_property
    def matrix(self) -> np.ndarray:
        return _root_of(self.squared())

    @property
    def shared(self) -> np.ndarray:
        return self.matrix

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        return _root_of(self._meat.between(self._basis.of_rows(rows)))

    def variances(self, block: Block) -> np.ndarray:
        return np.maximum(self._meat.diagonal(self._basis.of_block(block)), 0)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.sqrt(np.maximum(self._meat.diagonal(self._basis.coefficients), 0))


def _adjusted(fit: LeastSquares, basis: Basis, variable: Expr) -> AdjustedClusters:
    rows = Gathered(fit.data)
    clusters = rows.variables[fit.data.terms.variables.index(variable)]
    return AdjustedClusters(fit, basis, rows, cluster_keys([clusters]), 0.5, rescaled=False)


def _df_columns(basis: Basis, are_crossed: bool, block: Block) -> np.ndarray:
    rotated = basis.of_block(block)
    return (rotated.whole() if are_crossed else rotated.shared).T


@dataclass(frozen=True, eq=False, kw_only=True)
class _Satterthwaite(RobustEstimates):
    """CR2's estimates, of which each linear function has its own degrees of freedom."""

    _fit: LeastSquares
    _variable: Expr
    _df_of_each: np.ndarray

    def df_of(self, rows: np.ndarray | None = None) -> np.ndarray:
        if rows is None:
            return self._df_of_each
        basis = Basis.of(self._fit)
        clusters = _adjusted(self._fit, basis, self._variable)
        return satterthwaite(clusters, clusters.columns_of(basis.of_rows(np.atleast_2d(rows))))

    def df_of_predictions(self, per_row: Callable[..., np.ndarray]) -> np.ndarray:
        basis = Basis.of(self._fit)
        clusters = _adjusted(self._fit, basis, self._variable)
        rows = per_row(partial(_df_columns, basis, clusters.are_crossed), clusters.width).T
        if len(rows) > clusters.width and cost_of_df(clusters, len(rows)) > _MOST_DF_WORK:
            raise PylmValueError(
                f"With CR2 each interval has its own degrees of freedom, and {len(rows):,} would take too "
                'long for this fit. Predict fewer rows, or fit with se_type="stata".'
            )
        return satterthwaite(clusters, rows)


def _df_of_each(clusters: AdjustedClusters, basis: Basis, kept: np.ndarray) -> np.ndarray:
    chosen, df = kept.copy(), np.full(len(kept), NA)
    if cost_of_df(clusters, len(basis.levels)) > _MOST_DF_WORK:
        chosen[basis.levels] = False
    df[chosen] = satterthwaite(clusters, clusters.columns_of(basis.coefficients.at(chosen)))
    return df


def _beside(data: ModelData, variable: Expr) -> Beside:
    """The clusters are among the fit's variables, and what they learned of the data is kept."""
    if data.in_memory:
        return Beside([data.variable(data.terms.variables.index(variable))])
    return Beside((), [variable])


def robust_estimates(
    fit: LeastSquares, classical: Estimates, se_type: str, variable: Expr | None
) -> RobustEstimates:
    """The estimators of MacKinnon and White (1985), Liang and Zeger (1986) and Bell and McCaffrey (2002).

    `variable` gives the clusters, if there are any.
    """
    shared = {field.name: getattr(classical, field.name) for field in fields(classical)}
    shared |= {"classical": classical, "se_type": se_type}
    if se_type == "classical":
        return RobustEstimates(**shared)
    basis, n_rows, count = Basis.of(fit), fit.data.n_counted, None
    kind: Any = RobustEstimates
    if variable is None:
        meat = by_row(fit, basis, partial(inflated, _POWERS.get(se_type, 0))).meat
        meat *= n_rows / (fit.df_residual or np.nan) if se_type == "HC1" else 1
    elif se_type == "CR2":
        clusters = _adjusted(fit, basis, variable)
        meat, count, each = clusters.meat(), clusters.count, _df_of_each(clusters, basis, fit.kept)
        kind = partial(_Satterthwaite, _fit=fit, _variable=variable, _df_of_each=each)
    else:
        meat, count = by_cluster(fit, basis, _beside(fit.data, variable))
        meat *= count / (count - 1) * (n_rows - 1) / (fit.df_residual or np.nan) if se_type == "stata" else 1
    meat *= 1 if fit.df_residual else np.nan
    root = _LevelsRoot(basis, meat) if len(basis.levels) else Root(fit.root.shared @ _root_of(meat.shared))
    df = fit.df_residual if count is None else count - 1
    return kind(**shared | {"root": root, "scale": np.ones((1, 1)), "df": df, "n_clusters": count})
