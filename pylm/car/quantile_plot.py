"""Quantile-comparison plots with pointwise envelopes (Fox, 2016; Atkinson, 1985)."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from pylm.car.common import simulated_residuals
from pylm.car.panels import Identification, car_panels, draw_line, from_mean
from pylm.core.call_line import shown_as
from pylm.core.data import ModelData
from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError, check_level, listed, match_arg, whole_number
from pylm.formulas.terms import parse_formula
from pylm.methods.influence.measures import Diagnostics
from pylm.models.aov.adjusted import level_codes
from pylm.models.lm.model import lm
from pylm.plots.drawing import BLUE, MOST_CIRCLES, MOST_SMOOTHED, scatter, set_titles
from pylm.plots.quantiles import normal_scores
from pylm.rlang.deparse import deparse
from pylm.rlang.random import RStream, shared_stream

Distribution = Literal[
    "norm", "t", "chisq", "f", "exp", "gamma", "weibull", "lnorm", "beta", "unif", "logis", "cauchy"
]
# R's names and parameters, as the arguments of SciPy's distribution of the first name.
_DISTRIBUTIONS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "norm": lambda mean=0, sd=1: ("norm", mean, sd),
    "t": lambda df: ("t", df),
    "chisq": lambda df: ("chi2", df),
    "f": lambda df1, df2: ("f", df1, df2),
    "exp": lambda rate=1: ("expon", 0, 1 / rate),
    "gamma": lambda shape, rate=1: ("gamma", shape, 0, 1 / rate),
    "weibull": lambda shape, scale=1: ("weibull_min", shape, 0, scale),
    "lnorm": lambda meanlog=0, sdlog=1: ("lognorm", sdlog, 0, np.exp(meanlog)),
    "beta": lambda shape1, shape2: ("beta", shape1, shape2),
    "unif": lambda min=0, max=1: ("uniform", min, max - min),
    "logis": lambda location=0, scale=1: ("logistic", location, scale),
    "cauchy": lambda location=0, scale=1: ("cauchy", location, scale),
}


def _distribution(name: str, parameters: Mapping[str, Any]) -> Any:
    from scipy import stats

    try:
        family, *arguments = _DISTRIBUTIONS[name](**parameters)
        found = getattr(stats, family)(*arguments)
        if np.isfinite(found.median()):
            return found
    except (TypeError, ZeroDivisionError):
        pass
    needed = listed(list(inspect.signature(_DISTRIBUTIONS[name]).parameters))
    raise PylmValueError(
        f"The distribution '{name}' takes valid {needed}, and qqPlot() got {dict(parameters)}."
    )


def _spread_out(count: int, most: int) -> np.ndarray:
    """All ranks or, if they are many, some that are closest together in the tails."""
    if count <= most:
        return np.arange(count)
    edge = special.ndtri(0.5 / count)
    return np.unique((special.ndtr(np.linspace(edge, -edge, most)) * count).astype(np.intp))


def _line(kind: str, x: np.ndarray, y: np.ndarray, distribution: Any) -> tuple[float, float]:
    """The intercept and slope through the quartiles, or by Huber's robust regression."""
    if kind == "robust" and len(x) > 2 and np.ptp(y) > 0:
        from statsmodels.robust.robust_linear_model import RLM

        used = np.linspace(0, len(x) - 1, min(len(x), MOST_SMOOTHED)).astype(np.intp)
        return tuple(RLM(y[used], np.vander(x[used], 2, increasing=True)).fit(conv="coefs").params)
    across, up = distribution.ppf([0.25, 0.75]), np.quantile(y, [0.25, 0.75])
    slope = np.ptp(up) / np.ptp(across)
    return up[0] - slope * across[0], slope


def _simulated(
    fit: LeastSquares, rows: np.ndarray, ranks: np.ndarray, reps: int, seed: int | None
) -> np.ndarray:
    """The sorted studentised residuals of normal responses, a row for each, at some ranks."""
    stream, df, samples = shared_stream() if seed is None else RStream(seed), fit.df_residual, []
    spare = 1 - fit.leverages()[rows]
    for residuals in simulated_residuals(fit, stream.rnorm, reps):
        scaled = residuals[:, rows] / np.sqrt(spare * np.square(residuals).sum(axis=1, keepdims=True))
        ordered = np.sort(scaled)[:, ranks]
        samples.append(ordered * np.sqrt((df - 1) / (1 - np.square(ordered))))
    return np.vstack(samples)


def _sample(x: Any, groups: Any, data: Any) -> Model:
    """The values and their groups as a model, which lines them up and drops the missing ones."""
    if isinstance(x, str):
        if groups is not None:
            raise PylmTypeError('With a formula, name the groups in it, as in "y ~ group".')
        formula = parse_formula(x)
        return lm(x if formula.response else f"{deparse(formula.right, exact=True)} ~ 1", data)
    if data is not None:
        raise PylmTypeError("data goes with a formula, not with values.")
    return lm("x ~ 1" if groups is None else "x ~ factor(groups)", env={"x": x, "groups": groups})


def _panel_rows(data: ModelData, name: str | None) -> dict[str, np.ndarray]:
    if not data.terms.predictors:
        return {"": np.ones(data.n_rows, dtype=bool)}
    position, *others = data.terms.predictors
    if others or not data.factors:
        raise PylmValueError('The formula must be "~ x", or "x ~ group" with one factor.')
    label, (codes, levels) = name or data.terms.frame_labels[position], level_codes(data, position)
    return {f"{label} = {level}": codes == code for code, level in enumerate(levels)}


