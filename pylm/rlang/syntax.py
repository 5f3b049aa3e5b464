"""The tree of an R expression."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

# Binding strength, as in R's ?Syntax.
BINARY_PRECEDENCE = {
    "~": 1,
    **dict.fromkeys(("|", "||"), 2),
    **dict.fromkeys(("&", "&&"), 3),
    **dict.fromkeys(("<", ">", "<=", ">=", "==", "!="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    "|>": 8,
    ":": 9,
    "^": 11,
}
UNARY_PRECEDENCE = {"~": 1, "!": 4, "+": 10, "-": 10}
COMPARISON, SPECIAL, ATOMIC = 5, 8, 12


def binary_precedence(operator: str) -> int | None:
    """How tightly an infix operator binds, or None for any other token."""
    return SPECIAL if operator.startswith("%") else BINARY_PRECEDENCE.get(operator)


@dataclass(frozen=True)
class Origin:
    """Where a node stands in the text that the user wrote, for carets in messages."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Expr:
    origin: Origin | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Name(Expr):
    name: str


@dataclass(frozen=True)
class Literal(Expr):
    """A constant of kind double, integer, logical, character or NULL. None as the value is NA."""

    value: float | str | None
    kind: str = "double"


@dataclass(frozen=True)
class Argument:
    """An argument of a call or a subscript. No value means an empty one, as in `m[, 1]`."""

    value: Expr | None
    name: str | None = None


@dataclass(frozen=True)
class Call(Expr):
    function: str
    arguments: tuple[Argument, ...]
    package: str | None = None
    # What the function drew from the fitting data, to be used instead of looking at the rows again.
    learned: Any = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Unary(Expr):
    operator: str
    operand: Expr


@dataclass(frozen=True)
class Chain(Expr):
    """Operands joined left to right by operators of one precedence.

    A sum of thousands of terms is one flat node, so that no walk of the tree recurses deeply.
    """

    operands: tuple[Expr, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Parenthesis(Expr):
    inner: Expr


@dataclass(frozen=True)
class Subscript(Expr):
    target: Expr
    arguments: tuple[Argument, ...]
    double: bool = False
    learned: Any = field(default=None, compare=False, repr=False)  # the fitted value of x[1] and its like


@dataclass(frozen=True)
class Member(Expr):
    target: Expr
    name: str


def precedence(expr: Expr) -> int:
    """How tightly the outermost operator of the expression binds."""
    if isinstance(expr, Chain):
        return binary_precedence(expr.operators[0]) or ATOMIC
    return UNARY_PRECEDENCE[expr.operator] if isinstance(expr, Unary) else ATOMIC


def joined(operands: list[Expr], operator: str) -> Expr:
    """The operands joined by one operator, with parentheses around those that bind less tightly."""
    if len(operands) == 1:
        return operands[0]
    strength = binary_precedence(operator) or ATOMIC
    wrapped = [Parenthesis(operand) if precedence(operand) < strength else operand for operand in operands]
    return Chain(tuple(wrapped), (operator,) * (len(operands) - 1))


def children(expr: Expr) -> list[Expr]:
    """The expressions directly inside this one."""
    match expr:
        case Chain():
            return list(expr.operands)
        case Call() | Subscript():
            inside = [argument.value for argument in expr.arguments if argument.value is not None]
            return [expr.target, *inside] if isinstance(expr, Subscript) else inside
        case Unary(operand=only) | Parenthesis(inner=only) | Member(target=only):
            return [only]
    return []


def with_children(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """A copy in which `change` is applied to each expression directly inside."""

    def changed(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
        return tuple(a if a.value is None else Argument(change(a.value), a.name) for a in arguments)

    match expr:
        case Chain():
            return replace(expr, operands=tuple(map(change, expr.operands)))
        case Call():
            return replace(expr, arguments=changed(expr.arguments))
        case Subscript():
            return replace(expr, target=change(expr.target), arguments=changed(expr.arguments))
        case Unary():
            return replace(expr, operand=change(expr.operand))
        case Parenthesis():
            return replace(expr, inner=change(expr.inner))
        case Member():
            return replace(expr, target=change(expr.target))
    return expr


def untyped(expr: Expr) -> Expr:
    """The expression with 2 for 2L and NA for NA_real_, as R writes the labels of terms."""
    if not isinstance(expr, Literal) or expr.kind == "NULL":
        return with_children(expr, untyped)
    if expr.value is None:
        return replace(expr, kind="logical")
    return replace(expr, kind="double") if expr.kind == "integer" else expr


def walk(expr: Expr) -> Iterator[Expr]:
    """The expression and all that it holds, in reading order."""
    pending = [expr]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def variable_names(*expressions: Expr) -> list[str]:
    """The distinct names that the expressions look up, like R's `all.vars`."""
    return list({node.name: None for expr in expressions for node in walk(expr) if isinstance(node, Name)})
