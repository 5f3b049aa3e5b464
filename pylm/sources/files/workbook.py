"""One sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pylm.errors import did_you_mean, listed, warn
from pylm.sources.files.layout import HEAD_ROWS, RawCells, find_layout
from pylm.sources.files.options import WORKBOOK_OPTIONS, ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.totals import observations, table_of_rows

# A cell with a value takes over two bytes of the file, so only far stray cells reach this.
ALWAYS_ALLOWED_CELLS, MOST_CELLS_PER_BYTE = 5_000_000, 3
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c(?:\s[^>]*?)?\sr=["']([A-Za-z]+)(\d+)[^>]*(?<!/)>""")

_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?table-(row|cell)(?![\w-])[^<>]*")


class Workbook(RawCells):
    """Cells become text and take the way of a CSV file's, since a column may mix numbers with typed text."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, PasswordError

        options.allow_only(WORKBOOK_OPTIONS, "a workbook")
        content = source.content()
        try:
            span, has_merges = _survey(content, source)
            _check_span(span, content, source)
            with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
                name = _sheet_name(book, options.sheet, source)
                sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
                _check_span(sheet.total_height * sheet.total_width, content, source)
                cells = sheet.to_python(skip_empty_area=options.skip is None, preserve_errors=True)
                if has_merges and cells:
                    _fill_down(cells, sheet.merged_cell_ranges, sheet.end)
        except PasswordError as error:
            raise source.error("the workbook has a password. Save a copy without one.") from error
        except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
            raise source.damaged(error) from error
        has_commas = any(isinstance(cell, str) and re.search(r"\d,\d", cell) for row in cells for cell in row)
        rows = [[_as_text(cell, options.dec, has_commas) for cell in row] for row in cells[options.skip :]]
        self.source, self.layout = source, find_layout(rows[:HEAD_ROWS], options, source)
        table = table_of_rows(rows[self.layout.first_data_row :], self.layout.width)
        self._table = observations(table, options.nrows, True, True, options.totals, source)

    def blocks(self) -> Iterator[pa.Table]:
        yield self._table


def _fill_down(cells: list[list[Any]], merged: list[Any], end: Any) -> None:
    """A cell merged over several rows, as a group's name often is, belongs to each that has values."""
    above, beside = end[0] + 1 - len(cells), end[1] + 1 - len(cells[0])
    is_used = [row.count("") < len(row) for row in cells] if merged else []
    reached = dict.fromkeys(range(beside, end[1] + 1), above)  # in each column, lest merges overlap
    for (top, left), (bottom, _) in sorted(merged):
        if left in reached and top >= reached[left]:
            reached[left] = bottom + 1
            for row in range(top + 1 - above, min(bottom + 1 - above, len(cells))):
                cells[row][left - beside] = cells[top - above][left - beside] if is_used[row] else ""


def _as_text(cell: Any, dec: str | None, has_commas: bool) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        if has_commas and text[-4:-3] == "." and "e" not in text:
            text += "0"  # beside a typed 2,5, a true 1.234 would pass for 1234
        return text.replace(".", dec or ".")
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has a value


def _sheet_name(book: Any, wanted: str | int | None, source: Source) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names: list[str] = book.sheet_names
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name: name for name in names if isinstance(wanted, str)}
    if wanted is not None and str(wanted) not in choices:
        hint = did_you_mean(str(wanted), names)
        raise source.error(f"it has no sheet {wanted!r}.{hint} Its sheets, from 1, are {listed(names)}.")
    if wanted is not None or len(names) == 1:
        return choices[str(wanted)] if wanted is not None else names[0]
    sizes = {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            rows = sheet.to_python(nrows=HEAD_ROWS)
            has_values = any(not isinstance(cell, str) for row in rows for cell in row)
            sizes[about.name] = (has_values, sheet.width > 1 and sheet.height > 1, sheet.height > 0)
    # Sheets of notes have no numbers, or a single column.
    best = max(sizes.values(), default=None)
    tables = [name for name, size in sizes.items() if size == best] or names
    if len(tables) > 1 and best != (False, False, False):
        hint = f'Use sheet="{tables[1]}" or another name to choose among {listed(tables)}.'
        warn(f"Read the sheet '{tables[0]}' of {source.label}. {hint}")
    return tables[0]


def _survey(content: bytes, source: Source) -> tuple[int, bool]:
    """The cells that the reader allocates, from A1 to each sheet's last value, and if any may be merged."""
    if not content.startswith(b"PK"):
        return 0, True
    span, has_merges = 0, False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        source.check_expansion(sum(member.file_size for member in archive.infolist()))
        if "content.xml" in archive.namelist():
            sheets = re.split(rb"<table:table\s", archive.read("content.xml"))
            return sum(map(_repeated_span, sheets)), False  # the reader does not report its merges
        for name in archive.namelist():
            columns, height = set(), 0
            sheet = archive.read(name) if "sheets/" in name else b""
            has_merges |= name.endswith("workbook.bin") or b"mergeCell" in sheet
            for cell in _FILLED_CELL.finditer(sheet):
                columns.add(cell[1])
                height = max(height, int(cell[2]))
            last = max(columns, key=lambda letters: (len(letters), letters.upper()), default=b"")
            span += height * sum(letter % 32 * 26**place for place, letter in enumerate(reversed(last)))
    return span, has_merges


def _repeated_span(sheet: bytes) -> int:
    """The same for one sheet of OpenDocument, whose rows and cells say how often they repeat."""
    row = column = height = width = 0
    for tag in _ROW_OR_CELL.finditer(sheet):
        count = int(repeated[1]) if (repeated := re.search(rb"-repeated=.(\d{1,18})", tag[0])) else 1
        row, column = (row + count, 0) if tag[1] == b"row" else (row, column + count)
        if b"value-type" in tag[0]:
            height, width = row, max(width, column)
    return height * width


def _check_span(span: int, content: bytes, source: Source) -> None:
    if span > (most := ALWAYS_ALLOWED_CELLS + MOST_CELLS_PER_BYTE * len(content)):
        raise source.error(
            f"it spans more than {most:,} cells, which is the limit for a workbook of its size. "
            "Delete stray cells far from the table, or save it as CSV."
        )
