"""Finding the header, and with it the columns, in the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pylm.errors import warn
from pylm.sources.files.cells import MISSING_MARKS, tidy_text
from pylm.sources.files.dates import is_date_like
from pylm.sources.files.numerals import is_number_like
from pylm.sources.files.options import Options
from pylm.sources.files.source import Source

HEAD_ROWS = 200

Row = list[str]

_UNIT_LABEL = re.compile(
    r"\(.*\)|\[.*\]|%|°\w?|[$€£]|[kmµμn]?g|[kcmµμn]?m[23²³]?|m?[lLs]|lbs?|min|h|USD|EUR|GBP|(?i:units?)"
    r"|years|days|count|pcs|[a-zµμ]+/[a-zA-Z]+[23²³]?"
)
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")
_NOTE = re.compile(r"```|\x1a|#|\*|©|\(\d+ rows( affected)?\)|(?i:(data )?sources?|notes?|quelle|fuente) ?:")


@dataclass(frozen=True)
class Layout:
    """Where the table lies. Fields are the file's own columns, some of which may be unused."""

    first_data_row: int
    width: int
    names: list[str]
    fields: list[int]
    row_name_field: int | None


def is_note(row: Sequence[str]) -> bool:
    """Whether a row is a remark in the margin, such as "Source: ...", and not an observation."""
    return len(row) > 0 and _NOTE.match(row[0]) is not None and not any(cell.strip() for cell in row[1:])


