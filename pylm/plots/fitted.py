"""The data of a model with one predictor, under its fitted curve, or a curve for each group."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, predictor_of
from pylm.errors import PylmError, PylmValueError, check_level, match_arg, without_warnings
from pylm.methods.predict.values import predict
from pylm.plots.drawing import MOST_CIRCLES, RED, add_legend, panels, scatter, spaced_rows, wrapped
from pylm.plots.predictors import OFFSET_ARGUMENT, Predictor, sources_of, unpadded
from pylm.plots.style import MOST_GROUPS, group_colours
from pylm.rlang.deparse import bare_label
from pylm.rlang.syntax import Argument, Call, Expr, Member, Name
from pylm.rlang.values import Coded, Numeric, as_factor, take
from pylm.sources.frames import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRID_POINTS = 200
_UNSUITED = (
    "plot_fit() needs a model of exactly one predictor, such as y ~ poly(x, 2), or of one number and "
    "factors, such as y ~ x * factor(g). For others, use termplot() or interaction_plot()."
)


def _as_grouping(data: ModelData, column: Predictor, sources: dict[Expr, list[int]]) -> Predictor | None:
    """The factor that the model makes of a column, if it uses it in no other way."""
    assert column.source is not None
    first, *others = sources[column.source]
    is_alone = not others and first != OFFSET_ARGUMENT and sum(first in own for own in sources.values()) == 1
    if is_alone and data.terms.frame_labels[first] in data.factors:
        own = Predictor.of_variable(data, first)
        return replace(own, name=column.name) if isinstance(own.values, Coded) else own
    return column if column.levels and column.fits_on_axis() else None


def _axis_and_groups(data: ModelData) -> tuple[Predictor, list[Predictor], list[Predictor]]:
    """The predictor along the axis, the factors that make groups, and the columns behind those."""
    if (axis := Predictor.of_model(data)) is not None:
        return axis, [], []
    sources = sources_of(data)
    columns = [Predictor.of_source(data, source) for source in sources]
    groupings = {column: _as_grouping(data, column, sources) for column in columns}
    numbers = [column for column in columns if groupings[column] is None]
    if not all(column.fits_on_axis() for column in numbers):
        raise PylmValueError(_UNSUITED)
    for column in numbers if len(numbers) > 1 else ():
        if len(np.unique(column.places)) <= 2:  # a 0/1 column is a factor in all but name
            groupings[column] = Predictor(column.name, as_factor(column.values))
    numbers = [column for column in columns if groupings[column] is None]
    if len(numbers) != 1:
        raise PylmValueError(_UNSUITED)
    return numbers[0], list(filter(None, groupings.values())), [own for own in columns if groupings[own]]


def _groups(factors: list[Predictor], counted: np.ndarray) -> dict[tuple[str, ...], np.ndarray]:
    """The rows of each combination of levels. The first factor varies slowest."""
    rows = np.flatnonzero(counted)
    if not factors:
        return {(): rows}
    found = pd.Series(rows).groupby([factor.places[rows].astype(int) - 1 for factor in factors])
    if found.ngroups > MOST_GROUPS:
        raise PylmValueError(
            f"This would draw {found.ngroups:,} curves, and colours tell {MOST_GROUPS} apart. "
            "Use termplot(fit, partial_resid=True)."
        )
    return {
        tuple(str(factor.levels[at]) for factor, at in zip(factors, cell, strict=True)): own.to_numpy()
        for cell, own in found
    }


def _on_grid(
    band_at: Callable[..., Any], axis: Predictor, held: list[Predictor], rows: np.ndarray
) -> list[np.ndarray] | None:
    """A group's curve at close steps over its own range, if the model can be predicted there."""
    names = [own.source.name for own in (axis, *held) if isinstance(own.source, Name | Member)]
    if axis.levels or not isinstance(axis.values, Numeric) or len(set(names)) <= len(held):
        return None
    seen = axis.values.values.ravel()[rows]
    spaced = np.union1d(np.linspace(seen.min(), seen.max(), _GRID_POINTS), seen[spaced_rows(seen)])
    grid = replace(
        axis.values, stored=spaced, kind="double" if axis.values.kind == "integer" else axis.values.kind
    )
    columns = [grid, *(take(own.values, np.full(len(spaced), rows[0])) for own in held)]
    with suppress(PylmError):
        newdata = Table.of_vectors(dict(zip(names, columns, strict=True)), pd.RangeIndex(len(spaced)))
        band = np.asarray(band_at(newdata)).reshape(len(spaced), -1)
        if not np.isnan(band[:, 0]).any():
            return [Predictor(axis.name, grid).places, *band.T]
    return None


