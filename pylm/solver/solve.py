"""Solve a least-squares problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pylm.errors import PylmValueError
from pylm.sizes import SIZES
from pylm.solver.blocks import Block
from pylm.solver.crossproducts import CrossProducts, Passes
from pylm.solver.decompose import SAFE_SQUARES
from pylm.solver.decomposition import Decomposition, dense_decomposition, squares_of
from pylm.solver.elimination import Elimination
from pylm.solver.exact import power_of_two_above
from pylm.solver.problem import Problem
from pylm.solver.residuals import Residualiser, ResidualPass, settle
from pylm.solver.root import Root
from pylm.solver.small import SmallProblem
from pylm.solver.triangle import LevelTriangle, Triangle

T = TypeVar("T")

_SAFE_VALUES = 1e-90, 1e90


@dataclass(frozen=True, eq=False)
class Solution:
    """For p columns, of which `rank` are kept, and k responses. Q is an orthonormal basis of √W·X.

    Attributes
    ----------
    kept : (p,) bool
        False for aliased columns.
    coefficients : (p, k)
        Zero for aliased columns.
    root : Root
        S in √W·X·S = Q, so that (X'WX)⁻¹ = S·S'.
    triangle
        F in √W·X = Q·F, and Q'√W·y.
    column_norms : (p,)
        The length of each column of √W·X.
    residual_products : (k, k)
        r'Wr.
    residuals : (k, n) or None
        None for data that is not in memory.
    residuals_of : function
        Gives the (k, rows) residuals of a block.
    """

    kept: np.ndarray
    coefficients: np.ndarray
    root: Root
    triangle: Triangle | LevelTriangle
    column_norms: np.ndarray
    residual_products: np.ndarray
    residuals: np.ndarray | None
    residuals_of: Callable[[Block], np.ndarray]

    @cached_property
    def rank(self) -> int:
        return int(np.count_nonzero(self.kept))

    @property
    def factor(self) -> np.ndarray:
        """F, (rank, p). Its kept columns form an upper triangle with a positive diagonal."""
        return self.triangle.factor

    @property
    def inverse(self) -> np.ndarray:
        """S, (p, rank). Aliased columns have rows of zeros."""
        return self.root.matrix

    @property
    def effects(self) -> np.ndarray:
        """Q'√W·y, (rank, k)."""
        return self.triangle.effects

    @property
    def rss(self) -> np.ndarray:
        return self.residual_products.diagonal()


def _on_divided(divisors: np.ndarray, task: Callable[[Block], T], block: Block) -> T:
    return task(block.divided(divisors))


@dataclass(frozen=True)
class _Rescaled:
    """A problem whose columns are divided by powers of two, so that their squares fit in a float."""

    problem: Problem
    divisors: np.ndarray

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)

    def on_sample(self, task: Callable[[Block], T]) -> T:
        return self.problem.on_sample(partial(_on_divided, self.divisors, task))

    def fold(self, task: Callable[[Block], T], merge: Callable[[Any, Any], Any]) -> T:
        return self.problem.fold(partial(_on_divided, self.divisors, task), merge)


def _rescaled_residuals(
    divisors: np.ndarray, residuals_of: Callable[[Block], np.ndarray], block: Block
) -> np.ndarray:
    residuals = residuals_of(block.divided(divisors))
    return residuals * divisors[-len(residuals) :, None]


def _in_original_units(solution: Solution, divisors: np.ndarray) -> Solution:
    of_x, of_y = np.split(divisors, [len(solution.kept)])
    return replace(
        solution,
        coefficients=solution.coefficients / of_x[:, None] * of_y,
        root=solution.root.divided(of_x),
        column_norms=solution.column_norms * of_x,
        residual_products=solution.residual_products * of_y * of_y[:, None],
        residuals=None if solution.residuals is None else solution.residuals * of_y[:, None],
        residuals_of=partial(_rescaled_residuals, divisors, solution.residuals_of),
    )


