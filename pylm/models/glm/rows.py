"""What a family and some coefficients make of a block of rows."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import scipy

from pylm.core.data import Block
from pylm.models.glm.families import Family, Observed
from pylm.models.glm.links import ToShare
from pylm.models.glm.response import observed
from pylm.printing.numbers import EPSILON
from pylm.solver.problem import Problem
from pylm.solver.steps import Reweigh, Working

_LEAST_CURVATURE = 1e-6  # as a share of the expected information
_BOUNDED = 1e-13  # a share this near 0 or 1 is at R's bound, or has lost most of its digits


def _is_share(family: Family) -> bool:
    return isinstance(family.link_function, ToShare) and family.variance.highest == 1


def linear_predictor(coefficients: np.ndarray, block: Block) -> np.ndarray:
    eta = block.combine(coefficients[None])[0]
    if block.offset is not None:
        eta += block.offset
    return eta


class Means(NamedTuple):
    """Some rows at some coefficients. `counted` marks those of positive weight, unless all are."""

    family: Family
    rows: Observed
    counted: np.ndarray | None
    eta: np.ndarray
    mu: np.ndarray
    slope: np.ndarray

    @classmethod
    def of(cls, family: Family, coefficients: np.ndarray | None, block: Block) -> "Means":
        """Without coefficients, at the family's starting means."""
        rows, link = observed(block), family.link_function
        if coefficients is None:
            eta = link.linkfun(family.starting_means(rows))
        else:
            eta = linear_predictor(coefficients, block)
        counted = None if rows.weights is None or rows.weights.all() else rows.weights > 0
        kind = _InTails if family.exact_tails and _is_share(family) else Means
        return kind(family, rows, counted, eta, *link.mean_and_slope(eta))

    def where_counted(self, values: np.ndarray) -> np.ndarray:
        """Zero in the other rows, whatever came of them."""
        return values if self.counted is None else np.where(self.counted, values, 0)

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.rows.weights is None else self.where_counted(values * self.rows.weights)

    @property
    def residuals(self) -> np.ndarray:
        """The working residuals."""
        residuals = self.rows.y - self.mu
        residuals /= self.slope
        return residuals

    @property
    def weights(self) -> np.ndarray:
        """The working weights."""
        if self.slope is self.mu and self.family.variance.name == "mu":
            return self.weighted(self.mu)
        return self.weighted(self.slope / self.family.variance(self.mu) * self.slope)

    def newton(self) -> tuple[np.ndarray, np.ndarray]:
        """The working residuals and weights for the observed information, which is kept above zero."""
        variance, residuals = self.family.variance, self.residuals
        bend = self.family.link_function.bend(self.eta) - self.slope * variance.slope(self.mu) / variance(
            self.mu
        )
        curvature = np.maximum(1 - residuals * bend, _LEAST_CURVATURE)
        return residuals / curvature, self.weights * curvature

    @property
    def n_misjudged(self) -> int:
        """The rows that are so badly fitted that R's bounds on a share change their likelihood."""
        y, mu = self.rows.y, self.mu
        if (
            self.family.exact_tails
            or not _is_share(self.family)
            or _BOUNDED < mu.min() <= mu.max() < 1 - _BOUNDED
        ):
            return 0
        return int(self.where_counted(((mu <= _BOUNDED) & (y > 0)) | ((mu >= 1 - _BOUNDED) & (y < 1))).sum())

    def deviances(self, mu: np.ndarray | float | None = None) -> np.ndarray:
        return self.weighted(self.family.variance.deviances(self.rows.y, self.mu if mu is None else mu))

    @property
    def deviance(self) -> float:
        """NaN if a row that counts is outside the range of the link or of the family."""
        eta, mu = (
            (self.eta, self.mu) if self.counted is None else (self.eta[self.counted], self.mu[self.counted])
        )
        if len(mu) and not (self.family.valideta(eta) and self.family.validmu(mu)):
            return np.nan
        return self.deviances().sum()


class _InTails(Means):
    """Shares through their logarithms, so that an outlier pulls on the fit as hard as it should."""

    @cached_property
    def _logs(self) -> tuple[np.ndarray, ...]:
        assert isinstance(self.family.link_function, ToShare)
        return self.family.link_function.logs(self.eta)

    @property
    def _information(self) -> np.ndarray:
        return np.maximum(self._logs[2] * self._logs[3], EPSILON)

    @property
    def residuals(self) -> np.ndarray:
        return (self.rows.y * self._logs[2] - (1 - self.rows.y) * self._logs[3]) / self._information

    @property
    def weights(self) -> np.ndarray:
        return self.weighted(self._information)

    def newton(self) -> tuple[np.ndarray, np.ndarray]:
        (_, _, rise, fall), y = self._logs, self.rows.y
        score = y * rise - (1 - y) * fall
        information = rise * fall - score * (self.family.link_function.bend(self.eta) - rise + fall)
        information = np.maximum(information, _LEAST_CURVATURE * (rise * fall + np.abs(score)))
        return np.where(information > 0, score / information, 0), self.weighted(information)

    def deviances(self, mu: np.ndarray | float | None = None) -> np.ndarray:
        if mu is not None:
            return super().deviances(mu)
        y, entropy = self.rows.y, scipy.special.entr
        return self.weighted(-2 * (y * self._logs[0] + (1 - y) * self._logs[1] + entropy(y) + entropy(1 - y)))


def _working(family: Family, coefficients: np.ndarray | None, whole: bool, block: Block) -> Working:
    means = Means.of(family, coefficients, block)
    response = means.residuals
    if whole:
        response += means.eta if block.offset is None else means.eta - block.offset
    response, weights = means.where_counted(response), means.weights
    return Working(response, weights, np.array([means.deviance, weights.sum() + abs(response.sum())]))


def reweighing(family: Family, coefficients: np.ndarray | None, whole: bool = False) -> Reweigh:
    """For a step of Fisher scoring, whose solution is the change in the coefficients, or else the `whole`.

    Solving for the change lets each step mend the rounding of the one before. The sums are the deviance,
    and a size that shows whether the step has run out of floats.
    """
    return partial(_working, family, coefficients, whole)


def _deviance(family: Family, coefficients: np.ndarray, block: Block) -> float:
    return Means.of(family, coefficients, block).deviance


def deviance_at(problem: Problem, family: Family, coefficients: np.ndarray) -> float:
    """NaN unless the coefficients give every row a valid mean."""
    return problem.fold(partial(_deviance, family, coefficients), np.add)
