"""A problem on some of the columns of another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pylm.models.glm.rows import linear_predictor
from pylm.solver.blocks import Block, Coding, Group
from pylm.solver.problem import Problem

T = TypeVar("T")


def _narrowed(group: Group, chosen: np.ndarray, renumbered: np.ndarray) -> Group:
    coding = group.coding
    if not chosen.all() and coding.matrix is None:
        coding = Coding(coding.n_cells, kept=np.asarray(coding.kept)[chosen])
    elif not chosen.all():
        coding = Coding(coding.n_cells, matrix=np.asarray(coding.matrix)[:, chosen])
    return replace(group, coding=coding, positions=renumbered[group.positions[chosen]])


def _on_columns(mask: np.ndarray, held: np.ndarray | None, task: Callable[[Block], T], block: Block) -> T:
    offset = block.offset if held is None else linear_predictor(held, block)
    mask = np.concatenate([mask, np.ones(block.width - len(mask), dtype=bool)])
    renumbered, dense = mask.cumsum() - 1, mask[block.dense_positions]
    groups = tuple(
        _narrowed(own, mask[own.positions], renumbered) for own in block.groups if mask[own.positions].any()
    )
    positions, width = renumbered[block.dense_positions[dense]], int(renumbered[-1]) + 1
    return task(Block(block.dense[dense], positions, groups, block.weights, width, block.response, offset))


class SomeColumns:
    """Those that `mask` marks. The others join the offset, times their `held` coefficients if any."""

    def __init__(self, problem: Problem, mask: np.ndarray, held: np.ndarray | None = None) -> None:
        self.problem, self.mask, self.held = problem, mask, held
        self.n_columns, self.n_weighted_rows = int(np.count_nonzero(mask)), problem.n_weighted_rows
        self.has_intercept, self.in_memory = problem.has_intercept and bool(mask[0]), problem.in_memory

    @property
    def only_block(self) -> Block | None:
        block = self.problem.only_block
        return block and _on_columns(self.mask, self.held, lambda own: own, block)

    def on_sample(self, task: Callable[[Block], T]) -> T:
        return self.problem.on_sample(partial(_on_columns, self.mask, self.held, task))

    def fold(self, task: Callable[[Block], T], merge: Callable[[Any, Any], Any]) -> T:
        return self.problem.fold(partial(_on_columns, self.mask, self.held, task), merge)

    def widened(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients for these columns, as coefficients for all."""
        result = np.zeros(len(self.mask)) if self.held is None else self.held.copy()
        result[self.mask] = coefficients
        return result
