"""Parsed R objects as pylm's values and expression trees. Nothing is evaluated."""

import datetime

import numpy as np
import pandas as pd

from pylm.errors import PylmTypeError, PylmValueError
from pylm.rfiles.objects import NA_INTEGER, NULL, Kind, RObject
from pylm.rfiles.zones import zone_named
from pylm.rlang.contrasts import Contrasts
from pylm.rlang.deparse import Verbatim
from pylm.rlang.parse import MAX_NESTING
from pylm.rlang.syntax import (
    UNARY_PRECEDENCE,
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
    binary_precedence,
    precedence,
)
from pylm.rlang.values import SECONDS, Factor, Numeric, Vector, as_numeric, take_or_missing, text

_KINDS = {Kind.LOGICAL: "logical", Kind.INTEGER: "integer", Kind.DOUBLE: "double"}
VECTOR_KINDS = (*_KINDS, Kind.CHARACTER)
_ELIDED = Verbatim("...")


def written_out(item: RObject) -> RObject:
    """The object, unless it or an attribute is a compact vector that could not be written out."""
    for part in (item, *item.attributes.values()):
        if part.kind == Kind.COMPACT:
            raise PylmValueError(f"it {part.value}")
    return item


def numbers_of(item: RObject) -> np.ndarray:
    """The numbers of a vector, flat, with NaN for NA."""
    if written_out(item).kind not in _KINDS:
        raise PylmTypeError(f"it is {item.description}, not a vector of numbers, text or dates.")
    if "integer64" in item.classes:  # of the package bit64
        whole = item.value.astype(float).view(np.int64)
        return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    is_missing = np.isnan(item.value) if item.kind == Kind.DOUBLE else item.value == NA_INTEGER
    return np.where(is_missing, np.nan, item.value)


def dimnames(matrix: RObject) -> list[list[str]]:
    return [names.strings for names in matrix.attribute("dimnames").value or (NULL, NULL)]


def row_labels(frame: RObject) -> pd.Index:
    labels = written_out(frame).attribute("row.names")
    if labels.kind == Kind.CHARACTER:
        return pd.Index(labels.strings)
    if len(labels.value) == 2 and labels.value[0] == NA_INTEGER:  # R stores 1:n as c(NA, n) or c(NA, -n)
        return pd.RangeIndex(1, abs(int(labels.value[1])) + 1)
    return pd.Index(np.asarray(labels.value, np.int64)) if len(labels.value) else pd.RangeIndex(1, 1)


def to_contrasts(item: RObject, n_levels: int) -> str | Contrasts | None:
    """The name of a contrast function, or a matrix. A name that pylm lacks is refused when it is used."""
    if not item or item.strings:
        return item.strings[0] if item else None
    if item.kind == Kind.S4:
        raise PylmTypeError("its contrasts are a sparse matrix. In R, set them with as.matrix().")
    matrix = as_numeric(to_value(item))
    if len(matrix) != n_levels:
        raise PylmValueError("its contrasts do not have one row for each level. In R, set them again.")
    return Contrasts(n_levels, matrix.column_names, weights=matrix.values.reshape(n_levels, -1))


def _factor(item: RObject) -> Factor:
    levels, codes = tuple(item.attribute("levels").strings), numbers_of(item)
    if ((codes < 1) | (codes > len(levels))).any():
        raise PylmValueError("it is a malformed factor. In R, make it again with factor().")
    # Old files may repeat a level. R's factor() makes one of them.
    places = {level: place for place, level in enumerate(dict.fromkeys(levels))}
    joined = np.array([-1, *map(places.get, levels)], np.int32)[np.nan_to_num(codes).astype(np.int32)]
    contrasts = to_contrasts(item.attribute("contrasts"), len(places))
    return Factor(joined, tuple(places), "ordered" in item.classes, contrasts)


def _zone(item: RObject) -> datetime.tzinfo:
    return zone_named(next(iter(item.attribute("tzone").strings), ""))


def _from_clock_times(item: RObject) -> Numeric:
    """A POSIXlt, whose fields may run past their range, as after `x$mday <- x$mday + 40`."""
    names = ("year", "mon", "mday", "hour", "min", "sec", "isdst")
    fields = [numbers_of(item.member(name)) for name in names]
    length, zone = max(map(len, fields)), _zone(item)
    year, month, day, hour, minute, second, is_summer = (np.resize(field, length) for field in fields)
    months = np.nan_to_num((year - 70) * 12 + month).astype(np.int64).view("M8[M]")
    days = months.astype("M8[D]").astype(np.int64) + day - 1 + 0 * (year + month)
    clock = days * SECONDS["days"] + hour * SECONDS["hours"] + minute * SECONDS["mins"] + second
    seconds = np.where(np.isinf(second), second, clock)
    for row in np.flatnonzero(np.isfinite(clock)):
        shown = (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=clock[row])).replace(tzinfo=zone)
        # An hour that the clocks repeat is the later one in winter time.
        seconds[row] = shown.replace(fold=int(is_summer[row] == 0)).timestamp()
    return Numeric(seconds, "POSIXct", unit=zone)


def _without_declared_missing(item: RObject, value: Vector) -> Vector:
    """SPSS's missing codes and range, as the package haven keeps them, become NA."""
    codes, span = item.attribute("na_values"), item.attribute("na_range")
    if isinstance(value, Numeric):
        low, high = numbers_of(span) if span else (np.inf, -np.inf)
        is_declared = (value.values >= low) & (value.values <= high)
        is_declared |= np.isin(value.values, numbers_of(codes) if codes else [])
    else:
        is_declared = value.per_row([level in codes.strings for level in value.levels], False, bool)
    return take_or_missing(value, np.where(is_declared, -1, np.arange(len(value))))


