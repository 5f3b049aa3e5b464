"""Normal quantile-quantile plots."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from pylm.basics.inputs import flat_numbers
from pylm.basics.summaries import quantile_method
from pylm.core.distributions import normal_quantile
from pylm.core.model import Model
from pylm.errors import PylmTypeError, PylmValueError
from pylm.plots.drawing import panels, scatter, set_titles
from pylm.plots.lines import abline

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def normal_scores(values: np.ndarray, quantile: Callable[[np.ndarray], Any] = normal_quantile) -> np.ndarray:
    """For each value the quantile of its rank, at R's `ppoints`. NaN stays NaN."""
    n = np.count_nonzero(~np.isnan(values))
    shift = 3 / 8 if n <= 10 else 1 / 2
    scores = np.full(len(values), np.nan)
    ranked = np.argsort(values, kind="stable")[:n]
    scores[ranked] = quantile((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    return scores


def _sample(y: Any) -> np.ndarray:
    if isinstance(y, Model):
        raise PylmTypeError("y must be numbers, not a fit. Pass residuals(fit), or use plot(fit, which=2).")
    values = flat_numbers(y, "y")
    if not np.isfinite(values).any():
        raise PylmValueError("y is empty or has only missing values.")
    return values


@overload
def qqnorm(y: Any, *, plot_it: Literal[False], **options: Any) -> pd.DataFrame: ...
@overload
def qqnorm(y: Any, *arguments: Any, **options: Any) -> Figure: ...
def qqnorm(  # type: ignore[misc]
    y: Any,
    ylim: tuple[float, float] | None = None,
    main: str = "Normal Q-Q Plot",
    xlab: str = "Theoretical Quantiles",
    ylab: str = "Sample Quantiles",
    plot_it: bool = True,
    datax: bool = False,
    *,
    ax: Any = None,
) -> Figure | pd.DataFrame:
    """Plot values against the quantiles of the normal distribution, and return the Figure.

    Parameters
    ----------
    plot_it : bool
        False draws nothing, and returns the points as a DataFrame with the columns `x` and `y`.
    datax : bool
        Put the values, with `ylab` and `ylim`, on the horizontal axis.

    Examples
    --------
    >>> qqnorm([3, 1, 2], plot_it=False)["x"].round(3).tolist()
    [0.869, -0.869, 0.0]
    """
    values, order = _sample(y), -1 if datax else 1
    across, up = (normal_scores(values), values)[::order]
    if not plot_it:
        return pd.DataFrame({"x": across, "y": up}, y.index if isinstance(y, pd.Series) else None)
    figure, (axes,) = panels(1, ax)
    scatter(axes, across, up)
    set_titles(axes, ylab if datax else xlab, xlab if datax else ylab, main)
    if ylim is not None:
        (axes.set_xlim if datax else axes.set_ylim)(ylim)
    return figure


def qqline(
    y: Any,
    datax: bool = False,
    distribution: Callable[[np.ndarray], Any] = normal_quantile,
    probs: Sequence[float] = (0.25, 0.75),
    qtype: int = 7,
    *,
    ax: Any = None,
    **style: Any,
) -> None:
    """Add the line through two quantiles of `y` to a quantile plot on the current axes, or on `ax`.

    Parameters
    ----------
    distribution : function
        Gives the theoretical quantiles at `probs`.
    qtype : int
        R's number, 1 to 9, for the definition of a sample quantile.
    **style
        R's `col`, `lty` and `lwd`, or any of matplotlib's line properties.
    """
    values, shares = _sample(y), flat_numbers(probs, "probs")
    if len(shares) != 2 or not 0 < shares.min() < shares.max() < 1:
        raise PylmValueError(f"probs must be two different numbers between 0 and 1, not {probs!r}.")
    sample = np.quantile(values[~np.isnan(values)], shares, method=quantile_method(qtype, "qtype"))
    across, up = (np.asarray(distribution(shares)), sample)[:: -1 if datax else 1]
    with np.errstate(divide="ignore"):
        slope = (up[1] - up[0]) / (across[1] - across[0])
    if np.isinf(slope):
        abline(v=across[0], ax=ax, **style)
    else:
        abline(up[0] - slope * across[0], slope, ax=ax, **style)
