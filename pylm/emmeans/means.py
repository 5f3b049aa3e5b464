"""`emmeans` and `emtrends`: read what is asked for, and put the means together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, predictor_of
from pylm.core.predictors import extent
from pylm.emmeans.averaging import Averaging
from pylm.emmeans.comparisons import contrast_of
from pylm.emmeans.families import FAMILY_NAMES, FAMILY_OPTIONS
from pylm.emmeans.functions import LinearFunctions
from pylm.emmeans.inference import Estimands
from pylm.emmeans.nesting import Nesting, describe, find_nesting
from pylm.emmeans.options import MeansKeywords, Names, in_order_of, names_in
from pylm.emmeans.reference import ReferenceGrid
from pylm.emmeans.results import EmmGrid, with_options
from pylm.emmeans.scales import Scale
from pylm.emmeans.transformations import scale_of
from pylm.errors import PylmTypeError, PylmValueError, match_arg, warn
from pylm.formulas.terms import parse_formula
from pylm.methods.wald import CovarianceLike, read_covariance
from pylm.rlang.deparse import deparse
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.parse import parse
from pylm.rlang.syntax import Chain, Expr, Name, variable_names
from pylm.rlang.values import Numeric, doubles, numbers
from pylm.sources.scope import Captured, Variables

Weights = Literal["equal", "proportional", "outer", "cells", "flat"] | ArrayLike
_FAMILIES_WITH_T_TESTS = ("gaussian", "Gamma")  # R's emmeans gives z tests for the quasi families too


def read_specs(specs: Any, by: Any) -> tuple[Expr | None, Sequence[str], Sequence[str]]:
    """The left side of a formula, if any, the predictors to show, and those to group by."""
    if not (isinstance(specs, str) and "~" in specs):
        return None, [name for name in names_in(specs, "specs") if name != "1"], names_in(by, "by")
    formula = parse_formula(specs)
    if not (isinstance(formula.right, Chain) and formula.right.operators[0] == "|"):
        return formula.response, variable_names(formula.right), names_in(by, "by")
    if by is not None:
        raise PylmValueError("The groups are given twice. Use either | in specs or by=.")
    shown, *groups = formula.right.operands
    return formula.response, variable_names(shown), variable_names(*groups)


def _with_groupers(nesting: Nesting, shown: list[int], by: list[int]) -> tuple[list[int], list[int]]:
    """The columns and the groups, with the factors that nested ones lie within."""
    outside = [outer for number in by for outer in nesting.get(number, ()) if outer not in by]
    nested = [number for number in shown + by if number in nesting]
    columns = [*nested, *(outer for number in nested for outer in nesting[number]), *shown, *by]
    return list(dict.fromkeys(columns)), list(dict.fromkeys(outside + by))


class Margins:
    """A model on its reference grid, from which any of its marginal means can be made."""

    def __init__(
        self, model: object, function: str, at: Any, weights: Any, vcov: CovarianceLike | None
    ) -> None:
        predictor, deviances = predictor_of(model, function, one_response=True), deviances_or_none(model)
        if not isinstance(at, Mapping | None):
            raise PylmTypeError('at must map predictors to values, as in {"x": [1, 2]}.')
        data, family = predictor.estimates.data, deviances.family if deviances else None
        self._covariance = read_covariance(model, vcov, function, "vcov_")
        self._is_asymptotic = family is not None and family.family not in _FAMILIES_WITH_T_TESTS
        self._scale = scale_of(data, predictor.link, family)
        self._weights = "equal" if weights is None else weights
        self.grid = ReferenceGrid(data, at or {})
        self.nesting = find_nesting(self.grid)

    def chosen(self, shown: Sequence[str], by: Sequence[str]) -> tuple[list[int], list[str]]:
        """The predictors that make the columns, and the names of those that make the groups."""
        groups = [self.grid.number(name, "by") for name in by]
        columns, groups = _with_groupers(
            self.nesting, [self.grid.number(name, "specs") for name in shown], groups
        )
        return columns, [self.grid.axes[number].name for number in groups]

    def means(self, columns: list[int], grid: ReferenceGrid | None = None, offset: Any = None) -> Estimands:
        grid = grid or self.grid
        axes = [grid.axes[number] for number in columns]
        for axis in (axis for axis in axes if axis.is_matrix):
            raise PylmValueError(
                f"'{axis.name}' is a matrix, so it has no levels to show. Fit its columns by name."
            )
        averaging = Averaging(grid, self.nesting, columns)
        rows, offsets = averaging.means(self._weights)
        labels = {
            axis.name: axis.column(averaging.rows[at].to_numpy())
            for at, axis in zip(columns, axes, strict=True)
        }
        if offset is not None:
            given = np.ravel(in_order_of(pd.DataFrame(labels), offset, "offset"))
            are_finite = given.dtype.kind in "fiu" and np.isfinite(given).all()
            if not (are_finite and given.size and len(rows) % given.size == 0):
                raise PylmValueError(
                    f"offset must be one number, or numbers that repeat to fill {len(rows)} rows."
                )
            offsets = 0 * offsets + np.resize(given, len(rows))
        means = rows @ self._covariance.estimates.values[:, 0] + offsets
        return Estimands(
            pd.DataFrame(labels or {"1": pd.Categorical(["overall"])}),
            LinearFunctions.of(self._covariance, rows, means, self._is_asymptotic),
            self._scale,
            tuple(averaging.averaged_names),
            is_ragged=len(rows) < math.prod(map(len, axes)),
        )

    def warn_of_structure(self, columns: list[int], ignored: int | None = None) -> None:
        if self.nesting:
            warn(f"A nesting structure was detected in the fitted model: {describe(self.grid, self.nesting)}")
        within = {number for number, outers in self.nesting.items() if set(outers) & set(columns)}
        for term, inputs in zip(self.grid.data.terms.terms, self.grid.term_inputs(), strict=True):
            if len(term) > 1 and inputs & set(columns) and inputs - {*columns, *within, ignored}:
                warn("Results may be misleading due to involvement in interactions")
                return


def _finished(
    means: Estimands, family: Expr | None, by: list[str], given: Mapping[str, Any], function: str
) -> EmmGrid:
    """The result with its options, and with the contrasts that the left side of specs names."""
    if family is None:
        return EmmGrid(with_options(means, {"by": by, **given}, function))
    method = match_arg("The left side of specs", deparse(family), FAMILY_NAMES)
    own = {name: value for name, value in given.items() if name not in ("adjust", *FAMILY_OPTIONS)}
    means = with_options(means, {"by": by, **own}, function)
    return EmmGrid(means, (function, EmmGrid(contrast_of(means, method, given, function))))


def emmeans(
    object: Model,
    specs: str | Sequence[str],
    by: Names = None,
    *,
    at: Mapping[str, Any] | None = None,
    weights: Weights = "equal",
    offset: ArrayLike | None = None,
    vcov_: CovarianceLike | None = None,
    **options: Unpack[MeansKeywords],
) -> EmmGrid:
    """Estimated marginal means: predictions over a reference grid, averaged over what is not shown.

    The grid has every level of each factor, both values of a two-valued covariate, and the mean of
    each other covariate over the rows used.

    Parameters
    ----------
    specs : str or list
        A predictor, several, or a formula such as "~ a * b" or "~ a | b". With a family of `contrast`
        on the left, as in "pairwise ~ a", the result has `contrasts` too, and `adjust` applies to them.
    by : str or list
        Predictors whose levels split the table, and the families of comparisons.
    at : dict
        Values for covariates, or some of the levels of factors.
    weights : {"equal", "proportional", "outer", "cells", "flat"} or array
        An array has a weight for each combination averaged over, the first predictor varying fastest.
    offset : float or array
        What to use in place of the model's offsets. With `offset(log(time))`, 0 gives rates per unit.
    vcov_ : matrix or function
        Another covariance of the coefficients, such as `sandwich.vcovHC`.
    **options
        Defaults for `EmmGrid.summary`, and the options of a family of contrasts.

    Examples
    --------
    >>> from pylm import data, lm
    >>> emmeans(lm("breaks ~ wool + tension", data("warpbreaks")), "wool").table.round(2)
      wool  emmean    SE    df  lower.CL  upper.CL
    0    A   31.04  2.24  50.0     26.55     35.53
    1    B   25.26  2.24  50.0     20.77     29.75
    """
    margins = Margins(object, "emmeans", at, weights, vcov_)
    family, *names = read_specs(specs, by)
    columns, groups = margins.chosen(*names)
    result = _finished(margins.means(columns, offset=offset), family, groups, options, "emmeans")
    margins.warn_of_structure(columns)
    return result


def _read_var(grid: ReferenceGrid, var: Any) -> tuple[int, Expr]:
    """The predictor that a trend is along, and the function of it that the slope is per unit of."""
    if not isinstance(var, str):
        raise PylmTypeError(f"var must name a numeric predictor, not {var!r}.")
    expr = Name(var) if any(var in (axis.name, axis.label) for axis in grid.axes) else parse(var)
    if len(names := variable_names(expr)) != 1:
        raise PylmValueError(f"var must be one predictor or a function of one, such as log(x), not {var}.")
    axis = grid.axes[number := grid.number(names[0], "var")]
    is_number = isinstance(axis.values, Numeric) and axis.values.kind != "logical" and not axis.is_matrix
    if not is_number or axis.label in grid.predictors.coerced:
        raise PylmValueError(
            f"The model does not take '{axis.name}' as one number, so it has no slope. For a trend across "
            'the levels of a factor, use contrast(means, "poly").'
        )
    return number, expr


def _rises(expr: Expr, start: np.ndarray, step: float, captured: Captured) -> np.ndarray:
    def at(values: np.ndarray) -> np.ndarray:
        scope = Variables(None, Captured({variable_names(expr)[0]: numbers(values)}, captured.functions))
        return doubles(Evaluator(scope).evaluate(expr)).ravel()

    with np.errstate(all="ignore"):
        rises = at(start + step) - at(start)
    if rises.shape != start.shape or not (np.isfinite(rises) & (rises != 0)).all():
        raise PylmValueError(
            f"{deparse(expr)} must rise or fall at each reference value. Choose others with at=."
        )
    return rises


def emtrends(
    object: Model,
    specs: str | Sequence[str],
    var: str,
    delta_var: float | None = None,
    *,
    by: Names = None,
    at: Mapping[str, Any] | None = None,
    weights: Weights = "equal",
    vcov_: CovarianceLike | None = None,
    **options: Unpack[MeansKeywords],
) -> EmmGrid:
    """The slopes of the means along a numeric predictor, on the model's scale and less any offset.

    Parameters
    ----------
    var : str
        The predictor, or a monotone function of it such as "log(dose)".
    delta_var : float
        The step over which the slope is taken, by default a thousandth of the predictor's range.
    specs, by, at, weights, vcov_, **options
        As for `emmeans`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> emtrends(lm("mpg ~ wt * factor(am)", data("mtcars")), "am", "wt")["wt.trend"].round(2).tolist()
    [-3.79, -9.08]
    """
    margins = Margins(object, "emtrends", at, weights, vcov_)
    grid, (family, *names) = margins.grid, read_specs(specs, by)
    (columns, groups), (number, expr) = margins.chosen(*names), _read_var(grid, var)
    axis = grid.axes[number]
    if delta_var is None:
        delta_var = float(np.ptp(extent(grid.data, grid.predictors.sources[axis.label]))) / 1000 or 0.001
    elif not isinstance(delta_var, int | float):
        raise PylmTypeError(f"delta_var must be a number, not {delta_var!r}.")
    start = doubles(axis.values).ravel()
    rises = _rises(expr, start, delta_var, grid.data.call.captured)
    means, moved = (
        margins.means(columns, own, 0) for own in (grid, grid.with_values(number, start + delta_var))
    )
    if number in columns:
        rises = rises[pd.Index(start).get_indexer(means.grid[axis.name])]
    elif np.allclose(rises, rises[0], rtol=1e-6, atol=0):
        rises = rises[:1]
    else:
        raise PylmValueError(
            f"The slope per {var} is for one value of {axis.name} at a time. Add it to specs."
        )
    before, after = means.functions, moved.functions
    rows, slopes = (after.rows - before.rows) / rises[:, None], (after.means - before.means) / rises
    fault = "Trends are slopes on the model's scale, and cannot be taken back from it. Leave out type=."
    trends = replace(
        means,
        functions=replace(before, rows=rows, means=slopes),
        scale=Scale(fault=fault if means.scale.can_be_undone or means.scale.fault else None),
        heading=f"{var}.trend",
    )
    result = _finished(trends, family, groups, options, "emtrends")
    margins.warn_of_structure(columns, number)
    return result
