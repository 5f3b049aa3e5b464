"""The Durbin-Watson test.

The statistic d is e'Ae / e'e, where A sums squared differences. With normal errors, P(DW ≤ d) is
P(Σ (ν - d)·z² ≤ 0) over the eigenvalues ν of A among the residuals (Durbin and Watson, 1950, 1971).
"""

import math
from typing import Any

import numpy as np
from scipy import special

from pylm.core.alignment import row_order
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, match_arg, warn
from pylm.lmtest.arguments import as_fit, as_tested, data_name, has_weights, refuse_unused_data
from pylm.sandwich.scores import orthonormal_basis

_ALTERNATIVES = {"greater": "greater than", "two.sided": "not", "less": "less than"}
_FEWEST_ROWS_APPROXIMATED = 100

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


def _by_moments(basis: np.ndarray, statistic: float) -> Tails:
    """From the normal distribution with the statistic's exact mean and variance."""
    n_rows, df = len(basis), len(basis) - basis.shape[1]
    differences = np.diff(basis, axis=0)
    inner = differences.T @ differences
    second_differences = np.diff(differences, axis=0, prepend=0, append=0)
    total = 2 * (n_rows - 1) - inner.trace()
    squares = 6 * n_rows - 8 - 2 * np.square(second_differences).sum() + np.square(inner).sum()
    z = (statistic - total / df) / math.sqrt(2 * (squares - total**2 / df) / (df * (df + 2)))
    return special.ndtr(z), special.ndtr(-z)


def _tails(basis: np.ndarray, statistic: float, exact: bool | None, n_nodes: int, tol: float) -> Tails:
    n_rows, rank = basis.shape
    is_small = n_rows < _FEWEST_ROWS_APPROXIMATED
    approximate = not (is_small if exact is None else exact)
    if n_rows - rank < 2 or (approximate and n_rows < 5):
        warn("not enough observations for computing a p value, set to 1")
        return 1, 1
    if math.isnan(statistic):
        return math.nan, math.nan
    if is_small and not approximate:
        tails = _by_pan(basis, statistic, n_nodes, tol)
        if 0 <= min(tails) <= 1:
            return tails
        if not exact:
            warn("exact p value cannot be computed (not in [0,1]), approximate p value will be used")
    return _by_inversion(basis, statistic) if exact else _by_moments(basis, statistic)


def dwtest(
    formula: Any,
    order_by: Any = None,
    alternative: str = "greater",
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
    alternative = match_arg("alternative", alternative, list(_ALTERNATIVES))
    if not (isinstance(iterations, int | np.integer) and iterations > 0):
        raise PylmValueError(f"iterations must be a positive whole number, not {iterations!r}.")
    fit = as_fit(formula, data, "dwtest")
    refuse_unused_data(formula, data, order_by)
    if has_weights(fit):
        raise PylmValueError(
            "dwtest() does not support weighted regressions. Multiply the response and each column by the "
            "root of the weight, and fit that without weights."
        )
    rows, tested = row_order(fit._data, order_by, data), as_tested(fit, "dwtest")
    residuals = tested.row_residuals[0][rows]
    statistic = float(np.square(np.diff(residuals)).sum() / (residuals @ residuals or np.nan))
    lower, upper = _tails(orthonormal_basis(tested)[rows], statistic, exact, iterations, tol)
    p_values = {"greater": lower, "less": upper, "two.sided": np.minimum(2 * min(lower, upper), 1)}
    return HypothesisTest(
        "Durbin-Watson test",
        data_name(formula, fit, "dwtest"),
        "DW",
        statistic,
        float(p_values[alternative]),
        alternative=f"true autocorrelation is {_ALTERNATIVES[alternative]} 0",
    )
