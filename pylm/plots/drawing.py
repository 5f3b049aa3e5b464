"""What all plots share: figures, text, points at any number of rows, labels and smooths."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.objects import row_names
from pylm.rlang.contrasts import level_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RED, BLUE, GREY = "#DF536B", "#2297E6", "#8C8C8C"
PANEL_INCHES = 4.4, 3.6
MOST_PANELS = 64
MOST_CIRCLES = 2_000
MOST_SMOOTHED = 20_000
_GRID_CELLS = 160
_MOST_LEVELS_NAMED = 20
_AXIS_CHARACTERS = 36  # that fit along a panel


class Symbol(NamedTuple):
    """How points are drawn: matplotlib's marker, and its size against the usual one."""

    marker: Any = "o"
    filled: bool = False
    scale: float = 1


def _leave_to_notebook(figure: Figure, **_: Any) -> None:
    """A notebook shows a cell's value and then each open figure, so one that is the value must close."""
    from matplotlib import pyplot

    if "inline" in pyplot.get_backend():
        pyplot.close(figure)


def panels(count: int = 1, ax: Any = None, projection: str | None = None) -> tuple[Figure, list[Axes]]:
    """A new figure with a grid of `count` axes, or else the caller's `ax`: one axes or enough of them."""
    from matplotlib import pyplot

    if ax is None:
        if count > MOST_PANELS:
            raise PylmValueError(f"This would draw {count:,} panels. Choose at most {MOST_PANELS}.")
        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        width, height = np.multiply(PANEL_INCHES, 1.25 if count == 1 else 1)
        figure = pyplot.figure(figsize=(width * columns, height * rows), layout="constrained")
        axes = [figure.add_subplot(rows, columns, at + 1, projection=projection) for at in range(count)]
    else:
        axes = np.ravel(np.array(ax, dtype=object)).tolist()
        if not all(isinstance(own, pyplot.Axes) for own in axes):
            raise PylmTypeError(f"ax must be matplotlib axes or a list of them, not {type(ax).__name__}.")
        if len(axes) < count:
            raise PylmValueError(f"There are {count} panels to draw, and ax has {len(axes)}. Give one each.")
        figure = axes[0].figure.figure  # past any subfigure
    vars(figure)["_repr_mimebundle_"] = partial(_leave_to_notebook, figure)
    return figure, axes[:count]


def current_axes(ax: Any = None) -> Axes:
    """The axes to add to: the caller's, or else pyplot's current ones."""
    from matplotlib import pyplot

    return pyplot.gca() if ax is None else panels(1, ax)[1][0]


def plain(text: object) -> str:
    """The text in a form that matplotlib shows as it is, rather than as mathematics between dollars."""
    from matplotlib import rcParams

    return str(text).replace("$", r"\$") if rcParams["text.parse_math"] else str(text)


def set_titles(ax: Axes, xlabel: object, ylabel: object, title: object = "") -> None:
    ax.set_xlabel(plain(xlabel))
    ax.set_ylabel(plain(ylabel))
    ax.set_title(plain(title), fontsize="medium")


def wrapped(text: object, width: int, most_lines: int = 4) -> str:
    """Plain text in lines of `width` characters. Of a longer one, the middle is left out."""
    text = level_label(text)
    lines = textwrap.wrap(_elided(text, 2 * width * most_lines), width) if len(text) > width else [text]
    return plain(
        "\n".join(lines if len(lines) <= most_lines else [*lines[: most_lines - 1], f"…{lines[-1]}"])
    )


