"""The random numbers of R's default generators: the Mersenne Twister, and inversion for normals.

The constants can be read off R's output: `.Random.seed` after `set.seed`, `runif` from a state with a
zero in it, and `pnorm(rnorm(1))` beside `runif(2)` from the same seed.
"""

import secrets

import numpy as np
import scipy

from pylm.errors import PylmValueError

_STATE_WORDS = 624
_DISCARDED_WORDS = 51
_LARGEST_SEED = 2**31 - 1
_IN_PLACE_OF_ZERO = 1.1641532185403984e-10
_LEADING_STEPS = 2**27


def _state(seed: int) -> np.ndarray:
    """R fills the state from the congruential generator x -> 69069 x + 1."""
    words = [seed]
    for _ in range(_DISCARDED_WORDS + _STATE_WORDS):
        words.append((69069 * words[-1] + 1) % 2**32)
    return np.array(words[-_STATE_WORDS:], dtype=np.uint32)


class RStream:
    """The stream after R's `set.seed(seed)`. None draws a fresh seed, which `seed` then holds.

    Examples
    --------
    >>> RStream(1).runif(2).round(7).tolist()
    [0.2655087, 0.3721239]
    """

    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            seed = secrets.randbelow(_LARGEST_SEED)
        if not (isinstance(seed, int | float | np.integer) and abs(seed) <= _LARGEST_SEED and seed % 1 == 0):
            raise PylmValueError(
                f"seed must be None or a whole number within ±{_LARGEST_SEED}, not {seed!r}."
            )
        self.seed = int(seed)
        self._bits = np.random.MT19937(0)
        self._bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": _state(self.seed), "pos": _STATE_WORDS},
        }

    def _uniforms(self, n: int) -> np.ndarray:
        return np.maximum(self._bits.random_raw(n) * 2.0**-32, _IN_PLACE_OF_ZERO)

    def runif(self, n: int, low: float | np.ndarray = 0, high: float | np.ndarray = 1) -> np.ndarray:
        """The next n uniform values. As in R, an interval of no width uses up nothing."""
        widths = np.subtract(high, low, dtype=float)
        if widths.all():
            return low + widths * self._uniforms(n)
        drawn, shares = np.broadcast_to(widths != 0, n), np.zeros(n)
        shares[drawn] = self._uniforms(int(drawn.sum()))
        return low + widths * shares

    def rnorm(self, n: int) -> np.ndarray:
        """The next n standard normal values, each made from two uniform ones."""
        leading, trailing = self._uniforms(2 * n).reshape(n, 2).T
        return scipy.special.ndtri((np.floor(_LEADING_STEPS * leading) + trailing) / _LEADING_STEPS)

    def skip(self, n: int) -> None:
        """Discard n uniform values without storing them."""
        self._bits.random_raw(n, output=False)
