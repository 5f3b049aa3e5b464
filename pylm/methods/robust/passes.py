"""The passes that sum scores: row by row, and cluster by cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from pylm.core.working import Piece, WorkingFit
from pylm.errors import PylmValueError
from pylm.methods.robust.meat import NO_ROOM, Basis, Meat, Rotated, add_product
from pylm.rlang.syntax import Expr
from pylm.rlang.values import Numeric, Vector, as_numeric, is_missing, take
from pylm.sources.scope import Surroundings

T = TypeVar("T")

_MOST_SUMS_FOR_A_PIECE = 1 << 16


class Beside(NamedTuple):
    """What each piece gets beside it: `values` for the rows in use, or `expressions` of its own columns."""

    values: Sequence[Vector] = ()
    expressions: Sequence[Expr] = ()
    surroundings: Surroundings | None = None


def _from_start(start: Callable[[], T], add: Callable[[T, Piece], Any], piece: Piece) -> T:
    total = start()
    add(total, piece)
    return total


def _accumulated(
    fit: WorkingFit,
    basis: Basis,
    start: Callable[[], T],
    add: Callable[[T, Piece], Any],
    merge: Any,
    beside: Beside,
    n_clusters: int = 0,
) -> T:
    """A total to which each piece is added: wherever the data is, or in place if it is large."""
    size = (sum(basis.shape) + n_clusters) * basis.shape[1]
    if fit.data.in_memory and not beside.expressions and size <= _MOST_SUMS_FOR_A_PIECE:
        return fit.fold_with(beside.values, partial(_from_start, start, add), merge)
    if beside.expressions or not (beside.values or fit.data.in_memory):
        return fit.fold(partial(_from_start, start, add), merge, beside.expressions, beside.surroundings)
    total = start()
    for rows, piece in fit.in_order(n_clusters):
        add(total, piece._replace(beside=tuple(take(value, rows) for value in beside.values)))
    return total


@dataclass
class RowSums:
    meat: Meat
    greatest_hat: float = 0

    @classmethod
    def start(cls, basis: Basis) -> "RowSums":
        return cls(Meat(*basis.shape))

    def merged(self, other: "RowSums") -> "RowSums":
        return RowSums(self.meat + other.meat, max(self.greatest_hat, other.greatest_hat))


Adjustment = Callable[[Piece, np.ndarray], np.ndarray]


def _add_rows(basis: Basis, adjusted: Adjustment, total: RowSums, piece: Piece) -> None:
    rotated = basis.of_block(piece.block)
    hat = rotated.squares() * (1 if piece.weights is None else piece.weights)
    total.meat.add(basis.scores(piece._replace(residuals=adjusted(piece, hat)), rotated))
    total.greatest_hat = max(total.greatest_hat, hat.max())


def inflated(power: float | np.ndarray, piece: Piece, hat: np.ndarray) -> np.ndarray:
    """Residuals whose squares are divided by (1 - hat)^power. At a leverage of 1 they are zero."""
    return piece.residuals * (hat < 1 - NO_ROOM) / np.maximum(1 - hat, NO_ROOM) ** (power / 2)


def by_row(fit: WorkingFit, basis: Basis, adjusted: Adjustment, values: Sequence[Vector] = ()) -> RowSums:
    """The products of the scores, with the residuals that `adjusted` makes of a piece and its leverages."""
    add = partial(_add_rows, basis, adjusted)
    return _accumulated(fit, basis, partial(RowSums.start, basis), add, RowSums.merged, Beside(values))


def _key(value: Vector) -> np.ndarray:
    """An integer for each row, which is the same for one label in whatever piece it comes."""
    if is_missing(value).any():
        raise PylmValueError("cluster is missing in some rows. Fill it in, or fit the model without them.")
    if not isinstance(value, Numeric):
        places, used = pd.factorize(value.codes)
        return pd.util.hash_array(np.array([str(value.levels[code]) for code in used], object))[places]
    if value.stored.size != len(value):
        raise PylmValueError('cluster must give plain columns, as in "~ firm" or data["firm"].')
    numbers = value.stored.ravel()
    if numbers.dtype.kind == "f":
        is_whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**63)
        whole = np.where(is_whole, numbers, 0).astype(np.int64)
        numbers = np.where(is_whole, whole, numbers.astype(float).view(np.int64))
    return numbers.astype(np.uint64)


def cluster_keys(values: Sequence[Vector]) -> np.ndarray:
    """A key for each row's combination of the values."""
    return reduce(lambda keys, more: pd.util.hash_array(keys) + more, map(_key, values))


