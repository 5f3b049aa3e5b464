"""The cost over two coefficients, from above and in three dimensions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError
from pylm.learn.costs import as_coefficients, reaches
from pylm.learn.descent import Descent
from pylm.learn.pictures import chosen_coefficients
from pylm.plots.drawing import RED, panels, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_STEPS_MARKED = 200


@dataclass(frozen=True)
class _Landscape:
    """A slice through the minimum: two coefficients vary, and the others keep their fitted values."""

    fit: LeastSquares
    pair: list[int]
    path: np.ndarray  # (2, steps)

    @classmethod
    def of(cls, model: Model, descent: Descent | None, coefficients: Any, purpose: str) -> _Landscape:
        fit = least_squares_of(model, purpose, one_response=True)
        if not isinstance(descent, Descent | None):
            raise PylmTypeError(
                f"descent must come from gradient_descent(), not be {type(descent).__name__}."
            )
        pair = chosen_coefficients(fit, coefficients, 2)
        if descent is None:
            return cls(fit, pair, np.empty((2, 0)))
        return cls(fit, pair, as_coefficients(fit, descent.history, "descent")[:, pair].T)

    @property
    def best(self) -> np.ndarray:
        return self.fit.coefficients[self.pair, 0]

    def cost(self, points: np.ndarray) -> np.ndarray:
        """At points that have the two coefficients along their first axis."""
        columns = np.linalg.qr(self.fit.factor[:, self.pair], mode="r")
        moves = (np.moveaxis(points, 0, -1) - self.best) @ columns.T
        return (self.fit.rss[0] + np.square(moves).sum(axis=-1)) / (2 * self.fit.data.n_counted)

    def grid(self, size: int) -> np.ndarray:
        """(2, size, size) points around the minimum, wide enough for the whole path."""
        travelled = 1.15 * np.abs(self.path - self.best[:, None]).max(axis=1, initial=0)
        reach = np.maximum(travelled, reaches(self.fit)[self.pair])
        steps = np.outer(np.where(reach > 0, reach, 1), np.linspace(-1, 1, size))
        return np.array(np.meshgrid(*(self.best[:, None] + steps)))

    def mark(self, ax: Any, with_heights: bool) -> None:
        """Draw the path and the minimum, and name the axes."""

        def located(points: np.ndarray) -> list[np.ndarray]:
            return [*points, self.cost(points)] if with_heights else [*points]

        if n_steps := self.path.shape[1]:
            marked = slice(min(n_steps, _MOST_STEPS_MARKED))
            style = {"markevery": marked, "markersize": 3.5, "linewidth": 1, "zorder": 10}
            ax.plot(*located(self.path), "o-", color="darkorange", label="descent", **style)
        ax.plot(*located(self.best[:, None]), "*", color=RED, markersize=12, label="minimum", zorder=11)
        across, up = (plain(f"Coefficient of {self.fit.data.column_names[own]}") for own in self.pair)
        ax.set(xlabel=across, ylabel=up)
        ax.legend(loc="upper right")


def plot_contours(
    fit: Model, descent: Descent | None = None, coefficients: Any = None, *, ax: Any = None
) -> Figure:
    """Contours of the cost over two coefficients, with its minimum and the path of a `descent`.

    Parameters
    ----------
    coefficients : pair of str or int
        By default the first two slopes, or the intercept and a lone slope. Any others keep their fitted
        values, and the path is then the shadow of the whole one.
    """
    landscape = _Landscape.of(fit, descent, coefficients, "plot_contours")
    points = landscape.grid(401)
    costs = landscape.cost(points)
    # Levels in equal ratios above the minimum show both the floor of a narrow valley and its walls.
    levels = costs.min() + (np.ptp(costs) or 1) * np.append(0, np.geomspace(4.0**-7, 1, 8))
    figure, (axes,) = panels(1, ax)
    shades = [str(shade) for shade in np.linspace(1, 0.5, len(levels) - 1)]
    bands = axes.contourf(*points, costs, levels, colors=shades)
    axes.contour(*points, costs, levels[1:-1], colors="0.35", linewidths=0.4)
    figure.colorbar(bands, ax=axes, label="Cost", format="%.5g")
    landscape.mark(axes, with_heights=False)
    return figure


def plot_surface(
    fit: Model, descent: Descent | None = None, coefficients: Any = None, *, ax: Any = None
) -> Figure:
    """`plot_contours` as a surface. An `ax` must have been made with `projection="3d"`."""
    landscape = _Landscape.of(fit, descent, coefficients, "plot_surface")
    figure, all_axes = panels(1, ax, projection="3d")
    axes: Any = all_axes[0]
    if axes.name != "3d":
        raise PylmTypeError('plot_surface() needs axes made with projection="3d".')
    points = landscape.grid(41)
    axes.plot_surface(
        *points, landscape.cost(points), cmap="Blues", alpha=0.7, edgecolor="0.5", linewidth=0.15
    )
    landscape.mark(axes, with_heights=True)
    axes.set_title("Cost", fontsize="medium")
    axes.locator_params(nbins=4)
    axes.set_box_aspect(None, zoom=0.88)
    return figure
