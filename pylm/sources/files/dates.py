"""Dates and times in the spellings that leave no doubt, or in a given format."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pylm.errors import PylmValueError
from pylm.sources.files.cells import Ambiguity, check_all_read, first, map_distinct, matches

_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}\.?,? "
_ORDINAL = "(?:st|nd|rd|th)"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?(?:\.|{_ORDINAL})?[- /]?[A-Za-z]{{3,9}}[-. /,]*\d\d(?:\d\d)?"
    rf"|[A-Za-z]{{3,9}}\.?[- ]\d\d?{_ORDINAL}?,?[- ]\d{{4}}"
)
_CLOCK = (
    r"(?:T|,? +)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|GMT|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
_PARTS = rf"^(?P<day>.+?)(?:{_CLOCK})?$"
_DATE_LIKE = re.compile(rf"(?:{_WEEKDAY})?(?:{_DAY})(?:{_CLOCK})?")
_FORMATS = (
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y"),
)


@dataclass(frozen=True)
class Dates:
    """A format for the day, in which any separator stands for any other, then perhaps a clock time."""

    day_format: str
    has_time: bool
    has_zone: bool

    def convert(self, cells: pa.Array) -> pa.Array:
        if (standard := self.from_iso(cells)) is not None:
            return standard
        parts = _parts(cells)
        values = _days(parts["day"], self.day_format)
        if self.has_time:
            values = pc.add(values.cast(pa.timestamp("us")), _time_of_day(parts)).cast(self._type())
            # A time without a zone cannot be placed among times that have one.
            fits = pc.equal(pc.not_equal(parts["zone"], ""), self.has_zone)
        else:
            fits = pc.equal(parts["hour"], "")
        values = pc.if_else(fits, values, None)
        problem = f'is not a date written like the others in the column (date_format="{self.day_format}").'
        check_all_read(cells, values, problem)
        return values

    def _type(self) -> pa.DataType:
        return pa.timestamp("us", "UTC" if self.has_zone else None) if self.has_time else pa.date32()

    def from_iso(self, cells: pa.Array) -> pa.Array | None:
        try:
            return cells.cast(self._type()) if self.day_format == _FORMATS[0] else None
        except pa.ArrowInvalid:
            return None


@dataclass(frozen=True)
class FormattedTimes:
    """A given format that covers the clock time too."""

    format: str

    def parse(self, cells: pa.Array) -> pa.Array:
        result_type = pa.timestamp("us", "UTC" if "%z" in self.format else None)
        return map_distinct(cells, partial(_moment, pattern=self.format), result_type)

    def convert(self, cells: pa.Array) -> pa.Array:
        values = self.parse(cells)
        check_all_read(cells, values, f'does not fit date_format="{self.format}".')
        return values


def is_date_like(cell: str) -> bool:
    return _DATE_LIKE.fullmatch(cell) is not None


def dates_in_format(cells: pa.Array, given: str, is_required: bool) -> Dates | FormattedTimes | None:
    """The given format, if it is meant for these cells."""
    sample = cells[:1000]
    if re.search("%[HI]", given):
        times = FormattedTimes(given)
        return times if is_required or _mostly_read(times.parse(sample)) else None
    if is_required or _mostly_read(_days(_parts(sample)["day"], given)):
        return _with_clock(given, _parts(cells))
    return None


def infer_dates(cells: pa.Array) -> Dates | None:
    """How these cells write dates, or None if they are not dates."""
    if 2 * matches(cells, _DATE_LIKE.pattern).true_count < len(cells):
        return None
    parts = _parts(cells)
    standard = _with_clock(_FORMATS[0], parts)
    if standard.from_iso(cells) is not None:
        return standard
    readings = {pattern: _days(parts["day"], pattern) for pattern in _FORMATS}
    best, rival, *_ = sorted(readings, key=lambda pattern: readings[pattern].null_count)
    if not _mostly_read(readings[best]):
        return None
    differs = pc.not_equal(readings[best], readings[rival])
    if readings[best].null_count == readings[rival].null_count and differs.true_count:
        raise Ambiguity(
            first(cells, differs),
            f'could have the day or the month first. Say which with date_format="{best}" '
            f'or date_format="{rival}".',
        )
    return _with_clock(best, parts)


def _mostly_read(values: pa.Array) -> bool:
    return bool(2 * values.null_count <= len(values))


def _parts(cells: pa.Array) -> dict[str, pa.Array]:
    parts = pc.extract_regex(cells, _PARTS)
    return {field.name: values for field, values in zip(parts.type, parts.flatten(), strict=True)}


def _with_clock(day_format: str, parts: dict[str, pa.Array]) -> Dates:
    has_time, has_zone = (pc.not_equal(parts[name], "").true_count > 0 for name in ("hour", "zone"))
    return Dates(day_format, has_time, has_zone)


def _days(cells: pa.Array, day_format: str) -> pa.Array:
    pattern = re.sub(r"[-/., ]+", " ", re.sub("(%[bB])", " %b ", day_format)).strip()

    def day(cell: str) -> date | None:
        if not re.search("%[aA]", pattern):
            cell = re.sub(rf"^{_WEEKDAY}|(?<=\d){_ORDINAL}\b", "", cell)
        if "%b" in pattern and not re.search("%[aA]", pattern):
            cell = re.sub(r"([A-Za-z]{3})(?:uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?", r" \1 ", cell)
        moment = _moment(re.sub(r"[-/., ]+", " ", cell).strip(), pattern)
        return None if moment is None else moment.date()

    return map_distinct(cells, day, pa.date32())


def _moment(cell: str, pattern: str) -> datetime | None:
    try:
        moment = datetime.strptime(cell, pattern)
    except ValueError:
        return None
    except re.error as error:
        raise PylmValueError("date_format names one part of the date twice.") from error
    return moment.astimezone(UTC) if moment.tzinfo else moment


def _time_of_day(parts: dict[str, pa.Array]) -> pa.Array:
    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(parts[name].fill_null(""), 1, "0").cast(pa.float64()))

    def equals(name: str, text: str) -> np.ndarray:
        return np.asarray(pc.equal(pc.ascii_lower(parts[name].fill_null("")), text))

    hour = np.where(equals("half", ""), number("hour"), number("hour") % 12 + 12 * equals("half", "pm"))
    offset = np.where(equals("sign", "-"), -1, 1) * (60 * number("hours") + number("minutes"))
    seconds = 60 * (60 * hour + number("minute") - offset) + number("second")
    return pa.array(np.rint(seconds * 1e6).astype(np.int64), pa.duration("us"))
