"""R's .rds and .RData files. They are parsed as data: nothing in them is ever evaluated."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from pylm.errors import PylmError, PylmTypeError, PylmValueError, did_you_mean, listed
from pylm.sources.files.options import Options
from pylm.sources.files.rparser import UTF8_FLAG, parse_serialized, resolved
from pylm.sources.files.source import PathOrFile, Source
from pylm.sources.files.table import TableFile, to_series

if TYPE_CHECKING:
    from rdata.parser import RObject

_LATIN1_FLAG = 4
_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


@dataclass(frozen=True)
class RFile:
    """A parsed file. An .rds file has one object, under the name ""."""

    objects: dict[str, "RObject"]
    encoding: str  # of the strings that do not state their own


def parse_r_file(path: PathOrFile | Source) -> RFile:
    """The objects in an .rds or .RData file, as `rdata` parses them."""
    source = path if isinstance(path, Source) else Source(path)
    content = source.content()
    is_workspace = content.startswith(b"RD")
    try:
        parsed = parse_serialized(content.partition(b"\n")[2] if is_workspace else content, source)
        encoding = parsed.extra.encoding or "utf-8"
        return RFile(tagged_items(parsed.object, encoding) if is_workspace else {"": parsed.object}, encoding)
    except PylmError:
        raise
    except RecursionError as error:
        raise source.error("its objects are too many or nested too deeply. Save the data alone.") from error
    except Exception as error:  # the parser has no error type of its own
        raise source.error(
            f"it is truncated, damaged, or holds a kind of R object that is not supported ({error!r:.100})."
        ) from error


def symbol_name(symbol: "RObject", encoding: str) -> str:
    return str(_string(resolved(symbol).value, encoding))


def pairs(pairlist: "RObject | None", encoding: str) -> Iterator[tuple[str | None, "RObject"]]:
    """The tags and items of a pairlist, such as the arguments of a call."""
    while pairlist is not None and pairlist.info.type.name == "LIST":
        tag = None if pairlist.tag is None else symbol_name(pairlist.tag, encoding)
        yield tag, resolved(pairlist.value[0])
        pairlist = pairlist.value[1]


def tagged_items(pairlist: "RObject | None", encoding: str = "utf-8") -> dict[str, "RObject"]:
    return {tag: item for tag, item in pairs(pairlist, encoding) if tag is not None}


def members(item: "RObject | None", encoding: str) -> dict[str, "RObject"]:
    """The members of a named list, less those that are NULL. Anything else has none."""
    if item is None or item.info.type.name != "VEC":
        return {}
    named = zip(strings(attributes(item).get("names"), encoding), map(resolved, item.value), strict=False)
    return {name: member for name, member in named if member.info.type.name != "NILVALUE"}


def attributes(item: "RObject") -> dict[str, "RObject"]:
    return tagged_items(item.attributes)


def strings(item: "RObject | None", encoding: str = "utf-8") -> list[Any]:
    """A character vector's strings, with None for NA. Anything else has none."""
    if item is None or item.info.type.name != "STR":
        return []
    return [_string(element, encoding) for element in item.value]


def classes(item: "RObject") -> list[str]:
    return strings(attributes(item).get("class"))


def _string(element: "RObject", encoding: str) -> str | None:
    if element.value is None:
        return None
    flags = element.info.gp
    stated = "cp1252" if flags & _LATIN1_FLAG else "utf-8" if flags & UTF8_FLAG else encoding
    try:
        return str(element.value.decode(stated))
    except (UnicodeError, LookupError):
        # As R prints them, and distinct strings stay distinct.
        return str(element.value.decode("utf-8", "backslashreplace"))


def to_pandas(item: "RObject", encoding: str = "utf-8") -> pd.Series | pd.DataFrame:
    """A vector as a Series, or a data frame or matrix as a DataFrame. Names become the index."""
    item = resolved(item)
    about = attributes(item)
    if "data.frame" in classes(item):
        named = _frame_columns(item, encoding)
        columns = {number: column() for number, (_, column) in enumerate(named)}
        index = row_labels(item, encoding)
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(index)))
        return frame.set_axis([name for name, _ in named], axis=1).set_axis(index)
    values = _vector(item, encoding)
    if "dim" in about and len(about["dim"].value) == 2:
        height, width = about["dim"].value
        rows, names = dimnames(item, encoding)
        matrix = pd.DataFrame({n: values.array[n * height : (n + 1) * height] for n in range(width)})
        return matrix.set_axis(names or range(width), axis=1).set_axis(rows or range(len(matrix)))
    if "dim" in about and len(about["dim"].value) > 2:
        raise PylmTypeError("An R array of more than two dimensions is not a column or a table.")
    labels = strings(about.get("names"), encoding)
    return values.set_axis(labels) if labels else values


def dimnames(matrix: "RObject", encoding: str) -> list[list[str]]:
    both = attributes(matrix).get("dimnames")
    return [[], []] if both is None else [strings(names, encoding) for names in both.value]


def _frame_columns(frame: "RObject", encoding: str) -> list[tuple[str, Any]]:
    """Each column's name and a function that converts it. Matrices and frames spread out as in write.csv."""
    columns: list[tuple[str, Any]] = []
    for name, column in zip(strings(attributes(frame).get("names"), encoding), frame.value, strict=False):
        shape = attributes(column).get("dim")
        if "data.frame" in classes(column):
            columns += [(f"{name}.{inner}", convert) for inner, convert in _frame_columns(column, encoding)]
        elif shape is not None and len(shape.value) == 2 and shape.value[1] > 1:
            labels = dimnames(column, encoding)[1] or range(1, shape.value[1] + 1)
            for number, label in enumerate(labels):
                columns.append((f"{name}.{label}", partial(_matrix_column, column, number, encoding)))
        else:
            columns.append((name, partial(_frame_column, name, column, encoding)))
    return columns


