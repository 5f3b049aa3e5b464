"""Tail areas and quantiles, from `scipy.special`: it loads on first use, and sooner than `scipy.stats`."""

import numpy as np
import scipy
from numpy.typing import ArrayLike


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
    return scipy.special.fdtrc(numerator_df, denominator_df, np.maximum(statistic, 0))


def chisq_upper(statistic: ArrayLike, df: ArrayLike) -> np.ndarray:
    return scipy.special.chdtrc(df, np.maximum(statistic, 0))
