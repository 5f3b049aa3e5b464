"""One table of distributions over SciPy, with tails that stay accurate past the smallest double."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy

from pylm.core.studentised_range import ptukey_upper, qtukey
from pylm.errors import PylmTypeError, PylmValueError, warn
from pylm.printing.labelled import RArray, RMatrix, RVector
from pylm.printing.numbers import EPSILON
from pylm.rlang.values import Numeric
from pylm.sources.columns import to_vector

Numbers: TypeAlias = float | np.ndarray | RVector | RMatrix
_Law = tuple[Any, tuple[Any, ...]]  # one of SciPy's distributions, and its arguments

_SMALLEST_TAIL = 1e-280  # near the end of the doubles, SciPy's tails lose digits
_LOG_LARGEST = 690.0  # leaves room to multiply by the degrees of freedom
_LARGEST_T = 1e50  # SciPy squares it
_ROUNDING = 1e-14  # of a tail area, which must not move a quantile to the next count


class _Point:
    """A distribution with no spread. Its arguments are its place, and the lower end of its family's range."""

    @staticmethod
    def tail(x: np.ndarray, arguments: np.ndarray, lower: bool) -> np.ndarray:
        # No chi-squared variable is 0 or less, so a test with no degrees of freedom gets a p-value of 1.
        return ((x >= arguments[0]) & (x > arguments[1]) == lower).astype(float)

    @staticmethod
    def quantile(log_p: np.ndarray, arguments: np.ndarray, lower: bool) -> np.ndarray:
        ends = (arguments[1], np.inf) if lower else (np.inf, arguments[1])
        return np.select([log_p == -np.inf, log_p == 0, log_p < 0], [*ends, arguments[0]], np.nan)


def _normal(mean: Any, sd: Any) -> _Law:
    return (scipy.stats.norm, (mean, sd)) if sd.any() else (_Point, (mean, -np.inf))


def _chisq(df: Any, ncp: Any, scale: Any = 1) -> _Law:
    return (scipy.stats.ncx2, (df, ncp, 0, scale)) if ncp.any() else (scipy.stats.chi2, (df, 0, scale))


def _f(df1: Any, df2: Any, ncp: Any) -> _Law:
    if np.isposinf(df2).all():
        return _chisq(df1, ncp, 1 / df1)
    if np.isposinf(df1).all():
        return scipy.stats.invgamma, (df2 / 2, 0, df2 / 2)
    return (scipy.stats.ncf, (df1, df2, ncp)) if ncp.any() else (scipy.stats.f, (df1, df2))


def _t(df: Any, ncp: Any) -> _Law:
    if np.isposinf(df).all():
        return scipy.stats.norm, (ncp,)
    return (scipy.stats.nct, (df, ncp)) if ncp.any() else (scipy.stats.t, (df,))


_LAWS: dict[str, Callable[..., _Law]] = {
    "norm": _normal,
    "t": _t,
    "f": _f,
    "chisq": lambda df, ncp: _chisq(df, ncp) if df.any() or ncp.any() else (_Point, (0, 0)),
    "binom": lambda size, prob: (scipy.stats.binom, (size, prob)),
    "pois": lambda mean: (scipy.stats.poisson, (mean,)),
    "logis": lambda location, scale: (scipy.stats.logistic, (location, scale)),
    "tukey": lambda nmeans, df: (None, (nmeans, df)),  # SciPy's is too slow
}


def _is_discrete(law: Any) -> bool:
    return hasattr(law, "pmf")


def _doubles(value: Any) -> np.ndarray:
    vector = to_vector(value, "An argument")
    if value is None or not isinstance(vector, Numeric):
        raise PylmTypeError(f"A distribution takes numbers, not {type(value).__name__}.")
    return vector.values.reshape(np.shape(value))


