"""`augment`: a row for each observation."""

from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from pylm.broom.verbs import called
from pylm.core.alignment import Alignment
from pylm.core.model import Model, data_of, predictor_of, working_fit_of
from pylm.core.newdata import new_response
from pylm.core.working import WorkingFit
from pylm.errors import match_arg
from pylm.estimatr import RobustModel
from pylm.methods.frames import model_frame
from pylm.methods.influence.measures import Diagnostics
from pylm.methods.predict.values import predict
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.sources.columns import to_column
from pylm.sources.frames import Table
from pylm.sources.opening import open_data
from pylm.sources.partitions import Partitions

Columns = dict[str, np.ndarray]


def _opened(data: Any) -> tuple[Table, pd.DataFrame]:
    """Any kind of data, as a table for formulas and as a pandas frame."""
    opened = open_data(data)
    table = opened.whole(opened.names) if isinstance(opened, Partitions) else opened
    if isinstance(data, pd.DataFrame):
        return table, data
    columns = {name: to_column(own) for name in table.names if (own := table.column(name)) is not None}
    return table, pd.DataFrame(columns, table.labels)


def _predictions(fit: Model, newdata: Table | None, options: dict[str, Any]) -> Columns:
    found: Any = predict(fit, newdata, **options)
    values = np.atleast_2d((found.fit if options["se_fit"] else found).to_numpy().T)
    columns = dict(zip((".fitted", ".lower", ".upper"), values, strict=False))
    return columns | {".se.fit": found.se_fit.to_numpy()} if options["se_fit"] else columns


def _diagnostics(working: WorkingFit, residual_type: str | None) -> tuple[Columns, float]:
    """The columns, and the residual standard error of the whole fit."""
    found, counted, is_pearson = Diagnostics(working), working.data.is_counted, residual_type == "pearson"
    with np.errstate(all="ignore"):  # a row that does not count changes nothing by its absence
        sigma = np.sqrt(np.square(found.residuals).sum() / (working.df_residual or np.nan))
        return {
            ".resid": getattr(working, f"{residual_type or 'response'}_residuals")[0],
            ".hat": found.hat,
            ".sigma": np.where(counted, found.sigma[0], sigma),
            ".cooksd": np.where(counted, found.cooks_distance[0], 0),
            ".std.resid": np.where(
                counted, (found.standardised_pearson if is_pearson else found.standardised)[0], np.nan
            ),
        }, sigma


def _with_fitted_rows(
    fit: Model, given: Any, options: dict[str, Any], residual_type: str | None = None
) -> pd.DataFrame:
    data = data_of(fit, "augment")
    in_use, is_padded = data.selection[1], data.call.na_action == "na.exclude"
    predicted = _predictions(fit, None, options)
    columns = {name: values[in_use] if is_padded else values for name, values in predicted.items()}
    if isinstance(fit, RobustModel):  # the diagnostics rest on equal variances
        diagnostics, sigma = {".resid": fit.residuals.to_numpy()}, np.nan
    else:
        diagnostics, sigma = _diagnostics(working_fit_of(fit, "augment"), residual_type)
    columns |= diagnostics
    if given is None:
        return model_frame(fit).assign(**columns)
    table, frame = _opened(given)
    rows = Alignment(data, "data").positions(len(frame), table.labels if table.has_labels else None)
    if not (is_padded and len(frame) == len(in_use) and np.array_equal(rows, np.flatnonzero(in_use))):
        return frame.iloc[rows].assign(**columns)
    fills = {".hat": 0.0, ".sigma": sigma}
    padded = {name: data.labelled(own, fill=fills.get(name, np.nan)) for name, own in columns.items()}
    return frame.assign(**{name: own.to_numpy() for name, own in padded.items()})


@singledispatch
def _augmenter(
    x: Model, data: Any, newdata: Any, se_fit: bool = False, interval: str = "none", conf_level: float = 0.95
) -> pd.DataFrame:
    options = {"se_fit": bool(se_fit), "interval": interval, "level": conf_level}
    if newdata is None:
        return _with_fitted_rows(x, data, options)
    table, frame = _opened(newdata)
    columns = _predictions(x, table, options)
    if (observed := new_response(data_of(x, "augment"), table)) is not None:
        columns[".resid"] = observed - columns[".fitted"]
    return frame.assign(**columns)


@_augmenter.register
def _generalized(
    x: GeneralizedLinearModel,
    data: Any,
    newdata: Any,
    type_predict: str = "link",
    type_residuals: str = "deviance",
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
) -> pd.DataFrame:
    scale = match_arg("type_predict", type_predict, ("link", "response"))
    residual_type = match_arg("type_residuals", type_residuals, ("deviance", "pearson"))
    options = {"type": scale, "se_fit": bool(se_fit), "interval": interval, "level": conf_level}
    if newdata is None:
        return _with_fitted_rows(x, data, options, residual_type)
    table, frame = _opened(newdata)
    return frame.assign(**_predictions(x, table, options))


def augment(x: Model, data: Any = None, newdata: Any = None, *arguments: Any, **options: Any) -> pd.DataFrame:
    """The rows of a fit with their fitted values and diagnostics, or new rows with their predictions.

    Parameters
    ----------
    data : frame
        The fitted data, to show its columns in place of the model's variables.
    newdata : frame, dict or path
        These rows get .fitted, and but for a glm .resid if they hold the response.
    se_fit : bool
        Add .se.fit.
    interval : {"none", "confidence", "prediction"}
        Add .lower and .upper, at `conf_level`.
    type_predict : {"link", "response"}
        For a glm, the scale of .fitted.
    type_residuals : {"deviance", "pearson"}
        For a glm, the kind of .resid and .std.resid.

    Examples
    --------
    >>> from pylm import data, lm
    >>> augment(lm("dist ~ speed", data("cars")), newdata={"speed": [21]}).round(2)
       speed  .fitted
    0     21     65.0
    """
    predictor_of(x, "augment", one_response=True)
    return called("augment", _augmenter.dispatch(type(x)), x, data, newdata, *arguments, **options)
