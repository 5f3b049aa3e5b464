"""What goes along an axis, such as the column of the data behind a variable such as `log(x)`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.data import ModelData
from pylm.core.predictors import Predictors
from pylm.plots.drawing import level_ticks, plain, short_names, spaced_rows, wrapped
from pylm.rlang.deparse import bare_label
from pylm.rlang.syntax import Expr
from pylm.rlang.values import SECONDS, Coded, Numeric, Vector, as_factor, take
from pylm.sources.columns import concatenated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OFFSET_ARGUMENT = -1  # in place of a variable's position


def sources_of(data: ModelData) -> dict[Expr, list[int]]:
    """The columns, such as `x` or `d$x`, behind the fitted values, each with the variables made from it."""
    found, expressions = Predictors(data), data.expressions
    behind = {
        at: found.behind(expressions.variables[at]) or [data.terms.variables[at]] for at in found.inputs
    }
    if expressions.offset is not None:
        behind[OFFSET_ARGUMENT] = found.behind(expressions.offset) or [expressions.offset]
    sources: dict[Expr, list[int]] = {}
    for position, own in behind.items():
        for source in own:
            sources.setdefault(source, []).append(position)
    return sources


def _without_unused(values: Vector) -> Vector:
    return as_factor(values).with_used_levels() if isinstance(values, Coded) else values


def _beside(frame: Any) -> Vector:
    return frame.beside[0] if frame.rows is None else take(frame.beside[0], frame.rows)


@dataclass(frozen=True, eq=False)
class Predictor:
    """One column, in the rows in use. `source` is its expression if it is a column of the data."""

    name: str
    values: Vector
    source: Expr | None = None

    @classmethod
    def of_variable(cls, data: ModelData, position: int) -> Predictor:
        """One of `data.terms.variables`, as it is."""
        return cls(data.terms.frame_labels[position], _without_unused(data.variable(position)))

    @classmethod
    def of_source(cls, data: ModelData, expr: Expr) -> Predictor:
        """One of `sources_of`."""
        values = concatenated(list(data.parts_with([expr]).map(_beside)))
        return cls(bare_label(expr), _without_unused(values), expr)

    @classmethod
    def behind(cls, data: ModelData, positions: Sequence[int]) -> Predictor | None:
        """The one column that some variables are functions of, if there is one.

        That is a column of the data where possible, and else the variable itself, as for `I(a * b)`.
        A factor stays a factor, under the name of its column.
        """
        found = [source for source, users in sources_of(data).items() if set(users) & set(positions)]
        own = cls.of_variable(data, positions[0]) if len(positions) == 1 else None
        if len(found) == 1 and own and isinstance(own.values, Coded):
            return cls(bare_label(found[0]), own.values)
        candidates = [cls.of_source(data, found[0]) if len(found) == 1 else None, own]
        return next((one for one in candidates if one and one.fits_on_axis()), None)

    @classmethod
    def of_model(cls, data: ModelData) -> Predictor | None:
        """The one column that the fitted values depend on, if there is one."""
        sources, positions = sources_of(data), sorted({*data.terms.predictors, *data.terms.offsets})
        is_offset_apart = len(sources) > 1 and any(OFFSET_ARGUMENT in users for users in sources.values())
        return cls.behind(data, positions) if positions and not is_offset_apart else None

    def fits_on_axis(self) -> bool:
        if isinstance(self.values, Coded):
            return bool((self.values.codes >= 0).all())
        return self.values.stored.size == len(self.values) and bool(np.isfinite(self.values.stored).all())

    @cached_property
    def levels(self) -> Sequence[Any]:
        """Empty for numbers."""
        if isinstance(self.values, Coded):
            return as_factor(self.values).levels
        return ("FALSE", "TRUE") if self.values.kind == "logical" else ()

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's place on the axis: levels count from 1, and times are in matplotlib's days."""
        if isinstance(self.values, Coded):
            codes = self.values.codes_in(self.levels)
            return np.where(self.values.codes < 0, np.nan, codes + 1.0)
        values = self.values.values.ravel()
        return values / SECONDS["days"] if self.values.kind == "POSIXct" else values + bool(self.levels)

    def mark(self, ax: Axes, upright: bool = False) -> None:
        """Name the x axis, or the `upright` one, and its levels or dates."""
        from matplotlib import dates

        axis, places = ax.yaxis if upright else ax.xaxis, np.arange(len(self.levels)) + 1
        axis.set_label_text(wrapped(self.name, 40, 3))
        if self.levels and upright:
            shown = slice(None, None, math.ceil(len(places) / 20))
            ax.set_yticks(
                places[shown], list(map(plain, short_names(list(map(str, self.levels[shown])), 24)))
            )
            ax.set_ylim(0.5, len(places) + 0.5)
        elif self.levels:
            level_ticks(ax, places, self.levels)
            ax.set_xlim(0.5, len(places) + 0.5)
        elif isinstance(self.values, Numeric) and self.values.kind in ("Date", "POSIXct"):
            axis.axis_date(self.values.unit)
            axis.set_major_formatter(dates.ConciseDateFormatter(axis.get_major_locator(), self.values.unit))

    def trace(self, *curves: np.ndarray) -> list[np.ndarray]:
        """Places and heights that draw functions of the predictor: one step for each level of a factor."""
        rows = spaced_rows(self.places, len(self.levels) or 1_000)
        if not self.levels:
            return [self.places[rows], *(curve[rows] for curve in curves)]
        ends = np.add.outer(self.places[rows], [-0.4, 0.4, np.nan]).ravel()
        return [ends, *(np.repeat(curve[rows], 3) for curve in curves)]


def unpadded(data: ModelData, table: Any) -> np.ndarray:
    """A labelled result without the rows that na.exclude put back."""
    values = np.asarray(table)
    return values if len(values) == data.n_rows else values[data.selection[1]]
