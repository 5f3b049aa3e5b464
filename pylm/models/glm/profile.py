"""Confidence limits from the profile likelihood, each solved for rather than interpolated."""

import math

import numpy as np

from pylm.core.distributions import normal_quantile
from pylm.core.estimates import Estimates
from pylm.errors import PylmValueError
from pylm.models.glm.call import Control
from pylm.models.glm.columns import SomeColumns
from pylm.models.glm.fitting import Fitted, maximised
from pylm.models.glm.rows import deviance_at
from pylm.printing.numbers import NA

_PRECISION = 1e-7  # in the signed root of the change in deviance
_FURTHEST = 1e9  # standard errors. A profile that is still low there never rises.
_NEAR = 100  # a rise in the scaled deviance, under which a guess beats R's start
_MOST_TRIALS = 120
_MOST_COLUMNS = 2_000


class _Profile:
    """One coefficient's profile on one side, as a function of the distance from its estimate."""

    def __init__(self, fitted: Fitted, estimates: Estimates, column: int, sign: int) -> None:
        self._fitted, self._column, self._sign = fitted, column, sign
        self._dispersion = float(estimates.scale[0, 0])
        unit = np.arange(len(estimates.kept)) == column
        self._mask, self._unit = estimates.kept & ~unit, unit
        self.estimate = float(fitted.path.coefficients[column])
        covariances = estimates.root.solved(unit * 1.0)
        self._drift = (sign * covariances / covariances[column])[self._mask]
        self._known = [(0.0, fitted.path.coefficients[self._mask])]
        epsilon = min(fitted.control.epsilon, Control.epsilon) / 100
        self._control = Control(epsilon, max(fitted.control.maxit, Control.maxit), floor=fitted.control.floor)

    def _value(self, distance: float) -> float:
        return self.estimate + self._sign * distance

    def _start(self, problem: SomeColumns, distance: float) -> tuple[np.ndarray | None, float]:
        """The other coefficients as the nearest known point suggests them, and their deviance if seen."""
        fitted = self._fitted
        near, others = min(self._known, key=lambda known: abs(known[0] - distance))
        if not fitted.separation:
            return others + (distance - near) * self._drift, math.inf
        # The covariance then says nothing of where they go. They may stay, or shrink with this one.
        ceiling, start = fitted.path.deviance + _NEAR * self._dispersion, None
        for guess in (others, others * self._value(distance) / (self._value(near) or math.inf)):
            deviance = deviance_at(problem, fitted.family, guess)
            if deviance < ceiling:
                ceiling, start = deviance, guess
        return start, ceiling

    def _height(self, deviance: float) -> float:
        return math.sqrt(max(0, deviance - self._fitted.path.deviance) / self._dispersion)

    def __call__(self, distance: float, target: float) -> float:
        """The root of the rise in the scaled deviance. Infinite if no other coefficients give valid means.

        Far below the target an upper bound will do, which spares the hardest fits under separation.
        """
        fitted = self._fitted
        problem = SomeColumns(fitted.data.problem, self._mask, self._unit * self._value(distance))
        others, deviance = self._start(problem, distance)
        if others is None or self._height(deviance) > target / 2:
            path = maximised(problem, fitted.family, self._control, others)
            if path is None:
                return math.inf
            others, deviance = path.coefficients, path.deviance
        self._known.append((distance, others))
        return self._height(deviance)


def _crossing(profile: _Profile, first: float, target: float) -> float:
    """The distance at which the profile reaches the target: by secants, kept within a bracket."""
    low, high, last, distance = 0.0, math.inf, (0.0, 0.0), first
    for trial in range(_MOST_TRIALS):
        height = profile(distance, target)
        low, high = (distance, high) if height < target else (low, distance)
        if high - low < 1e-10 * max(first, low):
            return low
        rise = height - last[1]
        guess = distance + (target - height) * (distance - last[0]) / rise if rise else math.nan
        if abs(height - target) < _PRECISION * target:
            return guess if low <= guess <= high else distance
        if low > _FURTHEST * first:
            return math.inf
        if high == math.inf:
            guess = guess if low < guess < 4 * low else 4 * low
        elif not low < guess < high or (trial > 8 and abs(guess - distance) > abs(distance - last[0]) / 2):
            guess = (low + high) / 2
        last, distance = (distance, height), guess
    return distance


def profile_limits(fitted: Fitted, estimates: Estimates, columns: list[int], level: float) -> np.ndarray:
    """(columns, 2). As in R, the cut-off is a normal quantile even if the dispersion is estimated."""
    if len(columns) > _MOST_COLUMNS:
        raise PylmValueError(
            f"A profile takes about ten fits for each coefficient, so at most {_MOST_COLUMNS:,} are "
            f"made at once, not {len(columns):,}. Choose some with parm=, or use confint_default()."
        )
    separation, errors = fitted.separation, estimates.errors[:, 0]
    if not (fitted.path.converged or separation):
        raise PylmValueError("A profile starts from the maximum, which this fit did not reach. Raise maxit.")
    target, limits = -float(normal_quantile((1 - level) / 2)), np.full((len(columns), 2), NA)
    with fitted.data.problem.solving():
        for row, column in enumerate(columns):
            if not errors[column] > 0:
                limits[row] = estimates.values_or_na[column, 0] + errors[column]
                continue
            for end, sign in enumerate((-1, 1)):
                if separation and separation.allows(column, sign):
                    limits[row, end] = sign * math.inf
                    continue
                profile, first = _Profile(fitted, estimates, column, sign), target * errors[column]
                if separation and separation.endless[column]:
                    first = min(first, abs(profile.estimate) or first)
                limits[row, end] = profile.estimate + sign * _crossing(profile, first, target)
    return limits
