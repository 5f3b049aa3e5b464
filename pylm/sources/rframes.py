"""Frames to R and back.

What R's types cannot say, such as that a factor's levels were numbers, travels in the frame's
attribute "pandas". It is used on the way back only where it still fits the data.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pylm.errors import PylmError, PylmValueError
from pylm.rfiles import encode
from pylm.rfiles.decode import dimnames, row_labels, to_value
from pylm.rfiles.objects import Kind, RObject
from pylm.rlang.values import SECONDS, Numeric, Text, Vector, as_text
from pylm.sources.chunks import to_series
from pylm.sources.columns import DURATION_UNITS, to_column, to_vector
from pylm.sources.frames import Table

MOST_MATRIX_COLUMNS = 100_000
_LARGEST_EXACT = 2**53
_RESTORED_TYPES = r"(?i:u?int|float)(8|16|32|64)|bool|datetime64\[[mun]?s\]"
_FROM_ZERO = {"first_row": encode.integers([0])}


def _packed(name: str, column: Any) -> bytes:
    value: Vector = to_vector(column, name)
    if not (isinstance(value, Numeric) and value.kind == "integer"):
        return encode.vector(value)
    if not (np.abs(value.values) >= _LARGEST_EXACT).any():
        return encode.vector(value)
    try:
        whole = pd.array(np.asarray(column, dtype=object), dtype="Int64")
    except (TypeError, OverflowError):
        raise PylmValueError(f"'{name}' holds integers too large for R. Convert it to text.") from None
    bits = whole.to_numpy(np.int64, na_value=np.iinfo(np.int64).min).view(float)
    return encode.doubles(bits, {"class": encode.strings(["integer64"])}, missing=False)


def _type_note(column: pd.Series) -> bytes | None:
    """The categories if they are not text, or the name of a type that would come back as another."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        return _frame(pd.DataFrame({"levels": categories})) if categories.dtype.kind in "fiubM" else None
    name = str(column.dtype)
    is_plain_integer = name == ("Int64" if column.hasnans else "int64")
    if name == "float64" or (is_plain_integer and encode.fits_integer(column.dropna().to_numpy())):
        return None
    return encode.strings([name]) if pd.Series([name]).str.fullmatch(_RESTORED_TYPES).all() else None


def _frame(frame: pd.DataFrame) -> bytes:
    columns = [(str(name), column) for name, column in frame.items()]
    index, notes = frame.index, {}
    types = {name: note for name, column in columns if (note := _type_note(column))}
    if types:
        notes["types"] = encode.named(types)
    is_default = index.equals(pd.RangeIndex(len(index))) and index.dtype.kind == "i" and index.name is None
    is_mixed = index.nlevels == 1 and index.inferred_type.startswith("mixed")  # it can only be text
    if not is_mixed and not encode.are_row_names(index):
        notes["index"] = _frame(index.set_names(range(index.nlevels)).to_frame(index=False))
        notes["names"] = encode.strings([None if name is None else str(name) for name in index.names])
    elif is_default and len(index):
        notes |= _FROM_ZERO
    packed = [(name, _packed(name, column)) for name, column in columns]
    return encode.frame(
        packed,
        len(index) if is_default else index,
        {"pandas": encode.named(notes) if notes else None},
    )


def frame_for_r(frame: Any) -> bytes:
    """A pandas, polars or Arrow frame, serialized as a data frame."""
    if isinstance(frame, pd.DataFrame):
        return _frame(frame)
    names = Table.of(frame).names
    columns = [(name, _packed(name, frame[name])) for name in names]
    return encode.frame(columns, len(frame), {"pandas": encode.named(_FROM_ZERO)})


def _series(item: RObject) -> pd.Series:
    """A vector, or a matrix column after column."""
    if item.kind == Kind.COMPLEX:
        return pd.Series(item.value.astype(complex))
    value = None if item.kind == Kind.CHARACTER and not item.classes else to_value(item)
    if value is None or isinstance(value, Text):
        return to_series(pa.array(item.value if value is None else value.strings(), pa.string()))
    if not isinstance(value, Numeric):
        return pd.Series(to_column(value))
    numbers = value.values.ravel(order="F")
    if value.kind in ("logical", "integer"):
        is_missing, filled = np.isnan(numbers), np.nan_to_num(numbers)
        if value.kind == "logical":
            return pd.Series(pd.arrays.BooleanArray(filled != 0, is_missing))
        whole = (
            item.value.astype(float).view(np.int64) if item.kind == Kind.DOUBLE else filled.astype(np.int64)
        )
        return pd.Series(pd.arrays.IntegerArray(whole, is_missing) if is_missing.any() else whole)
    if value.kind == "Date" and not ((np.abs(numbers) >= 2**31) | (numbers > np.floor(numbers))).any():
        return to_series(pa.array(numbers, from_pandas=True).cast(pa.int32()).cast(pa.date32()))
    if value.kind == "difftime":
        column = to_column(Numeric(numbers * SECONDS[value.unit], "timedelta"))
    else:
        column = to_column(replace(value, stored=numbers))
    return pd.Series(column, dtype=column.dtype)


