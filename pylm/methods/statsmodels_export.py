"""A fit as a statsmodels result."""

from functools import partial
from typing import Any

import numpy as np

from pylm.core.fit import Fit
from pylm.core.fit_argument import require_fit
from pylm.errors import PylmValueError
from pylm.methods.extractors import design_matrix, variable_names


def to_statsmodels(fit: Fit) -> Any:
    """The same regression as a statsmodels OLS or WLS result, with R's column names and the row labels.

    Aliased columns and rows of zero weight are left out. Any offset is subtracted from the response,
    so `fittedvalues` lacks it. statsmodels does not count the error variance in `aic` and `bic`, and
    its `predict` takes rows of the model matrix.

    Examples
    --------
    >>> from pylm import data, lm
    >>> to_statsmodels(lm("dist ~ speed", data("cars"))).params.round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    from statsmodels.regression import linear_model

    require_fit(fit, "to_statsmodels", one_response=True)
    if not fit.rank:
        raise PylmValueError("statsmodels needs a model with at least one coefficient.")
    labelled = partial(fit.labelled, weighted_only=True, padded=False)
    columns = labelled(design_matrix(fit).T[fit.solution.kept], variable_names(fit))
    offset, name = (0, "") if fit.row_offset is None else (fit.row_offset, " - offset")
    response = labelled(fit.row_response - offset).rename(fit.terms.frame_labels[0] + name)
    # As in R, only an intercept centres R², not a factor that stands in for one.
    options = {"hasconst": fit.terms.intercept}
    if fit.row_weights is None:
        model = linear_model.OLS(response, columns, **options)
    else:
        model = linear_model.WLS(response, columns, fit.row_weights[fit.row_is_counted], **options)
    # The fit's own solution stands in for `model.fit()`, which loses digits and rank on ill-scaled columns.
    kept = fit.solution.kept
    inverse = fit.solution.inverse[kept]
    model.df_model, model.df_resid = float(fit.rank - fit.terms.intercept), float(fit.df_residual)
    model.rank, model.normalized_cov_params = fit.rank, inverse @ inverse.T
    model.pinv_wexog = inverse @ (model.wexog @ inverse).T
    model.wexog_singular_values = np.linalg.svd(fit.solution.factor[:, kept], compute_uv=False)
    results = linear_model.RegressionResults if fit.is_weighted else linear_model.OLSResults
    return linear_model.RegressionResultsWrapper(
        results(model, fit.solution.coefficients[kept, 0], model.normalized_cov_params)
    )
