"""The covariance that a test uses, whether the model's own or a user's, and the Wald statistic.

Linear functions of the coefficients are `rows`, with a column for each of `Estimates.stacked_names`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pylm.core.estimates import Estimates
from pylm.core.model import estimates_of
from pylm.errors import PylmTypeError, PylmValueError, listed
from pylm.methods.coefficients import N_ESTIMATED
from pylm.printing.numbers import EPSILON, NA

# The key, in a frame's `attrs`, of a covariance's number of clusters. Reordering and scaling keep it.
N_CLUSTERS = "_n_clusters"
_MOST_HYPOTHESIS_CELLS = 25_000_000
_MOST_TESTED = 2_000  # coefficients in the test of all terms, whose time grows as their cube
_NOISE = 64 * EPSILON  # of a robust variance, as a share of the classical one


@dataclass(frozen=True, eq=False, kw_only=True)
class RobustEstimates(Estimates):
    """Estimates whose covariance does not rest on equal variances. `classical` are those that do."""

    classical: Estimates
    se_type: str

    @property
    def errors(self) -> np.ndarray:
        errors = super().errors
        return np.where(errors**2 < _NOISE * self.classical.errors**2, NA, errors)

    def df_of_predictions(self, per_row: Callable[..., np.ndarray]) -> float | np.ndarray:
        """`df_of` the rows on whose blocks `per_row(task, width)` runs a task."""
        return self.df


class Covariance(ABC):
    """The covariance of a model's coefficients."""

    estimates: Estimates
    n_clusters: int | None = None
    is_classical = False

    @abstractmethod
    def _variances(self) -> np.ndarray: ...

    @abstractmethod
    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """rows @ V @ rows', where aliased coefficients count as zero."""

    @property
    def covered(self) -> np.ndarray:
        """Which coefficients it has a row for."""
        return np.tile(self.estimates.kept, len(self.estimates.scale))

    @property
    def _classical(self) -> "Covariance":
        own = self.estimates
        return _Own(own.classical if isinstance(own, RobustEstimates) else own)

    @property
    def _squares_if_saturated(self) -> np.ndarray:
        """What rounding is measured against where no classical variance is known."""
        return np.square(self.estimates.values.T.ravel()) * (self.estimates.df == 0)

    @property
    def errors(self) -> np.ndarray:
        """The standard errors. NaN where aliased, negative, or zero but for rounding."""
        variances = self._variances()
        usual = np.fmax(self._classical._variances(), self._squares_if_saturated)
        is_known = self.covered & ~(variances < _NOISE * usual)
        return np.sqrt(np.where(is_known, variances, NA))

    def statistic(self, rows: np.ndarray, values: np.ndarray, n_ignored: int = 0) -> float:
        """Chi-squared for the functions `rows`, which are `values` from what the hypothesis says.

        What the first `n_ignored` of them account for is left out.
        """
        spread = self.of_rows(rows)
        if not np.isfinite(spread).all():
            raise PylmValueError(
                "The covariance matrix has missing values. If a row has a hat value of 1, use HC0 or HC1. "
                "If a glm is separated, use a likelihood-ratio test."
            )
        self._check_rank(rows, spread)
        effects = _solved(np.linalg.cholesky(spread).T, values)[n_ignored:]
        return float(effects @ effects)

    def test_of_zeros(self, tested: np.ndarray) -> tuple[float, float]:
        """The `statistic` and `denominator_df` for the coefficients marked in `tested` all being zero."""
        self._check_clusters(int(tested.sum()))
        if tested.sum() * len(tested) > _MOST_HYPOTHESIS_CELLS:
            raise PylmValueError(
                f"A Wald test of {tested.sum():,} coefficients at once needs too large a matrix. "
                "Test fewer, or compare the models with anova() or lrtest()."
            )
        rows = np.equal.outer(np.flatnonzero(tested), np.arange(len(tested))).astype(float)
        return self.statistic(rows, self.estimates.values.T.ravel()[tested]), self.denominator_df(rows)

    def test_of_all_terms(self) -> tuple[float, int, float]:
        """F and its two degrees of freedom. F is NA if the coefficients are too many or the rank too low."""
        tested = self.estimates.kept & (self.estimates.data.assign > 0)
        if 0 < (count := int(tested.sum())) <= _MOST_TESTED:
            with suppress(PylmValueError):
                statistic, df = self.test_of_zeros(tested)
                return statistic / count, count, df
        return NA, count, NA

    def denominator_df(self, rows: np.ndarray) -> float:
        """The degrees of freedom below an F statistic. For one row they are those of its t test."""
        own = self.estimates
        if not isinstance(own, RobustEstimates):
            return own.df_residual
        return float(np.ravel(own.df_of(rows))[0] if len(rows) == 1 else own.df)

    def _is_bound_by(self, n_clusters: int) -> bool:
        return True

    def _check_clusters(self, n_tested: int) -> None:
        if self.n_clusters and n_tested >= self.n_clusters and self._is_bound_by(self.n_clusters):
            raise PylmValueError(
                f"The covariance matrix is singular for this hypothesis: {self.n_clusters} clusters can "
                f"test at most {self.n_clusters - 1} restriction(s) at once, and it has {n_tested}."
            )

    def _check_rank(self, rows: np.ndarray, spread: np.ndarray) -> None:
        self._check_clusters(len(rows))
        # Rounding in `spread` is relative to the terms that were summed, not to their sum.
        summed = np.abs(rows) @ np.sqrt(np.fmax(np.abs(self._variances()), self._squares_if_saturated))
        sizes = np.fmax(summed, np.sqrt(self._classical.of_rows(rows).diagonal()))
        least = np.linalg.eigvalsh(spread / np.outer(sizes, sizes))[0] if sizes.all() else 0
        if least < -(EPSILON**0.5):
            raise PylmValueError(
                "The covariance matrix gives this hypothesis a negative variance, as clustering in "
                "several ways can. Test fewer coefficients at once, or cluster in one way."
            )
        if least <= len(rows) * _NOISE / 4:
            raise PylmValueError(
                "The covariance matrix is singular for this hypothesis. Test fewer coefficients at once "
                "(fewer than there are clusters, and not the clusters' own effects), or centre the "
                "predictors if they are nearly collinear."
            )


