"""New data, made ready for a fit's design."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.design.frame import ModelFrame, evaluate_variable, prediction_frame
from pylm.design.new_rows import agree, check_new_rows, names_read
from pylm.design.streaming import columns_used
from pylm.errors import PylmError, PylmValueError, did_you_mean
from pylm.rlang.dates import parse_like
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Expr
from pylm.rlang.syntax import variable_names as names_in
from pylm.rlang.values import Numeric, Record, Text, Value, Vector, as_vector, doubles, take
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


def _in_fitted_type(value: Vector, fitted: Value, name: str) -> Vector:
    if fitted is None or isinstance(fitted, Record):
        return value
    if isinstance(value, Numeric) and isinstance(fitted, Numeric):
        wanted, given = fitted.column_names, value.column_names
        if wanted and given and given != wanted:
            order = [_position_in(given, column, f"newdata's '{name}'") for column in wanted]
            value = Numeric(value.stored[:, order], value.kind, wanted)
    if isinstance(value, Text) and isinstance(fitted, Numeric) and fitted.kind in ("Date", "POSIXct"):
        try:
            return parse_like(fitted, value)
        except PylmValueError:
            raise PylmValueError(
                f"'{name}' was fitted as dates. Give dates, or text like 2024-01-31."
            ) from None
    result = conformed(value, fitted)
    return value if result is None else result


def _position_in(names: Sequence[str], name: str, owner: str = "newdata") -> int:
    if name not in names:
        raise PylmValueError(f"{owner} lacks the column '{name}'.{did_you_mean(name, names)}")
    return names.index(name)


def _new_column(table: Table, name: str, fitted: Value) -> Vector:
    _position_in(table.names, name)
    value = _in_fitted_type(as_vector(table.column(name)), fitted, name)
    # One value stands for all rows, as in R's data.frame(x = 1:3, g = "a").
    return take(value, np.zeros(table.n_rows, np.intp)) if len(value) == 1 else value


def _namesakes(model: ModelData, variables: dict[str, Value], name: str) -> Iterator[Value]:
    """What a column of that name was in the fitted data, and in each frame that the formula used."""
    frames = [value for value in variables.values() if isinstance(value, Record)]
    if isinstance(model.call.data, Table):
        frames.append(model.call.data.as_record())
    for frame in frames:
        if name in frame.names:
            with suppress(PylmError):  # a column that the fit could not have read
                yield frame.member(frame.names.index(name))
    yield variables.get(name)


def _new_member(
    model: ModelData, variables: dict[str, Value], table: Table, name: str, position: int
) -> Vector:
    """A column of the frame in `d$x` or `y ~ X`: from a matrix of the frame's name, or else from newdata."""
    frame = variables[name]
    assert isinstance(frame, Record)
    column, fitted, given = frame.names[position], frame.member(position), table.column(name)
    if isinstance(given, Numeric) and given.stored.ndim == 2:
        if given.column_names is not None:
            position = _position_in(given.column_names, column, f"newdata's '{name}'")
        elif given.stored.shape[1] != len(frame):
            raise PylmValueError(f"newdata's '{name}' must have {len(frame)} columns, as the fitted one had.")
        return _in_fitted_type(Numeric(given.stored[:, position], given.kind), fitted, column)
    for other in _namesakes(model, variables, column):
        if other is fitted or not (isinstance(other, Vector) and isinstance(fitted, Vector)):
            continue
        if not agree(other, fitted, gaps_allowed=False):
            raise PylmValueError(
                f"'{column}' named two variables when the model was fitted, so that of newdata may not "
                f'be the one in {name}. Pass the frame under its own name, as in {{"{name}": new_rows}}.'
            )
    return _new_column(table, column, fitted)


def _as_table(newdata: Any, variables: dict[str, Value]) -> Table:
    if isinstance(newdata, pd.Series):  # one row of a frame
        newdata = newdata.to_frame().T.infer_objects()
    data = open_data(newdata)
    if not isinstance(data, Partitions):
        return data
    members = (name for value in variables.values() if isinstance(value, Record) for name in value.names)
    return data.whole([name for name in dict.fromkeys([*variables, *members]) if name in data.names])


def _with_columns(table: Table, columns: dict[str, Vector], without: Container[str]) -> Table:
    names = [*columns, *(name for name in table.names if name not in without)]
    labels = table.labels if table.has_labels else table.n_rows
    changed = Table(names, lambda position: table.column(names[position]), labels, True)
    changed.converted = columns
    return changed


def new_scope(model: ModelData, newdata: Any, also: Sequence[Expr] = ()) -> Variables:
    """New data with each column in its fitted type. Nothing of the fitted rows can stand in for it.

    It must have what the predictors and offsets need, and the expressions in `also`. Any of them that
    would mean something else in these rows is refused.
    """
    needed, captured = _needed(model, also), model.call.captured
    every = fitted_variables(model, also)
    variables = {name: every[name] for expr in needed for name in names_read(expr) if name in every}
    table = _as_table(newdata, variables)
    values = {name: value for name, value in captured.values.items() if name not in every}
    columns: dict[str, Vector] = {}
    for name, fitted in variables.items():
        if isinstance(fitted, Record):
            member = cache(partial(_new_member, model, variables, table, name))
            values[name] = Record(fitted.names, member, table.n_rows)
        elif name == "(offset)":
            raise PylmValueError(
                "The offset was given as an array, so new rows have none. Put it in the data, and fit with "
                "offset(name) in the formula."
            )
        elif name == "(weights)":
            raise PylmValueError("They were given as an array.")
        else:
            columns[name] = _new_column(table, name, fitted)
    scope = Variables(_with_columns(table, columns, without=variables), Captured(values, captured.functions))
    if model.problem.in_memory:  # data in parts has been fitted with nothing that looks at other rows
        sample = model.problem.parts.sample
        stored = dict(zip(map(id, model.expressions.variables), sample.variables, strict=True))
        for expr in needed:
            check_new_rows(expr, variables, len(sample.all_labels), scope, stored.get(id(expr)))
    return scope


def new_frame(model: ModelData, scope: Variables) -> ModelFrame:
    """The predictors in a scope from `new_scope`. `complete` marks the rows that can be predicted."""
    assert scope.labels is not None
    with np.errstate(all="ignore"):
        return prediction_frame(model.expressions, scope, scope.labels)


def new_response(model: ModelData, table: Table) -> np.ndarray | None:
    """The response in new rows, or None if they lack it or it would mean something else there."""
    response = model.expressions.variables[0]
    if columns_used([response], table.names):
        with suppress(PylmValueError), np.errstate(all="ignore"):
            return doubles(
                evaluate_variable(Evaluator(new_scope(model, table, [response])), response)
            ).ravel()
    return None
