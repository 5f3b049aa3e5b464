"""R's operators, with its rules for NA, dates, text and factors."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError
from pylm.rlang.collate import r_sorted
from pylm.rlang.dates import parse_like
from pylm.rlang.values import (
    MAX_GENERATED_LENGTH,
    SECONDS,
    Coded,
    Factor,
    Numeric,
    Value,
    Vector,
    as_numeric,
    as_text,
    as_vector,
    doubles,
    is_missing,
    logical,
    recycled,
    scalar,
)

_TIMES = ("Date", "POSIXct")
_DURATIONS = ("difftime", "timedelta")
_WHOLE = ("integer", "logical")
DURATION_HINT = 'Say which unit you mean: as.numeric(t, units = "days").'


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    return base * base if exponent.shape == (1,) and exponent[0] == 2 else np.power(base, exponent)


_ARITHMETIC: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _time_arithmetic(sign: str, left: Numeric, right: Numeric) -> Numeric:
    """Sums and differences of dates, times and durations, and multiples of durations."""
    if sign == "+" and right.kind in _TIMES:
        left, right = right, left
    x, y = recycled(left.values, right.values)
    if left.kind in _TIMES and left.kind == right.kind and sign == "-":
        # R picks the unit of a difference of times from the data, so here it has to be named.
        return Numeric(x - y, "difftime", unit="days") if left.kind == "Date" else Numeric(x - y, "timedelta")
    if right.kind in _TIMES or (left.kind in _TIMES and sign not in "+-"):
        raise PylmTypeError(
            f"'{sign}' is not defined for {left.kind} and {right.kind}. Use as.numeric() first."
        )
    if right.kind in _DURATIONS and left.kind in (*_TIMES, *_DURATIONS):
        unit = "days" if left.kind == "Date" else left.unit if left.kind == "difftime" else "secs"
        y = y * SECONDS[right.unit or "secs"] / SECONDS[unit]
        if sign == "/":
            return Numeric(x / y)
    elif "timedelta" in (left.kind, right.kind) and sign not in "*/":
        raise PylmTypeError(f"A duration has no unit of its own. {DURATION_HINT}")
    timed = left if left.kind in (*_TIMES, *_DURATIONS) else right
    return Numeric(_ARITHMETIC[sign](x, y), timed.kind, unit=timed.unit)


def _arithmetic(sign: str, left: Numeric, right: Numeric) -> Numeric:
    if {left.kind, right.kind} & {*_TIMES, *_DURATIONS}:
        return _time_arithmetic(sign, left, right)
    whole = left.kind in _WHOLE and right.kind in _WHOLE and sign not in "/^"
    result = _ARITHMETIC[sign](*recycled(left.values, right.values))
    return Numeric(result, "integer" if whole else "double", left.column_names or right.column_names)


def _ranks(sign: str, left: Vector, right: Vector) -> tuple[np.ndarray, np.ndarray]:
    """Numbers that compare as the two sides do when at least one is text or a factor."""
    for side, other in ((left, right), (right, left)):
        if isinstance(side, Numeric) and side.kind in _TIMES:
            parsed = parse_like(side, as_text(other)).values
            return (side.values, parsed) if side is left else (parsed, side.values)
    texts = as_text(left), as_text(right)
    order: Any = {*texts[0].levels, *texts[1].levels}
    if sign not in ("==", "!="):
        factors = [side for side in (left, right) if isinstance(side, Factor)]
        if not all(factor.ordered for factor in factors):
            raise PylmTypeError(
                f"'{sign}' has no meaning for an unordered factor. Use == or %in%, or ordered()."
            )
        order = factors[0].levels if factors else r_sorted(order)
    rank = {label: position for position, label in enumerate(order)}
    x, y = (side.per_row([rank.get(label, np.nan) for label in side.levels], np.nan, float) for side in texts)
    return x, y


def _compare(sign: str, left: Vector, right: Vector) -> Numeric:
    if isinstance(left, Numeric) and isinstance(right, Numeric):
        if left.kind != right.kind and "timedelta" in (left.kind, right.kind):
            raise PylmTypeError(f"A duration has no unit of its own. {DURATION_HINT}")
        if {left.kind, right.kind} == set(_TIMES):
            raise PylmTypeError("A date cannot be compared with a date-time. Use as.Date() on the date-time.")
        x, y = recycled(left.values, right.values)
    else:
        x, y = recycled(*_ranks(sign, left, right))
    return logical(_COMPARISONS[sign](x, y), np.isnan(x) | np.isnan(y))


def _logic(sign: str, left: Value, right: Value) -> Numeric:
    x, y = recycled(doubles(left), doubles(right))
    if len(sign) == 2 and (x.size != 1 or y.size != 1):
        raise PylmValueError(f"'{sign}' takes single values. For columns, write {sign[0]}.")
    unknown = np.isnan(x) | np.isnan(y)
    if sign[0] == "&":
        false = (x == 0) | (y == 0)
        return logical(~false, unknown & ~false)
    true = (np.abs(x) > 0) | (np.abs(y) > 0)
    return logical(true, unknown & ~true)


def is_in(values: Value, table: Value) -> Numeric:
    """R's `%in%`, which is never NA."""
    values, table = as_vector(values), as_vector(table)
    if isinstance(values, Numeric) and isinstance(table, Numeric):
        found = np.isin(values.values, table.values)
    else:
        strings, wanted = as_text(values), set(as_text(table).used_levels())
        found = strings.per_row([label in wanted for label in strings.levels], False, bool)
    return logical(found | (is_missing(values) & is_missing(table).any()))


