"""Plots with a panel for each term: residual, added-variable and component-plus-residual plots."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from pylm.car.common import refuse_aliased
from pylm.car.panels import (
    GUIDE,
    LINE,
    Coordinates,
    Identification,
    car_panels,
    chosen_terms,
    draw_boxes,
    draw_line,
    from_mean,
)
from pylm.core.column_space import ColumnSpace
from pylm.core.distributions import t_two_sided
from pylm.core.model import Model, least_squares_of
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.influence.measures import Diagnostics
from pylm.plots.drawing import add_lowess, scatter, set_titles
from pylm.printing.layout import as_text, for_console
from pylm.printing.numbers import NA
from pylm.printing.tables import table_parts
from pylm.rlang.syntax import Call
from pylm.rlang.values import doubles

Residuals = Literal["pearson", "working", "response", "deviance", "rstudent", "rstandard"]


def _is_factor(fit: LeastSquares, variable: int) -> bool:
    return fit.data.terms.frame_labels[variable] in fit.data.factors


def _is_call(fit: LeastSquares, variable: int, function: str) -> bool:
    expr = fit.data.terms.variables[variable]
    return isinstance(expr, Call) and expr.function == function


def _columns(fit: LeastSquares, variable: int) -> np.ndarray:
    return doubles(fit.data.variable(variable)).reshape(fit.data.n_rows, -1)


def _component(fit: LeastSquares, variable: int) -> np.ndarray:
    """A main effect's part of the fitted values, centred as by `predict(type="terms")`."""
    is_own = fit.data.assign == fit.data.terms.terms.index((variable,)) + 1
    values = fit.data.combined(np.where(is_own, fit.coefficients.T, 0))[0]
    return values - values.mean() if fit.data.terms.intercept else values


def _horizontal(fit: LeastSquares, variable: int) -> np.ndarray:
    """A numeric variable as one column: itself, or its component if it has several."""
    columns = _columns(fit, variable)
    return (
        _component(fit, variable)
        if columns.shape[1] > 1 and (variable,) in fit.data.terms.terms
        else columns[:, 0]
    )


def _chosen_variables(model: Model, terms: str | Sequence[str]) -> list[int]:
    return list(
        dict.fromkeys(variable for term in chosen_terms(model, terms) for variable in model.terms.terms[term])
    )


def _curvature(fit: LeastSquares, space: ColumnSpace, x: np.ndarray, may_centre: bool) -> float:
    """The t statistic of x² when it is added to the model, NA if the model holds it already."""
    # Where the model holds x and a constant, centring changes nothing but the digits that are kept.
    square = space.roots * np.square(x - x.mean() if may_centre and fit.data.terms.intercept else x)
    rest, residuals = space.rest(square), fit.weighted_residuals[0]
    size = np.linalg.norm(rest)
    if size <= 1e-7 * np.linalg.norm(square) or fit.df_residual < 2:
        return NA
    effect = rest @ residuals / size
    with np.errstate(all="ignore"):
        return effect * np.sqrt(fit.df_residual - 1) / np.linalg.norm(residuals - effect * rest / size)


def _curvature_tests(fit: LeastSquares, variables: list[int], fitted: bool) -> pd.DataFrame:
    space, rows = ColumnSpace(fit), {}
    for variable in variables:
        t = NA
        if not _is_factor(fit, variable) and (x := _columns(fit, variable)).shape[1] == 1:
            t = _curvature(fit, space, x[:, 0], (variable,) in fit.data.terms.terms)
        rows[fit.data.terms.variable_labels[variable]] = t, t_two_sided(t, fit.df_residual - 1)
    if fitted:
        varies = bool(fit.data.terms.terms) or fit.data.has_offset
        t = _curvature(fit, space, fit.fitted[0], not fit.data.has_offset) if varies else NA
        rows["Tukey test"] = t, t_two_sided(t, np.inf)
    numbers = np.reshape(list(rows.values()), (-1, 2))
    return pd.DataFrame(
        np.where(np.isnan(numbers), NA, numbers), list(rows), ["Test stat", "Pr(>|Test stat|)"]
    )


