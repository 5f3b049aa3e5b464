"""Marginal means or their differences, and the inferences that can be drawn from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pylm.emmeans.adjustments import METHODS, STEPWISE, Family, description
from pylm.emmeans.functions import LinearFunctions
from pylm.emmeans.summaries import EmmSummary, groups_of
from pylm.emmeans.transformations import Transformation
from pylm.errors import PylmTypeError, PylmValueError, check_level, listed, match_arg, warn
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA, format_number

_TYPES = ("link", "response", "lp", "linear.predictor", "mu", "unlink")
_SIDES: dict[Any, int] = {
    **dict.fromkeys((-1, "-", "<", "left"), -1),
    **dict.fromkeys((1, "+", ">", "right"), 1),
    **dict.fromkeys((0, 2, "!=", "=", "two-sided", "both"), 0),
}


def names_in(given: Any, parameter: str) -> tuple[str, ...]:
    """One name, several or none, without repeats."""
    names = (
        () if given is None else [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    )
    if not all(isinstance(name, str) for name in names):
        raise PylmTypeError(f"{parameter} must be a predictor's name or a list of names, not {given!r}.")
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class SummaryOptions:
    """What a summary shows. Results hold their own defaults."""

    infer: tuple[bool, bool] = (True, False)
    level: float = 0.95
    adjust: str = "none"
    by: tuple[str, ...] = ()
    type: str = "link"
    null: Any = 0.0
    side: int = 0

    def changed(self, given: Mapping[str, Any], labels: list[str]) -> "SummaryOptions":
        """A copy with a user's arguments checked and put in. None keeps a default, but ends grouping."""
        known = [option.name for option in fields(self)]
        for name in given.keys() - set(known):
            raise PylmTypeError(f"The argument '{name}' is not supported. The options are {listed(known)}.")
        new = {name: value for name, value in given.items() if value is not None or name == "by"}
        if "infer" in new:
            flags = np.ravel(new["infer"])
            if flags.dtype != bool or len(flags) not in (1, 2):
                raise PylmValueError("infer must be True, False, or a pair of them for intervals and tests.")
            new["infer"] = bool(flags[0]), bool(flags[-1])
        if "level" in new:
            check_level(new["level"])
        if "adjust" in new:
            adjust = new["adjust"]
            lowered = adjust.lower() if isinstance(adjust, str) and adjust not in METHODS else adjust
            new["adjust"] = match_arg("adjust", lowered, METHODS)
        if "by" in new:
            new["by"] = names_in(new["by"], "by")
            for name in set(new["by"]) - set(labels):
                raise PylmValueError(f"by has '{name}', and the results have only {listed(labels)}.")
        if "type" in new:
            is_response = match_arg("type", new["type"], _TYPES) in ("response", "mu", "unlink")
            new["type"] = "response" if is_response else "link"
        if "side" in new:
            if not isinstance(new["side"], str | int) or new["side"] not in _SIDES:
                raise PylmValueError(f'side must be "=", "<" or ">", not {new["side"]!r}.')
            new["side"] = _SIDES[new["side"]]
        return replace(self, **new)


