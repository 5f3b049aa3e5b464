"""The Bonferroni test of each row as an outlier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.alignment import by_label
from pylm.core.deviance import deviances_or_none
from pylm.core.distributions import t_two_sided
from pylm.core.model import Model, working_fit_of
from pylm.errors import PylmValueError
from pylm.methods.influence.measures import rstudent
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA, format_number, signif
from pylm.printing.objects import frame_grid

_NO_ROWS = "[1] rstudent           unadjusted p-value Bonferroni p      \n<0 rows> (or 0-length row.names)"


@dataclass(frozen=True, eq=False, repr=False)
class OutlierTest(Printable):
    """The rows reported. If `signif` is False none passed the cutoff, and this is the most extreme."""

    rstudent: pd.Series
    p: pd.Series
    bonf_p: pd.Series
    signif: bool
    cutoff: float

    @property
    def table(self) -> pd.DataFrame:
        bonferroni = np.where(self.bonf_p > 1, NA, self.bonf_p)
        return pd.DataFrame(
            {"rstudent": self.rstudent, "unadjusted p-value": self.p, "Bonferroni p": bonferroni}
        )

    def printout(self) -> list[Part]:
        table = self.table
        table.iloc[:, 1:] = signif(table.iloc[:, 1:], 5)
        if self.signif:
            return [frame_grid(table)]
        note = f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}"
        return [note, "Largest |rstudent|:", frame_grid(table) if len(table) else _NO_ROWS]


def outlierTest(
    model: Model, cutoff: float = 0.05, n_max: float = 10, order: bool = True, labels: Any = None
) -> OutlierTest:
    """Test each row's studentised residual, with p-values multiplied by the number of rows.

    The tests are t tests, and normal ones for a `glm`.

    Parameters
    ----------
    cutoff : float
        Report the rows whose Bonferroni p-value is at most this. One above 1 is shown as NA.
    n_max : int
        The most rows to report. With `cutoff`, `math.inf` reports all.
    order : bool
        Put the most extreme first.
    labels : array
        A name for each value of `rstudent(model)`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> list(outlierTest(lm("mpg ~ wt + hp", data("mtcars"))).table.index)
    ['Toyota Corolla']
    """
    fit = working_fit_of(model, "outlierTest", one_response=True)
    if not (cutoff >= 0 and n_max >= 1):
        raise PylmValueError("cutoff must be 0 or more, and n_max 1 or more.")
    residuals = rstudent(model)
    if labels is not None:
        labels = by_label(labels, fit.data, residuals.index)
        if len(labels) != len(residuals):
            raise PylmValueError(f"labels must have a name for each of the {len(residuals):,} residuals.")
        residuals.index = pd.Index(labels)
    residuals = residuals.dropna()
    sizes = np.abs(residuals.to_numpy())
    p_values = t_two_sided(sizes, np.inf if deviances_or_none(model) else fit.df_residual - 1)
    adjusted = len(sizes) * p_values
    rows = np.flatnonzero(adjusted <= cutoff)
    found = bool(rows.size)
    if sizes.size and not found:
        rows = sizes.argmax(keepdims=True)
    elif order:
        rows = rows[np.argsort(-sizes[rows], kind="stable")]
    rows = rows[: int(min(n_max, len(rows)))]
    chosen = residuals.iloc[rows]
    p, bonf_p = (pd.Series(values[rows], chosen.index) for values in (p_values, adjusted))
    return OutlierTest(chosen, p, bonf_p, found, cutoff)
