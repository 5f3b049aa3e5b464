"""What car's plots share: their grid of panels, the choice of terms and of points to label, and boxes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.errors import PylmValueError, did_you_mean, listed, whole_number
from pylm.methods.selection.scopes import scope_terms
from pylm.models.aov.adjusted import level_codes
from pylm.plots.drawing import BLUE, GREY, label_points, level_ticks, most_extreme, panels
from pylm.plots.marks import box_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LINE: dict[str, Any] = {"color": BLUE, "linewidth": 1.6, "label": "line"}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--"}


class Coordinates(dict[str, pd.DataFrame]):
    """For each panel of `figure`, the x and y of its points."""

    figure: Figure

    def __repr__(self) -> str:
        return f"<coordinates of the panels for {listed(list(self))}>"


def car_panels(count: int, ax: Any, grid: bool, main: str | None = None) -> tuple[Figure, list[Axes]]:
    """`panels`, with car's background grid, and `main` over a figure that is not the caller's."""
    if count == 0:
        raise PylmValueError("There is no term to plot.")
    figure, axes = panels(count, ax)
    for own in axes if grid else ():
        own.set_axisbelow(True)
        own.grid(color=GREY, alpha=0.25, linewidth=0.6)
    if main:
        figure.suptitle(main, parse_math=False)
    return figure, axes


def chosen_terms(model: Any, terms: str | Sequence[str]) -> list[int]:
    """The positions of the terms that a formula, a label or a list of labels names."""
    text = terms if isinstance(terms, str) else " + ".join(terms)
    wanted, known = scope_terms(model, text if "~" in text else f"~ {text}"), model.terms.term_sets
    for label, term in zip(wanted.term_labels, wanted.term_sets, strict=True):
        if term not in known:
            hint = did_you_mean(label, model.terms.term_labels)
            raise PylmValueError(f"Only terms in the formula can be plotted, and '{label}' is not one.{hint}")
    return [known.index(term) for term in wanted.term_sets]


@dataclass(frozen=True)
class Identification:
    """car's `id` argument: how many points to label, by which measure, and under what names."""

    labels: pd.Index
    n: int = 2
    method: str | None = None

    @classmethod
    def of(cls, id: bool | Mapping[str, Any], labels: pd.Index) -> Identification:
        settings: Any = {} if id is True else {"n": 0} if id is False else id
        if not isinstance(settings, Mapping) or not settings.keys() <= {"n", "method", "labels"}:
            raise PylmValueError(
                'id must be True, False or a dict of n, method and labels, such as {"n": 3}.'
            )
        names = pd.Index(settings.get("labels", labels))
        found = cls(names, whole_number(settings.get("n", 2), "id's n"), settings.get("method"))
        if not (isinstance(found.method, str | None) and found.method in (None, "x", "y", "r")):
            raise PylmValueError("id's method must be 'x' or 'y' (far from the mean), or 'r' (far from 0).")
        if len(names) != len(labels):
            raise PylmValueError(f"id's labels must name each of the {len(labels):,} rows in use.")
        return found

    def among(self, rows: np.ndarray) -> Identification:
        return replace(self, labels=self.labels[rows])

    def mark(self, ax: Axes, x: np.ndarray, y: np.ndarray, *sizes: np.ndarray) -> np.ndarray:
        """Label the largest of each of the sizes, unless there is a method, and return their positions."""
        if self.method:
            sizes = (np.abs(y) if self.method == "r" else from_mean(x if self.method == "x" else y),)
        rows = pd.unique(np.concatenate([most_extreme(own, self.n) for own in sizes]))
        label_points(ax, x, y, self.labels, rows)
        return rows


def from_mean(values: np.ndarray) -> np.ndarray:
    return np.abs(values - np.nanmean(values))


def draw_line(ax: Axes, x: np.ndarray, intercept: float, slope: float) -> None:
    ends = np.array([x.min(), x.max()])
    ax.plot(ends, intercept + slope * ends, **LINE)


def _box(values: np.ndarray) -> dict[str, Any]:
    box = box_of(values := np.sort(values))
    return {**box, "fliers": values[(values < box["whislo"]) | (values > box["whishi"])]}


def draw_boxes(ax: Axes, data: ModelData, position: int, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A box of y for each level of one of the fit's factors, in some rows. It returns each row's x."""
    codes, levels = level_codes(data, position)
    codes = codes[rows]
    groups = pd.Series(y, codes).dropna().groupby(level=0)
    boxes = {code: _box(values.to_numpy()) for code, values in groups}
    ax.bxp(
        list(boxes.values()),
        list(boxes),
        widths=0.7,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": (GREY, 0.3)},
        medianprops={"color": BLUE, "linewidth": 2},
        flierprops={"markersize": 4},
    )
    level_ticks(ax, np.arange(len(levels)), levels)
    ax.set_xlim(-0.6, len(levels) - 0.4)
    ax.grid(False, axis="x")
    return codes.astype(float)
