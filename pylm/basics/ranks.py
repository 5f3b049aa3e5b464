"""Tests of location by ranks: Wilcoxon's two, and Kruskal and Wallis's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import scipy

from pylm.basics.correlation import ranks
from pylm.basics.inputs import one_number
from pylm.basics.samples import (
    Alternative,
    NothingToTest,
    Samples,
    check_finite,
    named,
    p_value_of,
    read_alternative,
    read_groups,
    read_samples,
    tail_areas,
)
from pylm.core.distributions import chisq_upper, normal_quantile
from pylm.core.results import HypothesisTest
from pylm.errors import PylmValueError, check_level, positive_number, warn, whole_number
from pylm.printing.labelled import r_vector
from pylm.printing.numbers import signif

_FEWEST_APPROXIMATED = 50
_MOST_EXACT_STEPS = 2 * 10**8


def score_test(
    scores: np.ndarray, groups: dict[str, np.ndarray], method: str, name: str, statistic_name: str
) -> HypothesisTest:
    """Compare the groups' mean scores with the scores' variance. The scores are in the groups' order."""
    if not np.ptp(scores):
        raise PylmValueError("All the values are tied, so their ranks say nothing about the groups.")
    sizes = np.array([len(sample) for sample in groups.values()])
    sums = np.add.reduceat(scores - scores.mean(), sizes.cumsum() - sizes)
    statistic, df = float(np.sum(sums**2 / sizes) / scores.var(ddof=1)), len(sizes) - 1
    return HypothesisTest(
        method, name, statistic_name, statistic, float(chisq_upper(statistic, df)), {"df": df}
    )


def kruskal_test(
    x: Any, g: Any = None, *, data: Any = None, subset: Any = None, na_action: str | None = None
) -> HypothesisTest:
    """Test whether several samples have the same location, by their ranks.

    Parameters
    ----------
    x, g
        Values and their groups. Or `x` is a list of samples, or a formula "y ~ group".
    data, subset, na_action
        For a formula, as in `lm`.
    """
    groups, name = read_groups("kruskal_test", x, g, data, subset, na_action)
    scores = ranks(np.concatenate(list(groups.values())))
    return score_test(scores, groups, "Kruskal-Wallis rank sum test", name, "Kruskal-Wallis chi-squared")


@lru_cache(maxsize=32)
def _exact_lower_tails(m: int, n: int | None) -> np.ndarray:
    """P(statistic <= k) without ties, for one sample of m or for two of m and n."""
    if (m**3 / 2 if n is None else 10 * m * n * min(m, n)) > _MOST_EXACT_STEPS:
        raise PylmValueError("The samples are too large for an exact p-value. Pass exact=False.")
    if n is None:
        chances = np.ones(1)
        for rank in range(1, m + 1):
            chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
        return chances.cumsum()
    # The counts are the coefficients of the product of (1 - q^(n + i)) / (1 - q^i). Its terms
    # cancel, so they are kept as whole numbers.
    m, n = sorted((m, n))
    counts = np.array([1] + [0] * (m * n), dtype=object)
    for i in range(1, m + 1):
        counts[n + i :] = counts[n + i :] - counts[: -n - i]
        for start in range(i):
            counts[start::i] = counts[start::i].cumsum()
    total = math.comb(m + n, m)
    return np.array([count / total for count in accumulate(counts)])


@dataclass(frozen=True)
class _Ranking:
    """The signed ranks of x, or the ranks of x among x and y."""

    x: np.ndarray
    y: np.ndarray | None
    digits: int | None

    def compared(self, shift: float) -> np.ndarray:
        """The values that are ranked, once x is shifted."""
        shifted = self.x - shift
        values = np.abs(shifted[shifted != 0]) if self.y is None else np.concatenate([shifted, self.y])
        return values if self.digits is None else signif(values, self.digits)

    def moments(self, shift: float) -> tuple[float, float, float]:
        """The statistic, and its mean and standard deviation under the hypothesis, given the ties."""
        scores, m = ranks(self.compared(shift)), len(self.x)
        if self.y is None:
            return scores[self.x[self.x != shift] > shift].sum(), scores.sum() / 2, np.linalg.norm(scores) / 2
        pairs = m * len(self.y)
        return (
            scores[:m].sum() - m * (m + 1) / 2,
            pairs / 2,
            np.sqrt(pairs / len(scores) * scores.var(ddof=1)),
        )

    def z(self, shift: float, correction: float = 0) -> float:
        statistic, mean, deviation = self.moments(shift)
        return (statistic - mean + correction) / deviation if deviation else 0

    def exact_tails(self) -> np.ndarray:
        return _exact_lower_tails(len(self.x), None if self.y is None else len(self.y))

    def span(self) -> tuple[float, float]:
        """The least and the greatest shift that the data suggest."""
        y = np.zeros(1) if self.y is None else self.y
        return self.x.min() - y.max(), self.x.max() - y.min()


def _exact_interval(ranking: _Ranking, alternative: str, level: float) -> tuple[list[float], float, float]:
    """The limits, their level and the estimate, from the ordered differences or means (Bauer, 1972)."""
    x, y, tails = ranking.x, ranking.y, ranking.exact_tails()
    shifts = np.add.outer(x, x)[np.tri(len(x), dtype=bool)] / 2 if y is None else np.subtract.outer(x, y)
    shifts = np.sort(shifts, axis=None)
    areas = tail_areas(alternative, level)
    skipped = int(tails.searchsorted(max(areas) * (1 - 1e-12))) - 1
    if tails[0] > max(areas) * (1 + 1e-12):
        alpha = tails[0] * np.count_nonzero(areas)
        level = 1 - float(signif(alpha, 2) if y is None else alpha)  # R states the first to two digits
    skipped = max(skipped, 0)
    limits = [shifts[skipped] if areas[0] else -np.inf, shifts[-1 - skipped] if areas[1] else np.inf]
    return limits, level, float(np.median(shifts))


