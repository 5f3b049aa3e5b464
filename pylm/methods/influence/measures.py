"""Leverage and leave-one-out diagnostics, from closed forms and one pass over the rows.

The formulas are those of Belsley, Kuh and Welsch (1980). Rows of zero weight are left out.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.estimates import Root
from pylm.core.model import (
    Model,
    least_squares_of,
    working_fit_of,
)
from pylm.core.working import LeastSquares
from pylm.errors import match_arg
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import EPSILON
from pylm.printing.objects import list_parts
from pylm.solver.blocks import Block


def _directions(root: Root, kept: np.ndarray, block: Block) -> np.ndarray:
    return root.matrix[kept] @ root.of_block(block)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(values), np.nan, values)


class Diagnostics:
    """Arrays over the rows in use, along the last axis. Those of residuals have a first for responses.

    Use it with NumPy's warnings off: a row of leverage 1 divides by zero, and gets NaN.
    """

    def __init__(self, fit: LeastSquares) -> None:
        self.fit = fit
        self.hat = hat = fit.leverages()
        self.residuals = np.where(hat == 1, 0, fit.weighted_residuals)

    @cached_property
    def deleted_residuals(self) -> np.ndarray:
        """The error in predicting each row from the others, and 0 at leverage 1."""
        return self.residuals / np.where(self.hat == 1, 1, 1 - self.hat)

    @cached_property
    def sigma(self) -> np.ndarray:
        """The residual standard error without each row."""
        rss, df = self.fit.rss[:, None], self.fit.df_residual - 1
        remaining = rss - self.residuals * self.deleted_residuals
        return np.sqrt(np.where(remaining > 8 * EPSILON * rss, remaining, 0) / (df if df > 0 else np.nan))

    @property
    def standardised(self) -> np.ndarray:
        return _finite(self.residuals / np.sqrt(self.fit.dispersion[:, None] * (1 - self.hat)))

    @property
    def studentised(self) -> np.ndarray:
        return _finite(self.residuals / (self.sigma * np.sqrt(1 - self.hat)))

    @property
    def cooks_distance(self) -> np.ndarray:
        return _finite(np.square(self.standardised) * self.hat / ((1 - self.hat) * self.fit.rank))

    @property
    def dffits(self) -> np.ndarray:
        return _finite(self.studentised * np.sqrt(self.hat / (1 - self.hat)))

    @property
    def covratio(self) -> np.ndarray:
        df = self.fit.df_residual
        return 1 / ((1 - self.hat) * ((df - 1 + np.square(self.studentised)) / df) ** self.fit.rank)

    def dfbeta(self, scaled: bool = False) -> np.ndarray:
        """(kept coefficients, responses, rows). `scaled` divides by the standard errors without the row."""
        fit = self.fit
        pull = self.deleted_residuals / self.sigma if scaled else self.deleted_residuals
        if fit.weights is not None:
            pull = pull * np.sqrt(fit.weights)
        directions = fit.data.per_row(partial(_directions, fit.root, fit.kept), fit.rank)
        if scaled:
            directions /= fit.root.lengths[fit.kept, None]
        return directions[:, None] * pull


def _by_row(model: Model, function: str, measure: str) -> RVector:
    fit = least_squares_of(model, function)
    with np.errstate(all="ignore"):
        return fit.data.by_response(getattr(Diagnostics(fit), measure), weighted_only=True)


def _by_coefficient(fit: LeastSquares, changes: np.ndarray) -> Any:
    names = fit.kept_names
    tables = [fit.data.labelled(own, names, weighted_only=True, fill=0) for own in changes.swapaxes(0, 1)]
    if fit.data.response_names is None:
        return tables[0]
    axes = [names, fit.data.response_names, tables[0].index.to_flat_index()]
    index = pd.MultiIndex.from_product(axes, names=["coefficient", "response", "row"])
    return pd.Series(np.array(tables).transpose(2, 0, 1).ravel(), index)


def hatvalues(model: Model) -> RVector:
    """The leverage of each row."""
    fit = working_fit_of(model, "hatvalues")
    return fit.data.labelled(fit.leverages(), weighted_only=True, fill=0)


def rstandard(model: Model, type: Literal["sd.1", "predictive"] = "sd.1") -> RVector:
    """Residuals scaled to unit variance or, with `type="predictive"`, leave-one-out prediction errors."""
    if match_arg("type", type, ("sd.1", "predictive")) == "sd.1":
        return _by_row(model, "rstandard", "standardised")
    found = Diagnostics(fit := least_squares_of(model, "rstandard"))
    values = np.where(found.hat == 1, np.nan, found.deleted_residuals)
    return fit.data.by_response(values, weighted_only=True)


def rstudent(model: Model) -> RVector:
    """Residuals scaled by the residual standard error of the fit without their own row."""
    return _by_row(model, "rstudent", "studentised")


def cooks_distance(model: Model) -> RVector:
    """How far all the coefficients move when each row is left out."""
    return _by_row(model, "cooks_distance", "cooks_distance")


def dffits(model: Model) -> RVector:
    """How far each row's fitted value moves when it is left out, in standard errors."""
    return _by_row(model, "dffits", "dffits")


def covratio(model: Model) -> RVector:
    """The determinant of the coefficients' covariance without each row, over that with all rows."""
    return _by_row(model, "covratio", "covratio")


def dfbeta(model: Model) -> RMatrix:
    """Each coefficient, less its value without each row. Several responses give a three-level Series."""
    fit = least_squares_of(model, "dfbeta")
    return _by_coefficient(fit, Diagnostics(fit).dfbeta())


def dfbetas(model: Model) -> RMatrix:
    """`dfbeta` in standard errors."""
    fit = least_squares_of(model, "dfbetas")
    with np.errstate(all="ignore"):
        return _by_coefficient(fit, Diagnostics(fit).dfbeta(scaled=True))


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Printable):
    """R's `lm.influence`. `sigma` is the residual standard error without each row."""

    hat: RVector
    coefficients: RMatrix | None
    sigma: RVector
    wt_res: RVector

    def printout(self) -> list[Part]:
        return list_parts({name.replace("_", "."): value for name, value in vars(self).items()})


def lm_influence(model: Model, do_coef: bool = True) -> Influence:
    """The quantities behind the diagnostics: `hat`, `coefficients`, `sigma` and `wt_res`."""
    found = Diagnostics(fit := least_squares_of(model, "lm_influence"))
    overall = np.sqrt(fit.dispersion)
    return Influence(
        fit.data.labelled(found.hat, weighted_only=True, fill=0),
        _by_coefficient(fit, found.dfbeta()) if do_coef else None,
        fit.data.by_response(found.sigma, weighted_only=True, fill=overall),
        fit.data.by_response(found.residuals, weighted_only=True),
    )
