"""A formula's variables and terms, like R's `terms` object."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pylm.errors import FormulaError, PylmTypeError
from pylm.formulas.expansion import MAX_TERMS, Term, expand, is_formula_operation
from pylm.rlang.deparse import bare_label, deparse
from pylm.rlang.parse import error_at, parse
from pylm.rlang.syntax import (
    Call,
    Chain,
    Expr,
    Literal,
    Name,
    Parenthesis,
    Unary,
    children,
    joined,
    precedence,
    untyped,
    variable_names,
    with_children,
)

DOT = Name(".")
_TYPED = re.compile(r"[0-9]L|NA_")
TermSet = frozenset[str]


@dataclass(frozen=True)
class Formula:
    response: Expr | None
    right: Expr

    @property
    def expr(self) -> Expr:
        return Unary("~", self.right) if self.response is None else Chain((self.response, self.right), ("~",))

    def __str__(self) -> str:
        return deparse(self.expr, exact=True)


def parse_formula(text: object) -> Formula:
    """Read a formula with one side or two."""
    if not isinstance(text, str):
        raise PylmTypeError(f'The formula must be a string such as "y ~ x", not {type(text).__name__}.')
    expr = parse(text)
    if isinstance(expr, Unary) and expr.operator == "~":
        return Formula(None, expr.operand)
    if isinstance(expr, Chain) and expr.operators == ("~",):
        return Formula(*expr.operands)
    raise error_at(expr, "A formula needs exactly one ~, as in y ~ x.")


@dataclass(frozen=True, eq=False)
class Terms:
    """The structure of a model.

    Attributes
    ----------
    formula : Formula
        The formula with `.` written out.
    variables : tuple
        The expressions that are evaluated on the data, the response first.
    terms : tuple
        For each term, the positions of its variables.
    intercept : bool
    offsets : tuple
        The positions of the `offset()` variables.
    """

    formula: Formula
    variables: tuple[Expr, ...]
    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[int, ...]
    response_dropped: bool = False  # the response was also written as a term

    @cached_property
    def variable_labels(self) -> tuple[str, ...]:
        """Each variable as it appears in the names of terms and coefficients."""
        return tuple(map(_term_label, self.variables))

    @cached_property
    def frame_labels(self) -> tuple[str, ...]:
        """Each variable as it names a column of the model frame."""
        return tuple(bare_label(variable) for variable in self.variables)

    @cached_property
    def term_labels(self) -> tuple[str, ...]:
        return tuple(":".join(self.variable_labels[number] for number in term) for term in self.terms)

    @cached_property
    def term_sets(self) -> tuple[TermSet, ...]:
        """Each term as the set of its variables' labels, which compares across models."""
        return tuple(frozenset(self.variable_labels[number] for number in term) for term in self.terms)

    @cached_property
    def predictors(self) -> tuple[int, ...]:
        """The positions of the variables that some term uses."""
        return tuple(sorted({number for term in self.terms for number in term}))

    def term_expr(self, position: int) -> Expr:
        return joined([self.variables[number] for number in self.terms[position]], ":")

    def changed(self, added: Sequence[Sequence[Expr]] = (), dropped: TermSet | None = None) -> "Terms":
        """What `updated` gives for adding terms, each a list of variables, or dropping one, but sooner."""
        numbers = {variable: number for number, variable in enumerate(self.variables)}
        kept = [term for term, key in zip(self.terms, self.term_sets, strict=True) if key != dropped]
        new = [
            tuple(sorted(numbers.setdefault(variable, len(numbers)) for variable in term)) for term in added
        ]
        terms = tuple(sorted(dict.fromkeys(kept + new), key=len))
        return Terms(self.formula, tuple(numbers), terms, self.intercept, self.offsets).simplified()

    def simplified(self) -> "Terms":
        """The terms of the formula as a plain sum, the form in which R's `update` leaves it."""
        response = [] if self.formula.response is None else [0]
        used = dict.fromkeys([*response, *(number for term in self.terms for number in term), *self.offsets])
        renumbered = {old: new for new, old in enumerate(used)}
        terms = tuple(tuple(sorted(renumbered[number] for number in term)) for term in self.terms)
        variables, offsets = (
            tuple(self.variables[i] for i in used),
            tuple(renumbered[i] for i in self.offsets),
        )
        return Terms(self._as_sum(), variables, terms, self.intercept, offsets)

    def _as_sum(self) -> Formula:
        parts = [*map(self.term_expr, range(len(self.terms))), *(self.variables[i] for i in self.offsets)]
        alone = len(parts) == 1 and self.intercept
        total = parts if alone else [_term_like(part) for part in parts] or [Literal(1.0)]
        signs = ["+"] * (len(total) - 1)
        if not self.intercept:
            total, signs = [*total, Literal(1.0)], [*signs, "-"]
        return Formula(self.formula.response, Chain(tuple(total), tuple(signs)) if signs else total[0])

    def __repr__(self) -> str:
        return str(self.formula)