def _numeric(item: RObject) -> Numeric:
    values, inherits, shape = numbers_of(item), item.classes, item.attribute("dim").value
    if len(shape) > 2:
        raise PylmTypeError("it is an array of more than two dimensions.")
    kind = "integer" if "integer64" in inherits else _KINDS[item.kind]
    if len(shape) == 2:
        return Numeric(values.reshape(shape, order="F"), kind, tuple(dimnames(item)[1]) or None)
    if "POSIXct" in inherits:
        return Numeric(values, "POSIXct", unit=_zone(item))
    if "difftime" in inherits:
        return Numeric(values, "difftime", unit=item.attribute("units").strings[0])
    return Numeric(values, "Date" if "Date" in inherits else kind)


def to_value(item: RObject) -> Vector:
    """A vector, factor or matrix. Messages speak of "it", for the caller to name."""
    inherits = written_out(item).classes
    if "POSIXlt" in inherits:
        return _from_clock_times(item)
    if "factor" in inherits:
        return _factor(item)
    value = text(item.value) if item.kind == Kind.CHARACTER else _numeric(item)
    return _without_declared_missing(item, value) if "haven_labelled_spss" in inherits else value


def _constant(item: RObject) -> Expr:
    """A vector that R has put in a call, such as the knots of a spline, as code that gives it."""
    if item.kind == Kind.CHARACTER:
        literals = [Literal(string, "character") for string in item.strings]
    else:
        kind = _KINDS[item.kind]
        literals = [Literal(None if np.isnan(n) else n, kind) for n in numbers_of(item).tolist()]
    return literals[0] if len(literals) == 1 else Call("c", tuple(map(Argument, literals)))


def _operator(item: RObject) -> tuple[str, list[RObject]] | None:
    """The operator and the operands, if this is the call of an infix operator."""
    if item.kind != Kind.CALL or item.value[0].kind != Kind.SYMBOL:
        return None
    sign, operands = item.value[0].value, item.value[1:]
    return (sign, operands) if len(operands) == 2 and binary_precedence(sign) else None


def _enclosed(operand: Expr, strength: int) -> Expr:
    """A tree that R built, as for `.`, may lack parentheses that it prints."""
    return Parenthesis(operand) if isinstance(operand, Chain) and precedence(operand) < strength else operand


def _chain(item: RObject, depth: int) -> Chain:
    """R nests a long sum to the left. It is walked in a loop, since it may be thousands deep."""
    signs: list[str] = []
    rights = []
    while (found := _operator(item)) and (
        not signs or (binary_precedence(found[0]) == binary_precedence(signs[0]) and found[0] != "^")
    ):
        signs.append(found[0])
        item, right = found[1]
        rights.append(right)
    first, *others = (to_expr(operand, depth) for operand in (item, *reversed(rights)))
    strength, is_power = binary_precedence(signs[0]) or 0, signs[0] == "^"
    operands = [
        _enclosed(first, strength + is_power),
        *(_enclosed(o, strength + (not is_power)) for o in others),
    ]
    return Chain(tuple(operands), tuple(reversed(signs)))


def _call(item: RObject, depth: int) -> Expr:
    head = to_expr(item.value[0], depth)
    arguments = tuple(
        Argument(None if value.kind == Kind.EMPTY_ARGUMENT else to_expr(value, depth), name)
        for name, value in zip(item.tags[1:], item.value[1:], strict=True)
    )
    match head, [argument.value for argument in arguments]:
        case Name("("), [Expr() as inner]:
            return Parenthesis(inner)
        case Name(sign), [Expr() as operand] if sign in UNARY_PRECEDENCE:
            return Unary(sign, _enclosed(operand, UNARY_PRECEDENCE[sign]))
        case Name("$"), [Expr() as target, Name(name) | Literal(str(name))]:
            return Member(target, name)
        case Name("[" | "[[" as opener), [Expr() as target, *_]:
            return Subscript(target, arguments[1:], opener == "[[")
        case Name("::" | ":::" as sign), [Name(package), Name(name)]:
            return Verbatim(f"{package}{sign}{name}")
        case Verbatim(qualified), _ if "::" in qualified:
            package, _, name = qualified.replace(":::", "::").partition("::")
            return Call(name, arguments, package)
    return Call(head.name if isinstance(head, Name) else _ELIDED.name, arguments)


def to_expr(item: RObject, depth: int = 0) -> Expr:
    """The tree of R code. What has no place in a formula, such as a function or a frame, becomes `...`."""
    depth += 1
    if depth > 2 * MAX_NESTING:
        raise PylmValueError(f"an expression is nested more than {2 * MAX_NESTING} levels deep.")
    match item.kind:
        case Kind.SYMBOL:
            return Name(item.value)
        case Kind.NULL:
            return Literal(None, "NULL")
        case Kind.LOGICAL | Kind.INTEGER | Kind.DOUBLE | Kind.CHARACTER:
            return _constant(item)
        case Kind.CALL:
            return (_chain if _operator(item) else _call)(item, depth)
        case Kind.LIST if not item.classes:
            names = item.names or [None] * len(item.value)
            values = (to_expr(member, depth) for member in item.value)
            return Call("list", tuple(Argument(v, n or None) for v, n in zip(values, names, strict=True)))
    return _ELIDED
