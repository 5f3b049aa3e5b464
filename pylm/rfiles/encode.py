"""Values and expressions in R's serialization format ("R Internals", section 1.8).

All that pylm sends to R goes this way, so no name or level ever passes through R's parser.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError
from pylm.printing.names import unique_names
from pylm.printing.objects import row_names
from pylm.rfiles.objects import (
    ASCII,
    HAS_ATTRIBUTES,
    HAS_TAG,
    IS_OBJECT,
    NA_DOUBLE_BITS,
    NA_INTEGER,
    UTF8,
    Kind,
)
from pylm.rfiles.zones import zone_name
from pylm.rlang.contrasts import Contrasts
from pylm.rlang.syntax import (
    Argument,
    Call,
    Chain,
    Expr,
    Literal,
    Member,
    Name,
    Parenthesis,
    Subscript,
    Unary,
)
from pylm.rlang.values import Numeric, Text, Vector

LARGEST_INTEGER = 2**31 - 1
Attributes = Mapping[str, bytes | None]


def _words(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}i", *numbers)


NULL, _EMPTY_ARGUMENT, _PAIR = _words(Kind.NULL), _words(Kind.EMPTY_ARGUMENT), _words(Kind.PAIRLIST)
GLOBAL_ENVIRONMENT = _words(Kind.GLOBAL_ENVIRONMENT)


def serialized(item: bytes) -> bytes:
    """What `unserialize` and `readRDS` read: format 2, which any R since 2.3 knows."""
    return b"X\n" + _words(2, 0x040000, 0x020300) + item


def _chars(string: str | None) -> bytes:
    if string is None:
        return _words(Kind.STRING, -1)
    content = string.encode(errors="ignore")
    if b"\0" in content or not (string.isascii() or content.decode() == string):
        raise PylmValueError(f"R cannot hold the text {string[:40]!r}. Remove its null or invalid character.")
    return _words(Kind.STRING | (ASCII if string.isascii() else UTF8), len(content)) + content


def _symbol(name: str) -> bytes:
    if not name:
        raise PylmValueError("R cannot use a variable whose name is empty. Give the column a name.")
    return _words(Kind.SYMBOL) + _chars(name)


def _pairs(items: Iterable[tuple[str | None, bytes]]) -> bytes:
    cells = ((_words(Kind.PAIRLIST | HAS_TAG) + _symbol(tag) if tag else _PAIR) + item for tag, item in items)
    return b"".join(cells) + NULL


def _flags_and_pairs(kind: int, attributes: Attributes | None) -> tuple[bytes, bytes]:
    present = {name: item for name, item in (attributes or {}).items() if item is not None}
    flags = kind | HAS_ATTRIBUTES * bool(present) | IS_OBJECT * ("class" in present)
    return _words(flags), _pairs(present.items()) if present else b""


def _vector(kind: int, length: int, content: bytes, attributes: Attributes | None) -> bytes:
    flags, pairs = _flags_and_pairs(kind, attributes)
    return b"".join([flags, _words(length), content, pairs])


def strings(items: Sequence[str | None], attributes: Attributes | None = None) -> bytes:
    return _vector(Kind.CHARACTER, len(items), b"".join(map(_chars, items)), attributes)


def doubles(values: Any, attributes: Attributes | None = None, missing: bool = True) -> bytes:
    """NaN becomes NA, unless `missing` is off."""
    flat = np.ravel(values, order="F").astype(">f8")
    if missing:
        flat.view(">u8")[np.isnan(flat)] = NA_DOUBLE_BITS
    return _vector(Kind.DOUBLE, flat.size, flat.tobytes(), attributes)


def integers(values: Any, attributes: Attributes | None = None, logical: bool = False) -> bytes:
    flat = np.nan_to_num(np.ravel(values, order="F").astype(float), nan=NA_INTEGER)
    return _vector(
        Kind.LOGICAL if logical else Kind.INTEGER, flat.size, flat.astype(">i4").tobytes(), attributes
    )


def sequence(items: Sequence[bytes], attributes: Attributes | None = None) -> bytes:
    """A list."""
    return _vector(Kind.LIST, len(items), b"".join(items), attributes)


def named(items: Attributes, attributes: Attributes | None = None) -> bytes:
    """A list with names, less the items that are None."""
    present = {name: item for name, item in items.items() if item is not None}
    return sequence(list(present.values()), {"names": strings(list(present)), **(attributes or {})})


def fits_integer(values: np.ndarray) -> bool:
    return not (np.abs(values.astype(float)) > LARGEST_INTEGER).any()


def distinct_names(labels: pd.Index) -> list[str]:
    """The labels as text. Repeats gain .1, .2 and so on, since R's row names must differ."""
    return unique_names(row_names(labels))


def are_row_numbers(labels: pd.Index) -> bool:
    """Whether R can hold the labels as integer row names."""
    is_whole = labels.dtype.kind in "iu" and not labels.hasnans
    return is_whole and labels.is_unique and fits_integer(labels.to_numpy())


def are_row_names(labels: pd.Index) -> bool:
    """Whether R's row names can hold all that there is to the labels."""
    is_text = labels.inferred_type == "string" and labels.is_unique and not labels.hasnans
    return labels.name is None and (is_text or are_row_numbers(labels))