def _applied(compute: Callable[..., np.ndarray], name: str, first: Any, parameters: Sequence[Any]) -> Numbers:
    """`compute(law, values, arguments)` for each element, in the shape and with the labels given."""
    given = (first, *parameters)
    arrays = [_doubles(value) for value in given]
    longest = max(array.size for array in arrays)
    if all(array.ndim <= 1 and array.size and longest % array.size == 0 for array in arrays):
        arrays = [np.resize(array, longest) if 1 < array.size < longest else array for array in arrays]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
    except ValueError:
        raise PylmValueError(
            "The arguments differ in length. Give each one value, or as many as the rest."
        ) from None
    columns = np.array([np.broadcast_to(array, shape).ravel() for array in arrays])
    result, missing = columns.sum(axis=0, where=np.isnan(columns)), np.isnan(columns).any(axis=0)
    # A parameter that is infinite or zero may call for another distribution.
    cases = 3 ** np.arange(len(parameters)) @ (np.isinf(columns[1:]) + 2 * (columns[1:] == 0))
    for case in np.unique(cases[~missing]):
        chosen = (cases == case) & ~missing
        with np.errstate(all="ignore"):
            law, arguments = _LAWS[name](*columns[1:, chosen])
            values, *spread = np.broadcast_arrays(columns[0, chosen], *arguments)
            result[chosen] = compute(law, values, np.array(spread))
    if np.isnan(result[~missing]).any():
        warn("NaNs produced: a probability or a parameter is outside its range.")
    result = result.reshape(shape)
    for value in given:
        if isinstance(value, pd.Series | pd.DataFrame) and value.shape == shape:
            return (RVector if value.ndim == 1 else RMatrix)(result, *value.axes)
    return result.view(RArray) if shape else float(result)


def _far_log_tail(law: Any, x: float, arguments: np.ndarray, lower: bool) -> float:
    """The log of a tail too small for a double: the density at its start, times the rest relative to that."""
    if _is_discrete(law):
        steps = np.arange(100 + 2 * min(law.std(*arguments), 1e6))
        counts = np.floor(x) - steps if lower else np.floor(x) + 1 + steps
        return float(scipy.special.logsumexp(law.logpmf(counts, *arguments)))
    if law.name == "t" and abs(x) > _LARGEST_T:  # here the tail is a pure power of x
        known = _far_log_tail(law, math.copysign(_LARGEST_T, x), arguments, lower)
        return known - arguments[0] * math.log(abs(x) / _LARGEST_T)
    # On the scale of log |x|, even the heavy tails of t and F fall off exponentially.
    outward = -1 if lower == (x > 0) else 1
    start = law.logpdf(x, *arguments)

    def fall(step: Any) -> Any:
        return law.logpdf(x * np.exp(outward * step), *arguments) - start + outward * step

    rate = -fall(1e-6) / 1e-6
    if not (np.isfinite(start) and rate > 0):
        return -math.inf
    nodes, weights = scipy.special.roots_laguerre(24)
    area = np.nansum(weights * np.exp(fall(nodes / rate) + nodes)) / rate
    return float(start + np.log(abs(x)) + np.log(area))


def _log_tail(law: Any, x: np.ndarray, arguments: np.ndarray, lower: bool) -> np.ndarray:
    if law.name in ("norm", "logistic"):
        return (law.logcdf if lower else law.logsf)(x, *arguments)
    tail, other = (law.cdf, law.sf) if lower else (law.sf, law.cdf)
    area = tail(x, *arguments)
    result = np.where(area > 0.5, np.log1p(-other(x, *arguments)), np.log(area))
    for at in np.flatnonzero((area < _SMALLEST_TAIL) & np.isfinite(x)):
        result[at] = _far_log_tail(law, x[at], arguments[:, at], lower)
    return result


def _count_quantile(
    law: Any, log_p: np.ndarray, arguments: np.ndarray, lower: bool, slack: float
) -> np.ndarray:
    """The least count whose tail has reached the probability, by doubling and then halving."""

    def has_reached(counts: np.ndarray) -> np.ndarray:
        excess = _log_tail(law, counts, arguments, lower) - log_p
        return ~((excess if lower else -excess) < _ROUNDING * log_p - slack)

    at_top = log_p == (0 if lower else -np.inf)
    low, high = np.full(len(log_p), -1.0), np.ceil(law.mean(*arguments))
    while (short := ~has_reached(high) & ~at_top).any():
        high = np.where(short, 2 * high + 1, high)
    while (unsettled := (low < (middle := np.floor((low + high) / 2))) & (middle < high)).any():
        reached = has_reached(middle)
        low, high = np.where(unsettled & ~reached, middle, low), np.where(unsettled & reached, middle, high)
    top = np.where((law.name == "poisson") & (arguments[0] == 0), 0, law.support(*arguments)[1])
    return np.where(log_p <= 0, np.where(at_top, top, high), np.nan)


