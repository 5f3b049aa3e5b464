"""R's `step`: take the best move until none improves."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from pylm.core.model import M
from pylm.core.results import AnovaTable
from pylm.errors import PylmTypeError, PylmValueError, match_arg
from pylm.formulas.terms import Terms
from pylm.methods.selection.refits import Standing, TermSearch
from pylm.methods.selection.scopes import Candidate, addable, bounds_of, droppable
from pylm.methods.selection.searches import Test, search_from
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA, format_number, round_half_even
from pylm.printing.objects import frame_grid
from pylm.rlang.deparse import deparse_lines

Direction = Literal["both", "backward", "forward"]


@dataclass(frozen=True, eq=False, repr=False)
class StepPath(Printable):
    """The steps that led to a model, which R keeps in `$anova`. Called, it is the fit's `anova` method."""

    table: pd.DataFrame
    _fit: Any
    heading: Sequence[str] = ()

    def __call__(self, *others: Any, **options: Any) -> AnovaTable:
        return self._fit.anova(*others, **options)

    def printout(self) -> list[Part]:
        return [*self.heading, frame_grid(self.table)]

    def on_fit(self) -> Any:
        """A copy of the fit, with this path as its `anova`."""
        chosen = copy(self._fit)
        chosen.anova = self
        return chosen


def _best_move(
    search: TermSearch, terms: Terms, leaving: list[Candidate], entering: list[Candidate], trace: bool
) -> tuple[str, Terms] | None:
    """The name of the move with the lowest criterion, and where it leads. None if staying is best."""
    tables = [search.changes(terms, leaving, adding=False)] if leaving else []
    idle = [found for table in tables for found, df in zip(leaving, table["Df"][1:], strict=True) if df == 0]
    if idle:  # a term that explains nothing of its own costs nothing to drop, so no table is needed
        return f"- {idle[-1].label}", terms.changed(dropped=idle[-1].key)
    tables += [search.changes(terms, entering, adding=True)] if entering else []
    if not tables:
        return None
    columns = {
        name: np.concatenate([staying[:1], *(table[name][1:] for table in tables)])
        for name, staying in tables[0].items()
    }
    names = ["<none>", *(f"- {own.label}" for own in leaving), *(f"+ {own.label}" for own in entering)]
    order = np.argsort(columns[search.criterion_name], kind="stable")
    order = order[columns["Df"][order] != 0]
    if trace:
        print(AnovaTable(pd.DataFrame(columns, names).iloc[order]))
    if (best := order[0]) == 0:
        return None
    term = [*leaving, *entering][best - 1]
    return names[best], term.moved(terms, adding=term in entering)


def _announce(title: str, terms: Terms, standing: Standing) -> None:
    value = format_number(float(round_half_even(np.array(standing.criterion), 2)))
    print(f"{title}:  AIC={value}", *deparse_lines(terms.formula.expr), "", sep="\n")


def walk(
    search: TermSearch, scope: Any, direction: Direction | None, trace: int, steps: int
) -> tuple[pd.DataFrame, Any]:
    """The table of the steps taken from the search's first model, and the fit that they end at."""
    way = match_arg("direction", direction or ("backward" if scope is None else "both"), get_args(Direction))
    if not (isinstance(trace, Real | np.bool_) and isinstance(steps, Real)):
        raise PylmTypeError("trace and steps must be numbers. trace=0 prints nothing.")
    lower, upper = bounds_of(search.first, scope)
    terms = search.first.terms
    names, path = [""], [search.standing(terms)]
    if not np.isfinite(path[0].criterion):
        is_undefined = np.isnan(path[0].criterion)
        cause = "is not defined for this model" if is_undefined else "is infinite, as for an exact fit"
        raise PylmValueError(
            f"AIC {cause}, so the search cannot proceed. Compare models with anova() or drop1()."
        )
    if trace > 0:
        _announce("Start", terms, path[0])
    while len(path) <= steps:
        leaving = [] if way == "forward" else droppable(terms, lower)
        entering = [] if way == "backward" else addable(terms, upper)
        if (move := _best_move(search, terms, leaving, entering, trace > 0)) is None:
            break
        before, after = path[-1], search.standing(move[1])
        names, path, terms = [*names, move[0]], [*path, after], move[1]
        if trace > 0:
            _announce("\nStep", terms, after)
        # A table holds the dispersion fixed, so the refit can disagree with it. R's search then ends there.
        if after.df_residual != before.df_residual and not after.criterion < before.criterion:
            break
    df, deviances, criteria = map(list, zip(*path, strict=True))
    columns = {"Step": names, "Df": [NA, *np.diff(df)], "Deviance": [NA, *np.abs(np.diff(deviances))]}
    columns |= {"Resid. Df": df, "Resid. Dev": deviances, search.criterion_name: criteria}
    return pd.DataFrame(columns, range(1, len(path) + 1)), search.fitted(terms)


def step(
    fit: M,
    scope: Any = None,
    scale: float = 0,
    direction: Direction | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: Test = "none",
    env: Mapping[str, Any] | None = None,
) -> M:
    """Choose a model by AIC, one term at a time, and return its fit. Its `.anova` lists the steps.

    Parameters
    ----------
    scope : formula, fit or dict
        The largest model, or {"lower": ..., "upper": ...}. By default, the terms of `fit`.
    direction : {"both", "backward", "forward"}
        By default "backward" without a scope, and "both" with one.
    trace : int
        0 prints nothing.
    steps : int
        The most steps to take.
    scale, k, test
        As for `drop1`.

    Examples
    --------
    >>> from pylm import data, formula, lm
    >>> formula(step(lm("mpg ~ .", data("mtcars")), trace=0))
    'mpg ~ wt + qsec + am'
    """
    search = search_from(fit, "step", scale, k, test, env)
    return StepPath(*walk(search, scope, direction, trace, steps)).on_fit()
