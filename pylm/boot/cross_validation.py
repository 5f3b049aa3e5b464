"""boot's `cv.glm`: the error of prediction, estimated on rows that were left out of the fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pylm.basics.inputs import one_number
from pylm.boot.leaving_one_out import Deletions
from pylm.core.model import Model, data_of, working_fit_of
from pylm.errors import PylmError, PylmTypeError, PylmValueError, listed, warn, without_warnings
from pylm.methods.predict.values import predict
from pylm.printing.labelled import RVector, r_vector
from pylm.printing.layout import Part, Printable
from pylm.printing.objects import list_parts
from pylm.rlang.random import shared_stream
from pylm.rlang.values import as_vector, take
from pylm.sources.scope import n_rows_of

Cost = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Printable):
    """`delta` holds the estimate from `K` folds, and then the same adjusted for fitting to fewer rows."""

    K: int
    delta: RVector

    def printout(self) -> list[Part]:
        return list_parts(vars(self))


def _fitted_to(model: Model, frame: pd.DataFrame, rows: np.ndarray | None = None) -> Model:
    """The model on these rows alone, from which its terms are learned again. None keeps its `subset`."""
    arguments = {"data": frame} if rows is None else {"data": frame.iloc[rows], "subset": None}
    call = data_of(model, "cv_glm").call.with_arguments(arguments, "cv_glm")
    values = call.captured.values
    if rows is not None and "(weights)" in values:
        values["(weights)"] = take(as_vector(values["(weights)"]), rows)
    return type(model).of(call)


def _rows_in_use(model: Model, frame: pd.DataFrame) -> np.ndarray:
    """Their positions in the frame, which must give the same fit again."""
    data = data_of(model, "cv_glm", one_response=True)
    captured = data.call.captured.values.items()
    outside = [name for name, value in captured if n_rows_of(value) == len(frame)]
    if outside := [name.strip("()") for name in outside if name not in ("(weights)", "(subset)")]:
        raise PylmValueError(
            f"cv_glm() splits the data's rows, so {listed(outside)} must be among its columns."
        )
    with without_warnings():
        again = working_fit_of(_fitted_to(model, frame), "cv_glm")
    given = working_fit_of(model, "cv_glm")
    size = np.abs(given.fitted).max()
    if again.data.n_rows != data.n_rows or not np.allclose(
        again.coefficients, given.coefficients, 1e-6, 1e-9 * size
    ):
        raise PylmValueError("data is not what glmfit was fitted to. Fit the model to it first.")
    return again.data.labels.to_numpy()[again.data.is_counted]


def _folds(n: int, K: float) -> tuple[int, np.ndarray]:
    """The nearest number of folds that have about equal sizes, and each row's fold, drawn as R draws it."""
    if not 1 < one_number(K, "K") <= n:
        raise PylmValueError(f"K must be from 2 to the number of rows in use, {n:,}, not {K}.")
    even = np.rint(n / np.arange(1, n // 2 + 1))
    count = int(even[np.abs(even - round(K)).argmin()])
    if count != K:
        warn(f"'K' has been set to {count}")
    return count, shared_stream().positions(count * -(-n // count), n) % count


def _refitted(model: Model, frame: pd.DataFrame, rows: np.ndarray, folds: np.ndarray) -> Iterator[np.ndarray]:
    """The predictions for all rows, from the fit without each fold."""
    in_use = frame.iloc[rows]
    for fold in np.unique(folds):
        try:
            yield np.asarray(predict(_fitted_to(model, frame, rows[folds != fold]), in_use, type="response"))
        except PylmError as error:
            positions = listed(rows[folds == fold].tolist())
            raise PylmValueError(
                f"Without the rows at positions {positions}, the model fails. {error}"
            ) from error


def _mean_square(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean((y - predicted) ** 2))


def cv_glm(data: Any, glmfit: Model, cost: Cost | None = None, K: int | None = None) -> CrossValidation:
    """Estimate the error of prediction by cross-validation, on the rows that the model uses.

    Parameters
    ----------
    data : frame
        The data that the model was fitted to.
    glmfit : fit
        From `glm`, `lm` or the like.
    cost : function
        It takes arrays of responses and of predicted means, and returns their mean loss. By default,
        the mean squared error.
    K : int
        The number of folds, which after `set_seed` are R's. By default, each row is left out in turn.

    Examples
    --------
    >>> from pylm import data, glm
    >>> cars = data("cars")
    >>> cv_glm(cars, glm("dist ~ speed", data=cars)).delta.round(1).tolist()
    [246.4, 246.2]
    """
    if isinstance(data, dict) or (hasattr(data, "to_pandas") and not isinstance(data, pd.DataFrame)):
        data = pd.DataFrame(data) if isinstance(data, dict) else data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise PylmTypeError(
            f"cv_glm() takes a frame in memory and then a fit, not {type(data).__name__} first."
        )
    if not (cost is None or callable(cost)):
        raise PylmTypeError("cost must be a function of the responses and the predictions. Pass K by name.")
    frame = data.reset_index(drop=True)
    rows = _rows_in_use(glmfit, frame)
    count, folds = _folds(len(rows), len(rows) if K is None else K)
    with without_warnings():
        whole = _fitted_to(glmfit, frame, rows)
    fit, loss = working_fit_of(whole, "cv_glm"), cost or _mean_square
    y = fit.data.response[0]
    deletions = Deletions.of(whole) if count == len(rows) else None
    if deletions and cost is None:
        left_out, overall = deletions.mean_squares()
    else:
        folds = np.arange(count) if deletions else folds
        each = (y - own for own in deletions.each()) if deletions else _refitted(glmfit, frame, rows, folds)
        left_out = overall = 0.0
        for fold, predicted in zip(np.unique(folds), each, strict=True):
            out = folds == fold
            if np.isnan(predicted).any():  # a cost that compares would count it as right or wrong
                return CrossValidation(count, r_vector([np.nan, np.nan]))
            left_out += out.mean() * _checked(loss(y[out], predicted[out]))
            overall += out.mean() * _checked(loss(y.copy(), predicted))
    # Davison and Hinkley (1997), equation 6.48
    adjusted = left_out + _checked(loss(y.copy(), fit.fitted[0].copy())) - overall
    return CrossValidation(count, r_vector([left_out, adjusted]))


def _checked(loss: Any) -> float:
    if np.size(loss) != 1:
        raise PylmValueError("cost must return one number, such as the mean of the rows' losses.")
    return float(np.ravel(loss)[0])
