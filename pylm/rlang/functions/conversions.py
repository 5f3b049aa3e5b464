"""Conversions between numbers, text and dates."""

import re
import zoneinfo
from functools import partial
from typing import Any

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError, match_arg, warn
from pylm.rlang.dates import clock_seconds, format_times, parse_times
from pylm.rlang.operators import NO_UNIT
from pylm.rlang.registry import r_function
from pylm.rlang.values import (
    SECONDS,
    Coded,
    Factor,
    Numeric,
    Text,
    Value,
    Vector,
    as_codes,
    as_numeric,
    as_text,
    as_vector,
    check_label_count,
    distinct_numbers,
    logical,
    moment,
    recycled,
    relabelled,
    scalar,
    string,
)

_NUMBER = re.compile(r"[-+]?(([0-9]++\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|0x[0-9a-f]{1,200}|inf|infinity|nan)")
_TRUTH = dict.fromkeys(("TRUE", "true", "True", "T"), 1.0) | dict.fromkeys(
    ("FALSE", "false", "False", "F"), 0.0
)


def _read_number(label: str) -> float | None:
    """The number that R reads in a string, or None if it would warn."""
    spelling = label.strip().lower()
    if _NUMBER.fullmatch(spelling):
        return float.fromhex(spelling) if "x" in spelling else float(spelling)
    return np.nan if label.strip() in ("", "NA") else None


@r_function("as.numeric", "as.double")
def as_double(x: Value, units: str | None = None) -> Numeric:
    value = as_codes(as_vector(x))
    if isinstance(value, Text):
        parsed = [_read_number(label) for label in value.levels]
        if value.per_row([number is None for number in parsed], False, bool).any():
            warn("NAs introduced by coercion")
        return Numeric(value.per_row(parsed, np.nan, float))
    values = value.values.ravel(order="F")
    if value.kind in ("difftime", "timedelta") and units is not None:
        wanted = match_arg("units", units, list(SECONDS))
        return Numeric(values * SECONDS[value.unit or "secs"] / SECONDS[wanted])
    if value.kind == "timedelta":
        raise PylmTypeError(NO_UNIT)
    return Numeric(values)


@r_function("as.integer")
def as_integer(x: Value) -> Numeric:
    values = as_double(x).values
    if (infinite := np.isinf(values)).any():
        warn("NAs introduced by coercion to integer range")
    return Numeric(np.where(infinite, np.nan, np.trunc(values)), "integer")


@r_function("as.logical")
def as_logical(x: Value) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        return Numeric(
            value.per_row([_TRUTH.get(label, np.nan) for label in value.levels], np.nan), "logical"
        )
    values = value.values.ravel(order="F")
    return logical(values != 0, np.isnan(values))


@r_function("as.character")
def as_character(x: Value) -> Text:
    return as_text(x)


@r_function("as.vector")
def as_plain_vector(x: Value) -> Vector:
    value = as_vector(x)
    if isinstance(value, Coded):
        return as_text(value)
    return (
        Numeric(value.stored.ravel(order="F"), value.kind)
        if value.kind in ("logical", "integer")
        else as_double(value)
    )


@r_function("unclass")
def unclass(x: Value) -> Vector:
    value = as_vector(x)
    return as_codes(value) if isinstance(value, Factor) else as_plain_vector(value)


def _zone(name: str | None) -> Any:
    if name is None or name in ("", "UTC", "GMT"):
        return None
    if name not in zoneinfo.available_timezones():
        raise PylmValueError(f"'{name}' is not a time zone. Use a name such as \"Europe/Lisbon\".")
    return zoneinfo.ZoneInfo(name)


@r_function("as.Date", settings=("format", "origin"))
def as_date(x: Value, format: Value = None, *, origin: Value = None, tz: str | None = None) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        return parse_times(as_text(value), "Date", None if format is None else string(format, "format"))
    if value.kind == "POSIXct":
        seconds = clock_seconds(value, _zone(tz))  # as in R, the default is UTC, not the time's own zone
        return Numeric(np.floor(seconds / SECONDS["days"]), "Date")
    origin = format if origin is None else origin
    shift = 0 if origin is None or value.kind == "Date" else scalar(as_date(origin), "origin")
    return Numeric(value.values + shift, "Date")


@r_function("as.POSIXct")
def as_posixct(x: Value, tz: str | None = None, *, format: str | None = None) -> Numeric:
    value = as_vector(x)
    if isinstance(value, Coded):
        return parse_times(as_text(value), "POSIXct", format, _zone(tz))
    seconds = value.values * (SECONDS["days"] if value.kind == "Date" else 1)
    return Numeric(seconds, "POSIXct", unit=_zone(tz) if tz is not None else value.unit)


@r_function("difftime")
def difftime(time1: Value, time2: Value, *, units: str) -> Numeric:
    later, earlier = recycled(as_posixct(time1).values, as_posixct(time2).values)
    unit = match_arg("units", units, list(SECONDS))
    return Numeric((later - earlier) / SECONDS[unit], "difftime", unit=unit)


@r_function("format", "strftime")
def format_(x: Value, format: str) -> Text:
    value = as_numeric(x)
    if value.kind not in ("Date", "POSIXct"):
        raise PylmTypeError("Dates or date-times are needed. Convert text with as.Date().")
    codes, distinct = distinct_numbers(value)
    check_label_count(len(distinct))
    moments = [moment(value, number) for number in distinct.tolist()]
    return relabelled(Coded(codes, ()), format_times(moments, format))


def _name_of(code: str, x: Value, abbreviate: bool = False) -> Text:
    return format_(x, code.lower() if abbreviate else code)


r_function("months")(partial(_name_of, "%B"))
r_function("weekdays")(partial(_name_of, "%A"))


@r_function("quarters")
def quarters(x: Value) -> Text:
    months = format_(x, "%m")
    return relabelled(months, (f"Q{(int(month) + 2) // 3}" for month in months.levels))
