"""Eliminate one factor with very many levels, in time and memory that are linear in their number.

Its columns are orthogonal to each other, so taking them out of the other columns only subtracts
each level's mean. The rows of a level that has no column, such as the reference level, are left as
they are: the coefficients are then R's own, with no change of coding.
"""

import numpy as np

from pylm.solver.arrangement import Arrangement
from pylm.solver.blocks import as_run
from pylm.solver.crossproducts import CrossProducts, Passes
from pylm.solver.decompose import SMALLEST_TOL, Columns, Decomposed, Gram, decompose
from pylm.solver.decomposition import Decomposition, squares_of
from pylm.solver.products import combined, shared_out_dots
from pylm.solver.root import Root
from pylm.solver.triangle import LevelTriangle
from pylm.threads import mapped

_CELLS_AT_ONCE = 1 << 17
_ROUNDING = 1e-15  # of a column of length 1
_TELLING = 10  # times the variation within levels; a smaller mean has no bearing on aliasing


class _Sums:
    """One pass's cross products, split into a part within cells and each cell's own part.

    `by_cell` has each cell's sums over the root of its weight: the coordinates along its indicator.
    """

    def __init__(self, sums: CrossProducts, indicators: np.ndarray) -> None:
        self.total, self.by_cell = sums.products, sums.by_cell
        self.roots = np.sqrt(sums.counts)
        self.by_cell *= np.divide(1, self.roots, out=np.zeros_like(self.roots), where=self.roots > 0)
        self.within = self.total - shared_out_dots(self.by_cell)
        # The intercept and the columns of a coarser factor are constant within cells, and no rounding
        # error is left in them. A cell's weight was summed in the same order as theirs.
        self.constant = np.zeros(len(self.total), dtype=bool)
        suspects = (
            self.within.diagonal()[: len(indicators)] <= 1e-9 * self.total.diagonal()[: len(indicators)]
        )
        for column in np.flatnonzero(indicators & suspects):
            along = self.by_cell[column]
            self.constant[column] = ((along == 0) | (np.abs(along - self.roots) <= _ROUNDING * along)).all()
        self.within[self.constant] = self.within[:, self.constant] = 0

    def gram(self, eliminated: np.ndarray) -> Gram:
        """The cross products once the means of the `eliminated` cells are taken off."""
        left = self.by_cell[:, ~eliminated & (self.roots > 0)]
        products = self.within + left @ left.T
        # The means are as long as the columns at most, and carry rounding errors of their own.
        return Gram(products, np.where(self.constant, products.diagonal(), 4 * self.total.diagonal()))