def _elided(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def short_names(names: list[str], width: int) -> list[str]:
    """Names of about `width` characters at most, which can still be told apart."""
    short = [_elided(name, width) for name in names]
    counts = Counter(short)
    alike = [at for at, own in enumerate(short) if counts[own] > 1 and own != names[at]]
    columns = enumerate(zip(*(names[at] for at in alike), strict=False))
    start = max(0, next((at for at, own in columns if len(set(own)) > 1), 0) - width // 2)
    for at in alike:  # they differ in the middle, so show that
        short[at] = f"{'…' * bool(start)}{names[at][start:][: width - 2]}…"
    if len(set(short)) < len(set(names)):
        short = [f"{number}: {_elided(name, width - 4)}" for number, name in enumerate(names, 1)]
    return short


def level_ticks(ax: Axes, positions: ArrayLike, levels: Iterable[object]) -> None:
    """Name levels along the x axis: wrapped or slanted if they are long, and only some if they are many."""
    names = list(map(level_label, levels))
    shown = slice(None, None, math.ceil(len(names) / _MOST_LEVELS_NAMED))
    places, names = np.asarray(positions)[shown], names[shown]
    room, longest = _AXIS_CHARACTERS // len(names), max(map(len, names))
    if longest <= room:
        ax.set_xticks(places, list(map(plain, names)))
        return
    room = room * 6 // 5  # in the smaller type
    lines = [textwrap.wrap(name, room, break_long_words=False) for name in names]
    if all(len(own) <= 4 and all(len(line) <= room for line in own) for own in lines):
        ax.set_xticks(places, [plain("\n".join(own)) for own in lines], fontsize="small")
    else:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(places, list(map(plain, short_names(names, 20))), fontsize="small", **slant)


def add_legend(ax: Axes, handles: Sequence[Any], levels: Sequence[object], title: str, widen: bool) -> None:
    """A legend beside the axes, where it hides nothing. `widen` makes room for it in the figure."""
    names = short_names(list(map(level_label, levels)), 30)
    style: dict[str, Any] = {"loc": "upper left", "frameon": False, "fontsize": "small", "labelspacing": 0.3}
    legend = ax.legend(handles, ["-"] * len(names), title=wrapped(title, 24), bbox_to_anchor=(1, 1), **style)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(plain(name))  # as a label, one that starts with _ would be left out
    if widen:
        figure: Any = ax.figure
        figure.set_figwidth(figure.get_figwidth() + 0.5 + 0.07 * max(map(len, [*names, title[:24]])))


def _unit_range(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def scatter(ax: Axes, x: ArrayLike, y: ArrayLike, color: Any = None, symbol: Symbol | None = None) -> None:
    """Open circles or, for many rows, a dot for each occupied cell of a fine grid, shaded by its count.

    Each dot is one of the rows, so a lone outlier stays exactly where it is. `color` is one colour,
    or an array with a row of RGBA for each point.
    """
    from matplotlib import colors, rcParams

    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    finite = np.isfinite(x) & np.isfinite(y)
    tints = colors.to_rgba_array(rcParams["text.color"] if color is None else color)
    x, y, tints = x[finite], y[finite], tints[finite] if len(tints) > 1 else tints
    marker, filled, scale = symbol or Symbol()
    if len(x) <= MOST_CIRCLES:
        style: dict[str, Any] = {"facecolors": tints if filled else "none", "edgecolors": tints}
        style = style if marker not in ("+", "x") else {"color": tints}
        edge = 0.7 if isinstance(marker, str) else 0  # a letter needs no outline
        ax.scatter(x, y, (22 if len(x) <= 300 else 9) * scale**2, marker=marker, linewidths=edge, **style)
        return
    scaled = ax.transScale.transform(np.column_stack([x, y])).T
    across, up = ((_unit_range(values) * (_GRID_CELLS - 1)).astype(np.intp) for values in scaled)
    cells = across * _GRID_CELLS + up
    counts = np.bincount(cells)
    row_in_cell = np.zeros(len(counts), np.intp)
    row_in_cell[cells] = np.arange(len(cells))
    occupied = np.argsort(counts)[np.count_nonzero(counts == 0) :]
    rows, depth = row_in_cell[occupied], 0.35 + 0.65 * _unit_range(np.log(counts[occupied]))[:, None]
    shades = depth * (tints[rows] if len(tints) > 1 else tints) + (1 - depth) * ax.get_facecolor()
    edge = 0.7 * (marker in ("+", "x"))
    ax.scatter(
        x[rows], y[rows], 8 * scale**2, shades.clip(0, 1), marker=marker, linewidths=edge, rasterized=True
    )


def spaced_rows(x: np.ndarray, most: int = 1_000) -> np.ndarray:
    """Rows for a curve, in order of x: one for each distinct value, or `most` that span them evenly."""
    distinct, rows = np.unique(x, return_index=True)
    if len(rows) <= most:
        return rows
    return rows[np.unique(np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], most)))]


