"""A fit as a statsmodels result."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.core.model import LinearPredictor, Model, least_squares_of, predictor_of
from pylm.errors import PylmValueError
from pylm.methods.predict.rows import NewRows

if TYPE_CHECKING:
    from statsmodels.regression.linear_model import RegressionResultsWrapper


def _rows_of_x(predictor: LinearPredictor, exog: Any) -> Any:
    """Rows of the model matrix: an array as it is, named columns by name, or else made from new data."""
    estimates = predictor.estimates
    names = estimates.kept_names
    if isinstance(exog, pd.Series):
        exog = exog.to_frame().T if exog.index.inferred_type == "string" else exog.to_frame()
    if not isinstance(exog, pd.DataFrame | dict):
        return exog
    if isinstance(exog, pd.DataFrame) and list(exog.columns) == names:
        return exog
    if len(set(names)) == len(names) and set(names) <= set(exog):
        return pd.DataFrame(exog)[names]
    rows = NewRows(predictor, exog, "na.pass")
    columns = rows.per_row(lambda block: block.columns(), len(estimates.kept))
    known = ~np.isnan(rows.values()[0]) & estimates.estimability()(columns.T)
    return pd.DataFrame(rows.labelled(np.where(known, columns[estimates.kept], np.nan), names))


def _by_name(
    method: Any, predictor: LinearPredictor, exog: Any = None, *arguments: Any, **options: Any
) -> Any:
    return method(exog if exog is None else _rows_of_x(predictor, exog), *arguments, **options)


def to_statsmodels(fit: Model) -> "RegressionResultsWrapper":
    """The same regression as a statsmodels OLS or WLS result, with R's column names and the row labels.

    Aliased columns and rows of zero weight are left out. Any offset is subtracted from the response,
    so `fittedvalues` and predictions lack it. statsmodels does not count the error variance in `aic`
    and `bic`. `predict` and `get_prediction` take new data as pylm's `predict` does, or rows of the
    model matrix.

    Examples
    --------
    >>> from pylm import data, lm
    >>> to_statsmodels(lm("dist ~ speed", data("cars"))).params.round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    from statsmodels.regression import linear_model

    solved = least_squares_of(fit, "to_statsmodels", one_response=True)
    data, kept = solved.data, solved.kept
    if not solved.rank:
        raise PylmValueError("statsmodels needs a model with at least one coefficient.")
    labelled = partial(data.labelled, weighted_only=True, padded=False)
    columns = pd.DataFrame(labelled(data.matrix().T[kept], solved.kept_names))
    offset, name = (0, "") if data.offset is None else (data.offset, " - offset")
    response = pd.Series(labelled(data.response - offset), name=data.terms.frame_labels[0] + name)
    # As in R, only an intercept centres R², not a factor that stands in for one.
    options = {"hasconst": data.terms.intercept}
    if data.weights is None:
        model = linear_model.OLS(response, columns, **options)
    else:
        model = linear_model.WLS(response, columns, data.weights[data.is_counted], **options)
    # The fit's own solution stands in for `model.fit()`, which loses digits and rank on ill-scaled columns.
    inverse = solved.root.matrix[kept]
    model.df_model, model.df_resid = float(solved.rank - data.terms.intercept), float(solved.df_residual)
    model.rank, model.normalized_cov_params = solved.rank, inverse @ inverse.T
    model.pinv_wexog = inverse @ (model.wexog @ inverse).T
    model.wexog_singular_values = np.linalg.svd(solved.factor[:, kept], compute_uv=False)
    kind = linear_model.RegressionResults if data.is_weighted else linear_model.OLSResults
    results = kind(model, solved.coefficients[kept, 0], model.normalized_cov_params)
    # statsmodels would take any frame of the right width for the model matrix.
    for method in ("predict", "get_prediction"):
        own = partial(getattr(kind, method), results)
        setattr(results, method, partial(_by_name, own, predictor_of(fit, "to_statsmodels")))
    return linear_model.RegressionResultsWrapper(results)
