"""Rebuild a fit of R's from its terms and model frame, and check it against R's fitted values."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.arguments import DEFAULT_TOL, NA_ACTIONS
from pylm.core.model import Model, estimates_of, working_fit_of
from pylm.errors import PylmTypeError, PylmValueError, listed, warn
from pylm.formulas.terms import Formula, Terms
from pylm.models.aov.model import AnovaModel
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.lm.model import LinearModel
from pylm.r.families import saved_settings
from pylm.r.saved_frame import SavedCall, SavedFrame, SavedGlmCall
from pylm.rfiles.decode import VECTOR_KINDS, numbers_of, row_labels, to_expr, to_value
from pylm.rfiles.objects import NULL, Kind, RObject
from pylm.rlang.collate import r_sorted
from pylm.rlang.contrasts import CONTRAST_NAMES, Contrasts
from pylm.rlang.deparse import Verbatim
from pylm.rlang.evaluate import BUILT_IN_VALUES
from pylm.rlang.registry import FUNCTIONS
from pylm.rlang.syntax import Argument, Call, Chain, Expr, Literal, Member, Name, variable_names, walk
from pylm.rlang.values import Coded, Factor, Numeric, Record, Text, Value, Vector, as_numeric, take_or_missing
from pylm.sources.rframes import to_pandas
from pylm.sources.scope import Captured, Surroundings, Variables, n_rows_of

_MODELS: dict[str, type[Model]] = {"glm": GeneralizedLinearModel, "aov": AnovaModel, "lm": LinearModel}
_LOOSEST_AGREEMENT = 1e-6  # R's own rounding error stays below this while its columns pass `tol`


def _arguments(item: RObject) -> tuple[Expr, ...]:
    call = to_expr(item)
    assert isinstance(call, Call)
    return tuple(argument.value for argument in call.arguments if argument.value)


def _terms(item: RObject) -> Terms:
    """R's own terms, so that `.` and `keep.order` need no second reading."""
    about, formula = item.attributes, to_expr(item)
    assert isinstance(formula, Chain)
    variables = _arguments(about["variables"])
    by_term = numbers_of(about["factors"]).reshape(-1, len(variables))
    offsets = numbers_of(about["offset"]).astype(int) - 1 if "offset" in about else np.empty(0)
    return Terms(
        Formula(*formula.operands),
        variables,
        tuple(tuple(np.flatnonzero(term).tolist()) for term in by_term),
        bool(about["intercept"].value[0]),
        tuple(map(int, offsets)),
    )


def _with_known_degree(predvar: Expr, column: RObject) -> Expr:
    """`poly(x, k)` keeps the name k, whose value was not saved. Its columns still show the degree."""
    degrees = column.attribute("degree")
    if not (isinstance(predvar, Call) and predvar.function == "poly" and degrees):
        return predvar
    arguments = list(predvar.arguments)
    positions = [at for at, argument in enumerate(arguments) if argument.name == "degree"]
    degree = numbers_of(degrees)
    if not positions and len(degree) == degree.max():  # of one variable
        positions = [at for at, argument in enumerate(arguments) if argument.name is None][1:]
    for position in positions:
        arguments[position] = Argument(Literal(float(degree.max())), "degree")
    return replace(predvar, arguments=tuple(arguments))


def _rows(frame: RObject, omitted: RObject) -> tuple[pd.Index, np.ndarray]:
    """The labels of all rows, the omitted ones too, and each one's position in the frame or -1."""
    labels = row_labels(frame)
    if not omitted:
        return labels, np.arange(len(labels))
    gaps = numbers_of(omitted).astype(int) - 1
    names = pd.Index(omitted.names or gaps + 1)
    if labels.dtype.kind == "i" and names.astype(str).str.fullmatch(r"-?\d+").all():
        names = names.astype(np.int64)
    present = np.delete(np.arange(len(labels) + len(gaps)), gaps)
    order = np.argsort(np.concatenate([present, gaps]))
    return labels.append(names)[order], np.where(order < len(labels), order, -1)


def _contrast(name: str, item: RObject) -> str | Numeric:
    if not item.strings:
        return as_numeric(to_value(item))
    if (chosen := item.strings[0]) not in CONTRAST_NAMES:
        raise PylmValueError(
            f"the factor '{name}' uses {chosen}(), which pylm lacks. In R, give the contrasts as a matrix."
        )
    return str(chosen)


def _is_default(contrast: str | Numeric, value: Vector) -> bool:
    return contrast == ("contr.poly" if isinstance(value, Factor) and value.ordered else "contr.treatment")


