"""Dates and times read from text and written as text, by the codes of R's ?strptime.

Names are English, whatever the locale, so Python's `strptime` cannot serve.
"""

import calendar
import datetime
import re
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.rlang.values import EPOCH, SECONDS, Numeric, Text

_FARTHEST_SECONDS = 6e10  # time zones are known only within the years 1 to 9999
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LONGEST_LAYOUT = 100
_TODAY = datetime.date.today()  # fixed, so that a fit and its predictions agree past midnight
_ISO = re.compile(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?)?")
_CODE = re.compile(r"%([-_^#0]*)(OS[0-6]?|[EO]?.?)", re.DOTALL)
_SHORTHANDS = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
}
# For each code of a whole number: the field that it gives, and its lowest and highest values.
_NUMBERS = {
    "Y": ("year", 0, 9999),
    "y": ("short year", 0, 99),
    "C": ("century", 0, 99),
    "m": ("month", 1, 12),
    **dict.fromkeys("de", ("day", 1, 31)),
    "j": ("day of year", 1, 366),
    "U": ("week from Sunday", 0, 53),
    "W": ("week from Monday", 0, 53),
    "u": ("weekday", 1, 7),
    "w": ("weekday", 0, 6),
    **dict.fromkeys("Hk", ("hour", 0, 24)),
    **dict.fromkeys("Il", ("clock hour", 1, 12)),
    "M": ("minute", 0, 59),
    "S": ("second", 0, 60),
    "s": ("instant", 0, 10**11),
}
_NAMES = {
    **dict.fromkeys("bBh", ("month", MONTHS)),
    **dict.fromkeys("aA", ("weekday", _WEEKDAYS)),
    "p": ("half", ("AM", "PM")),
}
_OTHERS = {"OS": ("second", r" *+(\d++\.?+\d*+)"), "z": ("offset", r" *+(Z|[-+]\d\d(?::?[0-5]\d)?+)")}


def _spelt_out(layout: str, reading: bool) -> str:
    if len(layout) > _LONGEST_LAYOUT or re.search(r"%[-_^#]*[0-9]{2}", layout):
        raise PylmValueError(f"A date's layout is limited to {_LONGEST_LAYOUT} characters, without widths.")
    shorthands = _SHORTHANDS | {"x": "%y/%m/%d" if reading else "%m/%d/%y"}

    def plain(match: re.Match[str]) -> str:
        flags, code = match[1], match[2] if match[2].startswith("OS") else match[2][-1:]
        return shorthands.get(code, f"%{flags}{code}")

    return _CODE.sub(plain, layout)


def _field(code: str) -> tuple[str, str]:
    """The field that a code gives, and the pattern of its text."""
    if code in _NUMBERS:
        return _NUMBERS[code][0], rf" *+(\d{{1,{len(str(_NUMBERS[code][2]))}}}+)"
    if code in _NAMES:
        field, names = _NAMES[code]
        return field, f"((?i:{'|'.join(f'{name[:3]}(?:{name[3:]})?+' for name in names)}))"
    if code in _OTHERS:
        return _OTHERS[code]
    hint = " For seconds with a fraction, write %OS." if code == "f" or code.startswith("OS") else ""
    raise PylmValueError(f"Dates cannot be read with the code %{code}.{hint}")


@lru_cache(maxsize=64)
def _reader(layout: str) -> tuple[re.Pattern[str], list[tuple[str, str]]]:
    """The pattern of a layout, and the code and the field of each of its groups."""
    pattern, groups = r"\s*+", []
    for piece in re.findall(r"%OS\d?|%.?|.", _spelt_out(layout, reading=True), re.DOTALL):
        if piece.isspace() or piece in ("%n", "%t"):
            pattern += r"\s*+"
        elif piece == "%%" or not piece.startswith("%"):
            pattern += re.escape(piece[-1])
        else:
            field, text = _field(piece[1:])
            pattern += text
            groups.append((piece[1:], field))
    fields = {field for _, field in groups}
    has_week = any(field.startswith("week ") for field in fields)
    if not fields & {"day", "day of year"} and ("weekday" not in fields if has_week else "month" in fields):
        raise PylmValueError(
            f'The layout "{layout}" names no day, and a date needs one. Add it, as in '
            'as.Date(paste(x, 1), "%Y-%m %d").'
        )
    return re.compile(pattern, re.ASCII), groups


def _value(code: str, text: str) -> float:
    if code in _NAMES:
        return [name[:3].lower() for name in _NAMES[code][1]].index(text[:3].lower()) + 1
    if code == "z":
        digits = text[1:].replace(":", "").ljust(4, "0")
        return (-1 if text[0] == "-" else 1) * (60 * int(digits[:2]) + int(digits[2:]))
    _, lowest, highest = _NUMBERS.get(code, _NUMBERS["S"])
    if not lowest <= float(text) < highest + 1:
        raise ValueError(text)
    return float(text)


