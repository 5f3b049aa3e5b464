"""A table in memory, whose columns become R values when first used."""

import weakref
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError
from pylm.rlang.values import Numeric, Record, Vector
from pylm.sizes import SIZES
from pylm.sources.columns import library_of, owned, to_vector
from pylm.sources.fingerprints import Fingerprint
from pylm.sources.row_order import check_row_order

_PANDAS_3 = int(pd.__version__.partition(".")[0]) >= 3


def is_frame(thing: object) -> bool:
    """Whether this is a pandas, polars or Arrow table."""
    return isinstance(thing, pd.DataFrame) or (
        library_of(thing) in ("polars", "pyarrow")
        and type(thing).__name__ in ("DataFrame", "Table", "RecordBatch")
    )


_last_names: list[tuple[pd.Index | None, list[str]]] = [(None, [])]


def _names(columns: pd.Index) -> list[str]:
    """An index never changes, and listing it takes a tenth of a small fit, so loops reuse the last list."""
    last, names = _last_names[0]
    if columns is not last:
        names = list(map(str, columns.tolist()))
        _last_names[0] = columns, names
    return names.copy()


def _is_sequence(thing: object) -> bool:
    return np.iterable(thing) and hasattr(thing, "__len__") and not isinstance(thing, str)


def aligned(series: pd.Series, labels: pd.Index) -> pd.Series | None:
    """The series in the order of the labels, or None if its index does not hold each of them once."""
    if series.index.equals(labels):
        return series
    if not series.index.is_unique or series.index.nlevels != labels.nlevels:
        return None
    positions = series.index.get_indexer(labels)
    return None if (positions < 0).any() else series.iloc[positions]


