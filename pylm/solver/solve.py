"""Solve a least-squares problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from pylm.errors import PylmValueError
from pylm.sizes import SIZES
from pylm.solver.blocks import Block
from pylm.solver.decompose import Decomposer, Decomposition
from pylm.solver.exact import power_of_two_above
from pylm.solver.problem import Problem
from pylm.solver.residuals import Residualiser, ResidualPass, settle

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
    factor : (rank, p)
        F in √W·X = Q·F. Its kept columns form an upper triangle with a positive diagonal.
    inverse : (p, rank)
        S in √W·X·S = Q, so that (X'WX)⁻¹ = S·S'. Aliased columns have rows of zeros.
    unscaled_errors : (p,)
        The lengths of the rows of S.
    effects : (rank, k)
        Q'√W·y.
    residual_products : (k, k)
        r'Wr.
    residuals : (k, n) or None
        None for data that is not in memory.
    residuals_of : function
        Gives the (k, rows) residuals of a block.
    """

    kept: np.ndarray
    coefficients: np.ndarray
    factor: np.ndarray
    inverse: np.ndarray
    unscaled_errors: np.ndarray
    effects: np.ndarray
    residual_products: np.ndarray
    residuals: np.ndarray | None
    residuals_of: Callable[[Block], np.ndarray]

    @property
    def rank(self) -> int:
        return len(self.factor)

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
        factor=solution.factor * of_x,
        inverse=solution.inverse / of_x[:, None],
        unscaled_errors=solution.unscaled_errors / of_x,
        effects=solution.effects * of_y,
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
        self._decomposer = Decomposer(problem, thorough)
        self._divisors: np.ndarray | None = None

    @cached_property
    def _found(self) -> Decomposition:
        squares = self._decomposer.squares
        if not _SAFE_SQUARES[0] < squares.min() <= squares.max() < _SAFE_SQUARES[1]:
            self._divisors = _divisors(self._problem)
        if self._divisors is not None:
            self._problem = _Rescaled(self._problem, self._divisors)
            self._decomposer = Decomposer(self._problem, self._thorough)
        if not np.isfinite(self._decomposer.squares).all():
            raise PylmValueError("The weights are too large for their sums to fit in a float. Rescale them.")
        return self._decomposer.finish(self._tol)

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
        errors = np.sqrt(np.einsum("ij,ij->i", found.inverse, found.inverse))
        solution = Solution(
            kept=found.kept,
            # What lies below the noise of twice the digits is a zero.
            coefficients=np.where(np.abs(coefficients) <= errors[:, None] * noise, 0.0, coefficients),
            factor=found.factor,
            inverse=found.inverse,
            unscaled_errors=errors,
            effects=np.where(np.abs(found.effects) <= noise, 0.0, found.effects),
            residual_products=last.products,
            residuals=np.concatenate(last.pieces, axis=1) if last.pieces else None,
            residuals_of=residuals_of,
        )
        return solution if self._divisors is None else _in_original_units(solution, self._divisors)


def solve(problem: Problem, tol: float) -> Solution:
    """The least-squares solution, with columns aliased by R's rule. Call it with NumPy's warnings off."""
    thorough = problem.n_weighted_rows * problem.n_columns <= SIZES.most_thorough_cells
    return Solver(problem, tol, thorough).solution()
