"""Numbers as people write them. One grammar tells whether a cell is a number, and gives its value."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from pylm.sources.files.cells import map_distinct

UNITS = (
    r"%|‰|°[CF]?|[Kkmµμun]?g|[kcmµμn]?m[23²³]?|[mdµμ]?[lL]|lbs?|oz|ft|in|mi|ha|m?s|sec|min|h|hrs?|yrs?|kcal"
    r"|k?Wh?|mph|mmHg|ppm|USD|EUR|GBP|CHF|(?:second|minute|hour|day|week|month|year)s?"
    r"|[km]V|[kMG]?Hz|[hkM]Pa|dB|bpm|rpm|[円元원]|[a-zµμ]{1,4}/[a-zA-Z]{1,3}[23²³]?"
)
_CURRENCY = "[$£¥฿₠-₿]"
_LETTER = r"(?u:[^\W\d_])"
_THOUSANDS = {".": ", '", ",": ". '"}
_TO_PLAIN = {dec: str.maketrans(dec, ".", marks) for dec, marks in _THOUSANDS.items()}
_TYPOGRAPHIC = str.maketrans("−–’", "--'")
# Such as <0.5, $1.2M, R$ 3,45, 1.5D+02 and 1.2 ± 0.1: measurements, but with no value to be sure of.
_MEASUREMENT = re.compile(
    rf"(?:[<>~≤≥'“]=?|[A-Z]{{1,2}}\$|USD|EUR|GBP|CHF|Rs\.?|{_CURRENCY})? ?[-+]?\d+(?:,\d+)*(?:\.\d+)? ?"
    rf"(?:{UNITS}|[kKM]|bn|[dD][-+]\d+|(?:±|\+/-) ?[\d.,]+|\([\d.,]+\)|(?<=\d\d)-|”|\*+)?"
    r"|(?:[-+%] ?)?\d+[.,]\d+ ?(?:[^\d\s,;]{0,3}|[x×] ?10\^?[-+−]?\d+|[(\[][\w.%]+[)\]])"
    r"|(?:[A-Z]{3}|[FKk]r\.?|R[Mp]?) -?\d[\d., ]*[.,]\d\d"
)
_IDENTIFIER = re.compile(r"[A-Z].*\d|\d+[A-Z]+")


@cache
def _grammar(dec: str) -> re.Pattern[str]:
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if dec == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_THOUSANDS[dec]}]\d{{3}})+{indian}"
    digits = rf"(?:(?:{whole})(?P<fraction>[{dec}]\d*)?|[{dec}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity)"
    return re.compile(
        rf"(?P<bracket>\()?(?P<sign>[-+]?)(?:(?P<before>{_CURRENCY}) *(?P<minus>-)?)?(?P<digits>{digits})"
        rf"(?: ?(?P<after>{_CURRENCY})|(?P<unit> ?(?:{UNITS})| {_LETTER}(?:{_LETTER}|[/.]){{0,15}}[23]?))?"
        # A minus sign may follow a fraction, as accounting programs write it. 2- is a grade.
        r"(?(bracket)\)|(?(fraction)(?P<last>-)?))",
        re.ASCII,
    )


class Numeral(NamedTuple):
    plain: str  # as `float` reads it
    unit: str
    currency: str


def numeral(cell: str, marks: str = ".,") -> Numeral | None:
    """The number in a cell, by the first of the decimal marks that fits."""
    if not cell.isascii() and not re.search(r"\d[²³¹⁰-₉¼-¾①-⑳]|[²³¹⁰-₉]\d", cell):  # 10² is not 102
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHIC)
    if cell.endswith((")", "-")):  # Excel's accounting format writes $ (3.00), and $ - for zero
        cell = re.sub(rf"^({_CURRENCY}) *-$", r"\g<1>0", re.sub(rf"^({_CURRENCY}) *\(", r"(\1", cell))
        cell = re.sub(r"(?<=\d)([.,])--?$", r"\g<1>00", cell)  # 120,- is a whole amount
    for dec in marks:
        if found := _grammar(dec).fullmatch(cell):
            sign = "-" if found["sign"] == "-" or any(found.group("bracket", "minus", "last")) else ""
            unit, currency = (found["unit"] or "").strip(), found["before"] or found["after"] or ""
            return Numeral(sign + found["digits"].translate(_TO_PLAIN[dec]), unit, currency)
    return None


def decimal_marks(cells: list[str]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    fitting = ([dec for dec in ".," if numeral(cell, dec)] for cell in set(cells) if not cell.isdecimal())
    return {marks[0] for marks in fitting if len(marks) == 1}


def plain_numbers(cells: pa.Array, dec: str = ".") -> pa.Array | None:
    """The values if every cell is a bare number or null. As in R, 1.0 and 1e+05 are not integers."""
    if dec == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    parts = (cells[:100], cells) if len(cells) > 100 else (cells,)  # failing is slow, so fail early
    try:
        values = [part.cast(pa.float64()) for part in parts][-1]
    except pa.ArrowInvalid:
        return None
    if any(pc.ascii_is_decimal(pc.ascii_ltrim(part, "+-")).false_count for part in parts):
        return values
    return values.cast(pa.int64()) if (pc.max(pc.abs(values)).as_py() or 0) < 2**53 else values


@dataclass(frozen=True)
class Numbers:
    """A way to write a column's numbers."""

    dec: str
    unit: str = ""
    currency: str = ""

    def convert(self, cells: pa.Array) -> pa.Array:
        plain = None if self.unit else plain_numbers(cells, self.dec)
        return plain_numbers(map_distinct(cells, self._plain, pa.string())) if plain is None else plain

    def _plain(self, cell: str) -> str | None:
        found = numeral(cell, self.dec)
        fits = found and found.unit == self.unit and found.currency in ("", self.currency or found.currency)
        return found.plain if found and fits else None

    def complaint(self, cell: str) -> str:
        if numeral(cell) and not numeral(cell, self.dec):
            return 'has another decimal mark than the rest of the file. dec="." or dec="," names the mark.'
        unit = self.unit or self.currency
        return f"is not a number in {unit}, as others are." if unit else "is not a plain number."

    def choice(self, other: "Numbers") -> str:
        return 'could have a decimal mark or a thousands mark. Name the decimal mark with dec="." or dec=",".'


