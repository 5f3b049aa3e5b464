"""What the QR decomposition of a fit gives: effects, projections and the condition number."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pylm.core.model import Model, least_squares_of, working_fit_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.models.lm.reflections import reflected_effects
from pylm.printing.labelled import RMatrix, RVector


def effects(object: Model, set_sign: bool = False) -> RVector:
    """The weighted response in an orthonormal basis: a value for each coefficient, then unnamed ones.

    The squares of the named values add up to the terms' sums of squares, and those of the rest to
    the residual sum of squares. `set_sign` gives each named value the sign of its coefficient.

    Examples
    --------
    >>> from pylm import data, lm
    >>> effects(lm("dist ~ speed", data("cars"))).iloc[:2].round(2).to_dict()
    {'(Intercept)': -303.91, 'speed': 145.55}
    """
    fit = least_squares_of(object, "effects")
    if not fit.rank:
        raise PylmValueError("A model with no coefficients has no effects.")
    signs, unexplained = reflected_effects(fit)
    named = np.copysign(fit.effects, fit.coefficients[fit.kept]) if set_sign else fit.effects * signs[:, None]
    values = np.concatenate([named, unexplained.T])
    names = [*fit.kept_names, *[""] * fit.df_residual]
    if fit.data.response_names is None:
        return RVector(values[:, 0], names)
    return RMatrix(values, names, list(fit.data.response_names))


def projected(fit: LeastSquares, parts: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """For each mask over the effects, what those add to the fitted values of the rows in use."""
    chosen = np.reshape(parts, (len(parts), fit.rank)) * fit.effects[:, 0]
    return fit.data.combined(fit.root.to_coefficients(chosen))


def proj(object: Model, onedf: bool = False, unweighted_scale: bool = False) -> RMatrix:
    """The response split into orthogonal parts: a column for each term, and the residuals.

    Parameters
    ----------
    onedf : bool
        A column for each coefficient instead. `.attrs["df"]` has each column's degrees of freedom.
    unweighted_scale : bool
        Do not multiply the rows by the roots of the weights.

    Examples
    --------
    >>> from pylm import data, lm
    >>> proj(lm("dist ~ speed", data("cars"))).iloc[0].round(2).to_dict()
    {'(Intercept)': 42.98, 'speed': -44.83, 'Residuals': 3.85}
    """
    fit = least_squares_of(object, "proj", one_response=True)
    owners = np.arange(fit.rank) if onedf else fit.data.assign[fit.kept]
    masks = np.unique(owners)[:, None] == owners
    names = fit.kept_names if onedf else list(fit.term_effects())
    values, df = projected(fit, masks), masks.sum(axis=1).tolist()
    if fit.df_residual:
        values = np.vstack([values, fit.residuals])
        names = [*names, "Residuals"]
        df = [*df, fit.df_residual]
    if fit.data.weights is not None and not unweighted_scale:
        values *= np.sqrt(fit.data.weights)
    table = fit.data.labelled(values, names, weighted_only=True, padded=False)
    table.attrs["df"] = df
    return table


def _estimated_condition(upper: np.ndarray) -> float:
    """The 1-norm estimate of Cline, Moler, Stewart and Wilkinson (1979).

    It solves R'y = e, choosing each sign in e so that y grows most, and then Rz = y.
    """
    from scipy.linalg import solve_triangular

    grown, sums = np.zeros(len(upper)), np.zeros(len(upper))
    for k, row in enumerate(upper):
        signs = np.array([1.0, -1.0]) * (-np.sign(sums[k]) or 1)
        numerators = signs - sums[k]
        ahead = sums[k + 1 :] + np.outer(numerators / row[k], row[k + 1 :])
        best = np.argmax(np.abs(numerators) + np.abs(ahead).sum(axis=1))
        grown[k], sums[k + 1 :] = numerators[best] / row[k], ahead[best]
    return np.linalg.norm(upper, 1) * np.abs(solve_triangular(upper, grown)).sum() / np.abs(grown).sum()


def _triangle(matrix: Any) -> np.ndarray:
    try:
        values = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2 or not np.isfinite(values).all():
        raise PylmTypeError("kappa() takes a fit, or a matrix of finite numbers.")
    return np.linalg.qr(values if len(values) >= values.shape[1] else values.T, mode="r")


def kappa(z: Any, exact: bool = False) -> float:
    """The condition number of a matrix, or of a fit's weighted model matrix. Aliasing makes it infinite.

    By default it is R's quick estimate. `exact` gives the ratio of the extreme singular values.

    Examples
    --------
    >>> from pylm import data, lm
    >>> round(kappa(lm("dist ~ speed", data("cars")), exact=True), 2)
    50.71
    """
    upper = working_fit_of(z, "kappa").factor if isinstance(z, Model) else _triangle(z)
    if not upper.shape[1]:
        raise PylmValueError("kappa() needs at least one column.")
    if len(upper) < upper.shape[1] or not upper.diagonal().all():
        return np.inf
    return float(np.linalg.cond(upper) if exact else _estimated_condition(upper))
