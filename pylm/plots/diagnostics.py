"""The six diagnostic plots of a fit."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, least_squares_of
from pylm.core.working import WorkingFit
from pylm.errors import PylmValueError, listed, warn
from pylm.methods.influence.measures import Diagnostics
from pylm.plots import drawing
from pylm.plots.drawing import GREY, plain
from pylm.plots.lines import abline, as_numbers
from pylm.plots.predictors import Predictor
from pylm.plots.quantiles import normal_scores, qqline
from pylm.printing.objects import row_names
from pylm.sources.frames import aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STANDARDISED = "Standardized residuals"
_GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
_CONTOUR: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
_CONTOUR_NAME: dict[str, Any] = {"textcoords": "offset points", "color": GREY, "fontsize": "small"}
_MOST_SPIKES = 1_000


def _largest(values: np.ndarray) -> float:
    """A positive limit for an axis, even if the values are all zero or missing."""
    return float(np.max(values, initial=0, where=np.isfinite(values))) or 1.0


@dataclass(frozen=True)
class _Panels:
    """Each public method draws one panel. The arrays span the rows that `rstandard` gives."""

    fit: WorkingFit
    labels: pd.Index
    fitted: np.ndarray
    residuals: np.ndarray
    standardised: np.ndarray
    leverage: np.ndarray
    cook: np.ndarray
    id_n: int
    with_qqline: bool
    cook_levels: np.ndarray
    iter_smooth: int | None

    def _points(self, ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
        drawing.scatter(ax, x, y)
        if self.iter_smooth is not None:
            drawing.add_lowess(ax, x, y, iter=self.iter_smooth)
        ax.margins(y=0.08)

    def _name(self, ax: Axes, x: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> None:
        drawing.label_points(ax, x, y, self.labels, drawing.most_extreme(np.abs(sizes), self.id_n))

    def against_fitted(self, ax: Axes) -> None:
        self._points(ax, self.fitted, self.residuals)
        ax.axhline(0, **_GUIDE)
        self._name(ax, self.fitted, self.residuals, self.residuals)
        drawing.set_titles(ax, "Fitted values", "Residuals", "Residuals vs Fitted")

    def quantiles(self, ax: Axes) -> None:
        scores = normal_scores(self.standardised)
        drawing.scatter(ax, scores, self.standardised)
        if self.with_qqline and np.isfinite(scores).any():
            qqline(self.standardised, ax=ax, **_GUIDE)
        self._name(ax, scores, self.standardised, self.standardised)
        drawing.set_titles(ax, "Theoretical Quantiles", _STANDARDISED, "Q-Q Residuals")

    def scale_location(self, ax: Axes) -> None:
        roots = np.sqrt(np.abs(self.standardised))
        self._points(ax, self.fitted, roots)
        ax.set_ylim(0, 1.08 * _largest(roots))
        self._name(ax, self.fitted, roots, roots)
        drawing.set_titles(ax, "Fitted values", f"√|{_STANDARDISED}|", "Scale-Location")

    def cook_by_row(self, ax: Axes) -> None:
        numbers = np.arange(1, len(self.cook) + 1)
        # Of many neighbouring spikes, only the tallest would show.
        runs = (numbers - 1) * _MOST_SPIKES // len(numbers)
        shown = pd.Series(self.cook).dropna()
        tallest = shown.groupby(runs[shown.index]).idxmax().to_numpy(np.intp)
        ax.vlines(numbers[tallest], 0, self.cook[tallest], ax.xaxis.label.get_color(), linewidth=0.8)
        ax.set_ylim(0, 1.08 * _largest(self.cook))
        ax.locator_params(axis="x", integer=True)
        self._name(ax, numbers, self.cook, self.cook)
        drawing.set_titles(ax, "Obs. number", "Cook's distance", "Cook's distance")

    def against_leverage(self, ax: Axes) -> None:
        data = self.fit.data
        factors = [data.terms.frame_labels.index(name) for name in data.factors]
        if factors and np.nanmax(self.leverage) - np.nanmin(self.leverage) < 1e-10 * _largest(self.leverage):
            self._against_levels(ax, [Predictor.of_variable(data, at) for at in factors])
            return
        self._points(ax, self.leverage, self.standardised)
        ax.axhline(0, **_GUIDE)
        ax.axvline(0, **_GUIDE)
        right = 1.05 * _largest(self.leverage)
        ax.set(xlim=(-0.04 * right, right), ylim=ax.get_ylim())
        leverages = np.linspace(0, min(right, 1), 201)[1:]
        for level in self.cook_levels:
            reach = np.sqrt(level * self.fit.rank * (1 - leverages) / leverages)
            for curve in (reach, -reach):
                contour = ax.plot(leverages, curve, label=f"Cook's distance {level:g}", **_CONTOUR)
                end = leverages[-1], curve[-1]
                ax.annotate(f"{level:g}", end, (2, 0), va="center", **_CONTOUR_NAME)
        if len(self.cook_levels):
            style: dict[str, Any] = {"frameon": False, "fontsize": "small", "labelcolor": GREY}
            ax.legend(contour, ["Cook's distance"], loc="lower left", borderaxespad=0, **style)
        self._name(ax, self.leverage, self.standardised, self.cook)
        drawing.set_titles(ax, "Leverage", _STANDARDISED, "Residuals vs Leverage")

    def _against_levels(self, ax: Axes, factors: list[Predictor]) -> None:
        """Each combination of levels has a place, and the first factor varies slowest."""
        cells, n_cells = np.zeros(self.fit.data.n_rows), 1.0
        for factor in factors:
            cells, n_cells = cells * len(factor.levels) + factor.places - 1, n_cells * len(factor.levels)
        places = self.fit.data.labelled(cells, weighted_only=True).to_numpy()
        self._points(ax, places, self.standardised)
        ax.axhline(0, **_GUIDE)
        edges = np.linspace(0, n_cells, len(factors[0].levels) + 1) - 0.5
        if len(edges) <= 21:
            abline(v=edges[1:-1], ax=ax, **_CONTOUR)
        ax.set_xlim(edges[0], edges[-1])
        drawing.level_ticks(ax, (edges[1:] + edges[:-1]) / 2, factors[0].levels)
        self._name(ax, places, self.standardised, self.cook)
        names = textwrap.shorten(", ".join(factor.name for factor in factors), 30)
        title = "Constant Leverage: Residuals vs Factor Levels"
        drawing.set_titles(ax, f"Factor Level Combinations: {names}", _STANDARDISED, title)

    def cook_against_leverage(self, ax: Axes) -> None:
        from matplotlib.ticker import MaxNLocator

        odds = self.leverage / (1 - self.leverage)
        self._points(ax, odds, self.cook)
        right, top = 1.05 * _largest(odds), 1.08 * _largest(self.cook)
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5]).tick_values(0, _largest(self.leverage)))
        ticks = ticks[ticks < 1]
        ax.set_xticks(ticks / (1 - ticks), [f"{tick:g}" for tick in ticks])
        ax.set(xlim=(0, right), ylim=(-0.03 * top, top))
        for size in MaxNLocator(5, steps=[1, 2, 5]).tick_values(0, _largest(np.abs(self.standardised)))[1:]:
            slope = size**2 / max(self.fit.rank, 1)
            at_side = slope * right < top
            end = (right, slope * right) if at_side else (top / slope, top)
            ax.plot([0, end[0]], [0, end[1]], label=f"Standardized residual {size:g}", **_CONTOUR)
            shift = (2, -3) if at_side else (2, -9)
            ax.annotate(f"{size:g}", end, shift, annotation_clip=False, **_CONTOUR_NAME)
        self._name(ax, odds, self.cook, self.cook)
        drawing.set_titles(ax, "Leverage h", "Cook's distance", "Cook's dist vs Leverage* h/(1 − h)")


_DRAW = {
    1: _Panels.against_fitted,
    2: _Panels.quantiles,
    3: _Panels.scale_location,
    4: _Panels.cook_by_row,
    5: _Panels.against_leverage,
    6: _Panels.cook_against_leverage,
}


def _given_labels(data: ModelData, labels_id: Any) -> pd.Index:
    """The caller's labels, less those of rows of zero weight."""
    weights = data.labelled(data.weights_or_ones)
    if isinstance(labels_id, pd.Series):
        labels_id = aligned(labels_id, weights.index)
    if isinstance(labels_id, str) or not isinstance(labels_id, Sized) or len(labels_id) != len(weights):
        raise PylmValueError(
            f"labels_id must have a label for each of the {len(weights):,} residuals, "
            "or be a Series with the data's index."
        )
    return pd.Index(labels_id)[weights.to_numpy() != 0]