def are_few(sample: Counter[str]) -> bool:
    """Whether a dozen cells or fewer repeat, as the levels of a factor do."""
    return len(sample) <= min(12, sample.total() / 2)


def number_readings(sample: Counter[str], marks: str) -> list[Numbers]:
    """The ways to read a column of measurements, even one with stray cells. Labels have none."""
    found = {cell: number for cell in sample if (number := numeral(cell))}
    plain = [cell for cell, number in found.items() if not number.unit]
    others = sample.keys() - plain
    units = Counter(found[cell].unit for cell in sample.elements() if cell in found)
    unit = max(units, key=units.__getitem__, default="")
    unlike = [c for c in others if not (_MEASUREMENT.fullmatch(c) or (c in found and found[c].unit == unit))]
    share_unlike = sum(sample[cell] for cell in unlike) / sample.total()
    if all(re.fullmatch(r"\(\d+\)", cell) for cell in plain):  # none, or only such as the year (2019)
        are_labels = bool(plain) or share_unlike > 0.1 or are_few(sample)
    elif all(map(str.isdecimal, plain)) and sum(bool(_IDENTIFIER.fullmatch(cell)) for cell in unlike) >= 5:
        are_labels = True  # such as ticket numbers, of which some have letters
    else:  # measurements can be outnumbered by one mark, such as "not detected"
        are_labels = share_unlike > 0.5 and (len(plain) < 5 or len(others) > max(2, len(plain) / 4))
    currencies = Counter(number.currency for number in found.values() if number.currency)
    currency = max(currencies, key=currencies.__getitem__, default="")
    return [] if are_labels else [Numbers(dec, unit, currency) for dec in marks]
