"""The likelihood of a linear model with normal errors."""

import math
from dataclasses import dataclass

import numpy as np

from pylm.core.data import Block
from pylm.core.working import LeastSquares
from pylm.methods.selection.submodels import selection_criterion


def _log_weights(block: Block) -> float:
    weights = np.asarray(block.weights)
    return float(np.log(weights[weights > 0]).sum())


def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf


@dataclass(frozen=True, eq=False)
class NormalLikelihood:
    fit: LeastSquares

    @property
    def deviance(self) -> np.ndarray:
        return self.fit.rss

    @property
    def n_parameters(self) -> int:
        return self.fit.rank + 1

    def log_likelihood(self, restricted: bool = False) -> float:
        fit, data = self.fit, self.fit.data
        n = fit.df_residual if restricted else data.n_counted
        log_weights = data.fold(_log_weights, np.add) if data.is_weighted else 0
        value = 0.5 * (log_weights - n * (math.log(2 * math.pi) + 1 - _log(n) + _log(fit.rss[0])))
        return value - fit.log_determinant if restricted else value

    def criterion(self, scale: float, k: float) -> tuple[float, float]:
        n_values = self.fit.data.n_counted * len(self.fit.rss)
        edf = n_values - self.fit.df_residual
        return float(edf), float(selection_criterion(self.fit.rss.sum(), edf, n_values, scale, k))
