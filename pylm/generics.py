"""R's generic functions, which take fits and other results alike."""

from typing import Any

import pandas as pd

from pylm.errors import PylmTypeError
from pylm.fit import Fit
from pylm.inference import coefficients


def _method(thing: Any, name: str) -> Any:
    method = (
        getattr(thing, name, None)
        if type(thing).__module__.startswith("pylm.") or isinstance(thing, Fit)
        else None
    )
    if not callable(method):
        hint = (
            " For a table or a column, use .describe()."
            if isinstance(thing, pd.DataFrame | pd.Series)
            else ""
        )
        raise PylmTypeError(
            f"{name}() takes a fit from lm(), not {type(thing).__name__}.{hint * (name == 'summary')}"
        )
    return method


def summary(object: Any, *arguments: Any, **options: Any) -> Any:
    """Summarise a fit or another result, as R does.

    For a fit from `lm`, the options are:

    Parameters
    ----------
    correlation, symbolic_cor : bool
        Print the correlations of the coefficients, as numbers or as symbols.
    digits : int
    signif_stars : bool
    rss : bool
        Print the residual sum of squares as one extra line.

    Examples
    --------
    >>> from pylm import data, lm
    >>> round(summary(lm("Y ~ X", data("heights"))).r_squared, 4)
    0.7966
    """
    return _method(object, "summary")(*arguments, **options)


def coef(object: Any, **options: Any) -> Any:
    """The coefficients of a fit, NaN where aliased (unless `complete=False`), or a summary's table."""
    return (
        coefficients.coef(object, **options)
        if isinstance(object, Fit)
        else _method(object, "coef")(**options)
    )


def vcov(object: Any, complete: bool = True) -> pd.DataFrame:
    """The covariance matrix of the coefficients, NaN where aliased. `complete=False` leaves those out."""
    return (
        coefficients.vcov(object, complete) if isinstance(object, Fit) else _method(object, "vcov")(complete)
    )


def confint(object: Any, *arguments: Any, **options: Any) -> Any:
    """Confidence intervals at `level` for all coefficients, or those that `parm` names or counts from 0."""
    return _method(object, "confint")(*arguments, **options)
