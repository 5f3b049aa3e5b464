"""R's operators, with its rules for NA, dates, text and factors."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError
from pylm.rlang.collate import r_sorted
from pylm.rlang.dates import clock_seconds, parse_like
from pylm.rlang.values import (
    MAX_CELLS,
    MAX_GENERATED_LENGTH,
    SECONDS,
    Coded,
    Factor,
    Numeric,
    Value,
    Vector,
    as_array,
    as_numeric,
    as_text,
    as_vector,
    check_cells,
    check_one_unit,
    doubles,
    logical,
    recycled,
    scalar,
    time_unit,
)

_TIMES = ("Date", "POSIXct")
_DURATIONS = ("difftime", "timedelta")
_WHOLE = ("integer", "logical")
DURATION_HINT = 'Say which unit you mean: as.numeric(t, units = "days").'
AS_DATE_HINT = "Put as.Date() around the date-time, with tz = if its days are not those of UTC."
NO_UNIT = f"A duration has no unit of its own. {DURATION_HINT}"


def shaped_like(result: Numeric, *operands: Value) -> Numeric:
    """The result of an operation by element, with the column names of the first operand that has any."""
    for operand in operands if result.stored.ndim == 2 else ():
        if (
            isinstance(operand, Numeric)
            and operand.column_names
            and operand.stored.shape == result.stored.shape
        ):
            return replace(result, column_names=operand.column_names)
    return result


def power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    """R's `^`. The last digit of `np.power` depends on the processor, and that of `float_power` does not."""
    if exponent.shape == (1,) and exponent[0] % 1 == 0:
        return base * base if exponent[0] == 2 else np.float_power(base, exponent)
    return np.where((base < 0) & (exponent % 1 != 0), np.nan, np.float_power(base, exponent))


def _quotient(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(x), x / y, np.floor_divide(x, y))


_ARITHMETIC: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": power,
    "%%": np.mod,
    "%/%": _quotient,
}
_COMPARISONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _as_days(times: Numeric) -> Numeric:
    """Date-times that are all at midnight, which is how pandas holds dates."""
    days = clock_seconds(times, times.unit) / SECONDS["days"]
    if (days > np.floor(days)).any():
        raise PylmTypeError(f"A date cannot meet a time of day. {AS_DATE_HINT}")
    return Numeric(days, "Date")


def _in_one_unit(left: Numeric, right: Numeric) -> list[Numeric]:
    """A date and a date-time meet in days. As in R, two durations whose units differ meet in seconds."""
    if {left.kind, right.kind} == set(_TIMES):
        return [own if own.kind == "Date" else _as_days(own) for own in (left, right)]
    if left.kind in _DURATIONS and right.kind in _DURATIONS and time_unit(left) != time_unit(right):
        return [
            Numeric(own.values * SECONDS[own.unit or "secs"], own.kind, unit=own.unit and "secs")
            for own in (left, right)
        ]
    return [left, right]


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
    if right.kind in _DURATIONS and (unit := time_unit(left)):
        y = y * SECONDS[right.unit or "secs"] / SECONDS[unit]
        y = np.rint(y) if left.kind == "Date" else y  # R moves a date by whole days
        if sign == "/":
            return Numeric(x / y)
    elif (left.kind == "timedelta" and sign not in "*/") or (right.kind == "timedelta" and sign != "*"):
        raise PylmTypeError(NO_UNIT)
    timed = left if left.kind in (*_TIMES, *_DURATIONS) else right
    return Numeric(_ARITHMETIC[sign](x, y), timed.kind, unit=timed.unit)


def _arithmetic(sign: str, left: Numeric, right: Numeric) -> Numeric:
    if {left.kind, right.kind} & {*_TIMES, *_DURATIONS}:
        return _time_arithmetic(sign, *_in_one_unit(left, right))
    whole = left.kind in _WHOLE and right.kind in _WHOLE and sign not in "/^"
    result = _ARITHMETIC[sign](*recycled(left.values, right.values))
    if whole and sign == "%/%":
        result[np.isinf(result)] = np.nan
    return shaped_like(Numeric(result, "integer" if whole else "double"), left, right)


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
            raise PylmTypeError(NO_UNIT)
        x, y = recycled(*(side.values for side in _in_one_unit(left, right)))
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


