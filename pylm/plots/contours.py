"""The contours and the ticks of the two panels about leverage, with names that do not overprint."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.plots.drawing import GREY, in_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

CONTOUR: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
_NAME: dict[str, Any] = {"textcoords": "offset points", "color": GREY, "fontsize": "small", "va": "center"}
_NAME_POINTS = 24, 10  # the width and the height that a name needs


def _is_free(ax: Axes, place: Any) -> bool:
    taken = [in_points(ax, text.xy) for text in ax.texts if hasattr(text, "xy")]
    return not any((np.abs(own - in_points(ax, place)) < _NAME_POINTS).all() for own in taken)


def _round_numbers(largest: float) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    return np.asarray(MaxNLocator(5, steps=[1, 2, 5]).tick_values(0, largest))


def cook_contours(ax: Axes, levels: np.ndarray, rank: int) -> list[Line2D]:
    """Curves of equal Cook's distance, over leverages and standardised residuals.

    They meet at a leverage of 1, so each is named at the last place that has room for its name.
    """
    leverages, (bottom, top) = np.linspace(0, min(ax.get_xlim()[1], 1), 201)[1:], ax.get_ylim()
    lines: list[Line2D] = []
    for level in np.sort(levels):
        reach = np.sqrt(level * rank * (1 - leverages) / leverages)
        clear = np.abs(in_points(ax, np.column_stack([leverages, reach]))[:, 1] - in_points(ax, (0, 0))[1])
        for curve in (reach, -reach):
            lines += ax.plot(leverages, curve, label=f"Cook's distance {level:g}", **CONTOUR)
            shown = (bottom < curve) & (curve < top) & (clear > 2 * _NAME_POINTS[1])
            places = np.column_stack([leverages, curve])[shown][::-1]
            place = next((tuple(own) for own in places if _is_free(ax, own)), None)
            if place and place[0] == ax.get_xlim()[1]:
                ax.annotate(f"{level:g}", place, (2, 0), annotation_clip=False, **_NAME)
            elif place:
                backing = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 0.5}
                ax.annotate(f"{level:g}", place, (0, 0), ha="center", bbox=backing, zorder=2, **_NAME)
    return lines


def residual_contours(ax: Axes, largest: float, rank: int) -> None:
    """Lines of equal standardised residuals, over the odds of leverage and Cook's distances."""
    right, top = ax.get_xlim()[1], ax.get_ylim()[1]
    for size in _round_numbers(largest)[1:]:
        slope = size**2 / max(rank, 1)
        at_side = slope * right < top
        end = (right, slope * right) if at_side else (top / slope, top)
        if _is_free(ax, end):
            ax.plot([0, end[0]], [0, end[1]], label=f"Standardized residual {size:g}", **CONTOUR)
            ax.annotate(f"{size:g}", end, (2, 0 if at_side else -6), annotation_clip=False, **_NAME)


def leverage_ticks(ax: Axes, largest_odds: float) -> None:
    """Name round leverages h along an axis of h / (1 - h)."""
    if largest_odds <= 1:
        ticks = _round_numbers(largest_odds / (1 + largest_odds))
    else:
        # Equal steps of h would bunch up, so take equal steps of the axis, rounded as far as may be.
        odds, step = np.linspace(0, largest_odds, 5 if largest_odds < 1e3 else 3, retstep=True)
        rounded = np.array([np.round(odds / (1 + odds), digits) for digits in range(1, 17)])
        is_near = np.abs(rounded - odds * (1 - rounded)) < 0.15 * step * (1 - rounded)
        ticks = rounded[is_near.argmax(axis=0), np.arange(len(odds))]
    ticks = ticks[ticks < 1]
    ax.set_xticks(ticks / (1 - ticks), [f"{tick:.15g}" for tick in ticks])
