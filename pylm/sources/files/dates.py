"""Dates and times in the spellings that leave no doubt, or in a given format."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from pylm.sources.files.cells import map_distinct
from pylm.sources.files.numerals import are_few

_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}\.?,? "
_ORDINAL = "(?:st|nd|rd|th)"
_DAY = (
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?[.日]?|\d\d?[-/.] ?\d\d?[-/.] ?\d{4}\.?"
    r"|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d{4}[-/ ][A-Za-z]{3,9}[-/ ]\d\d?"
    rf"|\d\d?(?:\.|{_ORDINAL})?[- /]?[A-Za-z]{{3,9}}[-. /,]*\d\d(?:\d\d)?"
    rf"|[A-Za-z]{{3,9}}\.?[-/ ]\d\d?{_ORDINAL}?,?[-/ ]\d{{4}}"
)
# Hours ahead of UTC. CST, IST and BST each name several zones.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10}
_ZONES |= {"AEDT": 11, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_BEFORE_CLOCK = "(?:[T:]|,? +(?:at |- )?)"
_CLOCK = (
    rf"{_BEFORE_CLOCK}([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([AaPp])\.? ?[Mm]\.?)?"
    rf" ?({'|'.join(_ZONES)}|(?:UTC|GMT)?(\+|-(?!1[3-9]))([01]?\d):?([0-5]\d)?"
    r"(?: [A-Z]{3,5}| \(.+\)|\[.+\])?)?"  # a name may follow the offset
)
DATE = re.compile(rf"(?:{_WEEKDAY})?(?:{_DAY})(?:{_CLOCK})?")
_FORMATS = (
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d"),
)
# Plainly dates or times, though not in a spelling that is read: other zones, clocks, orders and languages.
_OTHER_DATE = re.compile(
    rf"(?:{_WEEKDAY})?(?:{_DAY}|\d{{8}})(?:_|{_BEFORE_CLOCK})\d\d?(?:[-:.h]\d\d[\d:.,]*| [AP]M)(?: [AP]M)?"
    rf"(?:-\d\d)?(?: ?[A-Z]{{1,5}}| \w+/\w+| Uhr)?|\d\d?:[\d:]+(?: [AP]M)?,? (?:{_DAY})"
    rf"|{_WEEKDAY}\w{{3}} +\d\d? [\d:]{{8}} (?:\S+ )?\d{{4}}|\d{{8}}T\d{{4,6}}Z?"
    r"|[0-3]?\d(?:\.? (?:de )?|-)[^\W\d]{3,12}\.?(?: de |[- ])(?:19|20)\d\d"
)
# R puts the years 30 to 68 in this century, and Excel in the last. They agree on the others.
_DISPUTED_YEARS = range(2030, 2069)


@dataclass(frozen=True)
class Dates:
    """A `strptime` format. Unless it has hours, any separator stands for any other and a time may follow."""

    format: str
    has_zone: bool
    first_year: int | None

    def convert(self, cells: pa.Array) -> pa.Array:
        times = pa.timestamp("us", "UTC" if self.has_zone else None)
        if re.search("%[HI]", self.format):
            return map_distinct(cells, lambda cell: self._moment(cell, self.format), times)
        for iso in ([times] if self.has_zone else [pa.date32(), times]) * (self.format == _FORMATS[0]):
            with suppress(pa.ArrowInvalid):
                return [part.cast(iso) for part in (cells[:100], cells)][-1]
        day, clock = pc.extract_regex(
            cells, rf"^(?P<day>.+?)(?P<clock>{_BEFORE_CLOCK}\d\d?:\d\d.*)?$"
        ).flatten()
        days = map_distinct(day, self._day, pa.timestamp("us"))
        if not self.has_zone and not pc.not_equal(clock, "").true_count:
            return days.cast(pa.date32())
        return pc.add(days, map_distinct(clock, self._time_of_day, pa.duration("us"))).cast(times)

    def _day(self, cell: str) -> datetime | None:
        pattern = re.sub("%[bB]", " %b ", self.format)
        cell = re.sub(rf"^{_WEEKDAY}|(?<=\d){_ORDINAL}\b", "", cell)
        if "%b" in pattern:
            cell = re.sub(r"([A-Za-z]{3})(?i:uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?", r" \1 ", cell)
        plain = (re.sub("%[aA]|[-/., 年月日]+", " ", text).strip() for text in (cell, pattern))
        return self._moment(*plain)

    def _moment(self, cell: str, pattern: str) -> datetime | None:
        try:
            moment = datetime.strptime(cell, pattern)
            if "%y" in pattern and self.first_year:
                moment = moment.replace(year=self.first_year + (moment.year - self.first_year) % 100)
            elif "%y" in pattern and moment.year in _DISPUTED_YEARS:
                return None
        except (ValueError, re.error):
            return None
        return moment.astimezone(UTC) if moment.tzinfo else moment

    def _time_of_day(self, clock: str) -> timedelta | None:
        found = re.fullmatch(_CLOCK, clock or " 0:00")
        if not found or bool(found[5]) != self.has_zone:  # a time with no zone has no place among others
            return None
        hour, minute, second, half, zone, sign, hours, minutes = found.groups("0")
        of_24 = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "Pp")
        offset = int(f"{sign}1") * (60 * int(hours) + int(minutes)) + 60 * _ZONES.get(zone, 0)
        return timedelta(hours=of_24, minutes=int(minute) - offset, seconds=float(second.replace(",", ".")))

    def complaint(self, cell: str) -> str:
        if not self.format or (_OTHER_DATE.fullmatch(cell) and not DATE.fullmatch(cell)):
            return "is a date or time in an unknown spelling, language or zone. date_format= may describe it."
        if not replace(self, first_year=1900).convert(pa.array([cell])).null_count:
            return "could be in either century. first_year=1930 reads two-digit years as 1930 to 2029."
        return f'is not a date written like the others (date_format="{self.format}").'

    def choice(self, other: "Dates") -> str:
        options = " or ".join(f'date_format="{dates.format}"' for dates in (self, other))
        return f"could have its day, month and year in more than one order. Say which with {options}."


def date_readings(sample: Counter[str], given: str | None, first_year: int | None) -> list[Dates]:
    """The formats that read the most cells, if that is half of them. A given one comes before all others."""
    cells = list(sample.elements())[:: 1 + sample.total() // 50]
    found = [date for cell in cells if (date := DATE.fullmatch(cell))]
    has_zone = 2 * sum(bool(date[5]) for date in found) > len(cells)
    # In 24-01-15, 24-02-03 and so on, it is the year that changes least.
    ends = [date.groups() for cell in cells if (date := re.match(r"(\d\d)-\d\d-(\d\d)\b", cell))]
    year_first = ("%y-%m-%d",) * (len({first for first, _ in ends}) < len({last for _, last in ends}))
    for formats in ([given] if given else [], year_first + _FORMATS if 2 * len(found) >= len(cells) else []):
        readings = [Dates(pattern, has_zone or "%z" in pattern, first_year) for pattern in formats]
        unread = [replace(dates, first_year=1950).convert(pa.array(cells)).null_count for dates in readings]
        if readings and 2 * min(unread) <= len(cells):
            return [dates for dates, count in zip(readings, unread, strict=True) if count == min(unread)]
    are_unread = not are_few(sample) and 2 * sum(bool(_OTHER_DATE.fullmatch(c)) for c in cells) > len(cells)
    return [Dates("", False, None)] * are_unread  # no cell fits an empty format, so the first is refused
