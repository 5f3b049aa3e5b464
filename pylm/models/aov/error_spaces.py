"""The spaces that the terms of an `Error()` span, one within the next.

A term has a column for each of its cells. The term with most cells is projected out by averaging,
and what it leaves of the others falls into small blocks, such as one for each subject. So the work
grows with the number of subjects, not with its cube.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from pylm.errors import PylmValueError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LARGEST_BLOCK = 5_000
_LEAST_EIGENVALUE = 1e-10  # of products of columns of length 1

Term = tuple[int, ...]


def crossed(codes: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """A number for each combination of codes that occurs, counted from 0."""
    cells = np.zeros(n_rows, np.intp)
    for own in codes:
        cells = np.unique(cells * (int(own.max()) + 1) + own, return_inverse=True)[1]
    return cells


def _pseudo_inverse(products: csr_array) -> tuple[csr_array, int]:
    """That of a symmetric matrix, block by block, and its rank."""
    from scipy import sparse

    blocks = sparse.csgraph.connected_components(products, directed=False)[1]
    sizes, order = np.bincount(blocks)[blocks], np.argsort(blocks, kind="stable")
    if sizes.max() > _LARGEST_BLOCK:
        raise PylmValueError(
            f"Error() crosses two terms that each have over {_LARGEST_BLOCK:,} cells. Remove one of them."
        )
    inverse, rank = sparse.csr_array(products.shape), 0
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        rows, columns = np.repeat(members, size, axis=1).ravel(), np.tile(members, size).ravel()
        values, vectors = np.linalg.eigh(np.asarray(products[rows, columns]).reshape(-1, size, size))
        kept = values > _LEAST_EIGENVALUE
        own = vectors * (kept / np.where(kept, values, 1))[:, None] @ vectors.swapaxes(1, 2)
        inverse = inverse + sparse.csr_array((own.ravel(), (rows, columns)), products.shape)
        rank = rank + int(kept.sum())
    return inverse, rank


class ErrorSpace:
    """The span of some terms. A variable is a factor's codes, or else a matrix with a row for each row."""

    def __init__(self, terms: Sequence[Term], variables: Sequence[np.ndarray], n_rows: int) -> None:
        from scipy import sparse

        numeric = {at for at, values in enumerate(variables) if values.ndim == 2}

        def columns_of(term: Term) -> csr_array:
            cells = crossed([variables[at] for at in term if at not in numeric], n_rows)
            pieces = []
            for factors in product(*(variables[at].T for at in term if at in numeric)):
                values = np.prod([np.ones(n_rows), *factors], axis=0)
                if factors and tuple(at for at in term if at not in numeric) in terms:  # only keeps digits
                    values -= (np.bincount(cells, values) / np.bincount(cells))[cells]
                    values[np.abs(values) < 1e-12 * np.abs(np.prod(factors, axis=0))] = 0
                lengths = np.sqrt(np.bincount(cells, values * values))[cells]
                pieces.append(
                    sparse.csr_array((values / np.where(lengths > 0, lengths, 1), (np.arange(n_rows), cells)))
                )
            return sparse.hstack(pieces, "csr")

        needed = [
            term
            for term in terms
            if not any(set(term) < set(other) and not numeric & (set(other) - set(term)) for other in terms)
        ]
        columns = {term: columns_of(term) for term in needed}
        largest = max(
            (term for term in needed if not numeric & set(term)),
            key=lambda own: columns[own].shape[1],
            default=None,
        )
        averaged = sparse.csr_array((n_rows, 0)) if largest is None else columns.pop(largest)
        others = sparse.hstack([*columns.values(), sparse.csr_array((n_rows, 1))], "csr")
        self._shared = averaged.T @ others
        self._inverse, rank = _pseudo_inverse(
            sparse.csr_array(others.T @ others - self._shared.T @ self._shared)
        )
        self.columns = sparse.hstack([averaged, others], "csr")
        self.rank = averaged.shape[1] + rank

    def coefficients(self, sums: np.ndarray) -> np.ndarray:
        """Those of the regression of V on the `columns`, from `sums`, which are columns' @ V."""
        averaged, others = np.split(sums, [self._shared.shape[0]])
        slopes = self._inverse @ (others - self._shared.T @ averaged)
        return np.vstack([averaged - self._shared @ slopes, slopes])
