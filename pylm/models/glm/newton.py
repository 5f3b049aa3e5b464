"""A safe way to the maximum, for where Fisher scoring fails.

It starts from valid coefficients and halves each step until the deviance falls (Marschner, 2011). The
steps are Newton's, since scoring can crawl or cycle with a link that is not canonical.

Some links let a mean reach the edge of its range, and the maximum may lie there. Moving responses at
that edge a little inside adds a logarithmic barrier to the deviance, which is then lowered by stages.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pylm.core.data import Block
from pylm.models.glm.call import ALIASING_TOL, Control
from pylm.models.glm.families import Family
from pylm.models.glm.rows import Means, deviance_at, reweighing
from pylm.models.glm.scoring import Closing, Path, allowance, promised, report
from pylm.models.glm.starts import estimable, valid_start
from pylm.solver.problem import Problem
from pylm.solver.steps import Reweigh, Step, Working

_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)
_AT_EDGE = 1e-7
_MOST_STEPS = 200
_MOST_HALVINGS = 60
_FINER_TOLS = (1e-13, 1e-15)


def _reachable_edges(family: Family) -> list[float]:
    link, variance = family.link_function, family.variance
    ends = (link.mean_at_minus_infinity, link.mean_at_infinity, -np.inf, np.inf)
    return [edge for edge in (variance.lowest, variance.highest) if edge not in ends]


def _reaches_pole(family: Family) -> bool:
    """Whether the deviance is finite, and still falling, where a mean becomes infinite."""
    return (family.link, family.variance.name) == ("inverse", "mu^3")


def _behind_barrier(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> Means:
    means = Means.of(family, coefficients, block)
    y = means.rows.y
    for edge in _reachable_edges(family):
        y = np.where(y == edge, abs(edge - barrier), y)
    return means._replace(rows=means.rows._replace(y=y))


def _barred(means: Means, barrier: float) -> float:
    """The deviance. No response lies at a pole, so its barrier is added outright."""
    if not _reaches_pole(means.family):
        return means.deviance
    y = means.rows.y
    return means.deviance - 2 * barrier * means.weighted(np.log(means.eta * y) / y).sum()


def _newton(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> Working:
    means = _behind_barrier(family, barrier, coefficients, block)
    response, weights = means.newton()
    if _reaches_pole(family):
        push = means.weighted(barrier / (means.eta * means.rows.y))
        score, weights = response * weights + push, weights + push / means.eta
        response = score / weights
    sums = np.array([_barred(means, barrier)])
    return Working(means.where_counted(response), means.where_counted(weights), sums)


def _barred_deviance(family: Family, barrier: float, coefficients: np.ndarray, block: Block) -> float:
    return _barred(_behind_barrier(family, barrier, coefficients, block), barrier)


def _n_at_edge(family: Family, coefficients: np.ndarray, block: Block) -> int:
    means = Means.of(family, coefficients, block)
    if _reaches_pole(family):
        return int(means.where_counted(means.eta * means.rows.y < _AT_EDGE).sum())
    near = (np.abs(means.mu - edge) < _AT_EDGE for edge in _reachable_edges(family))
    return sum(int(means.where_counted(own).sum()) for own in near)


def _step(problem: Problem, reweigh: Reweigh, kept: np.ndarray) -> Step:
    """Working weights can differ so much that a column seems aliased when it is not."""
    first = Step(problem, reweigh, ALIASING_TOL)
    if first.kept.sum() >= kept.sum():
        return first
    finer = (Step(problem, reweigh, tol) for tol in _FINER_TOLS)
    return next((step for step in finer if (step.kept == kept).all()), first)


def descend(
    problem: Problem,
    kept: np.ndarray,
    family: Family,
    control: Control,
    barrier: float,
    coefficients: np.ndarray,
    n_steps: int,
) -> tuple[np.ndarray, int, bool]:
    """The least deviance behind one barrier, the count of all steps so far, and whether it was reached."""
    for _ in range(_MOST_STEPS):
        step = _step(problem, partial(_newton, family, barrier, coefficients), kept)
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
        enough = barrier if barrier > _BARRIERS[-1] else 1e-6 * slack
        if gain < enough or lower < slack or (gain < slack and deviance - lower < enough):
            return coefficients, n_steps, True
    return coefficients, n_steps, gain < slack


def safe_path(
    problem: Problem, family: Family, control: Control, closing: Closing, start: np.ndarray | None = None
) -> Path | None:
    """The fit from `start`, if that is valid, or else from a start of its own. None if it finds none."""
    family = replace(family, exact_tails=True)
    is_valid = start is not None and np.isfinite(deviance_at(problem, family, start))
    found = start if is_valid else valid_start(problem, family)
    if found is None:
        return None
    n_steps, kept = 0, estimable(problem)
    has_edges = _reaches_pole(family) or (bool(_reachable_edges(family)) and not family.needs_positive)
    for barrier in _BARRIERS if has_edges else (0,):
        found, n_steps, converged = descend(problem, kept, family, control, barrier, found, n_steps)
    solution = _step(problem, reweighing(family, found), kept).solution()
    converged = converged and solution.rank >= kept.sum()
    sums = problem.fold(partial(closing, family, found, found), np.add)
    boundary = has_edges and problem.fold(partial(_n_at_edge, family, found), np.add) > 0
    return Path(
        family, found, found, solution, sums, n_steps, converged, boundary=bool(boundary), is_rs=False
    )
