"""R's generic functions, which take fits and other results alike."""

from typing import Any

import pandas as pd

from pylm.core.fit import Fit
from pylm.errors import PylmTypeError
from pylm.methods import coefficients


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


def _is_complete(object: Any, complete: bool | None) -> bool:
    return getattr(object, "complete_by_default", True) if complete is None else complete


def coef(object: Any, complete: bool | None = None) -> Any:
    """The coefficients of a fit, or the table of a summary.

    Aliased ones are NaN if `complete`, which is the default except for `aov`, and else left out.
    """
    if isinstance(object, Fit):
        return coefficients.coef(object, _is_complete(object, complete))
    if complete is not None:
        raise PylmTypeError("complete is for fits only.")
    return _method(object, "coef")()


def vcov(object: Any, complete: bool | None = None) -> pd.DataFrame:
    """The covariance matrix of the coefficients. `complete` is as for `coef`."""
    if isinstance(object, Fit):
        return coefficients.vcov(object, _is_complete(object, complete))
    return _method(object, "vcov")(*([] if complete is None else [complete]))


def confint(object: Any, *arguments: Any, **options: Any) -> Any:
    """Confidence intervals at `level` for all coefficients, or those that `parm` names or counts from 0."""
    return _method(object, "confint")(*arguments, **options)
