"""R's words for colours, lines, symbols and limits, in matplotlib's."""

import re
from numbers import Integral, Real
from typing import Any

import numpy as np

from pylm.basics.inputs import as_column
from pylm.errors import PylmValueError
from pylm.plots.drawing import BLUE, GREY, RED, Symbol
from pylm.plots.predictors import Predictor

MOST_GROUPS = 20  # that colours can tell apart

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
# For pch from 0 to 25. Those that R builds of two shapes get some other shape of their own.
_MARKERS = "so^+xDvX*Pph<8>so^dooosD^v"


def colour(col: Any) -> Any:
    """From a number in R's palette, a grey such as "grey80", or any colour of matplotlib's."""
    from matplotlib import colors

    if isinstance(col, Real) and float(col) >= 0 and float(col).is_integer():
        return _PALETTE[(int(float(col)) - 1) % len(_PALETTE)] if float(col) >= 1 else "none"
    if isinstance(col, str) and (grey := re.fullmatch(r"gr[ae]y(100|\d\d?)", col)):
        return str(int(grey[1]) / 100)
    if isinstance(col, str) and col.isdecimal():
        return colour(int(col))
    if not colors.is_color_like(col):
        raise PylmValueError(
            f'col has {col!r}, which is no colour. Use a name such as "red", "#2297E6" or 1 to 8.'
        )
    return col


def group_colours(count: int) -> list[Any]:
    """R's palette, or a longer one if that would repeat."""
    from matplotlib import colormaps

    longer = [colormaps["tab20"](at) for at in (*range(0, 20, 2), *range(1, 20, 2))]
    palette = _PALETTE if count <= len(_PALETTE) else longer
    return [palette[at % len(palette)] for at in range(count)]


def symbol(pch: Any, cex: float = 1) -> Symbol:
    """From R's number, or from one character, which is drawn as it is."""
    from matplotlib import textpath, transforms

    if not (isinstance(cex, Real) and 0 < float(cex) <= 100):
        raise PylmValueError("cex must be one positive number, 100 at most.")
    if isinstance(pch, Real) and pch in range(len(_MARKERS)):
        number = int(float(pch))
        return Symbol(_MARKERS[number], 15 <= number <= 20, cex * (0.6 if number == 20 else 1))
    if not (isinstance(pch, str) and len(pch.strip()) == len(pch) == 1):
        raise PylmValueError(f"pch has {pch!r}. Use one of R's numbers from 0 to 25, or one character.")
    if pch == ".":
        return Symbol("o", True, cex / 5)
    outline = textpath.TextPath((0, 0), pch, usetex=False)
    centre = outline.get_extents().get_points().mean(axis=0)
    return Symbol(outline.transformed(transforms.Affine2D().translate(*-centre)), True, 1.5 * cex)


def axis_limits(given: Any, name: str, is_log: bool = False) -> tuple[float, float] | None:
    """The ends of an axis that shows these two numbers or times, with R's margin of 4% beyond each."""
    if given is None:
        return None
    ends = Predictor(name, as_column(given, name))
    places = np.array([]) if ends.levels else ends.places
    if len(places) != 2 or not np.isfinite(places).all() or places[0] == places[1]:
        raise PylmValueError(f"{name} must be two different numbers or times, not {given!r}.")
    if is_log and places.min() <= 0:
        raise PylmValueError(f"{name} must be positive on a logarithmic axis.")
    places = np.log(places) if is_log else places
    places = places + 0.04 * (places - places[::-1])
    return tuple(np.exp(places) if is_log else places)


def line_style(col: Any = None, lty: Any = None, lwd: float | None = None, **style: Any) -> dict[str, Any]:
    """matplotlib's line properties, from its own and from R's `col`, `lty` and `lwd`."""
    from matplotlib import cbook, lines, rcParams

    if isinstance(lty, Integral):
        lty = list(_LINE_TYPES)[int(lty) and (int(lty) - 1) % 6 + 1]
    translated = {
        "color": None if col is None else colour(col),
        "linestyle": _LINE_TYPES.get(lty, lty) if isinstance(lty, str) else lty,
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
