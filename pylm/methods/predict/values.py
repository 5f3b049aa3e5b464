"""Predictions, their standard errors and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call import row_array, row_expression
from pylm.core.distributions import t_quantile
from pylm.core.estimability import Estimability
from pylm.core.fit import Fit
from pylm.core.fit_argument import takes_fit
from pylm.design.frame import evaluate_variable
from pylm.errors import PylmValueError, check_level, listed, match_arg, warn
from pylm.methods.coefficients import chosen_positions
from pylm.methods.predict.rows import FittedRows, NewRows, PredictedRows
from pylm.printing.layout import Part, Printable
from pylm.printing.numbers import NA
from pylm.printing.objects import list_parts
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.values import doubles
from pylm.solver.blocks import Block
from pylm.sources.scope import Captured, Surroundings, Variables

_RANK_DEFICIENT = ("warnif", "simple", "non-estim", "NA", "NAwarn")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Printable):
    """What `predict` gives with `se_fit=True`. `lwr` and `upr` are for `type="terms"` with an interval."""

    fit: Any
    se_fit: Any
    df: float
    residual_scale: float
    lwr: pd.DataFrame | None = None
    upr: pd.DataFrame | None = None

    def printout(self) -> list[Part]:
        names = ("fit", "se_fit", "lwr", "upr", "df", "residual_scale")
        return list_parts({name.replace("_", "."): getattr(self, name) for name in names})


def unscaled_variances(inverse: np.ndarray, block: Block) -> np.ndarray:
    """x'(X'WX)⁻¹x for each row, from the rows of X·S, which keeps the digits that the direct form loses."""
    rotated = block.combine(inverse.T)
    return np.einsum("ij,ij->j", rotated, rotated)


def _estimable(test: Estimability, n_columns: int, block: Block) -> np.ndarray:
    return test(block.columns()[:n_columns].T)


def _term_values(
    columns: list[np.ndarray],
    means: np.ndarray,
    coefficients: np.ndarray,
    inverse: np.ndarray | None,
    block: Block,
) -> np.ndarray:
    """For each term its centred contribution, and below those their unscaled variances."""
    design, result = block.columns(), np.zeros((2, len(columns), block.n_rows))
    for number, own in enumerate(columns):
        centred = design[own] - means[own, None]
        result[0, number] = coefficients[own] @ centred
        if inverse is not None:
            result[1, number] = np.square(inverse[own].T @ centred).sum(axis=0)
    return result


def _terms(
    fit: Fit, rows: PredictedRows, chosen: list[int], with_variances: bool
) -> tuple[np.ndarray, float]:
    solution, n_columns = fit.solution, fit.problem.n_columns
    means = fit.problem.column_means() if fit.terms.intercept else np.zeros(n_columns)
    columns = [np.flatnonzero((fit.design.assign == number + 1) & solution.kept) for number in chosen]
    coefficients = solution.coefficients[:, 0]
    task = partial(_term_values, columns, means, coefficients, solution.inverse if with_variances else None)
    values = rows.per_row(task, n_columns)
    for position, number in enumerate(chosen):
        values[:, position, rows.gaps(fit.terms.terms[number])] = NA
    return values, float(means @ coefficients)


def _per_row_argument(value: Any, name: str, rows: PredictedRows, n_rows: int) -> np.ndarray:
    """One number, an array, or R text that is evaluated in the rows being predicted."""
    scope = rows.scope
    if isinstance(value, str) and scope is not None:
        in_reach = Variables(scope.table, scope.captured, Surroundings.of_caller())
        vector = evaluate_variable(Evaluator(in_reach), row_expression(value))
    else:
        is_fitted_length = isinstance(rows, FittedRows) and np.size(value) == n_rows
        vector = row_array(
            value, name, None if scope is None or is_fitted_length else scope.table, Captured()
        )
    values = doubles(vector).ravel()
    values = values if values.size == 1 else rows.of_all_rows(values)
    if values.size not in (1, n_rows) or (values < 0).any():
        raise PylmValueError(
            f"{name} must be one number or one for each of the {n_rows:,} rows, none negative."
        )
    return values


def _future_variance(
    fit: Fit, rows: PredictedRows, n_rows: int, variance: float, pred_var: Any, weights: Any
) -> Any:
    if isinstance(rows, FittedRows):
        warn("predictions on current data refer to _future_ responses")
    if pred_var is not None:
        return _per_row_argument(pred_var, "pred_var", rows, n_rows)
    if weights is not None:
        return variance / _per_row_argument(weights, "weights", rows, n_rows)
    if fit.is_weighted and isinstance(rows, FittedRows):
        warn("assuming prediction variance inversely proportional to weights used for fitting")
        return variance / np.asarray(fit.row_weights)
    if fit.is_weighted:
        warn("Assuming constant prediction variance even though model fit is weighted")
    return variance


def _doubtful_rows(
    fit: Fit, rows: PredictedRows, values: np.ndarray, policy: str, tol: float
) -> np.ndarray | None:
    """The new rows that the fit cannot estimate, after the warning that the policy asks for."""
    if isinstance(rows, FittedRows) or fit.solution.kept.all():
        return None
    if policy == "simple":
        warn("prediction from a rank-deficient fit may be misleading")
        return None
    n_columns = fit.problem.n_columns
    estimable = rows.per_row(partial(_estimable, Estimability(fit.solution, tol), n_columns), n_columns)
    doubtful = (estimable == 0) & ~np.isnan(values[0])
    if doubtful.any() and policy in ("warnif", "NAwarn"):
        flags = rows.labelled(doubtful)
        outcome = "are doubtful" if policy == "warnif" else "are NaN"
        warn(
            "prediction from rank-deficient fit: "
            f"row(s) {listed(flags.index[flags])} cannot be estimated and {outcome}"
        )
    return doubtful if doubtful.any() else None


@takes_fit
def predict(
    fit: Fit,
    newdata: Any = None,
    se_fit: bool = False,
    scale: float | None = None,
    df: float = np.inf,
    interval: str = "none",
    level: float = 0.95,
    type: str = "response",
    terms: Any = None,
    na_action: str = "na.pass",
    pred_var: Any = None,
    weights: Any = None,
    rankdeficient: str = "warnif",
    tol: float = 1e-6,
) -> Any:
    """Predictions for new rows, or for the fitted ones.

    Parameters
    ----------
    newdata : frame, dict or path
        Rows with a missing value keep their place, unless `na_action` is "na.omit" or "na.fail".
    se_fit : bool
        Return a `Prediction`, with `fit`, `se_fit`, `df` and `residual_scale`.
    scale, df : float
        A residual standard error, and its degrees of freedom, to use in place of the fit's.
    interval : {"none", "confidence", "prediction"}
        An interval at `level` gives the columns `fit`, `lwr` and `upr`.
    type : {"response", "terms"}
        "terms" gives a centred column for each term, or for each of `terms`, and `.attrs["constant"]`.
    pred_var, weights : number, array or R text
        For a prediction interval, the variance of a new response, or else its weight.
    rankdeficient : {"warnif", "simple", "non-estim", "NA", "NAwarn"}
        What to do with rows that an aliased model cannot estimate, as judged with `tol`. Their
        labels are in `.attrs["non-estim"]`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> predict(lm("Y ~ X", data("heights")), {"X": [170, 180]}).round(2).tolist()
    [64.41, 75.38]
    """
    interval = match_arg("interval", interval, ("none", "confidence", "prediction"))
    by_term = match_arg("type", type, ("response", "terms")) == "terms"
    na_action = match_arg("na_action", na_action, ("na.pass", "na.omit", "na.exclude", "na.fail"))
    policy = match_arg("rankdeficient", rankdeficient, _RANK_DEFICIENT)
    check_level(level)
    with_errors = se_fit or interval != "none"
    if with_errors or by_term:
        fit.require_one_response("predict() with standard errors, intervals or terms")
    rows = FittedRows(fit) if newdata is None else NewRows(fit, newdata, na_action)
    variance, df = (fit.residual_variance[0], fit.df_residual) if scale is None else (scale**2, df)

    with np.errstate(all="ignore"):
        values, columns, attrs = rows.values(), fit.response_names, dict[str, Any]()
        doubtful = _doubtful_rows(fit, rows, values, policy, tol)
        if by_term:
            chosen = chosen_positions(terms, fit.terms.term_labels, "terms")
            (values, unscaled), attrs["constant"] = _terms(fit, rows, chosen, with_errors)
            columns = tuple(fit.terms.term_labels[number] for number in chosen)
        elif with_errors:
            unscaled = rows.per_row(partial(unscaled_variances, fit.solution.inverse), fit.rank)
        if doubtful is not None and policy.startswith("NA"):
            values = np.where(doubtful, NA, values)
        elif doubtful is not None:
            flags = rows.labelled(doubtful)
            attrs["non-estim"] = flags.index[flags].tolist()

        def labelled(array: np.ndarray, names: Sequence[str] | None = columns) -> Any:
            result = rows.labelled(array, names)
            result.attrs = attrs
            return result

        if not with_errors:
            return labelled(values)
        variances = np.where(np.isnan(values), NA, unscaled * variance)
        prediction = Prediction(
            labelled(values), rows.labelled(np.sqrt(variances), columns), df, variance**0.5
        )
        if interval == "none":
            return prediction
        if interval == "prediction":
            variances = variances + _future_variance(fit, rows, values.shape[1], variance, pred_var, weights)
        reach = -t_quantile((1 - level) / 2, df) * np.sqrt(variances)
    if by_term:
        return replace(prediction, lwr=labelled(values - reach), upr=labelled(values + reach))
    band = labelled(np.concatenate([values, values - reach, values + reach]), ("fit", "lwr", "upr"))
    return replace(prediction, fit=band) if se_fit else band


@takes_fit
def residuals(fit: Fit, type: str = "working") -> Any:
    """The residuals.

    "working" and "response" are the response less the fitted values. "pearson" and "deviance" are
    those times the roots of the weights. "partial" adds each term to them, in a column of its own.
    """
    type = match_arg("type", type, ("working", "response", "deviance", "pearson", "partial"))
    if type != "partial":
        values = fit.row_residuals if type in ("working", "response") else fit.row_weighted_residuals
        return fit.labelled(values, fit.response_names)
    fit.require_one_response('residuals(type="partial")')
    by_term = predict(fit, type="terms")
    partial_residuals = by_term + fit.labelled(fit.row_residuals).to_numpy()[:, None]
    partial_residuals.attrs = by_term.attrs
    return partial_residuals
