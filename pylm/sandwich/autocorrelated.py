"""Covariances for rows that are correlated over time (Newey and West, 1987 and 1994)."""

import math
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import sparse

from pylm.core.alignment import counted_in_order
from pylm.core.data import Block
from pylm.core.gathered import Gathered
from pylm.core.model import Model
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.robust.meat import Meat, Rotated, spans
from pylm.printing.labelled import RMatrix
from pylm.printing.numbers import EPSILON
from pylm.sandwich.scores import Scores

Kernel = Literal["Bartlett", "Parzen", "Quadratic Spectral"]

# From the 1994 paper: the rate at which the pilot lag grows, the kernel's order, and its constant.
_KERNELS = {
    "Bartlett": (2 / 9, 1, 1.1447),
    "Parzen": (4 / 25, 2, 2.6614),
    "Quadratic Spectral": (2 / 25, 2, 1.3221),
}


def _is_one(block: Block) -> np.ndarray:
    is_one = np.zeros(block.width, bool)
    is_one[block.dense_positions] = (block.dense == 1).all(axis=1)
    return is_one


class _Series:
    """The scores in time order, less what a vector autoregression predicts (Andrews and Monahan, 1992).

    Sums are taken of each score beside the `order` before it, and `_whitening` is applied to them.
    """

    def __init__(self, scores: Scores, order_by: Any, data: Any, prewhite: Any, ar_method: str) -> None:
        match_arg("ar_method", ar_method, ("ols",))
        if not isinstance(prewhite, int | np.integer | np.bool_) or prewhite < 0:
            raise PylmValueError(f"prewhite must be True, False or the order of a VAR, not {prewhite!r}.")
        fit, self._scores, self._basis = scores.fit, scores, scores.basis
        self._piece = Gathered(fit.data).pieces(fit, counted_in_order(fit.data, order_by, data))
        self._order, self.length = int(prewhite), scores.n_rows - int(prewhite)
        self._shape = [size * (self._order + 1) for size in self._basis.shape]
        if self._order:
            self._whiten()

    def _lagged(self, start: int, stop: int) -> Rotated:
        scores, order = self._basis.scores(self._piece(start, stop + self._order)), self._order
        return Rotated.side_by_side([scores.at(slice(at, at + stop - start)) for at in range(order, -1, -1)])

    def _whiten(self) -> None:
        (n_own, n_shared), width, order = self._basis.shape, sum(self._basis.shape), self._order
        failure = PylmValueError(
            f"VAR({order}) prewhitening of the scores failed: there are too few rows, or the scores are "
            "collinear, as when a row has a coefficient to itself. Pass prewhite=False."
        )
        if self._scores.is_large:
            raise PylmValueError(f"{width:,} coefficients are too many to prewhiten. Pass prewhite=False.")
        if self.length <= order * width:
            raise failure
        products = self._window_meat(1).whole()
        # The columns of each lag, in the order of the basis.
        own, shared = np.split(np.arange(len(products)), [n_own * (order + 1)])
        lags = np.hstack([own.reshape(order + 1, n_own), shared.reshape(order + 1, n_shared)])
        now, earlier = lags[0], lags[1:].ravel()
        self._whitening, self._colouring = np.eye(len(products))[now], np.eye(width)
        if not products.any():
            return
        sizes, vectors = np.linalg.eigh(products[np.ix_(earlier, earlier)])
        if not sizes[0] > 16 * EPSILON * sizes[-1]:
            raise failure
        slopes = products[np.ix_(now, earlier)] @ vectors / sizes @ vectors.T
        self._whitening[:, earlier] = -slopes
        lasting = self._colouring - slopes.reshape(width, order, width).sum(axis=1)
        if np.linalg.cond(lasting) > 1 / EPSILON:
            raise failure
        self._colouring = np.linalg.inv(lasting)

    def _default_weights(self) -> np.ndarray:
        """1 for each coefficient but that of a column of ones, unless there is no other."""
        data = self._scores.fit.data
        ones = np.arange(data.n_columns) == 0 if data.terms.intercept else data.fold(_is_one, np.logical_and)
        others = np.tile(~ones[: data.n_columns], self._basis.n_responses)[self._scores.kept]
        return others if others.any() else ~others

    def _combined(self, weights: np.ndarray) -> np.ndarray:
        """The series of the whitened scores, in X's own basis, times the weights."""
        basis, direction = self._basis, np.zeros(1)
        every = np.zeros((basis.n_responses, self._scores.fit.data.n_columns))
        every.ravel()[self._scores.kept] = weights
        for span in spans(self._scores.n_rows, basis.shape[1]):
            piece = self._piece(*span)
            parts = basis.scores(piece._replace(residuals=piece.block.combine(every)))
            direction = direction + np.concatenate([part.sum(axis=0) for part in parts])
        own, shared = np.split(direction @ self._whitening if self._order else direction, self._shape[:1])
        lagged = (self._lagged(*span) for span in spans(self.length, self._shape[1]))
        return np.concatenate([part.own @ own + part.shared @ shared for part in lagged])

    def bandwidth(self, kernel: str = "Bartlett", weights: Any = None) -> float:
        (rate, order, constant), n_rows, size = _KERNELS[kernel], self._scores.n_rows, len(self._scores.names)
        weights = np.asarray(self._default_weights() if weights is None else weights).ravel()
        if weights.dtype.kind not in "fiub" or len(weights) not in (1, size):
            raise PylmValueError(f"weights must hold a number for each of the {size} coefficients.")
        combined = self._combined(weights)
        # The paper's pilot lag has the factor 3 after prewhitening, and 4 without.
        lags = np.arange(1, int((3 if self._order else 4) * (n_rows / 100) ** rate) + 1)
        products = np.array([combined[lag:] @ combined[:-lag] for lag in lags])
        variance = combined @ combined + 2 * products.sum()
        ratio = 2 * (lags**order @ products) / variance if variance else 0
        return float(constant * (ratio**2 * n_rows) ** (1 / (2 * order + 1)))

    def _window_meat(self, width: int) -> Meat:
        """Σ (width - |s - t|)₊ u_s u_t', as the products of the sums in a window that slides past them."""
        meat, reach = Meat(*self._shape), min(width, self.length)
        for start, stop in spans(
            self.length + reach - 1, self._shape[1] + reach * bool(self._shape[0]), reach
        ):
            first, last = max(0, start - reach + 1), min(stop, self.length)
            own, shared = self._lagged(first, last)
            ends = np.arange(start, stop) + 1
            lows, highs = np.maximum(ends - reach, 0) - first, np.minimum(ends, last) - first
            if reach > 1:
                running = np.cumsum(np.pad(shared, [(1, 0), (0, 0)]), axis=0)
                shared = running[highs] - running[lows]
                own = _windows(lows, highs, last - first) @ own if own.shape[1] else shared[:, :0]
            # A window that is wider than the series holds all of it many times over.
            repeats = np.where(ends == self.length, width - reach + 1.0, 1)
            meat.add(Rotated(own, shared).scaled(np.sqrt(repeats)))
        return meat

    def bartlett_meat(self, lag: float) -> Meat:
        """The products of scores j rows apart, weighted by 1 - j / (lag + 1), and recoloured."""
        share, whole = math.modf(lag + 1)
        meat = self._window_meat(int(whole))
        meat *= (1 - share) / (lag + 1)
        if share:
            wider = self._window_meat(int(whole) + 1)
            wider *= share / (lag + 1)
            meat += wider
        if not self._order:
            return meat
        sides = self._colouring @ self._whitening
        return Meat.of_whole(sides @ meat.whole() @ sides.T, self._basis.shape[0])


