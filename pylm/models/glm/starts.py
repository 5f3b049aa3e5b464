"""Coefficients that give every row a valid mean, if there are any."""

import math
from functools import partial

import numpy as np
import scipy

from pylm.core.data import Block
from pylm.models.glm.call import ALIASING_TOL
from pylm.models.glm.families import Family
from pylm.models.glm.response import observed
from pylm.models.glm.rows import deviance_at, linear_predictor
from pylm.solver.problem import Problem
from pylm.solver.steps import Step, Working

_ROWS_AT_ONCE = 32
_MOST_ROUNDS = 100


def _counts(block: Block) -> np.ndarray:
    weights = observed(block).weights
    return np.ones(block.n_rows) if weights is None else np.sign(weights)


def _typical(family: Family, block: Block) -> np.ndarray:
    """The sum of the starting means that the link can take, and their count."""
    means = family.starting_means(observed(block))
    usable = np.isfinite(family.linkfun(means)) & (_counts(block) > 0)
    return np.array([means[usable].sum(), usable.sum()])


def _level(eta: float, block: Block) -> Working:
    response = np.full(block.n_rows, eta) - (0 if block.offset is None else block.offset)
    return Working(response, _counts(block), np.zeros(1))


def estimable(problem: Problem) -> np.ndarray:
    """The columns that are not aliased when all rows that count weigh the same."""
    return Step(problem, partial(_level, 0), ALIASING_TOL).kept


def _tightest(low: float, high: float, coefficients: np.ndarray, block: Block) -> np.ndarray:
    """For the rows nearest an end: their margin, and then its slope in each coefficient."""
    eta = linear_predictor(coefficients, block)
    margins = np.where(_counts(block) > 0, np.minimum(eta - low, high - eta), np.inf)
    rows = np.argsort(margins)[:_ROWS_AT_ONCE]
    picks = np.zeros((len(rows), block.n_rows))
    picks[np.arange(len(rows)), rows] = np.where(eta[rows] - low < high - eta[rows], 1, -1)
    found = np.column_stack([margins[rows], block.dot(picks)[:, : len(coefficients)]])
    return found[np.isfinite(found[:, 0])]


def _tightest_of_both(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = np.concatenate([first, second])
    return both[np.argsort(both[:, 0])[:_ROWS_AT_ONCE]]


def valid_start(problem: Problem, family: Family) -> np.ndarray | None:
    """Those that bring all means near a typical one, or else those that keep them furthest inside."""
    total, count = problem.fold(partial(_typical, family), np.add)
    eta = float(family.linkfun(total / count if count and total else 0.5))
    coefficients = Step(problem, partial(_level, eta), ALIASING_TOL).coefficients
    lowest = family.variance.lowest if family.link == "identity" else 0
    highest = 1 if family.link_function.mean_at_infinity == 1 else family.variance.highest
    low, high = np.sort(family.linkfun(np.array([lowest, highest], dtype=float)))
    room, limits = min(eta - low, high - eta, abs(eta) + 1), np.empty((0, len(coefficients) + 1))
    # A linear programme widens the least margin, and holds only the rows that have been the tightest.
    for _ in range(_MOST_ROUNDS):
        if math.isfinite(deviance_at(problem, family, coefficients)):
            return coefficients
        rows = problem.fold(partial(_tightest, low, high, coefficients), _tightest_of_both)
        if not (len(rows) and rows[0, 0] <= 0 < room):
            return None
        rows[:, 0] -= rows[:, 1:] @ coefficients
        limits = np.concatenate([limits, rows])
        sizes = np.abs(limits[:, 1:]).max(axis=0)
        sizes[sizes == 0] = 1
        found = scipy.optimize.linprog(
            np.r_[-1, np.zeros(len(sizes))],
            np.column_stack([np.ones(len(limits)), -limits[:, 1:] / sizes]),
            limits[:, 0] / room,
            bounds=[(None, 0.5)] + [(None, None)] * len(sizes),
        )
        if found.x is None or found.x[0] <= 0:
            return None
        coefficients = found.x[1:] * room / sizes
    return None
