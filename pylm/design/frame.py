"""The model frame: variables evaluated on all rows, and the rows that the model then uses."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pylm.design.screening import Screen, label_of_first
from pylm.design.unchanged import require_unchanged
from pylm.errors import PylmTypeError, PylmValueError
from pylm.formulas.expansion import is_formula_operation
from pylm.formulas.terms import DOT, Terms
from pylm.rlang.deparse import bare_label, deparse
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.operators import DURATION_HINT
from pylm.rlang.parse import error_at
from pylm.rlang.subscripts import positions
from pylm.rlang.syntax import Chain, Expr, Parenthesis
from pylm.rlang.values import (
    Factor,
    Numeric,
    Record,
    Text,
    Vector,
    as_array,
    take,
    type_name,
)
from pylm.sources.frames import Table
from pylm.sources.scope import Variables


@dataclass(frozen=True, eq=False)
class FrameExpressions:
    """The expressions behind a model frame. `variables` are those of the terms, perhaps with state.

    With `factor_response`, a factor as the response is 0 for its first level in use and 1 for the rest.
    Data in parts has that level found beforehand, as `failure_level`.
    """

    terms: Terms
    variables: tuple[Expr, ...]
    subset: Expr | None = None
    weights: Expr | None = None
    offset: Expr | None = None
    missing_allowed: bool = True
    factor_response: bool = field(default=False, kw_only=True)
    failure_level: int | None = field(default=None, kw_only=True)
    known_complete: bool = field(default=False, kw_only=True)  # an earlier pass found no value missing

    @property
    def every(self) -> list[Expr]:
        return [*self.variables, *filter(None, (self.subset, self.weights, self.offset))]

    def with_learned_state(self, evaluator: Evaluator) -> "FrameExpressions":
        variables = tuple(map(evaluator.with_learned_state, self.variables))
        weights = self.weights and evaluator.with_learned_state(self.weights)
        offset = self.offset and evaluator.with_learned_state(self.offset)
        return FrameExpressions(
            self.terms,
            variables,
            self.subset,
            weights,
            offset,
            self.missing_allowed,
            factor_response=self.factor_response,
        )


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """Columns span all rows of the data, so that none is copied. `rows` picks those in use.

    `selected` holds the rows that `subset` picked (-1 for NA), and `complete` marks those of them
    that have no missing value. None means all. For new data, variables not needed are None.
    `response_factor` is the factor, if any, from which a response of 0 and 1 was made.
    """

    variables: tuple[Vector | None, ...]
    weights: np.ndarray | None
    offset: np.ndarray | None
    all_labels: pd.Index
    selected: np.ndarray | None
    complete: np.ndarray | None
    response_factor: Factor | None = None
    source: Table | None = None  # with whose columns the variables may share memory
    beside: tuple[Vector, ...] = ()  # further variables, such as clusters, that are no part of the model

    @cached_property
    def rows(self) -> np.ndarray | None:
        if self.complete is None:
            return self.selected
        return np.flatnonzero(self.complete) if self.selected is None else self.selected[self.complete]

    @property
    def n_rows(self) -> int:
        return len(self.all_labels if self.rows is None else self.rows)

    @property
    def n_omitted(self) -> int:
        return 0 if self.complete is None else len(self.complete) - self.n_rows

    def used(self, column: np.ndarray) -> np.ndarray:
        """A column's values in the rows in use."""
        return column if self.rows is None else column[self.rows]

    def variable(self, position: int) -> Vector:
        """One variable in the rows in use."""
        value = self.variables[position]
        assert value is not None
        return value if self.rows is None else take(value, self.rows)

    def selected_labels(self) -> pd.Index:
        """The labels of the rows that `subset` picked, complete or not."""
        if self.selected is None:
            return self.all_labels
        labels = self.all_labels.take(self.selected)
        return (
            labels
            if (self.selected >= 0).all()
            else pd.Index(np.where(self.selected < 0, "NA", labels.to_numpy(object)))
        )


