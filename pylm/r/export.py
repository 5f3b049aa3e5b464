"""A fit as a call that R can run, and the variables that the call needs."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.data import ModelData
from pylm.core.model import Model, data_of, kind_of
from pylm.design.schema import LabelledContrasts
from pylm.design.streaming import columns_used
from pylm.errors import PylmError, PylmTypeError, PylmValueError, listed
from pylm.formulas.terms import Formula, terms_of
from pylm.models.aov.model import AnovaModel
from pylm.models.glm.call import GlmCall
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.lm.model import LinearModel
from pylm.r.families import BASE_FAMILIES, glm_arguments, needs_start
from pylm.r.saved_frame import SavedCall, SavedFrame, StoredExpressions
from pylm.rfiles import encode
from pylm.rlang.deparse import bare_label, quoted_name
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.operators import AS_DATE_HINT
from pylm.rlang.registry import FUNCTIONS
from pylm.rlang.syntax import (
    Argument,
    Call,
    Chain,
    Expr,
    Literal,
    Member,
    Name,
    children,
    variable_names,
    walk,
)
from pylm.rlang.values import Coded, Numeric, Record, Value, as_vector
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions
from pylm.sources.scope import Variables

_GLM_FUNCTIONS = (*BASE_FAMILIES, "power", "glm.control")
_MATCHING = ("match", "is.element", "intersect", "setdiff")
_TIME_HINT = f'{AS_DATE_HINT} For a time of day, write as.POSIXct("2024-01-31 12:00", tz = ...).'


@dataclass(frozen=True)
class Export:
    """`call.call` runs in R among the `variables`, which are serialized.

    For a fit that was loaded without its data, `saved` holds the expressions that R needs besides.
    `started` says that the call starts a glm from pylm's estimates.
    """

    call: ModelCall
    variables: dict[str, bytes]
    saved: dict[str, Expr]
    started: bool


def _called(expressions: Iterable[Expr | None]) -> set[str]:
    return {node.function for expr in expressions if expr for node in walk(expr) if isinstance(node, Call)}


def _check_times(model: ModelData) -> None:
    """R sets a Date against date-times as days against seconds, and text in its own zone or not at all."""
    data, expressions = model.call.data, model.expressions.every
    if isinstance(data, Partitions):
        data = Table.of_vectors(data.samples(columns_used(expressions, data.names)), pd.RangeIndex(1))
    evaluator = Evaluator(Variables(data, model.call.captured.copy()))
    for node in (node for expr in expressions for node in walk(expr)):
        is_match = isinstance(node, Call) and node.function in _MATCHING
        sides: list[Value] = []
        if is_match or isinstance(node, Chain):
            with suppress(PylmError), warnings.catch_warnings(action="ignore"):  # a saved fit lacks columns
                sides = [evaluator.evaluate(side) for side in children(node)]
        zones = {
            str(side.unit or "UTC") for side in sides if isinstance(side, Numeric) and side.kind == "POSIXct"
        }
        reads_text = zones == {"UTC"} and not is_match and "%in%" not in getattr(node, "operators", ())
        for side in sides if zones else ():
            if getattr(side, "kind", None) == "Date" or (isinstance(side, Coded) and not reads_text):
                raise PylmValueError(f"R would misread the date in {bare_label(node)}. {_TIME_HINT}")


def check_portable(model: ModelData) -> None:
    """Refuse a model that R lacks a function for, that pylm cannot vouch for, or that R would misread."""
    called = _called([*model.call.expressions.every, *model.expressions.every, model.call.formula.expr])
    if names := called & model.call.captured.functions.keys():
        raise PylmValueError(
            f"The model calls your own function(s) {listed(sorted(names))}, which cannot be sent to R. "
            "Store the result as a column of the data, and fit with that."
        )
    if names := called - FUNCTIONS.keys():
        raise PylmValueError(
            f"The model calls {listed(sorted(names))}, which pylm does not know and so does not send to R. "
            "Read the saved fit in R itself."
        )
    _check_times(model)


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
            return encode.frame(columns, value.n_rows) if value.n_rows else encode.named(dict(columns))
        value = as_vector(value)
        if isinstance(value, Numeric) and value.kind == "integer" and name in self._in_arithmetic:
            value = replace(value, kind="double")  # R's integers overflow, and pylm's do not
        is_labelled = labels is not None and len(labels) == len(value)
        return encode.vector(value, encode.strings(encode.distinct_names(labels)) if is_labelled else None)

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


def _contrasts(model: ModelData, packer: _Packer) -> Expr:
    arguments = []
    for name, choice in model.call.contrasts.items():
        if isinstance(choice, LabelledContrasts) and (own := model.factors.get(name.strip("`"))):
            choice = choice.in_order(name, own.levels)  # R goes by position
        if isinstance(choice, str):
            value: Expr = Literal(choice, "character")
        else:
            value = packer.add(encode.vector(replace(choice, kind="double")), "contrast")
        arguments.append(Argument(value, name.strip("`")))
    return Call("list", tuple(arguments)) if arguments else Literal(None, "NULL")


def _blank(call: ModelCall, formula: Formula) -> ModelCall:
    return (GlmCall if isinstance(call, GlmCall) else ModelCall)(formula, call.terms, function=call.function)


def _settings(model: ModelData, packer: _Packer) -> dict[str, Expr]:
    """The arguments that are not about rows, where they are shown or are not the default."""
    call = model.call
    blank = _blank(call, call.formula)
    written: dict[str, Expr] = {
        "na_action": Name(call.na_action),
        "singular_ok": Literal(float(call.singular_ok), "logical"),
        "contrasts": _contrasts(model, packer),
        "tol": Literal(call.tol),
    }
    return {
        name: expr
        for name, expr in written.items()
        if name in call.shown or getattr(call, name) != getattr(blank, name)
    }


def _data(call: ModelCall, packer: _Packer) -> tuple[dict[str, Expr], list[str]]:
    """The `data` argument, with the columns that the model uses, and their names."""
    data = call.data
    if data is None:
        return {}, []
    available = list(data.converted) if isinstance(data, SavedFrame) else data.names
    used = set(variable_names(*call.expressions.every))
    names = [name for name in available if name in used]
    table = data.whole(names or data.names[:1]) if isinstance(data, Partitions) else data
    columns: dict[str, bytes] = {}
    for name in names:
        value = as_vector(table.column(name))
        # A dict may also hold constants, which a data frame cannot.
        (columns if len(value) == table.n_rows else packer.variables)[name] = packer.packed(name, value)
    frame = encode.frame(list(columns.items()), table.labels)
    return {"data": packer.add(frame, "data", call.shown.get("data"))}, list(columns)


def _saved_parts(model: ModelData, portable: Call) -> dict[str, Expr]:
    """For a fit without its data: the columns that stand for its variables, and what R restores after."""
    expressions, shown = model.call.expressions, model.call.call
    if not isinstance(expressions, StoredExpressions):
        return {}
    if _called(argument.value for argument in shown.arguments) - {*FUNCTIONS, *_GLM_FUNCTIONS}:
        others = tuple(argument for argument in portable.arguments if argument.name != "offset")
        offset = () if model.expressions.offset is None else (Argument(model.expressions.offset, "offset"),)
        shown = replace(portable, arguments=others + offset)
    degrees = [len(term) for term in model.terms.terms]
    return {
        "keep_order": Literal(float(degrees != sorted(degrees)), "logical"),
        "stored": Call("list", tuple(map(Argument, expressions.variables))),
        "predvars": Call("list", tuple(map(Argument, model.expressions.variables))),
        "shown": replace(shown, function=portable.function, package=None),
    }


def exportable(fit: Model, function: str) -> ModelData:
    """The data of a fit of a kind that base R has. A kind built on one of those is not taken for it."""
    data = data_of(fit, function)
    if type(fit) not in (LinearModel, AnovaModel, GeneralizedLinearModel):
        raise PylmTypeError(f"{function}() takes a fit from lm(), aov() or glm(), not {kind_of(fit)}.")
    if isinstance(fit, GeneralizedLinearModel) and fit.family.family not in BASE_FAMILIES:
        raise PylmTypeError(f"{function}() takes only the families of base R, not {fit.family.family}.")
    return data


def export(fit: Model, function: str) -> Export:
    """What R needs to fit the model itself: the original columns, not pylm's design."""
    model = exportable(fit, function)
    call, written, terms = model.call, model.call.expressions, model.terms
    expressions = [*written.every, *model.expressions.every]
    check_portable(model)
    packer, captured = _Packer(expressions), call.captured.values
    shown, columns = _data(call, packer)

    roles = {Name(f"({role})"): role for role in ("subset", "weights", "offset")}
    # Without row names in the data, R takes them from the names of the response.
    in_response = [] if columns else variable_names(written.variables[0])
    for name in variable_names(*expressions):
        if name in captured and Name(name) not in roles and name not in (*columns, *packer.variables):
            labels = model.problem.parts.sample.all_labels if name in in_response else None
            packer.variables[name] = packer.packed(name, captured[name], labels)
    for array, role in roles.items():
        if (expr := getattr(written, role)) == array and array.name not in columns:
            packed = packer.packed(role, captured[array.name])
            shown[role] = packer.add(packed, role, call.shown.get(role))
        elif expr is not None:
            shown[role] = expr
    shown |= _settings(model, packer)
    if isinstance(fit, GeneralizedLinearModel) and isinstance(call, GlmCall):
        shown |= glm_arguments(fit, call, isinstance(call, SavedCall))

    formula = call.formula
    if formula != terms.formula and terms_of(formula, columns).formula != terms.formula:
        formula = terms.formula  # `.` would now stand for other columns
    portable = replace(_blank(call, formula), shown=shown)
    return Export(portable, packer.variables, _saved_parts(model, portable.call), needs_start(fit))