CovarianceLike: TypeAlias = pd.DataFrame | np.ndarray | Covariance | Callable[..., Any]


class _Own(Covariance):
    def __init__(self, estimates: Estimates) -> None:
        self.estimates, self.is_classical = estimates, not isinstance(estimates, RobustEstimates)
        self.n_clusters = estimates.n_clusters

    def _variances(self) -> np.ndarray:
        return np.square(self.estimates.errors.T.ravel())

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        scale = self.estimates.scale
        roots = self.estimates.root.of_rows(rows.reshape(len(rows) * len(scale), -1))
        products = (roots @ roots.T).reshape(len(rows), len(scale), len(rows), len(scale))
        return np.einsum("iajb,ab->ij", products, scale)

    def statistic(self, rows: np.ndarray, values: np.ndarray, n_ignored: int = 0) -> float:
        if not self.is_classical or len(self.estimates.scale) > 1:
            return super().statistic(rows, values, n_ignored)
        squares = hypothesis_products(values[:, None], self.estimates.root.of_rows(rows), n_ignored)
        return float(squares.item() / (self.estimates.scale.item() or np.nan))


class _Given(Covariance):
    def __init__(self, estimates: Estimates, matrix: np.ndarray, covered: np.ndarray) -> None:
        self.estimates, self._matrix, self._covered = estimates, matrix, covered

    @property
    def covered(self) -> np.ndarray:
        return self._covered

    def _variances(self) -> np.ndarray:
        variances = np.zeros(len(self._covered))
        variances[self._covered] = self._matrix.diagonal()
        return variances

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        rows = rows[:, self._covered]
        used = rows.any(axis=0)
        return rows[:, used] @ self._matrix[np.ix_(used, used)] @ rows[:, used].T

    def _is_bound_by(self, n_clusters: int) -> bool:
        """A sum of covariances inherits the first one's count, and shows a higher rank."""
        errors = np.sqrt(np.abs(self._matrix.diagonal()))
        correlations = np.nan_to_num(self._matrix / np.outer(*[np.where(errors > 0, errors, 1)] * 2))
        return bool(np.linalg.matrix_rank(correlations, EPSILON**0.5, hermitian=True) <= n_clusters)


