"""The last step of a glm, row by row. As in R, its weights are those that the step began with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pylm.core.data import Block
from pylm.core.deviance import FamilyFit
from pylm.core.working import Piece
from pylm.models.glm.families import Family
from pylm.models.glm.rows import Means, linear_predictor


def _weights(family: Family, weighed_at: np.ndarray | None, block: Block) -> np.ndarray:
    with np.errstate(all="ignore"):
        return Means.of(family, weighed_at, block).weights


@np.errstate(all="ignore")
def _deviances(family: Family, coefficients: np.ndarray, block: Block) -> np.ndarray:
    return Means.of(family, coefficients, block).deviances()


def piece(family: Family, weighed_at: np.ndarray | None, coefficients: np.ndarray, block: Block) -> Piece:
    with np.errstate(all="ignore"):
        means = Means.of(family, coefficients, block)
        return Piece(block, _weights(family, weighed_at, block), means.where_counted(means.residuals)[None])


@dataclass(frozen=True, eq=False)
class ScoringFit(FamilyFit):
    family: Family
    weighed_at: np.ndarray | None
    scale: float

    @property
    def piece_of(self) -> Callable[[Block], Piece]:
        return partial(piece, self.family, self.weighed_at, self.coefficients[:, 0])

    @property
    def dispersion(self) -> np.ndarray:
        return np.array([self.scale])

    @cached_property
    def weights(self) -> np.ndarray:
        return self.data.per_row(partial(_weights, self.family, self.weighed_at))

    @cached_property
    def linear_predictors(self) -> np.ndarray:
        return self.data.per_row(partial(linear_predictor, self.coefficients[:, 0]))[None]

    @property
    @np.errstate(all="ignore")
    def fitted(self) -> np.ndarray:
        return self.family.linkinv(self.linear_predictors)

    @property
    @np.errstate(all="ignore")
    def residuals(self) -> np.ndarray:
        return self.response_residuals / self.family.mu_eta(self.linear_predictors)

    def _where_counted(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.data.is_counted, values, 0)

    @property
    @np.errstate(all="ignore")
    def pearson_residuals(self) -> np.ndarray:
        scales = np.sqrt(self.data.weights_or_ones / self.family.variance(self.fitted))
        return self._where_counted(self.response_residuals * scales)

    @property
    @np.errstate(all="ignore")
    def deviance_residuals(self) -> np.ndarray:
        y, mu = self.data.response, self.fitted
        if not self.df_residual:
            return np.zeros_like(mu)
        sizes = np.sqrt(
            np.maximum(self.data.per_row(partial(_deviances, self.family, self.coefficients[:, 0])), 0)
        )
        return self._where_counted(np.where(y > mu, sizes, -sizes))
