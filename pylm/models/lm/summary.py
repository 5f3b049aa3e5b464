"""R's `summary` of a fit."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from pylm.core.distributions import f_upper
from pylm.core.model import Model, least_squares_of
from pylm.core.results import NamedResults, check_digits
from pylm.core.working import LeastSquares
from pylm.errors import warn
from pylm.formulas.terms import Formula
from pylm.models.summary import MOST_DF_WITH_RESIDUALS_LISTED, QUARTILES, RegressionSummary, SummaryStyle
from pylm.printing.labelled import RMatrix, RVector
from pylm.printing.layout import Part, number_vector
from pylm.printing.numbers import format_c, format_number, format_pvalue, signif, zapsmall
from pylm.printing.objects import row_names
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.syntax import Call, Name


class Summary(RegressionSummary):
    """The fields of R's `summary.lm`, with `.` as `_`, and `rss`.

    Attributes
    ----------
    coefficients : DataFrame
        Estimates, standard errors, t values and p-values of the coefficients that are not aliased.
    sigma, rss, r_squared, adj_r_squared : float
    df : tuple
        The rank, the residual degrees of freedom and the number of coefficients.
    fstatistic : Series or None
        `value`, `numdf` and `dendf`.
    call, terms, residuals, weights, aliased, cov_unscaled, correlation, na_action
        As in R. The residuals are weighted.
    """

    _fit: LeastSquares

    def __init__(
        self, model: Model, style: SummaryStyle, response: int = 0, response_name: str | None = None
    ) -> None:
        fit = least_squares_of(model, "summary")
        data, variance = fit.data, float(fit.dispersion[response])
        super().__init__(model, style, variance, fit.df_residual, response)
        self._response, self._response_name = response, response_name
        self.rss, self.sigma = float(fit.rss[response]), math.sqrt(variance)
        self.symbolic_cor = style.symbolic_cor
        if variance < 1e-30 * fit.explained_squares(False)[response] / data.n_counted or variance == 0:
            warn("essentially perfect fit: summary may be unreliable")

        intercept = data.terms.intercept
        self.r_squared = self.adj_r_squared = 0.0
        self._f_value: float | None = None
        if fit.rank > intercept:
            with np.errstate(all="ignore"):
                explained = fit.explained_squares(intercept)[response]
                total = explained + self.rss
                self.r_squared = float(explained / total)
                self.adj_r_squared = float(1 - variance / total * (data.n_counted - intercept))
                self._f_value = float(explained / (fit.rank - intercept) / variance)
        if not data.in_memory:
            _ = self._residual_parts  # now, so that printing never waits for the data or fails with it

    @property
    def fstatistic(self) -> RVector | None:
        if self._f_value is None:
            return None
        values = [self._f_value, self._fit.rank - self._data.terms.intercept, self._fit.df_residual]
        return RVector(values, ["value", "numdf", "dendf"], dtype=float)

    @property
    def _call(self) -> Call:
        call = self._data.call
        if self._response_name is not None:
            formula = Formula(Name(self._response_name), call.terms.formula.right)
            call = replace(call, formula=formula)
        return call.call

    @property
    def call(self) -> str:
        return deparse(self._call)

    @property
    def residuals(self) -> RVector:
        return self._data.labelled(self._fit.weighted_residuals[self._response], padded=False)

    @property
    def weights(self) -> RVector | None:
        return None if self._data.weights is None else self._data.labelled(self._data.weights, padded=False)

    @property
    def correlation(self) -> RMatrix:
        return super().correlation.mul(1 if self.sigma > 0 else np.nan)

    @cached_property
    def _residual_parts(self) -> list[Part]:
        fit, digits = self._fit, self._style.digits
        lightest, heaviest = fit.data.weight_range
        heading = "Weighted Residuals:" if heaviest > lightest else "Residuals:"
        if fit.df_residual == 0:
            return [heading, f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!"]
        if fit.df_residual <= MOST_DF_WITH_RESIDUALS_LISTED:
            return [heading, number_vector(row_names(fit.data.labels), self.residuals, digits)]
        quartiles = zapsmall(fit.residual_quartiles(self._response), digits + 1)
        return [heading, number_vector(QUARTILES, quartiles, digits)]

    def _closing_lines(self) -> Iterator[str]:
        digits, df_residual = self._style.digits, self._fit.df_residual
        sigma = format_number(float(signif(self.sigma, digits)))
        yield f"Residual standard error: {sigma} on {df_residual} degrees of freedom"
        if self._fit.rank and (note := self._data.omitted_note):
            yield f"  ({note})"
        if self._style.rss:
            yield f"Residual sum of squares: {format_number(self.rss, digits + 3)}"
        if self._f_value is not None:
            plain, adjusted = format_c(self.r_squared, digits), format_c(self.adj_r_squared, digits)
            yield f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} "
            df_model = self._fit.rank - self._data.terms.intercept
            p_value = format_pvalue(float(f_upper(self._f_value, df_model, df_residual)), digits)
            on = f"on {format_number(df_model)} and {format_number(df_residual)} DF"
            yield f"F-statistic: {format_c(self._f_value, digits)} {on},  p-value: {p_value}"

    def printout(self) -> list[Part]:
        return [
            *("", "Call:", *deparse_lines(self._call), ""),
            *self._residual_parts,
            *("", *self._coefficient_parts(), ""),
            *self._closing_lines(),
            *self._correlation_parts(),
            "",
        ]


class Summaries(NamedResults[Summary]):
    """A summary for each response, by its name, by R's "Response name", or by position from 0."""

    def __getitem__(self, key: str | int) -> Summary:
        return super().__getitem__(key if isinstance(key, int) or key in self._named else f"Response {key}")

    @property
    def coef(self) -> dict[str, RMatrix]:
        return {key: summary.coefficients for key, summary in self.items()}

    def printout(self) -> list[Part]:
        return [part for key, summary in self._members for part in (f"{key} :", *summary.printout(), "")]


def summarise(
    model: Model,
    correlation: bool = False,
    symbolic_cor: bool = False,
    *,
    digits: int = 4,
    signif_stars: bool = True,
    rss: bool = False,
) -> Summary:
    """R's summary of the fit. Several responses give one for each, by name or position.

    Parameters
    ----------
    correlation, symbolic_cor : bool
        Print the correlations of the coefficients, as numbers or as symbols.
    digits : int
    signif_stars : bool
    rss : bool
        Print the residual sum of squares as one extra line.
    """
    fit = least_squares_of(model, "summary_lm")
    style = SummaryStyle(correlation, symbolic_cor, check_digits(digits), signif_stars, rss)
    if fit.data.response_names is None:
        return Summary(model, style)
    names = enumerate(fit.data.response_labels)
    return cast(
        Summary, Summaries((f"Response {name}", Summary(model, style, at, name)) for at, name in names)
    )
