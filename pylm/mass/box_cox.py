"""MASS's `boxcox`: the profile likelihood of a power of the response."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pylm.core.column_space import ColumnSpace
from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.models.lm.model import lm
from pylm.plots.drawing import BLUE, GREY, panels, set_titles
from pylm.printing.layout import Part, Printable

_SMOOTH_POINTS = 100


@dataclass(frozen=True, eq=False, repr=False)
class BoxCox(Printable):
    """The powers `x` and their profile log-likelihoods `y`. The best power is `x[y.argmax()]`."""

    x: np.ndarray
    y: np.ndarray

    def printout(self) -> list[Part]:
        return [f"Box-Cox profile of {len(self.x)} powers, highest at lambda = {self.x[self.y.argmax()]:.4g}"]


def _profile(fit: LeastSquares, powers: np.ndarray) -> np.ndarray:
    rows, space = fit.data.is_counted, ColumnSpace(fit)
    response = fit.data.response[0, rows]
    if (response <= 0).any():
        raise PylmValueError("The response variable must be positive. Add a constant to it, as in I(y + 1).")
    if fit.df_residual == 0:
        raise PylmValueError("The model fits exactly at every power. Use more rows or fewer terms.")
    # Over its geometric mean, the response has a Jacobian of 1 at every power.
    scaled = np.ones(len(rows))
    scaled[rows] = response / np.exp(np.log(response).mean())
    with np.errstate(all="ignore"):
        rss = [np.square(space.rest(space.roots * special.boxcox(scaled, power))).sum() for power in powers]
        return -len(response) / 2 * np.log(rss)


def _interpolated(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R's `spline`, whose end pieces have the third derivative of the cubic through their four points."""
    from scipy.interpolate import CubicSpline

    if not np.isfinite(y).all():
        raise PylmValueError(
            "The likelihood is not finite at every power. Narrow lambda_, or use interp=False."
        )
    x, first = np.unique(x, return_index=True)
    y, across = y[first], np.linspace(x[0], x[-1], _SMOOTH_POINTS)
    if len(x) <= 4:
        return across, CubicSpline(x, y)(across) if len(x) > 1 else np.full(len(across), y[0])
    # A spline is linear in its second derivatives at the ends: the data's with none, plus one for each.
    parts = CubicSpline(x, np.outer(y, [1, 0, 0]), bc_type=((2, [0, 1, 0]), (2, [0, 0, 1])))
    wanted = [CubicSpline(x[end], y[end]).c[0, 0] for end in (slice(4), slice(-4, None))]
    cubics = parts.c[0, [0, -1]]
    return across, parts(across) @ [1, *np.linalg.solve(cubics[:, 1:], wanted - cubics[:, 0])]


def _draw(x: np.ndarray, y: np.ndarray, xlab: str, ylab: str, ax: Any) -> None:
    ax, order = panels(1, ax)[1][0], np.argsort(x)
    x, y = x[order], y[order]
    best, limit = y.argmax(), y.max() - special.chdtri(1, 0.05) / 2
    guide: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.2}
    ax.plot(x, y, color=BLUE)
    ax.axhline(limit, **guide)
    ax.annotate("95%", (0.02, limit), xycoords=("axes fraction", "data"), va="bottom")
    bottom, top = ax.get_ylim()
    marks = [(x[best], y[best])] if 0 < best < len(x) - 1 else []
    for at in np.flatnonzero(np.diff(y > limit)):
        marks.append((x[at] + (limit - y[at]) / (y[at + 1] - y[at]) * (x[at + 1] - x[at]), limit))
    for power, height in marks:
        ax.plot([power, power], [bottom, height], **guide)
    ax.set_ylim(bottom, top)
    set_titles(ax, xlab, ylab)


def boxcox(
    object: Model | str,
    lambda_: ArrayLike | None = None,
    plotit: bool = True,
    interp: bool | None = None,
    *,
    xlab: str = "λ",
    ylab: str = "log-Likelihood",
    ax: Any = None,
    **arguments: Any,
) -> BoxCox:
    """The profile log-likelihood of the power λ in (y^λ - 1) / λ, plotted with its 95% interval.

    Parameters
    ----------
    object : fit or formula
        A formula is fitted with `lm`'s `arguments`, such as `data`. As in R, offsets play no part.
    lambda_ : array
        The powers to try. By default, -2 to 2 in steps of 0.1.
    interp : bool
        Give 100 points of a spline through them. By default, only when plotting fewer than 100.

    Examples
    --------
    >>> from pylm import data
    >>> found = boxcox("dist ~ speed", data=data("cars"), plotit=False)
    >>> float(found.x[found.y.argmax()])
    0.4
    """
    if arguments and not isinstance(object, str):
        raise PylmTypeError(f"boxcox() of a fit has no argument '{next(iter(arguments))}'.")
    fit = least_squares_of(lm(object, **arguments) if isinstance(object, str) else object, "boxcox", True)
    x = np.arange(-20, 21) / 10 if lambda_ is None else np.atleast_1d(lambda_)
    if x.dtype.kind not in "fiu" or x.ndim > 1 or not x.size or not np.isfinite(x).all():
        raise PylmValueError("lambda_ must be one or more finite numbers. Pass data by name, as data=.")
    x = x.astype(float)
    y = _profile(fit, x)
    if plotit and len(x) < _SMOOTH_POINTS if interp is None else interp:
        x, y = _interpolated(x, y)
    if plotit:
        _draw(x, y, xlab, ylab, ax)
    return BoxCox(x, y)
