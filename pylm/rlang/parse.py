"""Read R expression text into a tree."""

import re
from functools import lru_cache
from typing import NamedTuple

from pylm.errors import FormulaError, with_caret
from pylm.rlang.syntax import (
    ATOMIC,
    COMPARISON,
    UNARY_PRECEDENCE,
    Argument,
    Call,
    Chain,
    Expr,
    Literal,
    Member,
    Name,
    Origin,
    Parenthesis,
    Subscript,
    Unary,
    binary_precedence,
)

MAX_TEXT_LENGTH = 1_000_000
MAX_NESTING = 100

CONSTANTS = {
    "TRUE": Literal(1.0, "logical"),
    "FALSE": Literal(0.0, "logical"),
    "NA": Literal(None, "logical"),
    "NA_integer_": Literal(None, "integer"),
    "NA_real_": Literal(None, "double"),
    "NA_character_": Literal(None, "character"),
    "Inf": Literal(float("inf")),
    "NaN": Literal(float("nan")),
    "NULL": Literal(None, "NULL"),
}
KEYWORDS = {"if", "else", "for", "in", "while", "repeat", "function", "next", "break"}

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
      | (?P<number>(?:0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)L?)
      | (?P<raw>[rR](?P<quote>["'])(?P<dashes>-*)(?:\(.*?\)|\[.*?\]|\{.*?\})(?P=dashes)(?P=quote))
      | (?P<name>(?:[^\W\d_]|\.)(?:[\w.]|[\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e])*+)
      | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<quoted>`(?:[^`\\]|\\.)+`)
      | (?P<sign>%[^%\n]*%|<-|:::?|\*\*|\|>|[<>=!]=|&&|\|\||\[\[|[-+*/^~:<>!&|$(),=\[\]])
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x(H{1,2})|[uU]\{(H{1,8})\}|u(H{1,4})|U(H{1,8})|(.))".replace("H", "[0-9a-fA-F]"),
    re.DOTALL,
)
_SIGN_ESCAPES = dict(zip("ntrabfv\\\"'` \n", "\n\t\r\a\b\f\v\\\"'` \n", strict=True))
_SURROGATE = re.compile("[\ud800-\udfff]")
_HINTS = {
    "=": " To compare, write ==. A formula joins its sides with ~.",
    "<-": " To compare with a negative number, leave a space: x < -1.",
    "/": " R writes integer division as %/%.",
    "%": " R writes the remainder as %%.",
    "_": " Put a name that starts with an underscore in backticks.",
    "and": " R writes 'and' as &.",
    "or": " R writes 'or' as |.",
    "in": " R writes 'in' as %in%.",
    **dict.fromkeys("\"'`", " The quote is never closed."),
    **dict.fromkeys("“”‘’", " Use straight quotes."),
}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _character(escape: re.Match[str]) -> str | None:
    """What an escape stands for, or None if R has no such escape."""
    octal, *hexadecimal, sign = escape.groups()
    if sign is not None:
        return _SIGN_ESCAPES.get(sign)
    code = int(octal, 8) if octal else int(next(filter(None, hexadecimal)), 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else None


def _number(text: str) -> tuple[float, str]:
    digits = text.removesuffix("L")
    value = float(int(digits[:200], 16)) if digits[:2].lower() == "0x" else float(digits)
    return value, "integer" if text.endswith("L") and value.is_integer() and value < 2**31 else "double"


class _Parser:
    """Precedence climbing over the tokens of one text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0
        self.token = _Token("start", "", 0, 0)
        self.advance()

    def token_after(self, position: int) -> _Token:
        while position < len(self.text):
            match = _TOKEN.match(self.text, position)
            if match is None:
                return _Token("unknown", self.text[position], position, position + 1)
            if match.lastgroup != "space":
                spelling = "^" if match.group() == "**" else match.group()
                return _Token(match.lastgroup or "", spelling, position, match.end())
            position = match.end()
        return _Token("end", "", position, position + 1)

    def advance(self) -> _Token:
        passed, self.token = self.token, self.token_after(self.token.end)
        self.passed_end = passed.end
        return passed

    def at(self, *signs: str) -> bool:
        return self.token.kind == "sign" and self.token.text in signs

    def since(self, start: int) -> Origin:
        return Origin(self.text, start, self.passed_end)

    def error(self, message: str) -> FormulaError:
        return FormulaError(with_caret(message, self.text, self.token.start, self.token.end))

    def unexpected(self, wanted: str) -> FormulaError:
        if self.token.kind == "end":
            return self.error(f"Syntax error: the text ends where {wanted} should follow.")
        hint = _HINTS.get(self.token.text, "")
        if not hint and self.token.kind == "name" and self.token.text not in KEYWORDS:
            hint = " Put a name that holds spaces or starts with a digit in backticks: `my name`."
        return self.error(f"Syntax error: unexpected '{self.token.text[:40]}' in place of {wanted}.{hint}")

    def expect(self, sign: str) -> None:
        if not self.at(sign):
            raise self.unexpected(f"'{sign}'")
        self.advance()

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"The expression is nested more than {MAX_NESTING} levels deep. Simplify it.")

    def strength(self) -> int:
        return (binary_precedence(self.token.text) or 0) if self.token.kind == "sign" else 0

    def expression(self, weakest: int = 1) -> Expr:
        outer_depth, start = self.depth, self.token.start
        self.descend()
        left = self.operand()
        while (strength := self.strength()) >= weakest:
            operands, operators = [left], list[str]()
            while self.strength() == strength:
                if operators and strength == COMPARISON:
                    raise self.error("Syntax error: comparisons cannot be chained. Write a < x & x < b.")
                operator = self.advance().text
                right = self.expression(strength if operator == "^" else strength + 1)
                if operator == "|>":
                    self.descend()
                    piped = Chain(tuple(operands), tuple(operators)) if operators else operands[0]
                    operands, operators = [self.pipe(piped, right)], []
                else:
                    operands.append(right)
                    operators.append(operator)
            left = operands[0]
            if operators:
                left = Chain(tuple(operands), tuple(operators), origin=self.since(start))
        self.depth = outer_depth
        return left

    def pipe(self, left: Expr, right: Expr) -> Call:
        if not isinstance(right, Call):
            raise self.error("Syntax error: a function call must follow |>.")
        return Call(right.function, (Argument(left), *right.arguments), right.package, origin=right.origin)

    def operand(self) -> Expr:
        start = self.token.start
        if self.at(*UNARY_PRECEDENCE):
            operator = self.advance().text
            inner = self.expression(min(ATOMIC, UNARY_PRECEDENCE[operator] + 1))
            return Unary(operator, inner, origin=self.since(start))
        result = self.atom()
        while self.at("[", "[[", "$"):
            self.descend()
            sign = self.advance().text
            if sign == "$":
                result = Member(result, self.name(), origin=self.since(start))
                continue
            subscripts = self.arguments("]")
            if sign == "[[":
                self.expect("]")
            result = Subscript(result, subscripts, sign == "[[", origin=self.since(start))
        return result

    def name(self) -> str:
        if self.token.kind not in ("name", "quoted", "string", "raw"):
            raise self.unexpected("a name")
        kind, text, *_ = self.token
        if kind == "raw":
            opener = len(text) - len(text[2:].lstrip("-")) + 1
            text = text[opener : 1 - opener]
        elif kind != "name":
            text = _ESCAPE.sub(self.unescaped, text[1:-1])
        self.advance()
        return text

    def unescaped(self, escape: re.Match[str]) -> str:
        if (character := _character(escape)) is None:
            raise self.error(f"Syntax error: R has no escape {escape.group()}. For a backslash, write two.")
        return character

    def atom(self) -> Expr:
        kind, text, start, _ = self.token
        if self.at("("):
            self.advance()
            inner = self.expression()
            self.expect(")")
            return Parenthesis(inner, origin=self.since(start))
        if kind == "number":
            self.advance()
            return Literal(*_number(text), origin=self.since(start))
        if kind in ("string", "raw"):
            return Literal(self.name(), "character", origin=self.since(start))
        if kind == "name" and text in CONSTANTS:
            self.advance()
            return Literal(CONSTANTS[text].value, CONSTANTS[text].kind, origin=self.since(start))
        if kind == "name" and text in KEYWORDS:
            raise self.error(
                f"R's '{text}' cannot be used here. For a condition use ifelse(); "
                f"for a column of that name write `{text}`."
            )
        if kind not in ("name", "quoted"):
            raise self.unexpected("a name or a number")
        package, name = None, self.name()
        if self.at("::", ":::"):
            self.advance()
            package, name = name, self.name()
            if not self.at("("):
                raise self.unexpected("'('")
        if not self.at("("):
            return Name(name, origin=self.since(start))
        self.advance()
        arguments = self.arguments(")")
        return Call(name, arguments, package, origin=self.since(start))

    def arguments(self, closer: str) -> tuple[Argument, ...]:
        found: list[Argument] = []
        while found or not self.at(closer):
            name = None
            if self.token.kind != "sign" and self.token_after(self.token.end).text == "=":
                name = self.name()
                self.advance()
            found.append(Argument(None if self.at(",", closer) else self.expression(), name))
            if not self.at(","):
                break
            self.advance()
        self.expect(closer)
        return tuple(found)


@lru_cache(maxsize=512)
def parse(text: str) -> Expr:
    """The tree of one R expression. Nothing is evaluated."""
    if len(text) > MAX_TEXT_LENGTH:
        raise FormulaError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it with '.'.")
    if _SURROGATE.search(text):
        raise FormulaError("The text is not valid Unicode. Check the encoding that it was read with.")
    parser = _Parser(text)
    expr = parser.expression()
    if parser.token.kind != "end":
        raise parser.unexpected("an operator")
    return expr


def error_at(expr: Expr, message: str) -> FormulaError:
    """An error with carets under the expression, if it came from text."""
    origin = expr.origin
    return FormulaError(
        message if origin is None else with_caret(message, origin.text, origin.start, origin.end)
    )
