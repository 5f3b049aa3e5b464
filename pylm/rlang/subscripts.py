"""R's `[`, `[[` and `$`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError, did_you_mean
from pylm.rlang.values import (
    Coded,
    Numeric,
    Record,
    Value,
    Vector,
    as_codes,
    as_numeric,
    as_vector,
    check_cells,
    take_or_missing,
    type_name,
)


def _position_of(name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise PylmValueError(f"There is no column '{name}'.{did_you_mean(name, names)}")
    if names.count(name) > 1:
        raise PylmValueError(f"More than one column is named '{name}'. Rename or drop one.")
    return names.index(name)


def positions(index: Vector, length: int, names: Sequence[str] | None = None) -> np.ndarray:
    """The positions, from 0, that an R subscript picks. NA gives -1."""
    if isinstance(index, Coded):
        if names is None:
            raise PylmTypeError(f"A subscript here must be logical or numeric, not {type_name(index)}.")
        found = {name: _position_of(str(name), names) for name in index.used_levels()}
        return index.per_row([found.get(name, -1) for name in index.levels], -1, np.intp)
    values = index.values.ravel(order="F")
    if index.kind != "logical" and values.size and values.min() >= 1 and values.max() <= length:
        return values.astype(np.intp) - 1
    missing = np.isnan(values)
    if index.kind == "logical":
        if 0 < len(values) < length:
            values, missing = np.resize(values, length), np.resize(missing, length)
        picked = np.flatnonzero(values)
        return np.where(missing[picked], -1, picked)
    if len(values) == length > 2 and set(np.unique(values[~missing])) == {0, 1}:
        raise PylmValueError(
            "Positions that are all 0 or 1 would pick the first row over and over. "
            "To keep the rows marked 1, write x == 1."
        )
    whole = np.where(missing, 0, np.clip(values, -length - 1, length + 1)).astype(np.intp)
    if (whole < 0).any():
        if (whole > 0).any() or missing.any():
            raise PylmValueError("A subscript cannot mix negative positions with positive or missing ones.")
        kept = np.ones(length + 2, dtype=bool)
        kept[-whole] = False
        return np.flatnonzero(kept[1:-1])
    return whole[(whole != 0) | missing] - 1


def member(target: Value, name: str) -> Value:
    """R's `$`."""
    if not isinstance(target, Record):
        raise PylmTypeError(f"$ needs a data frame on its left, not {type_name(target)}.")
    return target.member(_position_of(name, target.names))


def _columns(index: Vector | None, n_columns: int, names: Sequence[str] | None) -> np.ndarray:
    picked = np.arange(n_columns) if index is None else positions(index, n_columns, names)
    if ((picked < 0) | (picked >= n_columns)).any():
        raise PylmValueError(f"A subscript is out of bounds: there are {n_columns} columns, counted from 1.")
    return picked


def _from_record(target: Record, indexes: list[Vector | None], double: bool) -> Value:
    picked = _columns(indexes[-1], len(target), target.names)
    if len(picked) > max(len(target), 1_000):
        raise PylmValueError(f"The subscript picks {len(picked):,} columns of {len(target):,}.")
    members = [target.member(int(position)) for position in picked]
    n_rows = target.n_rows
    if len(indexes) == 2 and indexes[0] is not None:
        rows = positions(indexes[0], n_rows or 0)
        check_cells(len(rows), len(members))
        members, n_rows = [take_or_missing(as_vector(column), rows) for column in members], len(rows)
    if len(members) == 1 and (double or len(indexes) == 2):
        return members[0]
    return Record([target.names[position] for position in picked], members.__getitem__, n_rows)


def _from_matrix(target: Numeric, rows: Vector | None, columns: Vector | None) -> Vector:
    picked = _columns(columns, target.stored.shape[1], target.column_names)
    if not len(picked):
        raise PylmValueError("The subscript picks no column of the matrix.")
    check_cells(len(target), len(picked))
    names = target.column_names and tuple(target.column_names[position] for position in picked)
    result = replace(target, stored=target.stored[:, picked], column_names=names)
    if len(picked) == 1:
        result = replace(target, stored=result.stored[:, 0], column_names=None)
    if rows is None:
        return result
    kept = positions(rows, len(target))
    if (kept >= len(target)).any():
        raise PylmValueError(f"A subscript is out of bounds: there are {len(target):,} rows, counted from 1.")
    check_cells(len(kept), len(picked))
    taken = as_numeric(take_or_missing(result, kept))
    return replace(taken, stored=taken.stored.ravel(), column_names=None) if len(kept) == 1 else taken


def subscript(target: Value, indexes: list[Vector | None], double: bool) -> Value:
    """R's `[` or `[[`. None is an empty subscript."""
    if isinstance(target, Record) and len(indexes) in (1, 2):
        return _from_record(target, indexes, double)
    target = as_vector(target)
    if isinstance(target, Numeric) and target.stored.ndim == 2:
        if len(indexes) == 2:
            return _from_matrix(target, *indexes)
        target = Numeric(target.stored.ravel(order="F"), target.kind)
    if len(indexes) > 1:
        raise PylmValueError("There are more subscripts than dimensions.")
    if not indexes or indexes[0] is None:
        return target
    picked = positions(as_codes(indexes[0]), len(target))
    if double and (len(picked) != 1 or picked[0] >= len(target)):
        raise PylmValueError("[[ ]] takes one position within the vector. For several, use [ ].")
    return take_or_missing(target, picked)