def _divisors(problem: Problem) -> np.ndarray | None:
    """Powers of two that bring huge and tiny columns near 1, or None if there are none."""
    sizes = problem.fold(Block.largest, np.maximum)
    if not np.isfinite(sizes).all():
        raise PylmValueError("A product of variables is too large for a float. Rescale them.")
    extreme = (sizes > _SAFE_VALUES[1]) | ((sizes < _SAFE_VALUES[0]) & (sizes > 0))
    return np.where(extreme, power_of_two_above(sizes / 2), 1) if extreme.any() else None


class Solver:
    """The stages of one solution. The first pass is made at once, and the others when they are needed.

    Small problems are solved thoroughly, unless they are `steps` that later ones will improve on.
    """

    def __init__(self, problem: Problem, tol: float, steps: bool = False) -> None:
        self._problem, self._tol = problem, tol
        self._divisors: np.ndarray | None = None
        self._small = self._first = None
        block, p = problem.only_block, problem.n_columns
        if block is not None and not block.groups and 0 < p < problem.n_weighted_rows:
            self._small = SmallProblem(block, p, problem.has_intercept)
        else:
            self._first = self._first_pass()
        self._thorough = not steps and problem.n_weighted_rows * p <= SIZES.most_thorough_cells

    def _first_pass(self) -> tuple[Passes, CrossProducts]:
        passes = Passes(self._problem)
        return passes, passes.run()

    @cached_property
    def _found(self) -> Decomposition:
        if self._small and (found := self._small.decomposition(self._tol, self._thorough)):
            return found
        self._small, (passes, first) = None, self._first or self._first_pass()
        squares = squares_of(first.products, passes.shift)
        if not SAFE_SQUARES[0] < squares.min() <= squares.max() < SAFE_SQUARES[1]:
            self._divisors = _divisors(self._problem)
            if self._divisors is not None:
                self._problem = _Rescaled(self._problem, self._divisors)
                passes, first = self._first_pass()
            if not np.isfinite(squares_of(first.products, passes.shift)).all():
                raise PylmValueError(
                    "The weights are too large for their sums to fit in a float. Rescale them."
                )
        if passes.apart is None:
            return dense_decomposition(passes, first, self._tol, self._thorough)
        return Elimination(passes, first, self._thorough).decomposition(self._tol)

    @property
    def kept(self) -> np.ndarray:
        return self._found.kept

    @property
    def rough_coefficients(self) -> np.ndarray:
        coefficients = self._found.coefficients
        if self._divisors is None:
            return coefficients
        return coefficients / self._divisors[: len(coefficients), None] * self._divisors[len(coefficients) :]

    def rough_solution(self) -> Solution:
        """The solution from cross products alone."""
        found = self._found
        last = ResidualPass(found.residual_products, None, [])
        return self._solution(found.coefficients, Residualiser.of(found.coefficients), last, np.zeros(1))

    def solution(self) -> Solution:
        found = self._found
        if self._small and (settled := self._small.settled(found)):
            return self._solution(*settled)
        return self._solution(*settle(self._problem, found, self._thorough))

    def _solution(
        self,
        coefficients: np.ndarray,
        residuals_of: Residualiser,
        last: ResidualPass,
        noise: np.ndarray | None = None,
    ) -> Solution:
        found, triangle = self._found, self._found.triangle
        if noise is not None:  # what lies below the noise of twice the digits is a zero
            coefficients = np.where(
                np.abs(coefficients) <= found.root.lengths[:, None] * noise, 0.0, coefficients
            )
            triangle = triangle.finished(noise, self._divisors)
        solution = Solution(
            kept=found.kept,
            coefficients=coefficients,
            root=found.root,
            triangle=triangle,
            column_norms=np.sqrt(np.abs(found.squares[: len(coefficients)])),
            residual_products=last.products,
            residuals=np.concatenate(last.pieces, axis=1) if last.pieces else None,
            residuals_of=residuals_of,
        )
        return solution if self._divisors is None else _in_original_units(solution, self._divisors)


def solve(problem: Problem, tol: float) -> Solution:
    """The least-squares solution, with columns aliased by R's rule. Call it with NumPy's warnings off."""
    return Solver(problem, tol).solution()