def _residuals(fit: LeastSquares, type: str) -> np.ndarray:
    if type in ("rstudent", "rstandard"):
        with np.errstate(all="ignore"):
            return getattr(Diagnostics(fit), "studentised" if type == "rstudent" else "standardised")[0]
    return (fit.weighted_residuals if type in ("pearson", "deviance") else fit.residuals)[0]


def _polynomial(x: np.ndarray, y: np.ndarray, degree: int) -> Polynomial:
    """The least-squares polynomial, of a lower degree if x has too few values."""
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if not len(x) or np.ptp(x) == 0:
        return Polynomial([y.mean() if len(y) else np.nan])
    has_middle = ((x > x.min()) & (x < x.max())).any()
    return Polynomial.fit(x, y, degree if has_middle else 1, full=True)[0]


def _residual_axis(fit: LeastSquares, variable: int | None) -> tuple[np.ndarray, str]:
    if variable is None:
        return fit.fitted[0], "Fitted values"
    label = fit.data.terms.variable_labels[variable]
    if _is_call(fit, variable, "poly"):
        return _columns(fit, variable)[:, 0], f"Linear part of {label}"
    return _horizontal(fit, variable), label


def residualPlots(
    model: Model,
    terms: str | Sequence[str] = "~ .",
    *,
    main: str = "",
    fitted: bool = True,
    AsIs: bool = True,
    plot: bool = True,
    tests: bool = True,
    type: Residuals = "pearson",
    linear: bool = True,
    quadratic: bool = True,
    smooth: bool = False,
    id: bool | Mapping[str, Any] = False,
    grid: bool = True,
    ax: Any = None,
) -> pd.DataFrame:
    """Plot residuals against each term and the fitted values. Print and return the tests of curvature.

    A term's test is the t test of its square, added to the model. That of the fitted values is Tukey's.

    Parameters
    ----------
    terms : formula or labels
        Each of their variables has a panel, except `I()` terms if `AsIs` is False.
    fitted, plot, tests : bool
        Whether to include the fitted values, to draw, and to print the tests.
    type : {"pearson", "working", "response", "deviance", "rstudent", "rstandard"}
    linear, quadratic, smooth : bool
        Whether to draw the line at zero, a fitted parabola, and a lowess curve.
    id : bool or dict
        Label the largest residuals. A dict may give `n`, `labels` and `method` ("x", "y" or "r").
    ax : list of matplotlib axes
    """
    fit = least_squares_of(model, "residualPlots", one_response=True)
    kind = match_arg("type", type, get_args(Residuals))
    chosen = [own for own in _chosen_variables(model, terms) if AsIs or not _is_call(fit, own, "I")]
    if plot:
        rows, shown = fit.data.is_counted, [*chosen, None] if fitted else [*chosen]
        points, y = Identification.of(id, fit.data.labels).among(rows), _residuals(fit, kind)[rows]
        for variable, own in zip(shown, car_panels(len(shown), ax, grid, main)[1], strict=True):
            if variable is not None and _is_factor(fit, variable):
                x, label = (
                    draw_boxes(own, fit.data, variable, rows, y),
                    fit.data.terms.variable_labels[variable],
                )
            else:
                x, label = _residual_axis(fit, variable)
                x = x[rows]
                scatter(own, x, y)
                if quadratic:
                    across = np.linspace(x.min(), x.max(), 200)
                    own.plot(across, _polynomial(x, y, 2)(across), **LINE)
                if smooth:
                    add_lowess(own, x, y)
            if linear:
                own.axhline(0, **GUIDE)
            set_titles(own, label, f"{kind.capitalize()} residuals")
            points.mark(own, x, y, np.abs(y))
    table = _curvature_tests(fit, chosen, fitted)
    if tests and table.isna().all(axis=None):
        warn("No possible lack-of-fit tests")
    elif tests:
        print(for_console(as_text(table_parts(table, ("statistic", "p-value")))))
    return table


