"""The predictors behind a model's variables, such as `wt` and `cyl` for `log(wt) + factor(cyl)`.

They can be read in the rows in use, and the model's columns can be made from other values of them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.newdata import fitted_variables
from pylm.design.columns import Design
from pylm.design.frame import ModelFrame, evaluate_variable, prediction_frame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.design.new_rows import check_new_rows
from pylm.errors import PylmValueError, listed
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator, find_function, kept_value
from pylm.rlang.registry import Reach
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Member, Name, Subscript, children, with_children
from pylm.rlang.values import Factor, Value, Vector, doubles, is_missing, take
from pylm.sources.frames import Table
from pylm.sources.scope import Variables

if TYPE_CHECKING:
    from scipy.sparse import csc_array

T = TypeVar("T")
Task = Callable[[dict[str, Vector], np.ndarray], T]
"""Takes the predictors and the weights in some of the rows."""

OFFSET = "(offset)"
_TO_CODES = ("as.numeric", "as.double", "as.integer", "unclass")  # a factor read only so is a covariate


class Predictors:
    """A predictor is a column, or something like `rank(x)` that has no value outside the fitted rows.

    Attributes
    ----------
    inputs : dict
        For each variable of the terms and offsets, by position, the labels of the predictors that it reads.
    sources : dict
        By label, the expression that gives a predictor. The fit's `offset` argument is one, under `OFFSET`.
    coerced : set
        The labels of those that the formula makes factors of.
    """

    def __init__(self, data: ModelData) -> None:
        self.data, self._columns = data, fitted_variables(data)
        self._evaluator = Evaluator(data.scope())
        self._variables = list(data.expressions.variables)  # rewritten to read predictors by label
        self.inputs: dict[int, list[str]] = {}
        self.sources: dict[str, Expr] = {}
        self.coerced: set[str] = set()
        self._uses_not_as_number: Counter[str] = Counter()
        for position in sorted({*data.terms.predictors, *data.terms.offsets}):
            found = self.inputs[position] = []
            rewritten = self._rewritten(expr := self._variables[position], found)
            self._variables[position] = rewritten if found else self._noted(expr, found)
            coded = data.factor_at(position)
            if coded and coded.kind != "logical":
                self.coerced.update(found)
        for label, count in self._uses_not_as_number.items():
            if not count and isinstance(self._sample(self.sources[label]), Factor):
                self.sources[label] = Call("as.numeric", (Argument(self.sources[label]),))
        if data.expressions.offset is not None:
            self.sources[OFFSET] = data.expressions.offset

    def _sample(self, expr: Expr) -> Value:
        return self._evaluator.evaluate(expr) if self.data.in_memory else self._columns[bare_label(expr)]

    def _is_predictor(self, expr: Expr) -> bool:
        if isinstance(expr, Name):
            return expr.name in self._columns and isinstance(self._sample(expr), Vector)
        scope = self._evaluator.scope
        is_own = isinstance(expr, Call) and not scope.function(expr.function)
        by_position = is_own and isinstance(expr, Call) and find_function(expr, scope).reach is Reach.POSITION
        if not (self.data.in_memory and (by_position or isinstance(expr, Member | Subscript))):
            return False
        value = self._evaluator.evaluate(expr)
        return isinstance(value, Vector) and len(value) == len(self.data.problem.parts.sample.all_labels)

    def behind(self, expr: Expr) -> list[Expr]:
        """The distinct predictors in one of `data.expressions`, such as its offset."""
        if self._is_predictor(expr):
            return [expr]
        inside = children(expr) if kept_value(expr) is None else ()
        return list({bare_label(own): own for child in inside for own in self.behind(child)}.values())

    def _noted(self, expr: Expr, found: list[str]) -> Name:
        label = bare_label(expr)
        self.sources.setdefault(label, expr)
        self._uses_not_as_number[label] += 1
        found.append(label)
        return Name(label)

    def _rewritten(self, expr: Expr, found: list[str]) -> Expr:
        if self._is_predictor(expr):
            return self._noted(expr, found)
        match expr:
            case _ if kept_value(expr) is not None:
                return expr
            case Call(name, (Argument(Expr() as inner),)) if name in _TO_CODES and self._is_predictor(inner):
                self._uses_not_as_number[bare_label(inner)] -= 1
            case Call("factor" | "as.factor" | "ordered", (Argument(Expr() as inner), *_)):
                self.coerced.add(bare_label(inner))  # even inside a numeric variable
        return with_children(expr, partial(self._rewritten, found=found))

    @property
    def names(self) -> dict[str, str]:
        """What users call each predictor: `x` for `d$x`, unless that is ambiguous."""
        short = {label: _short_name(expr) or label for label, expr in self.sources.items()}
        counts = Counter(short.values())
        return {label: name if counts[name] == 1 else label for label, name in short.items()}

    def map(self, task: Task[T]) -> Iterable[T]:
        """The task's result for each part of the rows in use that have all the predictors."""
        parts = self.data.parts_with(list(self.sources.values()))
        return parts.collect(partial(_on_frame, list(self.sources), task))

    def sums_at(
        self, values: Mapping[str, Vector], shares: "csc_array", numbers: list[int], offsets: list[int]
    ) -> np.ndarray:
        """shares @ [X offset], for some of the terms and offsets, in rows that have these predictors."""
        n_sums, n_rows = shares.shape
        data, whole, labels = self.data, self.data.problem.design, pd.RangeIndex(n_rows)
        chosen = tuple(data.terms.terms[number] for number in numbers)
        terms = replace(data.terms, terms=chosen, intercept=False, offsets=tuple(offsets))
        expressions = replace(data.expressions, terms=terms, variables=tuple(self._variables), offset=None)
        scope = Variables(Table.of_vectors(dict(values), labels), data.call.captured)
        if data.in_memory and data.call.captured.functions:  # a user's function may look at other rows
            fitted = {label: evaluate_variable(self._evaluator, self.sources[label]) for label in values}
            for position in (*terms.predictors, *offsets):
                n_fitted = len(data.problem.parts.sample.all_labels)
                check_new_rows(self._variables[position], fitted, n_fitted, scope, None)
        with np.errstate(all="ignore"):
            frame = prediction_frame(expressions, scope, labels)
        undefined = PylmValueError(
            f"The model is undefined at a reference value of {listed([self.names[own] for own in values])}. "
            "Choose other values with at=."
        )
        if frame.complete is not None:
            raise undefined
        columns, names = [], list[str]()
        for own in (whole.term_columns[number] for number in numbers):
            columns.append(replace(own, start=len(names)))
            names += whole.column_names[own.start : own.start + own.width]
        design = Design(terms, whole.schema, tuple(columns), tuple(names))
        sums, start = np.zeros((n_sums, len(names) + 1)), 0
        with np.errstate(all="ignore"):
            for block in ModelMatrix(design, frame, grouped_terms(design, n_rows), False).blocks(n_sums):
                sums[:, :-1] += block.dot(shares[:, start : (start := start + block.n_rows)].toarray())
            sums[:, -1] = 0 if frame.offset is None else shares @ frame.offset
        if not np.isfinite(sums).all():
            raise undefined
        return sums


