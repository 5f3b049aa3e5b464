"""Scores and their products, in the basis in which √W·X is orthonormal.

With S the root of (X'WX)⁻¹, a row's score is w·r·x·S, and a covariance is S·M·S' for some sum M of
products of scores. In X's own basis the same product would lose twice as many digits. A factor with
many levels has a sparse part of the basis to itself, so that nothing here is levels by levels.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from pylm.core.data import Block
from pylm.core.estimates import Root
from pylm.core.working import Piece, WorkingFit
from pylm.printing.numbers import EPSILON
from pylm.sizes import SIZES
from pylm.solver.products import own_dots

NO_ROOM = EPSILON**0.5  # a leverage that is nearer to 1 than this counts as 1


class Rotated(NamedTuple):
    """A matrix in two parts: sparse columns for the levels of the large factor, if any, and the rest."""

    own: Any
    shared: np.ndarray

    @classmethod
    def dense(cls, shared: np.ndarray) -> "Rotated":
        return cls(shared[:, :0], shared)

    @classmethod
    def side_by_side(cls, parts: Sequence["Rotated"]) -> "Rotated":
        if len(parts) == 1:
            return parts[0]
        own, shared = zip(*parts, strict=True)
        joined = sparse.hstack(own, "csr") if sparse.issparse(own[0]) else np.hstack(own)
        return cls(joined, np.hstack(shared))

    def scaled(self, factors: np.ndarray, out: np.ndarray | None = None) -> "Rotated":
        own = sparse.diags_array(factors) @ self.own if self.own.shape[1] else self.own
        return Rotated(own, np.multiply(self.shared, factors[:, None], out=out))

    def at(self, rows: np.ndarray | slice) -> "Rotated":
        return Rotated(self.own[rows], self.shared[rows])

    def whole(self) -> np.ndarray:
        return np.hstack([densified(self.own), self.shared])

    def squares(self) -> np.ndarray:
        squares = np.einsum("ij,ij->i", self.shared, self.shared)
        return squares + (self.own * self.own).sum(axis=1) if self.own.shape[1] else squares


def densified(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def add_product(total: np.ndarray, left: Any, right: np.ndarray) -> None:
    """total += left' @ right, touching only the rows for which the sparse `left` has a column in use."""
    left = left.T.tocsr()
    used = np.flatnonzero(np.diff(left.indptr))
    total[used] += left[used] @ right


class Basis:
    """Turns rows of X, and functions of the coefficients, into the basis. Responses follow one another."""

    def __init__(self, root: Root, n_responses: int = 1) -> None:
        self.root, self.n_responses = root, n_responses
        self.levels = np.empty(0, int) if root.own is None else np.flatnonzero(root.own)
        self.shape = len(self.levels) * n_responses, root.width * n_responses

    @classmethod
    def of(cls, fit: WorkingFit) -> Self:
        return cls(fit.root, fit.coefficients.shape[1])

    def _of_columns(self, columns: np.ndarray | None, shared: np.ndarray) -> Rotated:
        if columns is None or self.root.own is None or not len(self.levels):
            return Rotated.dense(shared)
        is_own = self._places[columns] >= 0
        columns = columns[is_own]
        entries = self.root.own[columns], self._places[columns], np.append(0, np.cumsum(is_own))
        return Rotated(sparse.csr_array(entries, shape=(len(shared), len(self.levels))), shared)

    @cached_property
    def _places(self) -> np.ndarray:
        """Each column's place among the levels, or -1. The last is for rows that have no column."""
        places = np.full(len(self.root.shared) + 1, -1)
        places[self.levels] = np.arange(len(self.levels))
        return places

    def of_block(self, block: Block) -> Rotated:
        """X·S"""
        return self._of_columns(self.root.own_columns(block), self.root.shared_of_block(block).T)

    def scores(self, piece: Piece, rotated: Rotated | None = None) -> Rotated:
        """w·r·X·S. `rotated` is X·S, if that is at hand, and is overwritten."""
        rotated = self.of_block(piece.block) if rotated is None else rotated
        *others, last = piece.residuals if piece.weights is None else piece.residuals * piece.weights
        return Rotated.side_by_side([*map(rotated.scaled, others), rotated.scaled(last, rotated.shared)])

    @cached_property
    def coefficients(self) -> Rotated:
        """S"""
        one = self._of_columns(np.arange(len(self.root.shared)), self.root.shared)
        if self.n_responses == 1:
            return one
        each = np.eye(self.n_responses)
        own = sparse.csr_array(sparse.kron(each, one.own)) if len(self.levels) else np.kron(each, one.own)
        return Rotated(own, np.kron(each, one.shared))

    def of_rows(self, rows: np.ndarray) -> Rotated:
        """rows @ S"""
        return Rotated(rows @ self.coefficients.own, rows @ self.coefficients.shared)


