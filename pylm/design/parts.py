"""The rows of a model, in memory or in parts, behind one interface."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

from pylm.design.frame import FrameExpressions, ModelFrame, fitting_frame
from pylm.rlang.evaluate import Evaluator
from pylm.sources.frames import Table
from pylm.sources.partitions import Merge, Partitions
from pylm.sources.scope import Captured, Variables

T = TypeVar("T")


class FrameParts(Protocol):
    """Runs tasks on the parts of a model frame. A task returns None for a part that adds nothing."""

    @property
    def in_memory(self) -> bool: ...

    @property
    def sample(self) -> ModelFrame:
        """A frame whose variables have the types and levels of those of every part."""

    def map(self, task: Callable[[ModelFrame], T | None]) -> Iterable[T]: ...

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None: ...

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None: ...


@dataclass(frozen=True)
class FrameInMemory:
    sample: ModelFrame
    in_memory = True

    def map(self, task: Callable[[ModelFrame], T | None]) -> Iterable[T]:
        result = task(self.sample)
        return [] if result is None else [result]

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None:
        return task(self.sample)

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None:
        return task(self.sample)


def _on_part(
    expressions: FrameExpressions, captured: Captured, task: Callable[[Evaluator, ModelFrame], T], part: Table
) -> T:
    scope = Variables(part, captured)
    evaluator = Evaluator(scope)
    return task(evaluator, fitting_frame(expressions, scope, evaluator))


def _on_frame_alone(task: Callable[[ModelFrame], T], evaluator: Evaluator, frame: ModelFrame) -> T:
    return task(frame)


@dataclass(frozen=True)
class FrameInParts:
    """Each pass evaluates the expressions on each part. All that it needs of whole columns is built in."""

    data: Partitions
    columns: tuple[str, ...]
    expressions: FrameExpressions
    captured: Captured
    sample: ModelFrame
    in_memory = False

    def _for_tables(self, task: Callable[[ModelFrame], T]) -> Callable[[Table], T]:
        return partial(_on_part, self.expressions, self.captured, partial(_on_frame_alone, task))

    def map_evaluating(self, task: Callable[[Evaluator, ModelFrame], T | None]) -> Iterable[T]:
        """`map`, for a task that evaluates other expressions of the same columns in each part."""
        return self.data.map(self.columns, partial(_on_part, self.expressions, self.captured, task))

    def map(self, task: Callable[[ModelFrame], T | None]) -> Iterable[T]:
        return self.data.map(self.columns, self._for_tables(task))

    def fold(self, task: Callable[[ModelFrame], T | None], merge: Merge) -> T | None:
        return self.data.fold(self.columns, self._for_tables(task), merge)

    def first(self, task: Callable[[ModelFrame], T | None]) -> T | None:
        return self.data.first(self.columns, self._for_tables(task))
