"""Write a tree back as R writes it, line breaks included."""

import math
import re
import unicodedata

from pylm.printing.layout import escaped, quoted_string
from pylm.printing.numbers import number_label
from pylm.rlang.parse import CONSTANTS, KEYWORDS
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

_SYNTACTIC = re.compile(r"(?:[A-Za-z]|\.(?![0-9]))[A-Za-z0-9_.]*")
_SIGNS_ON_LETTERS = (7, 9, 107)  # the combining classes of nuktas, viramas and Thai tones
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_NA_NAMES = {constant.kind: name for name, constant in CONSTANTS.items() if constant.value is None}


class Verbatim(Name):
    """Text that is shown as it is, such as the Python expression that a caller gave as data."""


def _is_letter(character: str) -> bool:
    """Whether R counts a character beyond ASCII as a letter: vowel signs are, and accents are not."""
    category = unicodedata.category(character)
    if category in ("Mn", "Mc"):
        combining = unicodedata.combining(character)
        return combining < 200 and combining not in _SIGNS_ON_LETTERS
    return character.isalpha() or category in ("Nd", "Nl")


def quoted_name(name: str) -> str:
    """The name, in backticks unless R could read it bare."""
    plain = name if name.isascii() else "".join("a" if c > "~" and _is_letter(c) else c for c in name)
    if _SYNTACTIC.fullmatch(plain) and name not in CONSTANTS and name not in KEYWORDS:
        return name
    return "`" + escaped(name).replace("`", "\\`") + "`"


def _literal(literal: Literal, exact: bool) -> str:
    value = literal.value
    if value is None:
        return _NA_NAMES[literal.kind]
    if isinstance(value, str):
        return quoted_string(value)
    if literal.kind == "logical":
        return "TRUE" if value else "FALSE"
    if literal.kind == "integer":
        return f"{value:.0f}L"
    text = number_label(value)
    return repr(value) if exact and math.isfinite(value) and float(text) != value else text


class _Writer:
    """R breaks a line at the first comma or spaced operator after the line passes the cutoff."""

    def __init__(self, cutoff: float, exact: bool) -> None:
        self.cutoff, self.exact = cutoff, exact
        self.lines: list[list[str]] = [[]]
        self.length = 0
        self.indent = 0

    def put(self, text: str) -> None:
        if not self.lines[-1]:
            text = " " * (4 * min(self.indent, 4) + 2 * max(self.indent - 4, 0)) + text
        self.lines[-1].append(text)
        self.length += len(text.encode(errors="replace"))  # R counts bytes

    def break_if_long(self) -> bool:
        if self.length <= self.cutoff:
            return False
        self.lines.append([])
        self.length = 0
        return True

    def arguments(self, opener: str, arguments: tuple[Argument, ...], closer: str) -> None:
        self.put(opener)
        outer_indent = self.indent
        for position, argument in enumerate(arguments):
            if position:
                self.put(", ")
                if self.break_if_long():
                    self.indent = outer_indent + 1
            if argument.name is not None:
                self.put(f"{quoted_name(argument.name)} = ")
            if argument.value is not None:
                self.write(argument.value)
        self.indent = outer_indent
        self.put(closer)

    def chain(self, chain: Chain) -> None:
        self.write(chain.operands[0])
        for operator, operand in zip(chain.operators, chain.operands[1:], strict=True):
            self.put(operator if operator in _UNSPACED else f" {operator} ")
            broke = operator not in _UNSPACED and self.break_if_long()
            self.indent += broke
            self.write(operand)
            self.indent -= broke

    def write(self, expr: Expr) -> None:
        match expr:
            case Name():
                self.put(expr.name if isinstance(expr, Verbatim) else quoted_name(expr.name))
            case Literal():
                self.put(_literal(expr, self.exact))
            case Chain():
                self.chain(expr)
            case Call():
                package = "" if expr.package is None else f"{quoted_name(expr.package)}::"
                self.arguments(f"{package}{quoted_name(expr.function)}(", expr.arguments, ")")
            case Unary():
                self.put(expr.operator)
                self.write(expr.operand)
            case Parenthesis():
                self.arguments("(", (Argument(expr.inner),), ")")
            case Subscript():
                self.write(expr.target)
                self.arguments("[" * (1 + expr.double), expr.arguments, "]" * (1 + expr.double))
            case Member():
                self.write(expr.target)
                self.put(f"${quoted_name(expr.name)}")


def deparse_lines(expr: Expr, cutoff: float = 60, exact: bool = False) -> list[str]:
    """R's `deparse`. With `exact`, numbers keep all their digits instead of R's 15."""
    writer = _Writer(cutoff, exact)
    writer.write(expr)
    return ["".join(line) for line in writer.lines]


def deparse(expr: Expr, exact: bool = False) -> str:
    """The expression on one line."""
    return deparse_lines(expr, math.inf, exact)[0]


def bare_label(expr: Expr) -> str:
    """The expression as R names a column of a model frame: a lone name has no backticks."""
    return expr.name if isinstance(expr, Name) else deparse(expr)
