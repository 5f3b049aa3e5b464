"""Draw tables of means: intervals side by side, and lines that show an interaction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.emmeans.options import level_text
from pylm.errors import PylmValueError
from pylm.plots.drawing import BLUE, add_legend, level_ticks, panels, plain, set_titles, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED_ROWS = 30
_LONGEST_NAME = 32
_MOST_TRACES = 20
_LIMITS = ("lower.CL", "upper.CL", "asymp.LCL", "asymp.UCL")
_text = partial(level_text, digits=4)


def _coded(labels: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """A number for each row's combination of levels, the first varying fastest, and the combinations."""
    if not labels.shape[1]:
        return np.zeros(len(labels), int), [""]
    codes = labels.groupby(list(labels)[::-1], observed=True).ngroup().to_numpy()
    firsts = labels.iloc[np.unique(codes, return_index=True)[1]]
    return codes, [" ".join(map(_text, row)) for row in firsts.itertuples(index=False)]


def _panels(
    labels: pd.DataFrame, by: Sequence[str], groups: list[np.ndarray], ax: Any
) -> tuple[Figure, list[Axes], list[str]]:
    figure, axes = panels(len(groups), ax)
    for own in axes[1:]:
        own.sharex(axes[0])
        own.sharey(axes[0])
    titles = [", ".join(f"{name}: {_text(labels[name].iloc[rows[0]])}" for name in by) for rows in groups]
    return figure, axes, titles


def _limits(numbers: pd.DataFrame) -> np.ndarray:
    """(2, rows), or (0, rows) without intervals."""
    return numbers[[name for name in _LIMITS if name in numbers]].to_numpy().T


def draw_intervals(
    labels: pd.DataFrame,
    numbers: pd.DataFrame,
    by: Sequence[str],
    groups: list[np.ndarray],
    horizontal: bool,
    xlab: str | None,
    ylab: str | None,
    ax: Any,
) -> Figure:
    figure, axes, titles = _panels(labels, by, groups, ax)
    shown, estimates, limits = labels.drop(columns=list(by)), numbers.iloc[:, 0].to_numpy(), _limits(numbers)
    places, names = _coded(shown)
    finite = np.r_[estimates, limits.ravel()]
    finite = finite[np.isfinite(finite)]
    margin = 0.05 * np.ptp(finite) if len(finite) else 0
    edges = (finite.min() - margin, finite.max() + margin) if margin else (None, None)
    limits = limits.clip(*edges) if margin else limits  # an interval without an end runs off the panel
    turn = 1 if horizontal else -1
    across, up = (numbers.columns[0], ":".join(map(str, shown)))[::turn]
    for own, rows, title in zip(axes, groups, titles, strict=True):
        if len(limits):
            bars = own.hlines if horizontal else own.vlines
            bars(places[rows], *limits[:, rows], color=BLUE, alpha=0.4, linewidth=min(8, 100 / len(names)))
        own.plot(
            *(estimates[rows], places[rows])[::turn], "o", color=own.xaxis.label.get_color(), markersize=4
        )
        if horizontal:
            named = slice(None, None, math.ceil(len(names) / _MOST_NAMED_ROWS))
            own.set_yticks(
                np.arange(len(names))[named],
                [plain(name) for name in short_names(names[named], _LONGEST_NAME)],
            )
        else:
            level_ticks(own, np.arange(len(names)), names)
        for set_limits, ends in zip(
            (own.set_xlim, own.set_ylim)[::turn], (edges, (-0.6, len(names) - 0.4)), strict=True
        ):
            set_limits(*ends)
        own.grid(alpha=0.3)
        set_titles(own, across if xlab is None else xlab, up if ylab is None else ylab, title)
    return figure


def draw_traces(
    labels: pd.DataFrame,
    numbers: pd.DataFrame,
    roles: tuple[list[str], list[str], list[str]],
    groups: list[np.ndarray],
    titles: tuple[str, str, str],
    is_curve: bool,
    ax: Any,
) -> Figure:
    """`roles` are the labels of the traces, the x axis and the panels. `titles` name x, y and the traces."""
    traced, along, by = roles
    (traces, trace_names), (codes, names) = _coded(labels[traced]), _coded(labels[along])
    if len(trace_names) > _MOST_TRACES:
        raise PylmValueError(
            f"This would draw {len(trace_names):,} lines. Choose at most {_MOST_TRACES} with at=."
        )
    estimates, limits = numbers.iloc[:, 0].to_numpy(), _limits(numbers)
    # Traces are set a little apart, so that their intervals do not hide one another.
    dodge = 0.2 * len(limits) / 2 * (traces - traces.max() / 2) / len(trace_names)
    places = labels[along[0]].to_numpy() if is_curve else codes + dodge
    figure, axes, panel_titles = _panels(labels, by, groups, ax)
    lines = {}
    for own, members, title in zip(axes, groups, panel_titles, strict=True):
        for trace in np.unique(traces[members]).tolist():
            rows = members[traces[members] == trace]
            rows, colour = rows[np.argsort(places[rows])], f"C{trace % 10}"
            style = ("-", "--")[trace // 10] + "o" * (not is_curve)
            (lines[trace],) = own.plot(places[rows], estimates[rows], style, color=colour, markersize=5)
            if len(limits) and is_curve:
                own.fill_between(places[rows], *limits[:, rows], color=colour, alpha=0.2, linewidth=0)
            elif len(limits):
                own.vlines(places[rows], *limits[:, rows], color=colour, alpha=0.4, linewidth=4)
        if not is_curve:
            level_ticks(own, np.arange(len(names)), names)
            own.set_xlim(-0.5, len(names) - 0.5)
        set_titles(own, *titles[:2], title)
    if traced:
        order = sorted(lines)
        add_legend(
            axes[-1], [lines[at] for at in order], [trace_names[at] for at in order], titles[2], ax is None
        )
    return figure
