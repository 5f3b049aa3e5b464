"""The weighted least-squares problem that a model solved last, row by row."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from pylm.core.data import INTERCEPT
from pylm.core.estimates import Root, Solved
from pylm.design.columns import Design
from pylm.design.frame import ModelFrame
from pylm.design.matrix import ModelMatrix, grouped_terms
from pylm.printing.numbers import EPSILON
from pylm.rlang.column import Column
from pylm.rlang.syntax import Expr
from pylm.rlang.values import Numeric, Vector, take
from pylm.solver.blocks import Block
from pylm.sources.partitions import Merge
from pylm.sources.scope import Surroundings

T = TypeVar("T")


class Piece(NamedTuple):
    """Some consecutive rows of X, with their working weights and their (k, rows) working residuals."""

    block: Block
    weights: np.ndarray | None
    residuals: np.ndarray
    beside: tuple[Vector, ...] = ()

    @property
    def weighted_residuals(self) -> np.ndarray:
        return self.residuals if self.weights is None else self.residuals * np.sqrt(self.weights)


class WorkingFit(Solved, ABC):
    """With W the working weights, √W·X = Q·F for an orthonormal Q, and √W·X·S = Q.

    Arrays run over the rows in use, as those of `ModelData` do.
    """

    default_residuals: ClassVar[str] = "deviance"

    @property
    @abstractmethod
    def piece_of(self) -> Callable[[Block], Piece]:
        """A function that pickles, and so can run where the data is."""

    @property
    @abstractmethod
    def dispersion(self) -> np.ndarray:
        """For each response, the variance of a working residual of weight 1."""

    @property
    @abstractmethod
    def weights(self) -> np.ndarray | None: ...

    @property
    @abstractmethod
    def residuals(self) -> np.ndarray:
        """The working residuals, unweighted."""

    @property
    @abstractmethod
    def fitted(self) -> np.ndarray:
        """The fitted means."""

    @property
    def response_residuals(self) -> np.ndarray:
        return self.data.response - self.fitted

    @property
    def weighted_residuals(self) -> np.ndarray:
        return self.residuals if self.weights is None else self.residuals * np.sqrt(self.weights)

    @property
    def pearson_residuals(self) -> np.ndarray:
        return self.weighted_residuals

    @property
    def deviance_residuals(self) -> np.ndarray:
        return self.weighted_residuals

    @property
    def coefficients(self) -> np.ndarray:
        """(p, k), zero where aliased."""
        return self._solution.coefficients

    @property
    def root(self) -> Root:
        """S, so that (X'WX)⁻¹ = S·S'."""
        return self._solution.root

    @property
    def factor(self) -> np.ndarray:
        """F, (rank, p). Its kept columns form an upper triangle with a positive diagonal."""
        return self._solution.factor

    @property
    def log_determinant(self) -> float:
        """Of F's kept columns, which is half that of X'WX."""
        return self._solution.triangle.log_determinant(self.kept)

    def leverages(self) -> np.ndarray:
        hat = self.data.per_row(self.root.variances, self.root.width)
        if self.weights is not None:
            hat *= self.weights
        # A row that has a coefficient to itself has leverage 1, whatever rounding made of it.
        cancellation = (self.column_norms @ np.abs(self.root.shared)).max(initial=1)
        hat[hat > 1 - min(1e-7, 64 * EPSILON * cancellation)] = 1
        return hat

    @property
    def _piece_at(self) -> Callable[[Block, slice], Piece]:
        """`piece_of`, told where the block lies in its part."""
        return partial(_computed_piece, self.piece_of)

    @property
    def _pieces(self) -> "_Pieces":
        # Short pieces stay in the cache, but sums by level need long ones to be worth their tables.
        width = self.root.width * (20 if self.root.own is None else 1)
        return _Pieces(self.data.problem.design, self.data.n_rows, self._piece_at, width)

    def fold(
        self,
        task: Callable[[Piece], T],
        merge: Merge,
        beside: Sequence[Expr] = (),
        surroundings: Surroundings | None = None,
    ) -> Any:
        """The task's results merged, wherever the data is. Both functions must pickle.

        The task may run on several threads. Each piece has the values of `beside` in its own rows, from
        the same pass, so they belong together even if the rows come in another order each time. They may
        be missing, and the codes of text mean something only with the levels of the same piece.
        """
        parts = self.data.parts_with(beside, surroundings)
        return parts.fold(partial(self._pieces.fold, task, merge), merge)

    def fold_with(self, values: Sequence[Vector], task: Callable[[Piece], T], merge: Merge) -> Any:
        """`fold` for data in memory, with `values` for the rows in use beside each piece."""
        assert self.data.in_memory
        return self.data.problem.parts.fold(
            partial(self._pieces._replace(values=values).fold, task, merge), merge
        )

    def in_order(self, n_sums: int = 0) -> Iterator[tuple[slice, Piece]]:
        """Each piece, and where it lies among the rows in use. Pieces that fill `n_sums` sums are longer."""
        parts, pieces, at = self.data.problem.parts, self._pieces, 0
        pieces = pieces._replace(width=self.root.width, n_sums=n_sums) if n_sums else pieces
        for part in parts.map(pieces.each if parts.in_memory else pieces.listed):
            for piece in part:
                yield slice(at, at + piece.block.n_rows), piece
                at += piece.block.n_rows


class _Pieces(NamedTuple):
    """Cuts a part of the data into pieces. `width` is the numbers for each row that a task works with."""

    design: Design
    n_rows: int
    piece_at: Callable[[Block, slice], Piece]
    width: int
    values: Sequence[Vector] = ()
    n_sums: int = 0

    def _matrix(self, frame: ModelFrame) -> ModelMatrix:
        return ModelMatrix(self.design, frame, grouped_terms(self.design, self.n_rows))

    def _piece(self, frame: ModelFrame, block: Block, rows: slice) -> Piece:
        in_frame = rows if frame.rows is None else frame.rows[rows]
        beside = *(take(own, in_frame) for own in frame.beside), *(take(own, rows) for own in self.values)
        return self.piece_at(block, rows)._replace(beside=beside)

    def each(self, frame: ModelFrame) -> Iterable[Piece]:
        matrix = self._matrix(frame)
        spans = matrix.spans(self.width, self.n_sums)
        return (self._piece(frame, matrix.block(rows), rows) for rows in spans)

    def listed(self, frame: ModelFrame) -> Iterable[Piece] | None:
        return list(self.each(frame)) if frame.n_rows else None

    def fold(self, task: Callable[[Piece], T], merge: Merge, frame: ModelFrame) -> T | None:
        def on_block(block: Block, rows: slice) -> T:
            return task(self._piece(frame, block, rows))

        return self._matrix(frame).fold_placed(on_block, merge, self.width) if frame.n_rows else None


def _computed_piece(piece_of: Callable[[Block], Piece], block: Block, rows: slice) -> Piece:
    return piece_of(block)


class LeastSquares(WorkingFit):
    """A working fit that is the model itself, so that its sums of squares mean something."""

    default_residuals = "working"

    @property
    def piece_of(self) -> Callable[[Block], Piece]:
        return partial(_least_squares_piece, self._solution.residuals_of)

    @property
    def _piece_at(self) -> Callable[[Block, slice], Piece]:
        kept = self._solution.residuals  # computing them again may take twice the digits
        if kept is None:
            return super()._piece_at
        return lambda block, rows: Piece(block, block.weights, kept[:, rows].copy())

    @property
    def dispersion(self) -> np.ndarray:
        """NaN if there are no residual degrees of freedom."""
        return self.rss / (self.df_residual or np.nan)

    @property
    def weights(self) -> np.ndarray | None:
        return self.data.weights

    @cached_property
    def residuals(self) -> np.ndarray:
        kept = self._solution.residuals
        return self.data.per_row(self._solution.residuals_of) if kept is None else kept

    @property
    def response_residuals(self) -> np.ndarray:
        return self.residuals

    @property
    def fitted(self) -> np.ndarray:
        return self.data.response - self.residuals

    @property
    def rss(self) -> np.ndarray:
        """For each response."""
        return self._solution.rss

    @property
    def residual_products(self) -> np.ndarray:
        """r'Wr, (k, k)."""
        return self._solution.residual_products

    @property
    def effects(self) -> np.ndarray:
        """Q'√W·y, (rank, k), with any offset taken off y."""
        return self._solution.effects

    def explained_squares(self, intercept: bool) -> np.ndarray:
        """For each response the sum of its squared effects, less the first if that is the `intercept`'s."""
        return self._solution.triangle.explained_squares(intercept)

    def term_effects(self, intercept: bool = True) -> dict[str, np.ndarray]:
        """The effects of each term that has any, and unless left out those of the `intercept`."""
        labels = (INTERCEPT, *self.data.terms.term_labels)
        numbers, starts = np.unique(self.data.assign[self.kept], return_index=True)
        each = zip(numbers, np.split(self.effects, starts[1:]), strict=False)
        return {labels[number]: own for number, own in each if number or intercept}

    @property
    def is_essentially_perfect(self) -> bool:
        """Whether the first response leaves too little for F tests or selection to mean anything."""
        return bool(self.rss[0] < 1e-10 * self.explained_squares(False).sum())

    def beyond_rounding(self, squares: np.ndarray, rss: Any, response: int = 0) -> np.ndarray:
        """Terms' sums of squares, with 0 for any that is mere rounding beside an `rss` that is too.

        The ratio of two such sums can be anything, and would pass for an effect.
        """
        rounding = 1e-30 * self.explained_squares(False)[response]
        return np.where((rss <= rounding) & (np.abs(squares) <= 100 * rounding), 0.0, squares)

    def residual_quartiles(self, response: int = 0) -> np.ndarray:
        """The least, the quartiles and the greatest of the weighted residuals, exactly, in bounded memory."""
        problem = self.data.problem
        if problem.in_memory:
            column = Column(Numeric(self.weighted_residuals[response]))
        else:
            column = problem.column_of(partial(_weighted_residuals, self.piece_of, response))
        return column.quantiles([0, 0.25, 0.5, 0.75, 1], self.data.n_rows)


def _least_squares_piece(residuals_of: Callable[[Block], np.ndarray], block: Block) -> Piece:
    return Piece(block, block.weights, residuals_of(block))


def _weighted_residuals(piece_of: Callable[[Block], Piece], response: int, block: Block) -> np.ndarray:
    return piece_of(block).weighted_residuals[response]
