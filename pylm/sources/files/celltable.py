"""Tables whose cells arrive as text, from a delimited file or a sheet, and get their types here.

A column's type is settled once, on the first block that can settle it, and every block is then held
to it. So a whole read and a read in chunks cannot differ.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pylm.errors import PylmValueError, warn
from pylm.sources.files.cells import (
    MISSING_MARKS,
    Ambiguity,
    CellProblem,
    check_all_read,
    first,
    matches,
    tidy,
    without,
)
from pylm.sources.files.dates import dates_in_format, infer_dates
from pylm.sources.files.layout import Layout
from pylm.sources.files.numerals import DECORATED_NUMBER, Numbers, decimal_marks, infer_numbers, plain_numbers
from pylm.sources.files.options import Options
from pylm.sources.files.source import Source
from pylm.sources.files.table import TableFile, shared_series

_WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"
_DATE_NAME = r"(?i)(?<![a-z])(date|day|datum)(?![a-z])"
_MOST_LEVELS_COMPARED = 12_000
_ENOUGH_TO_JUDGE = 100

Block = dict[int, pa.Array]


class Rule(Protocol):
    def convert(self, cells: pa.Array) -> pa.Array: ...


@dataclass(frozen=True)
class Text:
    is_declared: bool = False

    def convert(self, cells: pa.Array) -> pa.Array:
        if not self.is_declared and len(cells) - cells.null_count >= _ENOUGH_TO_JUDGE:
            numbers = plain_numbers(cells, ".")
            if numbers is not None and pc.is_finite(numbers).true_count:
                problem = "begins a run of numbers in a column that held text."
                raise CellProblem(first(cells, cells.is_valid()), problem)
        return cells


@dataclass(frozen=True)
class Logicals:
    def convert(self, cells: pa.Array) -> pa.Array:
        values = pc.index_in(pc.ascii_upper(cells), pa.array(["FALSE", "TRUE"])).cast(pa.bool_())
        check_all_read(cells, values, "is not TRUE or FALSE, as the cells above it are.")
        return values


class CellTable(TableFile):
    def __init__(
        self, source: Source, options: Options, layout: Layout, sample: Iterable[str], point_is_usual: bool
    ) -> None:
        """`sample` holds cells from all columns, which may show the decimal mark that one leaves open."""
        super().__init__(source)
        self.names = layout.names
        self._options, self._layout, self._point_is_usual = options, layout, point_is_usual
        self._decimal_marks = decimal_marks(sample)
        self._na_strings = ["NA", "#N/A"] if options.na_strings is None else list(options.na_strings)
        self._rules: dict[int, Rule] = {}
        self._row_names_are_numbers: bool | None = None
        formats = options.date_format if isinstance(options.date_format, Mapping) else {}
        self._positions([*(options.text or ()), *formats])  # refuses a misspelt name

    @abstractmethod
    def _blocks(self, fields: list[int]) -> Iterator[pa.Table]:
        """One table of strings or more, with at least these fields, each named by its number."""

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        start = 0
        for table in self._blocks(self._fields(positions)):
            block = self._by_position(table, positions)
            self._settle(block)
            columns = [
                shared_series(self._convert(position, block[position], start)) for position in positions
            ]
            yield self._frame(positions, columns, self._index(table, start))
            start += len(table)

    def _fields(self, positions: Iterable[int]) -> list[int]:
        # The first field is always read, so that there are rows to count.
        labels = self._layout.row_name_field or 0
        return sorted({labels, *(self._layout.fields[position] for position in positions)})

    def _by_position(self, table: pa.Table, positions: Iterable[int]) -> Block:
        return {p: table[str(self._layout.fields[p])].combine_chunks() for p in positions}

    def _settle(self, block: Block) -> None:
        """Find rules for new columns, looking further down for those that are empty or ambiguous so far."""
        doubts = self._try_to_settle(block, 0)
        if not doubts:
            return
        start = 0
        for table in self._blocks(self._fields(doubts)):
            remaining = self._try_to_settle(self._by_position(table, doubts), start)
            doubts = {position: doubts[position] or doubt for position, doubt in remaining.items()}
            if not doubts:
                return
            start += len(table)
        for position, doubt in doubts.items():
            if doubt is not None:
                raise doubt
            self._rules[position] = Numbers(".")

    def _try_to_settle(self, block: Block, start: int) -> dict[int, PylmValueError | None]:
        doubts: dict[int, PylmValueError | None] = {}
        for position, cells in block.items():
            if position in self._rules:
                continue
            try:
                rule = self._infer(self.names[position], cells)
            except Ambiguity as doubt:
                doubts[position] = self._error(doubt, position, cells, start)
            except CellProblem as problem:
                raise self._error(problem, position, cells, start) from None
            else:
                if rule is None:
                    doubts[position] = None
                else:
                    self._rules[position] = rule
        return doubts

    def _infer(self, name: str, cells: pa.Array) -> Rule | None:
        if name in (self._options.text or ()):
            return Text(is_declared=True)
        cells = without(tidy(cells, self._na_strings), MISSING_MARKS).drop_null()
        if not len(cells):
            return None
        given = self._options.date_format
        date_format = given.get(name) if isinstance(given, Mapping) else given
        if date_format and (dates := dates_in_format(cells, date_format, isinstance(given, Mapping))):
            return dates
        if all(matches(part, "(?i)true|false").false_count == 0 for part in (cells[:1], cells)):
            return Logicals()
        if plain_numbers(cells, ".") is None and (dates := infer_dates(cells)):
            return dates
        numbers = infer_numbers(cells, self._options.dec, self._decimal_marks, self._point_is_usual)
        if numbers is None:
            _warn_of_decorated_numbers(name, cells[:_ENOUGH_TO_JUDGE])
            _warn_of_split_levels(name, cells.unique())
            return Text()
        _warn_of_other_readings(name, cells, numbers)
        return numbers

    def _convert(self, position: int, cells: pa.Array, start: int) -> pa.Array:
        rule = self._rules[position]
        if isinstance(rule, Numbers) and not rule.unit:
            values = plain_numbers(without(cells, ["", "NA", *self._na_strings]), rule.dec)
            if values is not None:
                return rule.typed(values)
        tidied = tidy(cells, self._na_strings)
        try:
            return rule.convert(tidied if isinstance(rule, Text) else without(tidied, MISSING_MARKS))
        except CellProblem as problem:
            raise self._error(problem, position, cells, start) from None

    def _error(self, fault: CellProblem, position: int, cells: pa.Array, start: int) -> PylmValueError:
        name, cell = self.names[position], fault.cell[:60]
        row = start + pc.index(tidy(cells, ()), fault.cell).as_py() + 1
        message = f"column '{name}', row {row}: '{cell}' {fault.problem}"
        if not isinstance(fault, Ambiguity):
            message += (
                f' Correct it, or use na_strings=["NA", "{cell}"] if it means missing, '
                f'or text=["{name}"] if the column is text.'
            )
            if row == 1:
                message += " If the row belongs to the header, use units_row=True or skip=."
        return self._source.error(message)

    def _index(self, table: pa.Table, start: int) -> pd.Index:
        if self._layout.row_name_field is None:
            return pd.RangeIndex(start, start + len(table))
        labels = tidy(table[str(self._layout.row_name_field)].combine_chunks(), ()).fill_null("")
        is_other = pc.invert(matches(labels, _WHOLE_NUMBER))
        if self._row_names_are_numbers is None:
            self._row_names_are_numbers = is_other.true_count == 0
        if self._row_names_are_numbers and is_other.true_count:
            raise self._source.error(
                f"the row names are whole numbers up to '{first(labels, is_other)}'. "
                "Use row_names=False to read them as a column."
            )
        return pd.Index(shared_series(labels.cast(pa.int64()) if self._row_names_are_numbers else labels))


def _warn_of_decorated_numbers(name: str, sample: pa.Array) -> None:
    is_decorated = matches(sample, DECORATED_NUMBER)
    if 2 * is_decorated.true_count > len(sample):
        warn(
            f"Column '{name}' is read as text, since '{first(sample, is_decorated)}' is not a plain number. "
            f'Rewrite its cells if they are measurements, or confirm with text=["{name}"].'
        )


def _warn_of_split_levels(name: str, distinct: pa.Array) -> None:
    spellings: dict[str, str] = {}
    for label in distinct.to_pylist() if len(distinct) <= _MOST_LEVELS_COMPARED else ():
        other = spellings.setdefault(" ".join(label.casefold().split()), label)
        if other != label and len(label) > 2:  # short codes such as Aa and aa differ on purpose
            warn(
                f"Column '{name}' has both '{other}' and '{label}', which count as two levels. "
                f'Spell them alike if they are one, or confirm with text=["{name}"].'
            )
            return


def _warn_of_other_readings(name: str, cells: pa.Array, numbers: Numbers) -> None:
    sample, as_text = cells[:_ENOUGH_TO_JUDGE], f'text=["{name}"] keeps it as text.'
    if numbers.unit:
        numbers.convert(cells)  # a column that is refused needs no warning
        warn(f"Column '{name}' is read as numbers in {numbers.unit}, such as '{cells[0].as_py()}'. {as_text}")
    elif matches(sample, r"\d{17,}").true_count:
        warn(f"Column '{name}' has more digits than a number holds. {as_text}")
    elif re.search(_DATE_NAME, name) and matches(sample, r"[34]\d{4}").false_count == 0:
        warn(
            f"Column '{name}' seems to hold a spreadsheet's day numbers, and is read as numbers. "
            "Subtract 25569 to count from 1970, as R's dates do."
        )


def is_empty_row(table: pa.Table) -> pa.ChunkedArray | None:
    """Which rows have nothing in any column, or None if there are none."""
    mask = None
    for column in table.columns:
        is_blank = pc.equal(pc.utf8_trim_whitespace(column), "")
        mask = is_blank if mask is None else pc.and_(mask, is_blank)
        if not pc.any(mask).as_py():
            return None
    return mask


def without_empty_rows(table: pa.Table) -> pa.Table:
    mask = is_empty_row(table)
    return table if mask is None else table.filter(pc.invert(mask))


def table_of_rows(rows: list[list[str]], width: int) -> pa.Table:
    return pa.table(
        {str(field): pa.array([row[field] for row in rows], pa.string()) for field in range(width)}
    )
