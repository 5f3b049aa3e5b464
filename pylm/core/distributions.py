"""Tail areas and quantiles, from `scipy.special`: it loads on first use, and sooner than `scipy.stats`."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pylm.printing.numbers import NA


def _is_normal(df: ArrayLike) -> bool:
    return isinstance(df, float) and df == np.inf


def t_two_sided(t: ArrayLike, df: ArrayLike) -> np.ndarray:
    """P(|T| > |t|). Infinite `df` gives the normal distribution."""
    if _is_normal(df):  # ndtr itself gives 0 for the areas below 1e-308, which R still has
        return 2 * np.exp(scipy.special.log_ndtr(-np.abs(t)))
    return 2 * scipy.special.stdtr(df, -np.abs(t))


def normal_quantile(probability: ArrayLike) -> np.ndarray:
    return scipy.special.ndtri(probability)


def t_quantile(probability: ArrayLike, df: ArrayLike) -> np.ndarray:
    return normal_quantile(probability) if _is_normal(df) else scipy.special.stdtrit(df, probability)


def f_upper(statistic: ArrayLike, numerator_df: ArrayLike, denominator_df: ArrayLike) -> np.ndarray:
    """An infinite `denominator_df` gives the limit, which is chi-squared."""
    tails = scipy.special.fdtrc(numerator_df, denominator_df, np.maximum(statistic, 0))
    if not (is_limit := np.isinf(denominator_df)).any():
        return tails
    return np.where(is_limit, chisq_upper(np.multiply(statistic, numerator_df), numerator_df), tails)


def chisq_upper(statistic: ArrayLike, df: ArrayLike) -> np.ndarray:
    return scipy.special.chdtrc(df, np.maximum(statistic, 0))


def f_test(squares: Any, df: Any, rss: Any, df_error: Any) -> tuple[np.ndarray, np.ndarray]:
    """The F ratios of sums of squares against a residual one, and their p-values. NA unless `df` > 0."""
    with np.errstate(all="ignore"):
        ratios = np.where(df > 0, np.divide(squares, df) / np.divide(rss, df_error), NA)
        return ratios, np.where(df > 0, f_upper(ratios, df, df_error), NA)


def wald_test(test: str, chisq: Any, df: Any, df_error: Any) -> tuple[Any, np.ndarray]:
    """The statistic of an "F" or a "Chisq" test, and its p-value."""
    return (chisq / df, f_upper(chisq / df, df, df_error)) if test == "F" else (chisq, chisq_upper(chisq, df))