def frame(
    columns: Sequence[tuple[str, bytes]], labels: pd.Index | int, attributes: Attributes | None = None
) -> bytes:
    """A data frame. A count in place of labels gives R's automatic row names, as do the labels 1 to n."""
    if not isinstance(labels, int) and labels.equals(pd.RangeIndex(1, len(labels) + 1)):
        labels = len(labels)
    if isinstance(labels, int):
        rows = integers([np.nan, -labels] if labels else [])
    else:
        rows = integers(labels) if are_row_numbers(labels) else strings(distinct_names(labels))
    own = {"names": strings([name for name, _ in columns]), "class": strings(["data.frame"])}
    return sequence([column for _, column in columns], {**own, "row.names": rows, **(attributes or {})})


def _numeric(value: Numeric, names: bytes | None) -> bytes:
    about: dict[str, bytes | None] = {"names": names}
    if value.stored.ndim == 2:
        both = [names or NULL, strings(value.column_names) if value.column_names else NULL]
        about = {
            "dim": integers(value.stored.shape),
            "dimnames": sequence(both) if set(both) != {NULL} else None,
        }
    if value.kind == "logical" or (value.kind == "integer" and fits_integer(value.stored)):
        return integers(value.stored, about, value.kind == "logical")
    if value.kind == "Date":
        about["class"] = strings(["Date"])
    elif value.kind == "POSIXct":
        about |= {"class": strings(["POSIXct", "POSIXt"]), "tzone": strings([zone_name(value.unit)])}
    elif value.kind in ("difftime", "timedelta"):
        about |= {"class": strings(["difftime"]), "units": strings([value.unit or "secs"])}
    return doubles(value.stored, about)


def vector(value: Vector, names: bytes | None = None) -> bytes:
    """A vector or matrix, with `names` for its rows."""
    if isinstance(value, Numeric):
        return _numeric(value, names)
    if isinstance(value, Text):
        cells = value.per_row(list(map(_chars, value.levels)), _chars(None), object)
        return _vector(Kind.CHARACTER, len(value), b"".join(cells), {"names": names})
    about = {
        "names": names,
        "levels": strings(value.levels),
        "class": strings(["ordered", "factor"] if value.ordered else ["factor"]),
        "contrasts": value.contrasts and contrasts(value.contrasts, value.levels),
    }
    return integers(np.where(value.codes < 0, np.nan, value.codes + 1.0), about)


def contrasts(own: str | Contrasts, levels: Sequence[str | None]) -> bytes:
    if isinstance(own, str):
        return strings([own])
    return _numeric(Numeric(own.matrix, column_names=own.column_names), strings(levels))


def _literal(literal: Literal) -> bytes:
    if literal.kind == "NULL":
        return NULL
    if literal.kind == "character":
        return strings([None if literal.value is None else str(literal.value)])
    number = [np.nan if literal.value is None else literal.value]
    if literal.kind == "double":
        return doubles(number, missing=literal.value is None)
    return integers(number, logical=literal.kind == "logical")


def _call(function: bytes, arguments: Iterable[Argument]) -> bytes:
    items = ((a.name, _EMPTY_ARGUMENT if a.value is None else language(a.value)) for a in arguments)
    return _words(Kind.CALL) + function + _pairs(items)


def _operation(operator: str, *operands: Expr) -> bytes:
    return _call(_symbol(operator), map(Argument, operands))


def language(expr: Expr) -> bytes:
    """The expression, unevaluated."""
    match expr:
        case Name():
            return _symbol(expr.name)
        case Literal():
            return _literal(expr)
        case Unary():
            return _operation(expr.operator, expr.operand)
        case Parenthesis():
            return _operation("(", expr.inner)
        case Member():
            return _operation("$", expr.target, Name(expr.name))
        case Subscript():
            return _call(_symbol("[[" if expr.double else "["), (Argument(expr.target), *expr.arguments))
        case Call(package=None):
            return _call(_symbol(expr.function), expr.arguments)
        case Call():
            return _call(_operation("::", Name(str(expr.package)), Name(expr.function)), expr.arguments)
    assert isinstance(expr, Chain)
    # R nests a chain to the left, so the last operator opens first.
    openings = (_words(Kind.CALL) + _symbol(operator) + _PAIR for operator in reversed(expr.operators))
    closings = (_pairs([(None, language(operand))]) for operand in expr.operands[1:])
    return b"".join([*openings, language(expr.operands[0]), *closings])


def call_with_attributes(expr: Expr, attributes: Attributes) -> bytes:
    """A formula or its like. A call has its attributes first."""
    return b"".join(_flags_and_pairs(Kind.CALL, attributes)) + language(expr)[4:]


def forwarding_function(target: Expr) -> bytes:
    """`function(...) target(...)`"""
    formals, body = _pairs([("...", _EMPTY_ARGUMENT)]), _call(language(target), [Argument(Name("..."))])
    return _words(Kind.FUNCTION | HAS_TAG, Kind.BASE_ENVIRONMENT) + formals + body
