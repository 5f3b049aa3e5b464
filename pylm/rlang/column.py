"""A whole column, seen through summaries that can be gathered part by part.

Functions that learn from the data are written against `Column` alone, so the same code serves a
vector in memory and a column spread over files.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from pylm.rlang.values import Numeric, Text, Vector, as_factor, as_numeric, as_text, doubles, is_missing, take
from pylm.rlang.values import text as text_vector

T = TypeVar("T")
Keep = Callable[[Iterable[np.ndarray]], Callable[[], Iterable[np.ndarray]]]

_MARGIN = 5  # standard errors of a quantile of a sample
_PARTS_IN_A_RUN = 32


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


def _sorted(value: Vector) -> np.ndarray:
    run = np.sort(doubles(value), axis=None)
    return run[: np.searchsorted(run, np.nan)]


def _on_sorted(function: Callable[[np.ndarray], T], value: Vector) -> T:
    return function(_sorted(value))


def _fences(run: np.ndarray) -> tuple[np.ndarray, int]:
    """Evenly spaced values of a sorted run, each the last of so many."""
    step = max(1, math.isqrt(len(run)))
    return run[step - 1 :: step].copy(), step


def _inside(lows: np.ndarray, highs: np.ndarray, run: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """For each pair of bounds, the count up to the lower one and the values strictly between them."""
    starts, stops = np.searchsorted(run, lows, "right"), np.searchsorted(run, highs, "left")
    return [(int(start), run[start:stop].copy()) for start, stop in zip(starts, stops, strict=True)]


def _windows(guide: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The edges of ranges [low, high), in order, in which a fair sample puts the values at these shares."""
    ordered = np.concatenate([[-np.inf], _sorted(Numeric(guide)), [np.inf]])
    n, is_near = len(ordered), np.zeros(len(ordered), bool)
    for share in shares:
        reach = _MARGIN * (math.sqrt(n * share * (1 - share)) + 3)
        is_near[max(0, int(n * share - reach)) : int(n * share + reach)] = True
    starts, stops = np.flatnonzero(np.diff(is_near, prepend=False, append=False)).reshape(-1, 2).T
    edges = np.column_stack([ordered[starts], np.nextafter(ordered[stops - 1], np.inf)])
    return np.maximum.accumulate(edges.ravel())


def _narrowed(edges: np.ndarray, value: Vector) -> tuple[list[int], np.ndarray]:
    """How many values reach each edge, and those in the windows."""
    values = doubles(value).ravel()
    reached = values >= edges[:, None]
    inside = values.compress(np.logical_xor.reduce(reached))
    return [int(np.count_nonzero(own)) for own in reached], inside


def _at_ranks(
    on_runs: Callable[[Callable[[np.ndarray], Any]], Iterable[Any]], ranks: np.ndarray
) -> np.ndarray:
    """The values at some ranks. Fences in each sorted run bracket them, for a second look."""
    runs, steps = zip(*on_runs(_fences), strict=True)
    fences = np.concatenate(runs)
    order = np.argsort(fences)
    # So many values surely lie at or below each fence. Each part may hide up to a step more.
    at_least = np.repeat(steps, list(map(len, runs)))[order].cumsum()
    bounds = np.concatenate([[-np.inf], fences[order], [np.inf]])
    lows = bounds[np.searchsorted(at_least, ranks - sum(steps), "right")]
    highs = bounds[np.searchsorted(at_least, ranks, "right") + 1]
    values = []
    for rank, low, high, *found in zip(
        ranks, lows, highs, *on_runs(partial(_inside, lows, highs)), strict=True
    ):
        counts, pieces = zip(*found, strict=True)
        near = np.concatenate([[low], np.sort(np.concatenate(pieces)), [high]])
        values.append(near[np.clip(rank - sum(counts) + 1, 0, len(near) - 1)])
    return np.array(values)


@dataclass(frozen=True)
class Extent:
    n_present: int
    n_missing: int
    smallest: float
    largest: float


@dataclass(frozen=True)
class Column:
    """`sample` is the first part, or all of it if `parts` is None. `parts` maps a function over them.

    `keep` stores arrays outside memory and gives a way to go through them, which saves a second pass.
    With a `guide`, some values from all over the column, only those near a quantile need to be kept.
    """

    sample: Vector
    parts: Callable[[Callable[[Vector], Any]], Iterable[Any]] | None = None
    keep: Keep | None = None
    guide: np.ndarray | None = None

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
        ordered = _sorted(self.sample)[ranks] if self.parts is None else self._select(ranks, n_present)
        low, high = ordered[np.searchsorted(ranks, below)], ordered[np.searchsorted(ranks, above)]
        share = position - np.floor(position)
        with np.errstate(invalid="ignore"):
            return np.where(low == high, low, (1 - share) * low + share * high)

    def _select(self, ranks: np.ndarray, n_present: int) -> np.ndarray:
        if self.keep is None:
            return _at_ranks(lambda function: self.map(partial(_on_sorted, function)), ranks)
        if self.guide is not None:
            edges = _windows(self.guide, ranks / n_present)
            n_below = np.full(len(edges), n_present)

            def runs() -> Iterator[np.ndarray]:
                found = iter(self.map(partial(_narrowed, edges)))
                while batch := list(islice(found, _PARTS_IN_A_RUN)):
                    counts, inside = zip(*batch, strict=True)
                    n_below[:] -= np.sum(counts, axis=0)
                    yield np.sort(np.concatenate(inside))

            near = self.keep(runs())
            windows, is_inside = np.divmod(np.searchsorted(n_below, ranks, "right"), 2)
            if is_inside.all():  # or else the guide has misled
                n_left_out = np.diff(n_below, prepend=0)[::2].cumsum()
                return _at_ranks(lambda function: map(function, near()), ranks - n_left_out[windows])
        kept = self.keep(self.map(_sorted))
        return _at_ranks(lambda function: map(function, kept()), ranks)


def between(low: float, high: float, value: Vector) -> Vector:
    """The elements that lie in a closed range."""
    values = doubles(value)
    return take(value, (values >= low) & (values <= high))
