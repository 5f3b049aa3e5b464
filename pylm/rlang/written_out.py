"""What an expression learned from the fitted rows, written into it as code: R's `predvars`.

The code runs alike in R and in pylm. R itself does this for `scale`, `poly` and the splines, and only
where they are a whole variable.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pylm.rlang.evaluate import matched_arguments, row_arguments
from pylm.rlang.functions import bases, codings, factors, intervals
from pylm.rlang.registry import FUNCTIONS
from pylm.rlang.subscripts import member
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Member, Name, variable_names, with_children
from pylm.rlang.values import SECONDS, Factor, Numeric, Record, Text, Value, Vector, numbers, text


def call(function: str, *positional: Expr, **named: Any) -> Call:
    """R code for a call. Named arguments may be plain Python values, and `_` in a name stands for `.`."""
    settings = (Argument(code_for(value), name.replace("_", ".")) for name, value in named.items())
    package, _, name = function.rpartition("::")
    return Call(name, (*map(Argument, positional), *settings), package or None)


def _joined(items: Sequence[Any], kind: str) -> Expr:
    literals: list[Expr] = [Literal(None if item != item else item, kind) for item in items]
    return literals[0] if len(literals) == 1 else call("c", *literals)


def code_for(value: Any) -> Expr:
    """R code that gives a value of R's, a number, a truth value, an array or a tuple of labels."""
    match value:
        case Expr():
            return value
        case None:
            return Literal(None, "NULL")
        case bool() | np.bool_():
            return Literal(float(value), "logical")
        case tuple():
            return code_for(text(value))
        case Text():
            return _joined(value.strings().tolist(), "character")
        case Factor():
            return with_levels(code_for(tuple(value.strings())), value)
        case Record():
            members = (Argument(code_for(value.member(at)), name) for at, name in enumerate(value.names))
            return Call("list", tuple(members))
        case Numeric(kind="logical" | "integer" | "double"):
            is_small = value.kind != "integer" or not (np.abs(value.values) >= 2**31).any()
            flat = _joined(value.values.ravel(order="F").tolist(), value.kind if is_small else "double")
            return flat if value.stored.ndim == 1 else call("matrix", flat, nrow=len(value))
        case Numeric(kind="Date"):
            return call("as.Date", code_for(value.values))
        case Numeric(kind="POSIXct"):
            return call("as.POSIXct", code_for(value.values), tz=(getattr(value.unit, "key", "UTC"),))
        case Numeric():
            start, unit = call("as.POSIXct", Literal(0.0)), value.unit or "secs"
            return call(
                "difftime", call("as.POSIXct", code_for(value.values * SECONDS[unit])), start, units=(unit,)
            )
    return code_for(numbers(value))


def with_levels(x: Expr, model: Factor) -> Expr:
    """Code that gives `x` as a factor like `model`."""
    return _factor(model.levels, None, model.levels, model.ordered, x)


def _scale(centres: np.ndarray, spreads: np.ndarray, x: Expr) -> Expr:
    return call("scale", x, center=centres, scale=spreads)


def _poly(degree: int, powers: list[partial[Any]], *arguments: Expr) -> Expr:
    variables = [argument for argument in arguments if variable_names(argument)]  # any other is the degree
    x = variables[0] if len(variables) == 1 else call("cbind", *variables)
    if powers[0].func is bases._raw_powers:
        return call("poly", x, degree=degree, raw=True)
    states = (power.args for power in powers)
    coefs = [call("list", alpha=alpha + origin, norm2=norm2) for origin, (alpha, norm2) in states]
    return call("poly", x, degree=degree, coefs=coefs[0] if len(coefs) == 1 else call("list", *coefs))


def _bs(knots: np.ndarray, degree: int, boundary: np.ndarray, intercept: bool, x: Expr) -> Expr:
    inner = knots[degree + 1 : -degree - 1]
    return call("splines::bs", x, degree=degree, knots=inner, Boundary_knots=boundary, intercept=intercept)


def _ns(knots: np.ndarray, boundary: np.ndarray, intercept: bool, x: Expr) -> Expr:
    return call("splines::ns", x, knots=knots[4:-4], Boundary_knots=boundary, intercept=intercept)


def _cut(breaks: np.ndarray, right: bool, lowest: bool, labels: Any, ordered: bool, x: Expr) -> Expr:
    settings = {"include_lowest": lowest, "right": right, "ordered_result": ordered}
    return call("cut", x, breaks=breaks, labels=labels or False, **settings)


def _factor(levels: tuple[Any, ...], _known: Any, labels: tuple[Any, ...], ordered: bool, x: Expr) -> Expr:
    renamed = {} if labels == levels else {"labels": labels}
    return call("factor", x, levels=levels, **renamed, exclude=None, ordered=ordered)


def _interaction(levels: list[tuple[Any, ...]], separator: str, lexical: bool, *variables: Expr) -> Expr:
    each = (_factor(own, None, own, False, x) for own, x in zip(levels, variables, strict=True))
    return call("interaction", *each, sep=(separator,), lex_order=lexical)


_WRITERS: dict[Any, Callable[..., Expr]] = {
    bases._scaled: _scale,
    bases._polynomial: _poly,
    bases._bs: _bs,
    bases._ns: _ns,
    intervals._cut: _cut,
    factors._to_factor: _factor,
    factors._interact: _interaction,
    factors._unchanged: lambda x: call("as.factor", x),
    factors._then: lambda first, second, *x: _applied(second, [_applied(first, x)]),
    # The fit holds the contrasts.
    codings._with_contrasts: lambda to_factor, _contrasts, x: _applied(to_factor, [x]),
}


def _applied(transform: Any, variables: Sequence[Expr]) -> Expr:
    function, state = (transform.func, transform.args) if isinstance(transform, partial) else (transform, ())
    return _WRITERS[function](*state, *variables)


def written_out(expr: Expr, constants: Mapping[str, Value | Expr], is_whole: bool = True) -> Expr:
    """The expression with its learned state and its `constants` in it, so that it needs only new rows."""
    learned = getattr(expr, "learned", None)
    if isinstance(learned, Vector):
        return code_for(learned)
    if isinstance(expr, Name):
        return code_for(constants[expr.name]) if expr.name in constants else expr
    match expr:
        case Member(Name(owner), name) if isinstance(record := constants.get(owner), Record):
            return code_for(member(record, name))
    expr = with_children(expr, partial(written_out, constants=constants, is_whole=False))
    if learned is None or not isinstance(expr, Call):
        return expr
    is_factor = getattr(learned, "func", None) is factors._to_factor
    if is_whole and is_factor and learned.args[0] == learned.args[2]:
        return replace(expr, learned=None)  # the fit knows these levels, and can then refuse new ones
    function = FUNCTIONS[expr.function]
    return _applied(learned, row_arguments(function, matched_arguments(expr, function)))
