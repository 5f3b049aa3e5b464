"""The six diagnostic plots of a fit."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.basics.inputs import flat_numbers
from pylm.core.data import ModelData
from pylm.core.deviance import FamilyFit
from pylm.core.distributions import normal_quantile
from pylm.core.model import Model, predictor_of, working_fit_of
from pylm.core.working import WorkingFit
from pylm.errors import PylmTypeError, PylmValueError, listed, warn, whole_number
from pylm.methods.influence.measures import Diagnostics
from pylm.plots import drawing
from pylm.plots.contours import CONTOUR, cook_contours, leverage_ticks, residual_contours
from pylm.plots.drawing import GREY, plain
from pylm.plots.lines import abline
from pylm.plots.predictors import Predictor
from pylm.plots.quantiles import normal_scores, qqline
from pylm.printing.objects import row_names
from pylm.sources.frames import aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
_MOST_SPIKES = 1_000


def _largest(values: np.ndarray) -> float:
    """A positive limit for an axis, even if the values are all zero or missing."""
    return float(np.max(values, initial=0, where=np.isfinite(values))) or 1.0


def _half_normal_quantile(shares: np.ndarray) -> np.ndarray:
    return normal_quantile((1 + shares) / 2)


@dataclass(frozen=True)
class _Panels:
    """Each public method draws one panel. The arrays span the rows that `rstandard` gives."""

    fit: WorkingFit
    labels: pd.Index
    fitted: np.ndarray
    residuals: np.ndarray
    standardised: np.ndarray
    standardised_deviance: np.ndarray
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

    @property
    def _is_glm(self) -> bool:
        return isinstance(self.fit, FamilyFit)

    @property
    def _fitted_name(self) -> str:
        return "Predicted values" if self._is_glm else "Fitted values"

    @property
    def _standardised_name(self) -> str:
        return "Std. Pearson resid." if self._is_glm else "Standardized residuals"

    def against_fitted(self, ax: Axes) -> None:
        self._points(ax, self.fitted, self.residuals)
        ax.axhline(0, **_GUIDE)
        self._name(ax, self.fitted, self.residuals, self.residuals)
        name = "Pearson Residuals" if self._is_glm else "Residuals"
        drawing.set_titles(ax, self._fitted_name, name, "Residuals vs Fitted")

    def quantiles(self, ax: Axes) -> None:
        """For a glm, the sizes of the deviance residuals go against the half-normal distribution."""
        values = np.abs(self.standardised_deviance) if self._is_glm else self.standardised
        distribution = _half_normal_quantile if self._is_glm else normal_quantile
        scores = normal_scores(values, distribution)
        drawing.scatter(ax, scores, values)
        if self.with_qqline and np.isfinite(scores).any():
            qqline(values, distribution=distribution, ax=ax, **_GUIDE)
        self._name(ax, scores, values, values)
        name = "|Std. Deviance resid.|" if self._is_glm else self._standardised_name
        drawing.set_titles(ax, "Theoretical Quantiles", name, "Q-Q Residuals")

    def scale_location(self, ax: Axes) -> None:
        roots = np.sqrt(np.abs(self.standardised))
        self._points(ax, self.fitted, roots)
        ax.set_ylim(0, 1.08 * _largest(roots))
        self._name(ax, self.fitted, roots, roots)
        drawing.set_titles(ax, self._fitted_name, f"√|{self._standardised_name}|", "Scale-Location")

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
        known = self.leverage[~np.isnan(self.leverage)]
        if factors and np.allclose(known, known[0], rtol=1e-8, atol=0):  # equal but for rounding
            self._against_levels(ax, [Predictor.of_variable(data, at) for at in factors])
            return
        self._points(ax, self.leverage, self.standardised)
        ax.axhline(0, **_GUIDE)
        ax.axvline(0, **_GUIDE)
        right = 1.05 * _largest(self.leverage)
        ax.set(xlim=(-0.04 * right, right), ylim=ax.get_ylim())
        contours = cook_contours(ax, self.cook_levels, self.fit.rank)
        if len(self.cook_levels):
            style: dict[str, Any] = {"frameon": False, "fontsize": "small", "labelcolor": GREY}
            ax.legend(contours[:1], ["Cook's distance"], loc="lower left", borderaxespad=0, **style)
        self._name(ax, self.leverage, self.standardised, self.cook)
        drawing.set_titles(ax, "Leverage", self._standardised_name, "Residuals vs Leverage")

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
            abline(v=edges[1:-1], ax=ax, **CONTOUR)
        ax.set_xlim(edges[0], edges[-1])
        drawing.level_ticks(ax, (edges[1:] + edges[:-1]) / 2, factors[0].levels)
        self._name(ax, places, self.standardised, self.cook)
        names = textwrap.shorten(", ".join(factor.name for factor in factors), 30)
        title = "Constant Leverage: Residuals vs Factor Levels"
        drawing.set_titles(ax, f"Factor Level Combinations: {names}", self._standardised_name, title)

    def cook_against_leverage(self, ax: Axes) -> None:
        odds = self.leverage / (1 - self.leverage)
        self._points(ax, odds, self.cook)
        right, top = 1.05 * _largest(odds), 1.08 * _largest(self.cook)
        leverage_ticks(ax, _largest(odds))
        ax.set(xlim=(0, right), ylim=(-0.03 * top, top))
        residual_contours(ax, _largest(np.abs(self.standardised)), self.fit.rank)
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
    iter_smooth: int | None = None,
    ax: Any = None,
) -> Figure:
    """R's `plot` of a fit. `pylm.plot` describes the arguments."""
    linear = predictor_of(model, "plot", one_response=True)
    try:
        fit = working_fit_of(model, "plot")
    except PylmTypeError as error:
        raise PylmTypeError(f"{error} Fit its terms with lm(), and plot that.") from None
    is_glm = isinstance(fit, FamilyFit)
    if iter_smooth is None:
        iter_smooth = 0 if is_glm else 3
    if not fit.df_residual:
        raise PylmValueError("The model has no residual degrees of freedom, so it has no residuals to plot.")
    chosen = set(np.ravel(which).tolist())
    if not chosen or not chosen <= _DRAW.keys():
        raise PylmValueError(f"which must be one or more of the numbers 1 to 6, not {which!r}.")
    captions = [caption] * 6 if caption is None or isinstance(caption, str) else list(caption)
    if len(captions) < max(chosen):
        raise PylmValueError("caption must be one text, or a list in which entry k is for panel k of the 6.")
    levels = flat_numbers([] if cook_levels is None else cook_levels, "cook_levels")
    if not (levels > 0).all():
        raise PylmValueError(f"cook_levels must be positive numbers, not {cook_levels!r}.")

    with np.errstate(all="ignore"):
        found = Diagnostics(fit)
        columns = {
            "fitted": linear.fitted(),
            "residuals": fit.pearson_residuals if is_glm else fit.residuals,
            "standardised": found.standardised_pearson,
            "standardised_deviance": found.standardised,
            "leverage": found.hat,
            "cook": found.cooks_distance,
        }
    table = fit.data.labelled(np.vstack(list(columns.values())), list(columns), weighted_only=True)
    labels = table.index if labels_id is None else _given_labels(fit.data, labels_id)
    alone = table["leverage"].to_numpy() == 1
    if alone.any() and chosen - {1, 4}:
        warn(f"not plotting observations with leverage one: {listed(row_names(labels[alone]))}")
    table["leverage"] = np.where(alone, np.nan, table["leverage"])
    panels = _Panels(
        fit,
        labels,
        **{str(name): column.to_numpy() for name, column in table.items()},
        id_n=whole_number(id_n or 0, "id_n"),
        with_qqline=qqline,
        cook_levels=levels,
        iter_smooth=whole_number(iter_smooth, "iter_smooth") if add_smooth else None,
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
