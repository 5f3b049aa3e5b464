"""How a text file parts its fields: the separator and the quotes."""

import re
from itertools import zip_longest
from statistics import mode
from typing import NamedTuple

from pylm.sources.files.dates import DATE
from pylm.sources.files.layout import HEAD_ROWS
from pylm.sources.files.numerals import numeral
from pylm.sources.files.options import ReadOptions

_QUOTED = "\x01"
_NO_SEPARATOR = "\x1f"


class Dialect(NamedTuple):
    """A space as `sep` stands for any run of spaces and tabs, as in R's `read.table`."""

    sep: str
    quote: str
    escapes_quotes: bool

    def standardised(self, text: str) -> str:
        """Whole lines with doubled quotes and no padding, which is what the parsers take."""
        quote, sep = self.quote, re.escape(self.sep)
        if self.escapes_quotes:
            text = text.replace("\\" + quote, 2 * quote)
        quoted = f"({quote}[^{quote}]*+{quote}?)" if quote else "((?!))"
        if self.sep == " ":
            if text.startswith(" ") or any(padding in text for padding in ("  ", "\t", " \n", "\n ")):
                padding = rf"(?m){quoted}|^[ \t]++|[ \t]++$|([ \t]++)"
                return re.sub(padding, lambda found: found[1] or (" " if found[2] else ""), text)
        elif quote and quote in text and f"{self.sep} {quote}" in text:
            return re.sub(rf"{quoted}|(?<={sep}) ++(?={quote})", r"\1", text)
        return text

    def end_of_rows(self, text: str) -> int:
        """Where the last row ends whose quotes are all closed. A quote within a field opens none."""
        quote = self.quote
        if not quote or quote not in text:
            return len(text)
        field = rf"[^{quote}\n]++|(?<=[^{re.escape(self.sep)}\n]){quote}|{_in_quotes(quote)}"
        rows = re.match(rf"(?:(?:{field})*+\n)*+", text)
        return rows.end() if rows else 0

    def masked_lines(self, text: str) -> list[str]:
        """The first lines, with a mark for each quoted field, unless it needs quotes for the separator."""
        if self.quote and self.quote in text:
            field = rf"(?<![^,;|\s]){_in_quotes(self.quote)}"
            text = re.sub(field, lambda found: "" if self.sep in found[0] else _QUOTED, text)
        return text.split("\n", HEAD_ROWS)[:HEAD_ROWS]

    def quoted_fields(self, text: str, first_row: int) -> set[int]:
        """The fields that have quotes without need and no bare number, if other fields have bare numbers."""
        rows = [line.split(self.sep) for line in self.masked_lines(text)[first_row:]]
        columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
        numeric = {field for field, cells in columns.items() if any(map(numeral, cells))}
        return {field for field, cells in columns.items() if numeric and _QUOTED in cells} - numeric


def _in_quotes(quote: str) -> str:
    return f"{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}"


def find_dialect(head: str, options: ReadOptions) -> Dialect:
    in_apostrophes = len(re.findall(r"(?<![^,;|\s])'[^'\n]*'(?![^,;|\s])", head))
    usual = "'" if '"' not in head and 4 * in_apostrophes > head.count("'") > 0 else '"'
    quote = usual if options.quote is None else options.quote
    # R's write.table puts a backslash before a quote. One that ends a field may end a Windows path.
    unparted = Dialect(_NO_SEPARATOR, quote, bool(quote and re.search(rf"\\{quote}[^{quote},;|\t\n]", head)))
    lines = [line for line in unparted.masked_lines(unparted.standardised(head)) if line.strip()]
    lines = [line for line in lines if not re.match("#( |$)|```", line)] or lines
    sep = _separator(lines) if options.sep is None else options.sep or " "
    return Dialect(sep, quote, unparted.escapes_quotes or bool(quote and sep == " "))


def _separator(lines: list[str]) -> str:
    """The candidate on which most lines agree. Of equals, the one that is least common within fields."""
    agreeing = {sep: _agreeing(lines, sep) for sep in "\t;|, "}
    if any(agreeing[sep] and sep in lines[0] for sep in ";|,"):
        agreeing[" "] = 0
    elif 2 * sum(bool(re.search(r"\d\.?  +-?\.?\d", line)) for line in lines) >= len(lines) - 1 > 0:
        agreeing["\t"] -= agreeing["\t"] == agreeing[" "]  # spaces part the numbers between the tabs
    best = max(agreeing, key=agreeing.__getitem__)
    return best if agreeing[best] > 0 else _NO_SEPARATOR


def _agreeing(lines: list[str], sep: str) -> int:
    """How many lines have as many fields as the later ones, which are data whatever stands above them."""
    rows = [line.split(None if sep == " " else sep) for line in lines]
    later = rows[len(rows) // 2 :]
    if sep != " " and sum(len(row) > 1 for row in rows[:3]) == 3 and mode(map(len, later)) == 1:
        later = rows[:3]  # the notes below outnumber the rows
    width = mode([len(row) for row in later if len(row) > 1] or [1])
    if width == 1 or 2 * sum(len(row) > 1 for row in later) < len(later):
        return 0
    parted = (line.strip() for line, row in zip(lines, rows, strict=True) if len(row) > 1)
    if len(rows[0]) == 1 and all(numeral(line) or DATE.fullmatch(line) for line in parted):
        return 0  # one column of numbers such as 1,5, or of times
    has_values = (cell == _QUOTED or numeral(cell) or DATE.match(cell) for row in later for cell in row)
    if sep == " " and len(rows[0]) != width and not any(has_values):
        return 0  # words
    has_row_names = len(rows[0]) == width - 1 and (width > 2 or rows[0] == [_QUOTED])
    return sum(len(row) == width for row in rows) + has_row_names