@dataclass(frozen=True, eq=False, repr=False)
class EmmGrid(Printable):
    """Marginal means, or differences of them. It prints as its summary, whose numbers are in `table`.

    `grid` says what each row is. For differences, `ratio_grid` words them as ratios, and
    `paired_by` names the groups within which they are all the pairs.
    """

    grid: pd.DataFrame
    functions: LinearFunctions
    transformation: Transformation
    averaged: tuple[str, ...]
    options: SummaryOptions = field(default_factory=SummaryOptions)
    estimate_name: str = "emmean"
    ratio_grid: pd.DataFrame | None = None
    paired_by: frozenset[str] | None = None
    is_ragged: bool = False  # whether nesting leaves some combinations of levels out

    def with_options(self, **options: Any) -> "EmmGrid":
        """A copy with other defaults for its summary."""
        return replace(self, options=self.options.changed(options, list(self.grid)))

    @cached_property
    def _default_summary(self) -> EmmSummary:
        return _Inference(self).summary()

    @property
    def table(self) -> pd.DataFrame:
        return self._default_summary.table.copy()

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]

    def printout(self) -> list[Part]:
        return self._default_summary.printout()

    def summary(
        self, infer: Any = None, level: float | None = None, adjust: str | None = None, **options: Any
    ) -> EmmSummary:
        """The estimates, with intervals, tests or both.

        Parameters
        ----------
        infer : bool or (bool, bool)
            Whether to show intervals, and whether to show tests.
        level : float
        adjust : {"tukey", "scheffe", "sidak", "bonferroni", "holm", "hochberg", "hommel", "BH", "BY", "none"}
            Each `by` group is one family. A method that does not apply gives way to Sidak's, and
            intervals take Bonferroni's in place of a stepwise one.
        by : str, list or None
        type : {"link", "response"}
        null : float or array
            What the estimates are tested against, on the model's scale.
        side : {"=", "<", ">"}
        """
        return _Inference(self.with_options(infer=infer, level=level, adjust=adjust, **options)).summary()

    def confint(self, level: float = 0.95, **options: Any) -> EmmSummary:
        """The summary with intervals only."""
        return self.summary((True, False), level, **options)

    def test(self, null: Any = None, **options: Any) -> EmmSummary:
        """The summary with tests only."""
        return self.summary((False, True), null=null, **options)


