"""`augment`: a row for each observation."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from pylm.core.alignment import Alignment
from pylm.core.model import Model, data_of, working_fit_of
from pylm.core.newdata import new_response
from pylm.methods.frames import model_frame
from pylm.methods.influence.measures import Diagnostics
from pylm.methods.predict.values import predict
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


def _with_fitted_rows(fit: Model, given: Any, options: dict[str, Any]) -> pd.DataFrame:
    working, data = working_fit_of(fit, "augment"), data_of(fit, "augment")
    in_use, is_padded = data.selection[1], data.call.na_action == "na.exclude"
    predicted = _predictions(fit, None, options)
    columns = {name: values[in_use] if is_padded else values for name, values in predicted.items()}
    found, counted, sigma = Diagnostics(working), data.is_counted, working.dispersion[0] ** 0.5
    with np.errstate(all="ignore"):  # a row that does not count changes nothing by its absence
        columns |= {".resid": working.residuals[0], ".hat": found.hat}
        columns[".sigma"] = np.where(counted, found.sigma[0], sigma)
        columns[".cooksd"] = np.where(counted, found.cooks_distance[0], 0)
        columns[".std.resid"] = np.where(counted, found.standardised[0], np.nan)
    if given is None:
        return model_frame(fit).assign(**columns)
    table, frame = _opened(given)
    rows = Alignment(data, "data").positions(len(frame), table.labels if table.has_labels else None)
    if not (is_padded and len(frame) == len(in_use) and np.array_equal(rows, np.flatnonzero(in_use))):
        return frame.iloc[rows].assign(**columns)
    fills = {".hat": 0.0, ".sigma": sigma}
    padded = {name: data.labelled(own, fill=fills.get(name, np.nan)) for name, own in columns.items()}
    return frame.assign(**{name: own.to_numpy() for name, own in padded.items()})


def augment(
    x: Model,
    data: Any = None,
    newdata: Any = None,
    se_fit: bool = False,
    interval: Literal["none", "confidence", "prediction"] = "none",
    conf_level: float = 0.95,
) -> pd.DataFrame:
    """The rows of a fit with their fitted values and diagnostics, or new rows with their predictions.

    Parameters
    ----------
    data : frame
        The fitted data, to show its columns in place of the model's variables.
    newdata : frame, dict or path
        These rows get .fitted, and .resid if they hold the response.
    se_fit : bool
        Add .se.fit.
    interval : {"none", "confidence", "prediction"}
        Add .lower and .upper, at `conf_level`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> augment(lm("dist ~ speed", data("cars")), newdata={"speed": [21]}).round(2)
       speed  .fitted
    0     21     65.0
    """
    fitted = data_of(x, "augment", one_response=True)
    options = {"se_fit": bool(se_fit), "interval": interval, "level": conf_level}
    if newdata is None:
        return _with_fitted_rows(x, data, options)
    table, frame = _opened(newdata)
    columns = _predictions(x, table, options)
    if (observed := new_response(fitted, table)) is not None:
        columns[".resid"] = observed - columns[".fitted"]
    return frame.assign(**columns)
