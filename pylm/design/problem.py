"""A design and its rows, as passes over blocks of [X y]."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pylm.design.columns import Design
from pylm.design.frame import ModelFrame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.design.parts import FrameParts
from pylm.design.schema import RowTally
from pylm.sizes import SIZES
from pylm.solver.blocks import Block
from pylm.solver.solve import Solution, solve
from pylm.sources.partitions import Merge

T = TypeVar("T")


def _fold_part(
    design: Design, grouped: frozenset[int], task: Callable[[Block], T], merge: Merge, frame: ModelFrame
) -> T | None:
    return ModelMatrix(design, frame, grouped).fold(task, merge) if frame.n_rows else None


def _sample_of_part(
    design: Design, grouped: frozenset[int], task: Callable[[Block], T], frame: ModelFrame
) -> T | None:
    return task(ModelMatrix(design, frame, grouped).sample()) if frame.n_rows else None


def _per_row_of_part(
    design: Design,
    grouped: frozenset[int],
    task: Callable[[Block], np.ndarray],
    width: int,
    frame: ModelFrame,
) -> np.ndarray | None:
    return ModelMatrix(design, frame, grouped).per_row(task, width) if frame.n_rows else None


@dataclass(frozen=True)
class DesignProblem:
    """The solver's view of a model. There must be at least one row."""

    design: Design
    parts: FrameParts
    tally: RowTally

    @property
    def n_columns(self) -> int:
        return len(self.design.column_names)

    @property
    def n_weighted_rows(self) -> int:
        return self.tally.n_weighted_rows

    @property
    def has_intercept(self) -> bool:
        return self.design.terms.intercept

    @property
    def in_memory(self) -> bool:
        return self.parts.in_memory

    @cached_property
    def _grouped(self) -> frozenset[int]:
        return grouped_terms(self.design, self.tally.n_rows)

    @cached_property
    def _only_block(self) -> Block | None:
        """Tiny data as one block, which is built once and kept from being overwritten."""
        if not self.in_memory or self.tally.n_rows * (self.n_columns + 1) >= SIZES.fewest_threaded_cells:
            return None
        block = ModelMatrix(self.design, self.parts.sample, self._grouped).block(slice(None))
        block.dense.flags.writeable = False
        return block

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_only_block"}

    @contextmanager
    def solving(self) -> Iterator[None]:
        """The setting for a run of passes and the algebra between them. NumPy's warnings are off."""
        with np.errstate(all="ignore"), self.parts.fitting():
            yield

    def solved(self, tol: float) -> Solution:
        with self.solving():
            return solve(self, tol)

    def on_sample(self, task: Callable[[Block], T]) -> T:
        if self._only_block is not None:
            return task(self._only_block)
        return _present(self.parts.first(partial(_sample_of_part, self.design, self._grouped, task)))

    def fold(self, task: Callable[[Block], T], merge: Merge) -> T:
        if (block := self._only_block) is not None:
            return _present(self.parts.first(lambda frame: task(block)))
        return _present(self.parts.fold(partial(_fold_part, self.design, self._grouped, task, merge), merge))

    def column_means(self) -> np.ndarray:
        """The unweighted mean of each column of X."""
        return self.fold(Block.column_sums, np.add)[: self.n_columns] / self.tally.n_rows

    def per_row_in_parts(
        self, task: Callable[[Block], np.ndarray], width: int = 1
    ) -> Callable[[ModelFrame], np.ndarray | None]:
        """A task for parts, from one that gives a column for each row of a block."""
        return partial(_per_row_of_part, self.design, self._grouped, task, width)

    def per_row(self, task: Callable[[Block], np.ndarray], width: int = 1) -> np.ndarray:
        """The task's results side by side. `width` is the numbers for each row that it works with."""
        parts = list(self.parts.map(self.per_row_in_parts(task, width)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _present(result: T | None) -> T:
    assert result is not None
    return result