class Elimination:
    """The decomposition of a problem whose `passes` set a factor apart."""

    def __init__(self, passes: Passes, first: CrossProducts, thorough: bool) -> None:
        assert passes.apart is not None
        self._passes, self._thorough = passes, thorough
        self._columns, self._cells = passes.apart.positions, np.asarray(passes.apart.coding.kept)
        self._others = passes.others[passes.others < passes.problem.n_columns]
        self._n_leading = int(np.searchsorted(self._others, self._columns[0]))
        self._squares, self._counts = squares_of(first.products, passes.shift), first.counts
        self._first = self._last = _Sums(first, passes.indicators)
        self._taken_off = np.empty((0, len(first.counts)))
        self._eliminated = np.zeros(len(first.counts), dtype=bool)
        self._eliminated[self._cells] = first.counts[self._cells] > 0

    def _centred(self, combinations: np.ndarray) -> np.ndarray:
        """Combinations of the first few other columns (one in each row), in terms of the centred ones."""
        centred = combinations.copy()
        if self._passes.shift is not None:
            centred[:, 0] += combinations @ self._passes.shift[: combinations.shape[1]]
        return centred

    def _again(self, stand_ins: np.ndarray, exact: bool) -> Gram:
        """A stand-in has its means taken off row by row, so that its cross products lose nothing to them."""
        along = combined(self._centred(stand_ins), self._first.by_cell[: len(self._others)])
        means = np.divide(along, self._first.roots, out=np.zeros_like(along), where=self._eliminated)
        in_x = np.zeros((len(stand_ins), self._passes.problem.n_columns))
        in_x[:, self._others], in_x[:, self._columns] = stand_ins, -means[:, self._cells]
        self._last = _Sums(self._passes.run(in_x, exact), self._passes.indicators)
        self._taken_off = means
        return self._last.gram(self._eliminated)

    def _within(self, tols: np.ndarray) -> Decomposed:
        """The other columns, after the eliminated ones."""
        self._last, self._taken_off = self._first, self._taken_off[:0]
        room = self._passes.problem.n_weighted_rows - int(self._eliminated.sum())
        gram = self._first.gram(self._eliminated)
        columns = Columns(len(self._others), self._squares, self._passes.shift, room, gram, self._again)
        return decompose(columns, tols, self._thorough)

    def _leading_alone(self, tol: float) -> Decomposed:
        n, passes = self._n_leading, self._passes

        def gram(products: np.ndarray) -> Gram:
            chosen = np.r_[:n, len(self._squares) : len(products)]
            return Gram(products[np.ix_(chosen, chosen)], products.diagonal()[chosen])

        return decompose(
            Columns(
                n,
                self._squares[:n],
                passes.shift,
                passes.problem.n_weighted_rows,
                gram(self._first.total),
                lambda stand_ins, exact: gram(passes.run(stand_ins, exact).products),
            ),
            tol,
            self._thorough,
        )

    def decomposition(self, tol: float) -> Decomposition:
        """R judges the columns before the factor without it, and aliases the factor's own in their place."""
        n, tols = self._n_leading, np.full(len(self._others), tol)
        tols[:n] = SMALLEST_TOL
        found = self._within(tols)
        growth = np.sqrt(self._squares[:n]) @ np.abs(found.inverse[:n, :n])
        if not (found.kept[:n].all() and (growth * max(tol, SMALLEST_TOL) < 0.1).all()):
            alone, cells = self._leading_alone(tol), np.flatnonzero(self._eliminated)
            orthonormal = self._centred(alone.inverse.T)
            within = orthonormal @ found.factor[: np.count_nonzero(found.kept[:n]), :n].T
            by_level = combined(orthonormal, self._first.by_cell[:n])[:, cells]
            self._eliminated[cells[_aliased_levels(within, by_level, max(tol, SMALLEST_TOL))]] = False
            tols[:n] = np.where(alone.kept, SMALLEST_TOL, np.inf)
            found = self._within(tols)
        return self._assembled(found)

    def _shared(self, found: Decomposed, columns: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The rows of `found.inverse`, and for each level what takes its mean off them."""
        transposed = np.zeros((len(found.factor), self._passes.problem.n_columns))
        transposed[:, self._others] = found.inverse.T
        weights = np.zeros((len(found.factor), len(self._last.by_cell)))
        weights[:, found.used] = found.used_inverse.T
        step = max(1, _CELLS_AT_ONCE // len(self._last.by_cell))

        def fill(start: int) -> None:
            some = as_run(cells[start : start + step])
            along = self._last.by_cell[:, some] / -self._first.roots[some]
            along[len(self._squares) :] -= self._taken_off[:, some]
            transposed[:, as_run(columns[start : start + step])] = combined(weights, along)

        mapped(fill, range(0, len(cells), step), list)
        return transposed.T

    def _assembled(self, found: Decomposed) -> Decomposition:
        passes, first, p, q = self._passes, self._first, self._passes.problem.n_columns, len(self._others)
        is_kept = self._eliminated[self._cells]
        columns, cells = self._columns[is_kept], self._cells[is_kept]
        kept, own = np.zeros(p, dtype=bool), np.zeros(p)
        kept[self._others], kept[columns], own[columns] = found.kept, True, 1 / first.roots[cells]

        leading = np.flatnonzero(found.kept[: self._n_leading])
        arrangement = Arrangement(
            found.factor[: len(leading), leading], first.by_cell, leading, cells, first.roots[cells]
        )
        root = Root(self._shared(found, columns, cells), own, arrangement)
        coefficients = combined(found.effects.T, root.shared.T).T
        coefficients[columns] += (first.by_cell[q:, cells] * own[columns]).T
        if passes.shift is not None:
            coefficients[0] += passes.shift[q:]

        is_dropped = ~is_kept & (self._counts[self._cells] > 0)
        dropped = self._cells[is_dropped]
        of_dropped = (
            self._last.by_cell[:, dropped][found.used] * first.roots[dropped]
        ).T @ found.used_inverse
        width = p + len(self._squares) - q
        triangle = LevelTriangle(
            kept,
            passes.others,
            columns,
            self._columns[is_dropped],
            np.concatenate([found.factor.T, found.effects.T, of_dropped]),
            first.by_cell,
            cells,
            arrangement,
            passes.shift,
            np.ones(width),
        )
        squares = np.empty((2, width))
        squares[:, passes.others] = self._squares, first.total.diagonal()
        squares[:, self._columns] = self._counts[self._cells]
        return Decomposition(
            kept,
            root,
            triangle,
            coefficients,
            squares[0],
            squares[1],
            found.residual_products,
            found.needed_stand_ins,
        )


def _aliased_levels(within: np.ndarray, by_level: np.ndarray, tol: float) -> list[int]:
    """The levels that R aliases, given orthonormal columns before the factor, one in each row.

    They are split into coordinates `within` levels and along each level. If a combination of them
    hardly varies within levels, the last level at which it is not zero depends on the earlier ones.
    """
    vectors, lengths, _ = np.linalg.svd(within)
    lengths = np.pad(lengths, (0, len(vectors) - len(lengths)))
    flat = lengths < tol
    # In these units, what lies within levels or along later ones has length 1 in every direction.
    rest = combined((vectors[:, flat] / np.maximum(lengths[flat], _ROUNDING)).T, by_level)
    aliased = []
    while len(telling := np.flatnonzero(np.einsum("ij,ij->j", rest, rest) > _TELLING**2)):
        level = int(telling[-1])
        length = float(np.linalg.norm(rest[:, level]))
        direction, rest = rest[:, level] / length, rest[:, :level]
        if length * tol > 1:
            aliased.append(level)
        left = 0 if length * tol > 1 else (1 + length**2) ** -0.5
        rest -= np.outer((1 - left) * direction, combined(direction[None], rest))
    return aliased
