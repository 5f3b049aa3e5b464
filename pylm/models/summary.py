"""What the summaries of `lm` and `glm` share: the tests of the coefficients, and their covariance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pylm.core.model import Model, working_fit_of
from pylm.methods.coefficients import coefficient_headers, coefficient_tests, labelled_covariance
from pylm.printing.labelled import RMatrix, RVector, r_matrix
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.objects import lower_triangle, symbolic_triangle
from pylm.printing.tables import coefficient_table

MOST_DF_WITH_RESIDUALS_LISTED = 5
QUARTILES = ("Min", "1Q", "Median", "3Q", "Max")


@dataclass(frozen=True)
class SummaryStyle:
    correlation: bool
    symbolic_cor: bool
    digits: int
    signif_stars: bool
    rss: bool = False
    show_residuals: bool = False


class RegressionSummary(Printable):
    """The errors are for this `variance` of a row of weight 1, and the tests on `df` degrees of freedom."""

    def __init__(
        self, model: Model, style: SummaryStyle, variance: float, df: float, response: int = 0
    ) -> None:
        self._fit = fit = working_fit_of(model, "summary")
        self._data, self._style, self._variance = fit.data, style, variance
        self.fit, self.terms = model, model.terms
        self.df = fit.rank, fit.df_residual, len(fit.kept)
        errors = fit.root.lengths * math.sqrt(variance)
        self._table = coefficient_tests(fit.coefficients[:, response], errors, df)
        self._headers = coefficient_headers(df)

    @cached_property
    def coefficients(self) -> RMatrix:
        return r_matrix(self._table[self._fit.kept], self._fit.kept_names, self._headers)

    @property
    def coef(self) -> RMatrix:
        return self.coefficients

    @property
    def aliased(self) -> RVector:
        return RVector(~self._fit.kept, self._data.column_names)

    @property
    def na_action(self) -> pd.Index | None:
        return self._data.omitted_labels

    def _covariance(self, variance: float, complete: bool) -> RMatrix:
        values = variance * self._fit.root.squared()
        return labelled_covariance(values, self._data.column_names, self._fit.kept, complete)

    @property
    def cov_unscaled(self) -> RMatrix:
        return self._covariance(1, complete=False)

    def vcov(self, complete: bool = True) -> RMatrix:
        return self._covariance(self._variance, complete)

    @property
    def correlation(self) -> RMatrix:
        errors = self._fit.root.lengths[self._fit.kept]
        return self.cov_unscaled / np.outer(errors, errors)

    def _coefficient_parts(self) -> list[Part]:
        (rank, _, n_columns), style = self.df, self._style
        if not n_columns:
            return ["No Coefficients"]
        note = f" ({n_columns - rank} not defined because of singularities)" if rank < n_columns else ""
        values = np.where(self._fit.kept[:, None], self._table, NA)
        table = pd.DataFrame(values, self._data.column_names, self._headers)
        return [f"Coefficients:{note}", *coefficient_table(table, style.digits, style.signif_stars)]

    def _correlation_parts(self) -> list[Part]:
        if not self._style.correlation or self._fit.rank < 2:
            return []
        names, values = self._fit.kept_names, self.correlation.to_numpy()
        heading = "\nCorrelation of Coefficients:"
        if self._style.symbolic_cor:
            return [heading, *symbolic_triangle(names, values)]
        return [heading, lower_triangle(names, values, self._style.digits)]