def avPlots(
    model: Model,
    terms: str | Sequence[str] = "~ .",
    intercept: bool = False,
    *,
    main: str | None = None,
    id: bool | Mapping[str, Any] = True,
    grid: bool = True,
    ax: Any = None,
) -> Coordinates:
    """For each coefficient, plot the response against its column, both freed of the other columns.

    The line's slope is the coefficient. Aliased coefficients have no panel. It returns a dict of the
    points, with the `figure`. See `residualPlots` for the arguments.

    Examples
    --------
    >>> from pylm import data, lm
    >>> avPlots(lm("mpg ~ wt + factor(am)", data("mtcars")))
    <coordinates of the panels for wt, factor(am)1>
    """
    fit, found = least_squares_of(model, "avPlots", one_response=True), Coordinates()
    response, rows = fit.data.terms.frame_labels[0], fit.data.is_counted
    points, spans = Identification.of(id, fit.data.labels).among(rows), fit.data.term_spans
    columns = [0] if intercept and fit.data.terms.intercept else []
    columns += [column for term in chosen_terms(model, terms) for column in spans[term] if fit.kept[column]]
    main = "Added-Variable Plots" if main is None and ax is None else main
    found.figure, axes = car_panels(len(columns), ax, grid, main)
    for column, own in zip(columns, axes, strict=True):
        # What the others leave of a column is X times its column of (X'WX)⁻¹, over the diagonal entry.
        direction = fit.root.solved(1.0 * (np.arange(len(fit.kept)) == column))
        x = fit.data.combined(direction[None] / direction[column])[0, rows]
        name, slope = fit.data.column_names[column], fit.coefficients[column, 0]
        y = slope * x + fit.residuals[0, rows]
        scatter(own, x, y)
        draw_line(own, x, 0, slope)
        set_titles(own, f"{name} | others", f"{response} | others")
        points.mark(own, x, y, np.abs(fit.weighted_residuals[0, rows]), from_mean(x))
        found[name] = pd.DataFrame(np.column_stack([x, y]), fit.data.labels[rows], [name, response])
    return found


def crPlots(
    model: Model,
    terms: str | Sequence[str] = "~ .",
    *,
    main: str | None = None,
    id: bool | Mapping[str, Any] = False,
    line: bool = True,
    smooth: bool = True,
    grid: bool = True,
    ax: Any = None,
) -> Coordinates:
    """For each term, plot its part of the fitted values plus the residuals, against the term.

    A smooth that leaves the dashed least-squares `line` suggests a transformation. It returns a dict
    of the points of the numeric terms, with the `figure`. See `residualPlots` for the arguments.
    """
    fit, found = least_squares_of(model, "crPlots", one_response=True), Coordinates()
    if any(len(term) > 1 for term in fit.data.terms.terms):
        raise PylmValueError("C+R plots are not available for models with interactions. Use avPlots().")
    refuse_aliased(fit, "The components are ambiguous until they are removed.")
    chosen, response, rows = (
        _chosen_variables(model, terms),
        fit.data.terms.frame_labels[0],
        fit.data.is_counted,
    )
    points = Identification.of(id, fit.data.labels).among(rows)
    main = "Component + Residual Plots" if main is None and ax is None else main
    found.figure, axes = car_panels(len(chosen), ax, grid, main)
    for variable, own in zip(chosen, axes, strict=True):
        label, y = (
            fit.data.terms.variable_labels[variable],
            (_component(fit, variable) + fit.residuals[0])[rows],
        )
        sizes = [np.abs(fit.weighted_residuals[0, rows])]
        if _is_factor(fit, variable):
            x = draw_boxes(own, fit.data, variable, rows, y)
        else:
            x = _horizontal(fit, variable)[rows]
            scatter(own, x, y)
            if line:
                ends = np.array([x.min(), x.max()])
                own.plot(ends, _polynomial(x, y, 1)(ends), **LINE, linestyle="--")
            if smooth:
                add_lowess(own, x, y)
            sizes.append(from_mean(x))
            found[label] = pd.DataFrame(np.column_stack([x, y]), fit.data.labels[rows], [label, response])
        set_titles(own, label, f"Component+Residual({response})")
        points.mark(own, x, y, *sizes)
    return found
