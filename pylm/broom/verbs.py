"""`tidy` and `glance`. The modules beside this one register a method for each kind of result."""

import inspect
from collections.abc import Callable
from functools import singledispatch
from typing import Any

import pandas as pd

from pylm.core.keywords import check_keywords, keywords_checked
from pylm.errors import PylmTypeError


@singledispatch
def tidier(x: object, *arguments: Any, **options: Any) -> pd.DataFrame:
    raise PylmTypeError(f"tidy() has no method for {type(x).__name__}. It takes a fit, a table or a test.")


@singledispatch
def glancer(x: object) -> pd.DataFrame:
    raise PylmTypeError(
        f"glance() has no method for {type(x).__name__}. It takes a fit with one set of coefficients, "
        "a comparison of fits, or a test."
    )


def called(
    verb: str, method: Callable[..., pd.DataFrame], x: object, *arguments: Any, **options: Any
) -> pd.DataFrame:
    """A method's result, or an error in the verb's name for options that the method lacks."""
    signature = inspect.signature(method)
    try:
        signature.bind(x, *arguments, **options)
    except TypeError:
        if known := list(signature.parameters)[1:]:
            check_keywords(verb, options, known)
        raise PylmTypeError(
            f"{verb}() of {type(x).__name__} takes {', '.join(known) or 'no options'}."
        ) from None
    return keywords_checked(method, verb)(x, *arguments, **options)


def tidy(x: object, *arguments: Any, **options: Any) -> pd.DataFrame:
    """A row for each coefficient, term, comparison or test.

    Parameters
    ----------
    x : fit, summary, ANOVA table, test, or the result of `coeftest`, `TukeyHSD`, `emmeans` or `regsubsets`
    conf_int, conf_level
        For coefficients and means: add conf.low and conf.high. For a glm they are profile limits.
    exponentiate : bool
        For a fit: exponentiate the estimates and their limits. The errors and tests keep the model's scale.
    **options
        For marginal means, those of their `summary`, such as `adjust`.
    intercept : bool
        For a fit from `aov`: give the intercept a row.

    Examples
    --------
    >>> from pylm import data, lm
    >>> tidy(lm("dist ~ speed", data("cars"))).round(3)
              term  estimate  std.error  statistic  p.value
    0  (Intercept)   -17.579      6.758     -2.601    0.012
    1        speed     3.932      0.416      9.464    0.000
    """
    table = called("tidy", tidier.dispatch(type(x)), x, *arguments, **options)
    return pd.DataFrame(table).reset_index(drop=True)


def glance(x: object) -> pd.DataFrame:
    """One row for a fit, a summary, a test or a comparison of models.

    Examples
    --------
    >>> from pylm import data, lm
    >>> glance(lm("dist ~ speed", data("cars")))[["r.squared", "AIC", "nobs"]].round(3)
       r.squared      AIC  nobs
    0      0.651  419.157    50
    """
    return pd.DataFrame(glancer(x)).reset_index(drop=True)
