"""The numbers in one model's column, with the standard errors that were asked for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import t_two_sided
from pylm.core.fit import Fit
from pylm.errors import PylmTypeError, PylmValueError, listed
from pylm.methods.coefficients import interval_table, numbered
from pylm.methods.generics import coef
from pylm.models.lm.summary import COLUMNS


def _given_errors(fit: Fit, given: Any, where: str) -> np.ndarray:
    if isinstance(given, str):
        from pylm.sandwich import vcovHC

        given = vcovHC(fit, given)
    elif callable(given):
        given = given(fit)
    given = pd.Series(given) if isinstance(given, Mapping) else given
    values, kept = np.asarray(given), fit.solution.kept
    if values.dtype.kind not in "fiu" or values.shape not in [
        (n,) * k for n in values.shape[:1] for k in (1, 2)
    ]:
        raise PylmTypeError(
            f"{where} must be standard errors, a covariance matrix, a function of the fit that gives "
            'either, or a name such as "HC1".'
        )
    values = (np.diag(values) if values.ndim == 2 else values).astype(float)
    if (values < 0).any():
        raise PylmValueError(f"{where} has a negative standard error or variance.")
    values = np.sqrt(values) if np.ndim(given) == 2 else values

    names = numbered(fit.design.column_names)
    if isinstance(given, pd.Series | pd.DataFrame) and given.index.dtype.kind not in "iu":
        labels = numbered(given.index)
        for fault, strays in (("has", labels.difference(names)), ("lacks", names[kept].difference(labels))):
            if len(strays):
                raise PylmValueError(
                    f"{where} {fault} {listed(strays.get_level_values(0))}. Is it another model's?"
                )
    elif len(values) in (len(names), fit.rank):
        labels = names if len(values) == len(names) else names[kept]
    else:
        raise PylmValueError(f"{where} is for {len(values)} coefficients, and the model has {fit.rank}.")
    return pd.Series(values, labels).reindex(names).to_numpy()


def inference_table(fit: Fit, se: Any, level: float, where: str) -> pd.DataFrame:
    """The columns of a summary, then the confidence limits. All rest on the t distribution."""
    estimates = coef(fit).to_numpy()
    if se is None:
        errors = fit.solution.unscaled_errors * np.sqrt(fit.residual_variance[0])
    else:
        errors = _given_errors(fit, se, where)
    errors = np.where(fit.solution.kept, errors, np.nan)
    with np.errstate(all="ignore"):
        t = estimates / errors
    table = pd.DataFrame(
        dict(zip(COLUMNS, (estimates, errors, t, t_two_sided(t, fit.df_residual)), strict=True))
    )
    limits = interval_table(fit.design.column_names, estimates, errors, fit.df_residual, level)
    table[["lwr", "upr"]] = limits.to_numpy()
    return table.set_axis(numbered(fit.design.column_names))
