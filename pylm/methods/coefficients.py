"""The coefficients of a fit, their covariance and their confidence intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import t_quantile
from pylm.core.fit import Fit
from pylm.errors import PylmValueError, check_level, did_you_mean
from pylm.printing.layout import Grid, Part, number_vector
from pylm.printing.numbers import NA, format_numbers
from pylm.rlang.deparse import deparse_lines


def estimates(fit: Fit) -> np.ndarray:
    """A row for each column of the design and a column for each response, NA where aliased."""
    return np.where(fit.solution.kept[:, None], fit.solution.coefficients, NA)


def stacked_names(fit: Fit) -> list[str]:
    """The names of all coefficients, response by response."""
    names = fit.design.column_names
    responses = fit.response_names
    return (
        list(names)
        if responses is None
        else [f"{response}:{name}" for response in responses for name in names]
    )


def numbered(names: Any) -> pd.MultiIndex:
    """Each name with the count of its earlier uses, since a model can have two columns of one name."""
    index = pd.Index(names, dtype=object)
    return pd.MultiIndex.from_arrays([index, index.to_series().groupby(level=0).cumcount()])


def coef(fit: Fit, complete: bool = True) -> Any:
    """The coefficients, NaN where aliased. `complete=False` leaves those out."""
    values, names = estimates(fit), pd.Index(fit.design.column_names)
    if not complete:
        values, names = values[fit.solution.kept], names[fit.solution.kept]
    if fit.response_names is None:
        return pd.Series(values[:, 0], names, copy=False)
    return pd.DataFrame(values, names, list(fit.response_names))


def covariance(fit: Fit, variances: np.ndarray, names: Sequence[str], complete: bool) -> pd.DataFrame:
    """The covariance of the coefficients, given that of the errors of some responses."""
    inverse, kept = fit.solution.inverse, np.tile(fit.solution.kept, len(variances))
    values = np.where(np.outer(kept, kept), np.kron(variances, inverse @ inverse.T), NA)
    whole = pd.DataFrame(values, list(names), list(names), copy=False)
    return whole if complete else whole.loc[kept, kept]


def vcov(fit: Fit, complete: bool = True) -> pd.DataFrame:
    """The covariance matrix of the coefficients, NaN where aliased. `complete=False` leaves those out."""
    variances = fit.solution.residual_products / (fit.df_residual or np.nan)
    return covariance(fit, variances, stacked_names(fit), complete)


def chosen_positions(chosen: Any, names: Sequence[str], parameter: str) -> list[int]:
    """The positions of one name or several, or of positions counted from 0. None means all."""
    if chosen is None:
        return list(range(len(names)))
    positions = []
    for item in [chosen] if isinstance(chosen, str | int | np.integer) else chosen:
        if (
            isinstance(item, int | np.integer)
            and not isinstance(item, bool)
            and -len(names) <= item < len(names)
        ):
            positions.append(int(item) % len(names))
        elif item in names:
            positions.append(names.index(item))
        else:
            hint = did_you_mean(str(item), names) or " Give names, or positions counted from 0."
            raise PylmValueError(f"{parameter} has {item!r}, which is not in the model.{hint}")
    return positions


def interval_table(
    names: Sequence[str], values: np.ndarray, errors: np.ndarray, df: float, level: float, parm: Any = None
) -> pd.DataFrame:
    """Estimates plus and minus a t quantile times their standard errors, with R's column names."""
    check_level(level)
    tails = np.array([(1 - level) / 2, 1 - (1 - level) / 2])
    limits = values[:, None] + np.outer(errors, t_quantile(tails[0], df) * np.array([1, -1]))
    percents = [f"{text.strip()} %" for text in format_numbers(100 * tails, 3, fixed=True)]
    return pd.DataFrame(limits, list(names), percents).iloc[chosen_positions(parm, names, "parm")]


def confint(fit: Fit, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
    """Confidence intervals for all coefficients, or for those that `parm` names or counts from 0."""
    errors = np.outer(np.sqrt(fit.residual_variance), fit.solution.unscaled_errors).ravel()
    return interval_table(stacked_names(fit), estimates(fit).T.ravel(), errors, fit.df_residual, level, parm)


def fit_printout(fit: Fit, digits: int = 4) -> list[Part]:
    """What R prints for a fit."""
    names, values, responses = fit.design.column_names, estimates(fit), fit.response_names
    call = ["", "Call:", *deparse_lines(fit.specification.call), ""]
    if not names:
        return [*call, "No coefficients", ""]
    if responses is None:
        return [*call, "Coefficients:", number_vector(names, values, digits, gap=2), ""]
    headers = responses if any(responses) else [f"[,{number + 1}]" for number in range(len(responses))]
    cells = np.reshape(format_numbers(values, digits), values.shape).T.tolist()
    return [*call, "Coefficients:", Grid(names, headers, cells, right=False, gap=2), ""]
