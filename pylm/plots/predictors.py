"""What goes along the x axis: the column of the data behind a variable such as `log(x)`."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.data import ModelData
from pylm.core.newdata import fitted_variables
from pylm.errors import PylmError
from pylm.plots.drawing import level_ticks, plain, spaced_rows
from pylm.rlang.deparse import bare_label
from pylm.rlang.syntax import Call, Expr, Member, Name, Subscript, children
from pylm.rlang.values import SECONDS, Coded, Numeric, Vector, as_factor, take
from pylm.sources.columns import concatenated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COUNTERS = ("length", "nrow", "seq", "seq_along")  # these count a column's rows, and ignore its values


def _columns_in(expr: Expr, names: Container[str]) -> Iterator[Expr]:
    is_part = isinstance(expr, Member | Subscript) and any(_columns_in(expr.target, names))
    if is_part or (isinstance(expr, Name) and expr.name in names):
        yield expr
    elif not (isinstance(expr, Call) and expr.function in _COUNTERS):
        for child in children(expr):
            yield from _columns_in(child, names)


def inputs(data: ModelData, *expressions: Expr) -> list[Expr]:
    """The distinct columns, such as `x` or `d$x`, that the expressions are made from."""
    names = fitted_variables(data)
    return list({column: None for expr in expressions for column in _columns_in(expr, names)})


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
        return cls(data.terms.frame_labels[position], data.variable(position))

    @classmethod
    def behind(cls, data: ModelData, positions: Sequence[int]) -> Predictor | None:
        """The one column that some variables are functions of, if there is one.

        That is a column of the data where possible, and else the variable itself, as for `I(a * b)`.
        A factor stays a factor, under the name of its column.
        """
        found = inputs(data, *(data.terms.variables[position] for position in positions))
        own = cls.of_variable(data, positions[0]) if len(positions) == 1 else None
        if len(found) == 1 and own and isinstance(own.values, Coded):
            return cls(bare_label(found[0]), own.values)
        candidates = [cls._of_input(data, found[0]) if len(found) == 1 else None, own]
        return next((one for one in candidates if one and one._fits_on_axis()), None)

    @classmethod
    def of_model(cls, data: ModelData) -> Predictor | None:
        """The one column that the fitted values depend on, if there is one."""
        terms, offset = data.terms, data.call.offset
        positions = sorted({*terms.predictors, *terms.offsets})
        own = inputs(data, *(terms.variables[position] for position in positions))
        if not positions or (offset and inputs(data, offset) != own):
            return None
        if positions[1:] and not all(inputs(data, terms.variables[position]) for position in positions):
            return None
        return cls.behind(data, positions)

    @classmethod
    def _of_input(cls, data: ModelData, expr: Expr) -> Predictor | None:
        try:
            return cls(bare_label(expr), concatenated(list(data.parts_with([expr]).map(_beside))), expr)
        except PylmError:  # it is no column, as x[1] is not
            return None

    def _fits_on_axis(self) -> bool:
        if isinstance(self.values, Coded):
            return bool((self.values.codes >= 0).all())
        return self.values.stored.size == len(self.values) and bool(np.isfinite(self.values.stored).all())

    @cached_property
    def levels(self) -> Sequence[Any]:
        """Empty for numbers."""
        if isinstance(self.values, Coded):
            return as_factor(self.values).used_levels()
        return ("FALSE", "TRUE") if self.values.kind == "logical" else ()

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's place on the axis: levels count from 1, and times are in matplotlib's days."""
        if isinstance(self.values, Coded):
            return self.values.codes_in(self.levels) + 1.0
        values = self.values.values.ravel()
        return values / SECONDS["days"] if self.values.kind == "POSIXct" else values + bool(self.levels)

    def mark(self, ax: Axes) -> None:
        """Name the x axis, and its levels or dates."""
        from matplotlib import dates

        ax.set_xlabel(plain(self.name))
        if self.levels:
            level_ticks(ax, np.arange(len(self.levels)) + 1, self.levels)
            ax.set_xlim(0.5, len(self.levels) + 0.5)
        elif isinstance(self.values, Numeric) and self.values.kind in ("Date", "POSIXct"):
            ax.xaxis_date(self.values.unit)
            formatter = dates.ConciseDateFormatter(ax.xaxis.get_major_locator(), self.values.unit)
            ax.xaxis.set_major_formatter(formatter)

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
