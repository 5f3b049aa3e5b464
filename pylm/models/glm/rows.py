"""What a family and some coefficients make of a block of rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pylm.core.data import Block
from pylm.models.glm.families import Family, Observed
from pylm.models.glm.response import observed
from pylm.solver.steps import Reweigh, Working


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
        return cls(family, rows, counted, eta, *link.mean_and_slope(eta))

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


def deviance_at(family: Family, coefficients: np.ndarray, block: Block) -> np.ndarray:
    return np.array([Means.of(family, coefficients, block).deviance])
