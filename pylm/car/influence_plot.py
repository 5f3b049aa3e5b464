"""The bubble plot of studentised residuals, hat values and Cook's distances."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.car.panels import GUIDE, Identification, car_panels
from pylm.core.model import Model, working_fit_of
from pylm.errors import PylmValueError
from pylm.methods.influence.measures import Diagnostics
from pylm.plots.drawing import BLUE, GREY, MOST_CIRCLES, most_extreme, scatter, set_titles

_POINTS_ACROSS = 3.5  # of a circle of scale 1
_CIRCLES_IN_A_CROWD = 100


def influencePlot(
    model: Model,
    scale: float = 10,
    xlab: str = "Hat-Values",
    ylab: str = "Studentized Residuals",
    id: bool | Mapping[str, Any] = True,
    fill: bool = True,
    *,
    main: str = "",
    ax: Any = None,
) -> pd.DataFrame:
    """Plot studentised residuals against hat values, in circles whose areas are Cook's distances.

    It returns the rows that it labels: by default the two most extreme by each measure.

    Parameters
    ----------
    scale : float
        The size of the largest circle.
    id : bool or dict
        A dict may give `n`, `labels` and `method` ("x", "y" or "r").
    fill : bool
        Shade the circles by Cook's distance too.

    Examples
    --------
    >>> from pylm import data, lm
    >>> influencePlot(lm("dist ~ speed", data("cars"))).columns.tolist()
    ['StudRes', 'Hat', 'CookD']
    """
    from matplotlib import colors, rcParams

    fit = working_fit_of(model, "influencePlot", one_response=True)
    rows, found = fit.data.is_counted, Diagnostics(fit)
    points = Identification.of(id, fit.data.labels).among(rows)
    with np.errstate(all="ignore"):
        hat, residuals, distances = found.hat[rows], found.studentised[0, rows], found.cooks_distance[0, rows]
    if not np.isfinite(residuals + distances).any():
        raise PylmValueError("No row has a studentised residual and a Cook's distance. Use more rows.")
    figure, (ax,) = car_panels(1, ax, grid=False)
    is_crowded = len(hat) > MOST_CIRCLES
    if is_crowded:
        scatter(ax, hat, residuals, GREY)
    circled = most_extreme(distances, _CIRCLES_IN_A_CROWD if is_crowded else len(hat))
    style: dict[str, Any] = {"facecolors": "none"}
    if fill:
        shades = colors.LinearSegmentedColormap.from_list("cook", colors.to_rgba_array([BLUE] * 2, [0, 0.7]))
        style = {"c": distances[circled], "cmap": shades, "vmin": 0}
    areas = (scale * _POINTS_ACROSS) ** 2 * distances[circled] / distances[circled[0]]
    edges = rcParams["text.color"]
    circles = ax.scatter(hat[circled], residuals[circled], areas, edgecolors=edges, linewidths=0.7, **style)
    if fill:
        figure.colorbar(circles, ax=ax, label="Cook's D")
    ax.update_datalim([(hat.max(), 0)])  # a row of leverage 1 has no circle
    ax.margins(0.1)
    for multiple in (2, 3):
        if (limit := multiple * hat.mean()) <= ax.get_xlim()[1]:
            ax.axvline(limit, **GUIDE)
    for height in (-2, 0, 2):
        ax.axhline(height, **GUIDE)
    set_titles(ax, xlab, ylab, main)
    noted = np.sort(points.mark(ax, hat, residuals, np.abs(residuals), hat, distances))
    return pd.DataFrame(
        {"StudRes": residuals[noted], "Hat": hat[noted], "CookD": distances[noted]}, points.labels[noted]
    )
