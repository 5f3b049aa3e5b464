"""Satterthwaite's degrees of freedom for a variance that is summed from adjusted clusters.

They are tr(G)² / tr(G²), where G holds the covariances of the clusters' adjusted scores. Off its
diagonal G is a product of narrow matrices, so its squares are summed without making it.
"""

import numpy as np

from pylm.methods.robust.adjusted import AdjustedClusters
from pylm.methods.robust.meat import NO_ROOM, spans

_MOST_CELLS = 1 << 21
_WIDEST_QUARTIC = 24


def _is_quartic_quicker(clusters: AdjustedClusters, n_functions: int) -> bool:
    return clusters.width <= _WIDEST_QUARTIC and min(n_functions, clusters.count) > clusters.width**2


def cost_of_df(clusters: AdjustedClusters, n_functions: int) -> int:
    """Roughly the multiplications that `satterthwaite` takes."""
    width, count = clusters.width, clusters.count
    if _is_quartic_quicker(clusters, n_functions):
        return (count + n_functions) * width**4
    n_rows = sum(number * min(size, 2 * width) for number, size in clusters.batch_shapes)
    return n_functions * width * (n_rows + count * min(width, count))


def satterthwaite(clusters: AdjustedClusters, rows: np.ndarray) -> np.ndarray:
    """For each row of `clusters.columns_of(L·S)`."""
    sizes = np.abs(rows).max(axis=1, keepdims=True, initial=0)
    rows = rows / np.where(sizes > 0, sizes, 1)  # their fourth powers must fit in a float
    if _is_quartic_quicker(clusters, len(rows)):
        return _by_quartic(clusters, rows)
    most_held = max(min(clusters.count, clusters.width), *(number for number, _ in clusters.batch_shapes))
    step = max(1, _MOST_CELLS // (most_held * (clusters.width + 1)))
    starts = range(0, max(1, len(rows)), step)
    return np.concatenate([_directly(clusters, rows[at : at + step].T) for at in starts])


def _ratio(
    clusters: AdjustedClusters,
    trace: np.ndarray,
    squares: np.ndarray,
    light: np.ndarray | None,
    heavy: np.ndarray,
) -> np.ndarray:
    """For each function: the sides of the `heavy` clusters, and the sum of the others' products.

    `squares` has those of G's diagonal, less what `light` would put there.
    """
    partners = clusters.swapped(heavy)
    squares = squares + np.square(heavy @ partners.mT * (1 - np.eye(heavy.shape[1]))).sum(axis=(1, 2))
    if light is not None:
        squares += np.einsum("qij,qji->q", light, light) + 2 * np.einsum(
            "qgi,qgi->q", partners @ light, heavy
        )
    return trace**2 / np.where(squares > 0, squares, np.nan)


def _directly(clusters: AdjustedClusters, functions: np.ndarray) -> np.ndarray:
    (trace, squares), light, heavy = np.zeros((2, functions.shape[1])), None, []
    for batch in clusters.batches():
        diagonal = np.square(batch.seen @ functions).sum(axis=1)
        trace += diagonal.sum(axis=0)
        squares += np.square(diagonal).sum(axis=0)
        sides = ((batch.adjusted @ functions).mT @ batch.sides).transpose(1, 0, 2)
        is_heavy = batch.is_heavy | (clusters.count <= clusters.width)
        heavy.append(sides[:, is_heavy])
        if not is_heavy.all():
            sides = sides[:, ~is_heavy] if is_heavy.any() else sides
            partners = clusters.swapped(sides)
            light = sides.mT @ partners + (0 if light is None else light)
            squares -= np.square(np.einsum("qgi,qgi->qg", sides, partners)).sum(axis=1)
    return _ratio(clusters, trace, squares, light, np.concatenate(heavy, axis=1))


def _by_quartic(clusters: AdjustedClusters, rows: np.ndarray) -> np.ndarray:
    """The same sums as polynomials in a row, whose coefficients are summed over the clusters once."""
    # In a basis in which tr(G) is the sum of squares, the terms of the polynomials do not cancel.
    total = sum(np.tensordot(batch.seen, batch.seen, ((0, 1), (0, 1))) for batch in clusters.batches())
    sizes, vectors = np.linalg.eigh(total)
    is_seen, width = sizes > NO_ROOM * sizes[-1], len(sizes)
    roots, vectors = np.sqrt(np.where(is_seen, sizes, 1)), vectors * is_seen
    basis, rows = vectors / roots, rows @ vectors * roots
    quartic, products, heavy = np.zeros((width**2, width**2)), np.zeros(1), []
    for batch in clusters.batches():
        seen, sides = batch.seen @ basis, (batch.adjusted @ basis).mT @ batch.sides
        heavy.append(sides[batch.is_heavy])
        sides = sides[~batch.is_heavy]
        partners = clusters.swapped(sides)
        diagonal, own = (seen.mT @ seen).reshape(-1, width**2), (sides @ partners.mT).reshape(-1, width**2)
        quartic += diagonal.T @ diagonal - own.T @ own
        products = products + np.tensordot(sides, partners, (0, 0))
    products, df = products.transpose(0, 2, 1, 3).copy(), np.empty(len(rows))
    for start, stop in spans(len(rows), 4 * width**2):
        own = rows[start:stop]
        pairs = (own[:, :, None] * own[:, None]).reshape(len(own), -1)
        light = np.tensordot(pairs.reshape(-1, width, width), products)
        sides = np.tensordot(own, np.concatenate(heavy), (1, 1))
        df[start:stop] = _ratio(
            clusters, np.square(own).sum(axis=1), (pairs @ quartic * pairs).sum(axis=1), light, sides
        )
    return df
