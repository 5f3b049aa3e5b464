"""`emmeans`: read what is asked for, and put the means together."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pylm.core.model import Model, predictor_of
from pylm.emmeans.averaging import Averaging
from pylm.emmeans.comparisons import pairs
from pylm.emmeans.functions import LinearFunctions
from pylm.emmeans.nesting import Nesting, describe, find_nesting
from pylm.emmeans.reference import ReferenceGrid
from pylm.emmeans.results import EmmGrid, EmmList, names_in
from pylm.emmeans.transformations import transformation_of
from pylm.errors import PylmTypeError, PylmValueError, match_arg, warn
from pylm.formulas.terms import parse_formula
from pylm.rlang.deparse import deparse
from pylm.rlang.syntax import Chain, variable_names
from pylm.rlang.values import doubles

_FAMILIES = ("pairwise", "revpairwise", "tukey")


def _read_specs(specs: Any, by: Any) -> tuple[str | None, Sequence[str], Sequence[str]]:
    """The family of comparisons, if any, the predictors to show, and those to group by."""
    if not (isinstance(specs, str) and "~" in specs):
        return None, [name for name in names_in(specs, "specs") if name != "1"], names_in(by, "by")
    formula = parse_formula(specs)
    family = (
        match_arg("The left side of specs", deparse(formula.response), _FAMILIES)
        if formula.response
        else None
    )
    if not (isinstance(formula.right, Chain) and formula.right.operators[0] == "|"):
        return family, variable_names(formula.right), names_in(by, "by")
    if by is not None:
        raise PylmValueError("The groups are given twice. Use either | in specs or by=.")
    shown, *groups = formula.right.operands
    return family, variable_names(shown), variable_names(*groups)


def _with_groupers(nesting: Nesting, shown: list[int], by: list[int]) -> tuple[list[int], list[int]]:
    """The columns and the groups, with the factors that nested ones lie within."""
    outside = [outer for number in by for outer in nesting.get(number, ()) if outer not in by]
    nested = [number for number in shown + by if number in nesting]
    columns = [*nested, *(outer for number in nested for outer in nesting[number]), *shown, *by]
    return list(dict.fromkeys(columns)), list(dict.fromkeys(outside + by))


def _warn_of_structure(grid: ReferenceGrid, nesting: Nesting, columns: list[int]) -> None:
    if nesting:
        warn(f"A nesting structure was detected in the fitted model: {describe(grid, nesting)}")
    within = {number for number, outers in nesting.items() if set(outers) & set(columns)}
    for term, inputs in zip(grid.data.terms.terms, grid.term_inputs(), strict=True):
        if len(term) > 1 and inputs & set(columns) and inputs - set(columns) - within:
            warn("Results may be misleading due to involvement in interactions")
            return


def emmeans(
    object: Model,
    specs: str | Sequence[str],
    by: str | Sequence[str] | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    weights: Any = "equal",
    **options: Any,
) -> Any:
    """Estimated marginal means: predictions over a reference grid, averaged over what is not shown.

    The grid has every level of each factor, both values of a two-valued covariate, and the mean of
    each other covariate over the rows used.

    Parameters
    ----------
    specs : str or list
        A predictor, several, or a formula such as "~ a * b" or "~ a | b". "pairwise ~ a" gives an
        `EmmList` of the means and their `pairs`, and `adjust` then applies to the pairs.
    by : str or list
        Predictors whose levels split the table, and the families of comparisons.
    at : dict
        Values for covariates, or some of the levels of factors.
    weights : {"equal", "proportional", "outer", "cells", "flat"} or array
        An array has a weight for each combination averaged over, the first predictor varying fastest.
    **options
        Defaults for the summary: `type`, `level`, `adjust`, `infer`, `null` and `side`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> emmeans(lm("breaks ~ wool + tension", data("warpbreaks")), "wool").table.round(2)
      wool  emmean    SE    df  lower.CL  upper.CL
    0    A   31.04  2.24  50.0     26.55     35.53
    1    B   25.26  2.24  50.0     20.77     29.75
    """
    estimates = predictor_of(object, "emmeans", one_response=True).estimates
    if not isinstance(at, Mapping | None):
        raise PylmTypeError('at must map predictors to values, as in {"x": [1, 2]}.')
    family, shown_names, by_names = _read_specs(specs, by)
    grid = ReferenceGrid(estimates.data, at or {})
    nesting = find_nesting(grid)
    groups = [grid.number(name, "by") for name in by_names]
    shown = [grid.number(name, "specs") for name in shown_names]
    columns, groups = _with_groupers(nesting, shown, groups)
    for axis in (grid.axes[number] for number in columns):
        if not axis.is_factor and doubles(axis.values).size > len(axis):
            raise PylmValueError(
                f"'{axis.name}' is a matrix, so it has no levels to show. Fit its columns by name."
            )

    averaging = Averaging(grid, nesting, columns)
    rows, offsets = averaging.means("equal" if weights is None else weights)
    labels = {
        grid.axes[number].name: grid.axes[number].column(averaging.rows[number].to_numpy())
        for number in columns
    }
    means = EmmGrid(
        pd.DataFrame(labels or {"1": pd.Categorical(["overall"])}),
        LinearFunctions.of(estimates, rows, rows @ estimates.values[:, 0] + offsets),
        transformation_of(estimates.data),
        tuple(averaging.averaged_names),
        is_ragged=len(rows) < math.prod(len(grid.axes[number]) for number in columns),
    )
    adjust = options.pop("adjust", None) if family else None
    means = means.with_options(by=[grid.axes[number].name for number in groups], **options)
    _warn_of_structure(grid, nesting, columns)
    return (
        EmmList(means, pairs(means, family == "revpairwise", adjust=adjust, **options)) if family else means
    )
