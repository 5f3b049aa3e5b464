"""`plot`, for each kind of result, and the plot of Tukey's intervals."""

from __future__ import annotations

import inspect
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.fit import Fit
from pylm.errors import PylmTypeError, did_you_mean
from pylm.models.aov.tukey import TukeyIntervals
from pylm.plots.diagnostics import plot_diagnostics
from pylm.plots.drawing import GREY, panels, plain, set_titles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES_PER_INTERVAL = 0.18
_MOST_NAMED_INTERVALS = 120


def plot_tukey(intervals: TukeyIntervals, *, ax: Any = None) -> Figure:
    """A panel for each term, with an interval for each pair of its levels."""
    figure, axes = panels(len(intervals), ax)
    if ax is None:
        most = min(max(len(table) for table in intervals.values()), _MOST_NAMED_INTERVALS)
        figure.set_figheight(figure.get_figheight() * max(1, most * _INCHES_PER_INTERVAL / 3))
    for (term, table), own in zip(intervals.items(), axes, strict=True):
        heights, colour = np.arange(len(table), 0, -1), own.xaxis.label.get_color()
        own.hlines(heights, table["lwr"], table["upr"], colour, linewidth=1)
        own.plot(table[["lwr", "diff", "upr"]].to_numpy(), heights, "|", color=colour)
        own.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
        named = slice(None, None, math.ceil(len(table) / _MOST_NAMED_INTERVALS))
        own.set_yticks(heights[named], [plain(pair) for pair in table.index[named]])
        own.set_ylim(0.5, len(table) + 0.5)
        own.grid(axis="y", alpha=0.3)
        title = f"{100 * intervals.conf_level:g}% family-wise confidence level"
        set_titles(own, f"Differences in mean levels of {term}", "", title)
    return figure


def plot(x: Any, *arguments: Any, **options: Any) -> Figure:
    """Plot the diagnostics of a fit, the intervals from `TukeyHSD`, or another result, as R does.

    Returns a matplotlib Figure. For a fit, the options are:

    Parameters
    ----------
    which : int or list
        By default 1, 2, 3 and 5 of: 1 residuals against fitted values, 2 normal Q-Q, 3 scale-location,
        4 Cook's distances, 5 residuals against leverage, 6 Cook's distances against leverage.
    caption : str or list
        The titles of the six panels.
    sub_caption, main : str
        A title for the figure, by default the formula, and a line above each panel's own.
    id_n : int
        How many extreme points to name in each panel.
    labels_id : list or Series
        Their names, one for each residual. By default the data's row labels.
    qqline, add_smooth : bool
        Draw the line through the quartiles, and the lowess smooths with `iter_smooth` robust iterations.
    cook_levels : list
        The contours of Cook's distance in panel 5.
    ax : axes or list
        Where to draw: one for each panel.

    Examples
    --------
    >>> from pylm import data, lm
    >>> figure = plot(lm("dist ~ speed", data("cars")), which=[1, 2])
    >>> [panel.get_title() for panel in figure.axes]
    ['Residuals vs Fitted', 'Q-Q Residuals']
    """
    draw: Any = plot_diagnostics if isinstance(x, Fit) else plot_tukey
    if isinstance(x, Fit | TukeyIntervals):
        known = list(inspect.signature(draw).parameters)[1:]
        for name in options.keys() - set(known):
            hint = did_you_mean(name, known) or " Style the axes of the Figure that it returns."
            raise PylmTypeError(f"plot() has no argument '{name}'.{hint}")
        return draw(x, *arguments, **options)
    if type(x).__module__.startswith("pylm.") and callable(getattr(x, "plot", None)):
        return x.plot(*arguments, **options)
    raise PylmTypeError(
        f"plot() takes a fit from lm() or a result that has a plot, not {type(x).__name__}. "
        "For data, use matplotlib.pyplot.scatter(x, y)."
    )