def _far_quantile(law: Any, log_p: float, arguments: np.ndarray, lower: bool) -> float:
    """The quantile of a small tail, found on the scale of log |x|."""
    if law.name in ("norm", "logistic"):
        score = scipy.special.ndtri_exp(log_p) if law.name == "norm" else log_p - math.log1p(-math.exp(log_p))
        return law.median(*arguments) + (score if lower else -score) * (arguments[1:].prod())

    def excess(stretched: float) -> float:
        return max(_log_tail(law, np.array([place(stretched)]), arguments[:, None], lower)[0] - log_p, -1e300)

    is_positive = law.support(*arguments)[0] == 0
    place = math.exp if is_positive else math.sinh
    if not excess(-_LOG_LARGEST) * excess(_LOG_LARGEST) < 0:
        return law.support(*arguments)[0 if lower else 1]
    return place(scipy.optimize.brentq(excess, -_LOG_LARGEST, _LOG_LARGEST, xtol=1e-14, maxiter=500))


def density(name: str, x: Any, parameters: Sequence[Any], log: bool) -> Numbers:
    """R's d function for the distribution of this name."""

    def compute(law: Any, values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
        if law is _Point:
            return np.where(values == arguments[0], np.inf, -np.inf if log else 0)
        if not _is_discrete(law):
            at_infinity = -np.inf if log else 0
            return np.where(
                np.isinf(values), at_infinity, (law.logpdf if log else law.pdf)(values, *arguments)
            )
        values = np.where(np.isclose(values, values.round(), 1e-12, 1e-12), values.round(), values)
        if (values % 1 > 0).any():
            warn("x is not a whole number, so its probability is 0.")
        return (law.logpmf if log else law.pmf)(np.where(np.isinf(values), -1, values), *arguments)

    return _applied(compute, name, x, parameters)


def probability(name: str, q: Any, parameters: Sequence[Any], lower: bool, log_p: bool) -> Numbers:
    """R's p function."""

    def compute(law: Any, values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
        if law is _Point:
            area = law.tail(values, arguments, lower)
            return np.log(area) if log_p else area
        if _is_discrete(law):  # 0.29 * 100 is just under 29
            values = np.floor(values + 1e-12 * np.where(np.isfinite(values), np.abs(values), 0))
        if log_p:
            return _log_tail(law, values, arguments, lower)
        return (law.cdf if lower else law.sf)(values, *arguments)

    return _applied(compute, name, q, parameters)


def quantile(name: str, p: Any, parameters: Sequence[Any], lower: bool, log_p: bool) -> Numbers:
    """R's q function."""

    def compute(law: Any, values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
        logs = values if log_p else np.log(values)
        if law is _Point:
            return law.quantile(logs, arguments, lower)
        if _is_discrete(law):
            slack = 0 if log_p else 4 * EPSILON  # near 1, a probability has fewer digits than its log
            return _count_quantile(law, np.where(logs <= 0, logs, np.nan), arguments, lower, slack)
        # Work in the smaller tail, which has all its digits.
        flipped = logs > math.log(0.5)
        small = np.where(flipped, -np.expm1(logs), np.exp(logs)) if log_p else np.minimum(values, 1 - values)
        is_lower = flipped != lower
        result = np.where(is_lower, law.ppf(small, *arguments), law.isf(small, *arguments))
        result[(small == 0.5) & (law.name == "t") & np.isfinite(result)] = 0  # SciPy 1.13 gives 7e-17
        logs = np.where(flipped, np.log(small), logs)
        # Some of SciPy's quantiles take an upper tail from 1, and lose its digits.
        reached = np.where(is_lower, law.cdf(result, *arguments), law.sf(result, *arguments))
        is_off = (np.abs(reached - small) > 1e-11 * small) | (small < _SMALLEST_TAIL)
        for at in np.flatnonzero(is_off & np.isfinite(logs) & ~np.isnan(result)):
            result[at] = _far_quantile(law, logs[at], arguments[:, at], is_lower[at])
        return result

    return _applied(compute, name, p, parameters)


def studentised_range(first: Any, parameters: Sequence[Any], lower: bool, inverse: bool) -> Numbers:
    """R's `ptukey`, or if `inverse` its `qtukey`."""

    def compute(_: None, values: np.ndarray, arguments: np.ndarray) -> np.ndarray:
        if inverse:
            return qtukey(values if lower else 1 - values, *arguments)
        upper = ptukey_upper(values, *arguments)
        return 1 - upper if lower else upper

    return _applied(compute, "tukey", first, parameters)
