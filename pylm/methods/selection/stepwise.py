"""Adding and dropping terms: R's `add1`, `drop1` and `step`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.distributions import chisq_upper, f_upper
from pylm.core.fit import Fit
from pylm.core.fit_argument import takes_fit
from pylm.core.results import AnovaTable
from pylm.errors import PylmValueError, did_you_mean, match_arg, warn
from pylm.formulas.terms import Terms
from pylm.methods.selection.scopes import (
    Candidate,
    addable,
    bounds_of,
    candidates_of,
    droppable,
    is_labels,
    named_terms,
    scope_terms,
)
from pylm.methods.selection.submodels import Change, Reduction, Submodel, selection_criterion
from pylm.models.lm.anova import anova
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA, format_number, round_half_even
from pylm.printing.objects import frame_grid
from pylm.rlang.deparse import deparse_lines
from pylm.sources.scope import Surroundings

F = TypeVar("F", bound=Fit)
_TESTS = ("none", "Chisq", "F")


@dataclass(frozen=True)
class _Scoring:
    scale: float
    k: float
    test: str

    def criterion(self, rss: Any, rank: Any, model: Submodel) -> Any:
        return selection_criterion(rss, rank, model.reduction.tally.n_rows, self.scale, self.k)

    def columns(self, model: Submodel, changes: Sequence[Change], adding: bool) -> dict[str, np.ndarray]:
        """The table for the model itself and then each change."""
        df, squares, rss = np.array([(NA, NA, model.rss), *changes]).T
        rank = model.rank + np.nan_to_num(df) * (1 if adding else -1)
        name = "Cp" if self.scale > 0 else "AIC"
        columns = {"Df": df, "Sum of Sq": squares, "RSS": rss, name: self.criterion(rss, rank, model)}
        tally, untestable = model.reduction.tally, ~(df > 0)
        larger_rss, larger_rank = (rss, rank) if adding else (model.rss, model.rank)
        with np.errstate(all="ignore"):
            if self.test == "F":
                df_residual = tally.n_weighted_rows - larger_rank
                ratios = squares / df / np.divide(larger_rss, df_residual)
                columns["F value"] = np.where(untestable, NA, ratios)
                columns["Pr(>F)"] = np.where(untestable, NA, f_upper(ratios, df, df_residual))
            elif self.test == "Chisq":
                statistics = (
                    squares / self.scale if self.scale > 0 else tally.n_rows * np.log1p(squares / larger_rss)
                )
                columns["Pr(>Chi)"] = np.where(untestable, NA, chisq_upper(statistics, df))
        return columns


class _Search:
    """Scores changes to a model, and goes back to the rows only for columns that it has not seen."""

    def __init__(self, fit: Fit, scoring: _Scoring, surroundings: Surroundings) -> None:
        self._fit, self._scoring, self.surroundings = fit, scoring, surroundings
        self.specification = fit.specification.with_arguments({}, "step")
        self._known = Reduction(fit)

    def _reduction(self, terms: Terms) -> Reduction:
        if self._known.covers(terms):
            return self._known
        found = Reduction(type(self._fit).of(self.specification.with_terms(terms), self.surroundings))
        if found.tally.n_rows == self._fit.tally.n_rows:
            self._known = found
        return found

    def model(self, terms: Terms) -> Submodel:
        """The model with these terms, which must use the same rows as the first."""
        is_first = terms is self._fit.terms
        tally = self._fit.tally
        if tally.n_omitted and not is_first:
            tally = ModelData.of(self.specification.with_terms(terms), self.surroundings).problem.tally
        reduction = self._reduction(terms)
        if not tally.n_rows == reduction.tally.n_rows == self._fit.tally.n_rows:
            raise PylmValueError(
                "The number of rows in use has changed, because some variables have missing values. "
                "Remove the incomplete rows first, for example with data.dropna()."
            )
        return Submodel(reduction, terms.term_sets)

    def drops(self, model: Submodel, candidates: Sequence[Candidate]) -> dict[str, np.ndarray]:
        return self._scoring.columns(model, [model.without(found.key) for found in candidates], adding=False)

    def additions(self, terms: Terms, candidates: Sequence[Candidate]) -> dict[str, np.ndarray]:
        reduction = self._reduction(terms.changed(added=[found.variables for found in candidates]))
        n_rows, n_before = reduction.tally.n_rows, self._fit.tally.n_rows
        if n_rows < n_before:
            warn(f"using the {n_rows}/{n_before} rows from a combined fit")
        model = Submodel(reduction, terms.term_sets)
        return self._scoring.columns(model, [model.with_term(found.key) for found in candidates], adding=True)


def _search(
    fit: Fit, function: str, scale: float, k: float, test: str, env: Mapping[str, Any] | None
) -> _Search:
    fit.require_one_response(f"{function}()")
    if not all(isinstance(setting, Real) and setting >= 0 for setting in (scale, k)):
        raise PylmValueError("scale and k must be numbers, 0 or more. For BIC, use k=math.log(nobs(fit)).")
    if fit.is_essentially_perfect:
        warn("attempting model selection on an essentially perfect fit is nonsense")
    return _Search(
        fit, _Scoring(scale, k, match_arg("test", test, _TESTS)), fit.specification.surroundings(env)
    )


def _single_term_table(
    title: str, fit: Fit, columns: dict[str, np.ndarray], candidates: Sequence[Candidate], scale: float
) -> AnovaTable:
    note = [f"\nscale:  {format_number(scale)} \n"] if scale > 0 else []
    heading = [f"Single term {title}", "\nModel:", *deparse_lines(fit.terms.formula.expr), *note]
    return AnovaTable(pd.DataFrame(columns, ["<none>", *(found.label for found in candidates)]), heading)


@takes_fit
def drop1(fit: Fit, scope: Any = None, scale: float = 0, *, test: str = "none", k: float = 2) -> AnovaTable:
    """The effect of dropping each term that no other contains, or each term of `scope`.

    Parameters
    ----------
    scope : formula or list of term labels
    scale : float
        A known error variance, which gives Mallows' Cp in place of AIC.
    test : {"none", "Chisq", "F"}
    k : float
        The penalty for each coefficient. `log(n)` gives BIC.
    """
    search = _search(fit, "drop1", scale, k, test, {})
    if scope is None:
        candidates = droppable(fit.terms)
    else:
        candidates = named_terms(fit, scope) if is_labels(scope) else candidates_of(scope_terms(fit, scope))
    for found in candidates:
        if found.key not in fit.terms.term_sets:
            hint = did_you_mean(found.label, fit.terms.term_labels)
            raise PylmValueError(f"scope has '{found.label}', which is not a term of the model.{hint}")
    return _single_term_table(
        "deletions", fit, search.drops(search.model(fit.terms), candidates), candidates, scale
    )


@takes_fit
def add1(
    fit: Fit,
    scope: Any,
    scale: float = 0,
    test: str = "none",
    *,
    k: float = 2,
    env: Mapping[str, Any] | None = None,
) -> AnovaTable:
    """The effect of adding each term of `scope` whose margins are present. See `drop1`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> list(add1(lm("mpg ~ wt", data("mtcars")), "~ . * hp + qsec").table.index)
    ['<none>', 'hp', 'qsec']
    """
    search = _search(fit, "add1", scale, k, test, env)
    candidates = (
        named_terms(fit, scope)
        if is_labels(scope)
        else addable(fit.terms, candidates_of(scope_terms(fit, scope)))
    )
    if not candidates:
        raise PylmValueError("scope has no term to add: the model has them all.")
    return _single_term_table("additions", fit, search.additions(fit.terms, candidates), candidates, scale)


@dataclass(frozen=True, eq=False, repr=False)
class StepPath(Printable):
    """The steps that led to a model, which R keeps in `$anova`. Called, it is the fit's `anova` method."""

    table: pd.DataFrame
    fit: Fit
    heading: Sequence[str] = ()

    def __call__(self, *others: Fit, **options: Any) -> AnovaTable:
        return anova(self.fit, *others, **options)

    def printout(self) -> list[Part]:
        return [*self.heading, frame_grid(self.table)]


