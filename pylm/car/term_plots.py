"""Plots with a panel for each term: residual, added-variable and component-plus-residual plots."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from pylm.car.common import refuse_aliased
from pylm.car.curvature import curvature_tests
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
from pylm.core.deviance import FamilyFit, deviances_of
from pylm.core.model import Model, predictor_of, working_fit_of
from pylm.core.working import WorkingFit
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.influence.measures import Diagnostics
from pylm.plots.drawing import add_lowess, scatter, set_titles
from pylm.printing.layout import as_text, for_console
from pylm.printing.tables import table_parts
from pylm.rlang.syntax import Call

Residuals = Literal["pearson", "working", "response", "deviance", "rstudent", "rstandard"]


def _is_call(fit: WorkingFit, variable: int, function: str) -> bool:
    expr = fit.data.terms.variables[variable]
    return isinstance(expr, Call) and expr.function == function


def _component(fit: WorkingFit, variable: int) -> np.ndarray:
    """A main effect's part of the fitted values, centred as by `predict(type="terms")`."""
    is_own = fit.data.assign == fit.data.terms.terms.index((variable,)) + 1
    values = fit.data.combined(np.where(is_own, fit.coefficients.T, 0))[0]
    return values - values.mean() if fit.data.terms.intercept else values


def _horizontal(fit: WorkingFit, variable: int) -> np.ndarray:
    """A numeric variable as one column: itself, or its component if it has several."""
    columns = fit.data.numbers(variable)
    is_component = columns.shape[1] > 1 and (variable,) in fit.data.terms.terms
    return _component(fit, variable) if is_component else columns[:, 0]


def _chosen_variables(model: Model, terms: str | Sequence[str]) -> list[int]:
    return list(
        dict.fromkeys(variable for term in chosen_terms(model, terms) for variable in model.terms.terms[term])
    )


def _residuals(fit: WorkingFit, type: str) -> np.ndarray:
    if type in ("rstudent", "rstandard"):
        with np.errstate(all="ignore"):
            return getattr(Diagnostics(fit), "studentised" if type == "rstudent" else "standardised")[0]
    return getattr(fit, "residuals" if type == "working" else f"{type}_residuals")[0]


def _polynomial(x: np.ndarray, y: np.ndarray, degree: int) -> Polynomial:
    """The least-squares polynomial, of a lower degree if x has too few values."""
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if not len(x) or np.ptp(x) == 0:
        return Polynomial([y.mean() if len(y) else np.nan])
    has_middle = ((x > x.min()) & (x < x.max())).any()
    return Polynomial.fit(x, y, degree if has_middle else 1, full=True)[0]


def _robust_steps(fit: WorkingFit) -> int:
    """A glm's residuals are skewed, and a robust smooth would follow only the commoner outcome."""
    return 0 if isinstance(fit, FamilyFit) else 3


