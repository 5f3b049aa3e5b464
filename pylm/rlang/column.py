"""A whole column, seen through summaries that can be gathered part by part.

Functions that learn from the data are written against `Column` alone, so the same code serves a
vector in memory and a column spread over files.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pylm.rlang.values import Numeric, Text, Vector, as_factor, as_numeric, as_text, doubles, is_missing, take
from pylm.rlang.values import text as text_vector
from pylm.sizes import SIZES

T = TypeVar("T")

_BITS_PER_PASS = 20
_SIGN = np.uint64(1 << 63)


def _present(value: Vector) -> np.ndarray:
    values = doubles(value).ravel()
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def _extent(value: Vector) -> tuple[int, int, float, float]:
    present = _present(value)
    n_missing = as_numeric(value).stored.size - present.size
    return present.size, n_missing, present.min(initial=np.inf), present.max(initial=-np.inf)


def _sum_of(function: Callable[[np.ndarray], Any], value: Vector) -> Any:
    return function(_present(value))


def _distinct(value: Vector) -> Any:
    if isinstance(value, Numeric):
        return np.unique(value.stored[~np.isnan(value.stored)])
    return value.used_levels()


def _any_missing(value: Vector) -> bool:
    return bool(is_missing(value).any())


def _changed(change: Callable[[Vector], Vector], function: Callable[[Vector], T], value: Vector) -> T:
    return function(change(value))


def _sort_keys(value: Vector) -> np.ndarray:
    """Unsigned integers in the same order as the numbers."""
    bits = (_present(value) + 0.0).view(np.int64)
    bits ^= (bits >> 63) | np.iinfo(np.int64).min  # flips every bit of a negative, and the sign of the rest
    return bits.view(np.uint64)


def _number_of(key: int) -> float:
    bits = np.uint64(key)
    return float((bits ^ _SIGN if bits >= _SIGN else ~bits).view(float))


def _digit_counts(requests: list[tuple[int, int, int]], value: Vector) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each (prefix, bits left, bits wanted): the next digits of keys with that prefix, counted."""
    keys, found = _sort_keys(value), []
    for prefix, left, wanted in requests:
        inside = keys if left == 64 else keys[keys >> np.uint64(left) == prefix]
        digits = (inside >> np.uint64(left - wanted)) & np.uint64((1 << wanted) - 1)
        found.append(np.unique(digits, return_counts=True))
    return found


@dataclass(frozen=True)
class Extent:
    n_present: int
    n_missing: int
    smallest: float
    largest: float


@dataclass(frozen=True)
class Column:
    """`sample` is the first part, or all of it if `parts` is None. `parts` maps a function over them."""

    sample: Vector
    parts: Callable[[Callable[[Vector], Any]], Iterable[Any]] | None = None

    def map(self, function: Callable[[Vector], T]) -> Iterable[T]:
        return [function(self.sample)] if self.parts is None else self.parts(function)

    def changed(self, change: Callable[[Vector], Vector]) -> "Column":
        """The column that results from changing each part."""
        if self.parts is None:
            return Column(change(self.sample))
        return Column(change(self.sample), lambda function: self.map(partial(_changed, change, function)))

    def extent(self) -> Extent:
        present, missing, smallest, largest = zip(*self.map(_extent), strict=True)
        return Extent(sum(present), sum(missing), float(min(smallest)), float(max(largest)))

    def total(self, function: Callable[[np.ndarray], Any]) -> Any:
        """The sum over the parts of a function of the numbers that are not missing."""
        return sum(self.map(partial(_sum_of, function)))

    def any_missing(self) -> bool:
        return any(list(self.map(_any_missing)))

    def levels(self) -> tuple[Any, ...]:
        """The levels that `factor` would give the whole column."""
        if self.parts is None and isinstance(self.sample, Numeric):
            return as_text(self.sample).levels
        if isinstance(self.sample, Numeric):
            distinct = self.sample.stored[:0].ravel()
            for part in self.map(_distinct):
                distinct = np.union1d(distinct, part)
            return as_factor(Numeric(distinct, self.sample.kind, unit=self.sample.unit)).levels
        seen: set[Any] = set()
        for part in self.map(_distinct):
            seen.update(part)
        if isinstance(self.sample, Text):
            return as_factor(text_vector(seen)).levels
        return tuple(level for level in self.sample.levels if level in seen)

    def quantiles(self, probabilities: Iterable[float], n_present: int | None = None) -> np.ndarray:
        """R's default (type 7) quantiles of the numbers that are not missing, exactly."""
        probabilities = np.array(list(probabilities), dtype=float)
        n_present = self.extent().n_present if n_present is None else n_present
        if n_present == 0 or probabilities.size == 0:
            return np.full(probabilities.size, np.nan)
        position = 1 + (n_present - 1) * probabilities
        below, above = np.floor(position).astype(int) - 1, np.ceil(position).astype(int) - 1
        ranks = np.union1d(below, above)
        ordered = (
            np.sort(_present(self.sample))[ranks] if self.parts is None else self._select(ranks, n_present)
        )
        low, high = ordered[np.searchsorted(ranks, below)], ordered[np.searchsorted(ranks, above)]
        share = position - np.floor(position)
        with np.errstate(invalid="ignore"):
            return np.where(low == high, low, (1 - share) * low + share * high)

    def _select(self, ranks: np.ndarray, n_present: int) -> np.ndarray:
        """The values at some ranks, by narrowing down their leading bits one pass at a time."""
        # Each search: the bits known, the bits left, the rank among keys with that prefix, their number.
        searches = [(0, 64, int(rank), max(n_present, SIZES.most_values_gathered + 1)) for rank in ranks]
        while any(left for _, left, _, _ in searches):
            asked = [
                (prefix, left, left if size <= SIZES.most_values_gathered else min(left, _BITS_PER_PASS))
                for prefix, left, _, size in searches
            ]
            requests = sorted({request for request in asked if request[1]})
            merged = [(np.empty(0, np.uint64), np.empty(0))] * len(requests)
            for part in self.map(partial(_digit_counts, requests)):
                merged = [_merge_counts(*pair) for pair in zip(merged, part, strict=True)]
            for number, ((prefix, left, wanted), search) in enumerate(zip(asked, searches, strict=True)):
                if left:
                    digits, counts = merged[requests.index((prefix, left, wanted))]
                    at = int(np.searchsorted(np.cumsum(counts), search[2], side="right"))
                    rank = search[2] - int(counts[:at].sum())
                    searches[number] = (
                        prefix << wanted | int(digits[at]),
                        left - wanted,
                        rank,
                        int(counts[at]),
                    )
        return np.array([_number_of(key) for key, *_ in searches])


def _merge_counts(*tallies: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    digits, counts = (np.concatenate(arrays) for arrays in zip(*tallies, strict=True))
    distinct, position = np.unique(digits, return_inverse=True)
    return distinct, np.bincount(position, counts)


def between(low: float, high: float, value: Vector) -> Vector:
    """The elements that lie in a closed range."""
    values = doubles(value)
    return take(value, (values >= low) & (values <= high))