def _matrix_column(matrix: "RObject", number: int, encoding: str) -> pd.Series:
    return to_pandas(matrix, encoding).iloc[:, number].reset_index(drop=True)


def _frame_column(name: str, column: "RObject", encoding: str) -> pd.Series:
    try:
        return _vector(column, encoding)
    except PylmTypeError as error:
        raise PylmTypeError(f"Column '{name}': {error} pylm.read() can leave it out with columns=.") from None


def row_labels(frame: "RObject", encoding: str) -> pd.Index:
    labels = attributes(frame).get("row.names")
    if labels is None:
        return pd.RangeIndex(0)
    if labels.info.type.name == "STR":
        return pd.Index(strings(labels, encoding))
    if np.ma.is_masked(labels.value):  # R stores 1:n as c(NA, n) or c(NA, -n)
        return pd.RangeIndex(abs(int(labels.value[1])))
    return pd.Index(np.asarray(labels.value, dtype=np.int64))


def _vector(item: "RObject", encoding: str) -> pd.Series:
    kind, about, inherits = item.info.type.name, attributes(item), classes(item)
    if kind == "STR":
        return to_series(pa.array(strings(item, encoding), pa.string()))
    if kind == "CPLX":
        return pd.Series(np.array(item.value, dtype=np.complex128))
    if kind not in ("LGL", "INT", "REAL"):
        described = inherits[0] if inherits else "list" if kind == "VEC" else kind.lower()
        raise PylmTypeError(f"An R object of class {described} is not a vector of numbers, text or dates.")
    data, is_missing = np.array(np.ma.getdata(item.value)), np.ma.getmaskarray(item.value).copy()
    if kind == "LGL":
        return pd.Series(pd.arrays.BooleanArray(data, is_missing))
    if "factor" in inherits:
        # A level that is itself NA, as addNA() makes, is shown as R shows it.
        levels = ["<NA>" if level is None else level for level in strings(about.get("levels"), encoding)]
        try:
            factor = pd.Categorical.from_codes(
                np.where(is_missing, 0, data) - 1, levels, "ordered" in inherits
            )
        except ValueError as error:
            raise PylmValueError(f"An R factor is malformed: {error}.") from error
        return pd.Series(factor)
    if "integer64" in inherits:
        data = data.astype(np.float64).view(np.int64)
        kind, is_missing = "INT", data == np.iinfo(np.int64).min
    if kind == "INT" and not {"Date", "POSIXct", "difftime"} & set(inherits):
        whole = data.astype(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, is_missing) if is_missing.any() else whole)
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    numbers = np.where(is_missing | np.isnan(data), np.nan, data)
    if "Date" in inherits:
        return to_series(_whole(np.floor(numbers), np.int32).cast(pa.date32()))
    if "POSIXct" in inherits:
        zone = known_zone(strings(about.get("tzone")))
        return to_series(_whole(np.rint(numbers * 1e6), np.int64).cast(pa.timestamp("us", zone)))
    if "difftime" in inherits:
        seconds = numbers * _SECONDS_IN[(strings(about.get("units")) or ["secs"])[0]]
        return to_series(_whole(np.rint(seconds * 1e6), np.int64).cast(pa.duration("us")))
    return pd.Series(numbers)


def _whole(numbers: np.ndarray, dtype: type) -> pa.Array:
    is_missing = ~np.isfinite(numbers)
    return pa.array(np.where(is_missing, 0, numbers).astype(dtype), mask=is_missing)


def known_zone(stated: list[str]) -> str:
    """The zone to show times in. The instants are the same in any."""
    try:
        return ZoneInfo(stated[0]).key
    except (LookupError, ValueError, OSError, TypeError):
        return "UTC"


class RDataFile(TableFile):
    """The data frame in an .rds or .RData file."""

    def __init__(self, source: Source, options: Options) -> None:
        options.allow_only(("object",), "R data")
        super().__init__(source)
        parsed = parse_r_file(source)
        frame = _chosen_frame(parsed.objects, options.object, source)
        columns = _frame_columns(frame, parsed.encoding)
        self.names = [name for name, _ in columns]
        self._converters = [convert for _, convert in columns]
        self._row_names = row_labels(frame, parsed.encoding)

    def _chunks(self, positions: list[int]) -> Iterator[pd.DataFrame]:
        columns = [self._converters[position]() for position in positions]
        if any(len(column) != len(self._row_names) for column in columns):
            raise self._source.error("the columns of its data frame differ in length.")
        yield self._frame(positions, columns, self._row_names)


def _chosen_frame(objects: dict[str, "RObject"], wanted: str | None, source: Source) -> "RObject":
    frames = [name for name, item in objects.items() if "data.frame" in classes(item)]
    if not frames:
        held = [f"{name} ({(classes(item) or ['no class'])[0]})".strip() for name, item in objects.items()]
        raise source.error(f"it holds no data frame, only {listed(held) or 'an empty workspace'}.")
    if wanted is None:
        if len(frames) > 1:
            raise source.error(
                f'it holds the data frames {listed(frames)}. Choose one, as in object="{frames[0]}".'
            )
        return objects[frames[0]]
    if frames == [""]:
        raise source.error("an .rds file holds one object without a name. Leave out object=.")
    if wanted not in frames:
        hint = did_you_mean(wanted, frames) or f" It holds {listed(frames)}."
        raise source.error(f"it has no data frame '{wanted}'.{hint}")
    return objects[wanted]
