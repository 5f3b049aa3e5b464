"""Functions that sort numbers into intervals."""

from functools import partial
from itertools import pairwise

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.numbers import format_c
from pylm.rlang.column import Column
from pylm.rlang.functions.factors import MAX_LEVELS, Transform, stateful
from pylm.rlang.registry import r_function
from pylm.rlang.values import (
    Coded,
    Factor,
    Numeric,
    Value,
    Vector,
    as_numeric,
    as_text,
    check_one_unit,
    count,
    doubles,
    numbers,
    relabelled,
)

_THREE = numbers(3)


def _even_breaks(x: Column, n_intervals: int) -> np.ndarray:
    """Equal intervals, with the outer limits moved out by a thousandth of the range."""
    extent = x.extent()
    low, high = extent.smallest, extent.largest
    if n_intervals < 2 or not np.isfinite(high - low):
        raise PylmValueError("cut() needs finite numbers, and 2 or more intervals.")
    margin = ((high - low) or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, n_intervals + 1)
    breaks = np.linspace(low, high, n_intervals + 1)
    breaks[[0, -1]] += -margin, margin
    return breaks


def _interval_labels(breaks: np.ndarray, right: bool, include_lowest: bool, digits: int) -> tuple[str, ...]:
    for shown in range(digits, max(12, digits) + 1):
        ends = [format_c(limit, shown, width=1) for limit in breaks]
        if breaks[0] == -np.inf and breaks[-1] == np.inf:
            ends[-1] = " Inf"  # R writes the two infinities at one width
        if len(set(ends)) == len(ends):
            break
    else:
        return tuple(f"Range_{number}" for number in range(1, len(breaks)))
    opener, closer = "(]" if right else "[)"
    labels = [f"{opener}{low},{high}{closer}" for low, high in pairwise(ends)]
    if include_lowest:
        outermost = 0 if right else -1
        labels[outermost] = f"[{labels[outermost][1:-1]}]"
    return tuple(labels)


def _cut(
    breaks: np.ndarray,
    right: bool,
    include_lowest: bool,
    labels: tuple[str, ...] | None,
    ordered: bool,
    x: Vector,
) -> Vector:
    values = doubles(x).ravel(order="F")
    codes = np.searchsorted(breaks, values, side="left" if right else "right") - 1
    if include_lowest:
        codes[values == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    codes[codes >= len(breaks) - 1] = -1
    if labels is None:
        return Numeric(np.where(codes < 0, np.nan, codes + 1.0), "integer")
    merged = relabelled(Coded(codes, labels), labels)
    return Factor(merged.codes, merged.levels, ordered)


@stateful("cut")
def cut(
    x: Column,
    breaks: Value,
    labels: Value = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: Value = _THREE,
    ordered_result: bool = False,
) -> Transform:
    if as_numeric(x.sample).kind in ("Date", "POSIXct"):
        raise PylmTypeError('cut() of dates is not supported. Use format(x, "%Y-%m") or as.numeric(x).')
    check_one_unit(as_numeric(x.sample), as_numeric(breaks))
    limits = np.sort(doubles(breaks).ravel())
    if limits.size > MAX_LEVELS:
        raise PylmValueError(f"cut() takes at most {MAX_LEVELS:,} breaks.")
    limits = (
        _even_breaks(x, count(breaks, "breaks", MAX_LEVELS))
        if limits.size == 1
        else limits[~np.isnan(limits)]
    )
    if limits.size < 2 or (limits[1:] == limits[:-1]).any():
        raise PylmValueError("The breaks of cut() must be 2 or more distinct numbers. Try unique() on them.")
    names: tuple[str, ...] | None
    if labels is None:
        names = _interval_labels(limits, right, include_lowest, count(dig_lab, "dig.lab", 22))
    elif isinstance(labels, Numeric) and labels.kind == "logical" and labels.values.tolist() == [0]:
        names = None
    elif len(names := tuple(as_text(labels).strings())) != limits.size - 1:
        raise PylmValueError(f"There are {len(names)} labels for {limits.size - 1} intervals.")
    return partial(_cut, limits, right, include_lowest, names, ordered_result)


@r_function("findInterval", settings=("vec",))
def find_interval(x: Value, vec: Value) -> Numeric:
    check_one_unit(as_numeric(x), as_numeric(vec))
    values, limits = doubles(x).ravel(order="F"), doubles(vec).ravel(order="F")
    if np.isnan(limits).any() or (np.diff(limits) < 0).any():
        raise PylmValueError("'vec' must be in increasing order, with no missing values.")
    return Numeric(np.where(np.isnan(values), np.nan, np.searchsorted(limits, values, "right")), "integer")
