"""R's `summary` of a glm."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pylm.core.distributions import t_two_sided
from pylm.core.model import estimates_of, working_fit_of
from pylm.errors import PylmValueError
from pylm.methods.coefficients import labelled_covariance
from pylm.printing.labelled import RMatrix, RVector, r_matrix
from pylm.printing.layout import Part, Printable, number_vector
from pylm.printing.numbers import NA, format_number, format_numbers, zapsmall
from pylm.printing.objects import lower_triangle, row_names, symbolic_triangle
from pylm.printing.tables import coefficient_table

if TYPE_CHECKING:
    from pylm.models.glm.model import GeneralizedLinearModel

_MOST_DF_WITH_RESIDUALS_LISTED = 5


def checked_dispersion(dispersion: float) -> float:
    if isinstance(dispersion, bool) or not (
        isinstance(dispersion, int | float) and 0 < dispersion < math.inf
    ):
        raise PylmValueError(f"dispersion must be a number above 0, not {dispersion!r}.")
    return float(dispersion)


@dataclass(frozen=True)
class Style:
    correlation: bool
    symbolic_cor: bool
    digits: int
    signif_stars: bool
    show_residuals: bool


class GlmSummary(Printable):
    """The fields of R's `summary.glm`, with `.` as `_`.

    Attributes
    ----------
    coefficients : DataFrame
        Estimates, standard errors, z or t values and p-values of the coefficients that are not aliased.
    dispersion, deviance, null_deviance, aic : float
    df_residual, df_null, iter : int
    df : tuple
        The rank, the residual degrees of freedom and the number of coefficients.
    call, terms, family, contrasts, deviance_resid, aliased, cov_unscaled, cov_scaled, correlation, na_action
        As in R.
    """

    def __init__(
        self, fit: "GeneralizedLinearModel", dispersion: float | None, style: Style, ending: list[Part]
    ) -> None:
        self.fit, self._style, self._ending = fit, style, ending
        for name in vars(fit).keys() & {"theta", "SE_theta", "twologlik"}:
            setattr(self, name, getattr(fit, name))
        self._estimates = estimates = estimates_of(fit, "summary")
        self.family, self.terms, self.iter, self.aic = fit.family, fit.terms, fit.iter, fit.aic
        self.deviance, self.null_deviance = fit.deviance, fit.null_deviance
        self.df_residual, self.df_null = estimates.df_residual, fit.df_null
        self.df = estimates.rank, self.df_residual, len(estimates.kept)
        self.dispersion = (
            float(estimates.scale[0, 0]) if dispersion is None else checked_dispersion(dispersion)
        )
        df = estimates.df if dispersion is None else math.inf
        letter = "z" if df == math.inf else "t"
        self._columns = ("Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)")
        self._table = table = np.empty((4, self.df[2]))
        with np.errstate(all="ignore"):
            table[0], table[1] = estimates.values[:, 0], estimates.root.lengths * math.sqrt(self.dispersion)
            table[2] = table[0] / table[1]
            table[3] = t_two_sided(table[2], df)

    @cached_property
    def coefficients(self) -> RMatrix:
        return r_matrix(self._table.T[self._estimates.kept], self._estimates.kept_names, self._columns)

    @property
    def coef(self) -> RMatrix:
        return self.coefficients

    @property
    def call(self) -> str:
        return self.fit.call

    @property
    def contrasts(self) -> dict[str, str | np.ndarray]:
        return self.fit.contrasts

    @property
    def na_action(self) -> pd.Index | None:
        return self.fit.na_action

    @property
    def deviance_resid(self) -> RVector:
        return self._estimates.data.labelled(working_fit_of(self.fit, "summary").deviance_residuals)

    @property
    def aliased(self) -> RVector:
        return RVector(~self._estimates.kept, self._estimates.data.column_names)

    def _covariance(self, dispersion: float, complete: bool) -> RMatrix:
        estimates = self._estimates
        values = dispersion * estimates.root.squared()
        return labelled_covariance(values, estimates.data.column_names, estimates.kept, complete)

    @property
    def cov_unscaled(self) -> RMatrix:
        return self._covariance(1, complete=False)

    @property
    def cov_scaled(self) -> RMatrix:
        return self.vcov(complete=False)

    def vcov(self, complete: bool = True) -> RMatrix:
        return self._covariance(self.dispersion, complete)

    @property
    def correlation(self) -> RMatrix:
        errors = self._estimates.root.lengths[self._estimates.kept]
        return self.cov_unscaled / np.outer(errors, errors)

    def _residual_parts(self) -> list[Part]:
        if not self._style.show_residuals:
            return []
        residuals, digits = self.deviance_resid, self._style.digits
        names, values = row_names(residuals.index), residuals.to_numpy()
        if self.df_residual > _MOST_DF_WITH_RESIDUALS_LISTED:
            names, values = ["Min", "1Q", "Median", "3Q", "Max"], np.nanquantile(values, np.arange(5) / 4)
        return ["Deviance Residuals: ", number_vector(names, zapsmall(values, digits + 1), digits, gap=2), ""]

    def _coefficient_parts(self) -> list[Part]:
        (rank, _, n_columns), estimates = self.df, self._estimates
        if not n_columns:
            return ["No Coefficients"]
        note = f" ({n_columns - rank} not defined because of singularities)" if rank < n_columns else ""
        values = np.where(estimates.kept, self._table, NA)
        table = pd.DataFrame(values.T, estimates.data.column_names, self._columns)
        return [
            f"Coefficients:{note}",
            *coefficient_table(table, self._style.digits, self._style.signif_stars),
        ]

    def _closing_lines(self) -> list[str]:
        digits, note = self._style.digits, self._estimates.data.omitted_note
        null, residual = format_numbers([self.null_deviance, self.deviance], max(5, digits + 1))
        dispersion = format_number(self.dispersion)
        df_null, df_residual = format_numbers([self.df_null, self.df_residual], fixed=True)
        return [
            f"(Dispersion parameter for {self.family.family} family taken to be {dispersion})",
            "",
            f"    Null deviance: {null}  on {df_null}  degrees of freedom",
            f"Residual deviance: {residual}  on {df_residual}  degrees of freedom",
            *([f"  ({note})"] if note else []),
            f"AIC: {format_number(self.aic, max(4, digits + 1))}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
        ]

    def _correlation_parts(self) -> list[Part]:
        if not self._style.correlation or self.df[0] < 2:
            return []
        names, values = self._estimates.kept_names, self.correlation.to_numpy()
        heading = "\nCorrelation of Coefficients:"
        if self._style.symbolic_cor:
            return [heading, *symbolic_triangle(names, values)]
        return [heading, lower_triangle(names, values, self._style.digits)]

    def printout(self) -> list[Part]:
        return [
            *("", "Call:", *self._estimates.data.call_lines, ""),
            *self._residual_parts(),
            *(*self._coefficient_parts(), ""),
            *self._closing_lines(),
            *self._correlation_parts(),
            "",
            *self._ending,
        ]