def evaluate_variable(evaluator: Evaluator, expr: Expr) -> Vector:
    """The expression's value, which must be something that a model can use."""
    value = evaluator.evaluate(expr)
    if value is None or (isinstance(value, Record) and value.n_rows is None):
        raise error_at(expr, f"'{bare_label(expr)}' is {type_name(value)}, not a variable.")
    value = as_array(value)
    if isinstance(value, Numeric) and value.kind == "timedelta":
        raise PylmTypeError(
            f"'{bare_label(expr)}' holds durations, which have no unit of their own. {DURATION_HINT}"
        )
    return value


def check_bars(evaluator: Evaluator, variable: Expr) -> None:
    """Refuse a variable such as `1 | g`, which R's lm would take as a condition that always holds."""
    if not isinstance(variable, Chain) or variable.operators[0] not in ("|", "||"):
        return
    for side in variable.operands:
        inner = side
        while isinstance(inner, Parenthesis):
            inner = inner.inner
        value = None if is_formula_operation(inner) or inner == DOT else evaluator.evaluate(side)
        if not (isinstance(value, Numeric) and value.kind == "logical"):
            raise error_at(
                variable,
                f"Here {variable.operators[0]} means 'or', and '{deparse(side)}' is not TRUE or FALSE. pylm "
                "has no random effects such as lme4's (1 | g), and no instruments. For fixed effects such "
                "as fixest's y ~ x | g, write y ~ x + factor(g). For 'or' between numbers, write I(a | b).",
            )


def _numbers_only(value: Vector, role: str) -> np.ndarray:
    if not isinstance(value, Numeric) or value.stored.size != len(value):
        raise PylmTypeError(f"{role} must be one column of numbers, not {type_name(value)}.")
    return value.values.ravel()


def _check_values(frame: ModelFrame, screen: Screen, missing_allowed: bool) -> None:
    labels, weights = frame.all_labels, frame.weights
    screen.refuse_infinite(labels, frame.rows)
    if not missing_allowed and frame.n_omitted:
        screen.refuse_missing(labels, frame.selected)
    if weights is not None and (row := label_of_first(weights < 0, labels, frame.rows)) is not None:
        raise PylmValueError(f"The weight is negative in row {row}. Weights must be zero or more.")


def _check_lengths(named: list[tuple[str, Vector]], n_rows: int, reference: str) -> None:
    for name, value in named:
        if len(value) != n_rows:
            raise PylmValueError(
                f"Variable lengths differ: '{name}' has {len(value):,} and {reference} has {n_rows:,}."
            )


def _subset_rows(evaluator: Evaluator, expr: Expr, labels: pd.Index) -> np.ndarray:
    index = evaluate_variable(evaluator, expr)
    is_mask = isinstance(index, Numeric) and index.kind == "logical"
    if is_mask and len(index) != len(labels) and (not len(index) or len(labels) % len(index)):
        raise PylmValueError(
            f"Lengths differ: subset has {len(index):,} and the data has {len(labels):,} rows."
        )
    if isinstance(index, Text):
        found = labels.astype(str).get_indexer_for(index.strings())
        if (found < 0).any():
            raise PylmValueError("subset holds text that is not a row label. To pick rows by value, use ==.")
        return found
    picked = positions(index, len(labels))
    return np.where(picked < len(labels), picked, -1)


