"""What the tests take: a fit or a formula, and a covariance as a matrix or a function."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pylm.core.call_line import shown_as
from pylm.core.fit import Fit
from pylm.errors import PylmTypeError, PylmValueError, listed, warn
from pylm.methods.coefficients import numbered
from pylm.models.lm.model import lm
from pylm.rlang.deparse import deparse, deparse_lines


def as_fit(given: Any, data: Any, function: str, weights: Any = None) -> Fit:
    """A fit with one response, from a fit or from a formula and its data."""
    if not isinstance(given, Fit | str):
        raise PylmTypeError(f"{function}() takes a fit from lm() or a formula, not {type(given).__name__}.")
    if isinstance(given, Fit) and weights is not None:
        raise PylmValueError("weights go with a formula. A fit has its own: pass them to lm().")
    fit = given if isinstance(given, Fit) else lm(given, data, weights=weights)
    fit.require_one_response(f"{function}()")
    return fit


def refuse_unused_data(given: Any, data: Any, reader: Any = None) -> None:
    """R code often repeats a fit's own data, which is harmless. Other data would not be used."""
    if data is None or not isinstance(given, Fit) or isinstance(reader, str):
        return
    if not (isinstance(data, pd.DataFrame) and given.table and data.index.equals(given.table.labels)):
        raise PylmValueError("data goes with a formula, and a fit keeps its own. To change it, use update().")


def data_name(given: Any, fit: Fit, function: str) -> str:
    """What follows "data:" in a printout: the caller's name for the fit, or the formula."""
    if isinstance(given, str):
        return "".join(deparse_lines(fit.specification.formula.expr))
    return deparse(shown_as(given, "formula", function, 0))


def regression(response: np.ndarray, *matrices: np.ndarray, weights: np.ndarray | None = None) -> Fit:
    """The fit on the columns of some matrices, with no intercept of its own."""
    columns = {name: matrix for name, matrix in zip("XZ", matrices, strict=False) if matrix.shape[1]}
    return lm(" + ".join(["y ~ 0", *columns]), {"y": response, **columns}, weights=weights, env={})


def as_tested(fit: Fit, function: str, weighted: bool = False) -> Fit:
    """The model that lmtest tests, which has no offset and, for most tests, no weights."""
    dropped = ["weights"] * (not weighted and has_weights(fit)) + ["offset"] * fit.has_offset
    if not dropped:
        return fit
    warn(f"{function}() tests the model without its {' and '.join(dropped)}, as R does")
    return regression(fit.row_response[0], fit._data.matrix(), weights=fit.row_weights if weighted else None)


def has_weights(fit: Fit) -> bool:
    return fit.row_weights is not None and bool((fit.row_weights != 1).any())


def given_covariance(model: Any, vcov: Any, estimates: pd.Series, options: Mapping[str, Any]) -> pd.DataFrame:
    """A covariance with names. One that has none covers all the estimates, or all that are not aliased."""
    if options and not callable(vcov):
        raise PylmTypeError(f"{listed(list(options))} can only be passed on to a covariance function.")
    matrix = vcov(model, **options) if callable(vcov) else vcov
    values = np.asarray(matrix)
    if values.dtype.kind not in "fiu" or values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise PylmTypeError(
            "vcov must be a square matrix, or a function such as sandwich.vcovHC that gives one."
        )
    if isinstance(matrix, pd.DataFrame) and not isinstance(matrix.columns, pd.RangeIndex):
        if unknown := [name for name in matrix.columns if name not in estimates.index]:
            raise PylmValueError(f"vcov has {listed(unknown)}, which the model lacks. Is it another model's?")
        return pd.DataFrame(values, matrix.columns, matrix.columns)
    names = estimates.index if len(values) == len(estimates) else estimates.dropna().index
    if len(values) != len(names):
        raise PylmValueError(f"vcov has {len(values)} rows, and the model has {len(names)} coefficients.")
    return pd.DataFrame(values, names, names)


def positions_in(covariance: pd.DataFrame, estimates: pd.Series) -> np.ndarray:
    """Each estimate's row in a covariance, or -1. Names that are used twice are paired in order."""
    return numbered(covariance.index).get_indexer(numbered(estimates.index))
