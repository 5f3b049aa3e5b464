"""Separation: a direction in which the likelihood rises for ever (Albert and Anderson, 1984).

A row has a *side* if its response is a mean that the link only approaches, such as a count of 0. A
direction separates if it moves some such rows to their sides, none away, and no other row at all.

There is no such direction exactly if some residuals, orthogonal to X, put every row on its side
(Stiemke's lemma). The residuals of a scoring step are orthogonal to X, so a fit's last step proves it
at almost no cost. Where that fails, the same proof is made for most of the rows. Only the directions
that leave those rows alone remain, and a linear programme on the other rows settles them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from pylm.core.data import Block
from pylm.models.glm.call import ALIASING_TOL
from pylm.models.glm.families import Family
from pylm.models.glm.response import observed
from pylm.models.glm.rows import Means
from pylm.models.glm.scoring import Path
from pylm.solver.limits import require_room
from pylm.solver.problem import Problem
from pylm.solver.steps import Step, Working

_TOO_LIGHT = 1e-10  # a working weight, for the row to be felt above the rounding of the others
_ROUNDING = 1e-11  # in a row's move along a direction whose largest part moves it by 1
_LEAST_PART = 1e-9  # of such a direction
_MOST_ROUNDS = 8


def sides(family: Family, y: np.ndarray) -> np.ndarray:
    """-1 or 1 where the best linear predictor for a response is infinite, and 0 elsewhere."""
    low, high = family.link_function.mean_at_minus_infinity, family.link_function.mean_at_infinity
    found = np.zeros(len(y), np.int8) if high is None else (y >= high if high else y == 0).view(np.int8)
    return found if low is None else found - (y <= low).view(np.int8)


def _sides(family: Family, block: Block) -> np.ndarray:
    rows = observed(block)
    return sides(family, rows.y) if rows.weights is None else sides(family, rows.y) * (rows.weights > 0)


def unproven(means: Means, moves: Sequence[np.ndarray]) -> np.ndarray:
    """The rows with a side whose working residual is not clearly left there by each of some steps."""
    doubtful, inverses = means.weights < _TOO_LIGHT, 1 / means.residuals
    for move in moves:
        doubtful |= move * inverses > 0.5
    if doubtful.any():
        doubtful &= means.where_counted(sides(means.family, means.rows.y)) != 0
    return doubtful


def _on_the_rest(
    family: Family, at: np.ndarray, steps: np.ndarray | None, target: np.ndarray | None, block: Block
) -> Working:
    """A step on the rows that no earlier one left unproven, or without `steps` on those with no side.

    With a `target` it is instead a plain regression of X·target on those rows.
    """
    means = Means.of(family, at, block)
    aside = _sides(family, block) != 0 if steps is None else unproven(means, list(block.combine(steps)))
    weights = np.where(aside, 0, means.weights)
    sums = np.array([np.count_nonzero(aside), np.count_nonzero(weights)])
    if target is None:
        return Working(np.where(weights > 0, means.residuals, 0), weights, sums)
    return Working(block.combine(target[None])[0], np.sign(weights), sums)


def _count_moved(family: Family, probe: np.ndarray, direction: np.ndarray, block: Block) -> np.ndarray:
    """The rows with a side that can move at all, and those of them that the direction fails."""
    moves = block.combine(np.array([probe, direction])) * _sides(family, block)
    free = np.abs(moves[0]) > _ROUNDING
    return np.array([np.count_nonzero(free), np.count_nonzero(free & (moves[1] <= _ROUNDING))])


def _worst(rows: np.ndarray, point: np.ndarray) -> np.ndarray:
    margins = rows @ point
    failed = np.flatnonzero(margins < 1e-3)  # the rows that the point was made for have 1 or more
    return rows[failed[np.argsort(margins[failed], kind="stable")[: 50 + 4 * len(point)]]]


def _failed_rows(family: Family, basis: np.ndarray, point: np.ndarray, block: Block) -> np.ndarray:
    rows = (block.combine(basis.T) * _sides(family, block)).T
    lengths = np.linalg.norm(rows, axis=1)
    return _worst(rows[lengths > _ROUNDING] / lengths[lengths > _ROUNDING, None], point)


def _worst_of_both(point: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _worst(np.concatenate([first, second]), point)


def _most_separating(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point that gives 1 or more in all the rows it can and is negative in none, and the other rows."""
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    rank, n = np.count_nonzero(values > _ROUNDING * values[0]), len(rows)
    found = scipy.optimize.linprog(
        np.r_[np.zeros(rank), -np.ones(n)],
        scipy.sparse.hstack([scipy.sparse.csr_array(-left[:, :rank]), scipy.sparse.eye_array(n)]),
        np.zeros(n),
        bounds=[(None, None)] * rank + [(0, 1)] * n,
    )
    if found.x is None:  # the margins are lost in rounding, so the rows are as good as tied
        return np.zeros(rows.shape[1]), rows
    return found.x[:rank] / values[:rank] @ right[:rank], rows[found.x[rank:] < 0.5]


