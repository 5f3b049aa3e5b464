"""A fit as a call that R can run, and the variables that the call needs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pylm.design.streaming import columns_used
from pylm.errors import PylmError, PylmTypeError, PylmValueError, listed
from pylm.fit import Fit
from pylm.formulas.terms import terms_of
from pylm.r import serial
from pylm.r.saved_frame import SavedFrame, StoredRecipe
from pylm.rlang.deparse import quoted_name
from pylm.rlang.registry import FUNCTIONS
from pylm.rlang.syntax import Argument, Call, Chain, Expr, Literal, Member, Name, variable_names, walk
from pylm.rlang.values import Numeric, Record, Value, as_vector
from pylm.sources.partitions import Partitions
from pylm.specification import ARGUMENTS, Specification


@dataclass(frozen=True)
class Export:
    """`specification.call` runs in R among the `variables`, which are serialized.

    For a fit that was loaded without its data, `stored` says which columns stand for its variables.
    """

    specification: Specification
    variables: dict[str, bytes]
    stored: StoredRecipe | None


def _check_functions(expressions: Iterable[Expr], specification: Specification) -> None:
    calls = [node for expr in expressions for node in walk(expr) if isinstance(node, Call)]
    in_python = specification.captured.functions
    names = {call.function for call in calls if call.function in in_python and call.package is None}
    if names:
        raise PylmValueError(
            f"The model calls the Python function(s) {listed(sorted(names))}, which R cannot run. "
            "Store the result as a column of the data, and fit with that."
        )
    if names := {call.function for call in calls} - FUNCTIONS.keys():
        raise PylmValueError(
            f"The model calls {listed(sorted(names))}, which pylm cannot check or send to R."
        )


def _may_overflow(node: Expr) -> bool:
    if isinstance(node, Chain):
        return not {"+", "-", "*"}.isdisjoint(node.operators)
    return isinstance(node, Call) and node.function in ("sum", "cumsum", "diff")


class _Packer:
    """Serializes what the expressions use, and finds names for what they do not name."""

    def __init__(self, expressions: list[Expr]) -> None:
        self.variables: dict[str, bytes] = {}
        self._nodes = [node for expr in expressions for node in walk(expr)]
        self._taken = set(variable_names(*expressions))
        inside = [inner for node in self._nodes if _may_overflow(node) for inner in walk(node)]
        self._in_arithmetic = {node.name for node in inside if isinstance(node, Name | Member)}

    def add(self, item: bytes, role: str, shown: Expr | None = None) -> Name:
        """Keep an argument under the caller's name for it, if R can use that, or else under its role."""
        name = shown.name if isinstance(shown, Name) else role
        name = name if quoted_name(name) == name and name.strip(".0123456789") else role
        while name in self._taken:
            name += "."
        self._taken.add(name)
        self.variables[name] = item
        return Name(name)

    def packed(self, name: str, value: Value, labels: pd.Index | None = None) -> bytes:
        """With `labels`, a vector as long as they are gets them as names."""
        if isinstance(value, Record):
            columns = [(own, self.packed(own, member, labels)) for own, member in self._members(name, value)]
            return serial.frame(columns, value.n_rows) if value.n_rows else serial.named(dict(columns))
        value = as_vector(value)
        if isinstance(value, Numeric) and value.kind == "integer" and name in self._in_arithmetic:
            value = replace(value, kind="double")  # R's integers overflow, and pylm's do not
        is_labelled = labels is not None and len(labels) == len(value)
        return serial.vector(value, serial.strings(serial.distinct_names(labels)) if is_labelled else None)

    def _members(self, name: str, record: Record) -> list[tuple[str, Value]]:
        picked = [node.name for node in self._nodes if isinstance(node, Member) and node.target == Name(name)]
        only_by_name = len(picked) == self._nodes.count(Name(name)) > 0
        members: list[tuple[str, Value]] = []
        for position, own in enumerate(record.names):
            if own in picked or not only_by_name:
                try:
                    members.append((own, record.member(position)))
                except PylmError:  # the fit did without it, so it only holds a place
                    members.append((own, Numeric(np.full(record.n_rows or 1, np.nan), "logical")))
        return members


