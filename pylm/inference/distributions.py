"""Tail areas and quantiles, from `scipy.special`, which loads far faster than `scipy.stats`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


def t_two_sided(t: ArrayLike, df: float) -> np.ndarray:
    """P(|T| > |t|). Infinite `df` gives the normal distribution."""
    return 2 * (special.ndtr(-np.abs(t)) if df == np.inf else special.stdtr(df, -np.abs(t)))


def t_quantile(probability: ArrayLike, df: float) -> np.ndarray:
    return special.ndtri(probability) if df == np.inf else special.stdtrit(df, probability)


def f_upper(statistic: ArrayLike, numerator_df: ArrayLike, denominator_df: ArrayLike) -> np.ndarray:
    return special.fdtrc(numerator_df, denominator_df, np.maximum(statistic, 0))


def chisq_upper(statistic: ArrayLike, df: ArrayLike) -> np.ndarray:
    return special.chdtrc(df, np.maximum(statistic, 0))