def _as_fitted(value: Vector, levels: list[str], contrast: str | Numeric | None) -> Vector:
    """A factor with its contrasts. Text becomes one where R's locale or options made it differ."""
    if not isinstance(value, Coded) or contrast is None:
        return value
    is_default = _is_default(contrast, value)
    if isinstance(value, Text) and is_default and levels == r_sorted(levels):
        return value
    own: Any = None if is_default else contrast
    if isinstance(contrast, Numeric):
        own = Contrasts(len(contrast), contrast.column_names, weights=contrast.values)
    kept = tuple(levels) or value.levels
    return Factor(value.codes_in(kept), kept, isinstance(value, Factor) and value.ordered, own)


def _local_objects(environment: RObject) -> dict[str, RObject]:
    """The variables of the function in which the fit was made. R saves those, though not global ones."""
    found: dict[str, RObject] = {}
    seen = set()
    while environment.kind == Kind.ENVIRONMENT and environment not in seen:
        seen.add(environment)
        environment, variables = environment.value
        found = variables | found
    # A promise holds an argument's value.
    return {name: item.value[0] if item.kind == Kind.PROMISE else item for name, item in found.items()}


def _function_of_r(name: str, *_arguments: Any, **_keywords: Any) -> None:
    raise PylmValueError(f"In R, {name}() was a function of your own. Read the fit with one like it in env=.")


def _captured(
    expressions: list[Expr], objects: dict[str, RObject], data: SavedFrame, env: Mapping[str, Any] | None
) -> Captured:
    """The constants and functions that new data will need, and the `d` of any `d$x`."""
    named = {name: objects.get(name, NULL) for name in variable_names(*expressions)}
    local: dict[str, Value] = {
        name: to_value(item) for name, item in named.items() if item.kind in VECTOR_KINDS
    }
    captured = Captured(
        {name: value for name, value in local.items() if (n_rows_of(value) or 0) < data.n_rows}
    )
    for expr in expressions:
        # A variable needs a column, so here a constant merely shares a column's name.
        if captured.values.keys() >= (names := set(variable_names(expr))):
            captured.values = {name: value for name, value in captured.values.items() if name not in names}
    given = Variables(None, Captured(), Surroundings.of_caller(env or {}))
    frames: dict[str, dict[str, Value]] = {}
    for node in (node for expr in expressions for node in walk(expr)):
        if isinstance(node, Name):
            given.find(node.name)
        elif isinstance(node, Call):
            given.function(node.function)
            is_local = node.package is None and objects.get(node.function, NULL).kind == Kind.FUNCTION
            if is_local and node.function not in ("ns", "bs"):  # to_r() puts the splines' own there
                given.captured.functions.setdefault(node.function, partial(_function_of_r, node.function))
        elif isinstance(node, Member) and isinstance(node.target, Name):
            column = data.column(f"{node.target.name}${node.name}")
            frames.setdefault(node.target.name, {})[node.name] = column
    records = {
        name: Record(list(columns), list(columns.values()).__getitem__, data.n_rows)
        for name, columns in frames.items()
    }
    return Captured(captured.values | records | given.captured.values, given.captured.functions)


def _columns_behind(expressions: list[Expr], captured: Captured) -> list[str]:
    """The names that new data must supply."""
    symbols = {
        argument.value
        for expr in expressions
        for node in walk(expr)
        if isinstance(node, Call) and node.function == "C"
        for argument in node.arguments[1:]
        if argument.value and FUNCTIONS["C"].takes_as_symbol("contr", argument.value)
    }
    plain = {expr.name for expr in expressions if isinstance(expr, Name)}
    known = {*captured.values, *BUILT_IN_VALUES} - plain
    return [name for name in variable_names(*expressions) if name not in known and Name(name) not in symbols]


def _shown_call(item: RObject, verbatim: list[str], function: str) -> Call:
    call = to_expr(item)
    assert isinstance(call, Call)
    arguments = tuple(
        Argument(Verbatim(a.value.name), a.name) if a.name in verbatim and isinstance(a.value, Name) else a
        for a in call.arguments
    )
    # do.call() leaves the function itself in the call.
    return replace(call, function=function if call.function == "..." else call.function, arguments=arguments)


def _by_name(call: Call) -> dict[str, Expr]:
    return {str(a.name).replace(".", "_"): a.value for a in call.arguments if a.value and a.name != "formula"}


