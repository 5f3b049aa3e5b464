"""Python's many kinds of column, as R values."""

import datetime
import decimal
import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.objects import UNNAMED
from pylm.rlang.contrasts import level_label
from pylm.rlang.dates import clock_seconds
from pylm.rlang.values import (
    EPOCH,
    FEW_ROWS,
    SECONDS,
    Coded,
    Factor,
    Numeric,
    Text,
    Vector,
    as_numeric,
    as_text,
    is_missing,
    relabelled,
    take_or_missing,
    text,
    type_name,
)

_KINDS = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}
DURATION_UNITS = "difftime_units"  # the key in a frame's `attrs` for the units that R gave its durations


class FactorExtras(str):
    """What R's factor has and a Categorical lacks: contrasts, and a level that is NA.

    It is the name of the categories, so it goes wherever the column's type does.
    """

    levels: tuple[str | None, ...]
    labels: list[str]
    contrasts: Any


class ExactDate(datetime.date):
    """A date of R's with a fraction of a day, or an infinite one. It shows as the nearest that Python has."""

    days: float | None = None

    @classmethod
    def of(cls, days: float) -> datetime.date:
        ordinal = min(max(days + EPOCH.toordinal(), 1), datetime.date.max.toordinal())
        if ordinal == days + EPOCH.toordinal() and days.is_integer():
            return datetime.date.fromordinal(int(ordinal))
        day = cls.fromordinal(math.floor(ordinal))
        day.days = days
        return day

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), vars(self)


def library_of(thing: object) -> str:
    """The top-level package of an object's type, which tells its kind without importing anything."""
    return type(thing).__module__.partition(".")[0]


def _seconds(array: np.ndarray) -> np.ndarray:
    """Datetimes or timedeltas in seconds. Whole seconds are split off so that they stay exact."""
    whole = array.astype(f"{array.dtype.kind}8[s]")
    seconds = whole.astype(np.int64) + (array - whole) / np.timedelta64(1, "s")
    return np.where(np.isnat(array), np.nan, seconds)


def _from_strings(strings: Any) -> Text:
    codes, labels = pd.factorize(strings)
    return Text(codes.astype(np.min_scalar_type(-1 - len(labels))), tuple(map(str, labels.tolist())))


def _blanked(array: np.ndarray, missing: np.ndarray) -> np.ndarray:
    objects = array.astype(object)
    objects[missing] = None
    return objects


def _from_objects(array: np.ndarray, name: str) -> Vector:
    if array.ndim == 1 and pd.api.types.infer_dtype(array, skipna=True) == "string":
        return _from_strings(array)
    present = ~pd.isna(array)
    items = array[present]
    types = set(map(type, items))

    def all_are(*bases: type) -> bool:
        return all(issubclass(found, bases) for found in types)

    def spread(values: Any, kind: str, unit: Any = None) -> Numeric:
        filled = np.full(array.shape, np.nan)
        filled[present] = values
        return Numeric(filled, kind, unit=unit)

    if all_are(bool, np.bool_):
        return spread(items.astype(float), "logical")
    if all_are(numbers.Real, decimal.Decimal, np.bool_):
        return spread(items.astype(float), "integer" if all_are(numbers.Integral) else "double")
    if all_are(str) and array.ndim == 1:
        return _from_strings(_blanked(array, ~present))
    if all_are(datetime.datetime, np.datetime64):
        instants = pd.to_datetime(items, utc=True).tz_localize(None).to_numpy()
        return spread(_seconds(instants), "POSIXct", getattr(items[0], "tzinfo", None))
    if all_are(datetime.date) and not any(issubclass(found, datetime.datetime) for found in types):
        days = [getattr(day, "days", None) or day.toordinal() - EPOCH.toordinal() for day in items]
        return spread(days, "Date")
    if all_are(datetime.timedelta):
        return spread([duration.total_seconds() for duration in items], "timedelta")
    is_infinite = np.vectorize(lambda item: isinstance(item, float) and math.isinf(item))(array)
    if is_infinite.any() and isinstance(times := _from_objects(_blanked(array, is_infinite), name), Numeric):
        times.stored[is_infinite] = array[is_infinite]
        return times
    examples = {type(item).__name__: item for item in items[::-1]}
    held = " and ".join(f"{kind} (such as {str(item)[:30]!r})" for kind, item in list(examples.items())[:3])
    raise PylmTypeError(
        f"'{name}' holds {held}. Make it all numbers with pd.to_numeric(), or all text with .astype(str)."
    )


def _from_numpy(array: np.ndarray, name: str) -> Vector:
    kind = array.dtype.kind
    if array.ndim > 2 or (array.ndim == 2 and kind not in "fiubO"):
        raise PylmTypeError(
            f"'{name}' has shape {array.shape}. A variable is a vector, or a matrix of numbers."
        )
    if kind in _KINDS:
        return Numeric(array, _KINDS[kind])
    if kind in "Mm":
        return Numeric(_seconds(array), "POSIXct" if kind == "M" else "timedelta")
    if kind in "OUT":
        return _from_objects(array.astype(object, copy=False), name)
    raise PylmTypeError(f"'{name}' has the type {array.dtype}. Convert it to real numbers or text.")


