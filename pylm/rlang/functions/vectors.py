"""Functions that build, join and rearrange vectors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.rlang.operators import sequence
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.values import (
    FALSE,
    MAX_GENERATED_LENGTH,
    Coded,
    Factor,
    Numeric,
    Record,
    Text,
    Value,
    Vector,
    as_factor,
    as_numeric,
    as_text,
    as_vector,
    count,
    doubles,
    flag,
    is_missing,
    logical,
    numbers,
    recycled,
    scalar,
    string,
    take,
    take_or_missing,
    text,
)

_ONE, _SIX = numbers(1), numbers(6)
_NUMERIC_KINDS = ("logical", "integer", "double")
by_position = partial(r_function, reach=Reach.POSITION)


def as_codes(value: Vector) -> Numeric | Text:
    """A factor as its level numbers, which is what R leaves when it drops the class."""
    if isinstance(value, Factor):
        return Numeric(value.per_row(np.arange(1.0, len(value.levels) + 1), np.nan), "integer")
    return value


def _common_kind(parts: list[Numeric]) -> str:
    kinds = [part.kind if part.kind in _NUMERIC_KINDS else "double" for part in parts]
    return max(kinds, key=_NUMERIC_KINDS.index)


def _shared_labels(values: list[Vector]) -> tuple[list[np.ndarray], tuple[str, ...]]:
    strings = [as_text(value) for value in values]
    levels = tuple({label: None for part in strings for label in part.levels})
    return [part.codes_in(levels) for part in strings], levels


@by_position("c", named_dots=True)
def combine(*named: tuple[str | None, Value]) -> Value:
    parts = [as_vector(value) for _, value in named if value is not None]
    if not parts:
        return None
    if all(isinstance(part, Factor) for part in parts):
        codes, levels = _shared_labels(parts)
        return Factor(np.concatenate(codes), levels)
    parts = [as_codes(part) for part in parts]
    if any(isinstance(part, Text) for part in parts):
        codes, levels = _shared_labels(parts)
        return Text(np.concatenate(codes), levels)
    numeric = [as_numeric(part) for part in parts]
    kind = _common_kind(numeric) if numeric[0].kind in _NUMERIC_KINDS else numeric[0].kind
    return Numeric(
        np.concatenate([part.values.ravel(order="F") for part in numeric]), kind, unit=numeric[0].unit
    )


@by_position("list", named_dots=True)
def list_(*named: tuple[str | None, Value]) -> Record:
    return Record([name or "" for name, _ in named], [value for _, value in named].__getitem__)


@r_function("cbind", named_dots=True)
def cbind(*named: tuple[str | None, Value]) -> Numeric:
    columns, names = [], list[str]()
    for name, value in named:
        part = as_numeric(as_codes(as_vector(value)))
        if part.stored.ndim == 1:
            columns.append(part.values)
            names.append(name or "")
        else:
            columns += list(part.values.T)
            names += part.column_names or [""] * part.stored.shape[1]
    if not columns:
        raise PylmValueError("cbind() needs at least one vector.")
    matrix = np.array(np.broadcast_arrays(*recycled(*columns))).T
    return Numeric(matrix, column_names=tuple(names) if any(names) else None)


@r_function("as.matrix")
def as_matrix(x: Value) -> Numeric:
    if isinstance(x, Record):
        return cbind(*((name, as_numeric(x.member(position))) for position, name in enumerate(x.names)))
    return cbind((None, as_numeric(x)))


@by_position("matrix")
def matrix(data: Value, nrow: Value = None, ncol: Value = None, byrow: Value = FALSE) -> Numeric:
    values = doubles(data).ravel(order="F")
    n_columns = 1 if ncol is None else max(1, count(ncol, "ncol"))
    n_rows = -(-values.size // n_columns) if nrow is None else max(1, count(nrow, "nrow"))
    n_columns = n_columns if ncol is not None else -(-values.size // max(1, n_rows))
    filled = np.resize(values, count(numbers(n_rows * n_columns), "the size of the matrix"))
    return Numeric(filled.reshape((n_rows, n_columns), order="C" if flag(byrow, "byrow") else "F"))


@r_function("ifelse")
def ifelse(test: Value, yes: Value, no: Value) -> Vector:
    truth = doubles(test)
    choices: list[Vector] = [as_codes(as_vector(yes)), as_codes(as_vector(no))]

    def choose(first: np.ndarray, second: np.ndarray, missing: float) -> np.ndarray:
        first, second = (
            side
            if side.size == 1
            else np.resize(side.ravel(order="F"), truth.size).reshape(truth.shape, order="F")
            for side in (first, second)
        )
        return np.where(np.isnan(truth), missing, np.where(truth != 0, first, second))

    if any(isinstance(choice, Text) for choice in choices):
        codes, levels = _shared_labels(choices)
        return Text(choose(codes[0], codes[1], -1).ravel(), levels)
    numeric = [as_numeric(choice) for choice in choices]
    return Numeric(choose(numeric[0].values, numeric[1].values, np.nan), _common_kind(numeric))


@by_position("seq", "seq.int")
def seq(
    from_: Value = None,
    to: Value = None,
    by: Value = None,
    length_out: Value = None,
    along_with: Value = None,
) -> Numeric:
    if along_with is not None:
        length_out = numbers(len(along_with))
    if from_ is not None and to is None and by is None and length_out is None:
        return sequence(1.0, scalar(from_, "from"), 1) if len(from_) == 1 else seq_along(from_)
    start = 1.0 if from_ is None else scalar(from_, "from")
    if length_out is None:
        stop = 1.0 if to is None else scalar(to, "to")
        step = (1 if stop >= start else -1) if by is None else scalar(by, "by")
        if step == 0 and stop != start:
            raise PylmValueError("'by' cannot be 0.")
        result = sequence(start, stop, step)
        return replace(result, stored=(np.minimum if step > 0 else np.maximum)(result.values, stop))
    steps = np.arange(float(count(Numeric(np.ceil(doubles(length_out))), "length.out")))
    if from_ is not None and to is not None:
        if by is not None:
            raise PylmValueError("seq() cannot take all of from, to, by and length.out.")
        return Numeric(np.linspace(start, scalar(to, "to"), len(steps)))
    step = 1.0 if by is None else scalar(by, "by")
    return Numeric(start + step * steps if to is None else scalar(to, "to") - step * steps[::-1])


@by_position("seq_len")
def seq_len(length_out: Value) -> Numeric:
    return Numeric(np.arange(1, count(length_out, "length.out") + 1), "integer")


@by_position("seq_along")
def seq_along(along_with: Value) -> Numeric:
    return seq_len(length(along_with))


@by_position("length")
def length(x: Value) -> Numeric:
    return numbers(x.stored.size if isinstance(x, Numeric) else 0 if x is None else len(x), "integer")


@by_position("nrow", "NROW")
def nrow(x: Value) -> Numeric:
    return numbers(x.n_rows if isinstance(x, Record) else len(as_vector(x)), "integer")


@by_position("rep")
def rep(x: Value, times: Value = _ONE, length_out: Value = None, each: Value = _ONE) -> Vector:
    vector, repeats, n_each = as_vector(x), doubles(times), count(each, "each")
    n_once = len(vector) * n_each
    if repeats.size not in (1, n_once) or not (repeats >= 0).all():
        raise PylmValueError("'times' must be one count, or one for each element.")
    if max(n_once, repeats.sum() * (n_once if repeats.size == 1 else 1)) > MAX_GENERATED_LENGTH:
        raise PylmValueError(f"rep() is limited to {MAX_GENERATED_LENGTH:,} elements.")
    rows = np.repeat(np.arange(len(vector)), n_each)
    if length_out is not None:
        return take_or_missing(vector, np.resize(rows, count(length_out, "length.out")))
    return take(
        vector, np.tile(rows, int(repeats[0])) if repeats.size == 1 else np.repeat(rows, repeats.astype(int))
    )


@by_position("gl")
def generate_levels(n: Value, k: Value, length: Value = None, labels: Value = None) -> Factor:
    numbered = seq_len(numbers(count(n, "n", 1_000_000)))
    levels = tuple(as_text(numbered if labels is None else labels).strings())
    if len(levels) != len(numbered):
        raise PylmValueError("gl() needs one label for each level.")
    return Factor(doubles(rep(numbered, length_out=length, each=k)).astype(np.int32) - 1, levels)


@by_position("rev")
def rev(x: Value) -> Vector:
    return take(as_vector(x), slice(None, None, -1))


def _end(last: bool, x: Value, n: Value = _SIX) -> Vector:
    vector, wanted = as_vector(x), int(scalar(n, "n"))
    kept = min(wanted, len(vector)) if wanted >= 0 else max(0, len(vector) + wanted)
    return take(vector, slice(len(vector) - kept, None) if last else slice(kept))


by_position("head", package="utils")(partial(_end, False))
by_position("tail", package="utils")(partial(_end, True))


def _running(function: np.ufunc, x: Value) -> Numeric:
    return Numeric(function.accumulate(doubles(x).ravel(order="F")))


for _name, _function in {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}.items():
    by_position(f"cum{_name}")(partial(_running, _function))


@by_position("diff")
def diff(x: Value, lag: Value = _ONE, differences: Value = _ONE) -> Numeric:
    values, step = doubles(x), max(1, count(lag, "lag"))
    for _ in range(count(differences, "differences", 100)):
        values = values[step:] - values[:-step]
    return Numeric(values)


def _sort_values(x: Value) -> np.ndarray:
    vector = as_vector(x)
    return doubles(as_codes(as_factor(vector)) if isinstance(vector, Coded) else vector).ravel(order="F")


@by_position("rank")
def rank(x: Value, *, ties_method: Value = None) -> Numeric:
    method = "average" if ties_method is None else string(ties_method, "ties.method")
    if method not in ("average", "min", "max", "first"):
        raise PylmValueError("'ties.method' must be average, min, max or first.")
    values = _sort_values(x)
    ranks, missing = pd.Series(values).rank(method=method).to_numpy(copy=True), np.isnan(values)
    ranks[missing] = np.arange(len(values) - missing.sum(), len(values)) + 1
    return Numeric(ranks)


@by_position("sort")
def sort(x: Value, decreasing: Value = FALSE) -> Vector:
    values = _sort_values(x)
    order = np.argsort(-values if flag(decreasing, "decreasing") else values, kind="stable")
    return take(as_vector(x), order[~np.isnan(values[order])])


@by_position("unique")
def unique(x: Value) -> Vector:
    return take(as_vector(x), np.sort(np.unique(_sort_values(x), return_index=True)[1]))


@by_position("which")
def which(x: Value) -> Numeric:
    return Numeric(np.flatnonzero(np.abs(doubles(x)) > 0) + 1, "integer")


def _which_extreme(function: Callable[[np.ndarray], np.intp], x: Value) -> Numeric:
    values = doubles(x)
    return numbers([] if np.isnan(values).all() else function(values) + 1, "integer")


by_position("which.min")(partial(_which_extreme, np.nanargmin))
by_position("which.max")(partial(_which_extreme, np.nanargmax))


@r_function("complete.cases", package="stats")
def complete_cases(*values: Value) -> Numeric:
    columns: list[Value] = []
    for value in values:
        columns += map(value.member, range(len(value))) if isinstance(value, Record) else [value]
    gaps = [is_missing(as_vector(column)) for column in columns]
    if len({len(gap) for gap in gaps}) != 1:
        raise PylmValueError("complete.cases() needs vectors of one length.")
    return logical(~np.column_stack(gaps).any(axis=1))


@by_position("levels")
def levels_(x: Value) -> Value:
    return text(x.levels) if isinstance(x, Factor) else None


GROUP_SUMMARIES = {"mean": "mean", "median": "median", "sum": "sum", "min": "min", "max": "max", "sd": "std"}


def group_summaries(x: Value, group: Factor, function: Value) -> np.ndarray:
    """One summary of `x` for each level, NA where the level has a missing value or no rows."""
    name = "mean" if function is None else string(function, "FUN")
    if name not in GROUP_SUMMARIES or len(as_vector(x)) != len(group):
        raise PylmValueError(
            f"The vectors must be of one length, and FUN one of {', '.join(GROUP_SUMMARIES)}."
        )
    values = pd.Series(doubles(x))
    result = (
        values.groupby(group.codes).agg(GROUP_SUMMARIES[name]).mask(values.isna().groupby(group.codes).any())
    )
    return result.reindex(range(len(group.levels))).to_numpy()


@by_position("ave", package="stats", symbols=("FUN", tuple(GROUP_SUMMARIES)))
def ave(x: Value, group: Value, *, FUN: Value = None) -> Numeric:
    groups = as_factor(group)
    summaries = groups.per_row(group_summaries(x, groups, FUN), np.nan)
    return Numeric(np.where(groups.codes < 0, doubles(x), summaries))


@by_position("reorder", package="stats", symbols=("FUN", tuple(GROUP_SUMMARIES)))
def reorder(x: Value, X: Value, FUN: Value = None) -> Factor:
    factor = as_factor(x)
    levels = tuple(factor.levels[i] for i in np.argsort(group_summaries(X, factor, FUN), kind="stable"))
    return Factor(factor.codes_in(levels), levels, factor.ordered)