def _step(is_past: Callable[[float], bool], low: float, high: float) -> float:
    """Where a condition turns true between two numbers, to their last digits."""
    resolution = np.spacing(max(abs(low), abs(high)))
    while high - low > resolution:
        middle = (low + high) / 2
        low, high = (low, middle) if is_past(middle) else (middle, high)
    return float(np.round(high / resolution / 16) * 16 * resolution)  # so that a step at 0 is at 0


def _normal_interval(
    ranking: _Ranking, alternative: str, level: float, correction: float
) -> tuple[list[float], float, float]:
    """The shifts that the approximate test accepts. Its z falls in steps as the shift grows."""
    low, high = ranking.span()
    if low == high:
        return [np.nan, np.nan], level, low
    margin = 0 if ranking.y is None else high - low
    reach = ranking.z(low - margin, -correction), -ranking.z(high + margin, correction)
    while True:
        bounds = -normal_quantile(tail_areas(alternative, level))
        if all(bound <= z or bound == np.inf for bound, z in zip(bounds, reach, strict=True)):
            break
        level = 1 - 2 * (1 - level)
        if level <= 0:
            return [np.nan, np.nan], 0, (low + high) / 2
    limits = [
        _step(lambda at: ranking.z(at, -correction) < bounds[0], low, high)
        if bounds[0] < np.inf
        else -np.inf,
        _step(lambda at: ranking.z(at, correction) < -bounds[1], low, high) if bounds[1] < np.inf else np.inf,
    ]
    ends = _step(lambda at: ranking.z(at) <= 0, low, high), _step(lambda at: ranking.z(at) < 0, low, high)
    return limits, level, sum(ends) / 2


def wilcox_test_of(
    samples: Samples,
    alternative: str,
    mu: float = 0,
    exact: bool | None = None,
    correct: bool = True,
    conf_level: float | None = None,
    digits_rank: float = math.inf,
) -> HypothesisTest:
    """Wilcoxon's test of samples that have been read, with an interval if there is a `conf_level`."""
    samples.check_size(1)
    x, y = samples.x, samples.y
    if samples.paired and y is not None:
        check_finite(x[x == y])  # such a difference has no sign
        x, y = x - y, None
    digits = None if digits_rank == math.inf else whole_number(digits_rank, "digits_rank", 1)
    ranking = _Ranking(x[x != mu] if y is None else x, y, digits)
    statistic, mean, deviation = ranking.moments(mu)
    if not deviation:
        cause = "difference is zero" if y is None else "value is tied"
        raise NothingToTest(f"Every {cause}, so the ranks have nothing to test.")
    if exact is None:
        exact = max(len(ranking.x), 0 if y is None else len(y)) < _FEWEST_APPROXIMATED
    compared = ranking.compared(mu)
    for obstacle, found in (
        ("ties", len(np.unique(compared)) < len(compared)),
        ("zeroes", len(ranking.x) < len(x)),
    ):
        if exact and found:
            warn(f"cannot compute exact p-value with {obstacle}")
            exact = False
    correction = 0.5 * correct
    if exact:
        lower, upper = ranking.exact_tails()[[round(statistic), round(2 * mean - statistic)]]
    else:
        lower, upper = scipy.special.ndtr([ranking.z(mu, correction), -ranking.z(mu, -correction)])
    kind = "exact test" if exact else "test with continuity correction" if correct else "test"
    result = HypothesisTest(
        f"Wilcoxon {'signed rank' if y is None else 'rank sum'} {kind}",
        *(samples.name, "V" if y is None else "W", float(statistic), p_value_of(alternative, lower, upper)),
        alternative=alternative,
        null_value=named({"location" if samples.y is None else "location shift": mu}),
    )
    if conf_level is None:
        return result
    check_finite(*([x] if y is None else [x, y]))
    if exact:
        limits, level, estimate = _exact_interval(ranking, alternative, conf_level)
    else:
        limits, level, estimate = _normal_interval(ranking, alternative, conf_level, correction)
    if level != conf_level:
        warn("requested conf_level not achievable: the interval has the lower level that is printed")
    label = "(pseudo)median" if y is None else "difference in location"
    return replace(result, conf_int=r_vector(limits), conf_level=level, estimate=named({label: estimate}))


def wilcox_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    conf_int: bool = False,
    conf_level: float = 0.95,
    tol_root: float = 1e-4,
    digits_rank: float = math.inf,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
) -> HypothesisTest:
    """Wilcoxon's signed rank test of one sample or of pairs, or the rank sum (Mann-Whitney) test of two.

    The samples are given as in `t_test`.

    Parameters
    ----------
    exact : bool
        By default, the p-value is exact for samples of under 50 values with no ties or zeros.
    correct : bool
        Correct the normal approximation for continuity.
    conf_int : bool
        Also estimate the location or the shift, with an interval.
    tol_root : float
        The error allowed in the limits. They are found to their last digits, which meets any tolerance.
    digits_rank : int
        Count values as tied if they agree to this many digits.

    Examples
    --------
    >>> wilcox_test([1.1, 2.2, 3.3, 4.4], [0.1, 0.5, 1.5]).statistic
    11.0
    """
    check_level(conf_level, "conf_level")
    positive_number(tol_root, "tol_root", finite=True)
    samples = read_samples("wilcox_test", x, y, paired, data, subset, na_action)
    side, level = read_alternative(alternative), conf_level if conf_int else None
    return wilcox_test_of(samples, side, one_number(mu, "mu"), exact, correct, level, digits_rank)
