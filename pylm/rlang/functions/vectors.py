"""Functions that build, join and rearrange vectors."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from pylm.errors import PylmValueError, warn
from pylm.rlang.dates import parse_like
from pylm.rlang.operators import binary, shaped_like
from pylm.rlang.registry import Reach, r_function
from pylm.rlang.subscripts import positions
from pylm.rlang.values import (
    Coded,
    Factor,
    Numeric,
    Record,
    Text,
    Value,
    Vector,
    arithmetic_kind,
    as_codes,
    as_numeric,
    as_text,
    as_vector,
    check_cells,
    check_one_unit,
    count,
    doubles,
    is_missing,
    logical,
    numbers,
    recycled,
    take,
    text,
)

MAX_MATRIX_COLUMNS = 12_000
_ONE = numbers(1)
_NUMERIC_KINDS = ("logical", "integer", "double")
by_position = partial(r_function, reach=Reach.POSITION)


def repeated(values: np.ndarray, size: int, missing: float = np.nan) -> np.ndarray:
    """The values over and over, up to a size. If there are none, `missing` stands in."""
    if len(values) in (0, size):
        return values if len(values) == size else np.full(size, missing)
    return np.tile(values, -(-size // len(values)))[:size]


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
    check_cells(sum(len(part) if isinstance(part, Coded) else part.stored.size for part in parts), 1)
    factors = [part for part in parts if isinstance(part, Factor)]
    if len(factors) == len(parts):
        codes, levels = _shared_labels(parts)
        ordered = all(part.ordered and part.levels == levels for part in factors)
        return Factor(np.concatenate(codes), levels, ordered)
    parts = [as_codes(part) for part in parts]
    if isinstance(first := parts[0], Numeric) and first.kind in ("Date", "POSIXct"):
        parts = [parse_like(first, part) if isinstance(part, Text) else part for part in parts]
    if any(isinstance(part, Text) for part in parts):
        codes, levels = _shared_labels(parts)
        return Text(np.concatenate(codes), levels)
    numeric = [as_numeric(part) for part in parts]
    kind = arithmetic_kind(*numeric)
    kind = _common_kind(numeric) if kind in _NUMERIC_KINDS else kind
    return Numeric(
        np.concatenate([part.values.ravel(order="F") for part in numeric]), kind, unit=numeric[0].unit
    )


def flattened(x: Value) -> Vector:
    """R's `c(x)`, with an empty vector for NULL."""
    return as_vector(combine((None, x)))


@by_position("list", named_dots=True)
def list_(*named: tuple[str | None, Value]) -> Record:
    return Record([name or "" for name, _ in named], [value for _, value in named].__getitem__)


@r_function("cbind", named_dots=True)
def cbind(*named: tuple[str | None, Value]) -> Numeric:
    parts = [(name, _as_numbers(value)) for name, value in named if value is not None]
    if not parts:
        raise PylmValueError("cbind() needs at least one vector.")
    blocks = [np.atleast_2d(part.values.T) for _, part in parts]
    check_cells(max(1, *(len(part) for _, part in parts)), sum(map(len, blocks)))
    if not 0 < sum(map(len, blocks)) <= MAX_MATRIX_COLUMNS:
        raise PylmValueError(f"A matrix must have between 1 and {MAX_MATRIX_COLUMNS:,} columns.")
    names = [
        label
        for (name, part), block in zip(parts, blocks, strict=True)
        for label in ([name or ""] if part.stored.ndim == 1 else part.column_names or [""] * len(block))
    ]
    matrix = np.array(np.broadcast_arrays(*recycled(*(column for block in blocks for column in block)))).T
    return Numeric(matrix, _common_kind([part for _, part in parts]), tuple(names) if any(names) else None)


def _as_numbers(value: Value) -> Numeric:
    return as_numeric(as_codes(value) if isinstance(value, Factor) else value)


@r_function("as.matrix")
def as_matrix(x: Value) -> Numeric:
    return cbind((None, as_numeric(x)))


@r_function("drop")
def drop(x: Value) -> Value:
    if isinstance(x, Numeric) and x.stored.shape[1:] == (1,):
        return replace(x, stored=x.stored[:, 0], column_names=None)
    return x


