"""Clustered scores with residuals that are corrected for leverage.

After Bell and McCaffrey (2002), and Pustejovsky and Tipton (2018). For errors of equal variance, a
cluster's residuals have the covariance B, its block of (I - H)(I - H)'. They are multiplied by a
power of B's pseudo-inverse. B is the identity outside the span of the cluster's X and W·X, so a long
cluster is first cut down, by a QR decomposition, to as many rows as those have columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pylm.core.gathered import Gathered
from pylm.core.working import WorkingFit
from pylm.errors import PylmValueError
from pylm.methods.robust.meat import NO_ROOM, Basis, Meat, Rotated, spans
from pylm.methods.robust.passes import check_cluster_count

_MOST_LEVELS_AT_ONCE = 2_000
_LITTLE_ROOM = 0.01  # with less, a cluster's terms are too large to be added to a sum and taken off again


class Batch(NamedTuple):
    """Clusters of one size. Each array is (clusters, rows, columns), unless it says otherwise."""

    residuals: np.ndarray  # (clusters, rows)
    adjusted: np.ndarray  # B^-power · W·X·S
    seen: np.ndarray  # the part of W·X·S that is in B's range
    sides: np.ndarray  # Z: residuals in two clusters have the covariance -Z₁·swapped(Z₂)'
    is_heavy: np.ndarray  # (clusters,)


def _level_of_rows(own: sparse.csr_array) -> np.ndarray:
    levels = np.full(own.shape[0], -1)
    levels[np.diff(own.indptr) > 0] = own.indices
    return levels


class AdjustedClusters:
    """`keys` name the cluster of each gathered row.

    If `rescaled`, it is the errors times the roots of the weights that have equal variances.
    """

    def __init__(
        self, fit: WorkingFit, basis: Basis, rows: Gathered, keys: np.ndarray, power: float, rescaled: bool
    ) -> None:
        self._basis, self._power = basis, power
        self._is_oblique = fit.data.is_weighted and not rescaled
        codes, distinct = pd.factorize(keys[rows.is_counted])
        self.count, sizes = check_cluster_count(len(distinct)), np.bincount(codes)
        order = np.lexsort((codes, sizes[codes]))
        self._piece = rows.pieces(fit, np.flatnonzero(rows.is_counted)[order])
        self.are_crossed, self._n_local = False, 0
        if len(basis.levels) or self._is_oblique:
            self._survey(codes[order])
        self.width = sum(basis.shape) if self.are_crossed else basis.shape[1]
        self._spans, at = [], 0
        for size, number in zip(*np.unique(sizes, return_counts=True), strict=True):
            each = spans(number, self.width + self._n_local + 8, size=size)
            self._spans += [(at + start * size, at + stop * size, size) for start, stop in each]
            at += number * size

    def _survey(self, codes: np.ndarray) -> None:
        """Sum S'X'W²XS, and see whether each level of a large factor lies within one cluster.

        Such a level is in the null space of its cluster's B, and so adds nothing to the scores.
        """
        squares, levels = Meat(*self._basis.shape), np.full(len(codes), -1)
        for start, stop in spans(len(codes), self._basis.shape[1]):
            piece = self._piece(start, stop)
            rotated = self._basis.of_block(piece.block)
            if self._is_oblique:
                squares.add(rotated.scaled(np.asarray(piece.weights)))
            if len(self._basis.levels):
                levels[start:stop] = _level_of_rows(rotated.own)
        pairs = pd.unique((levels * self.count + codes)[levels >= 0])
        self.are_crossed = len(pairs) > len(self._basis.levels)
        if self._is_oblique and len(pairs) and not self.are_crossed:
            self._n_local = int(np.bincount(pairs % self.count).max()) + 1
        if (len(self._basis.levels) if self.are_crossed else self._n_local) > _MOST_LEVELS_AT_ONCE:
            raise PylmValueError(
                f"Clustered errors that correct for leverage are limited to {_MOST_LEVELS_AT_ONCE:,} levels "
                "of a factor that cross the clusters or, with weights, share one. Cluster by that factor, "
                'or use se_type="stata" in lm_robust() or type="HC1" in vcovCL().'
            )
        self._squares = squares.whole() if self.are_crossed else squares.shared

    def _local_columns(self, own: sparse.csr_array, size: int) -> np.ndarray:
        """The levels' columns, numbered afresh in each cluster."""
        rows = np.arange(own.shape[0])
        pairs = rows // size * (own.shape[1] + 1) + _level_of_rows(own) + 1
        places = np.unique(pairs, return_inverse=True)[1].reshape(-1, size)
        columns = np.zeros((len(rows), self._n_local))
        columns[rows, (places - places.min(axis=1, keepdims=True)).ravel()] = own.sum(axis=1)
        return columns

    def _batch(self, start: int, stop: int, size: int) -> Batch:
        piece, width = self._piece(start, stop), self.width
        rotated = self._basis.of_block(piece.block)
        columns = self.columns_of(rotated)
        if self._n_local:
            columns = np.hstack([columns, self._local_columns(rotated.own, size)])
        weights, n_columns = None if piece.weights is None else piece.weights[:, None], columns.shape[1]
        if self._is_oblique:
            stacked = np.hstack([columns, columns * weights, piece.residuals.T])
        else:
            stacked = np.hstack([columns, piece.residuals.T]) * (1 if weights is None else np.sqrt(weights))
        stacked = stacked.reshape(-1, size, stacked.shape[1])
        if size > stacked.shape[2]:
            stacked = np.linalg.qr(stacked, mode="r")
        plain, weighted = stacked[..., :n_columns], stacked[..., -1 - n_columns : -1]
        hat, sides, scores = plain @ weighted.mT, plain[..., :width], weighted[..., :width]
        block = np.eye(hat.shape[1]) - hat
        if self._is_oblique:
            # X·S times the sums of squares of W·X·S in the other clusters
            elsewhere = sides @ self._squares - sides @ scores.mT @ scores
            partners = scores - hat @ scores - elsewhere + sides @ self._squares / 2
            block, sides = block @ block.mT + elsewhere @ sides.mT, np.concatenate([sides, partners], axis=2)
        room, vectors = np.linalg.eigh(block)
        room[room < NO_ROOM] = np.inf
        seen = vectors.mT @ scores * np.isfinite(room)[..., None]
        adjusted = vectors @ (seen / room[..., None] ** self._power)
        return Batch(stacked[..., -1], adjusted, seen, sides, room.min(axis=1) < _LITTLE_ROOM)

    def batches(self) -> Iterator[Batch]:
        return (self._batch(*span) for span in self._spans)

    def meat(self) -> Meat:
        products = np.zeros((self.width, self.width))
        for batch in self.batches():
            sums = np.einsum("gi,gij->gj", batch.residuals, batch.adjusted)
            products += sums.T @ sums
        if self.are_crossed:
            return Meat.of_whole(products, self._basis.shape[0])
        meat = Meat(*self._basis.shape)
        meat.shared = products
        return meat

    @property
    def batch_shapes(self) -> list[tuple[int, int]]:
        """The number of clusters in each batch, and their size."""
        return [(int(stop - start) // int(size), int(size)) for start, stop, size in self._spans]

    def columns_of(self, rotated: Rotated) -> np.ndarray:
        """The columns that count."""
        return rotated.whole() if self.are_crossed else rotated.shared

    def swapped(self, sides: np.ndarray) -> np.ndarray:
        """With weights, H is not symmetric, and the sides have two halves that change places."""
        return np.roll(sides, self.width, axis=2) if self._is_oblique else sides
