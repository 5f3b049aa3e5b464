"""The likelihood of a fit, and the criteria built on it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pylm.core.call_line import shown_as
from pylm.core.fit import Fit
from pylm.core.fit_argument import takes_fit
from pylm.design.frame import ModelFrame
from pylm.errors import warn
from pylm.printing.numbers import format_number
from pylm.rlang.deparse import deparse


class LogLik(float):
    """A log-likelihood: a float that knows its `df` and `nobs`, and prints as in R."""

    df: int
    nobs: int

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={self.df})"

    __str__ = __repr__


def _log_weights(frame: ModelFrame) -> float:
    weights = frame.used(np.asarray(frame.weights))
    return float(np.log(weights[weights > 0]).sum())


def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf


@takes_fit
def logLik(fit: Fit, REML: bool = False) -> LogLik:
    """The log-likelihood at the estimates, or the restricted one. Rows of zero weight do not count."""
    fit.require_one_response("logLik()")
    n = fit.tally.n_weighted_rows - (fit.rank if REML else 0)
    log_weights = sum(fit.problem.parts.map(_log_weights)) if fit.is_weighted else 0
    value = 0.5 * (log_weights - n * (math.log(2 * math.pi) + 1 - _log(n) + _log(fit.solution.rss[0])))
    if REML:
        value -= np.log(fit.solution.factor[:, fit.solution.kept].diagonal()).sum()
    result = LogLik(value)
    result.df, result.nobs = fit.rank + 1, n
    return result


def _criterion(name: str, fits: tuple[Fit | LogLik, ...], penalty: Callable[[int], float]) -> Any:
    likelihoods = [fit if isinstance(fit, LogLik) else logLik(fit) for fit in fits]
    values = [-2 * found + penalty(found.nobs) * found.df for found in likelihoods]
    if len(fits) == 1:
        return values[0]
    if len({found.nobs for found in likelihoods}) > 1:
        warn("models are not all fitted to the same number of observations")
    names = [deparse(shown_as(fit, f"Model {number + 1}", name, number)) for number, fit in enumerate(fits)]
    return pd.DataFrame({"df": [found.df for found in likelihoods], name: values}, index=names)


def AIC(fit: Fit | LogLik, *others: Fit | LogLik, k: float = 2) -> Any:
    """Akaike's criterion, with sigma counted as a parameter. Several fits give a table."""
    return _criterion("AIC", (fit, *others), lambda _: k)


def BIC(fit: Fit | LogLik, *others: Fit | LogLik) -> Any:
    """Schwarz's criterion. Several fits give a table."""
    return _criterion("BIC", (fit, *others), _log)


class ExtractedAIC(NamedTuple):
    edf: float
    AIC: float


def selection_criterion(rss: Any, edf: Any, n_rows: int, scale: float, k: float) -> Any:
    """AIC up to a constant, or Mallows' Cp if the variance `scale` is known."""
    with np.errstate(divide="ignore"):
        return (rss / scale - n_rows if scale > 0 else n_rows * np.log(rss / n_rows)) + k * edf


@takes_fit
def extractAIC(fit: Fit, scale: float = 0, k: float = 2) -> ExtractedAIC:
    """The equivalent degrees of freedom and the criterion that `step` uses."""
    n_values = fit.tally.n_rows * len(fit.solution.rss)
    edf = n_values - fit.df_residual
    criterion = selection_criterion(fit.solution.rss.sum(), edf, n_values, scale, k)
    return ExtractedAIC(float(edf), float(criterion))
