"""A safe way to the maximum, for where Fisher scoring fails.

It starts from valid coefficients and halves each step until the deviance falls (Marschner, 2011). The
steps are Newton's, since scoring can crawl or cycle with a link that is not canonical.

Some links let a mean reach the edge of its range, and the maximum may lie there. Moving responses at
that edge a little inside adds a logarithmic barrier to the deviance, which is then lowered by stages.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from pylm.core.data import Block
from pylm.models.glm.call import ALIASING_TOL, Control
from pylm.models.glm.families import Family
from pylm.models.glm.response import observed
from pylm.models.glm.rows import Means, deviance_at, reweighing
from pylm.models.glm.scoring import Closing, Path, allowance, promised, report
from pylm.solver.problem import Problem
from pylm.solver.steps import Step, Working

_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)
_AT_EDGE = 1e-7
_MOST_STEPS = 200
_MOST_HALVINGS = 60
_LEAST_CURVATURE = 1e-6  # as a share of the expected one


def _reachable_edges(family: Family) -> list[float]:
    link, variance = family.link_function, family.variance
    ends = (link.mean_at_minus_infinity, link.mean_at_infinity, -np.inf, np.inf)
    return [edge for edge in (variance.lowest, variance.highest) if edge not in ends]


def _behind_barrier(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> Means:
    means = Means.of(family, coefficients, block)
    y = means.rows.y
    for edge in _reachable_edges(family):
        y = np.where(y == edge, abs(edge - barrier), y)
    return means._replace(rows=means.rows._replace(y=y))


def _newton(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> Working:
    means = _behind_barrier(family, barrier, coefficients, block)
    variance, residuals = family.variance, means.residuals
    bend = family.link_function.bend(means.eta) - means.slope * variance.slope(means.mu) / variance(means.mu)
    curvature = np.maximum(1 - residuals * bend, _LEAST_CURVATURE)
    response, weights = residuals / curvature, means.weights * curvature
    return Working(means.where_counted(response), means.where_counted(weights), np.array([means.deviance]))


def _barred_deviance(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> float:
    return _behind_barrier(family, barrier, coefficients, block).deviance


def _n_at_edge(family: Family, coefficients: np.ndarray, block: Block) -> int:
    means = Means.of(family, coefficients, block)
    near = (np.abs(means.mu - edge) < _AT_EDGE for edge in _reachable_edges(family))
    return sum(int(means.where_counted(own).sum()) for own in near)


def _typical(family: Family, block: Block) -> np.ndarray:
    """The sum of the starting means that the link can take, and their count."""
    rows = observed(block)
    means = family.starting_means(rows)
    usable = np.isfinite(family.linkfun(means)) & (True if rows.weights is None else rows.weights > 0)
    return np.array([means[usable].sum(), usable.sum()])


def _level(eta: float, with_offset: bool, block: Block) -> Working:
    weights = observed(block).weights
    response = np.full(block.n_rows, eta) - (block.offset if with_offset and block.offset is not None else 0)
    return Working(response, np.ones(block.n_rows) if weights is None else np.sign(weights), np.zeros(1))


def _starts(problem: Problem, family: Family) -> Iterator[np.ndarray]:
    """Coefficients that bring all means near a typical one, then ones that lie ever further to each side."""
    total, count = problem.fold(partial(_typical, family), np.add)
    eta = float(family.linkfun(total / count if count and total else 0.5))
    level = Step(problem, partial(_level, eta, True), ALIASING_TOL).coefficients
    yield level
    ones = Step(problem, partial(_level, 1.0, False), ALIASING_TOL).coefficients
    for power in (0, -1, 1, -2, 2, -3, 3, -5, 5, -8, 8, 12, 16, 24):
        shift = ones * (abs(eta) or 1) * 2.0**power
        yield from (level + shift, level - shift, shift * np.sign(eta))


def _descend(
    problem: Problem, family: Family, control: Control, barrier: float, coefficients: np.ndarray, n_steps: int
) -> tuple[np.ndarray, int, bool]:
    """The least deviance behind one barrier, the count of all steps so far, and whether it was reached."""
    for _ in range(_MOST_STEPS):
        step = Step(problem, partial(_newton, family, barrier, coefficients), ALIASING_TOL)
        deviance, change, gain = float(step.sums[0]), step.coefficients, promised(step.solution())
        slack, n_steps = allowance(deviance, control), n_steps + 1
        for _ in range(_MOST_HALVINGS):
            lower = problem.fold(partial(_barred_deviance, family, barrier, coefficients + change), np.add)
            if lower < deviance or (lower < deviance + 1e-4 * slack and gain < slack):
                break
            change = change / 2
        else:
            return coefficients, n_steps, gain < max(slack, 1e-10 * deviance)
        coefficients = coefficients + change
        report(control, lower, n_steps)
        if gain < 1e-3 * slack:
            return coefficients, n_steps, True
    return coefficients, n_steps, gain < slack


def safe_path(
    problem: Problem, family: Family, control: Control, closing: Closing, start: np.ndarray | None = None
) -> Path | None:
    """The fit from `start`, if that is valid, or else from a start of its own. None if it finds none."""

    def is_valid(coefficients: np.ndarray) -> bool:
        return math.isfinite(problem.fold(partial(deviance_at, family, coefficients), np.add)[0])

    found = (
        start
        if start is not None and is_valid(start)
        else next(filter(is_valid, _starts(problem, family)), None)
    )
    if found is None:
        return None
    n_steps, has_edges = 0, bool(_reachable_edges(family)) and not family.needs_positive
    for barrier in _BARRIERS if has_edges else (0,):
        found, n_steps, converged = _descend(problem, family, control, barrier, found, n_steps)
    solution = Step(problem, reweighing(family, found), ALIASING_TOL).solution()
    sums = problem.fold(partial(closing, found, found), np.add)
    boundary = has_edges and problem.fold(partial(_n_at_edge, family, found), np.add) > 0
    return Path(found, found, solution, sums, n_steps, converged, boundary=bool(boundary), is_rs=False)
