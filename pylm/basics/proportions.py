"""Tests of proportions: the chi-squared test of one or several, and the exact binomial test."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from pylm.basics.counts import check_counts, count_matrix, pearson_statistic, warn_if_sparse
from pylm.basics.inputs import (
    as_numbers,
    check_paired,
    data_name,
    is_matrix,
    one_number,
    written_name,
)
from pylm.basics.samples import Alternative, named, p_value_of, read_alternative, tail_areas
from pylm.basics.tables import Counts
from pylm.core.distributions import chisq_upper, normal_quantile
from pylm.core.results import HypothesisTest
from pylm.errors import PylmTypeError, PylmValueError, check_level
from pylm.printing.labelled import r_vector


def _outcomes(x: Any, n: Any, is_pair: bool) -> np.ndarray:
    """A row of successes and failures for each group. With `is_pair`, x may be one such row."""
    if n is not None and not is_matrix(x):
        successes, trials = as_numbers(x, "x"), as_numbers(n, "n")
        check_paired(x, n, "x and n")
        if (successes > trials).any():
            raise PylmValueError("There are more successes in x than trials in n.")
        counts = np.column_stack([successes, trials - successes])
    elif n is None and (is_matrix(x) or is_pair):
        counts = count_matrix(x).to_numpy(dtype=float) if is_matrix(x) else as_numbers(x, "x")[None]
    else:
        counts = np.empty((0, 0))
    if counts.shape[1] != 2:
        raise PylmTypeError("Give successes as x and trials as n, or only a table of successes and failures.")
    counts = counts[~np.isnan(counts).any(axis=1)]
    check_counts(counts, whole=True)
    if not (len(counts) and counts.any(axis=1).all()):
        raise PylmValueError("Each group needs at least one trial.")
    return counts.round()


def _score_limit(share: float, n: float, z: float) -> float:
    """Wilson's (1927) limit: the proportion from which `share` lies z standard errors away."""
    if np.isinf(z) or not (share if z < 0 else 1 - share) > 0:
        return float(z > 0)
    return (share + z**2 / (2 * n) + z * np.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)) / (
        1 + z**2 / n
    )


def _interval(shares: np.ndarray, trials: np.ndarray, correction: float, side: str, level: float) -> Any:
    """The limits of one proportion, or of the difference of two."""
    signs = np.array([-1, 1])
    z, widening = -signs * normal_quantile(tail_areas(side, level)), signs * correction * np.sum(1 / trials)
    if len(shares) == 1:
        return [_score_limit(shares[0] + widening[end], trials[0], z[end]) for end in (0, 1)]
    error = np.sqrt(np.sum(shares * (1 - shares) / trials))
    reach = np.array([own if np.isinf(own) else own * error for own in z])
    return np.clip(shares[0] - shares[1] + reach + widening, -1, 1)


def prop_test(
    x: Any,
    n: Any = None,
    p: Any = None,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    correct: bool = True,
) -> HypothesisTest:
    """Test whether groups have the same proportion of successes, or the given ones.

    Parameters
    ----------
    x, n
        Each group's successes and trials. Or `x` is a table whose two columns are successes and failures.
    p
        The proportions to test. One group is tested against 0.5 by default.
    alternative : {"two.sided", "less", "greater"}
        For one group, or for the difference of two.
    correct : bool
        Apply Yates' continuity correction to one group or two.

    Examples
    --------
    >>> round(prop_test([15, 25], [50, 50]).p_value, 4)
    0.0662
    """
    side, name = read_alternative(alternative), data_name("prop_test", " out of ", x=x, n=n)
    check_level(conf_level, "conf_level")
    counts = _outcomes(x, n, isinstance(x, Counts))
    k, trials = len(counts), counts.sum(axis=1)
    shares, is_given = counts[:, 0] / trials, p is not None or k == 1
    if is_given:
        null = as_numbers(0.5 if p is None else p, "p")
        if len(null) != k or not ((null > 0) & (null < 1)).all():
            raise PylmValueError(f"p must have a number between 0 and 1 for each of the {k} groups.")
        written = "0.5" if p is None else written_name(p, "p", "prop_test", 2) or "p"
        name += f", null probabilit{'y' if k == 1 else 'ies'} {written}"
    elif counts.any(axis=0).all():
        null = np.full(k, counts[:, 0].sum() / trials.sum())
    else:
        raise PylmValueError("All the trials have the same outcome, so the statistic is not defined.")
    has_sides = k == 1 or (k == 2 and not is_given)
    if side != "two.sided" and not has_sides:
        raise PylmValueError("alternative applies only to one group, or to the difference of two.")

    expected = np.column_stack([trials * null, trials * (1 - null)])
    correction = 0.5 if correct and k <= 2 else 0
    if has_sides:
        excess = shares[0] - (null[0] if k == 1 else shares[1])
        shortfall = counts[0, 0] - expected[0, 0] if k == 1 else excess / np.sum(1 / trials)
        correction = min(correction, abs(shortfall))
    warn_if_sparse(expected)
    statistic, df = float(pearson_statistic(counts, expected, correction)), k if is_given else k - 1
    p_value = float(chisq_upper(statistic, df))
    if side != "two.sided":
        z = np.sign(excess) * np.sqrt(statistic)
        p_value = p_value_of(side, *scipy.special.ndtr([z, -z]))
    subject = "test for given proportions" if is_given else "test for equality of proportions"
    labels = ["p"] if k == 1 else [f"prop {number}" for number in range(1, k + 1)]
    result = HypothesisTest(
        f"{k}-sample {'proportions test' if k == 1 else subject} "
        f"{'with' if correction else 'without'} continuity correction",
        *(name, "X-squared", statistic, p_value, {"df": df}, side),
        estimate=r_vector(shares, labels),
        null_value=r_vector(null.copy(), labels) if is_given else None,
    )
    if not has_sides:
        return result
    limits = _interval(shares, trials, correction, side, conf_level)
    return replace(result, conf_int=r_vector(limits), conf_level=conf_level)


def binom_test(
    x: Any, n: Any = None, p: float = 0.5, alternative: Alternative = "two.sided", conf_level: float = 0.95
) -> HypothesisTest:
    """Test a probability of success exactly, with Clopper and Pearson's interval.

    `x` is the number of successes in `n` trials, or the pair of successes and failures.

    Examples
    --------
    >>> round(binom_test(7, 20, p=0.25).p_value, 4)
    0.3055
    """
    side, name = read_alternative(alternative), data_name("binom_test", x=x, n=n)
    check_level(conf_level, "conf_level")
    if not 0 <= one_number(p, "p") <= 1:
        raise PylmValueError(f"p must be between 0 and 1, not {p}.")
    counts = _outcomes(x, n, is_pair=True)
    if len(counts) > 1:
        raise PylmValueError("binom_test() tests one group. For several, use prop_test().")
    successes, failures = map(int, counts[0])
    trials, (below, above) = successes + failures, tail_areas(side, conf_level)
    p_value = scipy.stats.binomtest(successes, trials, p, side.replace(".", "-")).pvalue
    limits = [
        scipy.special.betaincinv(successes, failures + 1, below) if successes else 0.0,
        scipy.special.betainccinv(successes + 1, failures, above) if failures else 1.0,
    ]
    return HypothesisTest(
        *("Exact binomial test", name, "number of successes", float(successes), float(p_value)),
        *({"number of trials": trials}, side),
        estimate=named({"probability of success": successes / trials}),
        null_value=named({"probability of success": p}),
        conf_int=r_vector(limits),
        conf_level=conf_level,
    )