def most_extreme(sizes: ArrayLike, count: int) -> np.ndarray:
    """The positions of the `count` largest sizes, largest first. Ties keep their order, and NaN is out."""
    return pd.Series(np.asarray(sizes, dtype=float)).dropna().nlargest(count).index.to_numpy()


def in_points(ax: Axes, xy: ArrayLike) -> np.ndarray:
    """About where pairs of data lie, in points from the corner of linear axes whose limits are set."""
    corner, far_corner = np.transpose([ax.get_xlim(), ax.get_ylim()])
    size = np.array([ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
    return (np.asarray(xy) - corner) / (far_corner - corner) * size


def label_points(ax: Axes, x: ArrayLike, y: ArrayLike, labels: Iterable[Any], rows: ArrayLike) -> None:
    """Name the points at the positions `rows`, on the side of the middle. Set the axes' limits first."""
    rows = np.asarray(rows, dtype=np.intp)
    names = row_names(pd.Index(labels, tupleize_cols=False)[rows])
    points = np.column_stack([np.asarray(x, dtype=float)[rows], np.asarray(y, dtype=float)[rows]])
    places, size = in_points(ax, points), in_points(ax, [ax.get_xlim()[1], ax.get_ylim()[1]])
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0, "patchA": None}
    # Each label's left, right and height, in points. Some may be there already.
    earlier = (in_points(ax, text.xy) for text in ax.texts if hasattr(text, "xy"))
    taken = [(across - 8, across + 8, up) for across, up in earlier]
    for name, point, (across, up) in zip(names, points, places, strict=True):
        if not np.isfinite(point).all():
            continue
        side = 1 if across < size[0] / 2 else -1
        left, right = sorted([across, across + side * (5 + 5 * len(name))])
        near = [height for start, end, height in taken if start < right and left < end]
        inwards = 1 if up < size[1] / 2 else -1
        shifts = (inwards * step for step in range(0, 34, 3))
        shift = next((own for own in shifts if all(abs(up + own - height) >= 10 for height in near)), 0)
        taken.append((left, right, up + shift))
        ax.annotate(
            plain(name),
            tuple(point),
            ((9 if shift else 4) * side, shift),
            arrowprops=leader | {"relpos": (side < 0, 0.5)} if shift else None,
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize="small",
            in_layout=False,
        )


def lowess(x: ArrayLike, y: ArrayLike, f: float = 2 / 3, iter: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """R's `lowess`: x in order, and the smooth there. Of many rows it uses some, evenly spaced in rank."""
    from statsmodels.nonparametric.smoothers_lowess import lowess as smoothed

    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    order = np.argsort(x)
    if len(x) > MOST_SMOOTHED:
        order = order[np.linspace(0, len(x) - 1, MOST_SMOOTHED).astype(np.intp)]
    x, y = x[order], y[order]
    if not len(x) or np.ptp(x) <= 1e-12 * abs(x[0]):
        return x, np.full(len(x), y.mean() if len(y) else np.nan)
    # statsmodels needs x on a moderate scale, and a window that reaches past the largest run of ties.
    unit = _unit_range(x).round(12)  # equal fitted values differ in their last digits
    f = max(f, (np.unique(unit, return_counts=True)[1].max() + 1) / len(x))
    with np.errstate(all="ignore"):
        return x, smoothed(y, unit, min(f, 1), iter, 0.01, is_sorted=True)[:, 1]


def add_lowess(ax: Axes, x: ArrayLike, y: ArrayLike, f: float = 2 / 3, iter: int = 3, **style: Any) -> None:
    """Draw `lowess`, by default as R's red line."""
    defaults: dict[str, Any] = {"color": RED, "linewidth": 1.3, "label": "smooth"}
    ax.plot(*lowess(x, y, f, iter), **defaults | style)