def _best_change(
    search: _Search,
    terms: Terms,
    model: Submodel,
    drops: list[Candidate],
    additions: list[Candidate],
    trace: bool,
) -> tuple[str, Terms] | None:
    """The name of the best step and the terms after it, or None if no step is an improvement."""
    moves = [("-", found) for found in drops]
    columns = search.drops(model, drops)
    if (columns["Df"] == 0).any():  # a term that is wholly aliased goes without ceremony
        best = int(np.flatnonzero(columns["Df"] == 0)[-1])
    else:
        if additions:
            more = search.additions(terms, additions)
            columns = (
                {name: np.append(own, more[name][1:]) for name, own in columns.items()} if drops else more
            )
            moves += [("+", found) for found in additions]
        if not moves:
            return None
        useful = np.flatnonzero(columns["Df"] != 0)
        order = useful[np.argsort(list(columns.values())[3][useful], kind="stable")]
        if trace:
            names = np.array(["<none>", *(f"{sign} {found.label}" for sign, found in moves)])
            print(
                AnovaTable(
                    pd.DataFrame(np.transpose(list(columns.values()))[order], names[order], list(columns))
                )
            )
        best = int(order[0])
    if best == 0:
        return None
    sign, found = moves[best - 1]
    return f"{sign} {found.label}", terms.changed(dropped=found.key) if sign == "-" else terms.changed(
        [found.variables]
    )