def _saved_call(item: RObject, function: str, env: Mapping[str, Any] | None) -> SavedCall:
    parts = item.members
    terms, about, frame = _terms(parts["terms"]), parts["terms"].attributes, parts["model"]
    notes = item.attribute("pylm")  # described in components.py
    call = _shown_call(notes.member("call") or parts["call"], notes.member("verbatim").strings, function)
    shown, given = _by_name(call), _by_name(_shown_call(parts["call"], [], function))
    given |= {role: Name(f"({role})") for role in notes.member("arrays").strings}

    # R's labels for the columns may be cut short or spaced otherwise, so they go by position.
    saved = list(frame.members.items())
    names = [*terms.frame_labels, *(name for name, _ in saved[len(terms.variables) :])]
    chosen, levels = (item.member(key).members for key in ("contrasts", "xlevels"))
    labels, positions = _rows(frame, item.member("na.action"))
    labels = to_pandas(notes.member("labels")).index if notes.member("labels") else labels
    behind = notes.member("columns").members
    columns = {name: take_or_missing(to_value(column), positions) for name, column in behind.items()}
    contrasts = {}
    for name, (r_name, column) in zip(names, saved, strict=True):
        contrast = _contrast(name, chosen[r_name]) if r_name in chosen else None
        value = _as_fitted(to_value(column), levels.get(r_name, NULL).strings, contrast)
        columns[name] = take_or_missing(value, positions)
        # A factor carries its own. These are for a logical variable, and for update() with other data.
        is_narrow = isinstance(contrast, Numeric) and contrast.stored.shape[1] < len(contrast) - 1
        is_argument = "contrasts" in given or isinstance(value, Numeric)
        if contrast and is_argument and not (is_narrow or _is_default(contrast, value)):
            contrasts[name] = contrast

    learned = _arguments(about.get("predvars", about["variables"]))
    predvars = [_with_known_degree(expr, column) for expr, (_, column) in zip(learned, saved, strict=False)]
    arguments = {
        role: given.get(role, Name(f"({role})")) if f"({role})" in columns else None
        for role in ("weights", "offset")
    } | {"subset": given.get("subset")}
    data = SavedFrame([], columns, labels, dict(zip(terms.variables, predvars, strict=True)), arguments)
    needed = [*predvars, *filter(None, [arguments["weights"], arguments["offset"]])]
    captured = _captured(needed, _local_objects(about.get(".Environment", NULL)), data, env)
    data.names += _columns_behind(needed, captured)
    tol = item.member("qr").members.get("tol")
    own: dict[str, Any] = {"tol": DEFAULT_TOL if tol is None else float(tol.value[0])}
    is_padded = "exclude" in item.member("na.action").classes
    na_action = getattr(given.get("na_action"), "name", None)
    return (SavedGlmCall if function == "glm" else SavedCall)(
        terms.formula,
        terms,
        data,
        arguments["subset"],
        arguments["weights"],
        "na.exclude" if is_padded else na_action if na_action in NA_ACTIONS else "na.omit",
        contrasts=contrasts,
        offset=arguments["offset"],
        captured=captured,
        shown=shown,
        function=function,
        written=call,
        original=terms.formula,
        **(saved_settings(item, given.get("start")) if function == "glm" else own),
    )


def _check_against_saved(fit: Model, parts: dict[str, RObject]) -> None:
    coefficients, fitted = numbers_of(parts["coefficients"]), numbers_of(parts["fitted.values"])
    estimates, working = estimates_of(fit, "readRDS"), working_fit_of(fit, "readRDS")
    own = estimates.values_or_na.ravel(order="F")
    squares = np.square(working.weighted_residuals) + np.square(working.fitted)
    errors = np.outer(np.sqrt(squares.sum(axis=1)), estimates.root.lengths)
    if own.shape != coefficients.shape or fitted.size != working.fitted.size:
        raise PylmValueError("its coefficients or fitted values do not belong to its model frame.")
    limit = _LOOSEST_AGREEMENT * (abs(own) + errors.ravel())
    if isinstance(fit, GeneralizedLinearModel):  # from another start, the steps stop elsewhere
        limit += np.sqrt(fit.control.epsilon * (fit.deviance + 0.1)) * estimates.root.lengths
    if (np.isnan(own) != np.isnan(coefficients)).any() or (abs(own - coefficients) > limit).any():
        warn(
            "The saved coefficients are not the best fit to the saved model frame. They were changed after "
            "fitting, or R did not converge, or the model is nearly singular. pylm has refitted it."
        )


def saved_fit(item: RObject, env: Mapping[str, Any] | None) -> Model:
    """A model of R's as one of pylm's. Its messages end a sentence that the caller begins."""
    if others := [name for name in item.classes if name not in (*_MODELS, "mlm", "maov")]:
        raise PylmTypeError(
            f"it is a fit of class {listed(others)}, and only lm, aov and glm fits can be read."
        )
    if not item.member("model"):
        raise PylmValueError("the fit has no model frame. In R, fit it again without model = FALSE.")
    function = next(name for name in _MODELS if name in item.classes)
    fit = _MODELS[function].of(_saved_call(item, function, env))
    _check_against_saved(fit, item.members)
    return fit
