"""The mean of a response in each cell of two factors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pylm.basics.inputs import as_numbers, check_paired
from pylm.errors import PylmTypeError, PylmValueError, match_arg
from pylm.plots.drawing import add_legend, level_ticks, panels, scatter, set_titles
from pylm.plots.marks import key
from pylm.plots.predictors import Predictor
from pylm.plots.style import MOST_GROUPS, axis_limits, line_style, symbol
from pylm.plots.variables import named_column
from pylm.rlang.values import as_factor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TRACES = 500
_PCH = tuple("1234567890abcdefghij")


def _factor(value: Any, parameter: str, position: int) -> Predictor:
    found = named_column(value, parameter, "interaction_plot", position)
    return Predictor(found.name, as_factor(found.values))


def _places(across: Predictor) -> np.ndarray:
    """An ordered factor whose levels are numbers is spaced by them."""
    numbers = np.asarray(pd.to_numeric(list(across.levels), errors="coerce"), dtype=float)
    is_spaced = getattr(across.values, "ordered", False) and np.isfinite(numbers).all()
    return numbers if is_spaced else np.arange(len(numbers)) + 1.0


def _cells(across: Predictor, traces: Predictor, response: np.ndarray, fun: Callable[..., Any]) -> np.ndarray:
    """(traces, levels across), NaN where there are no values."""
    cells = np.full((len(traces.levels), len(across.levels)), np.nan)
    for (trace, level), own in (
        pd.Series(response).dropna().groupby([pd.Series(traces.places), pd.Series(across.places)])
    ):
        if not isinstance(value := fun(own.to_numpy()), Real):
            raise PylmValueError(f"fun must give one number for each cell, not {type(value).__name__}.")
        cells[int(trace) - 1, int(level) - 1] = value
    if not np.isfinite(cells).any():
        raise PylmValueError("There is nothing to plot: no cell has a finite value.")
    return cells


def _repeated(given: Any, count: int, name: str) -> list[Any]:
    each = list(given) if np.ndim(given) else [given]
    if not each:
        raise PylmValueError(f"{name} is empty.")
    return [each[at % len(each)] for at in range(count)]


def interaction_plot(
    x_factor: Any,
    trace_factor: Any,
    response: Any,
    fun: Callable[[np.ndarray], Any] = np.mean,
    type: Literal["l", "p", "b", "o"] = "l",
    legend: bool = True,
    trace_label: str | None = None,
    fixed: bool = False,
    xlab: str | None = None,
    ylab: str | None = None,
    ylim: Sequence[float] | None = None,
    lty: Any = None,
    col: Any = None,
    pch: Any = _PCH,
    *,
    main: str = "",
    lwd: Any = None,
    cex: float = 1,
    ax: Any = None,
) -> Figure:
    """Plot the mean response against one factor, with a line for each level of another.

    Lines that are far from parallel show an interaction. Rows with a missing value are left out.

    Parameters
    ----------
    x_factor, trace_factor, response : Series, array or list
    fun : function
        The summary of each cell's values.
    type : {"l", "p", "b", "o"}
        Lines, points or both.
    fixed : bool
        List the legend in the order of the levels, not in that of the lines' right ends.
    lty, col, pch, lwd
        One value, or one for each line.

    Examples
    --------
    >>> from pylm import data
    >>> teeth = data("ToothGrowth")
    >>> figure = interaction_plot(teeth["dose"], teeth["supp"], teeth["len"])
    >>> figure.axes[0].lines[0].get_ydata().round(2).tolist()
    [13.23, 22.7, 26.06]
    """
    kind = match_arg("type", type, ("l", "p", "b", "o"))
    if not callable(fun):
        raise PylmTypeError(f"fun must be a function, such as numpy.median, not {fun!r}.")
    across, traces = _factor(x_factor, "x_factor", 0), _factor(trace_factor, "trace_factor", 1)
    name = named_column(response, "response", "interaction_plot", 2).name
    check_paired(x_factor, trace_factor, "x_factor and trace_factor")
    check_paired(x_factor, response, "x_factor and response")
    check_paired(trace_factor, response, "trace_factor and response")
    if (count := len(traces.levels)) > _MOST_TRACES:
        raise PylmValueError(f"trace_factor has {count:,} levels, and the limit is {_MOST_TRACES} lines.")
    cells, places = _cells(across, traces, as_numbers(response, "response"), fun), _places(across)
    given = {"col": col, "lty": range(count, 0, -1) if lty is None else lty, "lwd": lwd}
    lines = list(map(line_style, *(_repeated(own, count, name) for name, own in given.items())))
    symbols = [symbol(own, cex) for own in _repeated(pch, count, "pch")]
    limits = axis_limits(ylim, "ylim")

    figure, (axes,) = panels(1, ax)
    keys = []
    for heights, line, own in zip(cells, lines, symbols, strict=True):
        if kind != "p":
            axes.plot(places, heights, **line)
        if kind == "b":  # the line breaks around each symbol
            axes.scatter(places, heights, 110 * cex**2, color=axes.get_facecolor(), zorder=2.1)
        # A cell between two empty ones has no line, and would not show.
        gaps = np.isnan(np.pad(heights, 1, constant_values=np.nan))
        shown = gaps[:-2] & gaps[2:] if kind == "l" else slice(None)
        scatter(axes, places[shown], heights[shown], line["color"], symbol(20) if kind == "l" else own)
        axes.collections[-1].set_zorder(2.2)
        stroke = {} if kind == "p" else {"linestyle": "-", **line}
        keys.append(key(line["color"], None if kind == "l" else own, **stroke))
    level_ticks(axes, places, across.levels)
    axes.margins(x=0.4 / len(places))
    summary = f"{getattr(fun, '__name__', '').strip('<>').replace('lambda', '') or 'summary'} of {name}"
    set_titles(axes, across.name if xlab is None else xlab, summary if ylab is None else ylab, main)
    if limits:
        axes.set_ylim(limits)
    if legend and count <= MOST_GROUPS:
        order = np.arange(count) if fixed else np.argsort(-cells[:, -1], kind="stable")
        title = traces.name if trace_label is None else trace_label
        add_legend(axes, [keys[at] for at in order], [traces.levels[at] for at in order], title, ax is None)
    return figure
