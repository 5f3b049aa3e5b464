"""Tukey's honest significant differences, with Kramer's allowance for unequal errors."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.model import Model, least_squares_of
from pylm.core.results import NamedResults
from pylm.core.studentised_range import ptukey_upper, qtukey
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, check_level
from pylm.methods.dummy_coefficients import crossed_names
from pylm.models.aov.adjusted import AdjustedCells
from pylm.models.aov.choice import chosen_terms, factor_terms, warn_unlike_r
from pylm.plots.intervals import plot_intervals
from pylm.printing.labelled import RMatrix
from pylm.printing.layout import Part
from pylm.printing.numbers import NA, format_number, round_half_even
from pylm.printing.objects import list_parts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_MEANS = 2_000


class TukeyIntervals(NamedResults[RMatrix]):
    """For each term a table with the columns diff, lwr, upr and "p adj", and a row for each pair."""

    def __init__(self, tables: dict[str, RMatrix], conf_level: float, ordered: bool, orig_call: str) -> None:
        super().__init__(tables.items())
        self.conf_level, self.ordered, self.orig_call = conf_level, ordered, orig_call

    def plot(self, *, ax: Any = None) -> "Figure":
        """A panel for each term, with an interval for each pair of its levels."""
        return plot_intervals(self, self.conf_level, ax)

    def printout(self) -> list[Part]:
        shown = {
            term: own.assign(**{"p adj": round_half_even(own["p adj"], 7)}) for term, own in self.items()
        }
        return [
            "  Tukey multiple comparisons of means",
            f"    {format_number(100 * self.conf_level)}% family-wise confidence level",
            *["    factor levels have been ordered"] * self.ordered,
            f"\nFit: {self.orig_call}\n",
            *list_parts(shown),
        ]


def _pairs(cells: AdjustedCells, fit: LeastSquares, ordered: bool, level: float) -> tuple[RMatrix, bool]:
    """The table, and whether it is R's, which takes its errors from the counts of rows alone."""
    n_means = math.prod(cells.shape)
    if n_means > _MOST_MEANS:
        raise PylmValueError(
            f"'{cells.label}' has {n_means:,} means, and TukeyHSD() compares at most {_MOST_MEANS:,}. "
            "Name other terms in which."
        )
    differences, variances = cells.differences()
    weights = fit.data.weights_or_ones[fit.data.is_counted]
    by_counts = np.add.outer(1 / cells.counts, 1 / cells.counts) * (1 - np.eye(len(cells.counts)))
    is_as_in_r = not np.ptp(weights) and np.allclose(variances * weights[0], by_counts, 1e-9, 0)

    means = cells.table(cells.rows @ cells.estimates.values[:, 0]).ravel(order="F")
    order = np.argsort(means, kind="stable") if ordered else np.arange(n_means)
    earlier, later = (order[side] for side in np.triu_indices(n_means, 1))
    found = np.full((2, n_means, n_means), NA)
    found[:, cells.present[:, None], cells.present] = differences, variances
    differences, variances = found[:, later, earlier]
    with np.errstate(all="ignore"):
        errors = np.sqrt(fit.dispersion[0] * variances / 2)
        p_values = ptukey_upper(np.abs(differences) / errors, n_means, fit.df_residual)
        margins = qtukey(level, n_means, fit.df_residual) * errors
        values = np.column_stack([differences, differences - margins, differences + margins, p_values])
    values[np.isnan(differences)] = NA
    names = crossed_names(list(cells.levels.values()))
    rows = [f"{names[second]}-{names[first]}" for first, second in zip(earlier, later, strict=True)]
    return RMatrix(values, rows, ["diff", "lwr", "upr", "p adj"]), bool(is_as_in_r)


def TukeyHSD(
    x: Model, which: str | Sequence[str] | None = None, ordered: bool = False, conf_level: float = 0.95
) -> TukeyIntervals:
    """Simultaneous confidence intervals for all differences between the means of a factor's levels.

    They are least-squares differences, adjusted for the terms before the factor, and their errors respect
    weights. A difference that the data cannot determine is NaN.

    Parameters
    ----------
    x : fit
        From `aov` or `lm`.
    which : str or list of str
        The terms to compare. By default, all that have only factors.
    ordered : bool
        Sort the levels by their means, so that every difference is positive.
    conf_level : float
        The confidence level for each term's family of intervals.

    Examples
    --------
    >>> from pylm import data, lm
    >>> TukeyHSD(lm("weight ~ group", data("PlantGrowth")))["group"]["p adj"].round(3).to_dict()
    {'trt1-ctrl': 0.391, 'trt2-ctrl': 0.198, 'trt2-trt1': 0.012}
    """
    fit = least_squares_of(x, "TukeyHSD", one_response=True)
    check_level(conf_level, "conf_level")
    terms = factor_terms(fit.data, chosen_terms(fit, which, "which"))
    if not terms:
        fault = "There are no factors in the fitted model" if which is None else "which names no factors"
        raise PylmValueError(f"{fault}. To compare the groups that a number stands for, fit factor(name).")
    tables, unlike_r = {}, []
    for term in terms:
        cells = AdjustedCells(x, term, "TukeyHSD")
        tables[cells.label], is_as_in_r = _pairs(cells, fit, ordered, conf_level)
        unlike_r += [cells.label] * (not is_as_in_r)
    warn_unlike_r(unlike_r)
    return TukeyIntervals(tables, conf_level, bool(ordered), x.call)