def _tally_piece(ways: Sequence[int], piece: Piece) -> np.ndarray:
    keys = cluster_keys([piece.beside[way] for way in ways])
    return _at_most_twice(keys if piece.weights is None else keys[piece.weights > 0])


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place in a list that has them all, and that list. Codes and most IDs need no hashing."""
    if (greatest := keys.max(initial=0)) < len(keys):
        return keys.view(np.int64), np.arange(greatest + 1, dtype=np.uint64)
    return pd.factorize(keys)


def _at_most_twice(*keys: np.ndarray) -> np.ndarray:
    places, distinct = _numbered(np.concatenate(keys))
    return np.repeat(distinct, np.minimum(np.bincount(places), 2))


@dataclass
class _ClusterSums:
    """A row that is a cluster by itself goes straight into `meat`. Each other cluster has a sum.

    Without levels, the sums are in X's own basis: to turn them afterwards is as exact, and far less work.
    """

    meat: Meat
    sums: Rotated

    @classmethod
    def start(cls, basis: Basis, size: int) -> "_ClusterSums":
        n_own, n_shared = basis.shape
        own = sparse.csr_array((size, n_own)) if n_own else np.empty((size, 0))
        width = n_shared if n_own else basis.n_responses * len(basis.root.shared)
        return cls(Meat(n_own, n_shared), Rotated(own, np.zeros((size, width))))

    def merged(self, other: "_ClusterSums") -> "_ClusterSums":
        sums = Rotated(self.sums.own + other.sums.own, self.sums.shared + other.sums.shared)
        return _ClusterSums(self.meat + other.meat, sums)

    def finished(self, basis: Basis) -> Meat:
        return self.meat.add(self.sums if len(basis.levels) else basis.of_rows(self.sums.shared), apart=True)


def _places_by_key(ways: Sequence[int], shared_keys: pd.Index, piece: Piece) -> np.ndarray:
    return shared_keys.get_indexer(cluster_keys([piece.beside[way] for way in ways]))


def _places_beside(piece: Piece) -> np.ndarray:
    return as_numeric(piece.beside[0]).stored


def _add_clusters(
    basis: Basis, places_of: Callable[[Piece], np.ndarray], total: _ClusterSums, piece: Piece
) -> None:
    """`places_of` gives each row's place among the sums, or -1."""
    places, n_sums = places_of(piece), len(total.sums.shared)
    is_shared = places >= 0
    shared: slice | np.ndarray = slice(None)
    starts = np.arange(len(places) + 1)
    if not is_shared.all():
        shared, starts, alone = is_shared, np.append(0, np.cumsum(is_shared)), np.flatnonzero(~is_shared)
        weights = None if piece.weights is None else piece.weights[alone]
        total.meat.add(basis.scores(Piece(piece.block.at(alone), weights, piece.residuals[:, alone])))

    def members(values: np.ndarray) -> Any:
        return sparse.csc_array((values[shared], places[shared], starts), shape=(n_sums, len(places)))

    if len(basis.levels):
        scores, ones = basis.scores(piece), members(np.ones(len(places)))
        add_product(total.sums.shared, ones.T, scores.shared)
        total.sums = total.sums._replace(own=total.sums.own + ones.tocsr() @ scores.own)
        return
    columns = piece.block.columns()[: len(basis.root.shared)].T
    for number, residuals in enumerate(piece.residuals):
        sums = total.sums.shared[:, number * columns.shape[1] : (number + 1) * columns.shape[1]]
        factors = members(residuals if piece.weights is None else residuals * piece.weights)
        if n_sums <= 4 * len(places):
            sums += factors @ columns
        else:
            add_product(sums, factors.T, columns)


def check_cluster_count(count: int) -> int:
    if count < 2:
        raise PylmValueError("cluster puts all the rows in one cluster, and at least two are needed.")
    return count


def by_cluster(fit: WorkingFit, basis: Basis, beside: Beside, ways: Sequence[int] = (0,)) -> tuple[Meat, int]:
    """The products of the clusters' sums of scores, and how many clusters have any weight.

    A cluster is one combination of those variables of `beside` that `ways` counts.
    """
    if beside.expressions:
        keys = fit.fold(partial(_tally_piece, ways), _at_most_twice, beside.expressions, beside.surroundings)
        shared_keys = pd.Index(keys[1:][keys[1:] == keys[:-1]])
        shared_keys.get_indexer(keys[:1])  # builds its hash table before threads share it
        count, n_shared = len(keys) - len(shared_keys), len(shared_keys)
        add = partial(_add_clusters, basis, partial(_places_by_key, ways, shared_keys))
    else:
        places, distinct = _numbered(cluster_keys([beside.values[way] for way in ways]))
        sizes = np.bincount(places, fit.data.is_counted if fit.data.is_weighted else None, len(distinct))
        count, n_shared = int(np.count_nonzero(sizes)), int(np.count_nonzero(sizes > 1))
        beside = Beside([Numeric(np.where(sizes > 1, np.cumsum(sizes > 1) - 1, -1).take(places), "integer")])
        add = partial(_add_clusters, basis, _places_beside)
    check_cluster_count(count)
    start = partial(_ClusterSums.start, basis, n_shared)
    total = _accumulated(fit, basis, start, add, _ClusterSums.merged, beside, n_shared)
    return total.finished(basis), count