class Meat:
    """A sum of products of scores: `own` and `shared` within those parts, and `mixed` between them.

    Clusters that cross the levels would fill `own`, so their sums are kept apart, each with a weight.
    """

    def __init__(self, n_own: int, n_shared: int) -> None:
        self.own: Any = sparse.csr_array((n_own, n_own)) if n_own else np.zeros((0, 0))
        self.mixed, self.shared = np.zeros((n_own, n_shared)), np.zeros((n_shared, n_shared))
        self._apart: list[tuple[float, Any]] = []

    @classmethod
    def uniform(cls, basis: Basis, scale: np.ndarray) -> Self:
        """The meat of the classical covariance, `scale` ⊗ S·S'."""
        meat = cls(*basis.shape)
        meat.shared = np.kron(scale, np.eye(basis.root.width))
        if len(basis.levels):
            meat.own = sparse.csr_array(sparse.kron(scale, sparse.eye_array(len(basis.levels))))
        return meat

    @classmethod
    def of_whole(cls, matrix: np.ndarray, n_own: int) -> Self:
        meat = cls(0, 0)
        meat.own = sparse.csr_array(matrix[:n_own, :n_own]) if n_own else meat.own
        meat.mixed, meat.shared = matrix[:n_own, n_own:], matrix[n_own:, n_own:]
        return meat

    def add(self, scores: Rotated, apart: bool = False) -> Self:
        self.shared += own_dots(scores.shared.T)
        if len(self.mixed):
            add_product(self.mixed, scores.own, scores.shared)
            if apart:
                self._apart.append((1, scores.own))
            else:
                self.own = self.own + scores.own.T @ scores.own
        return self

    def __add__(self, other: "Meat") -> "Meat":
        total = Meat(0, 0)
        vars(total).update({name: part + vars(other)[name] for name, part in vars(self).items()})
        return total

    def __imul__(self, factor: float) -> Self:
        self.own = self.own * factor
        self.mixed *= factor
        self.shared *= factor
        self._apart = [(weight * factor, sums) for weight, sums in self._apart]
        return self

    def between(self, rows: Rotated) -> np.ndarray:
        """rows @ M @ rows'"""
        own, shared = rows
        half = (shared @ self.shared / 2 + own @ self.mixed) @ shared.T
        half += densified(own @ self.own @ own.T) / 2
        for weight, sums in self._apart:
            part = own @ sums.T
            half += densified(part @ part.T) * (weight / 2)
        return half + half.T

    def whole(self) -> np.ndarray:
        own = densified(sum((weight * (sums.T @ sums) for weight, sums in self._apart), self.own))
        return np.block([[own, self.mixed], [self.mixed.T, self.shared]])

    def diagonal(self, rows: Rotated) -> np.ndarray:
        """The diagonal of `between`."""
        own, shared = rows
        total = np.einsum("ij,ij->i", shared @ self.shared + 2 * own @ self.mixed, shared)
        if not sparse.issparse(own):
            total += (own @ self.own * own).sum(axis=1)
            return total + sum(weight * np.square(own @ sums.T).sum(axis=1) for weight, sums in self._apart)
        # Sparse rows touch one level at most.
        apart = (weight * (sums * sums).sum(axis=0) for weight, sums in self._apart)
        return total + own * own @ sum(apart, self.own.diagonal())


def spans(n_rows: int, width: int, fewest: int = 1, size: int = 1) -> Iterator[tuple[int, int]]:
    """Runs of rows, or of clusters of `size` rows, small enough to work on with `width` numbers a row."""
    step = max(fewest, max(SIZES.fewest_block_rows, SIZES.block_cells // (width + 8)) // size)
    return ((start, min(start + step, n_rows)) for start in range(0, n_rows, step))