def plot_diagnostics(
    model: Model,
    which: int | Sequence[int] = (1, 2, 3, 5),
    caption: str | Sequence[str] | None = None,
    *,
    sub_caption: str | None = None,
    main: str = "",
    id_n: int | None = 3,
    labels_id: Any = None,
    qqline: bool = True,
    cook_levels: float | Sequence[float] | None = (0.5, 1.0),
    add_smooth: bool = True,
    iter_smooth: int = 3,
    ax: Any = None,
) -> Figure:
    """R's `plot` of a fit. `pylm.plot` describes the arguments."""
    fit = least_squares_of(model, "plot", one_response=True)
    if not fit.df_residual:
        raise PylmValueError("The model has no residual degrees of freedom, so it has no residuals to plot.")
    chosen = set(np.ravel(which).tolist())
    if not chosen or not chosen <= _DRAW.keys():
        raise PylmValueError(f"which must be one or more of the numbers 1 to 6, not {which!r}.")
    captions = [caption] * 6 if caption is None or isinstance(caption, str) else list(caption)
    if len(captions) < max(chosen):
        raise PylmValueError("caption must be one text, or a list in which entry k is for panel k of the 6.")
    levels = as_numbers([] if cook_levels is None else cook_levels, "cook_levels")
    if not (levels > 0).all():
        raise PylmValueError(f"cook_levels must be positive numbers, not {cook_levels!r}.")

    with np.errstate(all="ignore"):
        found = Diagnostics(fit)
        columns = [fit.fitted, fit.residuals, found.standardised, found.hat, found.cooks_distance]
    names = ("fitted", "residuals", "standardised", "leverage", "cook")
    table = fit.data.labelled(np.vstack(columns), names, weighted_only=True)
    labels = table.index if labels_id is None else _given_labels(fit.data, labels_id)
    alone = table["leverage"].to_numpy() == 1
    if alone.any() and chosen - {1, 4}:
        warn(f"not plotting observations with leverage one: {listed(row_names(labels[alone]))}")
    table["leverage"] = np.where(alone, np.nan, table["leverage"])
    panels = _Panels(
        fit,
        labels,
        **{str(name): column.to_numpy() for name, column in table.items()},
        id_n=drawing.whole_number(id_n or 0, "id_n"),
        with_qqline=qqline,
        cook_levels=levels,
        iter_smooth=drawing.whole_number(iter_smooth, "iter_smooth") if add_smooth else None,
    )
    figure, axes = drawing.panels(len(chosen), ax)
    for number, own in zip(sorted(map(int, chosen)), axes, strict=True):
        _DRAW[number](panels, own)
        title = own.get_title() if captions[number - 1] is None else plain(captions[number - 1])
        own.set_title(f"{plain(main)}\n{title}".strip(), fontsize="medium")
    if sub_caption is None and ax is None:
        sub_caption = textwrap.shorten(f"{fit.data.call.function}({fit.data.call.formula})", 70)
    if sub_caption:
        figure.suptitle(plain(sub_caption), fontsize="medium")
    return figure
