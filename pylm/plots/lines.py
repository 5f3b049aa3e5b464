"""Straight lines across existing axes, styled in R's words or matplotlib's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.model import Model, least_squares_of
from pylm.errors import PylmTypeError, PylmValueError, warn
from pylm.plots.drawing import BLUE, GREY, RED, current_axes
from pylm.rlang.values import SECONDS, doubles
from pylm.sources.columns import to_vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PALETTE = ("black", RED, "#61D04F", BLUE, "#28E2E5", "#CD0BBC", "#F5C710", GREY)
_LINE_TYPES = {
    "blank": "none",
    "solid": "-",
    "dashed": "--",
    "dotted": ":",
    "dotdash": "-.",
    "longdash": (0, (7, 3)),
    "twodash": (0, (2, 2, 6, 2)),
}


def as_numbers(values: Any, name: str) -> np.ndarray:
    """One number or a column of them, as a flat array with NaN for what is missing."""
    array = doubles(to_vector([values] if np.isscalar(values) else values, name))
    if array.size != len(array):
        raise PylmValueError(f"{name} must be one column of numbers, not {array.shape[1]}.")
    return array.ravel()


def line_style(col: Any = None, lty: Any = None, lwd: float | None = None, **style: Any) -> dict[str, Any]:
    """matplotlib's line properties, from its own and from R's `col`, `lty` and `lwd`."""
    from matplotlib import cbook, lines, rcParams

    if isinstance(lty, int):
        lty = list(_LINE_TYPES)[lty and (lty - 1) % 6 + 1]
    translated = {
        "color": _PALETTE[(col - 1) % len(_PALETTE)] if isinstance(col, int) else col,
        "linestyle": _LINE_TYPES.get(lty, lty),
        "linewidth": lwd,
    }
    style = {
        "color": rcParams["text.color"],
        "linewidth": 1,
        **{name: value for name, value in translated.items() if value is not None},
        **cbook.normalize_kwargs(style, lines.Line2D),
    }
    try:
        lines.Line2D([], [], **style)
    except (AttributeError, TypeError, ValueError) as error:
        raise PylmValueError(f"A line takes col, lty, lwd and matplotlib's properties: {error}") from None
    return style


def add_line(ax: Axes, intercept: float, slope: float, **style: Any) -> None:
    """A line without ends that, unlike `ax.axline`, leaves the limits alone.

    On a logarithmic axis it is a line in the base-10 logarithms, as in R.
    """
    from matplotlib.lines import AxLine

    start = ax.transScale.inverted().transform([(0, intercept)])[0]
    ax.add_artist(AxLine(tuple(start), None, slope, **line_style(**style)))


def _line_of(model: Model, ax: Axes) -> tuple[float, float]:
    fit = least_squares_of(model, "abline", one_response=True)
    values, intercept = fit.coefficients[:, 0], model.terms.intercept
    if len(values) > 2:
        warn(f"only using the first two of {len(values)} regression coefficients")
    elif len(values) == 2 and not intercept:
        warn("the model has no intercept, and its first coefficient is drawn as one")
    a, b = [0, values[0]] if len(values) == 1 and not intercept else [*values, 0, 0][:2]
    first = ax.xaxis.have_units() and model.terms.terms and fit.data.variable(model.terms.terms[0][0])
    # The slope on a time is per second, and matplotlib counts times in days.
    in_days = getattr(first, "kind", None) == "POSIXct"
    return a, b * SECONDS["days"] if in_days else b


def abline(
    a: Any = None,
    b: float | None = None,
    h: Any = None,
    v: Any = None,
    reg: Model | None = None,
    coef: Any = None,
    *,
    ax: Any = None,
    **style: Any,
) -> None:
    """Add straight lines to the current axes, or to `ax`.

    Parameters
    ----------
    a, b : float
        The intercept and the slope. `a` alone may be a fit, as `reg` is, or the pair, as `coef` is.
    h, v : float or list
        The places of horizontal and of vertical lines.
    **style
        R's `col`, `lty` and `lwd`, or any of matplotlib's line properties.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from pylm import data, lm
    >>> cars = data("cars")
    >>> points = plt.scatter(cars["speed"], cars["dist"])
    >>> abline(lm("dist ~ speed", cars), col="red")
    """
    given = [line for line in (a, reg, coef) if line is not None]
    if len(given) > 1 or (b is not None and a is None) or (not given and h is None and v is None):
        raise PylmTypeError("abline() takes one fit or one intercept and slope, and any of h= and v=.")
    axes, style = current_axes(ax), line_style(**style)
    for line in given:
        if isinstance(line, Model) and b is None:
            pair = np.array(_line_of(line, axes))
        else:
            pair = as_numbers(line if b is None else [line, b], "The line")
        if len(pair) != 2 or not np.isfinite(pair).all():
            raise PylmValueError("A line needs two finite numbers: its intercept a and its slope b.")
        add_line(axes, *pair, **style)
    for places, draw in ((h, axes.axhline), (v, axes.axvline)):
        for place in [] if places is None else np.ravel(places):
            draw(place, **style)