def _contrasts(specification: Specification, packer: _Packer) -> Call:
    arguments = []
    for name, choice in specification.contrasts.items():
        if isinstance(choice, str):
            value: Expr = Literal(choice, "character")
        else:
            matrix = replace(choice, stored=choice.values.reshape(len(choice), -1), kind="double")
            value = packer.add(serial.vector(matrix), "contrast")
        arguments.append(Argument(value, name.strip("`")))
    return Call("list", tuple(arguments))


def _settings(specification: Specification, packer: _Packer) -> dict[str, Expr]:
    """The arguments that are not about rows, where they are shown or are not the default."""
    blank = Specification(specification.formula, specification.terms)
    written: dict[str, Expr] = {
        "na_action": Name(specification.na_action),
        "singular_ok": Literal(float(specification.singular_ok), "logical"),
        "contrasts": _contrasts(specification, packer),
        "tol": Literal(specification.tol),
    }
    return {
        name: expr
        for name, expr in written.items()
        if name in specification.shown or getattr(specification, name) != getattr(blank, name)
    }


def export(fit: Fit) -> Export:
    """What R needs to fit the model itself: the original columns, not pylm's design."""
    if not isinstance(fit, Fit):
        raise PylmTypeError(f"A fit from lm() or aov() is needed, not {type(fit).__name__}.")
    specification, recipe = fit.specification, fit.specification.recipe
    data, captured, expressions = specification.data, specification.captured, recipe.expressions
    _check_functions(expressions, specification)
    packer, shown, columns = _Packer(expressions), dict[str, Expr](), dict[str, bytes]()

    if data is not None:
        used = set(columns_used(expressions, data.converted if isinstance(data, SavedFrame) else data.names))
        names = [
            name for name in (data.converted if isinstance(data, SavedFrame) else data.names) if name in used
        ]
        table = data.whole(names or data.names[:1]) if isinstance(data, Partitions) else data
        for name in names:
            value = as_vector(table.column(name))
            # A dict may also hold constants, which a data frame cannot.
            (columns if len(value) == table.n_rows else packer.variables)[name] = packer.packed(name, value)
        frame = serial.frame(list(columns.items()), table.labels)
        shown["data"] = packer.add(frame, "data", specification.shown.get("data"))

    # Without row names in the data, R takes them from the names of the response.
    in_response = [] if columns else variable_names(recipe.variables[0])
    arrays = {f"({role})" for role in ("subset", "weights", "offset")}
    for name in variable_names(*expressions, *fit.recipe.expressions):
        if name in captured.values and name not in {*arrays, *columns, *packer.variables}:
            labels = fit.problem.rows.sample.all_labels if name in in_response else None
            packer.variables[name] = packer.packed(name, captured.values[name], labels)
    for role in ("subset", "weights", "offset"):
        if (expr := getattr(recipe, role)) == Name(f"({role})") and expr.name not in columns:
            array = packer.packed(role, captured.values[expr.name])
            shown[role] = packer.add(array, role, specification.shown.get(role))
        elif expr is not None:
            shown[role] = expr
    shown |= _settings(specification, packer)

    formula, terms = specification.formula, specification.terms
    if formula != terms.formula and terms_of(formula, list(columns)).formula != terms.formula:
        formula = terms.formula  # `.` would now stand for other columns
    order = ARGUMENTS if specification.function == "lm" else ("data", "contrasts", *ARGUMENTS)
    shown = {name: shown[name] for name in order if name in shown}
    portable = Specification(formula, terms, na_action=specification.na_action, shown=shown)
    portable = replace(portable, function=specification.function)
    stored = isinstance(recipe, StoredRecipe) and recipe.variables != terms.variables
    return Export(portable, packer.variables, recipe if stored and isinstance(recipe, StoredRecipe) else None)
