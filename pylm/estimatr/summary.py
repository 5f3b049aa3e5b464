"""R's `summary` of a fit from `lm_robust`."""

import math
from typing import TYPE_CHECKING

from pylm.core.distributions import f_upper
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import format_c, format_pvalue
from pylm.printing.objects import value_parts

if TYPE_CHECKING:
    from pylm.estimatr.model import RobustModel

COLUMNS = ("Estimate", "Std. Error", "t value", "Pr(>|t|)", "CI Lower", "CI Upper", "DF")


class RobustSummary(Printable):
    """The fields of R's summary, with `.` as `_`.

    Attributes
    ----------
    coefficients : DataFrame
        Estimates, standard errors, t values, p-values, confidence limits and degrees of freedom.
    call, k, rank, nobs, df_residual, res_var, weighted, se_type, r_squared, adj_r_squared, fstatistic
        Those of the fit.
    """

    def __init__(self, fit: "RobustModel", table: RMatrix, call_lines: list[str], digits: int) -> None:
        self.fit, self._call_lines, self._digits = fit, call_lines, digits
        self.coefficients = self.coef = table
        self.call, self.se_type, self.weighted = fit.call, fit.se_type, fit.weighted
        self.k, self.rank, self.nobs, self.df_residual = fit.k, fit.rank, fit.nobs, fit.df_residual
        self.res_var, self.r_squared, self.adj_r_squared = fit.res_var, fit.r_squared, fit.adj_r_squared

    @property
    def fstatistic(self) -> RVector | None:
        return self.fit.fstatistic

    def _closing_lines(self) -> list[str]:
        digits = self._digits
        plain, adjusted = format_c(self.r_squared, digits), format_c(self.adj_r_squared, digits)
        line = f"Multiple R-squared:  {plain} ,\tAdjusted R-squared:  {adjusted}"
        if self.fstatistic is None:
            return [line]
        value, numerator, denominator = self.fstatistic
        shown, p_value = "NA".rjust(digits + 1), "NA"
        if not math.isnan(value):
            shown = format_c(value, digits)
            p_value = format_pvalue(float(f_upper(value, numerator, denominator)), digits)
        return [
            f"{line} ",
            f"F-statistic: {shown} on {numerator:.0f} and {denominator:.0f} DF,  p-value: {p_value}",
        ]

    def printout(self) -> list[Part]:
        lacking = f" ({self.k - self.rank} not defined because the design matrix is rank deficient)"
        return [
            *("", "Call:", *self._call_lines, ""),
            f"{'Weighted, ' * self.weighted}Standard error type:  {self.se_type} ",
            "",
            f"Coefficients:{lacking * (self.rank < self.k)}",
            *value_parts(self.coefficients, self._digits),
            "",
            *self._closing_lines(),
        ]
