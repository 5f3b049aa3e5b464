"""Evaluate an expression tree. Only functions of pylm's table, or ones given in `env`, can run."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

import pylm.rlang.functions  # noqa: F401  (fills the table)
from pylm.errors import FormulaError, PylmError, PylmValueError
from pylm.rlang.column import Column
from pylm.rlang.dates import MONTHS
from pylm.rlang.deparse import quoted_name
from pylm.rlang.hints import NAME_HINTS, PATSY_CONTRAST_HINTS, function_hint
from pylm.rlang.operators import binary, unary
from pylm.rlang.parse import error_at
from pylm.rlang.registry import DOTS, FUNCTIONS, Function, Reach
from pylm.rlang.subscripts import member, subscript
from pylm.rlang.syntax import (
    Call,
    Chain,
    Expr,
    Literal,
    Member,
    Name,
    Parenthesis,
    Subscript,
    Unary,
    with_children,
)
from pylm.rlang.values import (
    FALSE,
    TRUE,
    Numeric,
    Record,
    Value,
    Vector,
    as_columns,
    as_vector,
    numbers,
    text,
)

MAX_GENERATED_CELLS = 200_000_000
_SMALL_LENGTH = 10_000
_ALPHABET = "abcdefghijklmnopqrstuvwxyz"
BUILT_IN_VALUES: dict[str, Value] = {
    "T": TRUE,
    "F": FALSE,
    "pi": numbers(math.pi),
    "letters": text(_ALPHABET),
    "LETTERS": text(_ALPHABET.upper()),
    "month.name": text(MONTHS),
    "month.abb": text(month[:3] for month in MONTHS),
}


class Scope(Protocol):
    """Where names are found."""

    def find(self, name: str) -> Value:
        """The variable of that name, or None."""

    def function(self, name: str) -> Function | None:
        """The user's own function of that name, or None."""

    def why_not_found(self, name: str) -> str:
        """A sentence that helps with a name that `find` lacks."""


def find_function(call: Call, scope: Scope) -> Function:
    """The function that a call names."""
    name = call.function
    function = (scope.function(name) if call.package is None else None) or FUNCTIONS.get(name)
    if function is None:
        raise error_at(call, f"Unknown function '{name}'. {function_hint(name)}")
    if call.package not in (None, function.package):
        raise error_at(
            call,
            f"pylm's {name}() is {function.package}::{name}(), and is not in the package {call.package}. "
            "For another function of that name, pass your own in env.",
        )
    return function


def matched_arguments(call: Call, function: Function) -> list[tuple[str, str | None, Expr]]:
    """(parameter, name, expression) for each argument given."""
    matched = []
    for parameter, argument in zip(function.match(call.arguments), call.arguments, strict=True):
        value, name = argument.value, argument.name
        if value is None:
            continue
        if isinstance(value, Name) and function.takes_as_symbol(parameter, value):
            value = Literal(value.name, "character")
        elif isinstance(value, Name) and name is None and function.name == "cbind":
            name = value.name
        matched.append((parameter, name, value))
    return matched


def _rows(value: Value) -> Vector:
    return as_columns(value) if isinstance(value, Record) else as_vector(value)