def _term_label(variable: Expr) -> str:
    label = deparse(variable)
    return deparse(untyped(variable)) if _TYPED.search(label) else label


def _term_like(expr: Expr) -> Expr:
    return Parenthesis(expr) if precedence(expr) < precedence(Chain((), ("+",))) else expr


def _fill_dots(expr: Expr, replacement: Expr, everywhere: bool = False, needed: int = 0) -> Expr:
    """Put the replacement for each `.`, in parentheses where it would otherwise bind wrongly."""
    if expr == DOT:
        return Parenthesis(replacement) if precedence(replacement) < needed else replacement
    if not everywhere and not is_formula_operation(expr):
        return expr
    needed = precedence(expr) + 1 if isinstance(expr, Chain | Unary) else 0
    if isinstance(expr, Chain) and expr.operators[0] == "+":
        first = _fill_dots(expr.operands[0], replacement, everywhere, needed - 1)
        rest = (_fill_dots(operand, replacement, everywhere, needed) for operand in expr.operands[1:])
        return replace(expr, operands=(first, *rest))
    return with_children(expr, lambda child: _fill_dots(child, replacement, everywhere, needed))


def _leaves(expr: Expr) -> list[Expr]:
    """The variables of a side of a formula, in the order written."""
    if is_formula_operation(expr):
        return [leaf for child in children(expr) for leaf in _leaves(child)]
    return [] if isinstance(expr, Literal) else [expr]


def _has_dot(expr: Expr) -> bool:
    return DOT in _leaves(expr)


def _is_offset(variable: Expr) -> bool:
    """As in R, `stats::offset(x)` is an ordinary term."""
    return isinstance(variable, Call) and variable.function == "offset" and variable.package is None


def terms_of(formula: Formula, columns: Sequence[str] | None = None) -> Terms:
    """The terms of a formula, in which `.` stands for the `columns` that the response does not use."""
    first: list[Expr] = [] if formula.response is None else [formula.response]
    if _has_dot(formula.right):
        if columns is None:
            raise FormulaError(
                "'.' stands for the other columns of the data, and no data was given. Pass data=."
            )
        taken = set() if formula.response is None else set(variable_names(formula.response))
        others: list[Expr] = [Name(name) for name in columns if name not in taken]
        if len(others) > MAX_TERMS:
            raise FormulaError(
                f"'.' stands for {len(others):,} columns, and the limit is {MAX_TERMS:,} terms."
            )
        # R numbers the plain names that follow a dot last, which shows in the labels of interactions.
        leaves = _leaves(formula.right)
        at = leaves.index(DOT)
        first += [*leaves[:at], *others, *(leaf for leaf in leaves[at:] if not isinstance(leaf, Name))]
        others = others or [Literal(None, "NULL")]
        formula = Formula(formula.response, _fill_dots(formula.right, joined(others, "+")))

    numbers: dict[Expr, int] = {}
    variables: list[Expr] = []

    def number_of(variable: Expr) -> int:
        number = numbers.setdefault(untyped(variable), len(variables))
        if number == len(variables):
            variables.append(variable)
        return number

    for variable in first:
        number_of(variable)
    terms, intercept = expand(formula.right, number_of)
    offsets = tuple(
        number
        for number, variable in enumerate(variables)
        if _is_offset(variable) and variable is not formula.response
    )
    response_dropped = formula.response is not None and (0,) in terms
    kept = [
        term for term in terms if set(offsets).isdisjoint(term) and not (response_dropped and term == (0,))
    ]
    return Terms(formula, tuple(variables), tuple(kept), intercept, offsets, response_dropped)


@lru_cache(maxsize=256)
def _read(text: str, columns: tuple[str, ...] | None) -> tuple[Formula, Terms | None]:
    formula = parse_formula(text)
    waits_for_columns = columns is None and _has_dot(formula.right)
    return formula, None if waits_for_columns else terms_of(formula, columns)


def read_terms(text: str, columns: Sequence[str] | None) -> tuple[Formula, Terms]:
    """A formula as written and its terms. Loops of small fits rely on this being cached."""
    formula, terms = _read(text, None)
    if terms is None and columns is not None:
        terms = _read(text, tuple(columns))[1]
    return formula, terms or terms_of(formula)


def updated(old: Formula, new: Formula) -> Terms:
    """R's `update.formula`: each `.` of the new formula stands for that side of the old one."""
    response = old.response
    if new.response is not None:
        response = new.response if response is None else _fill_dots(new.response, response, everywhere=True)
    right = untyped(_fill_dots(new.right, old.right, everywhere=True))
    return terms_of(Formula(response, right)).simplified()
