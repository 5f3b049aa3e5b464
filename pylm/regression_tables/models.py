"""The numbers in one model's column, with the standard errors that were asked for."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from pylm.core.distributions import t_two_sided
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmValueError
from pylm.methods.coefficients import interval_table, numbered
from pylm.methods.wald import Covariance, coefficient_places, read_covariance
from pylm.models.lm.summary import COLUMNS


def _errors(fit: Model, given: Any, where: str) -> np.ndarray:
    if isinstance(given, str):
        from pylm.sandwich import vcovHC

        given = partial(vcovHC, type=cast(Any, given))
    given = given(fit) if callable(given) else given
    if isinstance(given, Covariance) or not (isinstance(given, Mapping) or np.ndim(given) == 1):
        return read_covariance(fit, given, "stargazer", where).errors
    errors = pd.Series(given)
    if errors.dtype.kind not in "fiu" or (errors < 0).any():
        raise PylmValueError(f"{where} must be numbers that are not negative.")
    places = coefficient_places(estimates_of(fit, "stargazer"), errors.index, where)
    return np.where(places >= 0, errors.to_numpy(float)[places], np.nan)


def inference_table(fit: Model, se: Any, level: float, where: str) -> pd.DataFrame:
    """The columns of a summary, then the confidence limits."""
    estimates, errors = estimates_of(fit, "stargazer"), _errors(fit, se, where)
    names, values, df = estimates.stacked_names, estimates.values_or_na[:, 0], estimates.df_of()
    with np.errstate(all="ignore"):
        t = values / errors
    limits = interval_table(names, values, errors, df, level)
    numbers = np.column_stack([values, errors, t, t_two_sided(t, df), limits])
    return pd.DataFrame(numbers, numbered(names), [*COLUMNS, "lwr", "upr"])
