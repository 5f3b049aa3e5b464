"""Parquet files, in batches, with the index and the categories that pandas stores in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from pylm.errors import PylmError
from pylm.sizes import SIZES
from pylm.sources.chunks import Chunk, shared_column
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.table import TableFile


class ParquetFile(TableFile):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        options.allow_only((), "a Parquet file")
        super().__init__(source)
        with self._open() as file:
            schema, row_count = file.schema_arrow, file.metadata.num_rows
        self.schema, self.n_rows = schema, row_count
        about = schema.pandas_metadata or {}
        described = {column.get("field_name"): column for column in about.get("columns", [])}
        indexes = about.get("index_columns", [])
        self._index_names = {
            field: described[field]["name"]
            for field in indexes
            if isinstance(field, str) and field in schema.names
        }
        self._range = pd.RangeIndex(row_count)
        for stored in (index for index in indexes if isinstance(index, dict)):
            labels = pd.RangeIndex(stored["start"], stored["stop"], stored["step"], name=stored["name"])
            if len(labels) == row_count:  # other tools keep this note while they filter or append rows
                self._range = labels
        self.names = [name for name in schema.names if name not in self._index_names]
        self._is_ordered: dict[str, bool] = {}
        for field in schema:
            column = described.get(field.name, {})
            if column.get("pandas_type") == "categorical":
                self._is_ordered[field.name] = bool((column.get("metadata") or {}).get("ordered"))
            elif pa.types.is_dictionary(field.type) and (
                field.type.ordered or b"r" in (schema.metadata or {})
            ):
                self._is_ordered[field.name] = field.type.ordered
        self._factor_types = {
            field.name: pd.CategoricalDtype(levels) for field in schema if (levels := _enum_levels(field))
        }

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow import parquet

        pd.io.parquet.get_engine("pyarrow")  # tells Arrow of pandas' periods and intervals
        try:
            # A buffer keeps a huge row group from being loaded at once, and a small one saves a copy.
            # In nanoseconds, old 96-bit timestamps would wrap round after the year 2262.
            with parquet.ParquetFile(
                self.source.expanded_path(),
                buffer_size=2**14,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
            ) as file:
                yield file
        except PylmError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise self.source.damaged(error) from error

    def _batches(self, fields: list[str]) -> Iterator[pa.RecordBatch | pa.Table]:
        size = min(SIZES.chunk_rows, 1 + SIZES.chunk_cells // (len(fields) or 1))
        with self._open() as file:
            if file.metadata.num_rows == 0:
                yield file.read(fields)
            # One reader for all row groups would keep memory from each until the end.
            groups: list[int] = []
            rows = 0
            for group in range(file.num_row_groups if file.metadata.num_rows else 0):
                groups.append(group)
                rows += file.metadata.row_group(group).num_rows
                if rows >= size or group == file.num_row_groups - 1:
                    is_packed = _is_packed(file.metadata.row_group(group))
                    yield from file.iter_batches(size, groups, fields, use_threads=is_packed)
                    groups, rows = [], 0
        self.source.check_unchanged()

    def _chunks(self, positions: list[int]) -> Iterator[Chunk]:
        names = [self.names[position] for position in positions]
        if len(set(self.names)) < len(self.names):
            self._positions(names)  # refuses a repeated name, which Parquet cannot select
        for name in names:
            if name in self._is_ordered and name not in self._factor_types:
                self._factor_types[name] = self._factor_type(name)
        start = 0
        for batch in self._batches(list(dict.fromkeys([*names, *self._index_names]))):
            columns = [self._column(name, batch.column(name)) for name in names]
            yield Chunk(names, columns, self._index(batch, start))
            start += batch.num_rows

    def _factor_type(self, name: str) -> pd.CategoricalDtype:
        """The levels of all row groups, each of which has a dictionary of its own."""
        levels: dict[Any, None] = {}
        has_order = True
        for batch in self._batches([name]):
            values = batch.column(name).to_pandas()
            has_order = isinstance(values.dtype, pd.CategoricalDtype)  # Parquet keeps it only for strings
            levels.update(dict.fromkeys(values.cat.categories if has_order else values.dropna().unique()))
        return pd.CategoricalDtype(list(levels) if has_order else sorted(levels), self._is_ordered[name])

    def _column(self, name: str, values: pa.Array) -> Any:
        if name in self._factor_types:
            levels = self._factor_types[name]
            return pd.Categorical(values.to_pandas()).set_categories(levels.categories, levels.ordered)
        if getattr(values.type, "extension_name", "").startswith("pandas."):
            return values.type.to_pandas_dtype().__from_arrow__(values)
        return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values

    def _index(self, batch: pa.RecordBatch, start: int) -> pd.Index:
        if not self._index_names:
            return self._range[start : start + batch.num_rows]
        levels = [shared_column(self._column("", batch.column(field))) for field in self._index_names]
        names = list(self._index_names.values())
        if len(levels) == 1:
            return pd.Index(levels[0]).rename(names[0])
        return pd.MultiIndex.from_arrays(levels, names=names)


def _is_packed(group: Any) -> bool:
    """Whether unpacking a row group is work enough for Arrow's threads. Plain numbers are only copied."""
    return any(
        column.has_dictionary_page
        or column.physical_type == "BYTE_ARRAY"
        or column.total_compressed_size < 0.99 * column.total_uncompressed_size
        for column in map(group.column, range(group.num_columns))
    )


def _enum_levels(field: pa.Field) -> list[str]:
    """The levels of polars' Enum, which it stores as a run such as 3;low4;high."""
    notes = field.metadata or {}
    stored, levels = notes.get(b"_PL_ENUM_VALUES2") or notes.get(b"_PL_ENUM_VALUES") or b"", []
    while stored:
        length, _, stored = stored.partition(b";")
        if not length.isdigit():
            return []
        levels.append(stored[: int(length)].decode())
        stored = stored[int(length) :]
    return levels
