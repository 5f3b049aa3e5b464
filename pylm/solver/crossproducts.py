"""One pass over the rows, for the cross products of [X y T].

T holds combinations of X's columns that stand in for its nearly dependent ones.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from pylm.solver.blocks import Block, Group, cell_sums
from pylm.solver.problem import Problem
from pylm.solver.products import dots


@dataclass(frozen=True)
class Basis:
    """`shift` is taken from the dense columns, and each row of `stand_ins` gives a column of T."""

    shift: np.ndarray | None
    stand_ins: np.ndarray
    exact: bool = False


def _product(*factors: np.ndarray | None) -> np.ndarray | None:
    result = None
    for factor in factors:
        if factor is not None:
            result = factor if result is None else result * factor
    return result


def _pair_sums(first: Group, second: Group, weights: np.ndarray | None) -> np.ndarray:
    """The sums for each pair of cells, or only the diagonal if the groups share their cells."""
    values = _product(weights, first.values, second.values)
    n, m = first.coding.n_cells, second.coding.n_cells
    if first.cells is second.cells:
        return np.bincount(first.cells, values, n)
    joint = first.cells * m
    joint += second.cells
    return np.bincount(joint, values, n * m).reshape(n, m)


def _block_sums(basis: Basis, block: Block) -> list[np.ndarray]:
    dense, weights = block.dense, block.weights
    if len(basis.stand_ins) and basis.exact:
        dense = np.concatenate([dense, block.combine_exactly((basis.stand_ins, 0 * basis.stand_ins))[0]])
    elif len(basis.stand_ins):
        dense = np.concatenate([dense, block.combine(basis.stand_ins)])
    elif not dense.flags.writeable:
        dense = dense.copy()
    # Working in place matters: fresh memory for each block can cost more than the arithmetic.
    if basis.shift is not None:
        dense[: len(basis.shift)] -= basis.shift[:, None]
    roots = None if weights is None else np.sqrt(weights)
    if roots is not None:
        dense *= roots
    sums = [dots(dense, dense)]
    if block.groups:
        if roots is not None:
            dense *= roots
        sums += [cell_sums(group, dense) for group in block.groups]
        sums += [_pair_sums(*pair, weights) for pair in combinations_with_replacement(block.groups, 2)]
    return sums


def _add_sums(total: list[np.ndarray], more: list[np.ndarray]) -> list[np.ndarray]:
    # Not in place: Dask may need a part's sums again if a worker dies.
    return [first + second for first, second in zip(total, more, strict=True)]


def cross_products(problem: Problem, model: Block, basis: Basis) -> np.ndarray:
    """The weighted cross products of [X y T]. `model` is any block, for its layout."""
    dense_sums, *rest = problem.fold(partial(_block_sums, basis), _add_sums)
    if not model.groups:
        return dense_sums
    size = model.width + len(basis.stand_ins)
    dense = np.concatenate([model.dense_positions, np.arange(model.width, size)])
    products = np.zeros((size, size))

    def place(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        products[np.ix_(rows, columns)] = values
        products[np.ix_(columns, rows)] = values.T

    place(dense, dense, dense_sums)
    sums = iter(rest)
    for group in model.groups:
        place(dense, group.positions, group.coding.to_columns(next(sums)))
    for first, second in combinations_with_replacement(model.groups, 2):
        by_cell = next(sums)
        if by_cell.ndim == 1 and first.coding is second.coding and first.coding.kept is not None:
            diagonal = by_cell[first.coding.kept]
            products[first.positions, second.positions] = products[second.positions, first.positions] = (
                diagonal
            )
        else:
            by_cell = np.diag(by_cell) if by_cell.ndim == 1 else by_cell
            place(
                second.positions,
                first.positions,
                first.coding.to_columns(second.coding.to_columns(by_cell).T),
            )
    return products
