"""Finding the header, and with it the columns, in the first rows of a text file or a sheet."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, pairwise, takewhile
from statistics import mode, multimode
from typing import NamedTuple, Protocol

import pyarrow as pa

from pylm.errors import warn
from pylm.sources.files.cells import MISSING_SIGNS, MISSING_WORDS, tidy_text
from pylm.sources.files.dates import DATE
from pylm.sources.files.numerals import UNITS, numeral
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import Source

HEAD_ROWS = 200
SKIP_HINT = "skip= passes over lines silently."

Row = list[str]

_GAPS = {"", *MISSING_WORDS, *MISSING_SIGNS}
_UNIT_LABEL = re.compile(
    rf"\(.*\)|\[.*\]|<\w+>|[$€£]|{UNITS}|(?i:units?)|count|pcs|[a-zµμ]+/[a-zA-Z]+[23²³]?"
)
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")
_MARKED_NOTE = re.compile(r"# |>( [A-Za-z]|$)|[(\[]\d+ rows|(?i:(data )?sources?|notes?|quelle|fuente) ?:")
_NOTE = re.compile(r"[`\x1a#*©]|\+?[-=_]{3}|(\S+ ){5}")


class TableLayout(NamedTuple):
    """Where the table lies. Fields are the file's own columns, some of which may be unused."""

    first_data_row: int
    width: int
    names: list[str]
    fields: list[int]
    row_name_field: int | None
    sample: list[str]


class RawCells(Protocol):
    """The cells of a text file or a sheet. `quoted` names the columns that the writer marked as text."""

    source: Source
    layout: TableLayout
    sep: str = ""
    quoted: Collection[str] = ()

    def blocks(self) -> Iterator[pa.Table]:
        """One table or more of the observations, with a column of strings for each field."""


def is_note(row: Row) -> bool:
    """Whether a row is a remark in the margin, such as "Source: ..." or a sentence."""
    return bool(_MARKED_NOTE.match(" ".join(row)) or (_NOTE.match(row[0]) and not "".join(row[1:]).strip()))


def warn_of_rows(rows: Iterable[Row], role: str, source: Source, way_out: str = "") -> None:
    """Tell of rows that were passed over, unless they say nothing."""
    texts = (", ".join(filter(None, row)) for row in rows)
    if shown := " / ".join(text for text in texts if re.search(r"\w|%", text) and not text.startswith("```")):
        warn(f"Left out {role} in {source.label} ({shown[:80]}). {way_out}".strip())


