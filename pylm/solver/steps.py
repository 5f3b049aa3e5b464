"""One step of iteratively reweighted least squares, from a single pass over the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pylm.solver.blocks import Block
from pylm.solver.problem import Problem
from pylm.solver.solve import Solution, Solver

T = TypeVar("T")


class Working(NamedTuple):
    """A block's working response, less the offset, its working weights, and sums such as its deviance."""

    response: np.ndarray
    weights: np.ndarray
    sums: np.ndarray


Reweigh = Callable[[Block], Working]


def reweighted_block(reweigh: Reweigh, n_columns: int, block: Block) -> tuple[Block, np.ndarray]:
    """The block with its working response and weights, and its sums. This uses up the given block."""
    working = reweigh(block)
    return block.with_response(n_columns, working.response, working.weights), working.sums


def _on_reweighted(
    reweigh: Reweigh, n_columns: int, task: Callable[[Block], T], block: Block
) -> tuple[T, np.ndarray]:
    block, sums = reweighted_block(reweigh, n_columns, block)
    return task(block), sums


def _merge_with_sums(merge: Callable[[Any, Any], Any], first: tuple, second: tuple) -> tuple:
    return merge(first[0], second[0]), first[1] + second[1]


class Reweighted:
    """A problem whose response and weights are made anew for each block. `sums` are of its last pass."""

    def __init__(self, problem: Problem, reweigh: Reweigh) -> None:
        self._problem, self._reweigh = problem, reweigh
        self.n_columns = problem.n_columns
        self.has_intercept, self.in_memory = problem.has_intercept, problem.in_memory
        self.sums = np.empty(0)

    @property
    def n_weighted_rows(self) -> int:
        return self._problem.n_weighted_rows

    @property
    def only_block(self) -> Block | None:
        block = self._problem.only_block
        if block is not None:
            block, self.sums = reweighted_block(self._reweigh, self.n_columns, block)
        return block

    def on_sample(self, task: Callable[[Block], T]) -> T:
        return self._problem.on_sample(partial(_on_reweighted, self._reweigh, self.n_columns, task))[0]

    def fold(self, task: Callable[[Block], T], merge: Callable[[Any, Any], Any]) -> T:
        result, self.sums = self._problem.fold(
            partial(_on_reweighted, self._reweigh, self.n_columns, task), partial(_merge_with_sums, merge)
        )
        return result


class Step:
    """Makes one pass at once. Look at `sums` before solving: they may show that there is no need.

    Call it with NumPy's warnings off. Only nearly dependent columns cost further passes.
    """

    def __init__(self, problem: Problem, reweigh: Reweigh, tol: float) -> None:
        reweighted = Reweighted(problem, reweigh)
        self._solver = Solver(reweighted, tol, steps=True)
        self.sums = reweighted.sums

    @property
    def kept(self) -> np.ndarray:
        """False for aliased columns."""
        return self._solver.kept

    @property
    def coefficients(self) -> np.ndarray:
        """The step's solution in plain floats, with zero for aliased columns."""
        return self._solver.rough_coefficients[:, 0]

    def solution(self, refined: bool = False) -> Solution:
        """The whole solution. Only if `refined` is there a pass for residuals, and refinement against them.

        Otherwise it has no `residuals`, and its `residual_products` are a difference of sums of squares.
        """
        return self._solver.solution() if refined else self._solver.rough_solution()
