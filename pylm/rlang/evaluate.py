"""Evaluate an expression tree. Only functions of pylm's table, or ones given in `env`, can run."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

import pylm.rlang.functions  # noqa: F401  (fills the table)
from pylm.errors import FormulaError, PylmError, PylmValueError
from pylm.rlang.column import Column
from pylm.rlang.dates import MONTHS
from pylm.rlang.deparse import quoted_name
from pylm.rlang.hints import NAME_HINTS, PATSY_CONTRAST_HINTS, function_hint
from pylm.rlang.operators import NO_UNIT, binary, unary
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
    variable_names,
    with_children,
)
from pylm.rlang.values import (
    FALSE,
    TRUE,
    Numeric,
    Record,
    Value,
    Vector,
    as_array,
    as_vector,
    numbers,
    text,
)

MAX_GENERATED_CELLS = 200_000_000
_SMALL_LENGTH = 10_000
# These may take a duration whose unit is unknown. Any other would read its seconds as plain numbers.
_UNIT_FREE = """
    as.numeric as.double is.na is.finite complete.cases na.omit I abs pmin pmax min max range sum mean median
    quantile c head tail rev diff rep replace sort order rank unique duplicated which.min which.max length
""".split()  # noqa: SIM905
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


def kept_value(expr: Expr) -> Vector | None:
    """The value from the fitted rows that stands in for an expression such as `mean(x)`."""
    learned = getattr(expr, "learned", None)
    return learned if isinstance(learned, Vector) else None


class Evaluator:
    """Evaluates expressions in one scope, and remembers what stateful functions learn."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # By the id of a node, which holding the node keeps from being reused.
        self._learned: dict[int, tuple[Expr, Reach, Any]] = {}
        self._lengths: dict[int, int] = {}
        self._longest_variable = _SMALL_LENGTH
        self._generated_cells = 0

    def evaluate(self, expr: Expr) -> Value:
        if type(expr) is Name:
            return self._variable(expr)
        if (kept := kept_value(expr)) is not None:
            return kept
        try:
            with np.errstate(all="ignore"):
                value = self._counted(self._compound(expr))
        except FormulaError:
            raise
        except (PylmError, OverflowError) as error:
            raise error_at(expr, str(error)) from None
        except MemoryError:
            raise error_at(expr, "There is not enough memory for this. Fit from files instead.") from None
        if isinstance(value, Vector):
            self._lengths[id(expr)] = len(value)
        return value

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
        """A variable that was evaluated here, with what it drew from all rows built in, for other rows."""
        return self._settled(expr, self._lengths.get(id(expr))) if self._learned else expr

    def _settled(self, expr: Expr, n_rows: int | None) -> Expr:
        """Besides summaries, a part that has no value for each row is kept, such as `x[1]` or `length(x)`.

        Not so where rows are moved about, and `n_rows` is None: the lag `x[-length(x)]` must count anew.
        """
        _, reach, learned = self._learned.get(id(expr), (expr, Reach.ROW, None))
        if reach is Reach.POSITION:
            if not isinstance(learned, Vector) or n_rows in (None, len(learned)):
                is_users = isinstance(expr, Call) and self.scope.function(expr.function) is not None
                learned, n_rows = None, n_rows if is_users else None
            elif not variable_names(expr):
                return expr
        copy = with_children(expr, partial(self._settled, n_rows=n_rows))
        return (
            replace(copy, learned=learned)
            if learned is not None and isinstance(copy, Call | Subscript)
            else copy
        )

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
                picked = subscript(self.evaluate(expr.target), indexes, expr.double)
                self._learned[id(expr)] = (expr, Reach.POSITION, picked)
                return picked
            case Call():
                return self._call(expr)
        raise error_at(expr, "This cannot be evaluated.")

    def _call(self, call: Call) -> Value:
        function = find_function(call, self.scope)
        arguments = matched_arguments(call, function)
        if call.learned is not None:
            return call.learned(
                *(as_array(self.evaluate(expr)) for expr in row_arguments(function, arguments))
            )

        through_columns = function.reach in (Reach.STATEFUL, Reach.SUMMARY)
        given: list[tuple[str, Any]] = []
        for parameter, name, expr in arguments:
            value: Any = self.evaluate(expr)
            is_duration = isinstance(value, Numeric) and value.kind == "timedelta"
            if is_duration and function.name not in _UNIT_FREE and function is FUNCTIONS.get(function.name):
                raise PylmValueError(NO_UNIT)
            if through_columns and function.runs_along_rows(parameter):
                value = Column(as_array(value))
            given.append((parameter, (name, value) if function.named_dots and parameter == DOTS else value))
        result = function.call(given)
        if function.reach is not Reach.ROW:
            self._learned[id(call)] = (call, function.reach, result)
        if function.reach is not Reach.STATEFUL:
            return result
        return result(*(column.sample for column in row_arguments(function, given)))


def row_arguments(function: Function, arguments: list[Any]) -> list[Any]:
    """Of tuples that start with a parameter, the last items of those along the rows, the dots last."""
    along = [argument for argument in arguments if function.runs_along_rows(argument[0])]
    return [argument[-1] for argument in sorted(along, key=lambda argument: argument[0] == DOTS)]