def find_layout(head: Sequence[Row], options: Options, source: Source) -> Layout:
    rows = {number: [tidy_text(cell) for cell in row] for number, row in enumerate(head)}
    rows = {number: row for number, row in rows.items() if any(row)}
    if not rows:
        raise source.error("it has no rows" + (f" after skip={options.skip}." if options.skip else "."))
    # The later rows show the table's shape, whatever stands above it.
    body = [row for row in rows.values() if not is_note(row)] or list(rows.values())
    body = body[len(body) // 2 :]
    value_fields = _value_fields(body)
    if options.header is False:
        width = max(len(row) for row in rows.values()) if options.fill else _usual_length(body)
        return _columns([""] * width, list(rows.values()), min(rows), options.row_names or False, source)
    at = min(rows) if options.skip is not None else _header_row(rows, body, value_fields)
    if options.header is None and options.skip is None and _is_observation(rows[at], value_fields):
        raise source.error(
            f"its first row ({', '.join(rows[at][:4])}) looks like data, not names. Use header=False to "
            "name the columns V1, V2 and so on, or header=True if these are the names."
        )
    below = [number for number in rows if number > at]
    start = at + 1
    if below and _RULE.fullmatch("".join(rows[below[0]])):  # as Markdown and databases underline names
        start = below.pop(0) + 1
    if rows[at][0] == "#" and len(rows[at]) == _usual_length(body) + 1:  # as NumPy writes names
        rows[at] = rows[at][1:]
    has_units = options.units_row
    if below and has_units is None and (has_units := _is_units_row(rows[below[0]], value_fields)):
        units = ", ".join(cell for cell in rows[below[0]] if cell)[:80]
        warn(f"Left out the row of units in {source.label} ({units}). units_row=False keeps it.")
    if below and has_units:
        start = below.pop(0) + 1
    return _columns(rows[at], [rows[number] for number in below], start, options.row_names, source)


def _is_value(cell: str) -> bool:
    return is_number_like(cell) or is_date_like(cell) or cell.upper() in ("TRUE", "FALSE")


def _cell(row: Row, field: int) -> str:
    return row[field] if field < len(row) else ""


def _usual_length(rows: Sequence[Row]) -> int:
    counts = Counter(len(row) for row in rows)
    return max(counts, key=lambda length: (counts[length], length))


def _value_fields(body: Sequence[Row]) -> list[int]:
    """The fields that hold numbers, dates or logicals, where a name stands out."""
    found = []
    for field in range(_usual_length(body)):
        cells = [cell for row in body[:20] if (cell := _cell(row, field)) and cell not in MISSING_MARKS]
        if cells and 2 * sum(map(_is_value, cells)) >= len(cells):
            found.append(field)
    return found


def _header_row(rows: dict[int, Row], body: Sequence[Row], value_fields: list[int]) -> int:
    """The fullest row above the first observation: titles and group names are sparser."""
    length = _usual_length(body)
    used = sum(any(_cell(row, field) for row in body) for field in range(length))

    def fullness(row: Row) -> int:
        distinct = len(set(row) - {""})
        if (any(row[length:]) and row[0].startswith("#")) or (
            row[0].endswith(":") and not all(row[1:length])
        ):
            return 0
        # Row names have no name. With few value fields, nothing else tells such a header from a title.
        has_row_names = len(value_fields) < 2 and (not row[0] or 1 < len(row) == length - 1)
        return min(distinct + has_row_names, used)

    above: list[int] = []
    for number, row in rows.items():
        cells = [_cell(row, field) for field in value_fields]
        has_values = any(_is_value(cell) or cell in MISSING_MARKS for cell in cells)
        is_detail = len(row) < length or row[0].endswith(":") or row[0].startswith("# ")
        is_sparse = sum(map(bool, row)) <= 2 < used and all(fullness(rows[n]) < used - 1 for n in above)
        if has_values and not is_detail and not is_sparse:
            is_named = any(all(_cell(rows[n], field) for field in (0, 1, *value_fields)) for n in above)
            fullest_above = max((fullness(rows[n]) for n in above), default=0)
            if not is_named and 2 * fullest_above < used + (len(above) > 1):
                return number  # names that are numbers, or no names at all
            break
        above.append(number)
        if not value_fields and fullness(row) == used:
            break
    else:
        return max(rows, key=lambda number: (min(fullness(rows[number]), used - 1), -number))
    if length == 1:
        return above[-1] if above[-1] - 1 not in rows else above[0]
    most = max(fullness(rows[number]) for number in above)
    fullest = [number for number in above if fullness(rows[number]) == most]
    # An empty row parts export details from the header. Without one, later rows may be data.
    after_gap = [n for n in fullest if n - 1 not in rows and all(_cell(rows[n], f) for f in value_fields)]
    return after_gap[-1] if after_gap else fullest[0]


def _is_observation(row: Row, value_fields: list[int]) -> bool:
    cells = [_cell(row, field) for field in value_fields]
    if not cells or not all(_is_value(cell) for cell in cells) or not row[0]:
        return False
    # Wide tables name their columns by years, dates or a count.
    if len(cells) > 1 and all(map(is_date_like, cells)):
        return False
    if not all(cell.isdecimal() and len(cell) < 5 for cell in cells) or len(cells) == len(row):
        return True
    numbers = [int(cell) for cell in cells]
    are_years = len(numbers) > 1 and all(1800 < a < b < 2200 for a, b in pairwise(numbers))
    return not (are_years or (len(numbers) > 2 and numbers == list(range(1, len(numbers) + 1))))


def _is_units_row(row: Row, value_fields: list[int]) -> bool:
    cells = [cell for field in value_fields if (cell := _cell(row, field))]
    if not cells or any(_is_value(cell) or cell in MISSING_MARKS for cell in cells):
        return False
    filled = [cell for cell in row if cell]
    named = [cell for cell in filled if cell != "-"]  # a dash stands for no unit
    return not named or 2 * sum(_UNIT_LABEL.fullmatch(cell) is not None for cell in named) > len(named)


def _columns(header: Row, data: list[Row], start: int, row_names: bool | None, source: Source) -> Layout:
    data = [row for row in data if len(row) > 1 or not is_note(row)]
    named = max((field + 1 for field, name in enumerate(header) if name), default=len(header))
    width = max(_usual_length(data), named) if data else len(header)

    def has_values(field: int) -> bool:
        return any(_cell(row, field) for row in data)

    if width == len(header) + 1 and has_values(width - 1) and all(len(row) >= width for row in data[:5]):
        labels = [row[0] for row in data]
        if row_names is None and len(set(labels)) < len(labels):
            raise source.error(
                f"the header has {len(header)} fields and the rows have {width}, but the first field "
                "repeats, so it is not a row name. Add the missing name, or use sep= or row_names=True."
            )
        header = ["", *header]
    elif width > len(header) and any(has_values(field) for field in range(len(header), width)):
        width = len(header)  # the reader will point at the first row that is too long
    fields = [field for field in range(width) if _cell(header, field) or has_values(field)]
    if row_names is None:
        row_names = len(fields) > 1 and _cell(header, fields[0]) in ("", "Unnamed: 0")
    row_name_field = fields.pop(0) if row_names else None
    names = [re.sub(r"\s*\n\s*", " ", _cell(header, field)) or f"V{field + 1}" for field in fields]
    return Layout(start, width, names, fields, row_name_field)