def qqPlot(
    x: Any,
    distribution: Distribution | None = None,
    groups: Any = None,
    *,
    data: Any = None,
    line: Literal["robust", "quartiles", "none"] | None = None,
    envelope: bool | float = True,
    simulate: bool = True,
    reps: int = 100,
    seed: int | None = None,
    id: bool | Mapping[str, Any] = True,
    xlab: str | None = None,
    ylab: str | None = None,
    main: str = "",
    grid: bool = True,
    ax: Any = None,
    **parameters: float,
) -> pd.Index:
    """Plot a fit's studentised residuals, or any values, against the quantiles of a distribution.

    It returns the labels of the points that it marks.

    Parameters
    ----------
    x : fit, values or formula
        A formula is "~ x" or "x ~ group", with `data`. Values may have `groups`.
    distribution : str
        For a fit "t" (the default) or "norm". For values R's name, "norm" by default, with its
        `parameters`, such as `df=3`.
    line : {"robust", "quartiles", "none"}
        By default "robust" for a fit and "quartiles" for values.
    envelope : bool or float
        The level of the pointwise band. True is 0.95.
    simulate, reps, seed
        A fit's band comes from `reps` simulated responses, those of R after `set.seed(seed)`.
        Without a seed they follow `set_seed`.
    id : bool or dict
        Label the most extreme values. A dict may give `n`, `labels` and `method` ("x", "y" or "r").

    Examples
    --------
    >>> from pylm import data, lm
    >>> qqPlot(lm("mpg ~ wt + hp", data("mtcars"))).tolist()
    ['Chrysler Imperial', 'Toyota Corolla']
    """
    is_fit, name = isinstance(x, Model), deparse(shown_as(x, "x", "qqPlot", 0))
    kind = match_arg("line", line or ("robust" if is_fit else "quartiles"), ("robust", "quartiles", "none"))
    level = 0.95 if envelope is True else envelope
    if envelope is not False:
        check_level(level, "envelope")
    reps = whole_number(reps, "reps", 2)
    if is_fit:
        fit = least_squares_of(x, "qqPlot", one_response=True)
        if extra := [*parameters, *["groups"] * (groups is not None), *["data"] * (data is not None)]:
            raise PylmTypeError(f"qqPlot() of a fit has no argument {listed(extra)}.")
        chosen = match_arg("distribution", distribution or "t", ("t", "norm"))
        parameters = {"df": fit.df_residual - 1} if chosen == "t" else {}
        with np.errstate(all="ignore"):
            values = Diagnostics(fit).studentised[0]
        by_panel = {"": fit.data.is_counted & np.isfinite(values)}
        if not by_panel[""].any():
            raise PylmValueError("No row has a studentised residual. Use more rows or fewer terms.")
        titles = f"{chosen} Quantiles", f"Studentized Residuals({name})"
    else:
        fit = least_squares_of(_sample(x, groups, data), "qqPlot", one_response=True)
        chosen = match_arg("distribution", distribution or "norm", list(_DISTRIBUTIONS))
        group_name = None if groups is None else deparse(shown_as(groups, "groups", "qqPlot", 2))
        values, by_panel = fit.data.response[0], _panel_rows(fit.data, group_name)
        titles = f"{chosen} quantiles", fit.data.terms.frame_labels[0] if isinstance(x, str) else name
    reference, points = _distribution(chosen, parameters), Identification.of(id, fit.data.labels)

    axes = car_panels(len(by_panel), ax, grid, main if len(by_panel) > 1 else None)[1]
    noted: list[int] = []
    for (title, rows), own in zip(by_panel.items(), axes, strict=True):
        order = np.flatnonzero(rows)[np.argsort(values[rows], kind="stable")]
        y, count = values[order], len(order)
        shares = special.ndtr(normal_scores(y))
        quantiles = reference.ppf(shares)
        scatter(own, quantiles, y)
        own.update_datalim([(quantiles[0], np.nanmin(values)), (quantiles[0], np.nanmax(values))])
        own.autoscale_view()
        own.set_ylim(own.get_ylim())  # the data set the limits, the same in each panel
        intercept, slope = _line(kind, quantiles, y, reference)
        if kind != "none":
            draw_line(own, quantiles, intercept, slope)
        if envelope is not False:
            ranks, tails = _spread_out(count, MOST_CIRCLES), np.array([1 - level, 1 + level]) / 2
            at, below = quantiles[ranks], shares[ranks]
            if is_fit and simulate:
                band = np.quantile(_simulated(fit, rows, ranks, reps, seed), tails, axis=0)
            else:
                errors = slope * np.sqrt(below * (1 - below) / count) / reference.pdf(at)
                band = intercept + slope * at + np.outer(special.ndtri(tails), errors)
            own.fill_between(at, *band, facecolor=(BLUE, 0.15), edgecolor=BLUE, linewidth=0.7, zorder=0.8)
        set_titles(
            own, titles[0] if xlab is None else xlab, titles[1] if ylab is None else ylab, title or main
        )
        noted.extend(order[points.among(order).mark(own, quantiles, y, from_mean(y))])
    return points.labels[sorted(noted) if is_fit else noted]
