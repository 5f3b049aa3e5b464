"""The plot of Tukey's intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.plots.drawing import GREY, panels, plain, short_names, wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES_PER_INTERVAL = 0.18
_INCHES_PER_CHARACTER = 0.085
_MOST_NAMED_INTERVALS = 120
_LONGEST_NAME = 140


def plot_intervals(intervals: Mapping[str, pd.DataFrame], level: float, ax: Any) -> Figure:
    """A panel for each term, with an interval for each pair of its levels."""
    figure, axes = panels(len(intervals), ax)
    names = {}
    for term, table in intervals.items():
        step = math.ceil(len(table) / _MOST_NAMED_INTERVALS)
        width = _LONGEST_NAME if ax is None else 24
        names[term] = step, short_names(list(map(str, table.index[::step])), width)
    if ax is None:
        longest = max(len(name) for _, own in names.values() for name in own)
        n_columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
        figure.set_figwidth(figure.get_figwidth() + n_columns * _INCHES_PER_CHARACTER * max(0, longest - 5))
        most = min(max(len(table) for table in intervals.values()), _MOST_NAMED_INTERVALS)
        figure.set_figheight(figure.get_figheight() * max(1, most * _INCHES_PER_INTERVAL / 3))
    for (term, table), own in zip(intervals.items(), axes, strict=True):
        heights, colour = np.arange(len(table), 0, -1), own.xaxis.label.get_color()
        own.hlines(heights, table["lwr"], table["upr"], colour, linewidth=1)
        own.plot(table[["lwr", "diff", "upr"]].to_numpy(), heights, "|", color=colour)
        own.axvline(0, color=GREY, linestyle="--", linewidth=0.8)
        step, pairs = names[term]
        own.set_yticks(heights[::step], list(map(plain, pairs)))
        own.set_ylim(0.5, len(table) + 0.5)
        own.grid(axis="y", alpha=0.3)
        own.set_title(f"{100 * level:g}% family-wise confidence level", fontsize="medium")
        own.set_xlabel(wrapped(f"Differences in mean levels of {term}", 45))
    return figure
