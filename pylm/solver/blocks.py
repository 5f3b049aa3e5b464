"""Some rows of [X y], with a factor's columns held as one cell number for each row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pylm.solver import exact
from pylm.solver.exact import Pair, SlicedMatrix
from pylm.solver.limits import require_room
from pylm.solver.products import combined, dots


def as_run(positions: np.ndarray) -> np.ndarray | slice:
    """Increasing positions as a slice if they have no gaps, which indexes far quicker."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run else positions


@dataclass(frozen=True, eq=False)
class Coding:
    """The map from cells to columns: each column marks one `kept` cell, or else `matrix` gives it."""

    n_cells: int
    kept: np.ndarray | None = None
    matrix: np.ndarray | None = None

    def to_columns(self, by_cell: np.ndarray) -> np.ndarray:
        """by_cell @ C"""
        return by_cell[:, self._kept] if self.matrix is None else by_cell @ self.matrix

    def to_rows(self, by_cell: np.ndarray) -> np.ndarray:
        """C.T @ by_cell"""
        if self.matrix is not None:
            return self.matrix.T @ by_cell
        return by_cell[self._kept]

    @cached_property
    def _kept(self) -> np.ndarray | slice:
        return as_run(np.asarray(self.kept))

    @cached_property
    def column_of_cell(self) -> np.ndarray:
        """The column that marks each cell, or -1."""
        columns = np.full(self.n_cells, -1)
        columns[self.kept] = np.arange(len(np.asarray(self.kept)))
        return columns

    def to_cells(self, by_column: np.ndarray) -> np.ndarray:
        """by_column @ C.T"""
        if self.matrix is not None:
            return by_column @ self.matrix.T
        by_cell = np.zeros((len(by_column), self.n_cells))
        by_cell[:, self._kept] = by_column
        return by_cell

    def columns_at(self, cells: np.ndarray) -> np.ndarray:
        """C[cells].T"""
        return (
            np.equal.outer(np.asarray(self.kept), cells) if self.matrix is None else self.matrix.T[:, cells]
        )

    @cached_property
    def _sliced(self) -> SlicedMatrix:
        return SlicedMatrix(np.asarray(self.matrix).T)

    def to_columns_exactly(self, by_cell: Pair) -> Pair:
        if self.matrix is None:
            return self.to_columns(by_cell[0]), self.to_columns(by_cell[1])
        return self._sliced.dot_rows(by_cell)

    def to_cells_exactly(self, by_column: Pair) -> Pair:
        if self.matrix is None:
            return self.to_cells(by_column[0]), self.to_cells(by_column[1])
        return self._sliced.combine_rows(by_column)


@dataclass(frozen=True, eq=False)
class Group:
    """The columns at `positions`: C[cell of the row], times the row's value if there are values."""

    cells: np.ndarray
    values: np.ndarray | None
    coding: Coding
    positions: np.ndarray

    def combined(self, coefficients: np.ndarray) -> np.ndarray:
        """Each row's part in each combination of the columns, before it is multiplied by its value."""
        coding = self.coding
        if coding.matrix is not None or coding.n_cells <= len(self.cells):
            return coding.to_cells(coefficients[:, as_run(self.positions)]).take(self.cells, axis=1)
        columns = coding.column_of_cell.take(self.cells)
        positions = self.positions.take(columns)
        # `take` is quick, but would first copy all of an array that is not contiguous.
        part = (
            coefficients.take(positions, axis=1)
            if coefficients.flags.c_contiguous
            else coefficients[:, positions]
        )
        part[:, columns < 0] = 0
        return part


