"""Covariances for rows that are correlated over time (Newey and West, 1987 and 1994)."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.alignment import row_order
from pylm.core.fit import Fit
from pylm.errors import PylmValueError, match_arg, warn
from pylm.printing.numbers import EPSILON
from pylm.sandwich.scores import Scores
from pylm.solver.blocks import Block

# From the 1994 paper: the rate at which the pilot lag grows, the kernel's order, and its constant.
_KERNELS = {
    "Bartlett": (2 / 9, 1, 1.1447),
    "Parzen": (4 / 25, 2, 2.6614),
    "Quadratic Spectral": (2 / 25, 2, 1.3221),
}


def _is_one(block: Block) -> np.ndarray:
    return (block.columns() == 1).all(axis=1)


class _Series:
    """The scores in time order, less what a vector autoregression predicts (Andrews and Monahan, 1992)."""

    def __init__(self, scores: Scores, order_by: Any, data: Any, prewhite: Any, ar_method: str) -> None:
        match_arg("ar_method", ar_method, ("ols",))
        if not isinstance(prewhite, int | np.integer | np.bool_) or prewhite < 0:
            raise PylmValueError(f"prewhite must be True, False or the order of a VAR, not {prewhite!r}.")
        fit, order = scores.fit, row_order(scores.fit._data, order_by, data)
        self.scores, self.order = scores, int(prewhite)
        self.values = scores.whole(fit.solution.inverse)[:, order]
        if fit.row_weights is not None:
            self.values = self.values[:, fit.row_is_counted[order]]
        self.colouring = np.eye(len(self.values))
        if self.order and self.values.any():
            self._whiten()

    def _whiten(self) -> None:
        (width, length), order = self.values.shape, self.order
        failure = PylmValueError(
            f"VAR({order}) prewhitening of the scores failed: there are too few rows, or the scores are "
            "collinear, as when a row has a coefficient to itself. Pass prewhite=False."
        )
        if length - order < order * width:
            raise failure
        earlier = np.concatenate([self.values[:, order - lag : length - lag] for lag in range(1, order + 1)])
        slopes, _, rank, _ = np.linalg.lstsq(earlier.T, self.values[:, order:].T, rcond=1e-10)
        whitening = self.colouring - slopes.reshape(order, width, width).sum(axis=0).T
        if rank < len(earlier) or np.linalg.cond(whitening) > 1 / EPSILON:
            raise failure
        self.values, self.colouring = self.values[:, order:] - slopes.T @ earlier, np.linalg.inv(whitening)

    def _default_weights(self) -> np.ndarray:
        """1 for each coefficient but that of a column of ones, unless there is no other."""
        fit = self.scores.fit
        n_columns = fit.problem.n_columns
        ones = np.arange(n_columns) == 0 if fit.terms.intercept else fit.problem.fold(_is_one, np.logical_and)
        others = np.tile(~ones[:n_columns], self.scores.n_responses)[self.scores.kept]
        return others if others.any() else ~others

    def bandwidth(self, kernel: str = "Bartlett", weights: Any = None) -> float:
        rate, order, constant = _KERNELS[kernel]
        weights = np.asarray(self._default_weights() if weights is None else weights).ravel()
        if weights.dtype.kind not in "fiub" or len(weights) not in (1, len(self.values)):
            raise PylmValueError(
                f"weights must hold a number for each of the {len(self.values)} coefficients."
            )
        combined, n_rows = (self.scores.factor * weights).sum(axis=1) @ self.values, self.scores.n_rows
        lags = np.arange(1, int((3 if self.order else 4) * (n_rows / 100) ** rate) + 1)
        products = np.array([combined[lag:] @ combined[:-lag] for lag in lags])
        variance = combined @ combined + 2 * products.sum()
        ratio = 2 * (lags**order @ products) / variance if variance else 0
        return float(constant * (ratio**2 * n_rows) ** (1 / (2 * order + 1)))

    def _window_products(self, width: int) -> np.ndarray:
        """Σ (width - |s - t|)₊ u_s u_t', as the products of moving sums, in a time free of the width."""
        span = min(width, self.values.shape[1])
        sums = np.cumsum(np.pad(self.values, [(0, 0), (0, span - 1)]), axis=1)
        total = sums[:, -1].copy()
        for row in sums:
            row[span:] -= row[:-span].copy()
        return sums @ sums.T + (width - span) * np.outer(total, total)

    def bartlett_products(self, lag: float) -> np.ndarray:
        """The products of scores j rows apart, weighted by 1 - j / (lag + 1), and recoloured."""
        share, whole = math.modf(lag + 1)
        products = self._window_products(int(whole))
        if share:
            products += share * (self._window_products(int(whole) + 1) - products)
        return self.colouring @ products @ self.colouring.T / (lag + 1)


def bwNeweyWest(
    x: Fit,
    order_by: Any = None,
    kernel: str = "Bartlett",
    weights: Any = None,
    prewhite: int = 1,
    ar_method: str = "ols",
    data: Any = None,
) -> float:
    """Newey and West's automatic bandwidth, whose whole part is the default lag of `NeweyWest`.

    Parameters
    ----------
    kernel : {"Bartlett", "Parzen", "Quadratic Spectral"}
    weights : array
        How the scores are combined. By default 1 for each coefficient but the intercept.
    """
    kernel = match_arg("kernel", kernel, list(_KERNELS))
    return _Series(Scores(x, "bwNeweyWest"), order_by, data, prewhite, ar_method).bandwidth(kernel, weights)


def NeweyWest(
    x: Fit,
    lag: float | None = None,
    order_by: Any = None,
    prewhite: int = True,
    adjust: bool = False,
    *,
    sandwich: bool = True,
    ar_method: str = "ols",
    data: Any = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """The covariance of the coefficients under unequal variances and autocorrelation.

    Parameters
    ----------
    lag : number
        The greatest lag that counts. By default it is chosen by `bwNeweyWest`; `verbose` prints it.
    order_by : formula, array or Series
        What puts the rows in time order. A formula is evaluated in `data`, or else the fit's data.
    prewhite : bool or int
        The order of a vector autoregression that is first taken out of the scores.
    adjust : bool
        Multiply by n / (n - k). Stata's `newey` is `prewhite=False, adjust=True`.
    sandwich : bool
        False gives the meat alone.

    Examples
    --------
    >>> from pylm import data, lm
    >>> NeweyWest(lm("dist ~ speed", data("cars")), lag=2, prewhite=False).round(3)
                 (Intercept)  speed
    (Intercept)       41.284 -2.984
    speed             -2.984  0.235
    """
    scores = Scores(x, "NeweyWest")
    if lag is not None and not (isinstance(lag, Real) and 0 <= float(lag) < math.inf):
        raise PylmValueError(f"lag must be a number of rows, zero or more, not {lag!r}.")
    series = _Series(scores, order_by, data, prewhite, ar_method)
    lag = math.floor(series.bandwidth()) if lag is None else lag
    if verbose:
        print(f"\nLag truncation parameter chosen: {lag:g} ")
    if lag + 1 > series.values.shape[1]:
        warn("more weights than observations, only first n used")
    products = series.bartlett_products(lag) * (scores.correction(len(scores.names)) if adjust else 1)
    return scores.finished(products, sandwich)
