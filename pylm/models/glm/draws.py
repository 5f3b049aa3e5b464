"""New responses from the distribution of a fitted family."""

import math

import numpy as np
import scipy

from pylm.errors import PylmValueError
from pylm.models.glm.working import ScoringFit


def _gamma_shape(weights: np.ndarray, deviance: float) -> float:
    """By maximum likelihood, for a row of weight 1. It lies within a factor 2 of rows over deviance."""

    def score(shape: float) -> float:
        return (weights * (np.log(weights * shape) - scipy.special.psi(weights * shape))).sum() - deviance / 2

    rough = len(weights) / deviance
    return rough if rough * weights.min() > 1e6 else scipy.optimize.brentq(score, rough / 2, 4 * rough)


def drawn(fit: ScoringFit, deviance: float, generator: np.random.Generator, nsim: int) -> np.ndarray:
    """(nsim, rows), NaN where a row has no weight and so no distribution. Binomial draws are shares."""
    name, counted = fit.family.family, fit.data.is_counted
    mu, weights = fit.fitted[0, counted], fit.data.weights_or_ones[counted]
    size, theta = (nsim, len(mu)), getattr(fit.family, "theta", math.inf)
    if name.startswith("quasi"):
        raise PylmValueError(f"The {name} family gives a variance but no distribution to draw from.")
    if name == "binomial":
        trials = np.rint(weights)
        if not np.allclose(trials, weights, 1e-9, 0):
            raise PylmValueError("Binomial draws need whole numbers of trials, and the weights are not.")
        values = generator.binomial(trials.astype(np.int64), mu, size) / trials
    elif name in ("Gamma", "inverse.gaussian") and not (fit.scale > 0 and deviance > 0):
        raise PylmValueError("The fit is perfect, so it has no dispersion to draw with.")
    elif name == "Gamma":
        shapes = _gamma_shape(weights, deviance) * weights
        values = generator.gamma(shapes, mu / shapes, size)
    elif name == "inverse.gaussian":
        values = generator.wald(mu, weights / fit.scale, size)
    else:
        if (weights != 1).any():
            raise PylmValueError(
                "The weights of counts may be frequencies or exposures, and the draws for the two differ. "
                "Repeat the rows, or write the exposure as offset(log(t))."
            )
        values = generator.poisson(
            mu if theta == math.inf else generator.gamma(theta, mu / theta, size), size
        )
    result = np.full((nsim, len(counted)), np.nan)
    result[:, counted] = values
    return result
