"""R's values, as far as formulas need them, and the conversions between them."""

import datetime
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.numbers import number_label
from pylm.rlang.collate import r_sorted

MAX_GENERATED_LENGTH = 50_000_000
MAX_CELLS = 400_000_000
MAX_LABELS = 2_000_000
SECONDS = {"secs": 1.0, "mins": 60.0, "hours": 3600.0, "days": 86400.0, "weeks": 604800.0}
FEW_ROWS = 200  # below this, plain Python codes values faster than pandas does
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True, eq=False)
class Numeric:
    """A vector or matrix of numbers, NaN being NA.

    The kind is double, integer, logical, Date (days), POSIXct (seconds), difftime (in `unit`) or
    timedelta (seconds, of a duration whose unit in R is unknown). For POSIXct, `unit` is the zone.
    """

    stored: np.ndarray  # any real type, so that a column of integers need not be copied
    kind: str = "double"
    column_names: tuple[str, ...] | None = None
    unit: Any = None

    @property
    def values(self) -> np.ndarray:
        return self.stored.astype(float, copy=False)

    def __len__(self) -> int:
        return len(self.stored)


@dataclass(frozen=True, eq=False)
class Coded:
    """Strings as positions in `levels`, -1 being NA."""

    codes: np.ndarray
    levels: tuple[Any, ...]  # of str, and None for the level that addNA() makes

    def __len__(self) -> int:
        return len(self.codes)

    def per_row(self, per_level: Sequence[Any] | np.ndarray, missing: Any, dtype: Any = None) -> np.ndarray:
        """Spread one value for each level over the rows."""
        return np.array([*per_level, missing], dtype=dtype)[self.codes]

    def strings(self) -> np.ndarray:
        return self.per_row(self.levels, None, object)

    def level_counts(self) -> np.ndarray:
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.levels) + 1)[1:]

    def used_levels(self) -> list[Any]:
        return [
            level for level, count in zip(self.levels, self.level_counts().tolist(), strict=True) if count
        ]

    def codes_in(self, levels: Sequence[Any]) -> np.ndarray:
        """The rows as positions in other levels, -1 where a label is not among them."""
        if tuple(levels) == self.levels:
            return self.codes
        position = dict(zip(levels, range(len(levels)), strict=True))
        mapping = map(position.get, (*self.levels, None), repeat(-1))
        return np.fromiter(mapping, np.int32, len(self.levels) + 1).take(self.codes)


@dataclass(frozen=True, eq=False)
class Text(Coded):
    """A character vector. Its levels are distinct and in no particular order."""


@dataclass(frozen=True, eq=False)
class Factor(Coded):
    ordered: bool = False
    contrasts: Any = None  # set by C(): the name of a contrast function, or a Contrasts

    def with_used_levels(self) -> "Factor":
        """A plain factor, with only the levels that occur."""
        levels = tuple(self.used_levels())
        return Factor(self.codes_in(levels), levels)


@dataclass(frozen=True, eq=False)
class Record:
    """A list or a data frame, whose members are converted only when they are asked for."""

    names: Sequence[str]
    member: Callable[[int], "Value"]
    n_rows: int | None = None  # None for a list

    def __len__(self) -> int:
        return len(self.names)


Vector = Numeric | Text | Factor
Value = Vector | Record | None


def numbers(values: Any, kind: str = "double") -> Numeric:
    """A numeric vector from a number or a sequence of numbers."""
    return Numeric(np.atleast_1d(np.asarray(values, dtype=float)), kind)


def logical(truth: np.ndarray, missing: np.ndarray | None = None) -> Numeric:
    """A logical vector, NA where `missing`."""
    if missing is None or not missing.any():
        return Numeric(truth, "logical")
    return Numeric(np.where(missing, np.nan, truth), "logical")


def text(strings: Iterable[str | None]) -> Text:
    """A character vector from Python strings, None being NA."""
    position: dict[str, int] = {}
    codes = [-1 if string is None else position.setdefault(string, len(position)) for string in strings]
    return Text(np.array(codes, dtype=np.int32), tuple(position))


def relabelled(value: Coded, labels: Iterable[str | None]) -> Text:
    """The rows under new labels, one for each level, which need not be distinct."""
    distinct = text(labels)
    return Text(value.per_row(distinct.codes, -1, np.int32), distinct.levels)


def type_name(value: Value) -> str:
    """What to call the value in a message."""
    if isinstance(value, Numeric):
        return "a matrix" if value.stored.ndim == 2 else {"double": "numeric"}.get(value.kind, value.kind)
    if isinstance(value, Record):
        return "a list" if value.n_rows is None else "a data frame"
    return "NULL" if value is None else "text" if isinstance(value, Text) else "a factor"


