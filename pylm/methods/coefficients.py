"""The coefficients of a fit, their covariance and their confidence intervals."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import t_quantile, t_two_sided
from pylm.core.estimates import Estimates
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmValueError, check_level, did_you_mean
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.numbers import NA, format_numbers
from pylm.threads import in_threads

# The key, in a covariance's `attrs`, of its model's rank. It tells a part of it from a smaller model's whole.
N_ESTIMATED = "_n_estimated"


def numbered(names: Any) -> pd.MultiIndex:
    """Each name with the count of its earlier uses, since a model can have two columns of one name."""
    index = pd.Index(names, dtype=object)
    return pd.MultiIndex.from_arrays([index, index.to_series().groupby(level=0).cumcount()])


def coefficients_of(estimates: Estimates, complete: bool | None = None) -> RVector:
    """The coefficients, NaN where aliased, or without those unless `complete`."""
    values, names = estimates.values_or_na, list(estimates.data.column_names)
    if not (estimates.complete if complete is None else complete):
        values, names = values[estimates.kept], estimates.kept_names
    responses = estimates.data.response_names
    return r_matrix(values, names, responses) if responses else r_vector(values[:, 0], names)


def labelled_covariance(
    values: np.ndarray, names: Sequence[str], kept: np.ndarray, complete: bool
) -> RMatrix:
    whole = RMatrix(np.where(np.outer(kept, kept), values, NA), list(names), list(names), copy=False)
    whole.attrs[N_ESTIMATED] = int(kept.sum())
    return whole if complete else whole.loc[kept, kept]


def covariance_of(estimates: Estimates, complete: bool | None = None) -> RMatrix:
    """The covariance of the coefficients. `complete` is as for `coefficients_of`."""
    kept = np.tile(estimates.kept, len(estimates.scale))
    complete = estimates.complete if complete is None else complete
    return labelled_covariance(estimates.covariance(), estimates.stacked_names, kept, complete)


def chosen_positions(chosen: Any, names: Sequence[str], parameter: str) -> list[int]:
    """The positions of one name or several, or of positions counted from 0. None means all.

    A name that several coefficients share gives them all.
    """
    if chosen is None:
        return list(range(len(names)))
    positions = []
    for item in [chosen] if isinstance(chosen, str | int | np.integer) else chosen:
        if np.issubdtype(type(item), np.integer) and -len(names) <= int(item) < len(names):
            positions.append(int(item) % len(names))
        elif item in names:
            positions += [position for position, name in enumerate(names) if name == item]
        else:
            hint = did_you_mean(str(item), names) or " Give names, or positions counted from 0."
            raise PylmValueError(f"{parameter} has {item!r}, which is not in the model.{hint}")
    return positions


def coefficient_tests(values: np.ndarray, errors: np.ndarray, df: Any) -> np.ndarray:
    """A row for each value: itself, its error, their ratio and its p-value. `df` is one, or one for each."""
    with np.errstate(all="ignore"):
        ratios, tails = values / errors, partial(t_two_sided, df=df)
        return np.array(
            [values, errors, ratios, tails(ratios) if np.ndim(df) else in_threads(tails, ratios)]
        ).T


def coefficient_headers(df: Any) -> tuple[str, ...]:
    """R's names for the columns of `coefficient_tests`."""
    letter = "z" if np.ndim(df) == 0 and df == np.inf else "t"
    return "Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"


def limit_names(level: float) -> list[str]:
    """R's names for the two ends of an interval: "2.5 %" and "97.5 %"."""
    check_level(level)
    tails = np.array([(1 - level) / 2, 1 - (1 - level) / 2])
    return [f"{text.strip()} %" for text in format_numbers(100 * tails, 3, fixed=True)]


def interval_table(
    names: Sequence[str], values: np.ndarray, errors: np.ndarray, df: Any, level: float, parm: Any = None
) -> RMatrix:
    """Estimates plus and minus a t quantile times their errors. `df` is one number, or one for each."""
    columns, reach = limit_names(level), -errors * t_quantile((1 - level) / 2, df)
    table = RMatrix(np.column_stack([values - reach, values + reach]), list(names), columns)
    return table.iloc[chosen_positions(parm, names, "parm")]


def wald_intervals(object: Model, parm: Any = None, level: float = 0.95) -> RMatrix:
    """Confidence intervals for all coefficients, or for those that `parm` names or counts from 0."""
    estimates = estimates_of(object, "confint")
    if parm is None and not estimates.complete:
        parm = np.flatnonzero(estimates.kept)
    values, errors = estimates.values_or_na.T.ravel(), estimates.errors.T.ravel()
    return interval_table(estimates.stacked_names, values, errors, estimates.df_of(), level, parm)
