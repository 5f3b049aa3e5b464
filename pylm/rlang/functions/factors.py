"""Functions that make and change factors.

Those that take their levels from the data are stateful, so new data gets the same levels.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.printing.numbers import format_c
from pylm.rlang.column import Column
from pylm.rlang.contrasts import CONTRAST_NAMES, Contrasts, matrix_contrasts, named_contrasts, polynomial
from pylm.rlang.operators import cross
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import (
    FALSE,
    TRUE,
    Coded,
    Factor,
    Numeric,
    Text,
    Value,
    Vector,
    as_numeric,
    as_text,
    count,
    doubles,
    flag,
    numbers,
    relabelled,
    string,
    type_name,
)

Transform = Callable[..., Vector]
stateful = partial(r_function, reach=Reach.STATEFUL)
_NA, _ONE, _THREE = numbers(np.nan, "logical"), numbers(1), numbers(3)
_MOST_CONTRAST_LEVELS = 12_000
_SHORT_CONTRAST_NAMES = tuple(name.removeprefix("contr.") for name in CONTRAST_NAMES)


def _coded(levels: tuple[Any, ...], known: frozenset[Any] | None, x: Vector) -> np.ndarray:
    """Codes of `x` in the levels. Labels outside `known`, if that is given, are refused."""
    strings = x if isinstance(x, Coded) else as_text(x)
    if known is not None and not known.issuperset(strings.levels):
        new = [label for label in strings.used_levels() if label not in known]
        if new:
            raise PylmValueError(
                f"The new level(s) {listed(new)} did not occur in the fitted data, which had "
                f"{listed(levels)}."
            )
    return strings.codes_in(levels)


def _to_factor(
    levels: tuple[Any, ...], known: frozenset[Any] | None, labels: tuple[Any, ...], ordered: bool, x: Vector
) -> Factor:
    codes = _coded(levels, known, x)
    if len(set(labels)) < len(labels):
        merged = relabelled(Coded(codes, levels), labels)
        codes, labels = merged.codes, merged.levels
    return Factor(codes, labels, ordered)


def _is_ordered(value: Vector) -> bool:
    return isinstance(value, Factor) and value.ordered


@stateful("factor")
def factor(
    x: Column, levels: Value = None, labels: Value = None, exclude: Value = _NA, ordered: Value = None
) -> Transform:
    excluded = set(as_text(exclude).strings())
    if levels is None:
        found = x.levels()
        if None not in excluded and None not in found and x.any_missing():
            found = (*found, None)
        known = frozenset(found) | excluded
    else:
        like_x = isinstance(levels, Numeric) and isinstance(x.sample, Numeric) and x.sample.kind == "integer"
        whole = like_x and (doubles(levels) % 1 == 0).all()
        found, known = (
            tuple(as_text(numbers(doubles(levels), "integer") if whole else levels).strings()),
            None,
        )
        if len(set(found)) < len(found):
            raise PylmValueError("The levels of a factor must be distinct.")
    kept = tuple(level for level in found if level not in excluded)
    names = kept if labels is None else tuple(as_text(labels).strings())
    if len(names) != len(kept):
        if len(names) != 1:
            raise PylmValueError(f"There are {len(names)} labels for the {len(kept)} levels {listed(kept)}.")
        names = tuple(f"{names[0]}{number + 1}" for number in range(len(kept)))
    is_ordered = _is_ordered(x.sample) if ordered is None else flag(ordered, "ordered")
    return partial(_to_factor, kept, known, names, is_ordered)


@stateful("ordered")
def ordered_(x: Column, levels: Value = None, labels: Value = None, exclude: Value = _NA) -> Transform:
    return factor(x, levels, labels, exclude, TRUE)


def _all_levels(x: Column) -> tuple[Any, ...]:
    return x.sample.levels if isinstance(x.sample, Factor) else x.levels()


def _with_levels(levels: tuple[Any, ...], ordered: bool) -> Transform:
    return partial(_to_factor, levels, frozenset(levels), levels, ordered)


def _unchanged(x: Vector) -> Vector:
    return x


@stateful("as.factor")
def as_factor_(x: Column) -> Transform:
    return _unchanged if isinstance(x.sample, Factor) else _with_levels(x.levels(), False)


@stateful("as.ordered")
def as_ordered(x: Column) -> Transform:
    return _unchanged if _is_ordered(x.sample) else _with_levels(x.levels(), True)


def _need_factor(value: Value, function: str) -> Factor:
    if not isinstance(value, Factor):
        raise PylmTypeError(
            f"{function}() needs a factor, not {type_name(value)}. Use factor(x) in place of x."
        )
    return value


@stateful("droplevels")
def droplevels(x: Column) -> Transform:
    return _with_levels(x.levels(), _need_factor(x.sample, "droplevels").ordered)


@stateful("addNA")
def add_na(x: Column, ifany: Value = FALSE) -> Transform:
    levels = _all_levels(x)
    if None not in levels and (not flag(ifany, "ifany") or x.any_missing()):
        levels = (*levels, None)
    return _with_levels(levels, _is_ordered(x.sample))


@r_function("relevel", package="stats", settings=("ref",))
def relevel(x: Value, ref: Value) -> Factor:
    original = _need_factor(x, "relevel")
    if original.ordered:
        raise PylmTypeError(
            "relevel() is for unordered factors. Use factor(x, ordered = FALSE) in place of x."
        )
    if isinstance(ref, Numeric):
        position = count(ref, "ref", len(original.levels))
        if position == 0:
            raise PylmValueError("'ref' counts levels from 1. To name the level 0, put it in quotes.")
        first = original.levels[position - 1]
    elif (first := string(ref, "ref")) not in original.levels:
        hint = did_you_mean(first, filter(None, original.levels))
        raise PylmValueError(f"'{first}' is not one of the levels {listed(original.levels)}.{hint}")
    levels = (first, *(level for level in original.levels if level != first))
    return Factor(original.codes_in(levels), levels)


def _interact(levels: list[tuple[Any, ...]], separator: str, lexical: bool, *values: Vector) -> Factor:
    if len({len(value) for value in values}) > 1:
        raise PylmValueError("interaction() needs vectors of one length.")
    factors = [Factor(_coded(own, frozenset(own), x), own) for own, x in zip(levels, values, strict=True)]
    crossed = cross(factors, separator)
    labels = crossed.levels
    if not lexical:
        order = np.arange(len(labels)).reshape([len(own) for own in levels]).ravel(order="F")
        labels = tuple(labels[position] for position in order)
    merged = relabelled(crossed, crossed.levels)
    labels = tuple(dict.fromkeys(labels))
    return Factor(merged.codes_in(labels), labels)


@stateful("interaction")
def interaction(
    *columns: Column, drop: Value = FALSE, sep: Value = None, lex_order: Value = FALSE
) -> Transform:
    # A model drops unused levels in any case, so `drop` changes nothing that it can see.
    flag(drop, "drop")
    if not columns:
        raise PylmValueError("interaction() needs at least one factor.")
    separator = "." if sep is None else string(sep, "sep")
    return partial(
        _interact, [_all_levels(column) for column in columns], separator, flag(lex_order, "lex.order")
    )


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
    values = doubles(x).ravel()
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
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value = _THREE,
    ordered_result: Value = FALSE,
) -> Transform:
    if as_numeric(x.sample).kind in ("Date", "POSIXct"):
        raise PylmTypeError('cut() of dates is not supported. Use format(x, "%Y-%m") or as.numeric(x).')
    limits = np.sort(doubles(breaks))
    limits = (
        _even_breaks(x, count(breaks, "breaks", 1_000_000)) if limits.size == 1 else limits[~np.isnan(limits)]
    )
    if limits.size < 2 or (limits[1:] == limits[:-1]).any():
        raise PylmValueError("The breaks of cut() must be 2 or more distinct numbers. Try unique() on them.")
    closed = flag(right, "right"), flag(include_lowest, "include.lowest")
    names: tuple[str, ...] | None
    if labels is None:
        names = _interval_labels(limits, *closed, count(dig_lab, "dig.lab", 22))
    elif isinstance(labels, Numeric) and labels.kind == "logical" and labels.values.tolist() == [0]:
        names = None
    elif len(names := tuple(as_text(labels).strings())) != limits.size - 1:
        raise PylmValueError(f"There are {len(names)} labels for {limits.size - 1} intervals.")
    return partial(_cut, limits, *closed, names, flag(ordered_result, "ordered_result"))


@r_function(
    "C",
    package="stats",
    settings=("contr", "how.many", "base"),
    symbols=("contr", (*CONTRAST_NAMES, *_SHORT_CONTRAST_NAMES)),
)
def set_contrasts(
    object_: Value, contr: Value = None, how_many: Value = None, *, base: Value = None
) -> Factor:
    original = _need_factor(object_, "C")
    n_levels = len(original.levels)
    if n_levels > _MOST_CONTRAST_LEVELS:
        raise PylmValueError(f"C() is limited to {_MOST_CONTRAST_LEVELS:,} levels, not {n_levels:,}.")
    n_columns = None if how_many is None else count(how_many, "how.many", n_levels)
    if isinstance(contr, Numeric):
        return replace(
            original, contrasts=matrix_contrasts(contr.values, contr.column_names, n_levels, n_columns)
        )
    name = ("poly" if original.ordered else "treatment") if contr is None else string(contr, "contr")
    name = f"contr.{name}" if name in _SHORT_CONTRAST_NAMES else name
    if base is not None and name != "contr.treatment":
        raise PylmValueError("'base' goes only with contr.treatment.")
    chosen = named_contrasts(name, original.levels, 1 if base is None else count(base, "base"))
    if n_columns is not None:
        chosen = matrix_contrasts(chosen.matrix, chosen.column_names, n_levels, n_columns)
    return replace(original, contrasts=chosen if base is not None or n_columns is not None else name)


def _as_matrix(contrasts: Contrasts) -> Numeric:
    return Numeric(contrasts.matrix, column_names=contrasts.column_names)


def _levels_argument(n: Value) -> tuple[Any, ...]:
    if isinstance(n, Text) or (n is not None and len(n) > 1):
        return tuple(as_text(n).strings())
    return tuple(range(1, count(n, "n", _MOST_CONTRAST_LEVELS) + 1))


def _contrast_matrix(name: str, n: Value) -> Numeric:
    return _as_matrix(named_contrasts(name, _levels_argument(n)))


for _name in ("contr.sum", "contr.helmert", "contr.SAS"):
    r_function(_name, reach=Reach.POSITION, package="stats")(partial(_contrast_matrix, _name))


@r_function("contr.treatment", reach=Reach.POSITION, package="stats")
def contr_treatment(n: Value, base: Value = _ONE) -> Numeric:
    return _as_matrix(named_contrasts("contr.treatment", _levels_argument(n), count(base, "base")))


@r_function("contr.poly", reach=Reach.POSITION, package="stats")
def contr_poly(n: Value, scores: Value = None) -> Numeric:
    if scores is None:
        return _contrast_matrix("contr.poly", n)
    if len(np.unique(doubles(scores))) != len(_levels_argument(n)):
        raise PylmValueError("'scores' must be one distinct number for each level.")
    return _as_matrix(polynomial(doubles(scores)))
