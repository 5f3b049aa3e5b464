"""R's `influence.measures`: the diagnostics side by side, with the unusual rows marked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from pylm.core.fit import Fit
from pylm.core.fit_argument import takes_fit
from pylm.errors import PylmValueError
from pylm.methods.extractors import variable_names
from pylm.methods.influence.measures import Diagnostics
from pylm.printing.layout import Grid, Part, Printable
from pylm.printing.names import abbreviated, syntactic_names
from pylm.printing.numbers import NA, format_numbers, round_half_even
from pylm.printing.objects import row_names
from pylm.rlang.deparse import deparse_lines

_MOST_CELLS_PRINTED = 99_999  # R's max.print


def _heading(title: str, call: list[str]) -> list[Part]:
    return [title, f"\t {' '.join(call)} :"]


@dataclass(frozen=True, eq=False, repr=False)
class InfluentialRows(Printable):
    """The rows of `influence_measures` that pass a cut-off. `table` holds their measures."""

    table: pd.DataFrame
    is_inf: pd.DataFrame
    call: list[str]

    def printout(self) -> list[Part]:
        heading = _heading("Potentially influential observations of", self.call)
        if self.table.empty:
            return [*heading, "NONE"]
        numbers = np.reshape(format_numbers(round_half_even(self.table, 2), 2), self.table.shape)
        cells = np.char.add(numbers, np.where(self.is_inf, "_*", ""))
        return [
            *heading,
            "",
            Grid(row_names(self.table.index), list(self.table), cells.T.tolist(), right=False),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class InfluenceMeasures(Printable):
    """`infmat` (also `table`) holds the measures, and `is_inf` marks those that pass R's cut-offs."""

    infmat: pd.DataFrame
    is_inf: pd.DataFrame
    call: list[str]

    @property
    def table(self) -> pd.DataFrame:
        return self.infmat

    def summary(self) -> InfluentialRows:
        marked = self.is_inf.any(axis=1).to_numpy()
        return InfluentialRows(self.infmat[marked], self.is_inf[marked], self.call)

    def printout(self) -> list[Part]:
        n_shown = _MOST_CELLS_PRINTED // (self.infmat.shape[1] + 1)
        shown, n_left = self.infmat.iloc[:n_shown], len(self.infmat) - n_shown
        columns = [format_numbers(column, 3) for column in shown.to_numpy().T]
        marks = np.where(self.is_inf.iloc[:n_shown].any(axis=1), "*", " ").tolist()
        grid = Grid(row_names(shown.index), [*syntactic_names(shown.columns), "inf"], [*columns, marks])
        rest = [f" [ omitted {n_left} rows; all are in .infmat ]"] if n_left > 0 else []
        return [*_heading("Influence measures of", self.call), "", grid, *rest]


@takes_fit
def influence_measures(fit: Fit) -> InfluenceMeasures:
    """`dfbetas`, `dffits`, `covratio`, `cooks_distance` and `hatvalues` in one table."""
    fit.require_one_response("influence_measures()")
    n, k = fit.tally.n_weighted_rows, fit.rank
    if n <= k:
        raise PylmValueError(
            f"influence_measures() needs more rows than coefficients, and there are {n} for {k}."
        )
    with np.errstate(all="ignore"):
        found = Diagnostics(fit)
        others = [found.dffits, found.covratio, found.cooks_distance, found.hat[None]]
        measures = np.concatenate([found.dfbeta(scaled=True)[:, 0], *others])
    names = ["1_" if name == "(Intercept)" else name for name in variable_names(fit)]
    columns = [*(f"dfb.{name}" for name in abbreviated(names)), "dffit", "cov.r", "cook.d", "hat"]
    table = fit.labelled(measures, columns, weighted_only=True, fill=np.array([0] * k + [NA, 1, NA, 0]))
    centres = np.array([0] * k + [0, 1, 0, 0])
    limits = [1] * k + [
        3 * np.sqrt(k / (n - k)),
        3 * k / (n - k),
        scipy.special.fdtri(k, n - k, 0.5),
        3 * k / n,
    ]
    return InfluenceMeasures(table, (table - centres).abs() > limits, deparse_lines(fit.specification.call))