def _labelled(codes: np.ndarray, categories: Vector) -> Text:
    return relabelled(Coded(codes, ()), as_text(categories).strings())


def _from_categorical(values: pd.Categorical, name: str) -> Factor:
    categories = values.categories
    labels = categories.tolist()
    if isinstance(coding := categories.name, FactorExtras):
        # As in R, contrasts last only while the levels stay as they are.
        meaning = dict(zip(coding.labels, coding.levels, strict=True))
        levels = tuple(meaning.get(label, str(label)) for label in labels)
        return Factor(
            values.codes, levels, values.ordered, coding.contrasts if labels == coding.labels else None
        )
    if set(map(type, labels)) <= {str}:
        return Factor(values.codes, tuple(labels), values.ordered)
    if categories.dtype.kind in "fiubM":
        coded = _labelled(values.codes, to_vector(categories, name))
    else:
        coded = relabelled(Coded(values.codes, ()), map(str, labels))
    return Factor(coded.codes, coded.levels, values.ordered and not isinstance(categories, pd.IntervalIndex))


def _from_arrow(array: Any, name: str) -> Vector:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind, types = array.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        array = pc.dictionary_encode(array.cast(pa.large_string()) if types.is_string_view(kind) else array)
    if types.is_dictionary(array.type):
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        codes = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        coded = _labelled(codes, _from_objects(np.array(array.dictionary.to_pylist(), object), name))
        return Factor(coded.codes, coded.levels, True) if array.type.ordered else coded
    if types.is_null(kind):
        return Numeric(np.full(len(array), np.nan), "logical")
    if types.is_decimal(kind):
        array = array.cast(pa.string()).cast(pa.float64())  # a direct cast does not round correctly
    value = _from_numpy(array.to_numpy(zero_copy_only=False), name)
    if isinstance(value, Numeric) and types.is_date(kind):
        return Numeric(np.floor(value.values / SECONDS["days"]), "Date")
    if isinstance(value, Numeric) and types.is_timestamp(kind) and kind.tz:
        return replace(value, unit=pd.DatetimeTZDtype(tz=kind.tz).tz)
    return replace(value, kind="integer") if isinstance(value, Numeric) and types.is_integer(kind) else value


def _from_extension(values: Any, name: str) -> Vector:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categorical(values, name)
    if isinstance(dtype, pd.StringDtype):
        if len(values) < FEW_ROWS:
            return text(label if isinstance(label, str) else None for label in values.tolist())
        return _from_strings(values)
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow(values.__arrow_array__(), name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Numeric(_seconds(values.tz_convert(None).to_numpy()), "POSIXct", unit=dtype.tz)
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):
        return _from_categorical(pd.Categorical(values), name)
    if dtype.kind in "iu" and not values.isna().any():
        return Numeric(values.to_numpy(dtype=f"{dtype.kind}8"), "integer")
    if dtype.kind in _KINDS:
        return Numeric(values.to_numpy(dtype=float, na_value=np.nan), _KINDS[dtype.kind])
    return _from_numpy(np.asarray(values), name)


def _from_polars(series: Any, name: str) -> Vector:
    type_ = type(series.dtype).__name__
    if type_ == "Object":
        return to_vector(series.to_list(), name)
    if type_ not in ("Enum", "Categorical"):
        return _from_arrow(series.to_arrow(), name)
    strings = as_text(_from_arrow(series.cast(str).to_arrow(), name))
    if type_ == "Categorical":
        return strings
    levels = tuple(series.dtype.categories.to_list())
    return Factor(strings.codes_in(levels), levels)


def to_vector(column: Any, name: str) -> Vector:
    """An R vector that may share memory with the column. `name` is for messages."""
    if isinstance(column, Vector):
        return column
    if isinstance(column, pd.Series) and (unit := column.attrs.get(DURATION_UNITS, {}).get(column.name)):
        value = to_vector(column.array, name)
        if isinstance(value, Numeric) and value.kind == "timedelta":
            return Numeric(value.values / SECONDS[unit], "difftime", unit=unit)
    if isinstance(column, pd.Series | pd.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, np.ma.MaskedArray):
        return _from_numpy(_blanked(column.data, np.ma.getmaskarray(column)), name)
    if isinstance(column, np.ndarray):
        return _from_numpy(np.asarray(column) if column.ndim else column.reshape(1), name)
    if isinstance(column, pd.api.extensions.ExtensionArray):
        return _from_extension(column, name)
    if isinstance(column, pd.DataFrame):
        names = None if column.columns.name == UNNAMED else tuple(map(str, column.columns))
        return Numeric(column.to_numpy(dtype=float), column_names=names)
    if library_of(column) == "polars":
        return _from_polars(column, name)
    if library_of(column) == "pyarrow":
        return _from_arrow(column, name)
    return _from_numpy(np.atleast_1d(np.array(column, dtype=object)), name)


