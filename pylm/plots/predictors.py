"""What goes along the x axis: the column of the data behind a variable such as `log(x)`."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.fit import Fit
from pylm.core.newdata import fitted_variables
from pylm.design.frame import ModelFrame
from pylm.design.parts import FrameInParts
from pylm.design.schema import LOGICAL_LEVELS, is_logical
from pylm.plots.drawing import level_ticks, plain, spaced_rows
from pylm.rlang.deparse import bare_label
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.syntax import Call, Expr, Member, Name, Subscript, children
from pylm.rlang.values import SECONDS, Coded, Numeric, Vector, as_factor, take
from pylm.sources.columns import concatenated
from pylm.sources.scope import Variables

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


def inputs(fit: Fit, *expressions: Expr) -> list[Expr]:
    """The distinct columns, such as `x` or `d$x`, that the expressions are made from."""
    names = fitted_variables(fit._data)
    return list({column: None for expr in expressions for column in _columns_in(expr, names)})


def _in_use(expr: Expr, evaluator: Evaluator, frame: ModelFrame) -> Vector | None:
    value = evaluator.evaluate(expr)
    if not isinstance(value, Numeric | Coded) or len(value) != len(frame.all_labels):
        return None
    return value if frame.rows is None else take(value, frame.rows)


@dataclass(frozen=True, eq=False)
class Predictor:
    """One column, in the rows in use. `source` is its expression if it is a column of the data."""

    name: str
    values: Vector
    source: Expr | None = None

    @classmethod
    def of_variable(cls, fit: Fit, position: int) -> Predictor:
        """One of `fit.terms.variables`, as it is."""
        return cls(fit.terms.frame_labels[position], fit.row_variable(position))

    @classmethod
    def behind(cls, fit: Fit, positions: Sequence[int]) -> Predictor | None:
        """The one column that some variables are functions of, if there is one.

        That is a column of the data where possible, and else the variable itself, as for `I(a * b)`.
        A factor stays a factor, under the name of its column.
        """
        found = inputs(fit, *(fit.terms.variables[position] for position in positions))
        own = cls.of_variable(fit, positions[0]) if len(positions) == 1 else None
        if len(found) == 1 and own and isinstance(own.values, Coded):
            return cls(bare_label(found[0]), own.values)
        candidates = [cls._of_input(fit, found[0]) if len(found) == 1 else None, own]
        return next((one for one in candidates if one and one._fits_on_axis()), None)

    @classmethod
    def of_model(cls, fit: Fit) -> Predictor | None:
        """The one column that the fitted values depend on, if there is one."""
        terms, offset = fit.terms, fit.specification.offset
        positions = sorted({*terms.predictors, *terms.offsets})
        own = inputs(fit, *(terms.variables[position] for position in positions))
        if not positions or (offset and inputs(fit, offset) != own):
            return None
        if positions[1:] and not all(inputs(fit, terms.variables[position]) for position in positions):
            return None
        return cls.behind(fit, positions)

    @classmethod
    def _of_input(cls, fit: Fit, expr: Expr) -> Predictor | None:
        rows = fit.problem.parts
        if isinstance(rows, FrameInParts):
            parts = list(rows.map_evaluating(partial(_in_use, expr)))
            values = concatenated(parts) if parts else None
        else:
            scope = Variables(fit.table, fit.specification.captured.copy())
            values = _in_use(expr, Evaluator(scope), rows.sample)
        return None if values is None else cls(bare_label(expr), values, expr)

    def _fits_on_axis(self) -> bool:
        if isinstance(self.values, Coded):
            return bool((self.values.codes >= 0).all())
        return self.values.stored.size == len(self.values) and bool(np.isfinite(self.values.stored).all())

    @cached_property
    def levels(self) -> Sequence[Any]:
        """Empty for numbers."""
        if isinstance(self.values, Coded):
            return as_factor(self.values).used_levels()
        return LOGICAL_LEVELS if is_logical(self.values) else ()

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


def unpadded(fit: Fit, table: Any) -> np.ndarray:
    """A labelled result without the rows that na.exclude put back."""
    values = np.asarray(table)
    return values if len(values) == fit.tally.n_rows else values[fit.selection[1]]