def as_vector(value: Value) -> Vector:
    """The value, which must be a vector or matrix. NULL is an empty vector."""
    if isinstance(value, Record):
        raise PylmTypeError(f"A vector is needed, not {type_name(value)}. Pick a column with $.")
    return numbers([], "logical") if value is None else value


def as_array(value: Value) -> Vector:
    """The value as a vector or matrix. A data frame of numbers is a matrix."""
    if not isinstance(value, Record) or value.n_rows is None or not len(value):
        return as_vector(value)
    check_cells(value.n_rows, len(value))
    columns = np.empty((len(value), value.n_rows))
    for position, name in enumerate(value.names):
        member = value.member(position)
        if type_name(member) not in ("numeric", "integer", "logical"):
            raise PylmTypeError(
                f"A data frame serves as a matrix if it holds only numbers, and '{name}' is "
                f"{type_name(member)}. Pick columns with $, or pass it as data and write y ~ . instead."
            )
        columns[position] = doubles(member)
    return Numeric(columns.T, column_names=tuple(value.names))


def as_numeric(value: Value) -> Numeric:
    """The value, which must already be numeric, or a data frame of numbers."""
    value = as_array(value)
    if not isinstance(value, Numeric):
        way_out = "as.numeric(x)" if isinstance(value, Text) else "as.numeric(as.character(x))"
        raise PylmTypeError(
            f"Numbers are needed, not {type_name(value)}. If it holds numbers, use {way_out}."
        )
    return value


def doubles(value: Value) -> np.ndarray:
    return as_numeric(value).values


def scalar(value: Value, name: str) -> float:
    """The one number that an argument must hold."""
    values = doubles(value)
    if values.size != 1 or np.isnan(values).any():
        raise PylmValueError(f"'{name}' must be one number.")
    return float(values.item())


def count(value: Value, name: str, most: int = MAX_GENERATED_LENGTH) -> int:
    """The one number that an argument must hold, as a bounded count."""
    number = scalar(value, name)
    if not 0 <= number <= most:
        raise PylmValueError(f"'{name}' must be between 0 and {most:,}, not {number:g}.")
    return int(number)


def check_cells(n_rows: int, n_columns: int) -> None:
    """Refuse a result that would exhaust the memory, before it is made."""
    if n_rows * n_columns > MAX_CELLS:
        raise PylmValueError(
            f"The result would have {n_rows:,} rows by {n_columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Use fewer columns, or fit from files, which are read in parts."
        )


