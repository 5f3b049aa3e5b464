"""Make a model's expressions safe to evaluate one part at a time.

Whatever looks at a whole column is worked out first, in passes of its own, and built into the
expression. Whatever depends on the order or number of rows is refused.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from pylm.design.frame import (
    FrameExpressions,
    ModelFrame,
    check_bars,
    evaluate_variable,
    first_response_level,
    with_binary_response,
)
from pylm.design.parts import FrameInParts
from pylm.errors import FormulaError, PylmError, PylmValueError
from pylm.rlang.column import Column
from pylm.rlang.deparse import deparse
from pylm.rlang.evaluate import Evaluator, find_function, kept_value, matched_arguments
from pylm.rlang.parse import error_at
from pylm.rlang.registry import Function, Reach
from pylm.rlang.syntax import Call, Chain, Expr, Name, Subscript, children, variable_names, with_children
from pylm.rlang.values import Factor, Numeric, Vector, as_vector
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Captured, Surroundings, Variables

_WAY_OUT = "Store it as a column first, or load the data into memory."


def columns_used(expressions: Iterable[Expr], names: Iterable[str]) -> tuple[str, ...]:
    """The columns of the data that the expressions name."""
    available = set(names)
    return tuple(name for name in variable_names(*expressions) if name in available)


def _on_values(expr: Expr, captured: Captured, function: Callable[[Vector], Any], part: Table) -> Any:
    return function(as_vector(Evaluator(Variables(part, captured)).evaluate(expr)))


class _Planner:
    def __init__(self, data: Partitions, columns: tuple[str, ...], scope: Variables) -> None:
        self._data, self._columns, self._scope = data, set(columns), scope
        self.evaluator = Evaluator(scope)
        self._settled: dict[Expr, Expr] = {}

    def runs_along_rows(self, expr: Expr) -> bool:
        if isinstance(expr, Name):
            return expr.name in self._columns
        return kept_value(expr) is None and any(map(self.runs_along_rows, children(expr)))

    def settled(self, expr: Expr) -> Expr:
        """The expression with what it needs of whole columns built in."""
        if expr not in self._settled:
            inner = with_children(expr, self.settled)
            self._settled[expr] = self._checked(inner) if self.runs_along_rows(inner) else inner
        return self._settled[expr]

    def _checked(self, expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return self._call(expr)
        if isinstance(expr, Subscript):
            rows, *others = [argument.value for argument in expr.arguments] or [None]
            if rows is not None or any(self.runs_along_rows(other) for other in others if other):
                raise self._refusal(expr, "A subscript")
        if isinstance(expr, Chain):
            for operator, operand in zip(("", *expr.operators), expr.operands, strict=True):
                if operator not in ("%in%", "%*%"):
                    self._check_not_recycled(operand)
                elif self.runs_along_rows(operand):
                    raise self._refusal(operand, f"A column on the right of {operator}")
        return expr

    def _call(self, call: Call) -> Call:
        function = find_function(call, self._scope)
        if function.reach is Reach.POSITION:
            raise self._refusal(call, f"{call.function}()")
        for parameter, _, argument in matched_arguments(call, function):
            if function.runs_along_rows(parameter):
                self._check_not_recycled(argument)
            elif self.runs_along_rows(argument):
                raise self._refusal(argument, f"A column as '{parameter}' of {call.function}()")
        return call if function.reach is Reach.ROW else replace(call, learned=self._learn(call, function))

    def _learn(self, call: Call, function: Function) -> Any:
        given = []
        for parameter, _, argument in matched_arguments(call, function):
            value: Any = self.evaluator.evaluate(argument)
            if function.runs_along_rows(parameter):
                parts = partial(self._parts, argument) if self.runs_along_rows(argument) else None
                value = Column(as_vector(value), parts)
            given.append((parameter, value))
        try:
            return function.call(given)
        except FormulaError:
            raise
        except PylmError as error:
            raise error_at(call, str(error)) from None

    def _parts(self, expr: Expr, function: Callable[[Vector], Any]) -> Iterable[Any]:
        task = partial(_on_values, expr, self._scope.captured, function)
        return self._data.map(columns_used([expr], self._columns), task)

    def _check_not_recycled(self, expr: Expr) -> None:
        if not self.runs_along_rows(expr) and len(as_vector(self.evaluator.evaluate(expr))) > 1:
            raise self._refusal(expr, f"The vector {deparse(expr)[:60]}")

    @staticmethod
    def _refusal(expr: Expr, subject: str) -> FormulaError:
        return error_at(
            expr, f"{subject} needs all the rows at once, and this data is read in parts. {_WAY_OUT}"
        )

    def column(self, expr: Expr | None, role: str) -> Any:
        """A whole variable, settled. It must come from the data's columns."""
        if expr is None:
            return None
        settled = self.settled(expr)
        if role == "variable":
            check_bars(self.evaluator, settled)
        value = evaluate_variable(self.evaluator, settled)
        if role == "subset" and not (isinstance(value, Numeric) and value.kind == "logical"):
            raise PylmValueError(
                'For data that is read in parts, subset must be a condition such as "x > 0".'
            )
        if not self.runs_along_rows(settled):
            raise PylmValueError(
                f"The {role} {deparse(expr).strip('`')} does not come from the data's columns, and the "
                "data is "
                f"read in parts. {_WAY_OUT}"
            )
        return settled


def _planner(
    data: Partitions, columns: tuple[str, ...], captured: Captured, surroundings: Surroundings | None
) -> _Planner:
    samples = data.samples(columns)
    table = Table(data.names, lambda position: samples[data.names[position]], pd.RangeIndex(1), True)
    return _Planner(data, columns, Variables(table, captured, surroundings))


def parts_with_beside(
    parts: FrameInParts, expressions: Iterable[Expr], surroundings: Surroundings | None
) -> FrameInParts:
    """The same rows, with further expressions evaluated in each part."""
    columns = tuple(dict.fromkeys([*parts.columns, *columns_used(expressions, parts.data.names)]))
    captured = parts.captured.copy()
    planner = _planner(parts.data, columns, captured, surroundings)
    beside = tuple(planner.column(expr, "variable") for expr in expressions)
    return replace(parts, columns=columns, captured=captured, beside=beside)


def frame_in_parts(
    expressions: FrameExpressions, data: Partitions, captured: Captured, surroundings: Surroundings | None
) -> tuple[FrameInParts, FrameExpressions]:
    """The rows to fit, and the expressions for new data."""
    columns = columns_used(expressions.every, data.names)
    planner = _planner(data, columns, captured, surroundings)
    settled = replace(
        expressions,
        variables=tuple(planner.column(expr, "variable") for expr in expressions.variables),
        subset=planner.column(expressions.subset, "subset"),
        weights=planner.column(expressions.weights, "weights"),
        offset=planner.column(expressions.offset, "offset"),
    )
    variables = tuple(evaluate_variable(planner.evaluator, expr) for expr in settled.variables)
    rows = FrameInParts(
        data, columns, settled, captured, ModelFrame(variables, None, None, pd.RangeIndex(1), None, None)
    )
    if expressions.factor_response and isinstance(variables[0], Factor):
        failure = min(rows.collect(first_response_level), default=0)
        rows = replace(
            rows,
            expressions=replace(settled, failure_level=failure),
            sample=with_binary_response(rows.sample, failure),
        )
    return rows, settled
