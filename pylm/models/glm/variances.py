"""Variance functions, each with its deviance and its range (McCullagh and Nelder, 1989, chapters 2 and 9)."""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


def _log_ratio(y: np.ndarray, mu: Any) -> np.ndarray:
    """y·log(y/mu), which is 0 where y is."""
    return y * np.log(np.maximum(y / mu, sys.float_info.min))


@dataclass(frozen=True)
class Variance:
    """Means lie strictly between `lowest` and `highest`."""

    name: ClassVar[str]
    lowest: ClassVar[float] = 0
    highest: ClassVar[float] = np.inf

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def slope(self, mu: np.ndarray) -> np.ndarray | float:
        raise NotImplementedError

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        """For rows of weight 1."""
        raise NotImplementedError


class Constant(Variance):
    name, lowest = "constant", -np.inf

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return np.ones_like(mu)

    def slope(self, mu: np.ndarray) -> float:
        return 0

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        return np.square(y - mu)


class OfShare(Variance):
    name, highest = "mu(1-mu)", 1

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return mu * (1 - mu)

    def slope(self, mu: np.ndarray) -> np.ndarray:
        return 1 - 2 * mu

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        others = 1 - y
        if np.logical_and(y, others).any():
            return 2 * (_log_ratio(y, mu) + _log_ratio(others, 1 - mu))
        return -2 * np.log(np.abs(others - mu))


class OfCount(Variance):
    name = "mu"

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return mu

    def slope(self, mu: np.ndarray) -> float:
        return 1

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        return 2 * (_log_ratio(y, mu) - (y - mu))


class Squared(Variance):
    name = "mu^2"

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return mu * mu

    def slope(self, mu: np.ndarray) -> np.ndarray:
        return 2 * mu

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        # A zero, which only quasi() allows, has an infinite deviance. R's values show what stands in for it.
        return np.maximum(2 * ((y - mu) / mu - np.log(np.where(y == 0, 1, y) / mu)), 0)


class Cubed(Variance):
    name = "mu^3"

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return mu * mu * mu

    def slope(self, mu: np.ndarray) -> np.ndarray:
        return 3 * mu * mu

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        return np.square((y - mu) / mu) / y


@dataclass(frozen=True)
class Overdispersed(Variance):
    """That of the negative binomial distribution."""

    theta: float
    name = "mu + mu^2/theta"

    def __call__(self, mu: np.ndarray) -> np.ndarray:
        return mu + mu * mu / self.theta

    def slope(self, mu: np.ndarray) -> np.ndarray:
        return 1 + 2 * mu / self.theta

    def deviances(self, y: np.ndarray, mu: Any) -> np.ndarray:
        return 2 * (_log_ratio(y, mu) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta)))


VARIANCES = {kind.name: kind() for kind in (Constant, OfShare, OfCount, Squared, Cubed)}