def _day(fields: dict[str, int]) -> datetime.date:
    """As in R, what the text leaves out is taken from today."""
    short = fields.get("short year")
    if "century" in fields:
        year = 100 * fields["century"] + (short or 0)
    else:
        year = fields.get("year", _TODAY.year if short is None else short + (2000 if short < 69 else 1900))
    new_year, number = datetime.date(year, 1, 1), fields.get("day of year")
    for field, first_day in (("week from Sunday", 7), ("week from Monday", 1)):
        if field in fields and "weekday" in fields:
            before_week_one = (first_day - new_year.isoweekday()) % 7
            number = before_week_one + 7 * (fields[field] - 1) + (fields["weekday"] - first_day) % 7 + 1
    if number is None or "day" in fields:
        return datetime.date(year, fields.get("month", _TODAY.month), fields.get("day", _TODAY.day))
    if not 1 <= number <= 365 + calendar.isleap(year):
        raise ValueError(number)
    return new_year + datetime.timedelta(number - 1)


def _by_layout(pattern: re.Pattern[str], groups: list[tuple[str, str]], label: str) -> datetime.datetime:
    """As in R, whatever follows the part that the layout describes is ignored."""
    if (match := pattern.match(label)) is None:
        raise ValueError(label)
    values = {field: _value(code, text) for (code, field), text in zip(groups, match.groups(), strict=True)}
    fields = {field: int(value) for field, value in values.items()}
    if "instant" in fields:
        return EPOCH + datetime.timedelta(seconds=fields["instant"])
    hour = fields.get("hour", fields.get("clock hour", 0) % 12 + 12 * (fields.get("half") == 2))
    time = datetime.timedelta(hours=hour, minutes=fields.get("minute", 0), seconds=values.get("second", 0))
    if time > datetime.timedelta(days=1):
        raise ValueError(label)
    zone = datetime.timezone(datetime.timedelta(minutes=fields["offset"])) if "offset" in fields else None
    return datetime.datetime.combine(_day(fields), datetime.time(), zone) + time


def _as_iso(label: str) -> datetime.datetime:
    if (match := _ISO.match(label)) is None:
        raise ValueError(label)
    year, month, day, hour, minute, second = (float(part or 0) for part in match.groups())
    midnight = datetime.datetime(int(year), int(month), int(day))
    return midnight + datetime.timedelta(hours=hour, minutes=minute, seconds=second)


def parse_times(strings: Text, kind: str, layout: str | None = None, zone: Any = None) -> Numeric:
    """Text as a Date or POSIXct. With a layout, text that does not fit it is NA, as in R."""
    read = _as_iso if layout is None else partial(_by_layout, *_reader(layout))
    seconds = []
    for label, count in zip(strings.levels, strings.level_counts(), strict=True):
        try:
            when = read(label)
        except (ValueError, OverflowError):
            if layout is None and count and label:
                raise PylmValueError(
                    f"'{label}' is not a date in the form 2024-01-31. Give its layout: "
                    'format = "%d/%m/%Y" if the day comes first, or "%m/%d/%Y" if the month does.'
                ) from None
            seconds.append(np.nan)
        else:
            seconds.append((when.replace(tzinfo=when.tzinfo or zone or datetime.UTC) - EPOCH).total_seconds())
    values = strings.per_row(seconds, np.nan, float)
    return (
        Numeric(np.floor(values / SECONDS["days"]), kind)
        if kind == "Date"
        else Numeric(values, kind, unit=zone)
    )


def parse_like(model: Numeric, strings: Text) -> Numeric:
    """Text as the same kind of time as `model`."""
    return parse_times(strings, model.kind, zone=model.unit)


def clock_seconds(times: Numeric, zone: Any) -> np.ndarray:
    """Whole seconds since 1970 on the clocks of a zone."""
    seconds = np.floor(times.values.ravel(order="F"))
    if zone is None:
        return seconds
    known = np.abs(seconds) < _FARTHEST_SECONDS
    instants = pd.DatetimeIndex(np.where(known, seconds, 0).astype(np.int64).view("M8[s]"), tz="UTC")
    local = instants.tz_convert(zone).tz_localize(None).to_numpy("M8[s]").astype(np.int64)
    return np.where(known, local, seconds)


def _in_english(when: datetime.datetime, match: re.Match[str]) -> str:
    flags, code = match.groups()
    if code.startswith("OS"):
        return f"{when.second:02}.{when.microsecond:06}"[: 3 + int(code[2:] or 0)].rstrip(".")
    month, weekday, half = MONTHS[when.month - 1], _WEEKDAYS[when.weekday()], "AM" if when.hour < 12 else "PM"
    names = {"B": month, "b": month[:3], "h": month[:3], "A": weekday, "a": weekday[:3], "p": half}
    if (name := half.lower() if code == "P" else names.get(code)) is None:
        return match[0]
    return name.upper() if "^" in flags else name


def format_times(moments: list[datetime.datetime], layout: str) -> list[str]:
    """The moments as text. Only the numbers are left to Python, since they are alike in every locale."""
    plain = _spelt_out(layout, reading=False)
    return [when.strftime(_CODE.sub(partial(_in_english, when), plain)) for when in moments]
