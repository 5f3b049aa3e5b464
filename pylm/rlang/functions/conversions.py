"""Conversions between numbers, text and dates, and functions of text."""

import re
import zoneinfo
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError, warn
from pylm.rlang.dates import parse_times
from pylm.rlang.functions.vectors import as_codes
from pylm.rlang.operators import DURATION_HINT
from pylm.rlang.registry import r_function
from pylm.rlang.values import (
    SECONDS,
    Coded,
    Factor,
    Numeric,
    Text,
    Value,
    Vector,
    as_numeric,
    as_text,
    as_vector,
    count,
    distinct_numbers,
    logical,
    moment,
    recycled,
    relabelled,
    string,
)

_NUMBER = re.compile(
    r"\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)\s*", re.IGNORECASE
)
_TRUTH = dict.fromkeys(("TRUE", "true", "True", "T"), 1.0) | dict.fromkeys(
    ("FALSE", "false", "False", "F"), 0.0
)


def _seconds_in(units: Value) -> float:
    name = string(units, "units")
    found = [seconds for unit, seconds in SECONDS.items() if name and unit.startswith(name)]
    if len(found) != 1:
        raise PylmValueError(f"'units' must be one of {', '.join(SECONDS)}.")
    return found[0]


@r_function("as.numeric", "as.double", settings=("units",))
def as_double(x: Value, units: Value = None) -> Numeric:
    value = as_codes(as_vector(x))
    if isinstance(value, Text):
        if any(
            label.strip() not in ("", "NA") and not _NUMBER.fullmatch(label) for label in value.used_levels()
        ):
            warn("NAs introduced by coercion")
        parsed = [float(label) if _NUMBER.fullmatch(label) else np.nan for label in value.levels]
        return Numeric(value.per_row(parsed, np.nan, float))
    values = value.values.ravel(order="F")
    if value.kind in ("difftime", "timedelta") and units is not None:
        return Numeric(values * SECONDS[value.unit or "secs"] / _seconds_in(units))
    if value.kind == "timedelta":
        raise PylmTypeError(f"A duration has no unit of its own. {DURATION_HINT}")
    return Numeric(values)


@r_function("as.integer")
def as_integer(x: Value) -> Numeric:
    return Numeric(np.trunc(as_double(x).values), "integer")


@r_function("as.logical")
def as_logical(x: Value) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        return Numeric(
            value.per_row([_TRUTH.get(label, np.nan) for label in value.levels], np.nan), "logical"
        )
    return logical(value.values != 0, np.isnan(value.values))


@r_function("as.character")
def as_character(x: Value) -> Text:
    return as_text(x)


@r_function("as.vector")
def as_plain_vector(x: Value) -> Vector:
    value = as_vector(x)
    if isinstance(value, Coded):
        return as_text(value)
    return value if value.kind == "logical" and value.stored.ndim == 1 else as_double(value)


@r_function("unclass")
def unclass(x: Value) -> Vector:
    value = as_vector(x)
    return as_codes(value) if isinstance(value, Factor) else as_plain_vector(value)


def _zone(tz: Value) -> Any:
    name = "" if tz is None else string(tz, "tz")
    if name in ("", "UTC", "GMT"):
        return None
    if name not in zoneinfo.available_timezones():
        raise PylmValueError(f"'{name}' is not a time zone. Use a name such as \"Europe/Lisbon\".")
    return zoneinfo.ZoneInfo(name)


@r_function("as.Date", settings=("format", "origin", "tz"))
def as_date(x: Value, format: Value = None, *, origin: Value = None, tz: Value = None) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        return parse_times(as_text(value), "Date", None if format is None else string(format, "format"))
    if value.kind == "POSIXct":
        instants = pd.to_datetime(value.values, unit="s", utc=True)
        local = instants.tz_convert((value.unit if tz is None else _zone(tz)) or "UTC").tz_localize(None)
        return Numeric(np.floor(((local - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()), "Date")
    origin = format if origin is None else origin
    return Numeric(
        value.values + (0 if origin is None or value.kind == "Date" else as_date(origin).values), "Date"
    )


@r_function("as.POSIXct", settings=("tz", "format"))
def as_posixct(x: Value, tz: Value = None, *, format: Value = None) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        layout = None if format is None else string(format, "format")
        return parse_times(as_text(value), "POSIXct", layout, _zone(tz))
    seconds = value.values * (SECONDS["days"] if value.kind == "Date" else 1)
    return Numeric(seconds, "POSIXct", unit=_zone(tz) if tz is not None else value.unit)


@r_function("difftime", settings=("units",))
def difftime(time1: Value, time2: Value, *, units: Value) -> Numeric:
    later, earlier = recycled(as_posixct(time1).values, as_posixct(time2).values)
    seconds = _seconds_in(units)
    unit = next(name for name in SECONDS if SECONDS[name] == seconds)
    return Numeric((later - earlier) / seconds, "difftime", unit=unit)


def _format_times(x: Value, layout: str) -> Text:
    value = as_numeric(x)
    if value.kind not in ("Date", "POSIXct"):
        raise PylmTypeError("Dates or date-times are needed. Convert text with as.Date().")
    codes, distinct = distinct_numbers(value)
    return relabelled(
        Coded(codes, ()), (moment(value, number).strftime(layout) for number in distinct.tolist())
    )


@r_function("format", "strftime", settings=("format",))
def format_(x: Value, format: Value) -> Text:
    return _format_times(x, string(format, "format"))


r_function("months")(lambda x: _format_times(x, "%B"))
r_function("weekdays")(lambda x: _format_times(x, "%A"))


def _each_string(change: Callable[[str], str], x: Value) -> Text:
    strings = as_text(x)
    return relabelled(strings, map(change, strings.levels))


_CHANGES: dict[str, Callable[[str], str]] = {"tolower": str.lower, "toupper": str.upper, "trimws": str.strip}
for _name, _change in _CHANGES.items():
    r_function(_name)(partial(_each_string, _change))


@r_function("substr", settings=("start", "stop"))
def substr(x: Value, start: Value, stop: Value) -> Text:
    first, last = max(1, count(start, "start")), count(stop, "stop")
    return _each_string(lambda label: label[first - 1 : last], x)


@r_function("nchar")
def nchar(x: Value) -> Numeric:
    strings = as_text(x)
    return Numeric(strings.per_row([len(label) for label in strings.levels], np.nan, float), "integer")


@r_function("startsWith", settings=("prefix",))
def starts_with(x: Value, prefix: Value) -> Numeric:
    strings, start = as_text(x), string(prefix, "prefix")
    return Numeric(
        strings.per_row([label.startswith(start) for label in strings.levels], np.nan, float), "logical"
    )


@r_function("paste", settings=("sep",))
def paste(*values: Value, sep: Value = None) -> Text:
    separator = " " if sep is None else string(sep, "sep")
    parts = [as_text(value) for value in values if value is not None]
    if not parts:
        raise PylmValueError("paste() needs at least one vector.")
    codes = np.broadcast_arrays(*recycled(*(part.codes for part in parts)))
    rows, combinations = pd.MultiIndex.from_arrays(codes).factorize()
    labels = [(*part.levels, "NA") for part in parts]
    joined = (separator.join(map(tuple.__getitem__, labels, combination)) for combination in combinations)
    return relabelled(Coded(rows, ()), joined)


@r_function("paste0")
def paste0(*values: Value) -> Text:
    return paste(*values, sep=Text(np.zeros(1, np.int32), ("",)))
