"""The rows of a model, in memory or in parts, behind one interface."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from pylm.design.frame import FrameExpressions, ModelFrame, evaluate_variable, fitting_frame
from pylm.design.unchanged import require_unchanged
from pylm.errors import PylmValueError
from pylm.rlang.column import Keep
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Expr
from pylm.rlang.values import Numeric
from pylm.sources.frames import Table
from pylm.sources.partitions import Merge, Partitions
from pylm.sources.scope import Captured, Variables

T = TypeVar("T")

_ALREADY_CHECKED: ContextVar["FrameInMemory | None"] = ContextVar("already_checked", default=None)


class FrameParts(Protocol):
    """Runs tasks on the parts of a model frame. A task returns None for a part that adds nothing.

    Every pass sees the data as it was fitted, or raises.
    """

    @property
    def in_memory(self) -> bool: ...

    @property
    def keep(self) -> Keep | None:
        """A way to keep the results of a pass outside memory, if there is one."""

    @property
    def sample(self) -> ModelFrame:
        """A frame whose variables have the types and levels of those of every part. Read no values here."""

    def map(self, task: Callable[[ModelFrame], T | None], predictors: bool = True) -> Iterable[T]:
        """The results in an order of rows that is the same in every `map`, so they pair by position.

        `predictors=False` promises that the task reads only the response, weights, offset and labels.
        """

    def collect(self, task: Callable[[ModelFrame], T | None]) -> Iterable[T]:
        """`map`, for results that are paired with nothing else, so that any order of rows will do."""

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None: ...

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None: ...

    def fitting(self) -> AbstractContextManager[None]:
        """A run of passes between which the user's code does not run, so that one check serves all."""


@dataclass(eq=False)
class FrameInMemory:
    sample: ModelFrame
    _is_fitted: bool = False  # until then, the check made with the frame stands
    in_memory = True
    keep = None

    def _checked(self, predictors: bool = True) -> ModelFrame:
        frame = self.sample
        if self._is_fitted and frame.source is not None and _ALREADY_CHECKED.get() is not self:
            require_unchanged(frame.source, None if predictors else _behind_response(frame, frame.source))
        return frame

    def map(self, task: Callable[[ModelFrame], T | None], predictors: bool = True) -> Iterable[T]:
        result = task(self._checked(predictors))
        return [] if result is None else [result]

    collect = map

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None:
        return task(self._checked())

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None:
        return task(self._checked())

    def with_beside(self, expressions: Sequence[Expr], scope: Variables) -> "FrameInMemory":
        frame = _with_beside(self.sample, expressions, Evaluator(scope))
        return replace(self, sample=replace(frame, source=scope.table))

    def fitting(self) -> AbstractContextManager[None]:
        table = self._checked().source
        self._is_fitted = True
        return self._unchecked() if table is not None and table.shared else nullcontext()

    @contextmanager
    def _unchecked(self) -> Iterator[None]:
        token = _ALREADY_CHECKED.set(self)
        try:
            yield
        finally:
            _ALREADY_CHECKED.reset(token)

    def __getstate__(self) -> dict[str, Any]:
        self._checked()  # the copy cannot tell any more
        return vars(self)


def _behind_response(frame: ModelFrame, table: Table) -> list[str]:
    """The shared columns that the response, the weights and the offset are views of."""
    response = frame.variables[0]
    arrays = [response.stored if isinstance(response, Numeric) else None, frame.weights, frame.offset]
    return [
        name
        for name, column in table.shared.items()
        if any(own is not None and np.may_share_memory(own, column) for own in arrays)
    ]


def _with_beside(frame: ModelFrame, expressions: Sequence[Expr], evaluator: Evaluator) -> ModelFrame:
    with np.errstate(all="ignore"):
        values = tuple(evaluate_variable(evaluator, expr) for expr in expressions)
    for expr, value in zip(expressions, values, strict=True):
        if len(value) != len(frame.all_labels):
            raise PylmValueError(
                f"'{bare_label(expr)}' has {len(value):,} values, and needs one for each of the data's "
                f"{len(frame.all_labels):,} rows."
            )
    return replace(frame, beside=values)


def _on_part(
    expressions: FrameExpressions, captured: Captured, task: Callable[[Evaluator, ModelFrame], T], part: Table
) -> T:
    scope = Variables(part, captured)
    evaluator = Evaluator(scope)
    return task(evaluator, fitting_frame(expressions, scope, evaluator))


def _on_frame(
    beside: Sequence[Expr], task: Callable[[ModelFrame], T], evaluator: Evaluator, frame: ModelFrame
) -> T:
    return task(_with_beside(frame, beside, evaluator) if beside else frame)


@dataclass(frozen=True)
class FrameInParts:
    """Each pass evaluates the expressions on each part. All that it needs of whole columns is built in."""

    data: Partitions
    columns: tuple[str, ...]
    expressions: FrameExpressions
    captured: Captured
    sample: ModelFrame
    beside: tuple[Expr, ...] = ()
    in_memory = False

    @property
    def keep(self) -> Keep | None:
        return self.data.keep

    def _for_tables(self, task: Callable[[ModelFrame], T]) -> Callable[[Table], T]:
        return partial(_on_part, self.expressions, self.captured, partial(_on_frame, self.beside, task))

    def map(self, task: Callable[[ModelFrame], T | None], predictors: bool = True) -> Iterable[T]:
        self.data.rely_on_order()
        return self.collect(task)

    def collect(self, task: Callable[[ModelFrame], T | None]) -> Iterable[T]:
        return self.data.map(self.columns, self._for_tables(task))

    def fitting(self) -> AbstractContextManager[None]:
        return nullcontext()

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None:
        return self.data.fold(self.columns, self._for_tables(task), merge)

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None:
        return self.data.first(self.columns, self._for_tables(task))
