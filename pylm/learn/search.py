"""The minimum by trial: coefficients drawn at random, or laid on a grid."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, listed, whole_number
from pylm.learn.costs import reaches, rss_at, score_table
from pylm.printing.layout import Part, Printable
from pylm.printing.objects import value_parts
from pylm.rlang.random import RStream

MOST_TRIALS = 10**9
_BATCH_CELLS = 250_000
_GRID_POINTS, _GRID_TRIALS = 20, 10**6

Batches = Callable[[], Iterator[np.ndarray]]
"""Gives all trials in order, some rows at a time, and the same ones whenever it is called."""


@dataclass(frozen=True, eq=False, repr=False)
class Search(Printable):
    """The best of `n` trials.

    Attributes
    ----------
    coefficients : Series
    rss : float
    trial : int
        The number of the best trial, counted from 1 as in R.
    trials : DataFrame
        A column for each coefficient and `RSS`, by trial number. It is built when first asked for.
    """

    coefficients: pd.Series
    rss: float
    trial: int
    n: int
    _fit: LeastSquares
    batches: Batches

    @classmethod
    def among(cls, fit: LeastSquares, batches: Batches) -> "Search":
        least, trial, best, n = math.inf, 0, None, 0
        for thetas in batches():
            scores = rss_at(fit, thetas)
            if scores[at := int(scores.argmin())] < least:
                least, trial, best = float(scores[at]), n + at + 1, thetas[at].copy()
            n += len(thetas)
        if best is None:
            raise PylmValueError("The ranges are so wide that every RSS overflows. Narrow them.")
        return cls(pd.Series(best, list(fit.data.column_names)), least, trial, n, fit, batches)

    @cached_property
    def trials(self) -> pd.DataFrame:
        thetas, scores, start = np.empty((self.n, len(self.coefficients))), np.empty(self.n), 0
        for batch in self.batches():
            rows = slice(start, start := start + len(batch))
            thetas[rows], scores[rows] = batch, rss_at(self._fit, batch)
        return score_table(self._fit, thetas, "RSS", scores, pd.RangeIndex(1, self.n + 1, name="trial"))

    def printout(self) -> list[Part]:
        return [
            f"Best of {self.n:,} trials: number {self.trial:,}",
            f"RSS: {self.rss:.7g}, where the least possible is {self._fit.rss[0]:.7g}",
            *value_parts(self.coefficients),
        ]


def _ranges(fit: LeastSquares, ranges: Any) -> np.ndarray:
    """A low and a high end for each coefficient. The default ones are sure to hold the minimum."""
    names = fit.data.column_names
    if not names:
        raise PylmValueError("The model has no coefficients to find.")
    if ranges is None:
        flat = np.zeros(len(names))
        if fit.data.terms.intercept:
            flat[0] = fit.effects[0, 0] / fit.factor[0, 0]  # the mean response
        return flat[:, None] + np.outer(reaches(fit), [-1.25, 1.25])
    try:
        ends = np.array([ranges[name] for name in names] if isinstance(ranges, dict) else ranges, dtype=float)
    except (KeyError, TypeError, ValueError):
        ends = np.empty(0)
    if ends.shape != (len(names), 2) or not (np.isfinite(ends).all() and (np.diff(ends) >= 0).all()):
        raise PylmValueError(
            f"ranges needs a finite (low, high) pair for each of the {len(names)} coefficients: "
            f"{listed(names)}."
        )
    return ends


def _batch_bounds(n: int, width: int) -> Iterator[tuple[int, int]]:
    if n > MOST_TRIALS:
        raise PylmValueError(f"That is more than the limit of {MOST_TRIALS:,} trials. Use a smaller n.")
    size = max(1, _BATCH_CELLS // width)
    return ((start, min(start + size, n)) for start in range(0, n, size))


def _random_batches(n: int, ends: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    bounds = _batch_bounds(n, len(ends))
    # R draws all n values of one coefficient before the next, so each reads its own part of the stream.
    streams = [RStream(seed)]
    for low, high in ends[:-1]:
        streams.append(copy.deepcopy(streams[-1]))
        streams[-1].skip(n if low < high else 0)
    for start, stop in bounds:
        yield np.array(
            [stream.runif(stop - start, *own) for stream, own in zip(streams, ends, strict=True)]
        ).T


def _grid_batches(counts: list[int], ends: np.ndarray) -> Iterator[np.ndarray]:
    for start, stop in _batch_bounds(math.prod(counts), len(ends)):
        numbers, shares = np.arange(start, stop), np.empty((stop - start, len(ends)))
        for column, count in enumerate(counts):
            numbers, places = np.divmod(numbers, count)
            shares[:, column] = places / max(1, count - 1)
        yield ends[:, 0] + shares * (ends[:, 1] - ends[:, 0])


def random_search(fit: Model, n: int = 400, ranges: Any = None, seed: int | None = 1) -> Search:
    """Draw n sets of coefficients, and keep the one with the least RSS.

    Parameters
    ----------
    ranges : list or dict
        A (low, high) pair for each coefficient. By default they come from the spreads of the data.
    seed : int or None
        The draws are those of R's `set.seed(seed)`, then `runif(n, low, high)` for each coefficient.

    Examples
    --------
    >>> from pylm import data, lm
    >>> best = random_search(lm("Y ~ X", data("heights")), ranges=[(-250, 100), (-1.5, 1.5)])
    >>> best.trial, round(best.rss, 4)
    (241, 284.6277)
    """
    squares = least_squares_of(fit, "random_search", one_response=True)
    batches = partial(_random_batches, whole_number(n, "n", 1), _ranges(squares, ranges), RStream(seed).seed)
    return Search.among(squares, batches)


def grid_search(fit: Model, n: int | None = None, ranges: Any = None) -> Search:
    """Try each combination of n evenly spaced values of each coefficient, the first varying fastest.

    Parameters
    ----------
    n : int
        By default 20, or fewer where that would make over a million trials.
    ranges : list or dict
        As for `random_search`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> grid_search(lm("Y ~ X", data("heights")), 11, [(-200, 0), (0, 2)]).coefficients.round(9).tolist()
    [-140.0, 1.2]
    """
    squares = least_squares_of(fit, "grid_search", one_response=True)
    ends = _ranges(squares, ranges)
    varied = (ends[:, 0] < ends[:, 1]).tolist()
    if n is None:
        n = min(_GRID_POINTS, max(2, int(_GRID_TRIALS ** (1 / max(1, sum(varied))))))
    n = whole_number(n, "n", 2)
    return Search.among(squares, partial(_grid_batches, [n if own else 1 for own in varied], ends))
