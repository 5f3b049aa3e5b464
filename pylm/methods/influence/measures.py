"""Leverage and leave-one-out diagnostics, from closed forms and one pass over the rows.

The formulas are those of Belsley, Kuh and Welsch (1980). Rows of zero weight are left out.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.fit import Fit
from pylm.core.fit_argument import takes_fit
from pylm.errors import match_arg
from pylm.methods.extractors import variable_names
from pylm.methods.predict.values import unscaled_variances
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import EPSILON
from pylm.printing.objects import list_parts
from pylm.solver.blocks import Block


def _directions(inverse: np.ndarray, kept: np.ndarray, block: Block) -> np.ndarray:
    return inverse[kept] @ block.combine(inverse.T)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(values), np.nan, values)


class Diagnostics:
    """Arrays over the rows in use, along the last axis. Those of residuals have a first for responses.

    Use it with NumPy's warnings off: a row of leverage 1 divides by zero, and gets NaN.
    """

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        solution = fit.solution
        hat = fit.problem.per_row(partial(unscaled_variances, solution.inverse), fit.rank)
        if fit.row_weights is not None:
            hat *= fit.row_weights
        # A row that has a coefficient to itself has leverage 1, whatever rounding made of it.
        cancellation = (np.linalg.norm(solution.factor, axis=0) @ np.abs(solution.inverse)).max(initial=1)
        hat[hat > 1 - min(1e-7, 64 * EPSILON * cancellation)] = 1
        self.hat = hat
        self.residuals = np.where(hat == 1, 0, fit.row_weighted_residuals)

    @cached_property
    def deleted_residuals(self) -> np.ndarray:
        """The error in predicting each row from the others, and 0 at leverage 1."""
        return self.residuals / np.where(self.hat == 1, 1, 1 - self.hat)

    @cached_property
    def sigma(self) -> np.ndarray:
        """The residual standard error without each row."""
        rss, df = self.fit.solution.rss[:, None], self.fit.df_residual - 1
        remaining = rss - self.residuals * self.deleted_residuals
        return np.sqrt(np.where(remaining > 8 * EPSILON * rss, remaining, 0) / (df if df > 0 else np.nan))

    @property
    def standardised(self) -> np.ndarray:
        return _finite(self.residuals / np.sqrt(self.fit.residual_variance[:, None] * (1 - self.hat)))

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
        fit, solution = self.fit, self.fit.solution
        pull = self.deleted_residuals / self.sigma if scaled else self.deleted_residuals
        if fit.row_weights is not None:
            pull = pull * np.sqrt(fit.row_weights)
        directions = fit.problem.per_row(partial(_directions, solution.inverse, solution.kept), fit.rank)
        if scaled:
            directions /= solution.unscaled_errors[solution.kept, None]
        return directions[:, None] * pull


def _by_row(fit: Fit, measure: str) -> Any:
    with np.errstate(all="ignore"):
        return fit.labelled(getattr(Diagnostics(fit), measure), fit.response_names, weighted_only=True)


def _by_coefficient(fit: Fit, changes: np.ndarray) -> Any:
    names = variable_names(fit)
    tables = [fit.labelled(own, names, weighted_only=True, fill=0) for own in changes.swapaxes(0, 1)]
    if fit.response_names is None:
        return tables[0]
    axes = [names, fit.response_names, tables[0].index.to_flat_index()]
    index = pd.MultiIndex.from_product(axes, names=["coefficient", "response", "row"])
    return pd.Series(np.array(tables).transpose(2, 0, 1).ravel(), index)


@takes_fit
def hatvalues(fit: Fit) -> pd.Series:
    """The leverage of each row."""
    return fit.labelled(Diagnostics(fit).hat, weighted_only=True, fill=0)


@takes_fit
def rstandard(fit: Fit, type: str = "sd.1") -> Any:
    """Residuals scaled to unit variance or, with `type="predictive"`, leave-one-out prediction errors."""
    if match_arg("type", type, ("sd.1", "predictive")) == "sd.1":
        return _by_row(fit, "standardised")
    found = Diagnostics(fit)
    values = np.where(found.hat == 1, np.nan, found.deleted_residuals)
    return fit.labelled(values, fit.response_names, weighted_only=True)


@takes_fit
def rstudent(fit: Fit) -> Any:
    """Residuals scaled by the residual standard error of the fit without their own row."""
    return _by_row(fit, "studentised")


@takes_fit
def cooks_distance(fit: Fit) -> Any:
    """How far all the coefficients move when each row is left out."""
    return _by_row(fit, "cooks_distance")


@takes_fit
def dffits(fit: Fit) -> Any:
    """How far each row's fitted value moves when it is left out, in standard errors."""
    return _by_row(fit, "dffits")


@takes_fit
def covratio(fit: Fit) -> Any:
    """The determinant of the coefficients' covariance without each row, over that with all rows."""
    return _by_row(fit, "covratio")


@takes_fit
def dfbeta(fit: Fit) -> Any:
    """Each coefficient, less its value without each row. Several responses give a three-level Series."""
    return _by_coefficient(fit, Diagnostics(fit).dfbeta())


@takes_fit
def dfbetas(fit: Fit) -> Any:
    """`dfbeta` in standard errors."""
    with np.errstate(all="ignore"):
        return _by_coefficient(fit, Diagnostics(fit).dfbeta(scaled=True))


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Printable):
    """R's `lm.influence`. `sigma` is the residual standard error without each row."""

    hat: pd.Series
    coefficients: Any
    sigma: Any
    wt_res: Any

    def printout(self) -> list[Part]:
        return list_parts({name.replace("_", "."): value for name, value in vars(self).items()})


@takes_fit
def lm_influence(fit: Fit, do_coef: bool = True) -> Influence:
    """The quantities behind the diagnostics: `hat`, `coefficients`, `sigma` and `wt_res`."""
    found, names = Diagnostics(fit), fit.response_names
    overall = np.sqrt(fit.residual_variance)
    return Influence(
        fit.labelled(found.hat, weighted_only=True, fill=0),
        _by_coefficient(fit, found.dfbeta()) if do_coef else None,
        fit.labelled(found.sigma, names, weighted_only=True, fill=overall),
        fit.labelled(found.residuals, names, weighted_only=True),
    )