def _windows(lows: np.ndarray, highs: np.ndarray, n_columns: int) -> sparse.csr_array:
    """Rows that are 1 from a low up to a high."""
    starts = np.append(0, np.cumsum(highs - lows))
    columns = np.arange(starts[-1]) + np.repeat(lows - starts[:-1], highs - lows)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(lows), n_columns))


def bwNeweyWest(
    x: Model,
    order_by: Any = None,
    kernel: Kernel = "Bartlett",
    weights: Any = None,
    prewhite: int = 1,
    ar_method: Literal["ols"] = "ols",
    data: Any = None,
) -> float:
    """Newey and West's automatic bandwidth, whose whole part is the default lag of `NeweyWest`.

    Parameters
    ----------
    kernel : {"Bartlett", "Parzen", "Quadratic Spectral"}
    weights : array
        How the scores are combined. By default 1 for each coefficient but the intercept.
    """
    chosen = match_arg("kernel", kernel, list(_KERNELS))
    return _Series(Scores(x, "bwNeweyWest"), order_by, data, prewhite, ar_method).bandwidth(chosen, weights)


def NeweyWest(
    x: Model,
    lag: float | None = None,
    order_by: Any = None,
    prewhite: int = True,
    adjust: bool = False,
    *,
    sandwich: bool = True,
    ar_method: Literal["ols"] = "ols",
    data: Any = None,
    verbose: bool = False,
) -> RMatrix:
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
    (Intercept)      41.284 -2.984
    speed            -2.984  0.235
    """
    scores = Scores(x, "NeweyWest")
    if lag is not None and not (isinstance(lag, Real) and 0 <= float(lag) < math.inf):
        raise PylmValueError(f"lag must be a number of rows, zero or more, not {lag!r}.")
    series = _Series(scores, order_by, data, prewhite, ar_method)
    lag = math.floor(series.bandwidth()) if lag is None else lag
    if verbose:
        print(f"\nLag truncation parameter chosen: {lag:g} ")
    if lag + 1 > series.length:
        warn(f"lag is {lag:g}, but no two rows are more than {series.length - 1} apart")
    meat = series.bartlett_meat(lag)
    meat *= scores.correction(len(scores.names)) if adjust else 1
    return scores.finished(meat, sandwich)
