"""The Durbin-Watson test.

The statistic d is e'Ae / e'e, where A sums squared differences. With normal errors, P(DW ≤ d) is
P(Σ (ν - d)·z² ≤ 0) over the eigenvalues ν of A among the residuals (Durbin and Watson, 1950, 1971).
"""

import math
from typing import Any, Literal

import numpy as np
from scipy import special

from pylm.core.alignment import counted_in_order
from pylm.core.gathered import Gathered
from pylm.core.model import Model
from pylm.core.results import HypothesisTest
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn, whole_number
from pylm.lmtest.arguments import tested_fit
from pylm.methods.robust.meat import Basis, Meat, Rotated, spans

_ALTERNATIVES = {"greater": "greater than", "two.sided": "not", "less": "less than"}
_FEWEST_ROWS_APPROXIMATED = 100
_PAN_TOLERANCE = 0.01
_MOST_EXACT_CELLS = 20_000_000

Tails = tuple[float, float]


def _chance_positive(weights: np.ndarray, n_nodes: int) -> float:
    """P(Σ weight·z² > 0) by Pan's (1964) integrals between pairs of weights, at Chebyshev's nodes."""
    ends = np.append(np.sort(weights[weights > 0])[::-1], 0)
    nodes, total = np.cos((np.arange(n_nodes) + 0.5) * np.pi / n_nodes), 0.0
    for number, (upper, lower) in enumerate(zip(ends[::2], ends[1::2], strict=False)):
        at = (upper + lower + (upper - lower) * nodes[:, None]) / 2
        own = [np.flatnonzero(weights == upper)[0], *np.flatnonzero(weights == lower)[-1:]]
        others = np.delete(weights, own)
        total += (-1) ** number * np.sqrt(np.abs(at / (at - others))).prod(axis=1).mean()
    return total


def _by_pan(basis: np.ndarray, statistic: float, n_nodes: int, tol: float) -> Tails:
    """From the eigenvalues themselves, which takes an n by n matrix."""
    differences = np.diff(np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :], axis=0)
    eigenvalues = np.linalg.eigvalsh(differences.T @ differences)
    weights = eigenvalues[eigenvalues > tol] - statistic
    with np.errstate(all="ignore"):
        if (weights < 0).sum() < (weights > 0).sum():
            lower = _chance_positive(-weights, n_nodes)
            return lower, 1 - lower
        upper = _chance_positive(weights, n_nodes)
    return 1 - upper, upper


def _by_inversion(basis: np.ndarray, statistic: float) -> Tails:
    """By Imhof's (1961) integral. Cosines diagonalise A, so only a determinant of X's size remains."""
    from scipy import fft, integrate

    n_rows = len(basis)
    rotated = fft.dct(basis, norm="ortho", axis=0)
    weights = 2 - 2 * np.cos(np.pi * np.arange(n_rows) / n_rows) - statistic
    weights /= np.linalg.norm(weights)

    def integrand(t: float) -> float:
        diagonal = 1 - 1j * t * weights
        logs = np.log(diagonal).sum() + np.log(np.linalg.eigvals(rotated.T / diagonal @ rotated)).sum()
        return np.exp(-logs / 2).imag / t

    area = integrate.quad(integrand, 0, np.inf, epsabs=1e-13, limit=2000, full_output=True)[0]
    lower = min(1, max(0, 0.5 - area / np.pi))
    return lower, 1 - lower


class _Columns:
    """An orthonormal basis Q of the weighted model matrix, with its rows in time order."""

    def __init__(self, fit: LeastSquares, order: np.ndarray) -> None:
        self.basis, self._piece = Basis.of(fit), Gathered(fit.data).pieces(fit, order)
        self.n_rows, self.rank = len(order), fit.rank

    def rows(self, start: int, stop: int) -> Rotated:
        piece = self._piece(start, stop)
        rotated = self.basis.of_block(piece.block)
        return rotated if piece.weights is None else rotated.scaled(np.sqrt(piece.weights))

    def whole(self) -> np.ndarray:
        if self.n_rows * self.rank > _MOST_EXACT_CELLS:
            raise PylmValueError(
                f"An exact p-value is limited to {_MOST_EXACT_CELLS:,} rows times coefficients. Leave out "
                "exact=True: at this size the normal approximation is very close."
            )
        return self.rows(0, self.n_rows).whole()