def _point_or_ties(
    problem: Problem, family: Family, basis: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A point that separates `rows` and all others that can move, or else some rows that none can.

    The programme only ever holds the rows that an earlier point failed, so its size stays small.
    """
    point, ties = _most_separating(rows) if len(rows) else (np.zeros(basis.shape[1]), rows)
    while not len(ties):
        failed = problem.fold(partial(_failed_rows, family, basis, point), partial(_worst_of_both, point))
        if not len(failed):
            break
        rows = np.concatenate([rows, failed])
        point, ties = _most_separating(rows)
    return point, ties


@dataclass(frozen=True, eq=False)
class _Remainder:
    """The directions that move none of the rows which are proven not to be separated."""

    problem: Problem
    family: Family
    at: np.ndarray
    steps: np.ndarray | None
    kept: np.ndarray  # in the whole model

    def _regression(self, target: np.ndarray) -> Step:
        reweigh = partial(_on_the_rest, self.family, self.at, self.steps, target)
        return Step(self.problem, reweigh, ALIASING_TOL)

    @cached_property
    def _plain(self) -> Step:
        return self._regression(np.zeros(len(self.at)))

    @cached_property
    def free(self) -> np.ndarray:
        return self.kept & ~self._plain.kept if self._plain.sums[1] else self.kept

    @cached_property
    def sizes(self) -> np.ndarray:
        sizes = self.problem.fold(Block.largest, np.maximum)[: len(self.at)]
        return np.where(sizes > 0, sizes, 1)

    def scaled(self, directions: np.ndarray) -> np.ndarray:
        largest = np.abs(directions.T * self.sizes).max(axis=-1)
        return directions / np.where(largest > 0, largest, 1)

    def completed(self, direction: np.ndarray) -> np.ndarray:
        """The one that agrees with this in the free columns."""
        direction = np.where(self.free, direction, 0)
        for _ in range(2 if self._plain.sums[1] else 0):  # the second mends the rounding of the first
            direction = direction - self._regression(direction).coefficients
        return self.scaled(direction)

    def basis(self) -> np.ndarray:
        columns = np.flatnonzero(self.free)
        require_room(4 * len(columns), len(self.at))
        basis = np.zeros((len(self.at), len(columns)))
        if self._plain.sums[1]:
            solution = self._plain.solution()
            basis -= solution.triangle.dependencies(solution.root, columns)
        basis[columns, np.arange(len(columns))] = 1
        return self.scaled(basis)


@dataclass(frozen=True, eq=False)
class Separation:
    """`direction` separates all the rows that can be. `endless` marks the coefficients that they move."""

    endless: np.ndarray
    direction: np.ndarray
    n_rows: int
    _remainder: _Remainder
    _basis: np.ndarray | None = None

    def allows(self, column: int, sign: int) -> bool:
        """Whether the likelihood keeps rising as a coefficient goes to the infinity of this sign."""
        remainder = self._remainder
        if not self.endless[column] or sign * self.direction[column] * remainder.sizes[column] > _LEAST_PART:
            return bool(self.endless[column])
        basis = remainder.basis() if self._basis is None else self._basis
        wanted = sign * basis[[column]] / np.linalg.norm(basis[column])
        return not len(_point_or_ties(remainder.problem, remainder.family, basis, wanted)[1])


def _proven_rows(problem: Problem, family: Family, at: np.ndarray, kept: np.ndarray) -> _Remainder | None:
    """None if all rows are."""
    steps, n_aside = np.zeros((1, len(at))), -1
    for _ in range(_MOST_ROUNDS):
        step = Step(problem, partial(_on_the_rest, family, at, steps, None), ALIASING_TOL)
        if step.sums[0] == n_aside or not step.sums[1]:
            return _Remainder(problem, family, at, steps, kept) if step.sums[0] else None
        steps, n_aside = np.vstack([steps, step.coefficients]), step.sums[0]
    return _Remainder(problem, family, at, None, kept)


def separation_of(problem: Problem, family: Family, path: Path) -> Separation | None:
    """Call it within `problem.solving()`."""
    at = path.coefficients
    remainder = _proven_rows(problem, family, at, path.solution.kept)
    if remainder is None or not remainder.free.any():
        return None
    # A random direction has a part in every column, and moves every row, that any direction does.
    chance = np.random.default_rng(0).uniform(1, 2, len(at))
    probe, basis = remainder.completed(chance / remainder.sizes), None
    # As a rule the steps were already running along a direction that will do.
    for guess in [at] if path.weighed_at is None else [at - path.weighed_at, at]:
        direction = remainder.completed(guess)
        n_rows, n_failed = problem.fold(partial(_count_moved, family, probe, direction), np.add)
        if not n_failed:
            break
    else:
        basis = remainder.basis()
        while len((found := _point_or_ties(problem, family, basis, basis[:0]))[1]):
            basis = remainder.scaled(basis @ scipy.linalg.null_space(found[1], _LEAST_PART))
            if not basis.size:
                return None
        probe, direction = (remainder.scaled(basis @ own) for own in (chance[: basis.shape[1]], found[0]))
        n_rows = problem.fold(partial(_count_moved, family, probe, direction), np.add)[0]
    endless = np.abs(probe) * remainder.sizes > _LEAST_PART
    return Separation(endless, direction, int(n_rows), remainder, basis) if n_rows else None
