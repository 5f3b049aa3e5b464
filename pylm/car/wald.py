"""The Wald statistic for lmtest."""

import numpy as np

from pylm.errors import PylmValueError
from pylm.methods.wald import hypothesis_products as hypothesis_products
from pylm.printing.numbers import EPSILON


def wald_statistic(values: np.ndarray, covariance: np.ndarray, n_ignored: int = 0) -> float:
    """The chi-squared statistic for all the values being 0, less that for the first `n_ignored`."""
    errors = np.sqrt(np.abs(covariance.diagonal()))
    correlations = covariance / np.outer(errors, errors) if errors.all() else np.zeros_like(covariance)
    if np.linalg.matrix_rank(correlations, tol=len(values) * EPSILON) < len(values):
        raise PylmValueError(
            "The covariance matrix is singular for this hypothesis. Test fewer coefficients at once "
            "(fewer than there are clusters), or centre the predictors if they are nearly collinear."
        )
    ratios, ignored, tested = values / errors, slice(n_ignored), slice(n_ignored, None)
    slopes = np.linalg.solve(correlations[ignored, ignored], correlations[ignored, tested]).T
    rest = ratios[tested] - slopes @ ratios[ignored]
    spread = correlations[tested, tested] - slopes @ correlations[ignored, tested]
    return float(rest @ np.linalg.solve(spread, rest))
