"""The Kolmogorov-Smirnov tests of one sample against a distribution, and of two samples."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from pylm.basics import distributions
from pylm.basics.samples import Alternative, check_finite, read_alternative, read_samples
from pylm.core.results import HypothesisTest
from pylm.errors import PylmTypeError, PylmValueError, warn, whole_number
from pylm.rlang.random import shared_stream

# These two limits are on the help page of R's `ks.test`.
_FEWEST_APPROXIMATED, _FEWEST_PAIRS_APPROXIMATED = 100, 10_000
_MOST_EXACT_PAIRS = 10**9
_SIGNS = {"two.sided": (1, -1), "greater": (1,), "less": (-1,)}


def _pgamma(q: np.ndarray, shape: float, rate: float | None = None, scale: float | None = None) -> np.ndarray:
    if rate is not None and scale is not None:
        raise TypeError("give rate or scale, not both")
    return scipy.stats.gamma.cdf(q if rate is None else q * rate, shape, scale=1 if scale is None else scale)


_CONTINUOUS: dict[str, Callable[..., Any]] = {
    **{name: getattr(distributions, name) for name in ("pnorm", "pt", "pf", "pchisq", "plogis")},
    "punif": lambda q, min=0, max=1: scipy.stats.uniform.cdf(q, min, max - min),
    "pexp": lambda q, rate=1: _pgamma(q, 1, rate),
    "pgamma": _pgamma,
    "pweibull": lambda q, shape, scale=1: scipy.stats.weibull_min.cdf(q, shape, scale=scale),
    "plnorm": lambda q, meanlog=0, sdlog=1: scipy.stats.lognorm.cdf(q, sdlog, scale=math.exp(meanlog)),
    "pbeta": lambda q, shape1, shape2: scipy.stats.beta.cdf(q, shape1, shape2),
    "pcauchy": lambda q, location=0, scale=1: scipy.stats.cauchy.cdf(q, location, scale),
}


def _asymptotic(distance: float, size: float, alternative: str) -> float:
    z = math.sqrt(size) * distance
    if alternative != "two.sided":
        return math.exp(-2 * z**2)
    if 0 < z < 1:
        # Here R's p-values equal the first term of Kolmogorov's second series. The rest add under
        # 4e-5, far less than the error of using the limit for a finite sample.
        return 1 - math.sqrt(2 * math.pi) / z * math.exp(-((math.pi / z) ** 2) / 8)
    return float(scipy.special.kolmogorov(z))


def _one_sample(shares: np.ndarray, alternative: str, exact: bool) -> tuple[float, float]:
    """The distance and its p-value, from the distribution function at the sorted values."""
    n = len(shares)
    gaps = {1: np.arange(1, n + 1) / n - shares, -1: shares - np.arange(n) / n}
    distance = float(max(gaps[sign].max() for sign in _SIGNS[alternative]))
    if not exact:
        return distance, _asymptotic(distance, n, alternative)
    law = scipy.stats.kstwo if alternative == "two.sided" else scipy.stats.ksone
    return distance, float(law.sf(distance, n))


def _exact_two_sample(reach: int, m: int, n: int, is_step: np.ndarray, alternative: str) -> float:
    """Deal the sorted values to the two samples at random, and add up the deals that get as far apart.

    With ties, the distance counts only after the last of equal values (Schröer and Trenkler, 1995).
    """
    if m * n > _MOST_EXACT_PAIRS:
        raise PylmValueError("The samples are too large for an exact p-value. Pass exact=False.")
    signs = np.array(_SIGNS[alternative])[:, None] * (1 if m <= n else -1)
    m, n = sorted((m, n))
    in_first, chances, p_value = np.arange(m + 1), np.eye(1, m + 1)[0], 0.0
    for dealt, counts in enumerate(is_step, 1):
        to_first = (m - in_first) / (m + n - dealt + 1)
        chances = chances * (1 - to_first) + np.roll(chances * to_first, 1)
        if counts:
            as_far = (signs * (in_first * n - (dealt - in_first) * m) >= reach).any(axis=0)
            p_value += chances[as_far].sum()
            chances[as_far] = 0
    return min(float(p_value), 1)


def _two_samples(x: np.ndarray, y: np.ndarray, alternative: str, way: str, B: int) -> tuple[float, float]:
    m, n, values = len(x), len(y), np.concatenate([x, y])
    order = np.argsort(values)
    is_step = np.append(values[order][1:] != values[order][:-1], True)

    def reach_of(is_x: np.ndarray) -> int:
        """The distance times m n, which is a whole number."""
        walk = np.where(is_x, n, -m).cumsum()[is_step]
        return int(max((sign * walk).max() for sign in _SIGNS[alternative]))

    reach = reach_of(order < m)
    distance = reach / (m * n)
    if way == "Exact":
        return distance, _exact_two_sample(reach, m, n, is_step, alternative)
    if way == "Monte-Carlo":
        generator = shared_stream().generator()
        n_as_far = sum(reach_of(generator.permutation(order < m)) >= reach for _ in range(B))
        return distance, (1 + n_as_far) / (B + 1)
    if not is_step.all():
        warn("p-value will be approximate in the presence of ties")
    return distance, _asymptotic(distance, m * n / (m + n), alternative)


def _shares(x: np.ndarray, cdf: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> np.ndarray:
    if isinstance(cdf, str) and cdf not in _CONTINUOUS:
        raise PylmValueError(
            f"y must be a sample, a distribution function, or one of {', '.join(_CONTINUOUS)}, not {cdf!r}."
        )
    try:
        shares = np.asarray(_CONTINUOUS.get(cdf, cdf)(np.sort(x), *arguments, **named), dtype=float)
    except TypeError as error:
        raise PylmTypeError(f"The distribution cannot take these parameters: {error}") from error
    if shares.shape != x.shape or not (np.diff(shares, prepend=0, append=1) >= -1e-12).all():
        raise PylmValueError(
            "y does not give probabilities that rise from 0 to 1. Check it and its parameters."
        )
    return shares


def ks_test(
    x: Any,
    y: Any = None,
    *parameters: Any,
    alternative: Alternative = "two.sided",
    exact: bool | None = None,
    simulate_p_value: bool = False,
    B: int = 2000,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    **named_parameters: Any,
) -> HypothesisTest:
    """Test whether a sample has a given continuous distribution, or two samples have the same one.

    Parameters
    ----------
    x
        A sample, or a formula "y ~ group" as in `t_test`.
    y
        A second sample, a distribution function, or one of the names "pnorm", "pt", "pf", "pchisq",
        "plogis", "punif", "pexp", "pgamma", "pweibull", "plnorm", "pbeta" and "pcauchy".
    *parameters, **named_parameters
        Those of the distribution. The p-value assumes that they were not estimated from `x`.
    alternative : {"two.sided", "less", "greater"}
        "greater" says that the distribution function of x lies above, so that x tends to be smaller.
    exact : bool
        The default for one sample of under 100 values without ties, and for two whose sizes multiply
        to under 10,000.
    simulate_p_value, B
        For two samples that get no exact p-value, use B random permutations. See `set_seed`.

    Examples
    --------
    >>> round(ks_test([18.2, 21.5, 25.1, 30.4], "pnorm", 20, 6).statistic, 4)
    0.3821
    """
    side = read_alternative(alternative)
    cdf = y if isinstance(y, str) or callable(y) else None
    samples = read_samples("ks_test", x, y if cdf is None else None, False, data, subset, na_action)
    samples.check_size(1)
    if (samples.y is None) == (cdf is None) or samples.paired:
        raise PylmTypeError(
            'ks_test() compares x with either a second sample or a distribution, such as "pnorm".'
        )
    if samples.y is None:
        check_finite(samples.x)
        if has_ties := len(np.unique(samples.x)) < len(samples.x):
            warn("ties should not be present for the one-sample Kolmogorov-Smirnov test")
        exact = len(samples.x) < _FEWEST_APPROXIMATED and not has_ties if exact is None else exact
        if simulate_p_value:
            raise PylmValueError("simulate_p_value is only for two samples.")
        distance, p_value = _one_sample(_shares(samples.x, cdf, parameters, named_parameters), side, exact)
        method, first, second = f"{'Exact' if exact else 'Asymptotic'} one-sample", "x", "the null hypothesis"
    else:
        if parameters or named_parameters:
            extra = ", ".join([*map(repr, parameters), *named_parameters])
            raise PylmTypeError(f"The test of two samples has no parameters of a distribution: {extra}.")
        exact = len(samples.x) * len(samples.y) < _FEWEST_PAIRS_APPROXIMATED if exact is None else exact
        way = "Exact" if exact else "Monte-Carlo" if simulate_p_value else "Asymptotic"
        distance, p_value = _two_samples(samples.x, samples.y, side, way, whole_number(B, "B", 1))
        first, other = samples.groups or ("x", "y")
        method, second = f"{way} two-sample", f"that of {other}"
    symbol, description = {
        "two.sided": ("D", "two-sided"),
        "less": ("D^-", f"the CDF of {first} lies below {second}"),
        "greater": ("D^+", f"the CDF of {first} lies above {second}"),
    }[side]
    method += " Kolmogorov-Smirnov test"
    return HypothesisTest(method, samples.name, symbol, distance, p_value, alternative=description)
