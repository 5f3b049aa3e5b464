"""The Shapiro-Wilk test."""

from typing import Any

import numpy as np
import scipy

from pylm.basics.inputs import as_column, data_name
from pylm.basics.samples import check_finite
from pylm.core.results import HypothesisTest
from pylm.errors import PylmTypeError, PylmValueError
from pylm.rlang.values import Numeric, type_name

_FEWEST, _MOST = 3, 5000


def _sample(x: Any) -> np.ndarray:
    vector = as_column(x, "x")
    if not isinstance(vector, Numeric) or vector.kind == "logical":
        raise PylmTypeError(f"shapiro_test() takes numbers, and x is {type_name(vector)}.")
    values = vector.values[~np.isnan(vector.values)]
    if not _FEWEST <= len(values) <= _MOST:
        way_out = " For more, look at qqnorm(x)." * (len(values) > _MOST)
        raise PylmValueError(
            f"The sample size must be between {_FEWEST} and {_MOST}, and x has {len(values):,} values "
            f"that are not missing.{way_out}"
        )
    check_finite(values)
    if not np.ptp(values):
        raise PylmValueError("All the values of x are identical, so they have no shape to test.")
    return values


def shapiro_test(x: Any) -> HypothesisTest:
    """Test whether 3 to 5,000 numbers come from a normal distribution. Missing values are left out.

    Examples
    --------
    >>> from pylm import data
    >>> round(shapiro_test(data("cars")["dist"]).p_value, 4)
    0.0391
    """
    values = _sample(x)
    statistic, p_value = scipy.stats.shapiro((values - np.median(values)) / np.ptp(values))
    if len(values) == _FEWEST and p_value < 1e-15:  # three values with a tie: exactly zero, but for rounding
        p_value = 0
    name = data_name("shapiro_test", x=x)
    return HypothesisTest("Shapiro-Wilk normality test", name, "W", float(statistic), float(p_value))