def _draw_curve(ax: Axes, curve: list[np.ndarray], colour: Any, name: str, view: np.ndarray) -> None:
    places, means, *limits = curve
    if limits:
        low, high = np.nan_to_num(limits, nan=np.nan, neginf=view[0], posinf=view[1])
        ax.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0, label=name)
    ax.plot(places, means, color=colour, label="fit")


def plot_fit(
    fit: Model,
    interval: Literal["confidence", "prediction", "none"] = "confidence",
    level: float = 0.95,
    *,
    weights: float | str | None = None,
    ax: Any = None,
) -> Figure:
    """Plot the data, the fitted curve and its band, for a model of one predictor in any form.

    With factors beside a numeric predictor, each group gets a curve over its own range. A glm is drawn
    on the scale of its response, with a band made on that of its link.

    Parameters
    ----------
    interval : {"confidence", "prediction", "none"}
        The band, at `level`.
    weights : float or R text
        For a prediction band, the weight of a new row. By default the fit's own rule for weights.

    Examples
    --------
    >>> from pylm import data, lm
    >>> plot_fit(lm("dist ~ poly(speed, 2)", data("cars"))).axes[0].get_xlabel()
    'speed'
    """
    from matplotlib.colors import to_rgba_array
    from matplotlib.patheffects import withStroke

    data = predictor_of(fit, "plot_fit", one_response=True).estimates.data
    kind = match_arg("interval", interval, ("confidence", "prediction", "none"))
    check_level(level)
    if weights is not None and kind != "prediction":
        raise PylmValueError('weights= goes only with interval="prediction".')
    axis, factors, held = _axis_and_groups(data)
    groups = _groups(factors, data.is_counted)
    band_at = partial(predict, fit, interval=kind, level=level, type="response", weights=weights)
    with without_warnings():
        curves = [_on_grid(band_at, axis, held, rows) for rows in groups.values()]
        if None in curves:
            band = unpadded(data, band_at()).reshape(data.n_rows, -1)
            if kind == "prediction" and weights is None and np.ptp(data.weights_or_ones[data.is_counted]):
                raise PylmValueError(
                    "A prediction band depends on the weight of a new row, which the predictor does not "
                    "give. Pass it, as in weights=1."
                )
    traced = [
        curve or Predictor(axis.name, take(axis.values, rows)).trace(*band[rows].T)
        for curve, rows in zip(curves, groups.values(), strict=True)
    ]

    figure, (axes,) = panels(1, ax)
    # Near a pole of the link a band has no end, so the view stays within reach of the data and the curves.
    heights = np.concatenate([data.response[0][data.is_counted], *(curve[1] for curve in traced)])
    reach = np.array([np.nanmin(heights), np.nanmax(heights)])
    view = reach + np.array([-2, 2]) * (np.ptp(reach) or 1)
    colours = group_colours(len(groups)) if factors else [RED]
    numbers = np.zeros(data.n_rows, np.intp)
    for number, rows in enumerate(groups.values()):
        numbers[rows] = number
    tints = to_rgba_array(colours)[numbers] if factors else None
    scatter(axes, axis.places, np.where(data.is_counted, data.response[0], np.nan), tints)
    for curve, colour in zip(traced, colours, strict=True):
        _draw_curve(axes, curve, colour, f"{100 * level:g}% {kind} band", view)
        if data.n_rows > MOST_CIRCLES:  # a rim sets it off from a cloud of the same colour
            axes.lines[-1].set_path_effects([withStroke(linewidth=3, foreground=axes.get_facecolor())])
    axes.set_ylim(np.clip(axes.get_ylim(), *view))
    axis.mark(axes)
    axes.set_ylabel(wrapped(_response_name(data), 45))
    if factors:
        names, title = [", ".join(cell) for cell in groups], ", ".join(factor.name for factor in factors)
        add_legend(axes, axes.lines[-len(groups) :], names, title, widen=ax is None)
    return figure


def _response_name(data: ModelData) -> str:
    match data.terms.variables[0]:
        case Call("cbind", (Argument(Expr() as successes), _)):
            return f"Share of {bare_label(successes)}"
    return data.terms.frame_labels[0]
