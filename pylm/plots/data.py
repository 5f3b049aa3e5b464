"""`plot` of data: points or lines for numbers, boxes for a factor, and bars for counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from pylm.basics.tables import Counts
from pylm.errors import PylmValueError, warn
from pylm.plots.drawing import panels, plain, wrapped
from pylm.plots.marks import Choices, Marks
from pylm.plots.predictors import Predictor
from pylm.plots.style import axis_limits, line_style
from pylm.plots.variables import Drawn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Type = Literal["p", "l", "b", "o", "h", "s", "S", "n"]
_MOST_BOXES = 1_000
_MOST_PAIRED = 12  # variables, which makes 144 panels


def _places(variable: Predictor, axis: str, log: str) -> np.ndarray:
    places = variable.places
    if axis not in log:
        return places
    if variable.levels or getattr(variable.values, "kind", None) in ("Date", "POSIXct"):
        raise PylmValueError(f"'{variable.name}' holds levels or times, so its axis cannot be logarithmic.")
    if count := int(np.count_nonzero(places <= 0)):
        warn(f"{count} {axis} value{'s' * (count > 1)} <= 0 omitted from logarithmic plot")
    return np.where(places > 0, places, np.nan)


def _plain_log_ticks(axis: Any) -> None:
    """1, 2, 5 and 10, as R writes them, rather than powers of ten."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    if high < 1e3 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if high > 10 * low else ticker.AutoLocator())
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def _drawing(
    marks: Marks, across: Predictor, up: Predictor | None, log: str, counts: bool
) -> Callable[[Axes], None]:
    """What will draw a panel. All is checked first, so that a refusal leaves no figure open."""
    x, y = _places(across, "x", log), across.places if up is None else _places(up, "y", log)
    if not (np.isfinite(x) & np.isfinite(y)).any():
        raise PylmValueError("There is nothing to plot: no row has finite values for both axes.")
    if not across.levels or (marks.type is not None and up is not None):
        return marks.points(x, y)
    if marks.type is not None:
        raise PylmValueError("A factor alone is drawn as bars, which take no type=.")
    if len(across.levels) > _MOST_BOXES:
        raise PylmValueError(
            f"'{across.name}' has {len(across.levels):,} levels, and the limit is {_MOST_BOXES:,}."
        )
    if up is None:
        return marks.bars(
            np.bincount(x[np.isfinite(x)].astype(np.intp), minlength=len(across.levels) + 1)[1:]
        )
    if up.levels:
        raise PylmValueError(f"'{across.name}' and '{up.name}' are both factors. Count them with table().")
    return marks.bars(y) if counts else marks.boxes(x, y, len(across.levels))


def _plot_all_pairs(drawn: Drawn, marks: Marks, main: str | None) -> Figure:
    count = len(drawn.variables)
    if count > _MOST_PAIRED:
        raise PylmValueError(f"This would pair {count:,} variables. Choose at most {_MOST_PAIRED}.")
    drawings = [
        marks.points(across.places, up.places) for up in drawn.variables for across in drawn.variables
    ]
    figure, (whole,) = panels()
    figure.set_size_inches(side := min(2.0 * count, 13), side)
    whole.set_axis_off()
    whole.set_title(plain(main or ""), fontsize="medium")
    for at, draw in enumerate(drawings):
        row, column = divmod(at, count)
        own = whole.inset_axes((column / count, 1 - (row + 1) / count, 0.94 / count, 0.94 / count))
        draw(own)
        own.tick_params(labelsize="x-small", labelleft=column == 0, labelbottom=row == count - 1)
        own.locator_params(nbins=3)
        if row == column:  # its points only set the limits
            for artist in (*own.collections, *own.lines):
                artist.set_visible(False)
            name = wrapped(drawn.variables[row].name, 14)
            own.text(0.5, 0.5, name, ha="center", va="center", transform=own.transAxes)
    marks.add_legend(whole, widen=True)
    return figure


def plot_data(
    x: Any,
    y: Any = None,
    type: Type | None = None,
    xlim: Sequence[Any] | None = None,
    ylim: Sequence[Any] | None = None,
    log: Literal["", "x", "y", "xy", "yx"] = "",
    main: str | None = None,
    sub: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    *,
    data: Any = None,
    subset: Any = None,
    col: Any = None,
    pch: Any = 1,
    cex: float = 1,
    lty: Any = None,
    lwd: float | None = None,
    ax: Any = None,
) -> Figure:
    """R's `plot` of data. `pylm.plot` describes the arguments."""
    if type is not None and type not in get_args(Type):
        raise PylmValueError(f"type must be one of {', '.join(get_args(Type))}, not {type!r}.")
    if log not in ("", "x", "y", "xy", "yx"):
        raise PylmValueError(f'log must be "x", "y" or "xy", not {log!r}.')
    drawn = Drawn.of(x, y, data, subset)
    colours = None if col is None else Choices.of_colours(drawn.style(col, "col"))
    symbols = Choices.of_symbols(drawn.style(pch, "pch"), cex)
    marks = Marks(type, colours, symbols, line_style(None, lty, lwd))
    if type in ("l", "b", "o", "s", "S") and colours and colours.factor:
        raise PylmValueError("One line has one colour. For a line in each group, use interaction_plot().")
    if drawn.response is None and len(drawn.variables) > 2:
        if log or any(own is not None for own in (xlim, ylim, sub, xlab, ylab, ax)):
            raise PylmValueError("A plot of all pairs takes col, pch, cex and main. For more, plot one pair.")
        return _plot_all_pairs(drawn, marks, main)

    pairs = drawn.pairs()
    limits = {"xlim": axis_limits(xlim, "xlim", "x" in log), "ylim": axis_limits(ylim, "ylim", "y" in log)}
    drawings = [_drawing(marks, *pair, log, isinstance(x, Counts) and y is None) for pair in pairs]
    figure, axes = panels(len(pairs), ax)
    for own, (across, up), draw in zip(axes, pairs, drawings, strict=True):
        own.set(**{f"{axis}scale": "log" for axis in log})
        draw(own)
        across.mark(own)
        if up is not None:
            up.mark(own, upright=True)
        own.set(**{name: ends for name, ends in limits.items() if ends})
        for axis in log:
            _plain_log_ticks(own.xaxis if axis == "x" else own.yaxis)
        below = own.get_xlabel() if xlab is None else plain(xlab)
        own.set_xlabel(below if sub is None else f"{below}\n{plain(sub)}")
        own.set_ylabel(plain(ylab) if ylab is not None else own.get_ylabel() or "Count")
        own.set_title(plain(main or ""), fontsize="medium")
    marks.add_legend(axes[-1], widen=ax is None)
    return figure
