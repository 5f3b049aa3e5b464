"""The plot of Tukey's intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.plots.drawing import GREY, panels, plain, set_titles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES_PER_INTERVAL = 0.18
_MOST_NAMED_INTERVALS = 120


def plot_intervals(intervals: Mapping[str, pd.DataFrame], level: float, ax: Any) -> Figure:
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
        title = f"{100 * level:g}% family-wise confidence level"
        set_titles(own, f"Differences in mean levels of {term}", "", title)
    return figure