def _path_table(path: list[tuple[str, int, float, float]]) -> pd.DataFrame:
    names, df_residual, rss, criteria = map(list, zip(*path, strict=True))
    columns = {"Step": names, "Df": [NA, *np.diff(df_residual)], "Deviance": [NA, *np.abs(np.diff(rss))]}
    return pd.DataFrame(
        columns | {"Resid. Df": df_residual, "Resid. Dev": rss, "AIC": criteria}, range(1, len(path) + 1)
    )


@takes_fit
def step(
    fit: F,
    scope: Any = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: str = "none",
    env: Mapping[str, Any] | None = None,
) -> F:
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
    direction = direction or ("backward" if scope is None else "both")
    direction = match_arg("direction", direction, ("both", "backward", "forward"))
    search = _search(fit, "step", scale, k, test, env)
    lower, upper = bounds_of(fit, scope)
    terms, name, path = fit.terms, "", list[tuple[str, int, float, float]]()
    while True:
        model, tally = search.model(terms), fit.tally
        df_residual = tally.n_weighted_rows - model.rank
        criterion = float(selection_criterion(model.rss, tally.n_rows - df_residual, tally.n_rows, scale, k))
        if not path and not np.isfinite(criterion):
            raise PylmValueError(
                "AIC is -infinity for this model, which fits exactly. Start from a smaller one."
            )
        if trace:
            lines = deparse_lines(terms.formula.expr)
            title = "\nStep" if path else "Start"
            print(
                f"{title}:  AIC={format_number(float(round_half_even(criterion, 2)))}", *lines, "", sep="\n"
            )
        if path and criterion >= path[-1][3] + 1e-7:
            break
        path.append((name, df_residual, model.rss, criterion))
        drops = droppable(terms, lower) if direction != "forward" else []
        additions = addable(terms, upper) if direction != "backward" else []
        change = (
            _best_change(search, terms, model, drops, additions, bool(trace)) if len(path) <= steps else None
        )
        if change is None:
            break
        name, terms = change
    specification = search.specification.with_terms(terms)
    chosen = type(fit).of(specification, search.surroundings)
    table = _path_table(path)
    vars(chosen)["anova"] = StepPath(table.rename(columns={"AIC": "Cp"}) if scale > 0 else table, chosen)
    return chosen
