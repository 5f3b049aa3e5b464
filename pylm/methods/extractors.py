"""The plain parts of a fit, under R's names."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, data_of, estimates_of, likelihood_of, predictor_of, working_fit_of
from pylm.errors import match_arg
from pylm.printing.labelled import RVector


def _by_response(data: ModelData, values: np.ndarray) -> Any:
    return (
        float(values[0]) if data.response_names is None else RVector(values, data.response_names, copy=True)
    )


def fitted(fit: Model) -> RVector:
    """The fitted values, offset included."""
    predictor = predictor_of(fit, "fitted")
    values = working_fit_of(fit, "fitted").fitted if predictor.link else predictor.fitted()
    return predictor.estimates.data.by_response(values)


def weights(fit: Model, type: Literal["prior", "working"] = "prior") -> RVector | None:
    """The weights that were given, or those of the fitter's last step. None if there are none."""
    data = data_of(fit, "weights")
    is_prior = match_arg("type", type, ("prior", "working")) == "prior"
    values = data.weights if is_prior else working_fit_of(fit, "weights").weights
    return None if values is None else data.labelled(values)


def weighted_residuals(fit: Model, drop0: bool = True) -> RVector:
    """The residuals times the roots of the weights, or a glm's deviance residuals.

    `drop0` leaves out rows of zero weight.
    """
    working = working_fit_of(fit, "weighted_residuals")
    return working.data.by_response(working.deviance_residuals, weighted_only=drop0)


def deviance(fit: Model) -> float:
    """The deviance, which for least squares is the weighted residual sum of squares."""
    return _by_response(data_of(fit, "deviance"), likelihood_of(fit, "deviance").deviance)


def sigma(fit: Model) -> float:
    """The residual standard error, which for a glm is the root of the dispersion."""
    predictor = predictor_of(fit, "sigma")
    return _by_response(predictor.estimates.data, np.sqrt(predictor.dispersion))


def nobs(fit: Model) -> int:
    """The number of rows fitted, not counting those of zero weight."""
    return data_of(fit, "nobs").n_counted


def df_residual(fit: Model) -> int:
    """The residual degrees of freedom."""
    return estimates_of(fit, "df_residual").df_residual


def formula(fit: Model) -> str:
    """The model's formula, with `.` written out."""
    return str(data_of(fit, "formula").terms.formula)


def na_action(fit: Model) -> pd.Index | None:
    """The labels of the rows left out for missing values, or None if there are none."""
    return data_of(fit, "na_action").omitted_labels


def case_names(fit: Model, full: bool = False) -> pd.Index:
    """The labels of the rows fitted. `full` includes those of zero weight."""
    data = data_of(fit, "case_names")
    return data.labelled(np.zeros(data.n_rows), weighted_only=not full).index


def variable_names(fit: Model, full: bool = False) -> list[str]:
    """The names of the coefficients. `full` includes the aliased ones."""
    estimates = estimates_of(fit, "variable_names")
    return list(estimates.data.column_names) if full else estimates.kept_names


def labels(fit: Model) -> list[str]:
    """The labels of the terms that have a coefficient."""
    estimates = estimates_of(fit, "labels")
    numbers = np.unique(estimates.data.assign[estimates.kept])
    return [estimates.data.terms.term_labels[number - 1] for number in numbers if number]