def owned(value: Vector) -> Vector:
    """A copy that later changes to the user's data cannot reach."""
    if isinstance(value, Numeric):
        return Numeric(value.stored.copy(order="K"), value.kind, value.column_names, value.unit)
    return replace(value, codes=value.codes.copy()) if isinstance(value, Factor) else value


def conformed(value: Vector, model: Vector) -> Vector | None:
    """The value in the type of `model`, with a factor's levels first. None if the types disagree."""
    if type_name(value) != type_name(model) and is_missing(value).all():
        return take_or_missing(model, np.full(len(value), -1))
    if isinstance(model, Factor):
        strings = as_text(value)
        known = set(model.levels)
        levels = (*model.levels, *(label for label in strings.used_levels() if label not in known))
        return replace(model, codes=strings.codes_in(levels), levels=levels)
    if isinstance(model, Text):
        return None if isinstance(value, Numeric) else as_text(value)
    if not isinstance(value, Numeric):
        return None
    if value.kind == "POSIXct" and model.kind == "Date":
        return replace(model, stored=clock_seconds(value, value.unit) / SECONDS["days"])
    if value.kind in ("Date", "POSIXct") and model.kind == "POSIXct" and value.unit is None:
        # A date, or a time with no zone, is read on the model's clocks. Their offset may change meanwhile.
        shown = value.values * (SECONDS["days"] if value.kind == "Date" else 1)
        instants = shown
        for _ in range(2 if model.unit else 0):
            instants = shown - (clock_seconds(Numeric(instants), model.unit) - np.floor(instants))
        return replace(model, stored=instants)
    if {value.kind, model.kind} <= {"difftime", "timedelta"}:
        return replace(
            model, stored=value.values * SECONDS[value.unit or "secs"] / SECONDS[model.unit or "secs"]
        )
    if value.kind == model.kind or {value.kind, model.kind} == {"integer", "double"}:
        return replace(value, kind=model.kind, unit=model.unit)
    return None


def concatenated(parts: Sequence[Vector]) -> Vector:
    """The parts of one column, end to end."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, Numeric):
        return replace(first, stored=np.concatenate([as_numeric(part).stored for part in parts]))
    coded = [part for part in parts if isinstance(part, Coded)]
    levels = tuple({level: None for part in coded for level in part.levels})
    return replace(first, codes=np.concatenate([part.codes_in(levels) for part in coded]), levels=levels)


def concatenated_labels(parts: Sequence[pd.Index]) -> pd.Index:
    """The row labels of several parts, end to end."""
    return parts[0].append(list(parts[1:])) if parts[1:] else parts[0]


def _categorical(factor: Factor) -> pd.Categorical:
    missing = "<NA>" if level_label(None) in factor.levels else level_label(None)
    labels, coding = [missing if level is None else str(level) for level in factor.levels], None
    if factor.contrasts is not None or None in factor.levels:
        coding = FactorExtras("with an NA level" if factor.contrasts is None else "with contrasts")
        coding.levels, coding.labels, coding.contrasts = factor.levels, labels, factor.contrasts
    return pd.Categorical.from_codes(factor.codes.copy(), pd.Index(labels, name=coding), factor.ordered)


def _times(value: Numeric) -> Any:
    """Instants or durations to the microsecond. With infinite ones, they are objects among floats."""
    seconds, is_infinite = value.values, np.isinf(value.values)
    if (np.abs(seconds[~is_infinite]) >= 2**63 / 1e6).any():
        raise PylmValueError("A time is too far off for pandas to hold. Check its unit and origin.")
    times = pd.array(np.rint(np.where(is_infinite, np.nan, seconds) * 1e6).astype("m8[us]"))
    if value.kind == "POSIXct":
        times = pd.array(times.to_numpy().view("M8[us]"))
        times = times.tz_localize("UTC").tz_convert(value.unit) if value.unit else times
    return np.where(is_infinite, seconds.astype(object), times.astype(object)) if is_infinite.any() else times


def to_column(value: Vector) -> Any:
    """A copy of a vector as a pandas column would hold it. `to_vector` turns it back."""
    if isinstance(value, Factor):
        return _categorical(value)
    if isinstance(value, Text):
        return value.strings()
    values = value.values
    if value.kind == "logical" and values.ndim == 1:
        return pd.array(values, dtype="boolean") if np.isnan(values).any() else values != 0
    if value.kind == "Date":
        return np.array([None if math.isnan(day) else ExactDate.of(day) for day in values.tolist()])
    if value.kind in ("POSIXct", "timedelta"):
        return _times(value)
    if value.kind == "integer" and value.stored.dtype.kind in "iu":
        return value.stored.copy()
    is_whole = value.kind == "integer" and ((np.abs(values) < 2**53) & (values == np.rint(values))).all()
    return values.astype(np.int64) if is_whole else values.copy()