def _solved(upper: np.ndarray, values: np.ndarray) -> np.ndarray:
    from scipy.linalg import solve_triangular

    return solve_triangular(upper, values, trans="T")


def hypothesis_products(values: np.ndarray, roots: np.ndarray, n_ignored: int = 0) -> np.ndarray:
    """The sums of squares and products for L·b = 0, from `values` L·b and `roots` L·S.

    What the first `n_ignored` rows of L account for is left out. Factoring L·S, rather than
    inverting its square, keeps the digits of an ill-conditioned model.
    """
    effects = _solved(np.linalg.qr(roots.T, mode="r"), values)[n_ignored:]
    return effects.T @ effects


def coefficient_places(
    estimates: Estimates, labels: pd.Index, name: str, partial: bool = False
) -> np.ndarray:
    """Where each coefficient is among a user's values: by label if the labels are text, else by count.

    It is -1 for those that are aliased and, if `partial`, for those that the labels leave out.
    """
    names, kept = pd.Index(estimates.stacked_names), np.tile(estimates.kept, len(estimates.scale))
    is_text = labels.inferred_type == "string"
    for present in (np.ones_like(kept), kept):
        if len(labels) == present.sum() and (not is_text or (labels == names[present]).all()):
            return np.where(kept, np.cumsum(present) - 1, -1)
    if not is_text:
        raise PylmValueError(f"{name} is for {len(labels)} coefficients, and the model has {kept.sum()}.")
    if len(strays := labels.difference(names)):
        raise PylmValueError(f"{name} has {listed(strays)}, which the model lacks. Is it another model's?")
    if len(shared := labels[labels.duplicated() | labels.isin(names[names.duplicated()])].unique()):
        raise PylmValueError(
            f"Several coefficients are named {listed(shared)}, so {name} must have them all in the "
            "model's order. Or rename a variable."
        )
    places = labels.get_indexer(names)
    if not partial and len(lacking := names[kept & (places < 0)]):
        raise PylmValueError(f"{name} lacks {listed(lacking)}. Is it another model's?")
    return np.where(kept, places, -1)


def _from_matrix(estimates: Estimates, given: Any, name: str, partial: bool) -> Covariance:
    values = np.asarray(given)
    if values.dtype.kind not in "fiu" or values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise PylmTypeError(
            f"{name} must be a square matrix, or a function such as sandwich.vcovHC that gives one."
        )
    axes = given.axes if isinstance(given, pd.DataFrame) else []
    axes = [axis for axis in axes if axis.inferred_type == "string"] or [pd.RangeIndex(len(values))]
    attrs = given.attrs if isinstance(given, pd.DataFrame) else {}
    partial = partial and attrs.get(N_ESTIMATED) in (None, estimates.rank * len(estimates.scale))
    rows, columns = (coefficient_places(estimates, axis, name, partial) for axis in (axes[0], axes[-1]))
    covered = (rows >= 0) & (columns >= 0)
    covariance = _Given(estimates, values[np.ix_(rows[covered], columns[covered])].astype(float), covered)
    covariance.n_clusters = attrs.get(N_CLUSTERS)
    return covariance


def read_covariance(
    model: object,
    vcov: CovarianceLike | None,
    function: str,
    name: str = "vcov",
    options: Mapping[str, Any] | None = None,
    partial: bool = False,
) -> Covariance:
    """A user's matrix, or what their function gives for the model and `options`. None gives the model's own.

    `function` and `name` are the caller and its argument. `partial` lets labels leave coefficients out.
    """
    estimates = estimates_of(model, function)
    if options and not callable(vcov):
        raise PylmTypeError(f"{listed(list(options))} can only be passed on to a covariance function.")
    if vcov is None:
        return _Own(estimates)
    given = vcov(model, **options or {}) if callable(vcov) else vcov
    if not isinstance(given, Covariance):
        return _from_matrix(estimates, given, name, partial)
    if given.estimates.stacked_names != estimates.stacked_names:
        raise PylmValueError(f"{name} has other coefficients than the model. Is it another model's?")
    return given