def _frame(
    expressions: FrameExpressions,
    evaluator: Evaluator,
    values: dict[int, Vector],
    labels: pd.Index,
    reference: str,
    fitting: bool,
    source: Table | None = None,
) -> ModelFrame:
    terms, n_rows = expressions.terms, len(labels)
    named = [(terms.frame_labels[position], value) for position, value in values.items()]
    offsets = [(terms.frame_labels[position], values[position]) for position in terms.offsets]
    extras = {}
    for role, expr in (("weights", expressions.weights if fitting else None), ("offset", expressions.offset)):
        if expr is not None:
            extras[role] = evaluate_variable(evaluator, expr)
    _check_lengths([*named, *extras.items()], n_rows, reference)
    if "offset" in extras:
        offsets.append(("offset", extras["offset"]))
    offset = sum(_numbers_only(value, f"'{name}'") for name, value in offsets) if offsets else None
    weights = _numbers_only(extras["weights"], "weights") if "weights" in extras else None

    used = {0, *terms.predictors, *terms.offsets}
    in_model = [position in used for position in values] + [True] * len(extras)
    selected = _subset_rows(evaluator, expressions.subset, labels) if fitting and expressions.subset else None
    screened = ([], []) if expressions.known_complete else ([*named, *extras.items()], in_model)
    screen = Screen(*screened, n_rows, require_unchanged(source))
    missing = screen.missing
    if selected is not None:
        missing = selected < 0 if missing is None else missing[selected] | (selected < 0)
    complete = ~missing if missing is not None and missing.any() else None
    variables = tuple(map(values.get, range(len(expressions.variables))))
    frame = ModelFrame(
        variables,
        weights,
        None if offset is None else np.asarray(offset),
        labels,
        selected,
        complete,
        source=source,
    )
    if fitting:
        _check_values(frame, screen, expressions.missing_allowed)
    return frame


def first_response_level(frame: ModelFrame) -> int:
    """The position of the first level that the response has in the rows in use, or past the last."""
    factor = frame.response_factor
    assert factor is not None
    return int(frame.used(factor.codes).astype(np.intp).min(initial=len(factor.levels)))


def with_binary_response(frame: ModelFrame, failure_level: int | None) -> ModelFrame:
    """The frame with 0 and 1 in place of a response that is a factor."""
    factor = frame.variables[0]
    if not isinstance(factor, Factor):
        return frame
    frame = replace(frame, response_factor=factor)
    failure = first_response_level(frame) if failure_level is None else failure_level
    successes = Numeric(factor.per_row(np.arange(len(factor.levels)) != failure, np.nan, float))
    return replace(frame, variables=(successes, *frame.variables[1:]))


def _check_response(response: Vector, name: str, factor_allowed: bool) -> None:
    if isinstance(response, Numeric) or (factor_allowed and isinstance(response, Factor)):
        return
    if factor_allowed:
        raise PylmTypeError(
            f"The response '{name}' is text, which does not say what counts as a success. Write "
            f'I({name} == "yes"), or factor({name}), whose first level is failure.'
        )
    raise PylmTypeError(
        f"The response '{name}' is {type_name(response)}, and it must be numeric. If it holds numbers, "
        'use as.numeric(as.character(y)). For two classes, use a comparison such as I(y == "yes").'
    )


def fitting_frame(expressions: FrameExpressions, scope: Variables, evaluator: Evaluator) -> ModelFrame:
    """The frame of the data to be fitted, or of one part of it."""
    for expr in expressions.variables:
        check_bars(evaluator, expr)
    values = dict(enumerate([evaluate_variable(evaluator, expr) for expr in expressions.variables]))
    response, name = values[0], expressions.terms.frame_labels[0]
    _check_response(response, name, expressions.factor_response)
    labels = scope.labels
    if labels is None:
        labels = pd.RangeIndex(len(response))
    elif len(labels) != len(response):  # R text such as diff(y) made new rows, and R counts from 1
        labels = pd.RangeIndex(1, len(response) + 1)
    frame = _frame(expressions, evaluator, values, labels, f"the response '{name}'", True, scope.table)
    return with_binary_response(frame, expressions.failure_level)


def prediction_frame(expressions: FrameExpressions, scope: Variables, labels: pd.Index) -> ModelFrame:
    """The frame of new data, which needs only the predictors and offsets."""
    evaluator = Evaluator(scope)
    needed = sorted({*expressions.terms.predictors, *expressions.terms.offsets})
    values = {position: evaluate_variable(evaluator, expressions.variables[position]) for position in needed}
    return _frame(expressions, evaluator, values, labels, "newdata", fitting=False)
