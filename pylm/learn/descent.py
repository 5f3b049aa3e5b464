"""The minimum by gradient descent."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, positive_number, warn, whole_number
from pylm.learn.costs import cost, one_vector, reaches, score_table
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.objects import value_parts

_PLAIN_CONDITION = 100  # up to this ratio of curvatures, plain steps number a few thousand
_ROUNDING_SHARE = 1e-12  # of its reach, below which a coefficient's error is rounding
_STEPS_ALWAYS_KEPT = 1_000
_HISTORY_CELLS = 5_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Descent(Printable):
    """Where gradient descent went.

    Attributes
    ----------
    coefficients : Series
        The last ones, in the data's units, and NaN where aliased.
    history : DataFrame
        The coefficients and the `cost` after each step, from 0. A long run of a wide model is thinned.
    converged : bool
    steps : int
    rate, momentum : float
    """

    coefficients: pd.Series
    history: pd.DataFrame
    converged: bool
    steps: int
    rate: float
    momentum: float

    def printout(self) -> list[Part]:
        outcome = "converged" if self.converged else "did not converge"
        pace = f"rate {self.rate:.3g}" + (f" and momentum {self.momentum:.6g}" if self.momentum else "")
        heading = f"Gradient descent {outcome} in {self.steps:,} steps, with {pace}"
        return [heading, f"Cost: {self.history.iat[-1, -1]:.7g}", *value_parts(self.coefficients)]


def _columns(fit: LeastSquares, scale: bool) -> tuple[np.ndarray, np.ndarray]:
    """The columns to descend on, divided by √m, and the matrix that takes their coefficients back.

    The fit's triangular factor stands in for the rows: it has their cross products, hence their gradient.
    """
    columns = fit.factor[:, fit.kept] / math.sqrt(fit.data.n_counted)
    back = np.eye(fit.rank)
    if not scale:
        return columns, back
    if fit.data.terms.intercept:
        back[0, 1:] = -columns[0, 1:] / columns[0, 0]  # the means
        columns[0, 1:] = 0
    spreads = np.linalg.norm(columns, axis=0)
    return columns / spreads, back / spreads


def _pace(columns: np.ndarray, rate: Any, momentum: Any, scale: bool) -> tuple[float, float]:
    """The rate and the momentum, chosen or checked by the cost's greatest and least curvature."""
    if not (momentum is None or (isinstance(momentum, Real) and 0 <= float(momentum) < 1)):
        raise PylmValueError(f"momentum must be at least 0 and less than 1, not {momentum!r}.")
    greatest, least = np.linalg.svd(columns, compute_uv=False)[[0, -1]] ** 2
    needs_momentum = rate is None and scale and greatest > _PLAIN_CONDITION * least
    rate = 0.5 / greatest if rate is None else positive_number(rate, "rate", finite=True)
    if momentum is None:
        momentum = (1 - math.sqrt(rate * least)) ** 2 if needs_momentum else 0
    if rate >= (limit := 2 * (1 + momentum) / greatest):
        raise PylmValueError(
            f"Gradient descent diverges at rate {rate:g}: each step overshoots the minimum by more than "
            f"the last. Use a rate below {limit:.3g}{'' if scale else ', or scale=True'}."
        )
    return float(rate), float(momentum)


def gradient_descent(
    fit: Model,
    rate: float | None = None,
    start: Any = None,
    scale: bool = True,
    max_iter: int = 100_000,
    tol: float = 1e-11,
    momentum: float | None = None,
) -> Descent:
    """Walk down the cost, each step being `rate` times its gradient X'(Xθ − y) / m.

    Parameters
    ----------
    rate : float
        By default a safe one. One at which the steps would diverge raises an error.
    start : list, Series or dict
        The first coefficients, in the data's units. By default zeros.
    scale : bool
        Descend on standardised columns. Results are in the data's units either way.
    max_iter : int
        Stopping here gives a warning, and `converged` is False.
    tol : float
        It has converged when each coefficient is this near the fit's own, in relative terms.
    momentum : float
        The share of each step that is added to the next. By default none, unless the rate is left
        to choose and the scaled columns are so correlated that plain steps would crawl.

    Examples
    --------
    >>> from pylm import data, lm
    >>> descent = gradient_descent(lm("Y ~ X", data("heights")))
    >>> descent.converged, descent.coefficients.round(4).tolist()
    (True, [-122.088, 1.0971])
    """
    squares = least_squares_of(fit, "gradient_descent", one_response=True)
    max_iter = whole_number(max_iter, "max_iter")
    if not (isinstance(tol, Real) and 0 < tol < 1):
        raise PylmValueError(f"tol must be a number between 0 and 1, not {tol!r}.")
    if not squares.rank:
        raise PylmValueError("The model has no coefficients to find.")
    kept = squares.kept
    first = np.zeros(len(kept)) if start is None else one_vector(squares, start, "start")
    theta = (first + estimates_of(fit, "gradient_descent").dependencies() @ first[~kept])[kept]
    columns, back = _columns(squares, scale)
    rate, momentum = _pace(columns, rate, momentum, scale)

    response = squares.effects[:, 0] / math.sqrt(squares.data.n_counted)
    best = squares.coefficients[kept, 0]
    allowed = np.maximum(tol * np.abs(best), min(tol, _ROUNDING_SHARE) * reaches(squares)[kept])
    stride = math.ceil(max_iter * len(kept) / _HISTORY_CELLS)
    place, move, visited = np.linalg.solve(back, theta), np.zeros(squares.rank), {}
    for step in range(max_iter + 1):
        converged = bool((np.abs(theta - best) <= allowed).all())
        if converged or step == max_iter or step <= _STEPS_ALWAYS_KEPT or step % stride == 0:
            visited[step] = theta
        if converged:
            break
        move = momentum * move - rate * (columns.T @ (columns @ place - response))
        place += move
        theta = back @ place
    if not converged:
        way_out = "Raise max_iter or tol." if scale else "The columns' scales differ: try scale=True."
        warn(f"gradient descent did not converge in {max_iter:,} steps. {way_out}")

    path = np.full((len(visited), len(kept)), NA)
    path[:, kept] = list(visited.values())
    history = score_table(
        squares, path, "cost", np.asarray(cost(fit, path)), pd.Index(list(visited), name="step")
    )
    coefficients = pd.Series(path[-1], list(squares.data.column_names), copy=True)
    return Descent(coefficients, history, converged, step, rate, momentum)