class _Inference:
    """Works out one summary."""

    def __init__(self, result: EmmGrid) -> None:
        self._result, self._options, self._scale = result, result.options, result.transformation
        self._estimates, self._errors = result.functions.estimates, result.functions.errors
        self._is_difference = result.ratio_grid is not None
        can_undo = self._scale.gives_ratios if self._is_difference else self._scale.name is not None
        self._undoes = self._options.type == "response" and can_undo
        self._groups = groups_of(result.grid, self._options.by)
        self._method = self._fitting_method()
        self._families = list(map(self._family, self._groups))

    def _fitting_method(self) -> str:
        method = self._options.adjust
        if max(map(len, self._groups)) == 1 or not any(self._options.infer):
            return "none"
        if method == "tukey" and self._result.paired_by != set(self._options.by):
            fault = "is only appropriate for one set of pairwise comparisons"
        elif method in ("tukey", "scheffe") and self._options.side:
            fault = "is not appropriate for one-sided inferences"
        else:
            return method
        warn(f'adjust = "{method}" was changed to "sidak" because "{method}" {fault}')
        return "sidak"

    def _family(self, rows: np.ndarray) -> Family:
        functions = self._result.functions
        # A difference that is 0 by the model's form is no member.
        count = int(
            ((self._errors[rows] > 0) | (self._errors[rows] == 0) & (self._estimates[rows] != 0)).sum()
        )
        rank = functions.rank(rows[functions.estimable[rows]]) if self._method == "scheffe" else 1
        return Family(count, max(1, rank), functions.fit.df_residual, self._options.side)

    def _shown(self, values: np.ndarray) -> np.ndarray:
        return self._scale.undone(values)[0] if self._undoes else values

    def _adjustment_note(self, subject: str, method: str, members: str) -> list[str]:
        return (
            []
            if method == "none"
            else [f"{subject} adjustment: {description(method, self._families, members)}"]
        )

    def _intervals(self) -> tuple[dict[str, np.ndarray], list[str]]:
        method = "bonferroni" if self._method in STEPWISE else self._method
        level, side, reach = self._options.level, self._options.side, self._errors.copy()
        critical = {family: family.critical_value(method, level) for family in set(self._families)}
        for rows, family in zip(self._groups, self._families, strict=True):
            reach[rows] *= critical[family]
        lower = self._shown(self._estimates - (np.inf if side < 0 else reach))
        upper = self._shown(self._estimates + (np.inf if side > 0 else reach))
        falls = lower > upper
        notes = [f"Confidence level used: {format_number(level, 15)}"]
        notes += self._adjustment_note("Conf-level", method, "estimates")
        notes += [f"Intervals are back-transformed from the {self._scale.name} scale"] * self._undoes
        return {"lower.CL": np.where(falls, upper, lower), "upper.CL": np.where(falls, lower, upper)}, notes

    def _nulls(self) -> np.ndarray:
        given, nulls = np.ravel(self._options.null), np.empty(len(self._estimates))
        for rows in self._groups:
            if (
                given.dtype.kind not in "fiu"
                or len(given) not in (1, len(rows))
                or not np.isfinite(given).all()
            ):
                raise PylmValueError(
                    f"null must be one number, or one for each of a group's {len(rows)} rows."
                )
            nulls[rows] = given
        return nulls

    def _tests(self) -> tuple[dict[str, np.ndarray], list[str]]:
        nulls, side = self._nulls(), self._options.side
        t, p_values = (self._estimates - nulls) / self._errors, np.full(len(nulls), NA)
        for rows, family in zip(self._groups, self._families, strict=True):
            members = rows[~np.isnan(t[rows])]
            p_values[members] = family.p_values(self._method, t[members])
        columns = {"null": self._shown(nulls)} if self._shown(nulls).any() else {}
        notes = self._adjustment_note("P value", self._method, "tests")
        notes += [f"P values are {'left' if side < 0 else 'right'}-tailed"] * abs(side)
        notes += [f"Tests are performed on the {self._scale.name} scale"] * self._undoes
        return columns | {"t.ratio": t, "p.value": p_values}, notes

    def _opening_notes(self) -> Iterator[str]:
        result, label = self._result, self._scale.label
        if result.averaged:
            extent = "some or all of " if result.is_ragged and result.paired_by else ""
            yield f"Results are averaged over {extent}the levels of: {', '.join(result.averaged)}"
        if self._options.type == "response" and not self._undoes:
            label = self._scale.name or label
        if label is None or self._undoes:
            return
        if self._is_difference and not (self._scale.is_labelled_log and self._options.type == "link"):
            yield (
                f"Note: contrasts are still on the {label.replace('asin(sqrt(mu))', 'asin.sqrt')} scale. "
                "Consider using\n      regrid() if you want contrasts of back-transformed estimates."
            )
        elif self._options.type == "link":
            yield f"Results are given on the {label} (not the response) scale."
        else:
            yield f'Unknown transformation "{label}": no transformation done'

    def summary(self) -> EmmSummary:
        result, notes = self._result, list(self._opening_notes())
        grid, name, errors = result.grid, result.estimate_name, self._errors
        estimable = result.functions.estimable
        if self._undoes and result.ratio_grid is not None:
            grid, name = result.ratio_grid, "ratio"
        elif (
            self._options.type == "response"
            and not self._is_difference
            and (self._scale.label or self._undoes)
        ):
            name = "response"
        with np.errstate(all="ignore"):
            if self._undoes:
                errors = errors * np.abs(self._scale.undone(self._estimates)[1])
            columns: dict[str, Any] = {
                name: self._shown(self._estimates),
                "SE": errors,
                "df": result.functions.fit.df_residual,
            }
            for is_wanted, part in zip(self._options.infer, (self._intervals, self._tests), strict=True):
                if is_wanted:
                    more_columns, more_notes = part()
                    columns, notes = columns | more_columns, notes + more_notes
        numbers = {
            key: values if key == "null" else np.where(estimable, values, NA)
            for key, values in columns.items()
        }
        table = pd.concat([grid, pd.DataFrame(numbers)], axis=1)
        return EmmSummary(table, grid.shape[1], self._options.by, tuple(notes))


class EmmList(Printable, Mapping[str, Any]):
    """R's `emm_list`: `emmeans` and `contrasts`, by name or as attributes."""

    def __init__(self, emmeans: Any, contrasts: Any) -> None:
        self.emmeans, self.contrasts = emmeans, contrasts

    def __getitem__(self, key: str) -> Any:
        return {"emmeans": self.emmeans, "contrasts": self.contrasts}[key]

    def __iter__(self) -> Iterator[str]:
        return iter(("emmeans", "contrasts"))

    def __len__(self) -> int:
        return 2

    def printout(self) -> list[Part]:
        return [part for name, member in self.items() for part in (f"${name}", *member.printout(), "")]

    def summary(self, *arguments: Any, **options: Any) -> "EmmList":
        return EmmList(*(member.summary(*arguments, **options) for member in self.values()))

    def confint(self, *arguments: Any, **options: Any) -> "EmmList":
        return EmmList(*(member.confint(*arguments, **options) for member in self.values()))

    def test(self, *arguments: Any, **options: Any) -> "EmmList":
        return EmmList(*(member.test(*arguments, **options) for member in self.values()))