def _residual_axis(model: Model, fit: WorkingFit, variable: int | None) -> tuple[np.ndarray, str]:
    if variable is None and isinstance(fit, FamilyFit):
        return predictor_of(model, "residualPlots").fitted()[0], "Linear Predictor"
    if variable is None:
        return fit.fitted[0], "Fitted values"
    label = fit.data.terms.variable_labels[variable]
    if _is_call(fit, variable, "poly"):
        return fit.data.numbers(variable)[:, 0], f"Linear part of {label}"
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
    quadratic: bool | None = None,
    smooth: bool | None = None,
    id: bool | Mapping[str, Any] = False,
    grid: bool = True,
    ax: Any = None,
) -> pd.DataFrame:
    """Plot residuals against each term and the fitted values. Print and return the tests of curvature.

    A term's test is the t test of its square, added to the model. That of the fitted values is Tukey's.
    A glm has likelihood-ratio tests of the squares, and its linear predictor in place of fitted values.

    Parameters
    ----------
    terms : formula or labels
        Each of their variables has a panel, except `I()` terms if `AsIs` is False.
    fitted, plot, tests : bool
        Whether to include the fitted values, to draw, and to print the tests.
    type : {"pearson", "working", "response", "deviance", "rstudent", "rstandard"}
    linear, quadratic, smooth : bool
        Whether to draw the line at zero, a fitted parabola, and a lowess curve. By default a linear
        model has the parabola, and a glm the curve.
    id : bool or dict
        Label the largest residuals. A dict may give `n`, `labels` and `method` ("x", "y" or "r").
    ax : list of matplotlib axes
    """
    fit = working_fit_of(model, "residualPlots", one_response=True)
    is_glm = isinstance(fit, FamilyFit)
    quadratic, smooth = not is_glm if quadratic is None else quadratic, is_glm if smooth is None else smooth
    kind = match_arg("type", type, get_args(Residuals))
    chosen = [own for own in _chosen_variables(model, terms) if AsIs or not _is_call(fit, own, "I")]
    if plot:
        rows, shown = fit.data.is_counted, [*chosen, None] if fitted else [*chosen]
        points, y = Identification.of(id, fit.data.labels).among(rows), _residuals(fit, kind)[rows]
        for variable, own in zip(shown, car_panels(len(shown), ax, grid, main)[1], strict=True):
            if variable is not None and fit.data.factor_at(variable):
                x = draw_boxes(own, fit.data, variable, rows, y)
                label = fit.data.terms.variable_labels[variable]
            else:
                x, label = _residual_axis(model, fit, variable)
                x = x[rows]
                scatter(own, x, y)
                if quadratic:
                    across = np.linspace(x.min(), x.max(), 200)
                    own.plot(across, _polynomial(x, y, 2)(across), **LINE)
                if smooth:
                    add_lowess(own, x, y, iter=_robust_steps(fit))
            if linear:
                own.axhline(0, **GUIDE)
            set_titles(own, label, f"{kind.capitalize()} residuals")
            points.mark(own, x, y, np.abs(y))
    table = curvature_tests(model, fit, chosen, fitted)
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

    The line's slope is the coefficient. For a glm, the points' heights are instead the Pearson residuals
    of the fit without the column (Wang, 1985). Aliased coefficients have no panel. It returns a dict of
    the points, with the `figure`. See `residualPlots` for the arguments.

    Examples
    --------
    >>> from pylm import data, lm
    >>> avPlots(lm("mpg ~ wt + factor(am)", data("mtcars")))
    <coordinates of the panels for wt, factor(am)1>
    """
    fit, found = working_fit_of(model, "avPlots", one_response=True), Coordinates()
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
        y, level, misfits = slope * x + fit.residuals[0, rows], 0, fit.weighted_residuals[0, rows]
        if isinstance(fit, FamilyFit):
            others = deviances_of(model, "avPlots").on_columns(np.arange(len(fit.kept)) != column)
            y, roots = others.pearson_residuals(fit.data)[rows], np.sqrt(np.asarray(fit.weights)[rows])
            level, slope = np.polynomial.polynomial.polyfit(x, y, 1, w=roots, full=True)[0]
            misfits = y - level - slope * x
        scatter(own, x, y)
        draw_line(own, x, level, slope)
        set_titles(own, f"{name} | others", f"{response} | others")
        points.mark(own, x, y, np.abs(misfits), from_mean(x))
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
    fit, found = working_fit_of(model, "crPlots", one_response=True), Coordinates()
    if any(len(term) > 1 for term in fit.data.terms.terms):
        raise PylmValueError("C+R plots are not available for models with interactions. Use avPlots().")
    refuse_aliased(fit, "The components are ambiguous until they are removed.")
    chosen = _chosen_variables(model, terms)
    response = fit.data.terms.frame_labels[0]
    rows = fit.data.is_counted
    points = Identification.of(id, fit.data.labels).among(rows)
    main = "Component + Residual Plots" if main is None and ax is None else main
    found.figure, axes = car_panels(len(chosen), ax, grid, main)
    for variable, own in zip(chosen, axes, strict=True):
        label = fit.data.terms.variable_labels[variable]
        y = (_component(fit, variable) + fit.residuals[0])[rows]
        sizes = [np.abs(fit.weighted_residuals[0, rows])]
        if fit.data.factor_at(variable):
            x = draw_boxes(own, fit.data, variable, rows, y)
        else:
            x = _horizontal(fit, variable)[rows]
            scatter(own, x, y)
            if line:
                ends = np.array([x.min(), x.max()])
                own.plot(ends, _polynomial(x, y, 1)(ends), **LINE, linestyle="--")
            if smooth:
                add_lowess(own, x, y, iter=_robust_steps(fit))
            sizes.append(from_mean(x))
            found[label] = pd.DataFrame(np.column_stack([x, y]), fit.data.labels[rows], [label, response])
        set_titles(own, label, f"Component+Residual({response})")
        points.mark(own, x, y, *sizes)
    return found
