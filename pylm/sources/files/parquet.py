"""Parquet files, in batches, with the index and the categories that pandas stores in them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from pylm.errors import PylmError
from pylm.sizes import SIZES
from pylm.sources.chunks import Chunk, shared_column
from pylm.sources.files.options import ReadOptions
from pylm.sources.files.source import Source
from pylm.sources.files.table import TableFile

Batch: TypeAlias = pa.RecordBatch | pa.Table


class ParquetFile(TableFile):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        options.allow_only((), "a Parquet file")
        super().__init__(source)
        self._metadata: Any = None
        with self._open() as file:
            schema, row_count, self._metadata = file.schema_arrow, file.metadata.num_rows, file.metadata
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
                metadata=self._metadata,
                buffer_size=2**14,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",
            ) as file:
                yield file
        except PylmError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise self.source.damaged(error) from error

    def _batches(self, fields: list[str]) -> Iterator[tuple[int, Callable[[], Batch]]]:
        """For each batch its length, and a function that gives it. Only a huge row group is read here."""
        size = min(SIZES.chunk_rows, 1 + SIZES.chunk_cells // (len(fields) or 1))
        groups, n_rows = list[int](), 0
        for group in range(self._metadata.num_row_groups):
            more = self._metadata.row_group(group).num_rows
            if n_rows and n_rows + more > size:
                yield n_rows, partial(self._read, groups, fields)
                groups, n_rows = [], 0
            if more <= size:
                groups, n_rows = [*groups, group] if more else groups, n_rows + more
                continue
            with self._open() as file:
                for batch in file.iter_batches(size, [group], fields, use_threads=self._is_packed(group)):
                    self.source.check_unchanged()
                    yield batch.num_rows, partial(batch.select, fields)
        if n_rows or not self.n_rows:
            yield n_rows, partial(self._read, groups, fields)

    def _read(self, groups: list[int], fields: list[str]) -> Batch:
        with self._open() as file:
            table = file.read_row_groups(groups, fields, use_threads=any(map(self._is_packed, groups[:1])))
        self.source.check_unchanged()
        for at, field in enumerate(table.schema):
            if pa.types.is_dictionary(field.type):  # the groups may have more levels than its codes can hold
                wider = pa.dictionary(pa.int32(), field.type.value_type)
                table = table.set_column(at, field.name, table[at].cast(wider))
        batches = table.combine_chunks().to_batches()
        return batches[0] if len(batches) == 1 else table

    def _is_packed(self, group: int) -> bool:
        """Whether unpacking a row group is work enough for Arrow's threads. Plain numbers are only copied."""
        return any(
            column.has_dictionary_page
            or column.physical_type == "BYTE_ARRAY"
            or column.total_compressed_size < 0.99 * column.total_uncompressed_size
            for column in map(self._metadata.row_group(group).column, range(self._metadata.num_columns))
        )

    def _chunks(self, positions: list[int]) -> Iterator[Chunk]:
        names = [self.names[position] for position in positions]
        if len(set(self.names)) < len(self.names):
            self._positions(names)  # refuses a repeated name, which Parquet cannot select
        for name in names:
            if name in self._is_ordered and name not in self._factor_types:
                self._factor_types[name] = self._factor_type(name)
        start = 0
        for n_rows, read in self._batches(list(dict.fromkeys([*names, *self._index_names]))):
            read = cache(read)
            index = self._index(read()) if self._index_names else self._range[start : start + n_rows]
            yield Chunk(names, partial(self._columns, names, read), index)
            start += n_rows

    def _columns(self, names: list[str], read: Callable[[], Batch]) -> list[Any]:
        return [self._column(name, read().column(name)) for name in names]

    def _factor_type(self, name: str) -> pd.CategoricalDtype:
        """The levels of all row groups, each of which has a dictionary of its own."""
        levels: dict[Any, None] = {}
        has_order = True
        for _, read in self._batches([name]):
            values = read().column(name).to_pandas()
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

    def _index(self, batch: Batch) -> pd.Index:
        levels = [shared_column(self._column("", batch.column(field))) for field in self._index_names]
        names = list(self._index_names.values())
        if len(levels) == 1:
            return pd.Index(levels[0]).rename(names[0])
        return pd.MultiIndex.from_arrays(levels, names=names)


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
