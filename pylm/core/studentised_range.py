"""The distribution of the range of normal means over an independent estimate of their spread.

SciPy's `studentized_range` integrates afresh for each value, which is too slow for all the pairs of
a large factor. Here the tail of the plain range is tabulated once for each number of means, then
averaged over the spread. Both integrands are smooth and die away, so the trapezoid rule converges
geometrically. Working with the upper tail keeps the digits of small p-values.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pylm.core.distributions import t_quantile

_WIDEST_RANGE = 56.0  # the tail beyond it underflows
_NEGLIGIBLE_LOG = 37.0
_MOST_FINITE_DF = 1e14
_VALUES_AT_ONCE = 512


@lru_cache(maxsize=16)
def _log_range_tail(n_means: float) -> Callable[[np.ndarray], np.ndarray]:
    """log P(range > w) for standard normal values, as a function of w."""
    from scipy.interpolate import CubicSpline

    widths = np.concatenate([np.arange(0, 12, 0.01), np.linspace(12, _WIDEST_RANGE, 440)])[:, None]
    largest = widths / 2 + np.arange(-9, 9, 0.125)
    log_below = scipy.special.log_ndtr(largest)
    log_density = (n_means - 1) * log_below - largest**2 / 2 + np.log(n_means / np.sqrt(2 * np.pi))
    with np.errstate(divide="ignore", under="ignore"):
        one_is_far = np.exp(scipy.special.log_ndtr(largest - widths) - log_below)
        any_is_far = -np.expm1((n_means - 1) * np.log1p(-one_is_far))
        tails = scipy.special.logsumexp(log_density + np.log(any_is_far), axis=1) + np.log(0.125)
    spline = CubicSpline(widths[:, 0], tails)
    return lambda width: spline(np.minimum(width, _WIDEST_RANGE))


def _averaged_over_spread(q: np.ndarray, n_means: float, df: float) -> np.ndarray:
    """The tail at positive, finite q. The variable of integration is the log of the spread."""
    reach = _NEGLIGIBLE_LOG / df
    # A large q draws the integrand's peak down, at most as far as it does for two means.
    lowest = -np.log(np.hypot(1, q / np.sqrt(2 * df))) - np.sqrt(reach) - reach
    highest = np.minimum(np.sqrt(reach), np.log(_WIDEST_RANGE) - np.log(q))
    spans = np.maximum(highest - lowest, 0)
    n_nodes = 2 + int(spans.max() / min(0.04, 0.35 / np.sqrt(df)))
    logs = lowest[:, None] + spans[:, None] * np.linspace(0, 1, n_nodes)
    half = df / 2
    # Stirling's series, where the terms of the exact constant would cancel.
    constant = (
        np.log(2) + half * np.log(half) - half - scipy.special.gammaln(half)
        if df < 1000
        else np.log(df / np.pi) / 2 - 1 / (6 * df)
    )
    log_density = constant + df * (logs - np.expm1(2 * logs) / 2)
    heights = np.exp(log_density + _log_range_tail(n_means)(q[:, None] * np.exp(logs)))
    return heights.sum(axis=1) * spans / (n_nodes - 1)


def _tail(q: np.ndarray, n_means: float, df: float) -> np.ndarray:
    if df > _MOST_FINITE_DF:
        return np.exp(_log_range_tail(n_means)(q))
    batches = np.split(q, range(_VALUES_AT_ONCE, len(q), _VALUES_AT_ONCE))
    return np.concatenate([_averaged_over_spread(batch, n_means, df) for batch in batches])


def ptukey_upper(q: ArrayLike, n_means: ArrayLike, df: ArrayLike) -> np.ndarray:
    """P(Q > q), R's `ptukey(q, n_means, df, lower.tail = FALSE)`. NaN under 2 means or 1 df."""
    q, n_means, df = np.broadcast_arrays(*(np.asarray(given, dtype=float) for given in (q, n_means, df)))
    defined = (n_means >= 2) & (df >= 1) & ~np.isnan(q)
    tails = np.where(defined, q <= 0, np.nan)
    inside = defined & (q > 0) & (q < np.inf)
    with np.errstate(under="ignore"):
        for count, freedom in set(zip(n_means[inside].tolist(), df[inside].tolist(), strict=True)):
            alike = inside & (n_means == count) & (df == freedom)
            tails[alike] = _tail(q[alike], count, freedom)
    return np.minimum(tails, 1)


def _quantile(p: float, n_means: float, df: float) -> float:
    from scipy.optimize import brentq

    if not (n_means >= 2 and df >= 1 and 0 <= p <= 1):
        return np.nan
    if p in (0, 1):
        return np.inf if p else 0.0
    bonferroni = -np.sqrt(2) * t_quantile((1 - p) / (n_means * (n_means - 1)), df)
    return brentq(lambda q: ptukey_upper(q, n_means, df) - (1 - p), 0, 1 + 1.01 * bonferroni, xtol=1e-12)


def qtukey(p: ArrayLike, n_means: ArrayLike, df: ArrayLike) -> np.ndarray:
    """The q with P(Q ≤ q) = p."""
    with np.errstate(invalid="ignore"):
        return np.vectorize(_quantile, otypes=[float])(p, n_means, df)
