"""Dates and times read from text."""

import datetime
import re
from typing import Any

import numpy as np

from pylm.errors import PylmValueError
from pylm.rlang.values import EPOCH, SECONDS, Numeric, Text

_ISO = re.compile(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[ T](\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?)?")


def _by_layout(label: str, layout: str) -> datetime.datetime:
    """As in R, whatever follows the part that the layout describes is ignored."""
    try:
        return datetime.datetime.strptime(label, layout)
    except ValueError as error:
        _, found, rest = str(error).partition("unconverted data remains: ")
        if not found:
            raise
        return datetime.datetime.strptime(label.removesuffix(rest), layout)


def _read(label: str, layout: str | None) -> datetime.datetime | None:
    try:
        if layout is not None:
            return _by_layout(label.strip(), layout.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S"))
        if (match := _ISO.match(label)) is None:
            return None
        year, month, day, hour, minute, second = (float(part or 0) for part in match.groups())
        midnight = datetime.datetime(int(year), int(month), int(day))
        return midnight + datetime.timedelta(hours=hour, minutes=minute, seconds=second)
    except (ValueError, OverflowError, re.error):
        return None


def parse_times(strings: Text, kind: str, layout: str | None = None, zone: Any = None) -> Numeric:
    """Text as a Date or POSIXct. With a layout, text that does not fit it is NA, as in R."""
    seconds = []
    for label, count in zip(strings.levels, strings.level_counts(), strict=True):
        when = _read(label, layout)
        if when is None and layout is None and count and label:
            raise PylmValueError(
                f"'{label}' is not a date in the form 2024-01-31. "
                'Give its layout, such as format = "%d/%m/%Y".'
            )
        if when is not None and (when.tzinfo is None or kind == "Date"):
            when = when.replace(tzinfo=zone or datetime.UTC)
        seconds.append(np.nan if when is None else (when - EPOCH).total_seconds())
    values = strings.per_row(seconds, np.nan, float)
    return (
        Numeric(np.floor(values / SECONDS["days"]), kind)
        if kind == "Date"
        else Numeric(values, kind, unit=zone)
    )


def parse_like(model: Numeric, strings: Text) -> Numeric:
    """Text as the same kind of time as `model`."""
    return parse_times(strings, model.kind, zone=model.unit)
