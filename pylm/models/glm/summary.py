"""R's `summary` of a glm."""

import math
from typing import TYPE_CHECKING

import numpy as np

from pylm.core.model import estimates_of
from pylm.errors import positive_number
from pylm.models.summary import MOST_DF_WITH_RESIDUALS_LISTED, QUARTILES, RegressionSummary, SummaryStyle
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, number_vector
from pylm.printing.numbers import format_number, format_numbers, zapsmall
from pylm.printing.objects import row_names

if TYPE_CHECKING:
    from pylm.models.glm.model import GeneralizedLinearModel


class GlmSummary(RegressionSummary):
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

    fit: "GeneralizedLinearModel"

    def __init__(self, fit: "GeneralizedLinearModel", dispersion: float | None, style: SummaryStyle) -> None:
        own = estimates_of(fit, "summary")
        self.dispersion, df = float(own.scale[0, 0]), own.df
        if dispersion is not None:
            self.dispersion, df = positive_number(dispersion, "dispersion", finite=True), math.inf
        super().__init__(fit, style, self.dispersion, df)
        self.family, self.iter, self.aic = fit.family, fit.iter, fit.aic
        self.deviance, self.null_deviance = fit.deviance, fit.null_deviance
        self.df_residual, self.df_null = own.df_residual, fit.df_null

    @property
    def call(self) -> str:
        return self.fit.call

    @property
    def contrasts(self) -> dict[str, str | np.ndarray]:
        return self.fit.contrasts

    @property
    def deviance_resid(self) -> RVector:
        return self._data.labelled(self._fit.deviance_residuals)

    @property
    def cov_scaled(self) -> RMatrix:
        return self.vcov(complete=False)

    def _residual_parts(self) -> list[Part]:
        if not self._style.show_residuals:
            return []
        residuals, digits = self.deviance_resid, self._style.digits
        names, values = row_names(residuals.index), residuals.to_numpy()
        if self.df_residual > MOST_DF_WITH_RESIDUALS_LISTED:
            names, values = list(QUARTILES), np.nanquantile(values, np.arange(5) / 4)
        return ["Deviance Residuals: ", number_vector(names, zapsmall(values, digits + 1), digits, gap=2), ""]

    def _closing_lines(self) -> list[str]:
        digits, note = self._style.digits, self._data.omitted_note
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

    def printout(self) -> list[Part]:
        return [
            *("", "Call:", *self._data.call_lines, ""),
            *self._residual_parts(),
            *(*self._coefficient_parts(), ""),
            *self._closing_lines(),
            *self._correlation_parts(),
            "",
        ]
