"""Solve a least-squares problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pylm.errors import PylmValueError
from pylm.sizes import SIZES
from pylm.solver.blocks import Block
from pylm.solver.crossproducts import Passes
from pylm.solver.decomposition import Decomposition, dense_decomposition, squares_of
from pylm.solver.elimination import Elimination
from pylm.solver.exact import power_of_two_above
from pylm.solver.problem import Problem
from pylm.solver.residuals import Residualiser, ResidualPass, settle
from pylm.solver.root import Root
from pylm.solver.triangle import LevelTriangle, Triangle

T = TypeVar("T")

_SAFE_SQUARES = 1e-200, 1e200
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
    def unscaled_errors(self) -> np.ndarray:
        return self.root.lengths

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
    """The stages of one solution. The first pass is made at once, and the others when they are needed."""

    def __init__(self, problem: Problem, tol: float, thorough: bool) -> None:
        self._problem, self._tol, self._thorough = problem, tol, thorough
        self._passes = Passes(problem)
        self._first = self._passes.run()
        self._divisors: np.ndarray | None = None

    @cached_property
    def _found(self) -> Decomposition:
        passes, first = self._passes, self._first
        squares = squares_of(first.products, passes.shift)
        if not _SAFE_SQUARES[0] < squares.min() <= squares.max() < _SAFE_SQUARES[1]:
            self._divisors = _divisors(self._problem)
            if self._divisors is not None:
                self._problem = _Rescaled(self._problem, self._divisors)
                passes = Passes(self._problem)
                first = passes.run()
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
        return self._solution(*settle(self._problem, found, self._thorough))

    def _solution(
        self, coefficients: np.ndarray, residuals_of: Residualiser, last: ResidualPass, noise: np.ndarray
    ) -> Solution:
        found = self._found
        errors = found.root.lengths
        solution = Solution(
            kept=found.kept,
            # What lies below the noise of twice the digits is a zero.
            coefficients=np.where(np.abs(coefficients) <= errors[:, None] * noise, 0.0, coefficients),
            root=found.root,
            triangle=found.triangle.finished(noise, self._divisors),
            column_norms=np.sqrt(np.maximum(found.squares[: len(errors)], 0)),
            residual_products=last.products,
            residuals=np.concatenate(last.pieces, axis=1) if last.pieces else None,
            residuals_of=residuals_of,
        )
        return solution if self._divisors is None else _in_original_units(solution, self._divisors)


def solve(problem: Problem, tol: float) -> Solution:
    """The least-squares solution, with columns aliased by R's rule. Call it with NumPy's warnings off."""
    thorough = problem.n_weighted_rows * problem.n_columns <= SIZES.most_thorough_cells
    return Solver(problem, tol, thorough).solution()
