"""The plain parts of a fit, under R's names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.fit import Fit, prepare, selection_of
from pylm.core.fit_argument import takes_fit
from pylm.design.frame import ModelFrame
from pylm.design.problem import DesignProblem
from pylm.design.schema import FactorVariable, numeric_variable
from pylm.errors import PylmTypeError, PylmValueError
from pylm.formulas.terms import Formula, terms_of
from pylm.rlang.column import Column
from pylm.rlang.syntax import Name
from pylm.rlang.values import Coded, Factor, Numeric, Vector
from pylm.solver.blocks import Block
from pylm.sources.columns import to_column
from pylm.sources.frames import Table
from pylm.sources.scope import Surroundings


def by_response(fit: Fit, values: np.ndarray) -> Any:
    """A number, or a Series of them for several responses."""
    return (
        float(values[0]) if fit.response_names is None else pd.Series(values, fit.response_names, copy=True)
    )


@takes_fit
def fitted(fit: Fit) -> Any:
    """The fitted values, offset included."""
    return fit.labelled(fit.row_fitted, fit.response_names)


@takes_fit
def weights(fit: Fit, padded: bool = True) -> pd.Series | None:
    """The weights, or None for an unweighted fit."""
    return None if fit.row_weights is None else fit.labelled(fit.row_weights, padded=padded)


@takes_fit
def weighted_residuals(fit: Fit, drop0: bool = True) -> Any:
    """The residuals times the roots of the weights. `drop0` leaves out rows of zero weight."""
    return fit.labelled(fit.row_weighted_residuals, fit.response_names, weighted_only=drop0)


@takes_fit
def deviance(fit: Fit) -> Any:
    """The weighted residual sum of squares."""
    return by_response(fit, fit.solution.rss)


@takes_fit
def sigma(fit: Fit) -> Any:
    """The residual standard error."""
    return by_response(fit, np.sqrt(fit.residual_variance))


@takes_fit
def nobs(fit: Fit) -> int:
    """The number of rows fitted, not counting those of zero weight."""
    return fit.tally.n_weighted_rows


@takes_fit
def df_residual(fit: Fit) -> int:
    """The residual degrees of freedom."""
    return fit.df_residual


@takes_fit
def formula(fit: Fit) -> str:
    """The model's formula, with `.` written out."""
    return str(fit.terms.formula)


@takes_fit
def na_action(fit: Fit) -> pd.Index | None:
    """The labels of the rows left out for missing values, or None if there are none."""
    return fit.selection[0][~fit.selection[1]] if fit.tally.n_omitted else None


@takes_fit
def case_names(fit: Fit, full: bool = False) -> pd.Index:
    """The labels of the rows fitted. `full` includes those of zero weight."""
    return fit.labelled(np.zeros(fit.tally.n_rows), weighted_only=not full).index


@takes_fit
def variable_names(fit: Fit, full: bool = False) -> list[str]:
    """The names of the coefficients. `full` includes the aliased ones."""
    return [
        name for name, kept in zip(fit.design.column_names, fit.solution.kept, strict=True) if kept or full
    ]


@takes_fit
def labels(fit: Fit) -> list[str]:
    """The labels of the terms that have a coefficient."""
    estimated = np.unique(fit.design.assign[fit.solution.kept])
    return [fit.terms.term_labels[number - 1] for number in estimated if number]


def _design_columns(n_columns: int, block: Block) -> np.ndarray:
    return block.columns()[:n_columns]


def design_matrix(fit: Fit) -> np.ndarray:
    """The model matrix, with a row for each row in use."""
    return _design_matrix(fit.problem)


def _design_matrix(problem: DesignProblem) -> np.ndarray:
    return problem.per_row(partial(_design_columns, problem.n_columns), problem.n_columns).T


