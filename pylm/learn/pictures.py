"""Trial lines over the data, and their costs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.learn.costs import cost, one_vector, reaches, rss_at
from pylm.learn.search import Search
from pylm.methods.coefficients import chosen_positions
from pylm.plots import drawing
from pylm.plots.drawing import BLUE, GREY, RED, panels, plain, scatter
from pylm.plots.predictors import Predictor
from pylm.rlang.values import Numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_SEGMENTS = 1_000
MOST_LINES = 2_000
MOST_POINTS = 100_000


def chosen_coefficients(fit: LeastSquares, given: Any, count: int) -> list[int]:
    """Positions of `count` coefficients. By default the first slopes, and the intercept if they are few."""
    if given is None:
        kept = np.flatnonzero(fit.kept).tolist()
        given = kept[int(fit.data.terms.intercept and len(kept) > count) :][:count]
    chosen = chosen_positions(given, fit.data.column_names, "The choice of coefficients")
    if not len(chosen) == len(set(chosen)) == count:
        raise PylmValueError(f"This picture needs exactly {count} of the model's coefficients.")
    return chosen


@dataclass(frozen=True)
class _Scene:
    """The data in two dimensions, where coefficients θ make the line `base + design · θ` at `places`.

    A model of several predictors is seen along one column, with the others moved to their means.
    """

    fit: LeastSquares
    predictor: Predictor
    response_name: str
    heights: np.ndarray
    places: np.ndarray
    design: np.ndarray
    base: np.ndarray | float

    @classmethod
    def of(cls, fit: LeastSquares, column: int) -> _Scene:
        name, predictor = fit.data.terms.frame_labels[0], Predictor.of_model(fit.data)
        if predictor is not None:
            offset = np.zeros(fit.data.n_rows) if fit.data.offset is None else fit.data.offset
            places, base, *design = predictor.trace(offset, *fit.data.matrix().T)
            return cls(fit, predictor, name, fit.data.response[0], places, np.transpose(design), base)
        n_columns, best = fit.data.n_columns, fit.coefficients[:, 0]
        x = fit.data.combined(np.eye(1, n_columns, column))[0]
        means = fit.data.column_means()
        level = 0.0 if fit.data.offset is None else float(fit.data.offset.mean())
        heights = level + means @ best + (x - means[column]) * best[column] + fit.residuals[0]
        label = fit.data.column_names[column]
        ends = np.array([means, means])
        ends[:, column] = x.min(), x.max()
        if x.min() == x.max():  # the intercept: spread the rows out
            x, label = np.arange(len(x)) + 1.0, "Obs. number"
        if n_columns > 1 + fit.data.terms.intercept or fit.data.has_offset:
            name += ", with the rest at their means"
        return cls(
            fit, Predictor(label, Numeric(x)), name, heights, np.array([x.min(), x.max()]), ends, level
        )

    def line(self, thetas: np.ndarray) -> np.ndarray:
        return self.base + thetas @ self.design.T

    def draw_data(self, ax: Axes) -> None:
        scatter(ax, self.predictor.places, self.heights)
        self.predictor.mark(ax)
        ax.set_ylabel(plain(self.response_name))

    def draw_residuals(self, ax: Axes, theta: np.ndarray, color: str) -> None:
        x, line = self.predictor.places, self.line(theta)
        rows = np.linspace(0, len(x) - 1, min(len(x), MOST_SEGMENTS)).astype(np.intp)
        drawn = ~np.isnan(self.places)
        feet = np.interp(x[rows], self.places[drawn], line[drawn])
        ax.vlines(x[rows], feet, self.heights[rows], GREY, linewidth=0.8, label="residuals", zorder=1)
        ax.plot(self.places, line, color=color, label="line")
        self.draw_data(ax)


def plot_residuals(fit: Model, coefficient: Any = None, *, ax: Any = None) -> Figure:
    """The data and the fitted line, with each residual as a segment (or 1,000 of them, if there are more).

    A model of several predictors is seen along the column of one `coefficient`, by default its first
    slope, with the other columns moved to their means.
    """
    squares = least_squares_of(fit, "plot_residuals", one_response=True)
    scene = _Scene.of(squares, *chosen_coefficients(squares, coefficient, 1))
    figure, (axes,) = panels(1, ax)
    scene.draw_residuals(axes, squares.coefficients[:, 0], RED)
    axes.set_title(f"RSS = {squares.rss[0]:.7g}", fontsize="medium")
    return figure


def plot_cost(fit: Model, value: float, coefficient: Any = None, *, ax: Any = None) -> Figure:
    """A trial line over the data, beside the cost as a function of one coefficient.

    Parameters
    ----------
    value : float
        The trial value of the coefficient. The others keep their fitted values.
    coefficient : str or int
        By default the first slope.
    """
    squares = least_squares_of(fit, "plot_cost", one_response=True)
    (column,) = chosen_coefficients(squares, coefficient, 1)
    best, name = squares.coefficients[:, 0], squares.data.column_names[column]
    trial = one_vector(squares, [*best[:column], value, *best[column + 1 :]], "The trial")
    reach = 1.5 * abs(trial[column] - best[column]) or reaches(squares)[column] or 1
    thetas = best + np.outer(np.linspace(-reach, reach, 201), np.eye(1, len(best), column))

    figure, (left, right) = panels(2, ax)
    _Scene.of(squares, column).draw_residuals(left, trial, BLUE)
    left.set_title(plain(f"Coefficient of {name} = {trial[column]:.5g}"), fontsize="medium")
    right.plot(thetas[:, column], cost(fit, thetas), color=GREY)
    right.plot(trial[column], cost(fit, trial), "o", color=BLUE, label="trial")
    right.plot(best[column], cost(fit, best), "*", color=RED, markersize=11, label="minimum")
    right.legend(loc="upper center")
    drawing.set_titles(right, f"Coefficient of {name}", "Cost", f"Cost = {cost(fit, trial):.5g}")
    return figure


def _sampled_trials(search: Search, most: int) -> np.ndarray:
    """All trials, or about `most` of them. They are picked at random, as a stride could follow a grid."""
    if not isinstance(search, Search):
        raise PylmTypeError(
            f"This takes the result of random_search() or grid_search(), not {type(search).__name__}."
        )
    generator = np.random.default_rng(0)
    return np.concatenate(
        [batch[generator.random(len(batch)) * search.n < most] for batch in search.batches()]
    )


def plot_lines(search: Search, coefficient: Any = None, *, ax: Any = None) -> Figure:
    """The lines that a search tried (about 2,000, if there are more), the best one and the data.

    `coefficient` is as for `plot_residuals`.
    """
    from matplotlib.collections import LineCollection

    thetas, fit = _sampled_trials(search, MOST_LINES), search._fit
    scene = _Scene.of(fit, *chosen_coefficients(fit, coefficient, 1))
    figure, (axes,) = panels(1, ax)
    lines = np.stack(np.broadcast_arrays(scene.places, scene.line(thetas)), axis=-1)
    opacity = min(0.5, 150 / len(thetas))
    axes.add_collection(
        LineCollection(list(lines), color=GREY, linewidth=0.6, alpha=opacity, zorder=0), False
    )
    best = scene.line(search.coefficients.to_numpy())
    axes.plot(scene.places, best, color=BLUE, label=f"trial {search.trial:,}, the best")
    axes.plot(scene.places, scene.line(fit.coefficients[:, 0]), "--", color=RED, label="least squares")
    scene.draw_data(axes)
    axes.margins(y=0.5)
    axes.legend(loc="upper left")
    return figure


def plot_trials(search: Search, coefficients: Any = None, *, ax: Any = None) -> Figure:
    """The RSS of each trial against each of its coefficients, or against the chosen `coefficients`.

    The RSS is on a logarithmic scale. About 100,000 trials are drawn, if there are more.
    """
    thetas, fit = _sampled_trials(search, MOST_POINTS), search._fit
    names = fit.data.column_names
    chosen = chosen_positions(coefficients, names, "coefficients")
    scores = rss_at(fit, thetas)
    figure, axes = panels(len(chosen), ax)
    for column, own in zip(chosen, axes, strict=True):
        own.set_yscale("log" if search.rss > 1e-12 * scores.max() else "linear")
        scatter(own, thetas[:, column], scores, GREY)
        own.plot(search.coefficients.iloc[column], search.rss, "o", color=BLUE, label="best trial")
        drawing.set_titles(own, f"Coefficient of {names[column]}", "RSS")
    return figure
