"""Text files and sheets as one table. Their cells are parsed once, and the values kept for later passes."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any

import pandas as pd
import pyarrow as pa

from pylm.errors import warn
from pylm.sizes import SIZES
from pylm.sources.ahead import read_ahead
from pylm.sources.chunks import Chunk, shared_column
from pylm.sources.files.cellcolumn import CellColumn, CellProblem
from pylm.sources.files.cells import matches, tidy
from pylm.sources.files.layout import RawCells
from pylm.sources.files.numerals import decimal_marks
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.table import TableFile, check_same_columns
from pylm.sources.spool import Spool

_FEWEST_THREADED_ROWS = 2_000
_ROW_NAMES = -1  # their place among the positions of the columns


class CellTable(TableFile):
    def __init__(self, grids: Sequence[RawCells], options: ReadOptions) -> None:
        super().__init__(grids[0].source)
        check_same_columns([(grid.source, grid.layout.names) for grid in grids])
        self.names, self._grids, self._options = grids[0].layout.names, grids, options
        self._has_row_names = all(grid.layout.row_name_field is not None for grid in grids)
        self._marks = decimal_marks([cell for grid in grids[:20] for cell in grid.layout.sample])
        self._kept: dict[int, tuple[Spool, pa.DataType]] = {}
        formats = options.date_format if isinstance(options.date_format, Mapping) else {}
        self._positions([*(options.text or ()), *formats])  # refuses a misspelt name

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}}

    def _chunks(self, positions: list[int]) -> Iterator[Chunk]:
        for grid in self._grids:
            grid.source.check_unchanged()
        if not self._kept or not self._kept.keys() >= set(positions):
            self._parse([position for position in dict.fromkeys(positions) if position not in self._kept])
        kept, start = [(str(p), *self._kept[p]) for p in (_ROW_NAMES, *positions)], 0
        for number in range(len(kept[0][1])):
            blocks = {spool: spool[number] for spool in {spool for _, spool, _ in kept}}
            labels, *columns = (_as_type(blocks[spool][name], final) for name, spool, final in kept)
            rows = pd.RangeIndex(start, start := start + len(labels))
            index = pd.Index(shared_column(labels)) if self._has_row_names else rows
            yield Chunk([self.names[position] for position in positions], columns.copy, index)

    def _parse(self, positions: list[int]) -> None:
        sep, quoted = self._grids[0].sep, set(self.names).intersection(*(grid.quoted for grid in self._grids))
        names = [self.names[position] for position in positions]
        columns = [CellColumn(name, self._options, sep, self._marks, name in quoted) for name in names]
        try:
            spool, label_type = self._one_pass(positions, columns)
            while any(column.is_stale for column in columns):
                spool, label_type = self._one_pass(positions, columns)
        except CellProblem as fault:
            name, row, problem = fault.args
            file = bisect_right(self._starts, row) - 1
            row += 1 - self._starts[file]
            hint = " If the row belongs to the header, use skip_under=1 or skip=." if row == 1 else ""
            raise self._grids[file].source.error(f"column '{name}', row {row}: {problem}{hint}") from None
        for message in (message for column in columns for message in column.warnings):
            warn(message)
        self._kept |= {p: (spool, column.type) for p, column in zip(positions, columns, strict=True)}
        self._kept[_ROW_NAMES], self.file_starts = (spool, label_type), self._starts

    def _one_pass(self, positions: list[int], columns: list[CellColumn]) -> tuple[Spool, pa.DataType]:
        spool, label_type, start = Spool(SIZES.most_spooled_bytes), pa.int64(), 0
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for block in read_ahead(self._blocks(positions)):
                labels = tidy(block[0].combine_chunks()) if self._has_row_names else pa.nulls(len(block))
                if self._has_row_names and matches(labels, r"0|-?[1-9]\d{0,17}").false_count:
                    label_type = pa.string()
                each: Any = pool.map if len(block) >= _FEWEST_THREADED_ROWS else map
                values = each(CellColumn.convert, columns, block.columns[1:], repeat(start))
                spool.append(dict(zip(block.column_names, [labels, *values], strict=True)))
                start += len(block)
        for doubt in filter(None, (column.doubt for column in columns)):
            raise doubt
        return spool, label_type

    def _blocks(self, positions: list[int]) -> Iterator[pa.Table]:
        """Row names and the chosen cells. Small files share a block, so that they are judged together."""
        names = [str(position) for position in (_ROW_NAMES, *positions)]
        tables, size, n_rows, n_given, self._starts = [], 0, 0, 0, list[int]()
        for grid in self._grids:
            own, fields = grid.layout.names, grid.layout.fields
            fields = fields if own == self.names else [fields[own.index(name)] for name in self.names]
            chosen = [grid.layout.row_name_field or 0, *(fields[position] for position in positions)]
            self._starts.append(n_rows)
            for table in grid.blocks():
                tables.append(table.select(chosen).rename_columns(names))
                size, n_rows = size + table.get_total_buffer_size(), n_rows + len(table)
                if 2 * size >= SIZES.chunk_characters or 2 * (n_rows - n_given) >= SIZES.chunk_rows:
                    yield pa.concat_tables(tables)
                    tables, size, n_given = [], 0, n_rows
        if tables:
            yield pa.concat_tables(tables)


def _as_type(values: pa.Array, final: pa.DataType) -> pa.Array:
    final = pa.float64() if final == pa.null() else final
    return values if values.type == final or pa.types.is_dictionary(values.type) else values.cast(final)
