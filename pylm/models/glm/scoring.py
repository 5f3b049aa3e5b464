"""Fisher scoring on R's path: the same start, steps and stopping rule.

R stops early and takes its errors from the last step's weights, so its digits depend on its path.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pylm.core.data import Block
from pylm.models.glm.call import ALIASING_TOL, Control
from pylm.models.glm.families import Family
from pylm.models.glm.rows import Means, reweighing
from pylm.printing.numbers import format_number
from pylm.solver.problem import Problem
from pylm.solver.solve import Solution
from pylm.solver.steps import Step

# Sums over a block, from the coefficients before a step and after it. They begin as `deviance_alone`'s.
Closing = Callable[[Family, np.ndarray | None, np.ndarray, Block], np.ndarray]

_MOST_HALVINGS = 25
_DIVERGED = 1e200
# Near the maximum a step gains about what it promised. Far less means that the steps only stalled.
_MOST_PROMISED = 100


@dataclass(frozen=True, eq=False)
class Path:
    """Where a run of steps ended. `solution` is for the weights at `weighed_at`, None being the start."""

    family: Family
    coefficients: np.ndarray
    weighed_at: np.ndarray | None
    solution: Solution
    sums: np.ndarray  # of the closing pass
    n_steps: int
    converged: bool
    descended: bool = True  # whether every step was whole and lowered the deviance
    boundary: bool = False
    is_rs: bool = True  # whether R, given the same arguments, goes the same way

    @property
    def deviance(self) -> float:
        return float(self.sums[0])


def deviance_alone(family: Family, before: np.ndarray | None, after: np.ndarray, block: Block) -> np.ndarray:
    means = Means.of(family, after, block)
    return np.array([means.deviance, means.n_misjudged])


def allowance(deviance: float, control: Control) -> float:
    """The change in the deviance that counts as none."""
    return control.epsilon * (abs(deviance) + control.floor)


def promised(solution: Solution) -> float:
    """The fall in the deviance that a step for the change in the coefficients expects."""
    return float(solution.triangle.explained_squares(False)[0])


def report(control: Control, deviance: float, n_steps: int) -> None:
    if control.trace:
        print(f"Deviance = {format_number(deviance)} Iterations - {n_steps}")


def fisher_scoring(
    problem: Problem, family: Family, control: Control, start: np.ndarray | None, closing: Closing
) -> Path | None:
    """R's steps, or None if they cannot start or go on. Each costs one pass over the rows."""
    before = start
    step = Step(problem, reweighing(family, before, whole=True), ALIASING_TOL)
    deviance, descended = float(step.sums[0]), True
    if not math.isfinite(deviance):
        return None
    for n_steps in range(1, control.maxit + 1):
        if not step.sums[1] < _DIVERGED:
            return None
        solution = step.solution()
        after = solution.coefficients[:, 0]
        gain = math.inf
        if n_steps > 1:
            after, gain = before + after, promised(solution)
            if after[~solution.kept].any():  # weights have vanished, and a column with them
                return None

        # The pass that is expected to be the last has no need of cross products.
        is_last = gain < 2 * allowance(deviance, control) or n_steps == control.maxit
        following: Any = None
        for n_halvings in range(_MOST_HALVINGS + 1):
            if is_last:
                sums = problem.fold(partial(closing, family, before, after), np.add)
            else:
                following = Step(problem, reweighing(family, after), ALIASING_TOL)
                sums = following.sums
            if math.isfinite(sums[0]):
                break
            if before is None or n_halvings == _MOST_HALVINGS:
                return None
            after = (before + after) / 2
        fall, deviance = deviance - float(sums[0]), float(sums[0])
        report(control, deviance, n_steps)
        slack = allowance(deviance, control)
        descended = descended and not n_halvings and (before is None or fall > -slack)
        if abs(fall) < slack or n_steps == control.maxit:
            break
        before, step = after, following or Step(problem, reweighing(family, after), ALIASING_TOL)
    if not is_last:
        sums = problem.fold(partial(closing, family, before, after), np.add)
    stalled = n_halvings or sums[1] or (n_steps > 1 and gain > _MOST_PROMISED * max(slack, 1e-10 * deviance))
    return Path(family, after, before, solution, sums, n_steps, abs(fall) < slack and not stalled, descended)
