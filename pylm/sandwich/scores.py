"""Scores and bread, from which every estimator is made.

With √W·X·S orthonormal, a row's score is w·r·x·S and the bread is S, so a covariance is S·M·S' for
some sum M of products of scores. In X's own basis the same product would lose twice as many digits.
Several responses have their scores one after the other. Rows of zero weight count as absent.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from pylm.core.fit import Fit
from pylm.core.fit_argument import require_fit
from pylm.design.columns import Design
from pylm.design.frame import ModelFrame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.solver.blocks import Block
from pylm.solver.solve import Solution

T = TypeVar("T")


class Piece(NamedTuple):
    """Some consecutive rows, and their residuals times their weights."""

    block: Block
    residuals: np.ndarray

    def scores(self, columns: np.ndarray) -> np.ndarray:
        """Each response's residuals times each of the columns."""
        return (self.residuals[:, None] * columns).reshape(-1, self.block.n_rows)


def _pieces(design: Design, solution: Solution, n_rows: int, frame: ModelFrame) -> Iterator[Piece]:
    matrix, at = ModelMatrix(design, frame, grouped_terms(design, n_rows)), 0
    for block in matrix.blocks(width=32 * len(solution.kept)):
        if solution.residuals is None:
            residuals = solution.residuals_of(block)
        else:
            residuals = solution.residuals[:, at : at + block.n_rows]
        yield Piece(block, residuals if block.weights is None else residuals * block.weights)
        at += block.n_rows


def _fold_part(
    pieces: Callable[..., Any], task: Callable[[Piece], Any], merge: Any, frame: ModelFrame
) -> Any:
    return reduce(merge, map(task, pieces(frame))) if frame.n_rows else None


def _list_part(pieces: Callable[..., Any], frame: ModelFrame) -> list[Piece] | None:
    return list(pieces(frame)) if frame.n_rows else None


class Scores:
    """Passes over the rows of a fit, and the way from their sums to a labelled matrix."""

    def __init__(self, fit: Fit, function: str) -> None:
        require_fit(fit, function)
        self.fit = fit
        solution = self.fit.solution
        self.n_rows, self.n_responses = self.fit.tally.n_weighted_rows, len(solution.rss)
        self.kept = np.tile(solution.kept, self.n_responses)
        self.names = pd.Index(self.fit._estimates.stacked_names)[self.kept]
        each = np.eye(self.n_responses)
        self.inverse = np.kron(each, solution.inverse[solution.kept])
        self.factor = np.kron(each, solution.factor[:, solution.kept])
        self._pieces = partial(_pieces, self.fit.design, solution, self.fit.tally.n_rows)

    def fold(self, task: Callable[[Piece], T], merge: Callable[[T, T], T]) -> Any:
        """The task's results merged, wherever the data is. Both functions must pickle."""
        return self.fit.problem.parts.fold(partial(_fold_part, self._pieces, task, merge), merge)

    def in_order(self) -> Iterator[tuple[slice, Piece]]:
        """Each piece, and where it lies among the rows in use."""
        rows, at = self.fit.problem.parts, 0
        for part in (
            [self._pieces(rows.sample)] if rows.in_memory else rows.map(partial(_list_part, self._pieces))
        ):
            for piece in part:
                yield slice(at, at + piece.block.n_rows), piece
                at += piece.block.n_rows

    def whole(self, basis: np.ndarray) -> np.ndarray:
        """The scores of the columns X·basis, with a column for each row in use."""
        scores = np.empty((len(self.names), self.fit.tally.n_rows))
        for rows, piece in self.in_order():
            scores[:, rows] = piece.scores(piece.block.combine(basis.T))
        return scores

    def correction(self, n_parameters: int, n_rows: int | None = None) -> float:
        """n / (n - k), or another count over n - k. It is NaN if nothing is left."""
        spare = self.n_rows - n_parameters
        return (self.n_rows if n_rows is None else n_rows) / spare if spare > 0 else np.nan

    def labelled(self, matrix: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(matrix, self.names, self.names)

    def finished(self, products: np.ndarray, sandwich: bool = True) -> pd.DataFrame:
        """The covariance for these sums of products of scores, or else R's meat."""
        sides = self.inverse if sandwich else self.factor.T / np.sqrt(self.n_rows)
        matrix = sides @ products @ sides.T
        return self.labelled((matrix + matrix.T) / 2)


def _rotated(inverse: np.ndarray, block: Block) -> np.ndarray:
    rotated = block.combine(inverse.T)
    return rotated if block.weights is None else rotated * np.sqrt(block.weights)


def orthonormal_basis(fit: Fit) -> np.ndarray:
    """√W·X·S, with a row for each row in use."""
    return fit.problem.per_row(partial(_rotated, fit.solution.inverse), fit.rank).T
