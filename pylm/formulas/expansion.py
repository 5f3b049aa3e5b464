"""Expand the right-hand side of a formula into terms, with patsy.

patsy reads Python, not R. So each variable becomes a placeholder, and what patsy lacks or reads
differently is rewritten: `%in%`, `^`, unary minus, and 0 or 1, which R applies to the whole model
wherever they stand. patsy only parses here. It evaluates nothing.
"""

import math
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import patsy

from pylm.rlang.parse import MAX_NESTING, error_at
from pylm.rlang.syntax import Chain, Expr, Literal, Parenthesis, Unary

MAX_TERMS = 12_000
_MOST_PRODUCTS = 10 * MAX_TERMS  # before duplicates are removed
_MOST_WORK = 6_000_000  # a few seconds, in units of one term that patsy copies
_WORK_TO_READ, _WORK_TO_MULTIPLY = 100, 10
_DEEPEST_TEXT = 40  # patsy recurses over what it is given
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}

Term = tuple[int, ...]


class _Piece(NamedTuple):
    """patsy text, with bounds on its number of terms and on the work of expanding it."""

    text: str
    most_terms: int = 1
    depth: int = 0
    work: int = _WORK_TO_READ


_NOTHING = _Piece("(v0 - v0)", 0, 1)


def is_formula_operation(expr: Expr) -> bool:
    """Whether the node combines terms, rather than being a variable."""
    if isinstance(expr, Chain):
        return _OPERATORS.issuperset(expr.operators)
    return isinstance(expr, Parenthesis) or (isinstance(expr, Unary) and expr.operator in "+-")


def _terms_of(piece: _Piece) -> list[Term]:
    terms = patsy.ModelDesc.from_formula(f"0 + {piece.text}").rhs_termlist
    return [tuple(sorted(int(factor.code[1:]) for factor in term.factors)) for term in terms]


def _balanced(pieces: list[_Piece], operator: str) -> _Piece:
    """Many pieces joined by an associative operator, in a shallow tree."""
    if len(pieces) < 2:
        return pieces[0] if pieces else _NOTHING
    middle = len(pieces) // 2
    return _join(_balanced(pieces[:middle], operator), operator, _balanced(pieces[middle:], operator))


def _join(left: _Piece, operator: str, right: _Piece) -> _Piece:
    n, m = left.most_terms, right.most_terms
    most_terms = {"+": n + m, "-": n, "/": n + m, ":": n * m, "*": n + m + n * m}[operator]
    work = left.work + right.work + (n + m if operator in "+-" else _WORK_TO_MULTIPLY * most_terms)
    return _Piece(
        f"({left.text} {operator} {right.text})", most_terms, max(left.depth, right.depth) + 1, work
    )


def _piece_of(terms: list[Term]) -> _Piece:
    return _balanced([_balanced([_Piece(f"v{number}") for number in term], ":") for term in terms], "+")


class _Rewriter:
    def __init__(self, number_of: Callable[[Expr], int]) -> None:
        self.number_of = number_of
        self.intercept = True
        self.work = 0

    def rewrite(self, expr: Expr, added: bool) -> _Piece:
        if isinstance(expr, Literal):
            if expr.kind != "NULL":
                if expr.value not in (0, 1):
                    hint = (
                        "Put names in backticks, not quotes."
                        if expr.kind == "character"
                        else "Use I() for arithmetic."
                    )
                    raise error_at(expr, f"The only constants allowed as terms are 0 and 1. {hint}")
                self.intercept = (expr.value == 1) == added
            return _NOTHING
        if is_formula_operation(expr):
            match expr:
                case Parenthesis():
                    return self.rewrite(expr.inner, added)
                case Unary():
                    inner = self.rewrite(expr.operand, added == (expr.operator == "+"))
                    return inner if expr.operator == "+" else _NOTHING
                case Chain(operators=("^",)):
                    return self.power(expr, added)
                case Chain():
                    return self.chain(expr, added)
        return _Piece(f"v{self.number_of(expr)}")

    def chain(self, chain: Chain, added: bool) -> _Piece:
        if chain.operators.count("/") + chain.operators.count("%in%") > MAX_NESTING:
            raise error_at(chain, f"The terms are nested more than {MAX_NESTING} levels deep. Simplify them.")
        result = self.rewrite(chain.operands[0], added)
        for operator, run in groupby(
            zip(chain.operators, chain.operands[1:], strict=True), lambda step: step[0]
        ):
            pieces = [self.rewrite(operand, added != (operator == "-")) for _, operand in run]
            if operator in ("+", "-", ":"):
                pieces = [_balanced(pieces, ":" if operator == ":" else "+")]
            for piece in pieces:
                if operator == "%in%":
                    outer = tuple({number for term in self.terms(piece, chain) for number in term})
                    result = _join(result, ":", _piece_of([outer])) if outer else result
                else:
                    result = _join(result, operator, piece)
                self.check_size(result.most_terms, _MOST_PRODUCTS, chain)
                if result.depth > _DEEPEST_TEXT:
                    result = _piece_of(self.terms(result, chain))
        return result

    def power(self, chain: Chain, added: bool) -> _Piece:
        base, exponent = chain.operands
        order = exponent.value if isinstance(exponent, Literal) else None
        if not isinstance(order, float) or not 2 <= order < math.inf:
            raise error_at(
                chain, "After ^ a formula takes a whole number from 2 up. For a power, use I(x^0.5)."
            )
        terms = self.terms(self.rewrite(base, added), chain)
        n_single, highest = sum(len(term) == 1 for term in terms), min(int(order), len(terms))
        self.check_size(sum(math.comb(n_single, k + 1) for k in range(min(highest, 20))), MAX_TERMS, chain)
        result = factor = _piece_of(terms)
        for _ in range(highest - 1):
            result = _piece_of(self.terms(_join(factor, ":", result), chain))
        return result

    def terms(self, piece: _Piece, expr: Expr) -> list[Term]:
        self.check_size(piece.most_terms, _MOST_PRODUCTS, expr)
        self.work += piece.work
        if self.work > _MOST_WORK:
            raise error_at(expr, "The formula takes too many steps to expand. Write it more simply.")
        terms = _terms_of(piece)
        self.check_size(len(terms), MAX_TERMS, expr)
        return terms

    @staticmethod
    def check_size(size: int, limit: int, expr: Expr) -> None:
        if size > limit:
            raise error_at(
                expr,
                f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. "
                "Cross fewer variables, or limit the order as in (a + b + c)^2.",
            )


def expand(side: Expr, number_of: Callable[[Expr], int]) -> tuple[list[Term], bool]:
    """The terms in R's order, as tuples of variable numbers, and whether there is an intercept."""
    rewriter = _Rewriter(number_of)
    terms = rewriter.terms(rewriter.rewrite(side, True), side)
    return sorted(terms, key=len), rewriter.intercept