def _check_width(n_columns: int) -> int:
    if n_columns > MOST_MATRIX_COLUMNS:
        raise PylmValueError(f"its matrices have over {MOST_MATRIX_COLUMNS:,} columns, which is the limit.")
    return n_columns


def _matrix_width(item: RObject) -> int | None:
    shape = item.attribute("dim").value
    return _check_width(int(shape[1])) if len(shape) == 2 else None


def _matrix_columns(matrix: RObject, width: int) -> list[RObject]:
    height = int(matrix.attribute("dim").value[0])
    about = {name: item for name, item in matrix.attributes.items() if name not in ("dim", "dimnames")}
    if matrix.kind == Kind.COMPACT:
        return [matrix] * width
    return [RObject(matrix.kind, matrix.value[at * height : (at + 1) * height], about) for at in range(width)]


def _columns(frame: RObject) -> list[tuple[str, RObject]]:
    """Matrices and frames inside the frame spread out, under the names that write.csv gives them."""
    columns: list[tuple[str, RObject]] = []
    for name, column in zip(frame.names, frame.value, strict=False):
        if "data.frame" in column.classes:
            columns += [(f"{name}.{inner}", part) for inner, part in _columns(column)]
        elif (width := _matrix_width(column) or 1) > 1:
            names = [f"{name}.{label}" for label in dimnames(column)[1] or range(1, width + 1)]
            columns += zip(names, _matrix_columns(column, width), strict=True)
        else:
            columns.append((name, column))
        _check_width(len(columns) - len(frame.value))
    return columns


def _restored(column: pd.Series, note: RObject) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if "levels" in note.members:
            categories = pd.Index(to_pandas(note)["levels"]).rename(None)
            meaning = dict(zip(as_text(to_vector(categories, "levels")).strings(), categories, strict=True))
            if meaning.keys() >= set(column.cat.categories):
                return column.cat.rename_categories(meaning)
        return column
    with suppress(TypeError, ValueError, IndexError, OverflowError):
        plain = column.dt.tz_convert(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column
        changed = plain.astype(note.strings[0])
        if changed.dtype.kind in "iufbM" and changed.astype(plain.dtype).equals(plain):
            return changed
    return column


def _index(frame: RObject) -> pd.Index:
    labels, notes = row_labels(frame), frame.attribute("pandas").members
    if "first_row" in notes and labels.dtype.kind == "i":
        return labels - 1
    if "index" not in notes:
        return labels
    levels, names = to_pandas(notes["index"]), notes["names"].strings
    index = pd.MultiIndex.from_frame(levels, names=names)
    index = index if len(names) > 1 else pd.Index(levels.iloc[:, 0]).rename(names[0])
    if len(labels) > len(index):
        return labels
    positions = pd.Index(encode.distinct_names(index)).get_indexer(labels.astype(str))
    return index[positions] if (positions >= 0).all() else labels


class RFrame:
    """A data frame of R's, with the types and index that it had in pandas if it came from there."""

    def __init__(self, frame: RObject) -> None:
        self._columns = _columns(frame)
        self.names = [name for name, _ in self._columns]
        self._index = _index(frame)
        self._types = frame.attribute("pandas").member("types").members

    def _column(self, position: int) -> pd.Series:
        name, item = self._columns[position]
        try:
            column = _series(item)
        except PylmError as error:
            raise type(error)(
                f"Column '{name}': {error} pylm.read() can leave it out with columns=."
            ) from None
        if len(column) != len(self._index):
            raise PylmValueError(f"Column '{name}' does not have one value for each row.")
        return _restored(column, self._types[name]) if name in self._types else column

    def columns_at(self, positions: Sequence[int]) -> pd.DataFrame:
        # Numbered first, because names may repeat.
        columns = dict(enumerate(map(self._column, positions)))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(self._index)), copy=False)
        frame.columns, frame.index = pd.Index([self.names[position] for position in positions]), self._index
        chosen = (self._columns[position] for position in positions)
        if units := {
            n: item.attribute("units").strings[0] for n, item in chosen if "difftime" in item.classes
        }:
            frame.attrs[DURATION_UNITS] = units
        return frame


def to_pandas(item: RObject) -> pd.Series | pd.DataFrame:
    """A vector as a Series, or a data frame or matrix as a DataFrame. Names become the index."""
    if "data.frame" in item.classes:
        frame = RFrame(item)
        return frame.columns_at(range(len(frame.names)))
    if (width := _matrix_width(item)) is not None:
        rows, names = dimnames(item)
        if width and (cells := _series(item)).dtype in (np.float64, np.int64):
            matrix = pd.DataFrame(cells.to_numpy().reshape(width, len(cells) // width).T, copy=True)
        else:
            matrix = pd.DataFrame(dict(enumerate(map(_series, _matrix_columns(item, width)))))
        return matrix.set_axis(names or range(width), axis=1).set_axis(rows or range(len(matrix)))
    column, labels = _series(item), item.names or dimnames(item)[0]
    return column.set_axis(labels) if labels and item.kind != Kind.LIST else column
