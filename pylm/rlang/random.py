"""The random numbers of R's default generators: the Mersenne Twister, and inversion for normals.

The constants can be read off R's output: `.Random.seed` after `set.seed`, `runif` from a state with a
zero in it, and `pnorm(rnorm(1))` beside `runif(2)` from the same seed. So can the way of
sampling: `sample(2^16, replace = TRUE)` beside `runif`, and `sample` with equal weights.
"""

import secrets
from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy

from pylm.errors import PylmValueError

_STATE_WORDS = 624
_DISCARDED_WORDS = 51
_LARGEST_SEED = 2**31 - 1
_IN_PLACE_OF_ZERO = 1.1641532185403984e-10
_LEADING_STEPS = 2**27
_BITS_USED = 16  # of each word, when a position is drawn
_MOST_LISTED = 10**7  # `useHash` on the help page of R's `sample`


def _state(seed: int) -> np.ndarray:
    """R fills the state from the congruential generator x -> 69069 x + 1."""
    words = [seed]
    for _ in range(_DISCARDED_WORDS + _STATE_WORDS):
        words.append((69069 * words[-1] + 1) % 2**32)
    return np.array(words[-_STATE_WORDS:], dtype=np.uint32)


def _heaviest_first(weights: list[float]) -> list[int]:
    """The order of a heapsort, which is how R arranges equal weights."""
    order = list(range(len(weights)))

    def sift(parent: int, end: int) -> None:
        while (child := 2 * parent + 1) < end:
            child += child + 1 < end and weights[order[child + 1]] < weights[order[child]]
            if weights[order[child]] >= weights[order[parent]]:
                return
            order[parent], order[child], parent = order[child], order[parent], child

    for parent in reversed(range(len(order) // 2)):
        sift(parent, len(order))
    for end in reversed(range(1, len(order))):
        order[0], order[end] = order[end], order[0]
        sift(0, end)
    return order


class RStream:
    """The stream after R's `set.seed(seed)`. None draws a fresh seed, which `seed` then holds.

    Examples
    --------
    >>> RStream(1).runif(2).round(7).tolist()
    [0.2655087, 0.3721239]
    """

    def __init__(self, seed: int | None = None) -> None:
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        self.is_seeded = seed is not None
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

    def _with_replacement(self, n: int, size: int) -> np.ndarray:
        """Numbers with as many bits as n - 1 has, of which those of n or more are thrown back."""
        n_bits = (n - 1).bit_length()
        drawn = [np.empty(0, np.int64)]
        while size:
            words = self._bits.random_raw((size, n_bits // _BITS_USED + 1)) >> np.uint64(32 - _BITS_USED)
            shifts = _BITS_USED * np.arange(words.shape[1], dtype=np.uint64)[::-1]
            numbers = (words << shifts).sum(axis=1).astype(np.int64) & (2**n_bits - 1)
            drawn.append(numbers[numbers < n])
            size -= len(drawn[-1])
        return np.concatenate(drawn)

    def _without_replacement(self, n: int, size: int) -> Iterator[int]:
        """Each element that is drawn gives its place to the last of those left."""
        moved: dict[int, int] = {}
        words: list[int] = []
        for left in range(n, n - size, -1):
            n_bits, place = (left - 1).bit_length(), left
            while place >= left:
                place = 0
                for _ in range(n_bits // _BITS_USED + 1):
                    # Every draw still to come needs a word, so none of these is taken too soon.
                    words = words or self._bits.random_raw(left - n + size)[::-1].tolist()
                    place = place << _BITS_USED | words.pop() >> 32 - _BITS_USED
                place &= 2**n_bits - 1
            yield moved.get(place, place)
            moved[place] = moved.pop(left - 1, left - 1)

    def positions(self, n: int, size: int, replace: bool = False) -> np.ndarray:
        """R's `sample(n, size, replace) - 1`."""
        if replace:
            return self._with_replacement(n, size)
        if n <= _MOST_LISTED or size > n / 2:
            return np.fromiter(self._without_replacement(n, size), np.int64, size)
        distinct: dict[int, None] = {}
        while len(distinct) < size:
            distinct |= dict.fromkeys(self._with_replacement(n, size - len(distinct)).tolist())
        return np.fromiter(distinct, np.int64, size)

    def weighted_positions(self, weights: np.ndarray, size: int, replace: bool = False) -> np.ndarray:
        """R's `sample(length(weights), size, replace, weights) - 1`, by inverting the cumulative weights."""
        order = np.array(_heaviest_first(weights.tolist()))[: np.count_nonzero(weights)]
        left, shares = weights[order] / weights.max(), self._uniforms(size)
        if replace:
            totals = left.cumsum()
            return order[totals.searchsorted(shares * totals[-1])]
        drawn = np.empty(size, np.intp)
        for at, share in enumerate(shares):
            totals = left.cumsum()
            drawn[at] = totals.searchsorted(share * totals[-1])
            left[drawn[at]] = 0
        return order[drawn]

    def generator(self) -> np.random.Generator:
        """One of NumPy's generators, seeded from this stream, for draws that need not be R's."""
        return np.random.default_rng(self._bits.random_raw(4))


@cache
def shared_stream() -> RStream:
    """The stream that `set_seed` starts."""
    return RStream()
