"""The distribution of the largest of some correlated t statistics, for the adjustment "mvt".

The statistics are A·z/s for r standard normal values z. Write z as a direction u times a length. Along
u the largest statistic passes t if an F variable on r degrees of freedom passes (t / max(A·u))² / r,
so only the average over directions is numerical (Somerville, 1997). It uses Sobol's points, which
are the same in every run. Dividing by the same average for one statistic, whose tail is known, keeps
the result between that tail and Bonferroni's bound, however small they are.
"""

import numpy as np
from scipy import special

from pylm.core.distributions import f_upper
from pylm.errors import PylmValueError

MOST_STATISTICS = 500
_MOST_DIRECTIONS, _DIRECTIONS_AT_ONCE, _MOST_PRODUCTS = 1 << 18, 1 << 13, 1 << 24
_N_STEPS = 2048


def _tally(cosines: np.ndarray) -> np.ndarray:
    """How many values lie at each step from -1 to 1. One between two steps is shared between them."""
    places = (cosines.ravel().clip(-1, 1) + 1) * (_N_STEPS / 2)
    below = np.minimum(places.astype(np.intp), _N_STEPS - 1)
    excess = places - below
    return np.bincount(below, 1 - excess, _N_STEPS + 1) + np.bincount(below + 1, excess, _N_STEPS + 1)


class LargestT:
    """Of the statistics themselves if `one_sided`, and otherwise of their sizes."""

    def __init__(self, correlations: np.ndarray, one_sided: bool) -> None:
        from scipy.stats import qmc

        sizes, axes = np.linalg.eigh(correlations)
        if sizes[0] < -1e-6 * sizes[-1]:
            raise PylmValueError('The covariance gives negative variances. Use adjust="bonferroni".')
        loadings = (axes * np.sqrt(sizes.clip(0)))[:, sizes > 1e-9 * sizes[-1]][:, ::-1]
        self._rank = loadings.shape[1]
        self._largest = np.zeros(_N_STEPS + 1)
        self._each = np.zeros(_N_STEPS + 1)
        n_directions = min(_MOST_DIRECTIONS, 1 << (_MOST_PRODUCTS // len(sizes)).bit_length() - 1)
        points = qmc.Sobol(self._rank, scramble=False)
        for _ in range(n_directions // _DIRECTIONS_AT_ONCE):
            normal = special.ndtri(points.random(_DIRECTIONS_AT_ONCE) + 0.5 / n_directions).T
            cosines = loadings @ (normal / np.linalg.norm(normal, axis=0))
            cosines = cosines if one_sided else np.abs(cosines)
            self._largest += _tally(cosines.max(axis=0))
            self._each += _tally(cosines) / len(sizes)
        self._count = len(sizes)

    def _ratio(self, t: float, df: float) -> float:
        cosines = np.linspace(-1, 1, _N_STEPS + 1)
        with np.errstate(all="ignore"):
            beyond = np.nan_to_num(f_upper((t / cosines) ** 2 / self._rank, self._rank, df), nan=0.5)
        passes = np.where(cosines >= 0, beyond, 0) if t >= 0 else np.where(cosines > 0, 1, 1 - beyond)
        return float(self._largest @ passes / one) if (one := self._each @ passes) else self._count

    def tail(self, t: np.ndarray, df: float, tails_of_one: np.ndarray) -> np.ndarray:
        """P(largest > t), given the same for one statistic."""
        return np.minimum(tails_of_one * [self._ratio(own, df) for own in t], 1)
