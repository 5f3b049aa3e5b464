"""R's `influence.measures`: the diagnostics side by side, with the unusual rows marked."""

from dataclasses import dataclass

import numpy as np
import scipy

from pylm.core.model import Model, working_fit_of
from pylm.errors import PylmValueError
from pylm.methods.influence.measures import Diagnostics
from pylm.printing.labelled import RMatrix
from pylm.printing.layout import Grid, Part, Printable, shown_positions
from pylm.printing.names import abbreviated, syntactic_names
from pylm.printing.numbers import NA, format_numbers, round_half_even
from pylm.printing.objects import row_names


def _heading(title: str, call: list[str]) -> list[Part]:
    return [title, f"\t {' '.join(call)} :"]


@dataclass(frozen=True, eq=False, repr=False)
class InfluentialRows(Printable):
    """The rows of `influence_measures` that pass a cut-off. `table` holds their measures."""

    table: RMatrix
    is_inf: RMatrix
    call: list[str]

    def printout(self) -> list[Part]:
        heading = _heading("Potentially influential observations of", self.call)
        if self.table.empty:
            return [*heading, "NONE"]
        numbers = np.reshape(format_numbers(round_half_even(self.table, 2), 2), self.table.shape)
        cells = np.char.add(numbers, np.where(self.is_inf, "_*", ""))
        grid = Grid(row_names(self.table.index), list(self.table), cells.T.tolist(), right=False)
        return [*heading, "", grid]


@dataclass(frozen=True, eq=False, repr=False)
class InfluenceMeasures(Printable):
    """`infmat` (also `table`) holds the measures, and `is_inf` marks those that pass R's cut-offs."""

    infmat: RMatrix
    is_inf: RMatrix
    call: list[str]

    @property
    def table(self) -> RMatrix:
        return self.infmat

    def summary(self) -> InfluentialRows:
        marked = self.is_inf.any(axis=1).to_numpy()
        return InfluentialRows(self.infmat[marked], self.is_inf[marked], self.call)

    def printout(self) -> list[Part]:
        n_rows, n_columns = self.infmat.shape
        rows = shown_positions(n_rows, n_columns + 1)
        shown = self.infmat.iloc[rows]
        columns = [format_numbers(column, 3) for column in shown.to_numpy().T]
        marks = np.where(self.is_inf.iloc[rows].any(axis=1), "*", " ").tolist()
        names = [*syntactic_names(shown.columns), "inf"]
        grid = Grid(row_names(shown.index), names, [*columns, marks], shape=(n_rows, n_columns + 1))
        return [*_heading("Influence measures of", self.call), "", grid]


def influence_measures(model: Model) -> InfluenceMeasures:
    """`dfbetas`, `dffits`, `covratio`, `cooks_distance` and `hatvalues` in one table."""
    fit = working_fit_of(model, "influence_measures", one_response=True)
    n, k = fit.data.n_counted, fit.rank
    if n <= k:
        raise PylmValueError(
            f"influence_measures() needs more rows than coefficients, and there are {n} for {k}."
        )
    with np.errstate(all="ignore"):
        found = Diagnostics(fit)
        others = [found.dffits, found.covratio, found.cooks_distance, found.hat[None]]
        measures = np.concatenate([found.dfbeta(scaled=True)[:, 0], *others])
    names = ["1_" if name == "(Intercept)" else name for name in fit.kept_names]
    columns = [*(f"dfb.{name}" for name in abbreviated(names)), "dffit", "cov.r", "cook.d", "hat"]
    table = fit.data.labelled(measures, columns, weighted_only=True, fill=np.array([0] * k + [NA, 1, NA, 0]))
    centres = np.array([0] * k + [0, 1, 0, 0])
    limits = [1] * k + [
        3 * np.sqrt(k / (n - k)),
        3 * k / (n - k),
        scipy.special.fdtri(k, n - k, 0.5),
        3 * k / n,
    ]
    return InfluenceMeasures(table, (table - centres).abs() > limits, fit.data.call_lines)
