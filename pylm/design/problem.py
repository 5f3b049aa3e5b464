"""A design and its rows, as passes over blocks of [X y]."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from pylm.design.columns import Design
from pylm.design.frame import ModelFrame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.design.parts import FrameInParts, FrameParts
from pylm.design.schema import RowTally
from pylm.formulas.terms import Terms
from pylm.rlang.column import Column
from pylm.rlang.values import Numeric, Vector
from pylm.sizes import SIZES
from pylm.solver.blocks import Block
from pylm.solver.forks import forks_waiting
from pylm.solver.solve import Solution, solve
from pylm.sources.partitions import Merge, merge_present

T = TypeVar("T")


def _on_matrix(
    design: Design, grouped: frozenset[int], use: Callable[[ModelMatrix], T], frame: ModelFrame
) -> T | None:
    return use(ModelMatrix(design, frame, grouped)) if frame.n_rows else None


def _on_sample(task: Callable[[Block], T], matrix: ModelMatrix) -> T:
    return task(matrix.sample())


def _noting_rows(
    noted: list[Block], cells_per_row: float, use: Callable[[ModelMatrix], T], matrix: ModelMatrix
) -> T:
    noted.append(matrix.scattered(cells_per_row))
    return use(matrix)


def _on_values(task: Callable[[Block], np.ndarray], function: Callable[[Vector], T], block: Block) -> list[T]:
    return [function(Numeric(task(block)))]


def _with_tally(terms: Terms, task: Callable[[ModelFrame], T], frame: ModelFrame) -> tuple[T, RowTally]:
    return task(frame), RowTally.of(terms, frame)


def _merge_with_tallies(terms: Terms, merge: Merge, first: tuple, second: tuple) -> tuple:
    return merge_present(merge, first[0], second[0]), first[1].merged(second[1], terms)


def tally_of(terms: Terms, parts: FrameParts) -> RowTally:
    return _present(parts.fold(partial(RowTally.of, terms), partial(RowTally.merged, terms=terms)))


@dataclass
class DesignProblem:
    """The solver's view of a model.

    Without a `known_tally`, the rows are counted in the first pass that is made anyway, and `check`
    then refuses a tally that has none.
    """

    design: Design
    parts: FrameParts
    known_tally: RowTally | None
    check: Callable[[RowTally], None]
    _scattered: Sequence[Block] = field(default=(), init=False)  # rows from all over files, in no order

    def __post_init__(self) -> None:
        if isinstance(self.parts, FrameInParts) and self.known_tally and not self.known_tally.n_omitted:
            self.parts = replace(self.parts, expressions=replace(self.parts.expressions, known_complete=True))

    @property
    def tally(self) -> RowTally:
        return self.known_tally or self._counted(tally_of(self.design.terms, self.parts))

    def _counted(self, tally: RowTally) -> RowTally:
        self.check(tally)
        self.known_tally = tally
        self.__post_init__()
        return tally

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
        return grouped_terms(self.design, self.tally.n_rows if self.in_memory else SIZES.chunk_rows)

    @cached_property
    def _matrix(self) -> ModelMatrix:
        return ModelMatrix(self.design, self.parts.sample, self._grouped)

    @cached_property
    def only_block(self) -> Block | None:
        """Tiny data as one block, which is built once and kept from being overwritten."""
        if not self.in_memory or self.tally.n_rows * (self.n_columns + 1) >= SIZES.fewest_threaded_cells:
            return None
        block = self._matrix.block(slice(None))
        block.dense.flags.writeable = False
        return block

    def __getstate__(self) -> dict[str, Any]:
        remade = "only_block", "_matrix", "_scattered"
        return {name: value for name, value in vars(self).items() if name not in remade}

    def _for_parts(self, use: Callable[[ModelMatrix], T]) -> Callable[[ModelFrame], T | None]:
        if self.in_memory:
            return lambda frame: use(self._matrix)
        return partial(_on_matrix, self.design, self._grouped, use)

    @contextmanager
    def solving(self) -> Iterator[None]:
        """The setting for a run of passes and the algebra between them. NumPy's warnings are off."""
        # Passes over parts run the user's code, which may itself fork.
        is_guarded = self.in_memory and self.n_columns * self.tally.n_rows >= SIZES.fewest_threaded_cells
        with (
            np.errstate(all="ignore"),
            self.parts.fitting(),
            forks_waiting() if is_guarded else nullcontext(),
        ):
            yield

    def solved(self, tol: float) -> Solution:
        with self.solving():
            return solve(self, tol)

    def on_sample(self, task: Callable[[Block], T]) -> T:
        if self.only_block is not None:
            return task(self.only_block)
        result = self.parts.first(self._for_parts(partial(_on_sample, task)))
        if result is None:
            self.check(self.tally)
        return _present(result)

    def fold(self, task: Callable[[Block], T], merge: Merge) -> T:
        if (block := self.only_block) is not None:
            return _present(self.parts.first(lambda frame: task(block)))
        use: Callable[[ModelMatrix], T] = partial(ModelMatrix.fold, task=task, merge=merge)
        if self._scattered or not (isinstance(self.parts, FrameInParts) and self.parts.data.n_rows):
            return self._fold(use, merge)
        noted: list[Block] = []
        result = self._fold(
            partial(_noting_rows, noted, SIZES.scattered_cells / self.parts.data.n_rows, use), merge
        )
        self._scattered = noted
        return result

    def _fold(self, use: Callable[[ModelMatrix], T], merge: Merge) -> T:
        on_part, terms = self._for_parts(use), self.design.terms
        if self.known_tally is not None:
            return _present(self.parts.fold(on_part, merge))
        both = self.parts.fold(
            partial(_with_tally, terms, on_part), partial(_merge_with_tallies, terms, merge)
        )
        result, tally = _present(both)
        self._counted(tally)
        return _present(result)

    def column_means(self) -> np.ndarray:
        """The unweighted mean of each column of X."""
        return self.fold(Block.column_sums, np.add)[: self.n_columns] / self.tally.n_rows

    def column_of(self, task: Callable[[Block], np.ndarray]) -> Column:
        """The number that the task gives for each row of data in parts, as a column that is never held."""

        def on_blocks(function: Callable[[Vector], T]) -> Iterable[T]:
            use = partial(ModelMatrix.fold, task=partial(_on_values, task, function), merge=operator.add)
            return chain.from_iterable(self.parts.collect(self._for_parts(use)))

        guide = np.concatenate(list(map(task, self._scattered))) if self._scattered else None
        return Column(Numeric(np.empty(0)), on_blocks, self.parts.keep, guide)

    def per_row(self, task: Callable[[Block], np.ndarray], width: int = 1) -> np.ndarray:
        """The task's results side by side. `width` is the numbers for each row that it works with."""
        parts = list(self.parts.map(self._for_parts(partial(ModelMatrix.per_row, task=task, width=width))))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _present(result: T | None) -> T:
    assert result is not None
    return result
