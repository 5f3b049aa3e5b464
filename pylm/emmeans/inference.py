"""Work out one summary: the estimates on the scale asked for, their intervals and tests, and the notes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pylm.emmeans.adjustments import STEPWISE, Multiplicity, description
from pylm.emmeans.functions import LinearFunctions
from pylm.emmeans.largest_t import MOST_STATISTICS, LargestT
from pylm.emmeans.options import SummaryOptions, in_order_of
from pylm.emmeans.scales import Scale
from pylm.emmeans.summaries import ASYMPTOTIC_NAMES, EmmSummary, groups_of
from pylm.errors import PylmValueError, warn
from pylm.printing.numbers import NA, format_number

_Columns = tuple[dict[str, np.ndarray], list[str]]


@dataclass(frozen=True, eq=False)
class Estimands:
    """Marginal means, or contrasts of them.

    Attributes
    ----------
    grid, ratio_grid : DataFrame
        What each row is. The second words contrasts as ratios, if they can be.
    averaged : tuple of str
        The predictors that were averaged over.
    is_ragged : bool
        Whether nesting leaves some combinations of levels out.
    term : str
        For contrasts, what was contrasted.
    contrasted_by : set of str
        For contrasts, the groups that they were made within.
    """

    grid: pd.DataFrame
    functions: LinearFunctions
    scale: Scale
    averaged: tuple[str, ...]
    options: SummaryOptions = field(default_factory=SummaryOptions)
    heading: str = "emmean"
    is_ragged: bool = False
    notes: tuple[str, ...] = ()
    ratio_grid: pd.DataFrame | None = None
    term: str | None = None
    contrasted_by: frozenset[str] = frozenset()
    are_all_pairs: bool = False


class Inference:
    def __init__(self, result: Estimands) -> None:
        self._result, self._options, functions = result, result.options, result.functions
        self._scale = result.scale.for_type(result.options.type)
        self._undoes = self._scale.can_be_undone
        self._estimates, self._errors = functions.estimates, functions.errors
        self._df = functions.df if self._options.df is None else np.full(len(result.grid), self._options.df)
        self._groups = groups_of(result.grid, self._options.by)
        self._method = self._fitting_method()
        self._families = list(map(self._family, self._groups))

    def _fitting_method(self) -> str:
        method, result = self._options.adjust, self._result
        if max(map(len, self._groups)) == 1 or not any(self._options.infer):
            return "none"
        if method == "tukey" and not (result.are_all_pairs and result.contrasted_by == set(self._options.by)):
            fault = "is only appropriate for one set of pairwise comparisons"
        elif method in ("tukey", "scheffe", "dunnettx") and self._options.side:
            fault = "is not appropriate for one-sided inferences"
        else:
            return method
        warn(f'adjust = "{method}" was changed to "sidak" because "{method}" {fault}')
        return "sidak"

    def _family(self, rows: np.ndarray) -> Multiplicity:
        functions, errors, side = self._result.functions, self._errors[rows], self._options.side
        # A difference that is 0 by the model's form is no member.
        count = int(((errors > 0) | (errors == 0) & (self._estimates[rows] != 0)).sum())
        if self._method == "scheffe":
            return Multiplicity(count, side, max(1, functions.rank(rows[functions.estimable[rows]])))
        if self._method != "mvt" or (errors > 0).sum() < 2:
            return Multiplicity(count, side)
        if count > MOST_STATISTICS:
            raise PylmValueError(
                f'adjust="mvt" takes families of up to {MOST_STATISTICS} estimates, and this has {count:,}. '
                'Use adjust="sidak".'
            )
        return Multiplicity(
            count, side, largest=LargestT(functions.correlations(rows[errors > 0]), bool(side))
        )

    def _adjustment_note(self, subject: str, method: str, members: str) -> list[str]:
        return [f"{subject} adjustment: {description(method, self._families, members)}"] * (method != "none")

    def _intervals(self) -> _Columns:
        method = "bonferroni" if self._method in STEPWISE else self._method
        level, reach = self._options.level, np.full(len(self._df), NA)
        critical: dict[tuple[Multiplicity, float], float] = {}
        for rows, family in zip(self._groups, self._families, strict=True):
            for df in np.unique(self._df[rows]).tolist():
                if (family, df) not in critical:
                    critical[family, df] = family.critical_value(method, level, df)
                reach[rows[self._df[rows] == df]] = critical[family, df]
        lower, upper = self._scale.limits(self._estimates, reach * self._errors, self._options.side)
        notes = [f"Confidence level used: {format_number(level, 15)}"]
        notes += self._adjustment_note("Conf-level", method, "estimates")
        notes += [f"Intervals are back-transformed from the {self._scale.name} scale"] * self._undoes
        return {"lower.CL": lower, "upper.CL": upper}, notes

    def _tests(self) -> _Columns:
        nulls, side = nulls_of(self._result, self._groups), self._options.side
        t, p_values = (self._estimates - nulls) / self._errors, np.full(len(nulls), NA)
        for rows, family in zip(self._groups, self._families, strict=True):
            members = rows[~np.isnan(t[rows])]
            p_values[members] = family.p_values(self._method, t[members], self._df[members])
        shown = self._scale.undone(nulls)[0]
        notes = self._adjustment_note("P value", self._method, "tests")
        notes += [f"P values are {'left' if side < 0 else 'right'}-tailed"] * abs(side)
        notes += [f"Tests are performed on the {self._scale.name} scale"] * self._undoes
        return ({"null": shown} if shown.any() else {}) | {"t.ratio": t, "p.value": p_values}, notes

    def summary(self) -> EmmSummary:
        result, estimable = self._result, self._result.functions.estimable
        extent = "some or all of " if result.is_ragged and result.contrasted_by else ""
        averaged = f"Results are averaged over {extent}the levels of: {', '.join(result.averaged)}"
        notes = [*[averaged] * bool(result.averaged), *result.notes]
        notes += ["Degrees-of-freedom method: user-specified"] * (self._options.df is not None)
        notes += self._scale.notes(self._options.type)
        with np.errstate(all="ignore"):
            values, slopes = self._scale.undone(self._estimates)
            heading = self._scale.heading if self._undoes else result.heading
            columns = {heading: values, "SE": self._errors * np.abs(slopes), "df": self._df}
            for is_wanted, part in zip(self._options.infer, (self._intervals, self._tests), strict=True):
                if is_wanted:
                    more_columns, more_notes = part()
                    columns, notes = columns | more_columns, notes + more_notes
        renamed = ASYMPTOTIC_NAMES if np.isinf(self._df).all() else {}
        numbers = {
            renamed.get(key, key): values if key == "null" else np.where(estimable, values, NA)
            for key, values in columns.items()
        }
        grid = result.ratio_grid if self._undoes and result.ratio_grid is not None else result.grid
        table = pd.concat([grid, pd.DataFrame(numbers)], axis=1)
        return EmmSummary(table, grid.shape[1], self._options.by, tuple(notes), self._method, result.term)


def nulls_of(result: Estimands, groups: list[np.ndarray]) -> np.ndarray:
    """What each row is tested against."""
    null, nulls = result.options.null, np.empty(len(result.grid))
    levels = result.grid.drop(columns=list(result.options.by))
    for rows in groups:
        given = np.ravel(
            null if isinstance(null, int | float) else in_order_of(levels.iloc[rows], null, "null")
        )
        if given.dtype.kind not in "fiu" or len(given) not in (1, len(rows)) or not np.isfinite(given).all():
            raise PylmValueError(f"null must be one number, or one for each of a group's {len(rows)} rows.")
        nulls[rows] = given
    return nulls
