"""Tests and intervals for each coefficient, under any covariance."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.distributions import t_two_sided
from pylm.core.fit import Fit
from pylm.errors import PylmTypeError, PylmValueError
from pylm.lmtest.arguments import given_covariance, positions_in
from pylm.lmtest.assumptions import BreuschGodfreyTest
from pylm.methods.coefficients import interval_table
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.tables import coefficient_table


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientTests(Printable):
    """What `coeftest` gives. `table` holds the numbers, and `result["Std. Error"]` is one column."""

    table: pd.DataFrame
    df: float
    object: Fit | BreuschGodfreyTest
    saved: bool = False

    @property
    def method(self) -> str:
        return f"{self.table.columns[2][0]} test of coefficients"

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    @property
    def coef(self) -> pd.Series:
        return self.table["Estimate"].rename(None)

    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        values, errors = self.table.to_numpy().T[:2]
        return interval_table(list(self.table.index), values, errors, self.df, level, parm)

    def printout(self) -> list[Part]:
        return ["", f"{self.method}:", "", *coefficient_table(self.table), ""]


def _own_inference(x: Any) -> tuple[pd.Series, np.ndarray, float]:
    """The estimates, their usual standard errors and the degrees of freedom."""
    if isinstance(x, BreuschGodfreyTest):
        return x.coefficients, np.sqrt(np.diag(x.vcov)), x.parameters.get("df2", math.inf)
    if not isinstance(x, Fit):
        raise PylmTypeError(f"coeftest() and coefci() take a fit from lm(), not {type(x).__name__}.")
    errors = np.outer(np.sqrt(x.residual_variance), x.solution.unscaled_errors).ravel()
    return pd.Series(x._estimates.values_or_na.T.ravel(), x._estimates.stacked_names), errors, x.df_residual


def coeftest(
    x: Any,
    vcov_: Any = None,
    df: float | None = None,
    *,
    vcov: Any = None,
    save: bool = False,
    **options: Any,
) -> CoefficientTests:
    """A t or z test of each coefficient.

    Parameters
    ----------
    x : fit, or the result of `bgtest`
    vcov_, vcov : matrix or function
        The covariance, under either name. A function is called with the fit and the other options.
        Coefficients that it does not cover are left out.
    df : number
        By default the residual degrees of freedom. Infinity gives z tests.
    save : bool
        Let `broom.glance` report on the whole fit.

    Examples
    --------
    >>> from pylm import data, lm, sandwich
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> coeftest(fit, sandwich.vcovHC, type="HC1")["Std. Error"].round(4).tolist()
    [5.6561, 0.4069]
    """
    values, errors, own_df = _own_inference(x)
    if vcov_ is not None and vcov is not None:
        raise PylmTypeError("vcov_ and vcov are two names for one argument. Give only one.")
    if df is not None and not isinstance(df, Real):
        raise PylmValueError(f"df must be a number, or math.inf for z tests, not {df!r}.")
    df, vcov = own_df if df is None else df, vcov if vcov_ is None else vcov_
    df, letter = (df, "t") if 0 < df < math.inf else (math.inf, "z")
    with np.errstate(all="ignore"):
        if vcov is not None or options:
            covariance = given_covariance(x, vcov, values, options)
            positions = positions_in(covariance, values)
            values, errors = values[positions >= 0], np.sqrt(np.diag(covariance))[positions[positions >= 0]]
        statistics = values.to_numpy() / errors
    numbers = np.where(values.isna(), NA, [values, errors, statistics, t_two_sided(statistics, df)])
    columns = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    return CoefficientTests(pd.DataFrame(numbers.T, values.index, columns), df, x, save)


def coefci(
    x: Any, parm: Any = None, level: float = 0.95, vcov_: Any = None, df: float | None = None, **options: Any
) -> pd.DataFrame:
    """The intervals that go with `coeftest`, for all coefficients or those that `parm` names or counts."""
    return coeftest(x, vcov_, df, **options).confint(parm, level)
