"""The sum of squares that least squares minimises, for any coefficients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.inputs import flat_numbers
from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, listed
from pylm.sources.frames import aligned


def paired(**columns: Any) -> tuple[np.ndarray, np.ndarray]:
    """Two columns of finite numbers. Series that have the same labels are matched by them."""
    (first_name, first), (second_name, second) = columns.items()
    if isinstance(first, pd.Series) and isinstance(second, pd.Series) and len(first) == len(second):
        matched = aligned(second, first.index)
        second = second if matched is None else matched
    first, second = flat_numbers(first, first_name), flat_numbers(second, second_name)
    if len(first) != len(second):
        raise PylmValueError(
            f"Lengths differ: {first_name} has {len(first):,} and {second_name} has {len(second):,}."
        )
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise PylmValueError(
            f"{first_name} or {second_name} is missing or infinite somewhere. Drop those rows."
        )
    return first, second


def rss(y: Any, yhat: Any) -> float:
    """The residual sum of squares: the squared gaps between observed and predicted values, added up.

    Examples
    --------
    >>> rss([1, 2, 4], [1, 3, 2])
    5.0
    """
    observed, predicted = paired(y=y, yhat=yhat)
    return float(np.square(observed - predicted).sum())


def as_coefficients(fit: LeastSquares, theta: Any, name: str) -> np.ndarray:
    """An array with the coefficients along its last axis. NaN for an aliased one counts as 0."""
    names = list(fit.data.column_names)
    needed = f"{name} needs a finite number for each of the {len(names)} coefficients: {listed(names)}."
    if isinstance(theta, Mapping | pd.Series | pd.DataFrame):
        if set(names) <= set(theta.keys()):
            theta = np.moveaxis(np.array([theta[own] for own in names]), 0, -1)
        elif any(isinstance(key, str) for key in theta.keys()):  # noqa: SIM118  (a Series iterates values)
            raise PylmValueError(needed)
    try:
        values = np.atleast_1d(np.asarray(theta, dtype=float))
    except (TypeError, ValueError):
        raise PylmValueError(needed) from None
    if values.shape[-1] != len(names):
        raise PylmValueError(needed)
    values = np.where(np.isnan(values) & ~fit.kept, 0, values)
    if not np.isfinite(values).all():
        raise PylmValueError(needed)
    return values


def one_vector(fit: LeastSquares, theta: Any, name: str) -> np.ndarray:
    """`as_coefficients`, where a stack makes no sense."""
    values = as_coefficients(fit, theta, name)
    if values.ndim != 1:
        raise PylmValueError(f"{name} must be one vector of coefficients, not a stack of them.")
    return values


def rss_at(fit: LeastSquares, thetas: np.ndarray) -> np.ndarray:
    """The least RSS plus the squared move of the fitted values, which needs no pass over the rows.

    The two add up, since the least-squares residuals are orthogonal to every column.
    """
    moves = (thetas - fit.coefficients[:, 0]) @ fit.factor.T
    return fit.rss[0] + np.einsum("...i,...i->...", moves, moves)


def cost(fit: Model, theta: Any) -> float | np.ndarray | pd.Series:
    """RSS / (2m) for the coefficients `theta`, on the m rows of a fit, with its weights and offsets.

    Parameters
    ----------
    theta : array, Series, dict or DataFrame
        One vector gives a number. A stack, with the coefficients along its last axis, gives an array,
        and a DataFrame gives a Series. Names are matched to those of the coefficients.

    Examples
    --------
    >>> from pylm import lm
    >>> fit = lm("y ~ x", {"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> cost(fit, [[1, 2], [2, 2]]).round(9).tolist()
    [0.0, 0.5]
    """
    squares = least_squares_of(fit, "cost", one_response=True)
    costs = rss_at(squares, as_coefficients(squares, theta, "theta")) / (2 * squares.data.n_counted)
    if isinstance(theta, pd.DataFrame):
        return pd.Series(costs, theta.index, name="cost")
    return costs if costs.ndim else float(costs)


def reaches(fit: LeastSquares) -> np.ndarray:
    """How far each coefficient can be from that of a flat line, given only the spreads of X and y.

    This is the Cauchy-Schwarz bound. For a single slope it is sd(y) / sd(x).
    """
    spread = np.linalg.norm([*fit.effects[int(fit.data.terms.intercept) :, 0], np.sqrt(fit.rss[0])])
    return fit.root.lengths * (spread or np.linalg.norm(fit.effects) or 1)


def score_table(
    fit: LeastSquares, thetas: np.ndarray, name: str, scores: np.ndarray, index: pd.Index
) -> pd.DataFrame:
    """A column for each coefficient and one for the scores, in brackets if a coefficient has its name."""
    table = pd.DataFrame(thetas, index, list(fit.data.column_names), copy=False)
    table[f"({name})" if name in table else name] = scores
    return table
