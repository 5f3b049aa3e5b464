"""The triangular factor F in √W·X = Q·F, and the effects Q'√W·y."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pylm.solver.arrangement import Arrangement
from pylm.solver.limits import require_dense, require_room
from pylm.solver.root import Root


@dataclass(frozen=True, eq=False)
class Triangle:
    """`factor` is (rank, p), and its kept columns form an upper triangle with a positive diagonal."""

    factor: np.ndarray
    effects: np.ndarray

    def explained_squares(self, intercept: bool) -> np.ndarray:
        """For each response the sum of its squared effects, less the first if that is the intercept's."""
        return np.square(self.effects[int(intercept) :]).sum(axis=0)

    def log_determinant(self, kept: np.ndarray) -> float:
        return float(np.log(self.factor[np.arange(len(self.factor)), np.flatnonzero(kept)]).sum())

    def dependencies(self, root: Root, columns: np.ndarray) -> np.ndarray:
        """For each of some aliased columns, the combination of all columns that equals it."""
        return root.shared @ self.factor[:, columns]

    def finished(self, noise: np.ndarray, divisors: np.ndarray | None) -> Self:
        """With zero for effects that are noise, and in the units of [X y] before it was divided."""
        effects = np.where(np.abs(self.effects) <= noise, 0.0, self.effects)
        if divisors is None:
            return type(self)(self.factor, effects)
        of_x, of_y = np.split(divisors, [self.factor.shape[1]])
        return type(self)(self.factor * of_x, effects * of_y)


@dataclass(frozen=True, eq=False)
class LevelTriangle:
    """The same for a model with an eliminated factor, held in the basis in which that factor comes first.

    Attributes
    ----------
    others, levels, dropped : columns of [X y]
        Those outside the factor, the factor's kept ones, and its aliased ones that are not empty.
    along_others : (len(others) + len(dropped), r)
        The coordinates of the centred `others`, and of the `dropped`, along the vectors of the others.
    by_cell, cells
        `by_cell[:, cells]` has the coordinates of the centred `others` along the vectors of the levels.
    shift, divisors, noise
        Added to the `others`, multiplied into [X y], and counted as zero in the effects.
    """

    kept: np.ndarray
    others: np.ndarray
    levels: np.ndarray
    dropped: np.ndarray
    along_others: np.ndarray
    by_cell: np.ndarray
    cells: np.ndarray
    arrangement: Arrangement
    shift: np.ndarray | None
    divisors: np.ndarray
    noise: np.ndarray | float = 0.0

    @property
    def _responses(self) -> np.ndarray:
        return np.flatnonzero(self.others >= len(self.kept))

    def _centred(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.along_others[chosen], self.by_cell[chosen][:, self.cells]

    def _arranged(self, chosen: np.ndarray) -> np.ndarray:
        coordinates = self.arrangement(*self._centred(chosen))
        if self.shift is not None:
            intercept = np.concatenate(self._centred(np.arange(1)), axis=1)
            coordinates[:, 0] += np.linalg.norm(intercept) * self.shift[chosen]
        return coordinates.T

    @cached_property
    def effects(self) -> np.ndarray:
        effects = self._arranged(self._responses)
        return np.where(np.abs(effects) <= self.noise, 0.0, effects) * self.divisors[len(self.kept) :]

    @cached_property
    def factor(self) -> np.ndarray:
        p, diagonal = len(self.kept), self.arrangement.diagonal
        require_dense(p)
        factor, in_x = np.zeros((self.kept.sum(), p)), np.flatnonzero(self.others < p)
        factor[:, self.others[in_x]] = self._arranged(in_x)
        width, dropped = self.along_others.shape[1], self.along_others[len(self.others) :]
        factor[:, self.levels] = self.arrangement(np.zeros((len(diagonal), width)), np.diag(diagonal)).T
        factor[:, self.dropped] = self.arrangement(dropped, np.zeros((len(dropped), len(diagonal)))).T
        factor[np.flatnonzero(self.kept)[:, None] > np.arange(p)] = 0
        factor *= self.divisors[:p]
        return factor

    def explained_squares(self, intercept: bool) -> np.ndarray:
        effects = np.concatenate(self._centred(self._responses), axis=1)
        if self.shift is not None:
            ones = np.concatenate(self._centred(np.arange(1)), axis=1)[0]
            along = (effects * ones).sum(axis=1) / np.square(ones).sum()
            effects += np.outer(-along if intercept else self.shift[self._responses], ones)
        lengths = np.linalg.norm(effects, axis=1)
        return np.square(np.where(lengths <= self.noise, 0, lengths) * self.divisors[len(self.kept) :])

    def log_determinant(self, kept: np.ndarray) -> float:
        pivots = self.along_others[np.flatnonzero(kept[self.others[self.others < len(kept)]])].diagonal()
        factors = pivots, self.arrangement.diagonal, self.divisors[: len(kept)][kept]
        return float(sum(np.log(values).sum() for values in factors))

    def dependencies(self, root: Root, columns: np.ndarray) -> np.ndarray:
        require_room(len(self.kept), 4 * len(columns))
        result = np.zeros((len(self.kept), len(columns)))
        _, at, chosen = np.intersect1d(columns, self.others, return_indices=True)
        along_others, along_levels = self._centred(chosen)
        result[:, at] = root.shared @ along_others.T
        result[np.ix_(self.levels, at)] += (along_levels / self.arrangement.diagonal).T
        if self.shift is not None:
            result[0, at] += self.shift[chosen]
        _, at, chosen = np.intersect1d(columns, self.dropped, return_indices=True)
        result[:, at] = root.shared @ self.along_others[len(self.others) + chosen].T
        return result * self.divisors[columns]

    def finished(self, noise: np.ndarray, divisors: np.ndarray | None) -> Self:
        return replace(self, noise=noise, divisors=self.divisors if divisors is None else divisors)
