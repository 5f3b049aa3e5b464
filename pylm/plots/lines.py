"""Lines across existing axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pylm.basics.inputs import flat_numbers
from pylm.core.data import ModelData
from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, data_of, estimates_of
from pylm.errors import PylmError, PylmTypeError, PylmValueError, match_arg
from pylm.plots.drawing import current_axes, plain
from pylm.plots.predictors import Predictor, sources_of
from pylm.plots.style import line_style
from pylm.rlang.deparse import bare_label
from pylm.rlang.syntax import Expr, Member, Name, variable_names, walk
from pylm.rlang.values import SECONDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 500


def _add_line(ax: Axes, intercept: float, slope: float, style: dict[str, Any]) -> None:
    """A line without ends that, unlike `ax.axline`, leaves the limits alone.

    On a logarithmic axis it is a line in the base-10 logarithms, as in R.
    """
    from matplotlib.lines import AxLine

    start = ax.transScale.inverted().transform([(0, intercept)])[0]
    ax.add_artist(AxLine(tuple(start), None, slope, **style))


def _add_curve(ax: Axes, height_at: Callable[[np.ndarray], np.ndarray], style: dict[str, Any]) -> None:
    """A curve across the axes, which leaves their limits alone."""
    from matplotlib.lines import Line2D

    x = (np.geomspace if ax.get_xscale() == "log" else np.linspace)(*ax.get_xlim(), _CURVE_POINTS)
    with np.errstate(all="ignore"):
        ax.add_artist(Line2D(x, height_at(x), **style))


def _line_of(model: Model, ax: Axes) -> np.ndarray:
    """The intercept and the slope, of a model that has nothing else."""
    estimates = estimates_of(model, "abline", one_response=True)
    data, values = estimates.data, estimates.values[:, 0]
    slopes = np.flatnonzero(estimates.kept & (data.assign > 0))
    is_coded = any(own.kind != "logical" for own in data.factors.values())
    if len(slopes) > 1 or is_coded or data.has_offset:
        extra = "an offset" if data.has_offset else "a factor" if is_coded else f"{len(slopes)} slopes"
        raise PylmValueError(
            f"This model has {extra}, so it is not one straight line. Draw it with plot_fit(fit) or "
            "termplot(fit), or give abline() an intercept and a slope."
        )
    slope = values[slopes].sum()
    if len(slopes) and ax.xaxis.have_units():
        # The slope on a time is per second, and matplotlib counts times in days.
        variable = data.variable(data.terms.terms[data.assign[slopes[0]] - 1][0])
        slope *= SECONDS["days"] if getattr(variable, "kind", None) == "POSIXct" else 1
    return np.array([values[data.assign == 0].sum(), slope])


def _drawn(ax: Axes) -> list[np.ndarray]:
    """The (rows, 2) points of each scatter and line."""
    points = [own.get_offsets() for own in ax.collections] + [own.get_xydata() for own in ax.lines]
    return list(map(np.asarray, points))


def _shows_response(ax: Axes, response: np.ndarray) -> bool:
    """Whether some of the points on the axes are the values of a response."""
    heights = (pd.Series(own[:, 1]).dropna().round(9) for own in _drawn(ax))
    return any(len(own) > 2 and own.isin(response.round(9)).all() for own in heights)


def _columns_behind(data: ModelData, position: int) -> list[Expr]:
    """The columns, such as `x` or `d$x`, that a variable is made of. The response is at 0."""
    variable = data.terms.variables[position]
    sources = [own for own, users in sources_of(data).items() if position in users and own != variable]
    members = {node for node in walk(variable) if isinstance(node, Member)}
    return sources or list(members or map(Name, variable_names(variable)))


def _check_axis(ax: Axes, side: int, data: ModelData, position: int, untf: bool | None) -> None:
    """Refuse an axis, 0 or 1, whose points or title show `x` where the model has, say, `log(x)`."""
    sources = _columns_behind(data, position)
    if len(sources) != 1 or sources[0] == data.terms.variables[position]:
        return
    name, variable = bare_label(sources[0]), Predictor.of_variable(data, position)
    try:
        column = Predictor.of_source(data, sources[0]).places
    except PylmError:  # a fit from R may lack the column, which leaves only the title
        column = np.empty(0)
    shown = np.concatenate([np.empty(0), *(own[:, side] for own in _drawn(ax))])
    if _scales(ax)[side] == "log" and not untf:
        if variable.name == f"log10({name})":
            return
        with np.errstate(all="ignore"):
            shown, column = np.log10(shown), np.log10(column)
    fitted = variable.places
    if column.shape == fitted.shape and np.allclose(column, fitted, rtol=1e-9, atol=0):
        return
    shown, column, fitted = (np.unique(own[np.isfinite(own)].round(9)) for own in (shown, column, fitted))
    as_column, as_fitted = (int(np.isin(shown, own).sum()) for own in (column, fitted))
    by_points = as_column > max(as_fitted, min(len(shown), len(column)) / 2, 2)
    by_title = (ax.get_xlabel(), ax.get_ylabel())[side] == plain(name) and as_column >= as_fitted
    if by_points or by_title:
        raise PylmValueError(
            f"The axes show {name}, and the model is a straight line only for {variable.name}. Draw its "
            f'curve with plot_fit(fit), or its line over plot("{data.terms.formula}", data).'
        )


def _add_fit(ax: Axes, model: Model, type: str | None, untf: bool | None, style: dict[str, Any]) -> None:
    (a, b), data, glm = _line_of(model, ax), data_of(model, "abline"), deviances_or_none(model)
    if untf is None:
        # R draws in the logarithms whatever was fitted.
        named = {"x": data.terms.term_labels[:1], "y": data.terms.frame_labels[:1]}
        logged = [axis for axis, scale in zip("xy", _scales(ax), strict=True) if scale == "log"]
        if not all(label.startswith("log10(") for axis in logged for label in named[axis]):
            raise PylmValueError(
                "An axis is logarithmic, and its variable was not fitted as log10(...). Pass untf=True if "
                "the model is in the units of the axes, or untf=False if it is in their base-10 logarithms."
            )
    if len(data.terms.predictors) == 1:
        _check_axis(ax, 0, data, data.terms.predictors[0], untf)
    if glm is None or glm.family.link == "identity":
        _check_axis(ax, 1, data, 0, untf)
    if glm is None or glm.family.link == "identity" or type == "link":
        abline(a, b, untf=untf, ax=ax, **style)
        return
    if type is None and not _shows_response(ax, data.response[0]):
        raise PylmValueError(
            "abline() cannot tell the scale of axes that do not show the glm's response. Pass "
            'type="response" for the curve of its mean, or type="link" for its straight line.'
        )

    def mean_at(x: np.ndarray) -> np.ndarray:
        eta = a + b * (np.log10(x) if ax.get_xscale() == "log" and not untf else x)
        at_pole = np.diff(np.sign(eta), prepend=np.sign(eta[0])).astype(bool) & (glm.family.link == "inverse")
        return np.where(at_pole, np.nan, glm.family.mean_limits(eta, np.zeros_like(eta))[0])

    _add_curve(ax, mean_at, style)


def _scales(ax: Axes) -> tuple[str, str]:
    return ax.get_xscale(), ax.get_yscale()


def abline(
    a: Any = None,
    b: float | None = None,
    h: Any = None,
    v: Any = None,
    reg: Model | None = None,
    coef: Any = None,
    untf: bool | None = None,
    *,
    type: Literal["link", "response"] | None = None,
    ax: Any = None,
    **style: Any,
) -> None:
    """Add straight lines to the current axes, or to `ax`.

    Parameters
    ----------
    a, b : float
        The intercept and the slope. `a` alone may be a fit, as `reg` is, or the pair, as `coef` is.
    h, v : float or list
        The places of horizontal and of vertical lines.
    untf : bool
        On a logarithmic axis, take the line in the data's units, not in their base-10 logarithms.
    type : {"link", "response"}
        For a glm, its straight line or the curve of its mean. Over the points of its response it is
        the curve, and elsewhere this must be given.
    **style
        R's `col`, `lty` and `lwd`, or any of matplotlib's line properties.

    Examples
    --------
    >>> from pylm import data, lm, plot
    >>> cars = data("cars")
    >>> figure = plot("dist ~ speed", cars)
    >>> abline(lm("dist ~ speed", cars), col="red")
    """
    given = [line for line in (a, reg, coef) if line is not None]
    if len(given) > 1 or (b is not None and a is None) or (not given and h is None and v is None):
        raise PylmTypeError("abline() takes one fit or one intercept and slope, and any of h= and v=.")
    if type is not None:
        type = match_arg("type", type, ("link", "response"))  # type: ignore[assignment]
        if not any(isinstance(line, Model) for line in given):
            raise PylmTypeError("type= goes only with a fit. For the kind of line, use lty=.")
    axes, style = current_axes(ax), line_style(**style)
    for line in given:
        if isinstance(line, Model) and b is None:
            _add_fit(axes, line, type, untf, style)
            continue
        pair = flat_numbers(line if b is None else [line, b], "The line")
        if len(pair) != 2 or not np.isfinite(pair).all():
            raise PylmValueError("A line needs two finite numbers: its intercept a and its slope b.")
        if untf and "log" in _scales(axes):
            _add_curve(axes, np.polynomial.Polynomial(pair), style)
        else:
            _add_line(axes, pair[0], pair[1], style)
    for places, draw in ((h, axes.axhline), (v, axes.axvline)):
        for place in [] if places is None else np.ravel(places):
            draw(place, **style)
