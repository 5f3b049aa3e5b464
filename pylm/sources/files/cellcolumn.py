"""A column of cells gets its type.

Its first cells suggest one reading or several, such as day first and month first. Each block of rows
then strikes out those that do not fit. If none is left, or two that differ, the column is refused.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pylm.sources.files.cells import MISSING_SIGNS, MISSING_WORDS, matches, tidy, without
from pylm.sources.files.dates import Dates, date_readings
from pylm.sources.files.numerals import Numbers, are_few, number_readings, plain_numbers
from pylm.sources.files.options import ReadOptions

_NA_STRINGS = ("NA", "#N/A", "<NA>", "\\N")  # as R, Excel, R's printouts and databases write them
_SAMPLE_CELLS = 2_000
_ENOUGH_TO_JUDGE = 100
_LABELS = "labels"  # the reading that leaves cells as they are


class CellProblem(Exception):
    """Its arguments are a column's name, a row counted from 0, and what is wrong there."""


class Logicals:
    def convert(self, cells: pa.Array) -> pa.Array:
        return pc.index_in(pc.ascii_upper(cells), pa.array(["FALSE", "TRUE"])).cast(pa.bool_())

    def complaint(self, cell: str) -> str:
        return "is not TRUE or FALSE, as the other cells are."


class CellColumn:
    """`file_marks` are the decimal marks that the file shows. Quoted cells are labels if all else fails."""

    def __init__(self, name: str, options: ReadOptions, sep: str, file_marks: set[str], quoted: bool) -> None:
        self.name, self._options, self._sep, self._is_quoted = name, options, sep, quoted
        self._has_both_marks = len(file_marks) == 2 and not options.dec
        self._marks = options.dec or ("." if sep == "," and "." in file_marks else "".join(file_marks))
        self._marks = self._marks if len(self._marks) == 1 else ".,"
        self._na_strings = ("", *(_NA_STRINGS if options.na_strings is None else options.na_strings))
        formats = options.date_format
        self._format = formats.get(name) if isinstance(formats, Mapping) else formats
        self._is_declared = name in (options.text or ())
        self._readings: list[Any] = [_LABELS] if self._is_declared else []
        self._used: Any = None
        self.type = pa.null()
        self.is_stale = False  # whether earlier blocks were read in a way that has since been struck out
        self.doubt: CellProblem | None = None
        self.warnings: dict[str, None] = {}

    def convert(self, block: pa.ChunkedArray, start: int) -> pa.Array:
        """A block's values, in a type that can be cast to the column's final one."""
        cells = block.chunk(0) if block.num_chunks == 1 else block.combine_chunks()
        if start == 0:
            self._used, self.is_stale = None, False
        values = self._plain(cells)
        if values is None:
            values = self._read(without(tidy(cells), self._na_strings), start)
        if values.null_count == len(values):
            return pa.nulls(len(values))
        self.is_stale |= self._used is not None and self._used != self._readings[0]
        self._used = self._readings[0]
        if self.type in (pa.null(), pa.int64(), pa.date32()) or values.type == pa.string():
            self.type = values.type
        return values.dictionary_encode() if values.type == pa.string() else values

    def _plain(self, cells: pa.Array) -> pa.Array | None:
        """The quick way, for bare numbers with one meaning."""
        readings = self._readings or [Numbers(dec) for dec in self._marks]
        if not isinstance(readings[0], Numbers) or readings[0].unit or (self._format and not self._readings):
            return None
        cells = without(cells, (*self._na_strings, "NA", "NaN", "nan"))
        values = plain_numbers(cells, readings[0].dec)
        if not values or values.null_count == len(values) or (readings[1:] and values.type != pa.int64()):
            return None
        if not self._readings:
            self._warn_of_codes(list(filter(None, cells[:_ENOUGH_TO_JUDGE].to_pylist())))
        self._readings = readings
        return values

    def _read(self, cells: pa.Array, start: int) -> pa.Array:
        worded = without(cells, MISSING_WORDS)
        present = without(worded, MISSING_SIGNS)
        if not self._readings and worded.null_count == len(cells):
            self._used = Numbers(".") if cells.null_count < len(cells) else self._used  # n/a may be a level
            return worded
        self._readings = self._readings or self._suggested(present.drop_null())
        if self._readings == [_LABELS]:
            is_judged = len(cells) - present.null_count >= _ENOUGH_TO_JUDGE and not self._is_declared
            if is_judged and not self._is_quoted and plain_numbers(present) is not None:
                raise self._stray(present, present.is_valid(), start, "begins a run of numbers below text.")
            return cells
        results = {reading: reading.convert(present) for reading in self._readings}
        best = min(results, key=lambda reading: results[reading].null_count)
        values = results[best]
        if values.null_count > present.null_count:
            if not self._is_quoted or getattr(best, "format", "").count("%y"):
                raise self._stray(cells, pc.xor(values.is_null(), present.is_null()), start, best)
            self._readings, self.doubt = [_LABELS], None
            return cells
        self._strike_out(results, cells, start)
        if present.null_count > worded.null_count:
            sign = worded.filter(present.is_null()).drop_null()[0]
            self._warn(f"has '{sign}' among its values, which is read as missing.")
        return values

    def _strike_out(self, results: dict[Any, pa.Array], cells: pa.Array, start: int) -> None:
        fewest = min(values.null_count for values in results.values())
        best, *rivals = self._readings = [r for r, values in results.items() if values.null_count == fewest]
        if not rivals:
            self.doubt = None
        elif not self.doubt:
            differs = pc.not_equal(results[best], results[rivals[0]].cast(results[best].type, safe=False))
            row = pc.index(differs, True).as_py()
            if row >= 0 and isinstance(best, Numbers) and self._sep != ";" and "," not in cells[row].as_py():
                self._readings = [best]  # only files with semicolons often group thousands by points
            elif row >= 0:
                self.doubt = CellProblem(self.name, start + row, f"'{cells[row]}' {best.choice(rivals[0])}")

    def _suggested(self, cells: pa.Array) -> list[Any]:
        options, sample = self._options, Counter(cells[:: 1 + len(cells) // _SAMPLE_CELLS].to_pylist())
        if not sample:
            return [_LABELS]
        if dates := date_readings(sample, self._format, options.first_year):
            return dates
        if self._format and isinstance(options.date_format, Mapping):
            return [Dates(self._format, False, options.first_year)]
        if all(cell.upper() in ("TRUE", "FALSE") for cell in sample):
            return [Logicals()]
        # Beside decimal points, a few cells such as 1,2 are likely to be lists of choices.
        numbers = number_readings(sample, "." if self._has_both_marks and are_few(sample) else self._marks)
        if not numbers or (numbers[0].unit and self._is_quoted):
            self._warn_of_split_levels(cells.unique()[: 10 * _SAMPLE_CELLS].to_pylist())
            return [_LABELS]
        if numbers[0].unit:
            self._warn(f"is read as numbers in {numbers[0].unit}, such as '{cells[0]}'.")
        self._warn_of_codes(list(sample))
        return numbers

    def _stray(self, cells: pa.Array, is_stray: pa.Array, start: int, fault: Any) -> CellProblem:
        row = pc.index(is_stray, True).as_py()
        cell = cells[row].as_py()[:60]
        problem = f"'{cell}' {fault if isinstance(fault, str) else fault.complaint(cell)} Correct it, or use"
        ways = f'na_strings=["NA", "{cell}"] if it means missing, or text=["{self.name}"] to read text.'
        return CellProblem(self.name, start + row, f"{problem} {ways}")

    def _warn(self, remark: str) -> None:
        self.warnings[f"Column '{self.name}' {remark} text=[\"{self.name}\"] keeps it as it is."] = None

    def _warn_of_codes(self, cells: list[str]) -> None:
        if any(len(cell) > 16 and cell.isdecimal() for cell in cells):
            self._warn("has more digits than a number holds.")
        is_date = re.search(r"(?i:(?<![a-z])(date|day|datum)|(?-i:Date))(?![a-z])", self.name)
        if is_date and cells and not matches(pa.array(cells), r"[34]\d{4}(\.\d+)?").false_count:
            self._warn("seems to hold a spreadsheet's day numbers. Subtract 25569 to count as R's dates do.")

    def _warn_of_split_levels(self, labels: list[str]) -> None:
        spellings: dict[str, str] = {}
        for label in labels:
            letters = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
            other = spellings.setdefault(letters, label)
            if other != label and len(label) > 2:  # short codes such as Aa and aa differ on purpose
                return self._warn(f"has both '{other}' and '{label}'. If they are one level, respell one.")
