"""Numbers as people write them: decimal commas, thousands marks, accountants' signs and units."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from pylm.sources.files.cells import Ambiguity, CellProblem, check_all_read, first, map_distinct, matches

_CURRENCY = "[$€£¥₹]"
_UNIT = (
    r"%|‰|°[CF]?|[kmμun]?g|[kcmμn]?m[23]?|[mdμ]?[lL]|lbs?|oz|ft|in|mi|ha|m?s|sec|min|h|hrs?|yrs?|kcal|k?Wh?"
    r"|mph|mmHg|ppm|USD|EUR|GBP|CHF|(?:second|minute|hour|day|week|month|year)s?|[a-zμ]{1,4}/[a-zA-Z]{1,3}[23]?"
)
_WITH_UNIT = rf"^(?P<number>[^a-zA-Z]*\d) ?(?P<unit>{_UNIT})$"
_WITH_WORD = r"^[-+]?\d+(?:[.,]\d+)* (?P<unit>\pL[\pL/.]{0,15}[23]?)$"
_MOST_LEVELS = 6
_NUMBER_LIKE = (
    rf"[-+(<>~≤≥]? ?{_CURRENCY}? ?-?"
    rf"[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?(?:{_CURRENCY}|{_UNIT})?[-)*]?"
)
# Such as $1.2M, R$ 3,45, '1.5, 1.5D+02 and 1.2 ± 0.1, which are not read but deserve a word.
DECORATED_NUMBER = (
    rf"(?:['“]|[A-Z]{{1,2}}\$|USD|EUR|GBP|CHF|Rs\.?|{_CURRENCY})? ?-?\d+(?:,\d+)*(?:\.\d+)?"
    r"(?: ?(?:[kKM]|bn)|[dD][-+]\d+| ?(?:±|\+/-) ?[\d.,]+| \([\d.,]+\)|”)?"
)
_TYPOGRAPHIC = str.maketrans("−–’", "--'")
_THOUSANDS = {".": "[, ']", ",": "[. ']"}


def _grammar(dec: str) -> str:
    mark = _THOUSANDS[dec]
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if dec == "." else ""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian}"
    return rf"[-+]?(?:(?:(?:{whole})(?:[{dec}]\d*)?|[{dec}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


_GRAMMAR = {dec: _grammar(dec) for dec in ".,"}
_NUMERAL = {dec: re.compile(pattern, re.ASCII) for dec, pattern in _GRAMMAR.items()}


@dataclass(frozen=True)
class Numbers:
    """How a column writes its numbers."""

    dec: str
    unit: str = ""
    is_whole: bool = False

    def typed(self, values: pa.Array) -> pa.Array:
        """Integers for a column that began with whole numbers, as far as it goes on with them."""
        if self.is_whole:
            with suppress(pa.ArrowInvalid):
                if (pc.max(pc.abs(values)).as_py() or 0) < 2**53:
                    return values.cast(pa.int64())
        return values

    def convert(self, cells: pa.Array) -> pa.Array:
        if not self.unit and (plain := plain_numbers(cells, self.dec)) is not None:
            return self.typed(plain)
        bare = _bare(cells, self.unit)
        bare = pc.if_else(matches(bare, _GRAMMAR[self.dec]), bare, None)
        digits = pc.replace_substring(pc.replace_substring_regex(bare, _THOUSANDS[self.dec], ""), ",", ".")
        values = digits.cast(pa.float64())
        manner = f" in {self.unit}" if self.unit else " with a decimal comma" if self.dec == "," else ""
        check_all_read(cells, values, f"is not a number{manner}, as other cells of the column are.")
        return self.typed(values)


def plain_numbers(cells: pa.Array, dec: str) -> pa.Array | None:
    """The values if every cell is a bare number or null. This is the fast path."""
    if dec == ",":
        if pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        cells[:100].cast(pa.float64())  # a cast that fails is slow, so let text fail early
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def as_number(cell: str, dec: str) -> float | None:
    cell = re.sub(rf"{_CURRENCY}|%", "", _ascii_signs(cell)).strip()
    if not _NUMERAL[dec].fullmatch(cell):
        return None
    return float(re.sub(_THOUSANDS[dec], "", cell).replace(",", "."))


def is_number_like(cell: str) -> bool:
    return re.fullmatch(_NUMBER_LIKE, _ascii_signs(cell)) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    marks = set()
    for cell in cells:
        readings = [dec for dec in ".," if as_number(cell, dec) is not None]
        if len(readings) == 1:
            marks.add(readings[0])
    return marks


def infer_numbers(
    cells: pa.Array, dec: str | None, file_marks: set[str], point_is_usual: bool
) -> Numbers | None:
    """How these cells write numbers, or None if they are text. Stray cells are left to `convert`."""
    is_plain = plain_numbers(cells, ".") is not None
    if is_plain and (dec == "." or (dec is None and point_is_usual and "," not in file_marks)):
        return Numbers(".", "", _are_whole(cells, "."))
    if is_plain or _mostly_numbers(cells):
        unit = _usual_unit(cells, _WITH_UNIT)
    else:
        # Any word may be a unit, but "4 cyl" and "6 cyl" are more likely levels than measurements.
        is_measured = matches(cells, r".*\d[.,]\d.*").true_count or len(cells.unique()) > _MOST_LEVELS
        unit = _usual_unit(cells, _WITH_WORD) if is_measured else ""
        if not unit:
            return None
    bare = _bare(cells, unit)
    dec = dec or _decimal_mark(cells, bare, file_marks, point_is_usual)
    return Numbers(dec, unit, _are_whole(bare, dec))


def _are_whole(cells: pa.Array, dec: str) -> bool:
    """As in R, the spelling decides: 1.0 and 1e+05 are doubles."""
    return not any(pc.match_substring_regex(part, f"[{dec}eE]").true_count for part in (cells[:100], cells))


def _mostly_numbers(cells: pa.Array) -> bool:
    distinct, counts = cells.value_counts().flatten()
    distinct = _in_ascii(distinct)
    is_number = pc.and_(
        matches(distinct, f"{_NUMBER_LIKE}|-?(?i:inf)"),
        # Dates, versions and addresses have digits and points, but in no number's pattern.
        pc.invert(matches(distinct, r"\d+\.\d{1,2}(?:\.\d+)+|\d+(?:\.\d+)+\.\d{1,2}|\d+ \d\d .*")),
    )
    if 2 * (pc.sum(counts.filter(is_number)).as_py() or 0) >= len(cells):
        return True
    # Measurements can be outnumbered by one mark, such as "not detected".
    return bool(is_number.true_count >= 5 and is_number.false_count <= 2)


def _usual_unit(cells: pa.Array, pattern: str) -> str:
    units = pc.extract_regex(_in_ascii(cells), pattern).drop_null().field("unit")
    if 2 * len(units) <= len(cells):
        return ""
    distinct, counts = units.value_counts().flatten()
    most = pc.max(counts).as_py()
    # Known units that differ are refused later. Words that differ are just text.
    return first(distinct, pc.equal(counts, most)) if pattern == _WITH_UNIT or 2 * most > len(cells) else ""


def _decimal_mark(cells: pa.Array, bare: pa.Array, file_marks: set[str], point_is_usual: bool) -> str:
    fits = {dec: matches(bare, _GRAMMAR[dec]) for dec in ".,"}
    if fits["."].true_count != fits[","].true_count:
        return max(fits, key=lambda dec: fits[dec].true_count)
    if len(file_marks) == 1:
        return next(iter(file_marks))
    is_open = pc.and_(pc.match_substring_regex(bare, "," if point_is_usual else "[.,]"), fits["."])
    if is_open.true_count:
        raise Ambiguity(
            first(cells, is_open),
            'could have a decimal mark or a thousands mark. Name the decimal mark with dec="." or dec=",".',
        )
    return "."


def _bare(cells: pa.Array, unit: str) -> pa.Array:
    """Cells without their unit or currency, and with any minus sign in front."""
    bare = _in_ascii(cells)
    if unit:
        bare = pc.if_else(pc.ends_with(bare, unit), pc.utf8_slice_codeunits(bare, 0, -len(unit)), None)
    signs = pc.extract_regex(bare, f"(?P<sign>{_CURRENCY})").drop_null().field("sign")
    if len(signs):
        other = pc.not_equal(signs, signs[0])
        if other.true_count:
            cell = first(cells, pc.match_substring(bare, first(signs, other)))
            raise CellProblem(cell, f"is in another currency than the cells in {signs[0].as_py()}.")
        bare = pc.replace_substring_regex(bare, f" ?{_CURRENCY} ?", "")
    return pc.replace_substring_regex(pc.ascii_trim_whitespace(bare), r"^\((.+)\)$|^(.+)-$", r"-\1\2")


def _in_ascii(cells: pa.Array) -> pa.Array:
    if pc.string_is_ascii(cells).false_count == 0:
        return cells
    return map_distinct(cells, _ascii_signs, pa.string())


def _ascii_signs(cell: str) -> str:
    # NFKC would turn 10² into 102.
    if re.search(r"\d[²³¹⁰-₉¼-¾①-⑳]|[²³¹⁰-₉]\d", cell):
        return cell
    return unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHIC)
