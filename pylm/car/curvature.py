"""Tests of curvature: what the square of a variable adds to a model."""

import numpy as np
import pandas as pd

from pylm.core.column_space import ColumnSpace
from pylm.core.data import ModelData
from pylm.core.deviance import deviances_of
from pylm.core.distributions import chisq_upper, t_two_sided
from pylm.core.model import Model, likelihood_of
from pylm.core.working import LeastSquares, WorkingFit
from pylm.printing.numbers import NA
from pylm.rlang.syntax import Argument, Call, Chain, Literal, Parenthesis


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


def _likelihood_ratio(model: Model, fit: WorkingFit, variable: int) -> float:
    """The fall in a glm's scaled deviance, NA if the model holds the square already."""
    data, own = fit.data, deviances_of(model, "residualPlots")
    squared = Chain((Parenthesis(data.terms.variables[variable]), Literal(2.0)), ("^",))
    terms = data.terms.changed([[Call("I", (Argument(squared),))]])
    wider = ModelData.of(data.call.with_terms(terms), data.call.surroundings())
    larger = own.on_data(wider).on_columns(np.ones(wider.n_columns, bool))
    fall = likelihood_of(model, "residualPlots").deviance[0] - larger.deviance
    return max(fall, 0) / fit.dispersion[0] if larger.rank > fit.rank else NA


def curvature_tests(model: Model, fit: WorkingFit, variables: list[int], fitted: bool) -> pd.DataFrame:
    """A row for each variable, and for a linear model one for the `fitted` values."""
    data, space, rows = fit.data, ColumnSpace(fit), dict[str, tuple]()
    for variable in variables:
        label = data.terms.variable_labels[variable]
        if data.factor_at(variable) or (x := data.numbers(variable)).shape[1] > 1:
            rows[label] = NA, NA
        elif isinstance(fit, LeastSquares):
            t = _curvature(fit, space, x[:, 0], (variable,) in data.terms.terms)
            rows[label] = t, t_two_sided(t, fit.df_residual - 1)
        else:
            ratio = _likelihood_ratio(model, fit, variable)
            rows[label] = ratio, chisq_upper(ratio, 1)
    if fitted and isinstance(fit, LeastSquares):
        varies = bool(data.terms.terms) or data.has_offset
        t = _curvature(fit, space, fit.fitted[0], not data.has_offset) if varies else NA
        rows["Tukey test"] = t, t_two_sided(t, np.inf)
    numbers = np.reshape(list(rows.values()), (-1, 2))
    return pd.DataFrame(
        np.where(np.isnan(numbers), NA, numbers), list(rows), ["Test stat", "Pr(>|Test stat|)"]
    )