def find_layout(head: Sequence[Row], options: ReadOptions, source: Source) -> TableLayout:
    rows = {number: cells for number, row in enumerate(head) if any(cells := list(map(tidy_text, row)))}
    if not rows:
        raise source.error("it has no rows" + (f" after skip={options.skip}." if options.skip else "."))
    # The later rows show the table's shape, whatever stands above it.
    body = [row for row in rows.values() if not is_note(row)] or list(rows.values())
    body = parted if len(parted := [row for row in body if any(row[1:])]) > 2 else body
    body = body[len(body) // 2 :]
    width, kinds = _usual_length(body), _value_kinds(body)
    if options.header is False:
        header = [""] * (max(map(len, rows.values())) if options.fill else width)
        return _columns(header, list(rows.values()), min(rows), options.row_names or False, source)
    is_on_top = options.skip is not None or _are_survey_labels(rows.get(min(rows) + 1, [""]))
    at = min(rows) if is_on_top else _header_row(rows, body, kinds)
    header, below = rows[at], [number for number in rows if number > at]
    if options.header is None and (mark := _packing_mark(header, body)):
        raise source.error(
            f"each row is one cell, with '{mark}' between its values ({header[0][:60]}). "
            "Split it into columns, or use header=True to read it as it is."
        )
    if options.header is None and options.skip is None:
        doubt = f"its first row ({', '.join(header[:4])}) looks like"
        if _is_data(header, [rows[number] for number in below], kinds):
            raise source.error(f"{doubt} data. Use header=False if there are no names, or else header=True.")
        is_prose = [all(cell[:1] == " " for cell in head[number][1:]) for number in (at, *below[:1])]
        if not kinds and " " in header[0] and is_prose == [True, False]:  # only it has spaces after commas
            raise source.error(f"{doubt} a title. Use skip= to pass over it, or else header=True.")
    warn_of_rows((rows[n] for n in rows if n < at), "what stands above the header", source, SKIP_HINT)
    under = options.units_row if options.skip_under is None else options.skip_under
    if under is None:
        under = _rows_under_header([rows[number] for number in below[:2]], kinds)
        left_out = (rows[number] for number in below[:under])
        warn_of_rows(left_out, "the units or labels under the header", source, "skip_under=0 keeps them.")
    if header[0] == "#" and len(header) == width + 1:  # as NumPy writes names
        header = header[1:]
    start = [at, *below[:under]][-1] + 1
    return _columns(header, [rows[number] for number in below[under:]], start, options.row_names, source)


def _cell(row: Row, field: int) -> str:
    return row[field] if field < len(row) else ""


def _packing_mark(header: Row, body: Sequence[Row]) -> str | None:
    """The separator within whole lines that a spreadsheet put into its first column, or that is unusual."""
    for mark in "" if any(header[1:]) or numeral(body[0][0]) else ";,\t|~，":
        parts = [row[0].split(mark) for row in body]
        if _usual_length(parts) == header[0].count(mark) + 1 > 1 and any(map(numeral, parts[0])):
            return mark
    return None


def _usual_length(rows: Sequence[Row]) -> int:
    return max(multimode(map(len, rows)))


def _kind(cell: str) -> str:
    if number := numeral(cell):
        return f"number {number.unit}"
    return "date" if DATE.fullmatch(cell) else "logical" if cell.upper() in ("TRUE", "FALSE") else ""


def _value_kinds(body: Sequence[Row]) -> dict[int, str]:
    """The first fields that hold numbers, dates or logicals, among which a name stands out."""
    columns = ([_cell(row, field) for row in body[:20]] for field in range(_usual_length(body)))
    usual = (mode([_kind(cell) for cell in cells if cell not in _GAPS] or [""]) for cells in columns)
    return dict(islice(((field, kind) for field, kind in enumerate(usual) if kind), 100))


def _header_row(rows: dict[int, Row], body: Sequence[Row], kinds: dict[int, str]) -> int:
    """The fullest row above the first observation: titles, details and group names are sparser."""
    width = _usual_length(body)
    used = [field for field in range(width) if any(_cell(row, field) for row in body)]

    def is_remark(row: Row) -> bool:  # a comment, or a command at R's prompt
        return row[0] in ("#", ">") or row[0][:2] == "# " or bool(re.match("> [A-Za-z]", row[0]))

    def is_observation(row: Row) -> bool:
        is_detail = len(row) < width or row[0].endswith(":") or sum(map(bool, row)) <= 2 < len(used)
        return not (is_detail or is_remark(row)) and any(_kind(_cell(row, f)) == kinds[f] for f in kinds)

    def fullness(number: int) -> float:
        row, is_long = rows[number], any(rows[number][width + (rows[number][0] == "#") :])
        is_aside = row[0] == ">" or (row[0].startswith("#") and is_long)
        if is_aside or (row[0].endswith(":") and not all(row[1:width])):
            return 0
        # Row names have no name. With few columns of values, nothing else tells such a header from a title.
        unnamed = (not row[0] or 1 < len(row) == width - 1) * (1 if len(kinds) < 2 else 0.5)
        return min(len(set(row) - {""}) + unnamed, len(used)) - 0.75 * (is_long and bool(kinds))

    def follows_gap(number: int) -> bool:  # an empty row parts details from the header
        cells = [_cell(rows[number], field) for field in kinds]
        return number - 1 not in rows and bool(cells) and not any(_kind(c) or c in _GAPS for c in cells)

    above = list(takewhile(lambda number: not is_observation(rows[number]), rows))
    if len(above) == len(rows):  # nothing marks the data, so a row that is full enough will do
        return max(above, key=lambda number: min(fullness(number), max(2, len(used) - 1)))
    first = list(rows)[len(above)]  # the header, if its names are numbers or it is absent
    best = max(above, key=lambda n: (fullness(n), follows_gap(n) * (n + 1)), default=first)
    is_named = all(_cell(rows[best], field) for field in (0, 1, *kinds))
    return best if is_named or 2 * fullness(best) >= len(used) + (len(above) > 1) else first


def _is_data(row: Row, below: list[Row], kinds: dict[int, str]) -> bool:
    cells = {field: cell for field in kinds if (cell := _cell(row, field)) not in _GAPS}
    if not cells:  # among text, few names come again in their columns
        later = {cell for other in below if other != row for cell in enumerate(other) if cell[1]}
        return 2 * len(later.intersection(enumerate(row))) > max(2, sum(cell not in _GAPS for cell in row))
    if any(_kind(cell) != kinds[field] for field, cell in cells.items()):
        return False
    # Wide tables name their columns by years, rising or falling, or in even steps.
    names = [int(cell) for cell in cells.values() if cell.isdecimal() and len(cell) < 5]
    steps = {later - earlier for earlier, later in pairwise(names)}
    if len(names) < len(cells) or min(steps, default=1) * max(steps, default=1) <= 0:
        return True
    if all(1800 < name < 2200 for name in names):
        return all(re.fullmatch(r"(1[89]|2[01])\d\d", _cell(other, f)) for other in below[:1] for f in cells)
    fewest = 5 if len(cells) == len(row) else 4 if names[0] > 1 else 3 if row[0] or names[0] else 1
    return len(steps) > 1 or len(names) < fewest


def _are_survey_labels(row: Row) -> bool:  # SurveyMonkey's second row, which is fuller than its header
    return not row[0] and ("Open-Ended Response" in row or row.count("Response") > 1)


def _rows_under_header(rows: list[Row], kinds: dict[int, str]) -> int:
    """How many of the first two rows are units, a line of dashes, or a survey's questions and codes."""
    for number, row in enumerate(rows, 1):
        if row[0].startswith(('{"ImportId"', "{'ImportId'")) or _are_survey_labels(row):
            return number
    if not rows or _RULE.fullmatch("".join(rows[0])):
        return len(rows[:1])
    cells = [cell for field in kinds if (cell := _cell(rows[0], field))]
    named = [cell for cell in rows[0] if cell not in ("", "-")]  # a dash stands for no unit
    are_units = not named or 2 * sum(bool(_UNIT_LABEL.fullmatch(cell)) for cell in named) > len(named)
    return int(are_units and bool(cells) and not any(_kind(cell) or cell in _GAPS for cell in cells))


def _columns(header: Row, data: list[Row], start: int, row_names: bool | None, source: Source) -> TableLayout:
    data = [row for row in data if len(row) > 1 or (len(header) == 1 and not is_note(row))]
    named = max((field + 1 for field, name in enumerate(header) if name), default=len(header))
    width = max(_usual_length(data), named) if data else len(header)
    filled = {field for field in range(width) if any(_cell(row, field) for row in data)}
    if width == len(header) + 1 and width - 1 in filled and all(len(row) >= width for row in data[:5]):
        if row_names is None and len({row[0] for row in data}) < len(data):
            raise source.error(
                f"the header has {len(header)} fields and the rows have {width}, but the first field "
                "repeats, so it is not a row name. Add the missing name, or use sep= or row_names=True."
            )
        header = ["", *header]
    elif max(filled, default=0) >= len(header):
        width = len(header)  # the reader will point at the first row that is too long
    fields = [field for field in range(width) if _cell(header, field) or field in filled]
    if row_names is None:
        row_names = len(fields) > 1 and _cell(header, fields[0]) in ("", "Unnamed: 0")
    row_name_field = fields.pop(0) if row_names else None
    names = [re.sub(r"\s*\n\s*", " ", _cell(header, field)) or f"V{field + 1}" for field in fields]
    sample = list(islice((_cell(row, field) for row in data for field in fields), 2_000))
    return TableLayout(start, width, names, fields, row_name_field, sample)
