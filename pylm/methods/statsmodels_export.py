"""A fit as a statsmodels result."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pylm.core.deviance import FamilyFit
from pylm.core.model import (
    LinearPredictor,
    Model,
    estimates_of,
    least_squares_of,
    predictor_of,
    working_fit_of,
)
from pylm.core.working import LeastSquares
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
    """The same regression as a statsmodels OLS, WLS or GLM result, with R's names and the row labels.

    Aliased columns and rows of zero weight are left out. For `lm`, any offset is subtracted from the
    response, so `fittedvalues` and predictions lack it. For `glm`, predictions need its new values as
    `offset=`. statsmodels does not count a dispersion in `aic` and `bic`. `predict` and
    `get_prediction` take new data as pylm's `predict` does, or rows of the model matrix.

    Examples
    --------
    >>> from pylm import data, lm
    >>> to_statsmodels(lm("dist ~ speed", data("cars"))).params.round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    solved = working_fit_of(fit, "to_statsmodels", one_response=True)
    if not solved.rank:
        raise PylmValueError("statsmodels needs a model with at least one coefficient.")
    labelled = partial(solved.data.labelled, weighted_only=True, padded=False)
    columns = pd.DataFrame(labelled(solved.data.matrix().T[solved.kept], solved.kept_names))
    if isinstance(solved, FamilyFit):
        results, wrapper = _generalised(solved, columns, labelled, estimates_of(fit, "to_statsmodels").df)
    else:
        results, wrapper = _linear(least_squares_of(fit, "to_statsmodels"), columns, labelled)
    # statsmodels would take any frame of the right width for the model matrix.
    for method in ("predict", "get_prediction"):
        own = partial(getattr(type(results), method), results)
        setattr(results, method, partial(_by_name, own, predictor_of(fit, "to_statsmodels")))
    return wrapper(results)


def _linear(solved: LeastSquares, columns: pd.DataFrame, labelled: Any) -> tuple[Any, Any]:
    from statsmodels.regression import linear_model

    data, kept = solved.data, solved.kept
    name = data.terms.frame_labels[0] + " - offset" * data.has_offset
    response = pd.Series(labelled(data.response_less_offset), name=name)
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
    return results, linear_model.RegressionResultsWrapper


def _family(family: Any) -> Any:
    from statsmodels.genmod import families

    links = families.links
    named = {"logit": links.Logit, "probit": links.Probit, "cauchit": links.Cauchy, "cloglog": links.CLogLog}
    named |= {"identity": links.Identity, "log": links.Log, "sqrt": links.Sqrt}
    named |= {"inverse": links.InversePower, "1/mu^2": links.InverseSquared}
    link = named[family.link]() if family.link in named else links.Power(family.link_function.exponent)
    kinds = {"constant": families.Gaussian, "mu(1-mu)": families.Binomial, "mu": families.Poisson}
    kinds |= {"mu^2": families.Gamma, "mu^3": families.InverseGaussian}
    if family.variance.name in kinds:
        return kinds[family.variance.name](link, check_link=False)
    return families.NegativeBinomial(link, 1 / family.theta, check_link=False)


def _generalised(solved: FamilyFit, columns: pd.DataFrame, labelled: Any, df: float) -> tuple[Any, Any]:
    from statsmodels.genmod import generalized_linear_model as module

    data, counted, scale = solved.data, solved.data.is_counted, float(solved.dispersion[0])
    response = pd.Series(labelled(data.response), name=data.terms.frame_labels[0])
    options = {"var_weights": data.weights_or_ones[counted], "hasconst": data.terms.intercept}
    options["offset"] = None if data.offset is None else data.offset[counted]
    family = _family(solved.family)
    family.safe_links = [type(family.link)]  # the fit is already made, so there is nothing to warn of
    model = module.GLM(response, columns, family, **options)
    model.df_model, model.df_resid = solved.rank - data.terms.intercept, solved.df_residual
    model.mu, model.scale, model.scaletype = solved.fitted[0, counted], scale, scale
    covariance = solved.root.squared()[np.ix_(solved.kept, solved.kept)]
    results = module.GLMResults(
        model, solved.coefficients[solved.kept, 0], covariance, scale, use_t=df < np.inf
    )
    results.method, results.fit_history = "IRLS", {"iteration": 0}
    results.mle_settings = {"optimizer": "IRLS"}
    return results, module.GLMResultsWrapper
