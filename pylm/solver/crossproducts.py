"""One pass over the rows, for the cross products of [X y T].

T holds combinations of X's columns that stand in for its nearly dependent ones.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from pylm.sizes import SIZES
from pylm.solver.blocks import Block, Group, cell_sums
from pylm.solver.problem import Problem
from pylm.solver.products import new_vectors, own_dots


class _Basis(NamedTuple):
    """`shift` is taken from the dense columns, and each row of `stand_ins` gives a column of T."""

    shift: np.ndarray | None
    stand_ins: np.ndarray | None
    exact: bool


@dataclass(frozen=True)
class _LargeTable:
    """Sums by cell, in a table with more cells than a block has rows. Rows wait until they are as many."""

    size: int
    waiting: list[tuple[np.ndarray, np.ndarray | None]]
    earlier: Any = 0

    def __add__(self, other: "_LargeTable | np.ndarray") -> "_LargeTable":
        if isinstance(other, np.ndarray):
            other = _LargeTable(self.size, [], other)
        both = _LargeTable(self.size, self.waiting + other.waiting, _sum(self.earlier, other.earlier))
        is_due = sum(len(cells) for cells, _ in both.waiting) >= self.size
        return _LargeTable(self.size, [], both.total()) if is_due else both

    def total(self) -> np.ndarray:
        if not self.waiting:
            return self.earlier
        cells, values = zip(*self.waiting, strict=True)
        weights = None if values[0] is None else np.concatenate(values)
        return _sum(self.earlier, np.bincount(np.concatenate(cells), weights, self.size))


def _sum(first: Any, second: Any) -> Any:
    # Not in place: Dask may need a part's sums again if a worker dies.
    if isinstance(first, int) or isinstance(second, int):
        return second if isinstance(first, int) else first
    return second + first if isinstance(second, _LargeTable) else first + second


def _product(*factors: np.ndarray | None) -> np.ndarray | None:
    result = None
    for factor in factors:
        if factor is not None:
            result = factor if result is None else result * factor
    return result


def _pairs(groups: tuple[Group, ...]) -> list[tuple[Group, Group]]:
    """Each pair, with the group that has more cells second."""
    return list(combinations_with_replacement(sorted(groups, key=lambda own: own.coding.n_cells), 2))


def _pair_sums(first: Group, second: Group, weights: np.ndarray | None) -> np.ndarray | _LargeTable:
    """The sums for each pair of cells, row after row, or only the diagonal if the groups share cells."""
    values = _product(weights, first.values, second.values)
    n, m = first.coding.n_cells, second.coding.n_cells
    if first.cells is second.cells:
        return np.bincount(first.cells, values, n)
    joint = first.cells * m
    joint += second.cells
    return _LargeTable(n * m, [(joint, values)]) if n * m > len(joint) else np.bincount(joint, values, n * m)


def _block_sums(basis: _Basis, block: Block) -> list[Any]:
    dense, weights = block.dense, block.weights
    if (stand_ins := basis.stand_ins) is not None:
        more = (
            block.combine_exactly((stand_ins, 0 * stand_ins))[0] if basis.exact else block.combine(stand_ins)
        )
        dense = np.concatenate([dense, more], out=new_vectors(len(dense) + len(more), block.n_rows))
    elif not dense.flags.writeable:
        dense = dense.copy()
    # Working in place matters: fresh memory for each block can cost more than the arithmetic.
    if basis.shift is not None:
        dense[: len(basis.shift)] -= basis.shift[:, None]
    roots = None if weights is None else np.sqrt(weights)
    if roots is not None:
        dense *= roots
    sums: list[Any] = [own_dots(dense)]
    if block.groups:
        if roots is not None:
            dense *= roots
        sums += [cell_sums(group, dense[_n_known(basis, group) :]) for group in block.groups]
        sums += [_pair_sums(*pair, weights) for pair in _pairs(block.groups)]
    return sums


def _n_known(basis: _Basis, group: Group) -> int:
    """The sums of the intercept within a factor's cells are among that factor's sums with itself."""
    return int(basis.shift is not None and group.values is None)


def _add_sums(total: list[Any], more: list[Any]) -> list[Any]:
    return list(map(_sum, total, more))


def _layout_and_means(block: Block) -> tuple[Block, np.ndarray]:
    """The means shift the dense columns. They need not be exact, because the column of ones stays."""
    weights = block.weights if block.weights is not None and block.weights.any() else np.ones(block.n_rows)
    means = block.dense @ weights / weights.sum()
    means[0] = 0
    return block.at(np.arange(0)), means


class CrossProducts(NamedTuple):
    """Weighted cross products of the centred columns of [X y T], less any factor that is set apart.

    For each cell of that factor, `by_cell` has the sums of those columns and `counts` the weight.
    """

    products: np.ndarray
    by_cell: np.ndarray
    counts: np.ndarray


class Passes:
    """Takes the cross products of a problem. `apart` is its largest factor, if that has many levels.

    `plain` passes centre nothing and set nothing apart.
    """

    def __init__(self, problem: Problem, plain: bool = False) -> None:
        self.problem = problem
        self._layout, means = problem.on_sample(_layout_and_means)
        self._dense_shift = means if problem.has_intercept and not plain else None
        groups = () if plain else self._layout.groups
        indicators = [own for own in groups if own.values is None and own.coding.kept is not None]
        largest = max(indicators, key=lambda own: len(own.positions), default=None)
        self.apart = largest if largest and len(largest.positions) >= SIZES.fewest_eliminated_levels else None

    @cached_property
    def others(self) -> np.ndarray:
        """The columns of [X y] that are not set apart."""
        every = np.arange(self._layout.width)
        return every if self.apart is None else np.delete(every, self.apart.positions)

    def _among_others(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.apart is None else np.searchsorted(self.others, positions)

    @cached_property
    def shift(self) -> np.ndarray | None:
        """What is taken from each of the `others`. None without an intercept."""
        if self._dense_shift is None or not self._layout.groups:
            return self._dense_shift
        shift = np.zeros(len(self.others))
        shift[self._among_others(self._layout.dense_positions)] = self._dense_shift
        return shift

    @property
    def indicators(self) -> np.ndarray:
        """Which of the `others` hold only 0 and 1, as the intercept and a factor's columns do."""
        found = np.zeros(len(self.others), dtype=bool)
        found[0] = self.problem.has_intercept
        for group in self._layout.groups:
            if group is not self.apart and group.values is None and group.coding.kept is not None:
                found[self._among_others(group.positions)] = True
        return found

    def run(self, stand_ins: np.ndarray | None = None, exact: bool = False) -> CrossProducts:
        """One pass. Each row of `stand_ins` combines the first columns of X into a column of T."""
        basis = _Basis(self._dense_shift, None, exact)
        if stand_ins is not None and len(stand_ins):
            missing = self._layout.width - stand_ins.shape[1]
            basis = _Basis(self._dense_shift, np.pad(stand_ins, ((0, 0), (0, missing))), exact)
        sums = self.problem.fold(partial(_block_sums, basis), _add_sums)
        if not self._layout.groups:
            return CrossProducts(sums[0], sums[0][:, :0], sums[0][0, :0])
        return self._assembled(basis, sums)

    def _assembled(self, basis: _Basis, sums: list[Any]) -> CrossProducts:
        groups, apart, n_others = self._layout.groups, self.apart, len(self.others)
        size = n_others + (0 if basis.stand_ins is None else len(basis.stand_ins))
        dense = np.concatenate([self._among_others(self._layout.dense_positions), np.arange(n_others, size)])
        products, counts = np.zeros((size, size)), np.empty(0)
        by_cell = np.empty((size, 0 if apart is None else apart.coding.n_cells))

        def place(rows: np.ndarray, group: Group, table: np.ndarray) -> None:
            if group is apart:
                by_cell[rows] = table
            else:
                columns, values = self._among_others(group.positions), group.coding.to_columns(table)
                products[np.ix_(rows, columns)], products[np.ix_(columns, rows)] = values, values.T

        products[np.ix_(dense, dense)] = sums[0]
        for group, table in zip(groups, sums[1:], strict=False):
            place(dense[_n_known(basis, group) :], group, table)
        for (first, second), table in zip(_pairs(groups), sums[1 + len(groups) :], strict=True):
            table = table.total() if isinstance(table, _LargeTable) else table
            n, m = first.coding.n_cells, second.coding.n_cells
            if first is second and _n_known(basis, first):
                place(dense[:1], first, table[None])
            if first is second is apart:
                counts = table.astype(float)
                continue
            is_diagonal = len(table) < n * m
            if is_diagonal and first is second and first.coding.kept is not None:
                columns = self._among_others(first.positions)
                products[columns, columns] = table[first.coding.kept]
                continue
            table = np.diag(table) if is_diagonal else table.reshape(n, m)
            if first is apart:
                first, second, table = second, first, table.T
            place(self._among_others(first.positions), second, first.coding.to_rows(table))
        return CrossProducts(products, by_cell, counts)
