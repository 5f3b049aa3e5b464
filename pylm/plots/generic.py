"""`plot`, for each kind of result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pylm.core.keywords import keywords_checked
from pylm.core.model import Model
from pylm.errors import PylmTypeError
from pylm.plots.diagnostics import plot_diagnostics

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    if isinstance(x, Model):
        return keywords_checked(plot_diagnostics, "plot")(x, *arguments, **options)
    if type(x).__module__.startswith("pylm.") and callable(getattr(x, "plot", None)):
        return keywords_checked(x.plot, "plot")(*arguments, **options)
    raise PylmTypeError(
        f"plot() takes a fit from lm() or a result that has a plot, not {type(x).__name__}. "
        "For data, use matplotlib.pyplot.scatter(x, y)."
    )
