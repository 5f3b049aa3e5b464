"""One sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Any

import pyarrow as pa

from pylm.errors import did_you_mean, listed, warn
from pylm.sources.files.celltable import CellTable, table_of_rows, without_empty_rows
from pylm.sources.files.layout import HEAD_ROWS, find_layout
from pylm.sources.files.options import CELL_OPTIONS, Options
from pylm.sources.files.source import Source
from pylm.sources.files.totals import without_summaries

MOST_CELLS = 50_000_000
_COMMA_NUMBER = re.compile(r"\D{0,3}[\d. ]+,\d+\D{0,6}")


class Workbook(CellTable):
    """Cells become text and take the way of a CSV file's, since a column may mix numbers with typed text."""

    def __init__(self, source: Source, options: Options) -> None:
        from python_calamine import CalamineError, CalamineWorkbook, PasswordError

        options.allow_only((*CELL_OPTIONS, "sheet"), "a workbook")
        content = source.content()
        try:
            _check_size(content, source)
            with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
                sheet = book.get_sheet_by_name(
                    _sheet_name(book, options.sheet, source), load_merged_cells=False
                )
                cells = sheet.to_python(skip_empty_area=options.skip is None, preserve_errors=True)
        except PasswordError as error:
            raise source.error("the workbook has a password. Save a copy without one.") from error
        except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
            raise source.damaged(error) from error
        cells = cells[options.skip :]
        has_commas = any(
            isinstance(cell, str) and _COMMA_NUMBER.fullmatch(cell) for row in cells for cell in row
        )
        rows = [[_as_text(cell, options.dec or ".", has_commas) for cell in row] for row in cells]
        layout = find_layout(rows[:HEAD_ROWS], options, source)
        table = without_empty_rows(table_of_rows(rows[layout.first_data_row :], layout.width))
        if options.nrows is not None and options.nrows <= len(table):
            self._table = table.slice(0, options.nrows)
        else:
            self._table = without_summaries(table, True, options.totals, source)
        typed = (cell for row in cells[layout.first_data_row :] for cell in row if isinstance(cell, str))
        super().__init__(source, options, layout, islice(typed, 2_000), point_is_usual=True)

    def _blocks(self, fields: list[int]) -> Iterator[pa.Table]:
        yield self._table


def _as_text(cell: Any, dec: str, has_commas: bool) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        if has_commas and text[-4:-3] == "." and "e" not in text:
            text += "0"  # beside a typed 2,5, a true 1.234 would pass for 1234
        return text.replace(".", dec)
    if isinstance(cell, date):
        return cell.isoformat()
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has a value


def _sheet_name(book: Any, wanted: str | int | None, source: Source) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names: list[str] = book.sheet_names
    if wanted in names:
        return str(wanted)
    if wanted is not None:
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise source.error(
            f"it has no sheet {wanted!r}.{did_you_mean(str(wanted), names)} "
            f"Its sheets, counted from 1, are {listed(names)}."
        )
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
        warn(
            f"Read the sheet '{tables[0]}' of {source.label}. "
            f'Use sheet="{tables[1]}" or another name to choose among {listed(tables)}.'
        )
    return tables[0]


def _check_size(content: bytes, source: Source) -> None:
    """Refuse a sheet too large to hold: one far cell makes the reader allocate the whole rectangle."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        source.check_expansion(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                xml = archive.read(name)
                letters = {found[1] for found in re.finditer(rb' r="([A-Z]{2,3})\d', xml)}
                width = max((_column_number(column) for column in letters), default=26)
                last_value = xml.rfind(b"</c>")
                last_row = re.compile(rb'[^>]*? r="[A-Z]+(\d+)"').match(xml, xml.rfind(b"<c ", 0, last_value))
                if last_row and int(last_row[1]) * width > MOST_CELLS:
                    raise source.error(
                        f"a sheet spans more than {MOST_CELLS:,} cells, which is the limit. "
                        "Delete stray cells far from the table, or save it as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
