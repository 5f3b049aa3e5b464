"""Leverage and leave-one-out diagnostics, from closed forms and one pass over the rows.

The formulas are those of Belsley, Kuh and Welsch (1980), and for a glm the one-step approximations of
Williams (1987), from its deviance and Pearson residuals. Rows of zero weight are left out.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.deviance import FamilyFit
from pylm.core.estimates import Root
from pylm.core.model import Model, working_fit_of
from pylm.core.working import WorkingFit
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

    def __init__(self, fit: WorkingFit) -> None:
        self.fit = fit
        self.hat = hat = fit.leverages()
        self.residuals = np.where(hat == 1, 0, fit.deviance_residuals)

    @cached_property
    def pearson(self) -> np.ndarray:
        is_glm = isinstance(self.fit, FamilyFit)
        return np.where(self.hat == 1, 0, self.fit.pearson_residuals) if is_glm else self.residuals

    @cached_property
    def deleted_residuals(self) -> np.ndarray:
        """The error in predicting each row from the others, and 0 at leverage 1."""
        return self.residuals / np.where(self.hat == 1, 1, 1 - self.hat)

    @cached_property
    def sigma(self) -> np.ndarray:
        """The residual standard error without each row."""
        rss, df = np.square(self.residuals).sum(axis=1, keepdims=True), self.fit.df_residual - 1
        remaining = rss - self.residuals * self.deleted_residuals
        return np.sqrt(np.where(remaining > 8 * EPSILON * rss, remaining, 0) / (df if df > 0 else np.nan))

    def _standardised(self, residuals: np.ndarray) -> np.ndarray:
        return _finite(residuals / np.sqrt(self.fit.dispersion[:, None] * (1 - self.hat)))

    @property
    def standardised(self) -> np.ndarray:
        return self._standardised(self.residuals)

    @property
    def standardised_pearson(self) -> np.ndarray:
        return self._standardised(self.pearson)

    @property
    def _externally_scaled(self) -> np.ndarray:
        return _finite(self.residuals / (self.sigma * np.sqrt(1 - self.hat)))

    @property
    def studentised(self) -> np.ndarray:
        if not isinstance(self.fit, FamilyFit):
            return self._externally_scaled
        squares = np.square(self.residuals) + self.hat * np.square(self.pearson) / (1 - self.hat)
        values = np.copysign(np.sqrt(squares), self.residuals)
        return _finite(values if self.fit.family.family in ("binomial", "poisson") else values / self.sigma)

    @property
    def cooks_distance(self) -> np.ndarray:
        return _finite(np.square(self.standardised_pearson) * self.hat / ((1 - self.hat) * self.fit.rank))

    @property
    def dffits(self) -> np.ndarray:
        return _finite(self._externally_scaled * np.sqrt(self.hat / (1 - self.hat)))

    @property
    def covratio(self) -> np.ndarray:
        df = self.fit.df_residual
        return 1 / ((1 - self.hat) * ((df - 1 + np.square(self._externally_scaled)) / df) ** self.fit.rank)

    def dfbeta(self, scaled: bool = False) -> np.ndarray:
        """(kept coefficients, responses, rows). `scaled` divides by the standard errors without the row."""
        fit = self.fit
        pull = self.deleted_residuals / self.sigma if scaled else self.deleted_residuals
        if fit.weights is not None:
            pull = pull * np.sqrt(fit.weights)
        if isinstance(fit, FamilyFit):  # R leaves this out, and so has the wrong sign for a falling link
            pull = np.copysign(pull, fit.residuals)
        directions = fit.data.per_row(partial(_directions, fit.root, fit.kept), fit.rank)
        if scaled:
            directions /= fit.root.lengths[fit.kept, None]
        return directions[:, None] * pull


def _by_row(model: Model, function: str, measure: str) -> RVector:
    fit = working_fit_of(model, function)
    with np.errstate(all="ignore"):
        return fit.data.by_response(getattr(Diagnostics(fit), measure), weighted_only=True)


def _by_coefficient(fit: WorkingFit, changes: np.ndarray) -> Any:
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


def rstandard(
    model: Model, type: Literal["sd.1", "predictive", "deviance", "pearson"] | None = None
) -> RVector:
    """Residuals scaled to unit variance.

    For `lm`, "predictive" gives leave-one-out prediction errors instead. For `glm`, they are "deviance"
    residuals, or else "pearson" ones.
    """
    fit = working_fit_of(model, "rstandard")
    kinds = ("deviance", "pearson") if isinstance(fit, FamilyFit) else ("sd.1", "predictive")
    kind = match_arg("type", kinds[0] if type is None else type, kinds)
    if kind != "predictive":
        return _by_row(model, "rstandard", "standardised_pearson" if kind == "pearson" else "standardised")
    found = Diagnostics(fit)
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
    fit = working_fit_of(model, "dfbeta")
    return _by_coefficient(fit, Diagnostics(fit).dfbeta())


def dfbetas(model: Model) -> RMatrix:
    """`dfbeta` in standard errors."""
    fit = working_fit_of(model, "dfbetas")
    with np.errstate(all="ignore"):
        return _by_coefficient(fit, Diagnostics(fit).dfbeta(scaled=True))


@dataclass(frozen=True, eq=False, repr=False)
class _LeftOut(Printable):
    hat: RVector
    coefficients: RMatrix | None
    sigma: RVector

    def printout(self) -> list[Part]:
        return list_parts({name.replace("_", "."): value for name, value in vars(self).items()})


@dataclass(frozen=True, eq=False, repr=False)
class Influence(_LeftOut):
    """R's `lm.influence`. `sigma` is the residual standard error without each row."""

    wt_res: RVector


def lm_influence(model: Model, do_coef: bool = True) -> Influence:
    """The quantities behind the diagnostics: `hat`, `coefficients`, `sigma` and `wt_res`."""
    found = Diagnostics(fit := working_fit_of(model, "lm_influence"))
    overall = np.sqrt(np.square(found.residuals).sum(axis=1) / (fit.df_residual or np.nan))
    return Influence(
        fit.data.labelled(found.hat, weighted_only=True, fill=0),
        _by_coefficient(fit, found.dfbeta()) if do_coef else None,
        fit.data.by_response(found.sigma, weighted_only=True, fill=overall),
        fit.data.by_response(found.residuals, weighted_only=True),
    )


@dataclass(frozen=True, eq=False, repr=False)
class GlmInfluence(_LeftOut):
    """R's `influence` of a glm, with its deviance and Pearson residuals."""

    dev_res: RVector
    pear_res: RVector


def influence(model: Model, do_coef: bool = True) -> Influence | GlmInfluence:
    """`lm_influence`, but for a glm with `dev_res` and `pear_res` in place of `wt_res`."""
    found, fit = lm_influence(model, do_coef), working_fit_of(model, "influence")
    if not isinstance(fit, FamilyFit):
        return found
    pearson = fit.data.labelled(fit.pearson_residuals, weighted_only=True)
    return GlmInfluence(found.hat, found.coefficients, found.sigma, found.wt_res, pearson)
