"""Wald tests of linear functions of the coefficients, with the usual covariance or another."""

from typing import Any

import numpy as np
import pandas as pd

from pylm.core.fit import Fit
from pylm.errors import PylmValueError, listed, match_arg
from pylm.printing.numbers import EPSILON
from pylm.sandwich import vcovHC

_CORRECTIONS = ("hc3", "hc0", "hc1", "hc2", "hc4")


def check_error_variance(fit: Fit) -> None:
    """Refuse a fit that leaves nothing to test against."""
    if fit.df_residual == 0:
        raise PylmValueError("The model has no residual degrees of freedom. Use more rows or fewer terms.")
    if (fit.solution.rss <= 1e-30 * np.square(fit.solution.effects).sum(axis=0)).any():
        raise PylmValueError(
            "The residual sum of squares is 0 (within rounding error), so there is nothing to test against."
        )


def aliasing_error(fit: Fit, way_out: str) -> PylmValueError:
    aliased = np.array(fit.design.column_names)[~fit.solution.kept].tolist()
    return PylmValueError(f"There are aliased coefficients in the model: {listed(aliased)}. {way_out}")


def supplied_covariance(fit: Fit, vcov_: Any, white_adjust: bool | str) -> np.ndarray | None:
    """The covariance of the coefficients that are not aliased, or None for the usual one."""
    if white_adjust:
        if vcov_ is not None:
            raise PylmValueError("white_adjust and vcov_ each choose the covariance. Give only one.")
        chosen = white_adjust.lower() if isinstance(white_adjust, str) else white_adjust
        vcov_ = vcovHC(
            fit, match_arg("white_adjust", "hc3" if chosen is True else chosen, _CORRECTIONS).upper()
        )
    if vcov_ is None:
        return None
    given, kept = vcov_(fit) if callable(vcov_) else vcov_, fit.solution.kept
    matrix, names = np.asarray(given), np.array(fit.design.column_names)
    if matrix.dtype.kind not in "fiu" or matrix.shape not in ((fit.rank,) * 2, (len(kept),) * 2):
        raise PylmValueError(
            f"vcov_ must be a {fit.rank} by {fit.rank} matrix, or a function that gives one."
        )
    rows = np.flatnonzero(kept) if len(matrix) == len(kept) else np.arange(fit.rank)
    if is_named(given) and not np.array_equal(given.columns[rows], names[kept]):
        raise PylmValueError(
            f"The columns of vcov_ must be the coefficients: {listed(names[kept].tolist())}."
        )
    matrix = matrix[np.ix_(rows, rows)].astype(float)
    if not np.isfinite(matrix).all():
        raise PylmValueError(
            "The covariance matrix has missing values. If a row has a hat value of 1, use HC0 or HC1."
        )
    return matrix


def is_named(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and table.columns.inferred_type == "string"


def hypothesis_products(values: np.ndarray, roots: np.ndarray, n_ignored: int = 0) -> np.ndarray:
    """The sums of squares and products for L·b = 0, from `values` L·b and `roots` L·S.

    What the first `n_ignored` rows of L account for is left out. Factoring L·S, rather than
    inverting its square, keeps the digits of an ill-conditioned model.
    """
    from scipy.linalg import solve_triangular

    upper = np.linalg.qr(roots.T, mode="r")
    effects = solve_triangular(upper, values, trans="T")[n_ignored:]
    return effects.T @ effects


def wald_statistic(values: np.ndarray, covariance: np.ndarray, n_ignored: int = 0) -> float:
    """The chi-squared statistic for all the values being 0, less that for the first `n_ignored`."""
    errors = np.sqrt(np.abs(covariance.diagonal()))
    correlations = covariance / np.outer(errors, errors) if errors.all() else np.zeros_like(covariance)
    if np.linalg.matrix_rank(correlations, tol=len(values) * EPSILON) < len(values):
        raise PylmValueError(
            "The covariance matrix is singular for this hypothesis. Test fewer coefficients at once "
            "(fewer than there are clusters), or centre the predictors if they are nearly collinear."
        )
    ratios, ignored, tested = values / errors, slice(n_ignored), slice(n_ignored, None)
    slopes = np.linalg.solve(correlations[ignored, ignored], correlations[ignored, tested]).T
    rest = ratios[tested] - slopes @ ratios[ignored]
    spread = correlations[tested, tested] - slopes @ correlations[ignored, tested]
    return float(rest @ np.linalg.solve(spread, rest))