def _by_moments(columns: _Columns, statistic: float) -> Tails:
    """From the normal distribution with the statistic's exact mean and variance."""
    n_rows, df = columns.n_rows, columns.n_rows - columns.rank
    inner, lagged = Meat(*columns.basis.shape), 0.0  # Q'AQ, and the products of successive differences of Q
    for start, stop in spans(n_rows - 1, 2 * columns.basis.shape[1]):
        differences = Rotated(*(part[1:] - part[:-1] for part in columns.rows(start, stop + 2)))
        inner.add(differences.at(slice(stop - start)))
        lagged += sum((part[1:] * part[:-1]).sum() for part in differences)
    trace = inner.own.diagonal().sum() + inner.shared.trace()
    inner_squares = sum((part * part).sum() for part in (inner.own, inner.mixed, inner.mixed, inner.shared))
    total = 2 * (n_rows - 1) - trace
    squares = 6 * n_rows - 8 - 4 * (trace - lagged) + inner_squares
    z = (statistic - total / df) / math.sqrt(2 * (squares - total**2 / df) / (df * (df + 2)))
    return special.ndtr(z), special.ndtr(-z)


def _tails(columns: _Columns, statistic: float, exact: bool | None, n_nodes: int, tol: float) -> Tails:
    if math.isnan(statistic) or columns.n_rows - columns.rank < 2:  # X alone then fixes the statistic
        return math.nan, math.nan
    if columns.n_rows < _FEWEST_ROWS_APPROXIMATED and (exact or exact is None):
        basis = columns.whole()
        tails, check = _by_pan(basis, statistic, n_nodes, tol), _by_inversion(basis, statistic)
        failed = not 0 <= min(tails) <= 1
        if failed:
            tails = check if exact else _by_moments(columns, statistic)
        # These give R's digits and resolve tiny tails, but they can be far off.
        if not np.allclose(tails, check, _PAN_TOLERANCE, 1e-11):
            return check
        if failed and not exact:
            warn("Pan's method failed, so the p-value is the normal approximation. exact=True uses Imhof's.")
        return tails
    return _by_inversion(columns.whole(), statistic) if exact else _by_moments(columns, statistic)


def dwtest(
    formula: Model | str,
    order_by: Any = None,
    alternative: Literal["greater", "two.sided", "less"] = "greater",
    iterations: int = 15,
    exact: bool | None = None,
    tol: float = 1e-10,
    data: Any = None,
) -> HypothesisTest:
    """The Durbin-Watson test of autocorrelation at lag 1.

    Parameters
    ----------
    formula : fit, or a formula with `data`
    order_by : formula, array or Series
        What puts the rows in time order.
    alternative : {"greater", "two.sided", "less"}
        What the autocorrelation is, compared with 0.
    exact : bool
        By default the p-value is exact below 100 rows, and a normal approximation from there on.
    iterations, tol
        For an exact p-value below 100 rows: the nodes of each integral, and the least eigenvalue used.

    Examples
    --------
    >>> from pylm import data
    >>> round(dwtest("dist ~ speed", data=data("cars")).p_value, 5)
    0.09522
    """
    side = match_arg("alternative", alternative, list(_ALTERNATIVES))
    iterations = whole_number(iterations, "iterations", 1)
    fit, name = tested_fit(formula, data, "dwtest", order_by)
    rows = counted_in_order(fit.data, order_by, data)
    residuals = fit.weighted_residuals[0][rows]
    statistic = float(np.square(np.diff(residuals)).sum() / (residuals @ residuals or np.nan))
    lower, upper = _tails(_Columns(fit, rows), statistic, exact, iterations, tol)
    p_values = {"greater": lower, "less": upper, "two.sided": np.minimum(2 * min(lower, upper), 1)}
    return HypothesisTest(
        "Durbin-Watson test",
        name,
        "DW",
        statistic,
        float(p_values[side]),
        alternative=f"true autocorrelation is {_ALTERNATIVES[side]} 0",
    )
