"""The predictors behind a model's variables: `wt` and `cyl` for `log(wt) + factor(cyl)`."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from pylm.core.fit import Fit
from pylm.design.frame import ModelFrame, evaluate_variable
from pylm.design.parts import FrameInParts
from pylm.design.schema import FactorVariable
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.registry import FUNCTIONS, Reach
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Member, Name, Subscript, with_children
from pylm.rlang.values import Factor, Record, Vector, is_missing, take
from pylm.sources.scope import Variables

T = TypeVar("T")
Task = Callable[[dict[str, Vector], np.ndarray], T]
"""Takes the predictors and the weights in some of the rows."""

OFFSET = "(offset)"


class Predictors:
    """Finds the predictors, and reads them in the rows that the model used.

    Attributes
    ----------
    variables : dict
        By position, each variable of the terms and offsets, rewritten to read predictors by label.
    inputs : dict
        By position, the labels of the predictors that a variable reads.
    sources : dict
        By label, the expression that gives a predictor.
    coerced : set
        The labels of those that the formula makes factors of.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit, self._rows = fit, fit.problem.parts
        self._evaluator = Evaluator(Variables(fit.table, fit.specification.captured.copy()))
        expressions = self._rows.expressions if isinstance(self._rows, FrameInParts) else fit.expressions
        self.variables: dict[int, Expr] = {}
        self.inputs: dict[int, list[str]] = {}
        self.sources: dict[str, Expr] = {}
        self.coerced: set[str] = set()
        self._uses: Counter[str] = Counter()
        self._uses_as_number: Counter[str] = Counter()
        for position in sorted({*fit.terms.predictors, *fit.terms.offsets}):
            found: list[str] = []
            rewritten = self._rewritten(expressions.variables[position], found)
            self.variables[position] = (
                rewritten if found else self._noted(expressions.variables[position], found)
            )
            self.inputs[position] = found
            coded = fit.design.schema[position]
            if isinstance(coded, FactorVariable) and coded.kind != "logical":
                self.coerced.update(found)
        for label, count in self._uses_as_number.items():
            if count == self._uses[label] and isinstance(self._sample(self.sources[label]), Factor):
                self.sources[label] = Call("as.numeric", (Argument(self.sources[label]),))
        if expressions.offset is not None:
            self.sources[OFFSET] = expressions.offset

    def _sample(self, expr: Expr) -> Vector | Record | None:
        if isinstance(self._rows, FrameInParts):
            return self._rows.data.samples([bare_label(expr)])[bare_label(expr)]
        return self._evaluator.evaluate(expr)

    def _reach(self, expr: Expr) -> Reach | None:
        if isinstance(expr, Call) and expr.function not in self._fit.specification.captured.functions:
            return FUNCTIONS[expr.function].reach
        return None

    def _is_predictor(self, expr: Expr) -> bool:
        """A column, or something like `rank(x)` that has no value outside the fitted rows."""
        if isinstance(self._rows, FrameInParts):
            return isinstance(expr, Name) and expr.name in self._rows.columns
        if isinstance(expr, Name):  # it may also be a bare word, as in C(f, contr.sum)
            value = self._evaluator.scope.find(expr.name)
        elif isinstance(expr, Member | Subscript) or self._reach(expr) is Reach.POSITION:
            value = self._evaluator.evaluate(expr)
        else:
            return False
        return isinstance(value, Vector) and len(value) == len(self._rows.sample.all_labels)

    def _noted(self, expr: Expr, found: list[str]) -> Name:
        label = bare_label(expr)
        self.sources.setdefault(label, expr)
        self._uses[label] += 1
        found.append(label)
        return Name(label)

    def _rewritten(self, expr: Expr, found: list[str]) -> Expr:
        if self._is_predictor(expr):
            return self._noted(expr, found)
        if isinstance(expr, Call) and self._reach(expr) is Reach.SUMMARY:
            # mean(x) keeps its fitted value, rather than becoming a mean over the grid.
            return expr if expr.learned is not None else replace(expr, learned=self._evaluator.evaluate(expr))
        match expr:
            case Call("as.numeric", (Argument(Expr() as inner),)) if self._is_predictor(inner):
                self._uses_as_number[bare_label(inner)] += 1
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
        """The task's result for each part of the data."""
        rows = self._rows
        if isinstance(rows, FrameInParts):
            return rows.map_evaluating(partial(_on_frame, sources=self.sources, task=task))
        result = _on_frame(self._evaluator, rows.sample, self.sources, task)
        return [] if result is None else [result]


def _short_name(expr: Expr) -> str | None:
    match expr:
        case Member(name=name) | Subscript(arguments=(*_, Argument(Literal(str(name), "character")))):
            return name
        case Call("as.numeric" | "reorder", (Argument(Expr() as inner), *_)):
            return inner.name if isinstance(inner, Name) else _short_name(inner)
    return None


def _on_frame(evaluator: Evaluator, frame: ModelFrame, sources: dict[str, Expr], task: Task[T]) -> T | None:
    values = {label: evaluate_variable(evaluator, expr) for label, expr in sources.items()}
    n_rows = len(frame.all_labels)
    rows = frame.used(np.arange(n_rows))
    for value in values.values():  # is.na(x) lets a model use rows in which x is missing
        if (missing := is_missing(value)).any():
            rows = rows[~missing.reshape(n_rows, -1).any(axis=1)[rows]]
    if not len(rows):
        return None
    if frame.rows is not None or len(rows) < n_rows:
        values = {label: take(value, rows) for label, value in values.items()}
    return task(values, np.ones(len(rows)) if frame.weights is None else frame.weights[rows])