@dataclass(frozen=True, eq=False)
class Block:
    """`dense` has one row for each of the columns at `dense_positions`. Responses come last.

    Methods take and give one vector per row too, since that is the layout that BLAS and
    `bincount` read fastest. Their coefficients span all `width` columns, responses included.

    The responses in `dense` are less the offset. `response` has them as they were given, one in
    each row. It, `offset` and `weights` may be the user's own arrays, so never write to them.
    """

    dense: np.ndarray
    dense_positions: np.ndarray
    groups: tuple[Group, ...]
    weights: np.ndarray | None
    width: int
    response: np.ndarray | None = None
    offset: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return self.dense.shape[1]

    def at(self, rows: np.ndarray) -> "Block":
        """Some of the rows."""

        def cut(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[..., rows]

        groups = tuple(replace(own, cells=own.cells[rows], values=cut(own.values)) for own in self.groups)
        others = cut(self.weights), self.width, cut(self.response), cut(self.offset)
        return Block(self.dense[:, rows], self.dense_positions, groups, *others)

    def with_response(self, n_columns: int, response: np.ndarray, weights: np.ndarray | None) -> "Block":
        """X with one other response and other weights. A writeable `dense` is overwritten."""
        n_dense = len(self.dense) - (self.width - n_columns) + 1
        dense = self.dense[:n_dense] if self.dense.flags.writeable else self.dense[:n_dense].copy()
        dense[-1] = response
        positions = self.dense_positions[:n_dense]
        return Block(dense, positions, self.groups, weights, n_columns + 1, self.response, self.offset)

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """coefficients @ [X y].T, where coefficients for the responses may be left off."""
        positions = self.dense_positions[: len(self.dense) - (self.width - coefficients.shape[1])]
        result = combined(coefficients[:, positions], self.dense[: len(positions)])
        for group in self.groups:
            part = group.combined(coefficients)
            result += part if group.values is None else part * group.values
        return result

    def dot(self, vectors: np.ndarray) -> np.ndarray:
        """vectors @ [X y]"""
        result = np.empty((len(vectors), self.width))
        result[:, self.dense_positions] = dots(vectors, self.dense)
        for group in self.groups:
            result[:, group.positions] = group.coding.to_columns(cell_sums(group, vectors))
        return result

    def lengths(self, scales: np.ndarray) -> np.ndarray:
        """The length of each row of X, once each column is multiplied by its scale."""
        positions = self.dense_positions[self.dense_positions < len(scales)]
        squares = np.square(self.dense[: len(positions)] * scales[positions, None]).sum(axis=0)
        for group in self.groups:
            coding, own = group.coding, scales[group.positions]
            by_cell = (
                coding.to_cells(own[None])[0]
                if coding.matrix is None
                else np.linalg.norm(coding.matrix * own, axis=1)
            )
            squares += np.square(by_cell.take(group.cells) * (1 if group.values is None else group.values))
        return np.sqrt(squares)

    def column_sums(self) -> np.ndarray:
        """The unweighted sum of each column of [X y]."""
        return self.dot(np.ones((1, self.n_rows)))[0]

    def columns(self) -> np.ndarray:
        """[X y].T in full."""
        if not self.groups:
            return self.dense
        require_room(self.n_rows, self.width)
        result = np.empty((self.width, self.n_rows))
        result[self.dense_positions] = self.dense
        for group in self.groups:
            result[group.positions] = group.coding.columns_at(group.cells)
            if group.values is not None:
                result[group.positions] *= group.values
        return result

    @cached_property
    def _sliced(self) -> SlicedMatrix:
        return SlicedMatrix(self.dense)

    def combine_exactly(self, coefficients: Pair) -> Pair:
        """`combine`, with twice the digits."""

        def at(positions: np.ndarray) -> Pair:
            return coefficients[0][:, positions], coefficients[1][:, positions]

        result = self._sliced.combine_rows(at(self.dense_positions) if self.groups else coefficients)
        for group in self.groups:
            high, low = group.coding.to_cells_exactly(at(group.positions))
            part = high.take(group.cells, axis=1), low.take(group.cells, axis=1)
            result = exact.add(result, part if group.values is None else exact.multiply(part, group.values))
        return result

    def dot_exactly(self, vectors: Pair) -> Pair:
        """`dot`, with twice the digits."""
        dense = self._sliced.dot_rows(vectors)
        if not self.groups:
            return dense
        result = np.empty((2, len(vectors[0]), self.width))
        result[:, :, self.dense_positions] = dense
        for group in self.groups:
            products = vectors if group.values is None else exact.multiply(vectors, group.values)
            sums = exact.group_sums(group.cells, group.coding.n_cells, products)
            result[:, :, group.positions] = group.coding.to_columns_exactly(sums)
        return result[0], result[1]

    def largest(self) -> np.ndarray:
        """The size of each column's largest value, contrasts aside."""
        sizes = np.ones(self.width)
        sizes[self.dense_positions] = np.abs(self.dense).max(axis=1)
        for group in self.groups:
            if group.values is not None:
                sizes[group.positions] = np.abs(group.values).max()
        return sizes

    def divided(self, divisors: np.ndarray) -> "Block":
        """The block with each column divided by a number that came from `largest`."""
        groups = tuple(
            group
            if group.values is None
            else replace(group, values=group.values / divisors[group.positions[0]])
            for group in self.groups
        )
        return replace(self, dense=self.dense / divisors[self.dense_positions, None], groups=groups)


def cell_sums(group: Group, vectors: np.ndarray) -> np.ndarray:
    """For each vector, its sums with the group's values within cells."""
    size, values = group.coding.n_cells, group.values
    sums = [
        np.bincount(group.cells, vector if values is None else vector * values, size) for vector in vectors
    ]
    return np.array(sums).reshape(len(vectors), size)
