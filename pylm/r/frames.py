"""Frames to R and back.

What R's types cannot say, such as that a factor's levels were numbers, travels in the frame's
attribute "pandas". It is used on the way back only where it still fits the data.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.r import serial
from pylm.rlang.values import Numeric, Vector, as_text
from pylm.sources.columns import to_vector
from pylm.sources.files.rfiles import attributes, members, strings, to_pandas
from pylm.sources.frames import Table

if TYPE_CHECKING:
    from rdata.parser import RObject

_LARGEST_EXACT = 2**53
_RESTORED_TYPES = r"(?i:u?int|float)(8|16|32|64)|bool|datetime64\[[mun]?s\]"


def _packed(name: str, column: Any) -> bytes:
    value: Vector = to_vector(column, name)
    if not (isinstance(value, Numeric) and value.kind == "integer"):
        return serial.vector(value)
    if not (np.abs(value.values) >= _LARGEST_EXACT).any():
        return serial.vector(value)
    try:
        whole = pd.array(np.asarray(column, dtype=object), dtype="Int64")
    except (TypeError, OverflowError):
        raise PylmValueError(f"'{name}' holds integers too large for R. Convert it to text.") from None
    bits = whole.to_numpy(np.int64, na_value=np.iinfo(np.int64).min).view(float)
    return serial.doubles(bits, {"class": serial.strings(["integer64"])}, missing=False)


def _type_note(column: pd.Series) -> bytes | None:
    """The categories if they are not text, or the name of a type that would come back as another."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        return _frame(pd.DataFrame({"levels": categories})) if categories.dtype.kind in "fiubM" else None
    name = str(column.dtype)
    is_plain_integer = name == ("Int64" if column.hasnans else "int64")
    if name == "float64" or (is_plain_integer and serial.fits_integer(column.dropna().to_numpy())):
        return None
    return serial.strings([name]) if pd.Series([name]).str.fullmatch(_RESTORED_TYPES).all() else None


def _frame(frame: pd.DataFrame) -> bytes:
    columns = [(str(name), column) for name, column in frame.items()]
    index, notes = frame.index, {}
    types = {name: note for name, column in columns if (note := _type_note(column))}
    if types:
        notes["types"] = serial.named(types)
    is_default = index.equals(pd.RangeIndex(len(index))) and index.dtype.kind == "i"
    # R would store the numbers 1 to n as automatic row names.
    is_numbered = serial.are_row_numbers(index) and not index.equals(pd.RangeIndex(1, len(index) + 1))
    is_plain = is_default or is_numbered or (index.inferred_type == "string" and index.is_unique)
    is_mixed = index.nlevels == 1 and index.inferred_type.startswith("mixed")  # it can only be text
    if not is_mixed and (not is_plain or index.name is not None):
        notes["index"] = _frame(index.set_names(range(index.nlevels)).to_frame(index=False))
        notes["names"] = serial.strings([None if name is None else str(name) for name in index.names])
    packed = [(name, _packed(name, column)) for name, column in columns]
    return serial.frame(
        packed, len(index) if is_default else index, {"pandas": serial.named(notes) if notes else None}
    )


def frame_for_r(frame: Any) -> bytes:
    """A pandas, polars or Arrow frame, serialized as a data frame."""
    if isinstance(frame, pd.DataFrame):
        return _frame(frame)
    names = Table.of(frame).names
    return serial.frame([(name, _packed(name, frame[name])) for name in names], len(frame))


def _restored(column: pd.Series, note: "RObject", encoding: str) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        if "levels" in members(note, encoding):
            categories = pd.Index(frame_from_r(note, encoding)["levels"]).rename(None)
            meaning = dict(zip(as_text(to_vector(categories, "levels")).strings(), categories, strict=True))
            if meaning.keys() >= set(column.cat.categories):
                return column.cat.rename_categories(meaning)
        return column
    with suppress(TypeError, ValueError, IndexError, OverflowError):
        plain = column.dt.tz_convert(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column
        changed = plain.astype(strings(note)[0])
        if changed.dtype.kind in "iufbM" and changed.astype(plain.dtype).equals(plain):
            return changed
    return column


def frame_from_r(item: "RObject", encoding: str) -> pd.DataFrame:
    """A data frame of R's, with the types and index that it had in pandas if it came from there."""
    frame, notes = to_pandas(item, encoding), members(attributes(item).get("pandas"), encoding)
    types = members(notes.get("types"), encoding)
    for position, name in enumerate(frame.columns):
        if name in types:
            frame.isetitem(position, _restored(frame.iloc[:, position], types[name], encoding).array)
    if "index" in notes:
        levels, names = frame_from_r(notes["index"], encoding), strings(notes["names"], encoding)
        index = pd.MultiIndex.from_frame(levels, names=names)
        index = index if len(names) > 1 else pd.Index(levels.iloc[:, 0]).rename(names[0])
        labels = frame.index
        if isinstance(labels, pd.RangeIndex) and not index.equals(labels):
            labels += 1
        positions = pd.Index(serial.distinct_names(index)).get_indexer(labels.astype(str))
        if (positions >= 0).all():
            frame.index = index[positions]
    return frame