def sequence(start: float, stop: float, step: float) -> Numeric:
    """The numbers from `start` in steps up to `stop`."""
    steps = (stop - start) / step if stop != start else 0
    if not 0 <= steps < MAX_GENERATED_LENGTH:
        raise PylmValueError(
            f"A sequence must head for its end and have under {MAX_GENERATED_LENGTH:,} elements."
        )
    whole = start.is_integer() and abs(step) == 1
    return Numeric(start + step * np.arange(int(steps + 1e-10) + 1), "integer" if whole else "double")


def cross(factors: list[Factor], separator: str) -> Factor:
    """A factor with a level for each combination, in which the last factor varies fastest."""
    codes, levels = factors[0].codes.astype(np.int64), factors[0].levels
    for factor in factors[1:]:
        if len(levels) * len(factor.levels) > 1_000_000:
            raise PylmValueError("The crossed factors have over 1,000,000 combinations. Cross fewer.")
        codes = np.where((codes < 0) | (factor.codes < 0), -1, codes * len(factor.levels) + factor.codes)
        levels = tuple(f"{first}{separator}{second}" for first in levels for second in factor.levels)
    return Factor(codes, levels)


def binary(sign: str, left: Value, right: Value) -> Value:
    """The result of an infix operator."""
    if sign in _ARITHMETIC:
        return _arithmetic(sign, as_numeric(left), as_numeric(right))
    if sign in _COMPARISONS:
        return _compare(sign, as_vector(left), as_vector(right))
    if sign in ("&", "&&", "|", "||"):
        return _logic(sign, left, right)
    if sign == "%in%":
        return is_in(left, right)
    if sign == "%*%":
        x, y = doubles(left), doubles(right)
        if x.shape[-1] != y.shape[0]:
            raise PylmValueError("The sizes of the two sides of %*% do not fit.")
        return Numeric(np.atleast_2d(x) @ y.reshape(len(y), -1))
    if sign == ":":
        if isinstance(left, Factor) and isinstance(right, Factor) and len(left) == len(right):
            return cross([left, right], ":")
        start, stop = scalar(left, "each side of :"), scalar(right, "each side of :")
        return sequence(start, stop, 1 if stop >= start else -1)
    raise PylmValueError(f"The operator {sign} cannot be used here.")


def unary(sign: str, operand: Value) -> Value:
    """The result of a prefix operator."""
    if sign == "~" or isinstance(operand, Coded):
        raise PylmTypeError(f"'{sign}' needs numbers or logicals. R writes 'not' as !.")
    value = as_numeric(operand)
    if sign == "!":
        return logical(value.values == 0, np.isnan(value.values))
    kind = "integer" if value.kind == "logical" else value.kind
    return Numeric(-value.values if sign == "-" else value.values, kind, value.column_names, value.unit)
