"""The likelihood of a fit, and the criteria built on it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, overload

from pylm.core.call_line import shown_as
from pylm.core.model import Model, data_of, likelihood_of
from pylm.errors import warn
from pylm.printing.labelled import RMatrix
from pylm.printing.numbers import format_number
from pylm.rlang.deparse import deparse


class LogLik(float):
    """A log-likelihood: a float that knows its `df` and `nobs`, and prints as in R."""

    df: int
    nobs: int

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={self.df})"

    __str__ = __repr__


def _log_likelihood(fit: Model, function: str, restricted: bool = False) -> LogLik:
    likelihood, data = likelihood_of(fit, function, one_response=True), data_of(fit, function)
    result = LogLik(likelihood.log_likelihood(restricted))
    result.df = likelihood.n_parameters
    result.nobs = data.n_counted - (result.df - 1 if restricted else 0)
    return result


def logLik(fit: Model, REML: bool = False) -> LogLik:
    """The log-likelihood at the estimates, or the restricted one. Rows of zero weight do not count."""
    return _log_likelihood(fit, "logLik", REML)


def _criterion(name: str, fits: tuple[Model | LogLik, ...], penalty: Callable[[int], float]) -> Any:
    likelihoods = [fit if isinstance(fit, LogLik) else _log_likelihood(fit, name) for fit in fits]
    values = [-2 * found + penalty(found.nobs) * found.df for found in likelihoods]
    if len(fits) == 1:
        return values[0]
    if len({found.nobs for found in likelihoods}) > 1:
        warn("models are not all fitted to the same number of observations")
    names = [deparse(shown_as(fit, f"Model {number + 1}", name, number)) for number, fit in enumerate(fits)]
    return RMatrix({"df": [found.df for found in likelihoods], name: values}, index=names)


@overload
def AIC(fit: Model | LogLik, *, k: float = 2) -> float: ...
@overload
def AIC(fit: Model | LogLik, other: Model | LogLik, /, *others: Model | LogLik, k: float = 2) -> RMatrix: ...
def AIC(fit: Model | LogLik, *others: Model | LogLik, k: float = 2) -> Any:
    """Akaike's criterion, with sigma counted as a parameter. Several fits give a table."""
    return _criterion("AIC", (fit, *others), lambda _: k)


@overload
def BIC(fit: Model | LogLik) -> float: ...
@overload
def BIC(fit: Model | LogLik, other: Model | LogLik, /, *others: Model | LogLik) -> RMatrix: ...
def BIC(fit: Model | LogLik, *others: Model | LogLik) -> Any:
    """Schwarz's criterion. Several fits give a table."""
    return _criterion("BIC", (fit, *others), lambda n: math.log(n) if n else math.nan)


class ExtractedAIC(NamedTuple):
    """The equivalent degrees of freedom, and the criterion."""

    edf: float
    AIC: float


def extractAIC(fit: Model, scale: float = 0, k: float = 2) -> ExtractedAIC:
    """The equivalent degrees of freedom and the criterion that `step` uses."""
    return ExtractedAIC(*likelihood_of(fit, "extractAIC").criterion(scale, k))
