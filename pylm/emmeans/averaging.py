"""Average the model matrix over the reference grid, one group of terms at a time.

The weights are a product of stages, each of which spreads a weight of 1 over the levels of some
predictors, given those of others. A term's columns depend only on its own predictors, so the rest
are summed out of each stage first. Forty additive factors then cost forty small tables.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pylm.emmeans.nesting import Nesting
from pylm.emmeans.options import in_order_of
from pylm.emmeans.reference import WEIGHT, ReferenceGrid, summed
from pylm.errors import PylmValueError, listed, match_arg
from pylm.rlang.values import take

MOST_ROWS = 1_000_000
_MOST_NUMBERS = 200_000_000
_SCHEMES = ("equal", "proportional", "outer", "cells", "flat")
_SHARE, _MEAN = -2, -3


@dataclass(frozen=True)
class _Stage:
    """`table` has the codes of `spread` and of `given`, and weights in any unit."""

    spread: list[int]
    given: list[int]
    table: pd.DataFrame


class Averaging:
    """The means for each combination of the `shown` predictors, of which the first varies fastest."""

    def __init__(self, grid: ReferenceGrid, nesting: Nesting, shown: list[int]) -> None:
        self._grid, self._nesting, self._shown = grid, nesting, shown
        self._groupers = {outer for outers in nesting.values() for outer in outers}
        self._varying = {number for number, axis in enumerate(grid.axes) if len(axis) > 1}
        self._averaged = self._outermost_first(self._varying - set(shown))
        rows = pd.DataFrame({WEIGHT: [1.0]})
        for number in self._outermost_first(set(shown)):
            stage = self._equal(number)
            rows = self._joined(rows, stage.table.drop(columns=WEIGHT), stage.given)
        self.rows = rows.sort_values(shown[::-1], ignore_index=True)[shown]
        if len(rows) * grid.data.n_columns > _MOST_NUMBERS:
            raise PylmValueError(
                f"{len(rows):,} means of {grid.data.n_columns:,} coefficients pass the limit of "
                f"{_MOST_NUMBERS:,} numbers. Pick fewer levels with at=."
            )

    def _outermost_first(self, numbers: set[int]) -> list[int]:
        return sorted(numbers, key=lambda number: (len(self._nesting.get(number, ())), number))

    @property
    def averaged_names(self) -> list[str]:
        """What the means are averaged over, in the order of emmeans' note."""

        nested = [number for number in self._averaged if number in self._nesting]
        # The innermost nested factor goes with the crossed ones, and the rest follow from the inside out.
        outer = [number for number in self._averaged if number in self._groupers and number not in nested]
        later = nested[:-1][::-1] + outer
        ordered = sorted(set(self._averaged) - set(later)) + later

        def has_choice(number: int) -> bool:
            stage = self._equal(number)
            return not stage.given or bool(stage.table.duplicated(stage.given).any())

        return [self._grid.axes[number].name for number in ordered if has_choice(number)]

    def _check_size(self, n_rows: int, numbers: Any) -> None:
        if n_rows > MOST_ROWS:
            names = [self._grid.axes[number].name for number in numbers if number >= 0]
            raise PylmValueError(
                f"The levels of {listed(names)} make {n_rows:,} combinations, and the limit is "
                f"{MOST_ROWS:,}. Pick fewer levels with at=."
            )

    def _joined(self, left: pd.DataFrame, right: pd.DataFrame, keys: list[int]) -> pd.DataFrame:
        columns = dict.fromkeys([*left, *right])
        if not keys:
            self._check_size(len(left) * len(right), columns)
            return left.merge(right, how="cross")
        sizes = summed(right[keys].assign(n=1).rename(columns={"n": WEIGHT}), keys)
        self._check_size(int(left[keys].merge(sizes, on=keys)[WEIGHT].sum()), columns)
        return left.merge(right, on=keys)

    def _observed(self, spread: list[int], given: list[int], flat: bool = False) -> _Stage:
        table = summed(self._grid.cells, spread + given)
        if flat:
            table[WEIGHT] = 1.0
        return _Stage(spread, given, table)

    def _settled_before(self, number: int) -> list[int]:
        """The factors of any nest that are shown, or that are averaged over after this one is."""
        earlier = self._shown + self._averaged[: self._averaged.index(number)]
        return [other for other in earlier if other in self._groupers or other in self._nesting]

    def _equal(self, number: int, given: list[int] | None = None) -> _Stage:
        """All levels alike. A nested factor has only those that occur with `given`, or with its groups."""
        if number in self._nesting:
            return self._observed([number], given or self._nesting[number], flat=True)
        return _Stage([number], [], pd.DataFrame({number: range(len(self._grid.axes[number])), WEIGHT: 1.0}))

    def _given_weights(self, weights: Any) -> _Stage:
        sizes = [len(self._grid.axes[number]) for number in self._averaged]
        if self._nesting:
            raise PylmValueError(f"With nested factors, weights must be one of {listed(_SCHEMES)}.")
        self._check_size(math.prod(sizes), self._averaged)
        places = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F") if sizes else ()
        codes, axes = dict(zip(self._averaged, places, strict=True)), self._grid.axes
        levels = pd.DataFrame({axes[number].name: axes[number].column(own) for number, own in codes.items()})
        given = in_order_of(levels, weights, "weights")
        is_numeric = given.dtype.kind in "fiu" and given.shape == (math.prod(sizes),)
        if not (is_numeric and np.isfinite(given).all() and given.min() >= 0 and given.max() > 0):
            raise PylmValueError(
                f"weights must be one of {listed(_SCHEMES)}, or {math.prod(sizes):,} numbers, none negative "
                f"and not all zero, for the levels of: {listed(self.averaged_names) or 'nothing'}."
            )
        return _Stage(self._averaged, [], pd.DataFrame(codes | {WEIGHT: given}))

    def _stages(self, weights: Any) -> list[_Stage]:
        """Each stage is given only shown predictors and those that earlier stages spread."""
        if not isinstance(weights, str):
            return [self._given_weights(weights)]
        scheme, axes = match_arg("weights", weights, _SCHEMES), self._grid.axes
        factors = [number for number in self._averaged if axes[number].is_factor and scheme != "equal"]
        stages = [
            self._equal(number, self._settled_before(number))
            for number in self._averaged
            if number not in factors
        ]
        shown = [number for number in self._shown if axes[number].is_factor]
        is_within_groups = not self._nesting.keys().isdisjoint(factors)
        shown_groupers = [number for number in shown if number in self._groupers and is_within_groups]
        if scheme == "outer":
            for number in factors:
                stages.append(
                    self._observed([number], list({*shown_groupers, *self._nesting.get(number, ())}))
                )
        elif scheme == "flat":
            groupers = [number for number in factors if number in self._groupers]
            others = [number for number in factors if number not in groupers]
            stages += [self._observed(groupers, shown, True), self._observed(others, shown + groupers, True)]
        else:
            stages.append(self._observed(factors, shown if scheme == "cells" else shown_groupers))
        return stages

    def _points(self, inputs: frozenset[int], stages: list[_Stage]) -> tuple[pd.DataFrame, np.ndarray]:
        """Weighted points for each distinct mean of a function of `inputs`, and each row's mean."""
        needed, tables = set(inputs), []
        for stage in reversed(stages):
            if kept := [number for number in stage.spread if number in needed]:
                table = summed(stage.table, kept + stage.given)
                totals = (
                    table.groupby(stage.given)[WEIGHT].transform("sum")
                    if stage.given
                    else table[WEIGHT].sum()
                )
                table[_SHARE] = table.pop(WEIGHT) / totals
                tables.append((table, stage.given))
                needed.update(stage.given)
        keys = [number for number in self._shown if number in needed]
        means = self.rows.groupby(keys).ngroup().to_numpy() if keys else np.zeros(len(self.rows), int)
        points = self.rows[keys].iloc[np.unique(means, return_index=True)[1]].copy()
        points[_MEAN], points[WEIGHT] = np.arange(len(points)), 1.0
        for table, given in reversed(tables):
            points = self._joined(points, table, given)
            points[WEIGHT] *= points.pop(_SHARE)
        return points, means

    def _groups(self) -> dict[frozenset[int], tuple[list[int], list[int]]]:
        """The terms and the offsets that depend on each set of predictors."""
        groups: dict[frozenset[int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for number, inputs in enumerate(self._grid.term_inputs()):
            groups[frozenset(inputs)][0].append(number)
        for position in self._grid.data.terms.offsets:
            groups[frozenset(self._grid.inputs[position])][1].append(position)
        return groups

    def means(self, weights: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean row of the model matrix, and the mean offset, which is NaN if there is no mean."""
        grid, data, stages = self._grid, self._grid.data, self._stages(weights)
        # The last column is the offset.
        result = np.zeros((len(self.rows), data.n_columns + 1))
        result[:, 0] = data.terms.intercept
        result[:, -1] = grid.offset
        for inputs, (terms, offsets) in self._groups().items():
            points, means = self._points(inputs & self._varying, stages)
            columns = [*np.flatnonzero(np.isin(data.assign - 1, terms)), -1]
            shares = sparse.csc_array(
                (points[WEIGHT], (points[_MEAN], np.arange(len(points)))), (means.max() + 1, len(points))
            )
            first, axes = np.zeros(len(points), int), {i: grid.axes[i] for i in sorted(inputs)}
            at = {axis.label: take(axis.values, np.asarray(points.get(i, first))) for i, axis in axes.items()}
            empty = np.zeros((shares.shape[0], len(columns)))
            sums = grid.predictors.sums_at(at, shares, terms, offsets) if len(points) else empty
            sums[~np.isclose(shares.sum(axis=1), 1), -1] = np.nan  # some weight fell on an empty group
            result[:, columns] += sums[means]
        return result[:, :-1], result[:, -1]