class Evaluator:
    """Evaluates expressions in one scope, and remembers what stateful functions learn."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._learned: dict[int, tuple[Call, Callable[..., Value]]] = {}
        self._longest_variable = _SMALL_LENGTH
        self._generated_cells = 0

    def evaluate(self, expr: Expr) -> Value:
        if type(expr) is Name:
            return self._variable(expr)
        try:
            with np.errstate(all="ignore"):
                return self._counted(self._compound(expr))
        except FormulaError:
            raise
        except (PylmError, OverflowError) as error:
            raise error_at(expr, str(error)) from None
        except MemoryError:
            raise error_at(expr, "There is not enough memory for this. Fit from files instead.") from None

    def _counted(self, value: Value) -> Value:
        """Bound the work on vectors longer than the data, of which a short text could ask any number."""
        if isinstance(value, Vector) and len(value) > self._longest_variable:
            self._generated_cells += value.stored.size if isinstance(value, Numeric) else len(value)
            if self._generated_cells > MAX_GENERATED_CELLS:
                raise PylmValueError(
                    f"The formula makes over {MAX_GENERATED_CELLS:,} values in vectors longer than its data. "
                    "Compute them first, and pass the result."
                )
        return value

    def with_learned_state(self, expr: Expr) -> Expr:
        """The expression with what its functions learned here built in, for use on other rows."""
        if not self._learned or type(expr) is Name:
            return expr
        copy = with_children(expr, self.with_learned_state)
        if isinstance(copy, Call) and id(expr) in self._learned:
            return replace(copy, learned=self._learned[id(expr)][1])
        return copy

    def _variable(self, expr: Name) -> Value:
        value = self.scope.find(expr.name)
        if value is None:
            value = BUILT_IN_VALUES.get(expr.name)
        if value is None:
            hint = NAME_HINTS.get(expr.name) or self.scope.why_not_found(expr.name)
            hint = f"{hint} {PATSY_CONTRAST_HINTS.get(expr.name, '')}"
            raise error_at(expr, f"Unknown name '{quoted_name(expr.name).strip('`')}'. {hint}".strip())
        n_rows = value.n_rows if isinstance(value, Record) else len(value)
        self._longest_variable = max(self._longest_variable, n_rows or 0)
        return value

    def _compound(self, expr: Expr) -> Value:
        match expr:
            case Literal(kind="NULL"):
                return None
            case Literal(kind="character"):
                return text([None if expr.value is None else str(expr.value)])
            case Literal():
                return numbers(math.nan if expr.value is None else expr.value, expr.kind)
            case Parenthesis():
                return self.evaluate(expr.inner)
            case Unary():
                return unary(expr.operator, self.evaluate(expr.operand))
            case Chain():
                result = self.evaluate(expr.operands[0])
                for sign, operand in zip(expr.operators, expr.operands[1:], strict=True):
                    result = binary(sign, self._counted(result), self.evaluate(operand))
                return result
            case Member():
                return member(self.evaluate(expr.target), expr.name)
            case Subscript():
                if any(argument.name is not None for argument in expr.arguments):
                    raise error_at(expr, "A subscript cannot have named arguments. To compare, write ==.")
                indexes = [
                    None if a.value is None else as_vector(self.evaluate(a.value)) for a in expr.arguments
                ]
                return subscript(self.evaluate(expr.target), indexes, expr.double)
            case Call():
                return self._call(expr)
        raise error_at(expr, "This cannot be evaluated.")

    def _call(self, call: Call) -> Value:
        function = find_function(call, self.scope)
        if call.learned is not None and function.reach is Reach.SUMMARY:
            return call.learned
        arguments = matched_arguments(call, function)
        if call.learned is not None:
            return call.learned(*(_rows(self.evaluate(expr)) for expr in row_arguments(function, arguments)))

        through_columns = function.reach in (Reach.STATEFUL, Reach.SUMMARY)
        given: list[tuple[str, Any]] = []
        for parameter, name, expr in arguments:
            value: Any = self.evaluate(expr)
            if through_columns and function.runs_along_rows(parameter):
                value = Column(_rows(value))
            given.append((parameter, (name, value) if function.named_dots and parameter == DOTS else value))
        result = function.call(given)
        if function.reach is not Reach.STATEFUL:
            return result
        self._learned[id(call)] = (call, result)  # holding the call keeps its id from being reused
        return result(*(column.sample for column in row_arguments(function, given)))


def row_arguments(function: Function, arguments: list[Any]) -> list[Any]:
    """Of tuples that start with a parameter, the last items of those along the rows, the dots last."""
    along = [argument for argument in arguments if function.runs_along_rows(argument[0])]
    return [argument[-1] for argument in sorted(along, key=lambda argument: argument[0] == DOTS)]