def check_label_count(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise PylmValueError(
            f"This would make {n_labels:,} distinct strings, and the limit is {MAX_LABELS:,}. "
            "Work with the numbers themselves."
        )


def time_unit(value: Numeric) -> str | None:
    """What the numbers of a date, a time or a duration count."""
    if value.kind == "difftime":
        return value.unit
    return {"Date": "days", "POSIXct": "secs", "timedelta": "secs"}.get(value.kind)


def check_one_unit(*values: Numeric) -> None:
    """Refuse to pool numbers that count different things."""
    units = set(filter(None, map(time_unit, values)))
    # Beside a duration whose unit is unknown, only 0 and NA have a meaning.
    if any(value.kind == "timedelta" for value in values) and any(
        time_unit(value) is None and (np.abs(value.values) > 0).any() for value in values
    ):
        units.add("plain numbers")
    if len(units) > 1:
        raise PylmTypeError(
            f"These times are counted in {' and in '.join(sorted(units))}. Give them one unit first, with "
            'as.Date(x) or as.numeric(t, units = "days").'
        )


def arithmetic_kind(*values: Numeric) -> str:
    """The kind of a sum or a maximum of the values: whole numbers stay whole, and times stay times."""
    check_one_unit(*values)
    if any(value.kind == "timedelta" for value in values):
        return "timedelta"
    if all(value.kind in ("integer", "logical") for value in values):
        return "integer"
    return "double" if values[0].kind in ("integer", "logical") else values[0].kind


def flag(value: Value, name: str) -> bool:
    return scalar(value, name) != 0


def string(value: Value, name: str) -> str:
    """The one string that an argument must hold."""
    if not isinstance(value, Coded) or len(value) != 1 or value.codes[0] < 0:
        raise PylmValueError(f"'{name}' must be one string, in quotes.")
    return str(value.levels[value.codes[0]])


def is_missing(value: Vector) -> np.ndarray:
    return np.isnan(value.stored) if isinstance(value, Numeric) else value.codes < 0


def moment(value: Numeric, number: float) -> datetime.datetime:
    """One element of a Date or POSIXct vector."""
    try:
        if value.kind == "Date":
            return EPOCH + datetime.timedelta(days=math.floor(number))
        return (EPOCH + datetime.timedelta(seconds=number)).astimezone(value.unit or datetime.UTC)
    except OverflowError:
        raise PylmValueError("A date lies outside the years 1 to 9999. Check its unit and origin.") from None


def label_of(value: Numeric, number: float) -> str:
    """R's `as.character` of one element."""
    if value.kind == "logical":
        return "TRUE" if number else "FALSE"
    if value.kind in ("Date", "POSIXct") and math.isfinite(number):
        return moment(value, number).replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if number.is_integer() and (value.kind == "integer" or abs(number) < 1e5):
        return str(int(number))
    return number_label(number)


def distinct_numbers(value: Numeric) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the sorted distinct values (-1 for NA), and those values."""
    values = value.stored.ravel(order="F")
    if values.size >= FEW_ROWS:
        if values.dtype.kind == "i" and int(values.max()) - int(lowest := values.min()) < values.size:
            steps = np.subtract(values, lowest, dtype=np.intp)  # close whole numbers need no hashing
            occurs = np.bincount(steps) > 0
            return (np.cumsum(occurs) - 1).take(steps), (np.flatnonzero(occurs) + lowest).astype(values.dtype)
        return pd.factorize(values, sort=True)
    items = values.tolist()
    position = {item: code for code, item in enumerate(sorted({item for item in items if item == item}))}
    return np.array([position.get(item, -1) for item in items], np.intp), np.array(
        list(position), values.dtype
    )


def as_text(value: Value) -> Text:
    """R's `as.character`. Numbers give their labels in increasing order."""
    value = as_vector(value)
    if isinstance(value, Text):
        return value
    if isinstance(value, Factor):
        return relabelled(value, value.levels)
    codes, distinct = distinct_numbers(value)
    check_label_count(len(distinct))
    if value.kind == "integer" and distinct.dtype.kind in "iu":  # long IDs pass 2^53
        return Text(codes.astype(np.int32), tuple(map(str, distinct.tolist())))
    labels = tuple(label_of(value, float(number)) for number in distinct.tolist())
    are_distinct = len(set(labels)) == len(labels)  # numbers that differ past 15 digits share a label
    return Text(codes.astype(np.int32), labels) if are_distinct else relabelled(Coded(codes, ()), labels)


def as_factor(value: Value) -> Factor:
    """R's `as.factor`."""
    if isinstance(value, Factor):
        return value
    strings = as_text(value)
    levels = tuple(r_sorted(strings.used_levels())) if isinstance(value, Text) else strings.levels
    return Factor(strings.codes_in(levels), levels)


def as_codes(value: Vector) -> Numeric | Text:
    """A factor as its level numbers, which is what R leaves when it drops the class."""
    if isinstance(value, Factor):
        return Numeric(np.where(value.codes < 0, np.nan, value.codes + 1.0), "integer")
    return value


def take(value: Vector, rows: np.ndarray | slice) -> Vector:
    """The rows at some positions."""
    if isinstance(value, Numeric):
        return Numeric(value.stored[rows], value.kind, value.column_names, value.unit)
    return replace(value, codes=value.codes[rows])


def take_or_missing(value: Vector, rows: np.ndarray) -> Vector:
    """The rows at some positions, with NA for positions outside the vector."""
    outside = (rows < 0) | (rows >= len(value))
    if not outside.any():
        return take(value, rows)
    rows = np.where(outside, len(value), rows)
    if isinstance(value, Numeric):
        blank = np.full((1, *value.stored.shape[1:]), np.nan)
        return replace(value, stored=np.concatenate([value.values, blank])[rows])
    return replace(value, codes=np.append(value.codes, -1)[rows])


def recycled(*arrays: np.ndarray) -> list[np.ndarray]:
    """Arrays that NumPy will combine element by element as R does, shorter ones repeating."""
    longest = max(arrays, key=lambda array: (array.ndim, array.size))
    if any(array.size == 0 for array in arrays):
        return [array.ravel()[:0] for array in arrays]
    result = []
    for array in arrays:
        if array.shape != longest.shape and array.size != 1:
            if array.ndim == 2 or array.size > longest.size:
                raise PylmValueError("The matrices differ in shape.")
            if longest.size % array.size:
                raise PylmValueError(
                    f"A vector of {array.size:,} values does not repeat evenly along one of "
                    f"{longest.size:,}. To compare with several values, use %in%."
                )
            array = np.resize(array, longest.size).reshape(longest.shape, order="F")
        result.append(array)
    return result


TRUE, FALSE = numbers(1, "logical"), numbers(0, "logical")