@by_position("matrix")
def matrix(data: Value, nrow: int | None = None, ncol: int | None = None, byrow: bool = False) -> Numeric:
    values = doubles(data).ravel(order="F")
    n_columns = 1 if ncol is None else max(1, ncol)
    n_rows = -(-values.size // n_columns) if nrow is None else max(1, nrow)
    n_columns = n_columns if ncol is not None else -(-values.size // max(1, n_rows))
    size = count(numbers(n_rows * n_columns), "the size of the matrix")
    if not size or n_columns > MAX_MATRIX_COLUMNS:
        raise PylmValueError(f"A matrix must have values, and at most {MAX_MATRIX_COLUMNS:,} columns.")
    if not values.size or size % values.size:
        raise PylmValueError(f"{values.size:,} values do not evenly fill a {n_rows} x {n_columns} matrix.")
    filled = repeated(values, size).reshape((n_rows, n_columns), order="C" if byrow else "F")
    return Numeric(filled, _common_kind([as_numeric(data)]))


@r_function("ifelse")
def ifelse(test: Value, yes: Value, no: Value) -> Vector:
    truth = doubles(test)
    choices: list[Vector] = [as_codes(as_vector(yes)), as_codes(as_vector(no))]

    def choose(first: np.ndarray, second: np.ndarray, missing: float) -> np.ndarray:
        first, second = (
            side.ravel()
            if side.size == 1
            else repeated(side.ravel(order="F"), truth.size, missing).reshape(truth.shape, order="F")
            for side in (first, second)
        )
        return np.where(np.isnan(truth), missing, np.where(truth != 0, first, second))

    if any(isinstance(choice, Text) for choice in choices):
        codes, levels = _shared_labels(choices)
        return Text(choose(codes[0], codes[1], -1).ravel(), levels)
    numeric = [as_numeric(choice) for choice in choices]
    check_one_unit(*numeric)
    return shaped_like(
        Numeric(choose(numeric[0].values, numeric[1].values, np.nan), _common_kind(numeric)), test
    )


@by_position("replace")
def replace_(x: Value, list_: Value, values: Value) -> Vector:
    original, new = as_vector(x), as_vector(values)
    if isinstance(original, Factor):
        new = as_text(new)
        if not set(new.used_levels()) <= set(original.levels):
            warn("invalid factor level, NA generated")
        new = replace(original, codes=new.codes_in(original.levels))
    old, both = flattened(original), as_vector(combine((None, original), (None, new)))
    picked = positions(as_vector(list_), len(old))
    if (picked >= len(old)).any() or (len(picked) and len(both) == len(old)):
        raise PylmValueError("replace() needs positions within the vector, and values to put there.")
    rows, picked = np.arange(len(old)), picked[picked >= 0]
    rows[picked] = repeated(np.arange(len(old), len(both)), len(picked))
    return take(both, rows)


@by_position("length")
def length(x: Value) -> Numeric:
    return numbers(x.stored.size if isinstance(x, Numeric) else 0 if x is None else len(x), "integer")


@by_position("nrow", "NROW")
def nrow(x: Value) -> Numeric:
    if isinstance(x, Record) and x.n_rows is not None:
        return numbers(x.n_rows, "integer")
    return numbers(len(as_vector(x)), "integer")


@by_position("ncol", "NCOL")
def ncol(x: Value) -> Numeric:
    is_matrix = isinstance(x, Numeric) and x.stored.ndim == 2
    return numbers(len(x) if isinstance(x, Record) else doubles(x).shape[1] if is_matrix else 1, "integer")


@by_position("rev")
def rev(x: Value) -> Vector:
    return take(flattened(x), slice(None, None, -1))


def _end(last: bool, x: Value, n: float = 6) -> Vector:
    vector = as_vector(x)
    wanted = min(n, len(vector)) if n >= 0 else max(0, len(vector) + n)
    kept = math.ceil(wanted) if last else math.floor(wanted)
    return take(vector, slice(len(vector) - kept, None) if last else slice(kept))


by_position("head", package="utils")(partial(_end, False))
by_position("tail", package="utils")(partial(_end, True))


def _running(function: np.ufunc, x: Value) -> Numeric:
    value = as_numeric(x)
    kind = "integer" if arithmetic_kind(value) == "integer" and function is not np.multiply else "double"
    return Numeric(function.accumulate(value.values.ravel(order="F")), kind)


for _name, _function in {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}.items():
    by_position(f"cum{_name}")(partial(_running, _function))


@by_position("diff")
def diff(x: Value, lag: int = 1, differences: Value = _ONE) -> Numeric:
    value, order = as_numeric(x), count(differences, "differences", 100)
    if not lag or not order:
        raise PylmValueError("'lag' and 'differences' must be at least 1.")
    for _ in range(order):
        value = as_numeric(binary("-", take(value, slice(lag, None)), take(value, slice(-lag))))
    return value


@by_position("na.omit", package="stats")
def na_omit(object_: Value) -> Vector:
    return take(as_vector(object_), complete_cases(object_).stored)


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


@by_position("nlevels")
def nlevels(x: Value) -> Numeric:
    return length(levels_(x))
