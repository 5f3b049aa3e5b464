"""Tests and intervals for each coefficient, under any covariance."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, estimates_of
from pylm.errors import PylmTypeError, PylmValueError
from pylm.lmtest.assumptions import BreuschGodfreyTest
from pylm.methods.coefficients import coefficient_headers, coefficient_tests, interval_table
from pylm.methods.wald import CovarianceLike, read_covariance
from pylm.printing.labelled import RMatrix, RVector, r_matrix
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.tables import coefficient_table


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientTests(Printable):
    """What `coeftest` gives. `table` holds the numbers, and `result["Std. Error"]` is one column."""

    table: RMatrix
    df: float | np.ndarray
    object: Model | BreuschGodfreyTest
    saved: bool = False

    @property
    def method(self) -> str:
        return f"{self.table.columns[2][0]} test of coefficients"

    def __getitem__(self, column: str) -> RVector:
        return self.table[column]

    @property
    def coef(self) -> RVector:
        return self.table["Estimate"].rename(None)

    def confint(self, parm: Any = None, level: float = 0.95) -> RMatrix:
        values, errors = self.table.to_numpy().T[:2]
        return interval_table(list(self.table.index), values, errors, self.df, level, parm)

    def printout(self) -> list[Part]:
        return ["", f"{self.method}:", "", *coefficient_table(self.table), ""]


def _own_df(x: Model | BreuschGodfreyTest, shown: np.ndarray) -> float | np.ndarray:
    if isinstance(x, BreuschGodfreyTest):
        return x.parameters.get("df2", math.inf)
    if deviances_or_none(x):
        return math.inf
    df = estimates_of(x, "coeftest").df_of()
    return df[shown] if isinstance(df, np.ndarray) else df or math.inf


def coeftest(
    x: Model | BreuschGodfreyTest,
    vcov_: CovarianceLike | None = None,
    df: float | None = None,
    *,
    vcov: CovarianceLike | None = None,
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
        Infinity gives z tests, the default for a glm. Other models have their own degrees of freedom.
    save : bool
        Let `broom.glance` report on the whole fit.

    Examples
    --------
    >>> from pylm import data, lm, sandwich
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> coeftest(fit, sandwich.vcovHC, type="HC1")["Std. Error"].round(4).tolist()
    [5.6561, 0.4069]
    """
    if vcov_ is not None and vcov is not None:
        raise PylmTypeError("vcov_ and vcov are two names for one argument. Give only one.")
    if df is not None and not isinstance(df, Real):
        raise PylmValueError(f"df must be a number, or math.inf for z tests, not {df!r}.")
    model, given = x.auxiliary if isinstance(x, BreuschGodfreyTest) else x, vcov if vcov_ is None else vcov_
    covariance = read_covariance(model, given, "coeftest", "vcov", options, partial=True)
    estimates = covariance.estimates
    names = np.array(estimates.stacked_names, object)
    shown = covariance.covered | (given is None and estimates.complete)
    if isinstance(x, BreuschGodfreyTest):
        names[estimates.kept], shown = x.coefficients.index, covariance.covered
    own_df = _own_df(x, shown) if df is None else df if df > 0 else math.inf
    values, errors = estimates.values_or_na.T.ravel()[shown], covariance.errors[shown]
    numbers = np.where(np.isnan(values)[:, None], NA, coefficient_tests(values, errors, own_df))
    return CoefficientTests(
        r_matrix(numbers, list(names[shown]), coefficient_headers(own_df)), own_df, x, save
    )


def coefci(
    x: Model | BreuschGodfreyTest,
    parm: Any = None,
    level: float = 0.95,
    vcov_: CovarianceLike | None = None,
    df: float | None = None,
    **options: Any,
) -> RMatrix:
    """The intervals that go with `coeftest`, for all coefficients or those that `parm` names or counts."""
    if not isinstance(x, BreuschGodfreyTest):
        estimates_of(x, "coefci")
    return coeftest(x, vcov_, df, **options).confint(parm, level)
