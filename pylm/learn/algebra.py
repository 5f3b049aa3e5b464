"""The minimum by algebra: the closed form, the normal equation and the pseudoinverse."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.estimates import Estimates
from pylm.core.model import Model, estimates_of, least_squares_of
from pylm.errors import PylmValueError
from pylm.learn.costs import paired
from pylm.methods.generics import coef
from pylm.printing.layout import LINE_WIDTH, Part, Printable
from pylm.printing.objects import value_parts

_ROUNDING_SHARE = 1e-12


def closed_form(x: Any, y: Any) -> tuple[float, float]:
    """The intercept and slope for one predictor: Σ(x − x̄)(y − ȳ) / Σ(x − x̄)², and ȳ − slope · x̄.

    Examples
    --------
    >>> closed_form([0, 1, 2], [1, 3, 5])
    (1.0, 2.0)
    """
    x, y = paired(x=x, y=y)
    if not len(x) or x.min() == x.max():
        raise PylmValueError("x needs at least two different values, or no slope can be found.")
    across, up = x - x.mean(), y - y.mean()
    # Centring twice takes out the rounding error of a large mean.
    across, up = across - across.mean(), up - up.mean()
    unit = across / np.abs(across).max()
    slope = (unit @ up) / (unit @ across)
    return float(y.mean() - slope * x.mean()), float(slope)


def _dependencies(fit: Estimates, least_share: float) -> np.ndarray:
    """`dependencies`, with zeros for columns that give less than a share of the aliased column's norm."""
    found, norms = fit.dependencies(), fit.column_norms
    return np.where(np.abs(found) * norms[:, None] > least_share * norms[~fit.kept], found, 0)


def _equation(name: str, multiples: pd.Series) -> str:
    terms = (
        f"{'-' if value < 0 else '+'} {abs(value):.7g} * {column}".replace(" 1 * ", " ", 1)
        for column, value in multiples.items()
        if value
    )
    text = f"{name} = {' '.join(terms).removeprefix('+ ') or 0}"
    return textwrap.fill(text, LINE_WIDTH, initial_indent="  ", subsequent_indent="    ")


@dataclass(frozen=True, eq=False, repr=False)
class NormalEquation(Printable):
    """X'X b = X'y, with X'WX and X'Wy for a weighted fit, and with any offset taken from y.

    Attributes
    ----------
    xtx : DataFrame
    xty, coefficients : Series
        The solution has NaN for columns that depend on earlier ones.
    dependencies : DataFrame
        A row for each such column, with the multiples of the other columns that add up to it.
    singular : bool
    """

    xtx: pd.DataFrame
    xty: pd.Series
    coefficients: pd.Series
    dependencies: pd.DataFrame
    n_rows: int
    weighted: bool

    @property
    def singular(self) -> bool:
        return bool(len(self.dependencies))

    def printout(self) -> list[Part]:
        left, size = "X'W" if self.weighted else "X'", len(self.xty)
        if not size:
            return ["No coefficients"]
        parts = [f"{left}X:", *value_parts(self.xtx), "", f"{left}y:", *value_parts(self.xty), ""]
        if not self.singular:
            return [*parts, f"Solution of {left}X b = {left}y:", *value_parts(self.coefficients)]
        parts.append(f"{left}X is singular: it has {size} columns and rank {size - len(self.dependencies)}.")
        if size > self.n_rows:
            parts.append(f"X has more columns ({size}) than rows ({self.n_rows}).")
        parts.append("These columns depend on earlier ones:")
        parts += [_equation(str(name), multiples) for name, multiples in self.dependencies.iterrows()]
        return [*parts, "", "One of many solutions, which leaves them out:", *value_parts(self.coefficients)]


def normal_equation(fit: Model) -> NormalEquation:
    """X'X, X'y and the solution, with names. If X'X is singular, it says which columns depend on which.

    Examples
    --------
    >>> from pylm import data, lm
    >>> normal_equation(lm("Y ~ X", data("heights"))).xty.tolist()
    [864.0, 153829.0]
    """
    squares = least_squares_of(fit, "normal_equation", one_response=True)
    kept, names = squares.kept, pd.Index(squares.data.column_names)
    products = squares.data.cross_products()
    multiples = _dependencies(
        estimates_of(fit, "normal_equation"), max(squares.data.call.tol, _ROUNDING_SHARE)
    )[kept]
    return NormalEquation(
        pd.DataFrame(products[:-1, :-1], names, names),
        pd.Series(products[:-1, -1], names),
        coef(fit),
        pd.DataFrame(multiples.T, names[~kept], names[kept]),
        squares.data.n_counted,
        squares.data.is_weighted,
    )


def pseudoinverse(fit: Model) -> pd.Series:
    """X⁺y: of all coefficients that give the fit's fitted values, those with the least sum of squares.

    Examples
    --------
    >>> from pylm import lm
    >>> twins = {"a": [1, 2, 3], "b": [1, 2, 3], "y": [4, 8, 12]}
    >>> pseudoinverse(lm("y ~ 0 + a + b", twins)).round(9).tolist()
    [2.0, 2.0]
    """
    from scipy import linalg

    squares = least_squares_of(fit, "pseudoinverse", one_response=True)
    kept, theta = squares.kept, squares.coefficients[:, 0].copy()
    if kept.any() and not kept.all():
        # X = X[:, kept] · A, so theta is the shortest solution of A·theta = b. An SVD of X itself would
        # judge the rank anew, and mistake a column in small units for nothing.
        transposed = np.zeros((len(kept), squares.rank))
        transposed[kept] = np.eye(squares.rank)
        transposed[~kept] = _dependencies(estimates_of(fit, "pseudoinverse"), _ROUNDING_SHARE)[kept].T
        # With its largest rows first, pivoted QR keeps the digits of the small ones.
        order = np.argsort(-np.abs(transposed).max(axis=1))
        q, r, pivots = linalg.qr(transposed[order], mode="economic", pivoting=True)
        theta[order] = q @ linalg.solve_triangular(r, theta[kept][pivots], trans="T")
    return pd.Series(theta, list(squares.data.column_names))
