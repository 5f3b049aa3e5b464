"""The root of a covariance, as something that multiplies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pylm.sizes import SIZES
from pylm.solver.arrangement import Arrangement
from pylm.solver.blocks import Block
from pylm.solver.limits import require_dense, require_room
from pylm.solver.products import combined, dots


@dataclass(frozen=True, eq=False)
class Root:
    """The S of a covariance S·S', with a row for each coefficient and zeros in those that are aliased.

    Products with S keep the digits that products with the covariance itself would lose.

    S·S' = diag(own²) + shared·shared'. As a rule `own` is None and `shared` is S. If a factor with
    many levels was eliminated, `own` is zero outside that factor's columns, `shared` is narrow, and
    `arranged` turns rows of [shared, diag(own)], less its empty columns, into rows of S.
    """

    shared: np.ndarray
    own: np.ndarray | None = None
    arranged: Arrangement | None = None

    @property
    def width(self) -> int:
        """The numbers for each row that `variances` and `shared_of_block` work with."""
        return self.shared.shape[1]

    @property
    def is_large(self) -> bool:
        """Whether a matrix of coefficients by coefficients is refused."""
        return len(self.shared) > SIZES.most_dense_columns

    @cached_property
    def _owners(self) -> np.ndarray:
        return np.flatnonzero(np.asarray(self.own))

    @cached_property
    def matrix(self) -> np.ndarray:
        """S in full. Ask for it only where the result is as large."""
        if self.own is None:
            return self.shared
        require_dense(len(self.own))
        return self.of_columns(np.arange(len(self.own)))

    def squared(self) -> np.ndarray:
        """S·S' in full."""
        require_dense(len(self.shared))
        square = self.shared @ self.shared.T
        if self.own is not None:
            square[np.diag_indices_from(square)] += self._own_squares
        return square

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """rows @ S"""
        if self.own is None or self.arranged is None:
            return rows @ self.shared
        each = np.atleast_2d(rows)
        result = self.arranged(each @ self.shared, each[:, self._owners] * self.own[self._owners])
        return result if rows.ndim == 2 else result[0]

    def of_columns(self, positions: np.ndarray) -> np.ndarray:
        """S[positions], for numbers or a mask."""
        if self.own is None or self.arranged is None:
            return self.shared[positions]
        positions = np.arange(len(self.own))[positions]
        require_room(4 * len(positions), len(self.own))
        own = np.equal.outer(positions, self._owners) * self.own[self._owners]
        return self.arranged(self.shared[positions], own)

    def to_coefficients(self, vectors: np.ndarray) -> np.ndarray:
        """vectors @ S'"""
        if self.own is None or self.arranged is None:
            return vectors @ self.shared.T
        along_others, along_levels = self.arranged.undone(np.atleast_2d(vectors))
        result = along_others @ self.shared.T
        result[:, self._owners] += along_levels * self.own[self._owners]
        return result if vectors.ndim == 2 else result[0]

    def of_block(self, block: Block) -> np.ndarray:
        """(X @ S)' for some rows of X."""
        return block.combine(self.matrix.T)

    def shared_of_block(self, block: Block) -> np.ndarray:
        """(X @ shared)' for some rows of X."""
        return block.combine(self.shared.T)

    def own_columns(self, block: Block) -> np.ndarray | None:
        """For each row the column of its level in the eliminated factor, or -1 if it has none."""
        if self.own is None:
            return None
        for group in block.groups if len(self._owners) else ():
            if group.positions[0] <= self._owners[0] <= group.positions[-1] and group.values is None:
                columns = group.coding.column_of_cell.take(group.cells)
                return np.where(columns < 0, -1, group.positions.take(columns))
        # A few new rows come as plain columns.
        marks = block.columns()[: len(self.own)] * self.own[:, None]
        return np.where(marks.any(axis=0), marks.argmax(axis=0), -1)

    def variances(self, block: Block) -> np.ndarray:
        """x'SS'x for each row x of the block."""
        rotated = self.shared_of_block(block)
        variances = np.einsum("ij,ij->j", rotated, rotated)
        if self.own is not None:
            variances += block.combine(self._own_squares[None])[0]  # as each row has one level at most
        return variances

    @cached_property
    def _own_squares(self) -> np.ndarray:
        return np.square(np.asarray(self.own))

    def solved(self, rows: np.ndarray) -> np.ndarray:
        """rows @ S·S'"""
        if self.own is None:
            return rows @ self.shared @ self.shared.T
        each = np.atleast_2d(rows)
        result = combined(dots(each, self.shared.T), self.shared.T) + each * self._own_squares
        return result if rows.ndim == 2 else result[0]

    def lengths_of(self, rows: np.ndarray) -> np.ndarray:
        """The length of each row of rows @ S."""
        squares = np.square(rows @ self.shared).sum(axis=-1)
        return np.sqrt(squares if self.own is None else squares + np.square(rows) @ self._own_squares)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The roots of the diagonal of S·S'."""
        squares = np.einsum("ij,ij->i", self.shared, self.shared)
        return np.sqrt(squares if self.own is None else squares + self._own_squares)

    def divided(self, divisors: np.ndarray) -> "Root":
        """The root for columns of X that are so many times as large. An eliminated factor's never are."""
        root = Root(self.shared / divisors[:, None], self.own, self.arranged)
        vars(root)["lengths"] = self.lengths / divisors  # their squares may not fit in a float
        return root
