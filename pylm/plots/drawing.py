"""What all plots share: figures, text, points at any number of rows, labels and smooths."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.objects import row_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RED, BLUE, GREY = "#DF536B", "#2297E6", "#8C8C8C"
PANEL_INCHES = 4.4, 3.6
MOST_PANELS = 64
MOST_CIRCLES = 2_000
MOST_SMOOTHED = 20_000
_GRID_CELLS = 160


def whole_number(value: Any, name: str, least: int = 0) -> int:
    """Refuse anything but a count, which may be written as 1e6."""
    if not (isinstance(value, int | float | np.integer) and value >= least and value % 1 == 0):
        raise PylmValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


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


def level_ticks(ax: Axes, positions: ArrayLike, levels: Iterable[object]) -> None:
    """Name levels along the x axis: slanted if they are long, and only some if they are many."""
    names = [plain("NA" if level is None else level) for level in levels]
    shown = slice(None, None, math.ceil(len(names) / 20))
    crowded = len(names[shown]) * max(map(len, names)) > 40
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(np.asarray(positions)[shown], names[shown], **slant)


def _finite_pairs(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    finite = np.isfinite(x) & np.isfinite(y)
    return x[finite], y[finite]


def _unit_range(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def scatter(ax: Axes, x: ArrayLike, y: ArrayLike, color: Any = None) -> None:
    """Open circles or, for many rows, a dot for each occupied cell of a fine grid, shaded by its count.

    Each dot is one of the rows, so a lone outlier stays exactly where it is.
    """
    from matplotlib import colors, rcParams

    x, y = _finite_pairs(x, y)
    color = rcParams["text.color"] if color is None else color
    if len(x) <= MOST_CIRCLES:
        ax.scatter(x, y, 22 if len(x) <= 300 else 9, facecolors="none", edgecolors=color, linewidths=0.7)
        return
    scaled = ax.transScale.transform(np.column_stack([x, y])).T
    across, up = ((_unit_range(values) * (_GRID_CELLS - 1)).astype(np.intp) for values in scaled)
    cells = across * _GRID_CELLS + up
    counts = np.bincount(cells)
    row_in_cell = np.zeros(len(counts), np.intp)
    row_in_cell[cells] = np.arange(len(cells))
    occupied = np.argsort(counts)[np.count_nonzero(counts == 0) :]
    rows, depth = row_in_cell[occupied], 0.35 + 0.65 * _unit_range(np.log(counts[occupied]))[:, None]
    shades = depth * colors.to_rgb(color) + (1 - depth) * colors.to_rgb(ax.get_facecolor())
    ax.scatter(x[rows], y[rows], 8, shades, linewidths=0, rasterized=True)


def spaced_rows(x: np.ndarray, most: int = 1_000) -> np.ndarray:
    """Rows for a curve, in order of x: one for each distinct value, or `most` that span them evenly."""
    distinct, rows = np.unique(x, return_index=True)
    if len(rows) <= most:
        return rows
    return rows[np.unique(np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], most)))]


def most_extreme(sizes: ArrayLike, count: int) -> np.ndarray:
    """The positions of the `count` largest sizes, largest first. Ties keep their order, and NaN is out."""
    return pd.Series(np.asarray(sizes, dtype=float)).dropna().nlargest(count).index.to_numpy()


def label_points(ax: Axes, x: ArrayLike, y: ArrayLike, labels: Iterable[Any], rows: ArrayLike) -> None:
    """Name the points at the positions `rows`, on the side of the middle. Set the axes' limits first."""
    rows = np.asarray(rows, dtype=np.intp)
    names = row_names(pd.Index(labels, tupleize_cols=False)[rows])
    points = np.column_stack([np.asarray(x, dtype=float)[rows], np.asarray(y, dtype=float)[rows]])
    corner, far_corner = np.transpose([ax.get_xlim(), ax.get_ylim()])
    size = np.array([ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
    places = (points - corner) / (far_corner - corner) * size
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "shrinkA": 0, "patchA": None}
    taken: list[tuple[float, float, float]] = []  # each label's left, right and height, in points
    for name, point, (across, up) in zip(names, points, places, strict=True):
        if not np.isfinite(point).all():
            continue
        side = 1 if across < size[0] / 2 else -1
        left, right = sorted([across, across + side * (5 + 5 * len(name))])
        near = [height for start, end, height in taken if start < right and left < end]
        inwards = 1 if up < size[1] / 2 else -1
        shifts = (inwards * step for step in range(0, 28, 3))
        shift = next((own for own in shifts if all(abs(up + own - height) >= 9 for height in near)), 0)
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

    x, y = _finite_pairs(x, y)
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
