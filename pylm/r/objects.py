"""Parsed R objects as pylm's values and expression trees. Nothing is evaluated."""

from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np

from pylm.errors import PylmTypeError, PylmValueError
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
from pylm.rlang.values import Factor, Numeric, Vector, text
from pylm.sources.files.rfiles import (
    attributes,
    classes,
    dimnames,
    known_zone,
    pairs,
    resolved,
    strings,
    symbol_name,
)

if TYPE_CHECKING:
    from rdata.parser import RObject

_KINDS = {"LGL": "logical", "INT": "integer", "REAL": "double"}
_ELIDED = Verbatim("...")


def kind_of(item: "RObject") -> str:
    return str(item.info.type.name)


def numbers_of(item: "RObject") -> np.ndarray:
    """The numbers of a vector, flat, with NaN for NA."""
    values = np.ma.getdata(item.value)
    # R's NA is a signalling NaN, on which NumPy's arithmetic would warn.
    return np.where(np.ma.getmaskarray(item.value) | np.isnan(values), np.nan, values)


def to_value(item: "RObject", encoding: str) -> Vector:
    """A vector, factor or matrix."""
    about, inherits = attributes(item), classes(item)
    if kind_of(item) == "STR":
        return text(strings(item, encoding))
    if kind_of(item) not in _KINDS or "integer64" in inherits:
        raise PylmTypeError(f"a variable of the type {(inherits or [kind_of(item)])[0]} is not supported.")
    values = numbers_of(item)
    if "factor" in inherits:
        levels = tuple(strings(about.get("levels"), encoding))
        if ((values < 1) | (values > len(levels))).any():
            raise PylmValueError("a factor is malformed.")
        return Factor(np.nan_to_num(values).astype(np.int32) - 1, levels, "ordered" in inherits)
    if "dim" in about and len(about["dim"].value) == 2:
        matrix, names = values.reshape(about["dim"].value, order="F"), dimnames(item, encoding)[1]
        return Numeric(matrix, _KINDS[kind_of(item)], tuple(names) or None)
    if "POSIXct" in inherits:
        return Numeric(values, "POSIXct", unit=ZoneInfo(known_zone(strings(about.get("tzone")))))
    if "difftime" in inherits:
        return Numeric(values, "difftime", unit=strings(about["units"])[0])
    return Numeric(values, "Date" if "Date" in inherits else _KINDS[kind_of(item)])


def _constant(item: "RObject", encoding: str) -> Expr:
    """A vector that R has put in a call, such as the knots of a spline, as code that gives it."""
    if kind_of(item) == "STR":
        literals = [Literal(string, "character") for string in strings(item, encoding)]
    else:
        kind = _KINDS[kind_of(item)]
        literals = [Literal(None if np.isnan(n) else n, kind) for n in numbers_of(item).tolist()]
    return literals[0] if len(literals) == 1 else Call("c", tuple(map(Argument, literals)))


def _operator(item: "RObject", encoding: str) -> tuple[str, list["RObject"]] | None:
    """The operator and the operands, if this is the call of an infix operator."""
    if kind_of(item) != "LANG" or kind_of(head := resolved(item.value[0])) != "SYM":
        return None
    sign, operands = symbol_name(head, encoding), [operand for _, operand in pairs(item.value[1], encoding)]
    return (sign, operands) if len(operands) == 2 and binary_precedence(sign) else None


def _enclosed(operand: Expr, strength: int) -> Expr:
    """A tree that R built, as for `.`, may lack parentheses that it prints."""
    return Parenthesis(operand) if isinstance(operand, Chain) and precedence(operand) < strength else operand


def _chain(item: "RObject", encoding: str, depth: int) -> Chain:
    """R nests a long sum to the left. It is walked in a loop, since it may be thousands deep."""
    signs: list[str] = []
    rights = []
    while (found := _operator(item, encoding)) and (
        not signs or (binary_precedence(found[0]) == binary_precedence(signs[0]) and found[0] != "^")
    ):
        signs.append(found[0])
        item, right = found[1]
        rights.append(right)
    first, *others = (to_expr(operand, encoding, depth) for operand in (item, *reversed(rights)))
    strength, is_power = binary_precedence(signs[0]) or 0, signs[0] == "^"
    operands = [
        _enclosed(first, strength + is_power),
        *(_enclosed(o, strength + (not is_power)) for o in others),
    ]
    return Chain(tuple(operands), tuple(reversed(signs)))


def _call(item: "RObject", encoding: str, depth: int) -> Expr:
    head = to_expr(item.value[0], encoding, depth)
    arguments = tuple(
        Argument(None if kind_of(value) == "MISSINGARG" else to_expr(value, encoding, depth), name)
        for name, value in pairs(item.value[1], encoding)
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


def to_expr(item: "RObject", encoding: str, depth: int = 0) -> Expr:
    """The tree of R code. What has no place in a formula, such as a function or a frame, becomes `...`."""
    item, depth = resolved(item), depth + 1
    if depth > 2 * MAX_NESTING:
        raise PylmValueError(f"an expression is nested more than {2 * MAX_NESTING} levels deep.")
    match kind_of(item):
        case "SYM":
            return Name(symbol_name(item, encoding))
        case "NILVALUE":
            return Literal(None, "NULL")
        case "LGL" | "INT" | "REAL" | "STR":
            return _constant(item, encoding)
        case "LANG":
            return (_chain if _operator(item, encoding) else _call)(item, encoding, depth)
        case "VEC" if not classes(item):
            names = strings(attributes(item).get("names"), encoding) or [None] * len(item.value)
            values = (to_expr(member, encoding, depth) for member in item.value)
            return Call("list", tuple(Argument(v, n or None) for v, n in zip(values, names, strict=True)))
    return _ELIDED