def first_matches(values: Value, table: Value) -> np.ndarray:
    """R's `match`, counting from 0, with -1 for no match. NA matches NA."""
    values, table = as_vector(values), as_vector(table)
    if isinstance(values, Numeric) and isinstance(table, Numeric):
        check_one_unit(*(sides := _in_one_unit(values, table)))
        keys, known = (side.values.ravel(order="F") for side in sides)
    else:
        strings = as_text(table)
        levels = (*strings.levels, None)
        keys, known = as_text(values).codes_in(levels), strings.codes_in(levels)
    distinct, firsts = np.unique(known, return_index=True)
    return np.append(firsts, -1)[pd.Index(distinct).get_indexer(keys)]


def is_in(values: Value, table: Value) -> Numeric:
    """R's `%in%`, which is never NA."""
    return logical(first_matches(values, table) >= 0)


def sequence(start: float, stop: float, step: float | None = None) -> Numeric:
    """The numbers from `start` in steps up to `stop`, give or take the fuzz of R's ?seq and ?Colon."""
    fuzz = 1e-7 if step is None else 1e-10
    step = (1 if stop >= start else -1) if step is None else step
    steps = (stop - start) / step if stop != start else stop - start  # NaN if both are infinite
    if not 0 <= steps < MAX_GENERATED_LENGTH:
        raise PylmValueError(
            f"A sequence must head for its end and have under {MAX_GENERATED_LENGTH:,} elements."
        )
    whole = start.is_integer() and abs(step) == 1 and max(abs(start), abs(stop)) < 2**31
    return Numeric(start + step * np.arange(int(steps + fuzz) + 1), "integer" if whole else "double")


def cross(factors: list[Factor], separator: str) -> Factor:
    """A factor with a level for each combination, in which the last factor varies fastest."""
    codes, levels = factors[0].codes.astype(np.int64), factors[0].levels
    for factor in factors[1:]:
        if len(levels) * len(factor.levels) > 1_000_000:
            raise PylmValueError("The crossed factors have over 1,000,000 combinations. Cross fewer.")
        codes = np.where((codes < 0) | (factor.codes < 0), -1, codes * len(factor.levels) + factor.codes)
        levels = tuple(f"{first}{separator}{second}" for first in levels for second in factor.levels)
    return Factor(codes, levels)


def _matrix_product(left: Numeric, right: Numeric) -> Numeric:
    x, y = np.atleast_2d(left.values), np.atleast_2d(right.values.T).T
    if x.shape[1] != len(y):
        raise PylmValueError("The sizes of the two sides of %*% do not fit.")
    check_cells(len(x), y.shape[1])
    if x.size * y.shape[1] > 25 * MAX_CELLS:
        raise PylmValueError("The product is too large for a formula. Compute it first, and pass the result.")
    return Numeric(x @ y, column_names=right.column_names)


def binary(sign: str, left: Value, right: Value) -> Value:
    """The result of an infix operator."""
    if sign in _ARITHMETIC:
        return _arithmetic(sign, as_numeric(left), as_numeric(right))
    if sign in _COMPARISONS:
        sides = as_array(left), as_array(right)
        return shaped_like(_compare(sign, *sides), *sides)
    if sign in ("&", "&&", "|", "||"):
        return shaped_like(_logic(sign, left, right), left, right)
    if sign == "%in%":
        return is_in(left, right)
    if sign == "%*%":
        return _matrix_product(as_numeric(left), as_numeric(right))
    if sign == ":":
        if isinstance(left, Factor) and isinstance(right, Factor) and len(left) == len(right):
            return cross([left, right], ":")
        start, stop = scalar(left, "each side of :"), scalar(right, "each side of :")
        return sequence(start, stop)
    raise PylmValueError(f"The operator {sign} cannot be used here.")


def unary(sign: str, operand: Value) -> Value:
    """The result of a prefix operator."""
    if sign == "~" or isinstance(operand, Coded):
        raise PylmTypeError(f"'{sign}' needs numbers or logicals. R writes 'not' as !.")
    value = as_numeric(operand)
    if sign == "!":
        return shaped_like(logical(value.values == 0, np.isnan(value.values)), value)
    kind = "integer" if value.kind == "logical" else value.kind
    return Numeric(-value.values if sign == "-" else value.values, kind, value.column_names, value.unit)
