"""What the cross products of a problem give, before any look at its residuals."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pylm.solver.crossproducts import CrossProducts, Passes
from pylm.solver.decompose import Columns, Decomposed, Gram, decompose
from pylm.solver.root import Root
from pylm.solver.triangle import LevelTriangle, Triangle


class Decomposition(NamedTuple):
    """`squares` are those of each column of [X y], and `centred_squares` those that were summed."""

    kept: np.ndarray
    root: Root
    triangle: Triangle | LevelTriangle
    coefficients: np.ndarray
    squares: np.ndarray
    centred_squares: np.ndarray
    residual_products: np.ndarray
    needed_stand_ins: bool


def squares_of(products: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
    """The sum of squares of each column before it was centred."""
    if shift is None:
        return products.diagonal()
    return products.diagonal() + shift * (2 * products[0] + shift * products[0, 0])


def _again(passes: Passes, stand_ins: np.ndarray, exact: bool) -> Gram:
    products = passes.run(stand_ins, exact).products
    return Gram(products, products.diagonal())


def dense_decomposition(passes: Passes, first: CrossProducts, tol: float, thorough: bool) -> Decomposition:
    p, shift, products = passes.problem.n_columns, passes.shift, first.products
    squares, gram = squares_of(products, shift), Gram(products, products.diagonal().copy())
    columns = Columns(p, squares, shift, passes.problem.n_weighted_rows, gram, partial(_again, passes))
    return uncentred(decompose(columns, tol, thorough), shift, squares, gram.scales)


def uncentred(
    found: Decomposed, shift: np.ndarray | None, squares: np.ndarray, centred_squares: np.ndarray
) -> Decomposition:
    """The decomposition of all columns of X as they are. It takes over the arrays of `found`."""
    p = len(found.kept)
    factor, effects, coefficients = found.factor, found.effects, found.inverse @ found.effects
    if shift is not None:
        coefficients[0] += shift[p:]
        effects[0] += factor[0, 0] * shift[p:]
        factor[0] += factor[0, 0] * shift[:p]
    return Decomposition(
        found.kept,
        Root(found.inverse),
        Triangle(factor, effects),
        coefficients,
        squares,
        centred_squares,
        found.residual_products,
        found.needed_stand_ins,
    )
