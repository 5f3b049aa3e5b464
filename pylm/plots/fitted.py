"""The data of a model with one predictor, under its fitted curve."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.core.model import Model, least_squares_of
from pylm.core.working import WorkingFit
from pylm.errors import PylmValueError, match_arg
from pylm.methods.predict.values import predict
from pylm.plots.drawing import RED, panels, plain, scatter
from pylm.plots.predictors import Predictor, unpadded
from pylm.rlang.registry import FUNCTIONS, Reach
from pylm.rlang.syntax import Call, Member, Name, walk
from pylm.rlang.values import Numeric
from pylm.sources.frames import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GRID_POINTS = 200


def _grid(fit: WorkingFit, predictor: Predictor) -> Predictor | None:
    """Evenly spaced values, if the model means the same for them as for its own rows."""
    values, source = predictor.values, predictor.source
    nodes = (node for expr in fit.data.expressions.every for node in walk(expr))
    functions = [FUNCTIONS.get(node.function) for node in nodes if isinstance(node, Call)]
    portable = all(own and own.reach in (Reach.ROW, Reach.STATEFUL) for own in functions)
    if not (portable and isinstance(values, Numeric) and isinstance(source, Name | Member)):
        return None
    if predictor.levels or fit.data.factors or not fit.kept.all():
        return None
    spaced = np.linspace(values.values.min(), values.values.max(), _GRID_POINTS)
    kind = "double" if values.kind == "integer" else values.kind
    return Predictor(source.name, replace(values, stored=spaced, kind=kind))


def plot_fit(fit: Model, interval: str = "confidence", level: float = 0.95, *, ax: Any = None) -> Figure:
    """Plot the data, the fitted curve and its band, for a model of one predictor in any form.

    Parameters
    ----------
    interval : {"confidence", "prediction", "none"}
        The band, at `level`. A prediction band is for new rows of weight 1.

    Examples
    --------
    >>> from pylm import data, lm
    >>> plot_fit(lm("dist ~ poly(speed, 2)", data("cars"))).axes[0].get_xlabel()
    'speed'
    """
    working = least_squares_of(fit, "plot_fit", one_response=True)
    interval = match_arg("interval", interval, ("confidence", "prediction", "none"))
    predictor = Predictor.of_model(working.data)
    if predictor is None:
        raise PylmValueError(
            "plot_fit() needs a model of exactly one predictor, such as y ~ poly(x, 2). "
            "For several, use termplot(fit, partial_resid=True)."
        )
    grid = _grid(working, predictor)
    newdata = grid and Table.of_vectors({grid.name: grid.values}, pd.RangeIndex(_GRID_POINTS))
    band = predict(fit, newdata, interval=interval, level=level, weights=1)
    columns = np.asarray(band) if grid else unpadded(working.data, band)
    places, curve, *limits = (grid or predictor).trace(*np.atleast_2d(columns.T))
    figure, (axes,) = panels(1, ax)
    scatter(axes, predictor.places, working.data.response[0])
    if limits:
        name = f"{100 * level:g}% {interval} band"
        axes.fill_between(places, limits[0], limits[1], color=RED, alpha=0.2, linewidth=0, label=name)
    axes.plot(places, curve, color=RED, label="fit")
    predictor.mark(axes)
    axes.set_ylabel(plain(fit.terms.frame_labels[0]))
    return figure