def extent(data: ModelData, expr: Expr) -> tuple[float, float]:
    """The least and the greatest value of an expression in the rows in use."""
    ends = np.array(list(data.parts_with([expr]).collect(_ends)))
    return float(ends[:, 0].min()), float(ends[:, 1].max())


def _ends(frame: ModelFrame) -> tuple[float, float]:
    values = frame.used(doubles(frame.beside[0]).ravel())
    return np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)


def _short_name(expr: Expr) -> str | None:
    match expr:
        case Member(name=name) | Subscript(arguments=(*_, Argument(Literal(str(name), "character")))):
            return name
        case Call("as.numeric" | "reorder", (Argument(Expr() as inner), *_)):
            return inner.name if isinstance(inner, Name) else _short_name(inner)
    return None


def _on_frame(labels: list[str], task: Task[T], frame: ModelFrame) -> T | None:
    values, n_rows = dict(zip(labels, frame.beside, strict=True)), len(frame.all_labels)
    rows = frame.used(np.arange(n_rows))
    for value in values.values():  # is.na(x) lets a model use rows in which x is missing
        if (missing := is_missing(value)).any():
            rows = rows[~missing.reshape(n_rows, -1).any(axis=1)[rows]]
    if not len(rows):
        return None
    if frame.rows is not None or len(rows) < n_rows:
        values = {label: take(value, rows) for label, value in values.items()}
    return task(values, np.ones(len(rows)) if frame.weights is None else frame.weights[rows])
