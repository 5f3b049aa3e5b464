"""New data, made ready for a fit's design."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.design.frame import ModelFrame, prediction_frame
from pylm.design.streaming import columns_used
from pylm.errors import PylmValueError, did_you_mean, warn
from pylm.rlang.deparse import deparse
from pylm.rlang.registry import FUNCTIONS, Reach
from pylm.rlang.syntax import Call, Expr, children
from pylm.rlang.syntax import variable_names as names_in
from pylm.rlang.values import Record, Value, Vector, take
from pylm.sources.columns import conformed
from pylm.sources.frames import Table
from pylm.sources.opening import open_data
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Captured, Variables, n_rows_of


def _needed(model: ModelData, also: Sequence[Expr]) -> list[Expr]:
    expressions = model.expressions
    positions = sorted({*model.terms.predictors, *model.terms.offsets})
    return [
        *(expressions.variables[position] for position in positions),
        *filter(None, [expressions.offset]),
        *also,
    ]


def fitted_variables(model: ModelData, also: Sequence[Expr] = ()) -> dict[str, Value]:
    """The columns and the caller's vectors that the predictors and offsets are made from."""
    data, captured, needed = model.call.data, model.call.captured, _needed(model, also)
    columns = columns_used(needed, data.names if data else ())
    if isinstance(data, Partitions):
        return dict(data.samples(columns))
    n_rows = len(model.problem.parts.sample.all_labels)
    found: dict[str, Value] = {name: data.column(name) for name in columns if data}
    outside = (name for name in names_in(*needed) if name not in found and name in captured.values)
    return found | {
        name: captured.values[name] for name in outside if n_rows_of(captured.values[name]) == n_rows
    }


def _conformed_member(table: Table, model: Record, position: int) -> Value:
    name = table.names[position]
    return _in_fitted_type(
        table.column(name), model.member(model.names.index(name)) if name in model.names else None
    )


def _in_fitted_type(value: Vector | None, model: Value) -> Any:
    if value is None or model is None or isinstance(model, Record):
        return value
    result = conformed(value, model)
    return value if result is None else result


def _warn_of_whole_columns(expr: Expr, variables: dict[str, Value]) -> None:
    if isinstance(expr, Call) and expr.function in FUNCTIONS and variables.keys() & set(names_in(expr)):
        reach = FUNCTIONS[expr.function].reach
        if reach is Reach.SUMMARY:
            warn(
                f"{deparse(expr)} is taken from newdata, as in R, not from the fitted data. To keep the "
                "fitted value, write it as a number, or use scale(x, scale = FALSE) to centre."
            )
            return
        if reach is Reach.STATEFUL:
            expr = replace(expr, arguments=expr.arguments[:1])
    for child in children(expr):
        _warn_of_whole_columns(child, variables)


def _as_table(newdata: Any, columns: list[str]) -> Table:
    if isinstance(newdata, pd.Series):  # one row of a frame
        newdata = newdata.to_frame().T.infer_objects()
    data = open_data(newdata)
    return (
        data.whole([name for name in columns if name in data.names]) if isinstance(data, Partitions) else data
    )


def new_scope(model: ModelData, newdata: Any, also: Sequence[Expr] = ()) -> Variables:
    """New data with each column in its fitted type. Nothing of the fitted rows can stand in for it.

    It must have what the predictors and offsets need, and the expressions in `also`.
    """
    variables, captured = fitted_variables(model, also), model.call.captured
    table = _as_table(newdata, list(variables))
    values = {name: value for name, value in captured.values.items() if name not in variables}
    for name, fitted in variables.items():
        if isinstance(fitted, Record):  # the d of d$x
            values[name] = Record(table.names, partial(_conformed_member, table, fitted), table.n_rows)
        elif name == "(offset)":
            raise PylmValueError(
                "The offset was given as an array, so new rows have none. Put it in the data, and fit with "
                "offset(name) in the formula."
            )
        elif name == "(weights)":
            raise PylmValueError("They were given as an array.")
        elif name not in table.names:
            raise PylmValueError(f"newdata lacks the column '{name}'.{did_you_mean(name, table.names)}")
        else:
            value = _in_fitted_type(table.column(name), fitted)
            # One value stands for all rows, as in R's data.frame(x = 1:3, g = "a").
            table.converted[name] = take(value, np.zeros(table.n_rows, np.intp)) if len(value) == 1 else value
    for expr in _needed(model, also):
        _warn_of_whole_columns(expr, variables)
    return Variables(table, Captured(values, captured.functions))


def new_frame(model: ModelData, scope: Variables) -> ModelFrame:
    """The predictors in a scope from `new_scope`. `complete` marks the rows that can be predicted."""
    assert scope.labels is not None
    with np.errstate(all="ignore"):
        return prediction_frame(model.expressions, scope, scope.labels)
