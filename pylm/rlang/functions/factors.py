"""Functions that make and change factors.

Those that take their levels from the data are stateful, so new data gets the same levels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.rlang.column import Column
from pylm.rlang.operators import cross
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import (
    Coded,
    Factor,
    Numeric,
    Value,
    Vector,
    as_text,
    as_vector,
    count,
    numbers,
    relabelled,
    string,
    type_name,
)

Transform = Callable[..., Vector]
stateful = partial(r_function, reach=Reach.STATEFUL)
MAX_LEVELS = 500_000
_NA = numbers(np.nan, "logical")


def few_levels(x: Vector) -> Vector:
    """The vector, unless it has so many distinct values that labelling and sorting them would be slow."""
    if len(x) > MAX_LEVELS or (isinstance(x, Numeric) and x.stored.size > MAX_LEVELS):
        values = x.codes if isinstance(x, Coded) else x.stored.ravel()
        if values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < MAX_LEVELS:
            return x
        # An ID gives itself away in its first rows.
        for part in (values[: 2 * MAX_LEVELS], values):
            if len(pd.unique(part)) > MAX_LEVELS + 1:
                raise PylmValueError(
                    f"This would be a factor with over {MAX_LEVELS:,} levels. If it is an ID, leave it out; "
                    "if it is a measurement, use it as it is or group it with cut()."
                )
    return x


def _used_levels(x: Column) -> tuple[Any, ...]:
    return x.changed(few_levels).levels()


def _coded(levels: tuple[Any, ...], known: frozenset[Any] | None, x: Vector) -> np.ndarray:
    """Codes of `x` in the levels. Labels outside `known`, if that is given, are refused."""
    strings = x if isinstance(x, Coded) else as_text(x)
    if known is not None and strings.levels != levels and not known.issuperset(strings.levels):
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


def _as_labels_of(x: Vector, levels: Numeric) -> tuple[Any, ...]:
    """The levels as `x` would write them, since numbers match by value: 1 matches TRUE."""
    values, labels = levels.values.ravel(order="F"), as_text(levels).strings()
    if not isinstance(x, Numeric) or not {x.kind, levels.kind} <= {"logical", "integer", "double"}:
        return tuple(labels)
    fits = {"logical": np.isin(values, (0, 1)), "integer": values % 1 == 0}.get(x.kind, True)
    return tuple(np.where(fits, as_text(Numeric(values, x.kind)).strings(), labels))


@stateful("factor")
def factor(
    x: Column, levels: Value = None, labels: Value = None, exclude: Value = _NA, ordered: bool | None = None
) -> Transform:
    excluded = {None} if exclude is _NA else set(as_text(exclude).strings())
    if levels is None:
        found = _used_levels(x)
        if None not in excluded and None not in found and x.any_missing():
            found = (*found, None)
        known, keys = frozenset(found) | excluded, found
    else:
        found, known = tuple(as_text(few_levels(as_vector(levels))).strings()), None
        if len(found) > MAX_LEVELS + 1 or len(set(found)) < len(found):
            raise PylmValueError("The levels of a factor must be distinct.")
        keys = _as_labels_of(x.sample, levels) if isinstance(levels, Numeric) else found
    kept, names = keys, found
    if not excluded.isdisjoint(found):
        kept = tuple(key for key, level in zip(keys, found, strict=True) if level not in excluded)
        names = tuple(level for level in found if level not in excluded)
    names = names if labels is None else tuple(as_text(labels).strings())
    if len(names) != len(kept):
        if len(names) != 1:
            raise PylmValueError(f"There are {len(names)} labels for the {len(kept)} levels {listed(kept)}.")
        names = tuple(f"{names[0]}{number + 1}" for number in range(len(kept)))
    is_ordered = _is_ordered(x.sample) if ordered is None else ordered
    return partial(_to_factor, kept, known, names, is_ordered)


@stateful("ordered")
def ordered_(x: Column, levels: Value = None, labels: Value = None, exclude: Value = _NA) -> Transform:
    return factor(x, levels, labels, exclude, True)


def _all_levels(x: Column) -> tuple[Any, ...]:
    return x.sample.levels if isinstance(x.sample, Factor) else _used_levels(x)


def _with_levels(levels: tuple[Any, ...], ordered: bool) -> Transform:
    return partial(_to_factor, levels, frozenset(levels), levels, ordered)


def _unchanged(x: Vector) -> Vector:
    return x


@stateful("as.factor")
def learn_factor(x: Column) -> Transform:
    return _unchanged if isinstance(x.sample, Factor) else _with_levels(_used_levels(x), False)


@stateful("as.ordered")
def as_ordered(x: Column) -> Transform:
    return _unchanged if _is_ordered(x.sample) else _with_levels(_used_levels(x), True)


def _need_factor(value: Value, function: str) -> Factor:
    if not isinstance(value, Factor):
        raise PylmTypeError(
            f"{function}() needs a factor, not {type_name(value)}. Use factor(x) in place of x."
        )
    return value


@stateful("droplevels")
def droplevels(x: Column) -> Transform:
    ordered = _need_factor(x.sample, "droplevels").ordered
    return _with_levels(_used_levels(x), ordered)


@stateful("addNA")
def add_na(x: Column, ifany: bool = False) -> Transform:
    levels = _all_levels(x)
    if None not in levels and (not ifany or x.any_missing()):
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
    factors = [Factor(_coded(own, frozenset(own), x), own) for own, x in zip(levels, values, strict=True)]
    if len({len(factor) for factor in factors}) > 1:
        raise PylmValueError("interaction() needs vectors of one length.")
    crossed = cross(factors, separator)
    labels = crossed.levels
    if not lexical:
        order = np.arange(len(labels)).reshape([len(own) for own in levels]).ravel(order="F")
        labels = tuple(labels[position] for position in order)
    merged = relabelled(crossed, crossed.levels)
    labels = tuple(dict.fromkeys(labels))
    return Factor(merged.codes_in(labels), labels)


@stateful("interaction")
def interaction(*columns: Column, drop: bool = False, sep: str = ".", lex_order: bool = False) -> Transform:
    if not columns:
        raise PylmValueError("interaction() needs at least one factor.")
    levels = [_all_levels(column) for column in columns]
    crossing = partial(_interact, levels, sep, lex_order)
    if not drop:
        return crossing
    if len({column.parts is None for column in columns}) > 1:
        raise PylmValueError("interaction() needs vectors of one length.")
    used: set[str] = set()
    for parts in zip(*(column.map(_unchanged) for column in columns), strict=True):
        used.update(crossing(*parts).used_levels())
    every = crossing(*(column.sample for column in columns)).levels
    return partial(_then, crossing, _with_levels(tuple(label for label in every if label in used), False))


def _then(first: Transform, second: Transform, *values: Vector) -> Vector:
    return second(first(*values))