def _problem_of(formula: str, data: Any, contrasts: Any) -> DesignProblem:
    given = {name: value for name, value in (("data", data), ("contrasts", contrasts)) if value is not None}
    specification = ModelCall.of(formula, given, "model_matrix")
    if specification.formula.response is None:
        if not isinstance(specification.data, Table):
            raise PylmValueError("A formula with no response needs a frame in memory as data.")
        specification.captured.values["(response)"] = Numeric(np.zeros(specification.data.n_rows))
        sides = Formula(Name("(response)"), specification.terms.formula.right)
        specification = specification.with_terms(terms_of(sides))
    with np.errstate(all="ignore"):
        return prepare(specification, Surroundings.of_caller())[2]


def model_matrix(object: Fit | str, data: Any = None, contrasts: Any = None) -> pd.DataFrame:
    """The model matrix of a fit, or of a formula with one side or two on `data`.

    `.attrs["assign"]` has each column's term, counted from 1.
    """
    if isinstance(object, Fit) and not (data is None and contrasts is None):
        raise PylmTypeError("A fit has its own data and contrasts. Pass formula(fit) to use others.")
    problem = object.problem if isinstance(object, Fit) else _problem_of(object, data, contrasts)
    row_labels, in_use = object.selection if isinstance(object, Fit) else selection_of(problem.parts)
    names = list(problem.design.column_names)
    matrix = pd.DataFrame(_design_matrix(problem), row_labels[in_use], names, copy=False)
    matrix.attrs["assign"] = problem.design.assign.tolist()
    return matrix


def _frame_columns(name: str, value: Vector, variable: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Numeric) and value.stored.ndim == 2:
        suffixes = numeric_variable(value).suffixes
        names = [f"{name}.{suffix or number + 1}" for number, suffix in enumerate(suffixes)]
        return list(zip(names if len(names) > 1 else [name], to_column(value).T, strict=True))
    if isinstance(value, Coded) and isinstance(variable, FactorVariable) and variable.kind != "character":
        value = Factor(value.codes_in(variable.levels), variable.levels, variable.kind == "ordered")
    return [(name, to_column(value))]


@takes_fit
def model_frame(fit: Fit) -> pd.DataFrame:
    """The variables in the rows used. A matrix such as `poly(x, 2)` gives one column for each of its own."""
    columns = [
        column
        for position, name in enumerate(fit.terms.frame_labels)
        for column in _frame_columns(name, fit.row_variable(position), fit.design.schema[position])
    ]
    if fit.is_weighted:
        columns.append(("(weights)", fit.row_weights))
    if fit.specification.offset is not None:
        in_formula = sum(to_column(fit.row_variable(position)).ravel() for position in fit.terms.offsets)
        columns.append(("(offset)", np.asarray(fit.row_offset) - in_formula))
    return pd.DataFrame(dict(columns), index=fit.row_labels)


def _weighted_residuals(
    residuals_of: Callable[[Block], np.ndarray], response: int, block: Block
) -> np.ndarray:
    residuals = residuals_of(block)[response]
    return residuals if block.weights is None else residuals * np.sqrt(block.weights)


def _on_part(
    values_of: Callable[[ModelFrame], Any], function: Callable[[Vector], Any], part: ModelFrame
) -> Any:
    values = values_of(part)
    return None if values is None else function(Numeric(values))


def residual_quartiles(fit: Fit, response: int) -> np.ndarray:
    """The least, the quartiles and the greatest of the weighted residuals, exactly, in bounded memory."""
    if fit.problem.in_memory:
        column = Column(Numeric(fit.row_weighted_residuals[response]))
    else:
        values_of = fit.problem.per_row_in_parts(
            partial(_weighted_residuals, fit.solution.residuals_of, response)
        )
        column = Column(
            Numeric(np.empty(0)), lambda task: fit.problem.parts.map(partial(_on_part, values_of, task))
        )
    return column.quantiles([0, 0.25, 0.5, 0.75, 1], fit.tally.n_rows)