class Table:
    """Named columns and row labels, as they were when the table was made.

    Large columns are shared rather than copied where their library copies on write. An array
    behind them can still be written to, so `design.unchanged` keeps their `fingerprints`.
    """

    def __init__(self, names: list[str], fetch: Callable[[int], Any], labels: Any, shareable: bool) -> None:
        self.names = names
        self._fetch = fetch
        self._labels = labels  # an Index, or the number of rows
        self._shareable = shareable
        self._origin: Callable[[], pd.DataFrame | None] | None = None
        self.converted: dict[str, Vector] = {}
        self.shared: dict[str, np.ndarray] = {}
        self.fingerprints: dict[str, Fingerprint] = {}
        self._copied: list[str] = []
        self._settled: set[str] = set()

    @classmethod
    def of(cls, data: Any) -> "Table":
        """A table from a pandas, polars or Arrow frame, a dict of columns or a structured array."""
        if isinstance(data, pd.DataFrame):
            frame = data.copy(deep=False)
            copies_on_write = _PANDAS_3 or pd.get_option("mode.copy_on_write") is True
            # pandas' own shortcut, where it has it, saves a fifth of a small fit's time.
            shortcut = None if frame.attrs else getattr(frame, "_get_column_array", None)
            fetch = shortcut or (lambda position: frame.iloc[:, position])
            table = cls(_names(data.columns), fetch, frame.index, copies_on_write)
            table._origin = weakref.ref(data)
            return table
        if is_frame(data) and library_of(data) == "polars":
            return cls(data.columns, data.clone().to_series, len(data), True)
        if is_frame(data):
            return cls(data.schema.names, data.column, len(data), True)
        if isinstance(data, np.ndarray) and data.dtype.names:
            data = {name: data[name] for name in data.dtype.names}
        if isinstance(data, Mapping):
            return cls._of_mapping(data)
        if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
            return cls.of(pd.DataFrame(data))
        hint = " Call .collect() on it first." if type(data).__name__ == "LazyFrame" else ""
        raise PylmTypeError(
            f"The data must be a data frame, a dict of columns or a path, not {type(data).__name__}.{hint}"
        )

    @classmethod
    def of_vectors(cls, columns: dict[str, Vector], labels: pd.Index) -> "Table":
        table = cls(list(columns), list(columns.values()).__getitem__, labels, True)
        table.converted = dict(columns)
        return table

    @classmethod
    def _of_mapping(cls, data: Mapping[Any, Any]) -> "Table":
        names, columns = list(map(str, data)), list(data.values())
        labels = next((column.index for column in columns if isinstance(column, pd.Series)), None)
        lengths = [len(column) for column in columns if _is_sequence(column)]

        def fetch(position: int) -> Any:
            check_row_order(columns[position], labels, names[position])
            return columns[position]

        return cls(names, fetch, max(lengths, default=1) if labels is None else labels, False)

    @property
    def n_rows(self) -> int:
        return self._labels if isinstance(self._labels, int) else len(self._labels)

    @property
    def labels(self) -> pd.Index:
        return pd.RangeIndex(self._labels) if isinstance(self._labels, int) else self._labels

    @property
    def has_labels(self) -> bool:
        """Whether the labels are the data's own, rather than row numbers."""
        return not isinstance(self._labels, int)

    @cached_property
    def _positions(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, name in enumerate(self.names):
            positions[name] = None if name in positions else position
        return positions

    def column(self, name: str) -> Vector | None:
        """The column of that name, or None."""
        if name not in self.converted and name in self._positions:
            position = self._positions[name]
            if position is None:
                raise PylmValueError(f"More than one column is named '{name}'. Rename or drop one.")
            value = to_vector(self._fetch(position), name)
            if isinstance(value, Numeric) and self._shareable and len(value) > SIZES.most_copied_rows:
                self.shared[name] = value.stored
            else:
                value = owned(value)
                self._copied.append(name)
            self.converted[name] = value
        return self.converted.get(name)

    def outdated_copy(self) -> str | None:
        """If columns were read since the last call: an earlier one whose copy no longer equals its source.

        The newer columns are then forgotten, because they are of another state of the data.
        """
        if len(self._settled) == len(self.converted):
            return None
        outdated = next(
            (name for name in self._copied if name in self._settled and self._differs(name)), None
        )
        if outdated is None:
            self._settled = set(self.converted)
        else:
            self.converted = {name: self.converted[name] for name in self._settled}
        return outdated

    def _differs(self, name: str) -> bool:
        copy = self.converted[name]
        if not isinstance(copy, Numeric):
            return False
        source = to_vector(self._fetch(self.names.index(name)), name)
        return not (
            isinstance(source, Numeric) and np.array_equal(copy.stored, source.stored, equal_nan=True)
        )

    def _is_reordered_in(self, other: "Table", name: str) -> bool:
        """Whether a column has the same values in another order, as after a sort that renumbers the rows."""
        if other._positions.get(name) is None:
            return False
        columns = [pd.Series(table._fetch(table.names.index(name)), copy=False) for table in (self, other)]
        if columns[0].equals(columns[1]):
            return False
        old, new = (pd.util.hash_pandas_object(column, index=False).to_numpy() for column in columns)
        return bool(old.sum() == new.sum() and (old != new).any())

    def with_new_columns(self) -> "Table":
        """The table and the columns that its pandas frame has gained since, if the rows are the same."""
        frame = self._origin and self._origin()
        if frame is None or len(frame.columns) == len(self.names) or not frame.index.equals(self.labels):
            return self
        current = Table.of(frame)
        if any(self._is_reordered_in(current, name) for name in self.converted):
            return self
        names = self.names + [name for name in current.names if name not in self._positions]

        def fetch(position: int) -> Any:
            old = position < len(self.names)
            return self._fetch(position) if old else current._fetch(current.names.index(names[position]))

        table = Table(names, fetch, self._labels, self._shareable)
        table._origin, table.converted = self._origin, dict(self.converted)
        table.shared, table.fingerprints = dict(self.shared), dict(self.fingerprints)
        table._copied, table._settled = list(self._copied), self._settled
        return table

    def _member(self, position: int) -> Vector | None:
        value = self.column(self.names[position])
        return None if value is None else owned(value)

    def as_record(self) -> Record:
        return Record(self.names, self._member, self.n_rows)

    def __getstate__(self) -> dict[str, Any]:
        # Columns that no model used may be large or private, so they stay behind.
        left_behind = {"_fetch": _left_behind, "_origin": None, "_positions": self._positions}
        # The same values in other memory may round to other fingerprints.
        return vars(self) | left_behind | {"shared": {}, "fingerprints": {}, "_copied": []}


def _left_behind(position: int) -> Any:
    raise PylmValueError("A pickled fit holds only the columns that it used. Pass data= to use others.")


def in_row_order(column: Any, labels: pd.Index | None) -> Any:
    """A Series that holds the same labels in another order is put in theirs. Else order decides."""
    if labels is None or not isinstance(column, pd.Series) or len(column) != len(labels):
        return column
    reordered = aligned(column, labels) if labels.is_unique else None
    return column if reordered is None else reordered
