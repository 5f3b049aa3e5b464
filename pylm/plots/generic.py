"""`plot`, for each kind of result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from pylm.core.keywords import keywords_checked
from pylm.core.model import Model
from pylm.plots.data import plot_data
from pylm.plots.diagnostics import plot_diagnostics

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(x: Any, *arguments: Any, **options: Any) -> Figure:
    """Plot data, the diagnostics of a fit, the intervals from `TukeyHSD`, or another result, as R does.

    Data is `plot(x, y)`, `plot(x)` or `plot("y ~ x", data)`, with boxes for a factor. Returns a
    matplotlib Figure. The options down to `lwd` are for data, and those from `which` are for a fit.

    Parameters
    ----------
    type : {"p", "l", "b", "o", "h", "s", "S", "n"}
        Points, lines, both ("b" or "o"), spikes, steps or nothing.
    xlim, ylim : pair
    log : {"x", "y", "xy"}
        The axes that are logarithmic.
    main, sub, xlab, ylab : str
    data, subset
        For a formula, as in `lm`.
    col, pch : value, list, Series or R text
        Colours and symbols, for all rows or for each. A factor gives one for each level, and a legend.
    cex, lty, lwd
        The size of the symbols, and the type and width of lines.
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
        Draw the line through the quartiles, and the lowess smooths with `iter_smooth` robust iterations:
        by default 3, and none for a glm.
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
    if isinstance(x, Model):
        return keywords_checked(plot_diagnostics, "plot")(x, *arguments, **options)
    is_result = type(x).__module__.startswith("pylm.") and not isinstance(x, pd.Series | pd.DataFrame)
    if is_result and callable(getattr(x, "plot", None)):
        return keywords_checked(x.plot, "plot")(*arguments, **options)
    return keywords_checked(plot_data, "plot")(x, *arguments, **options)
