"""`glance` at a whole fit."""

import numpy as np
import pandas as pd

from pylm.broom.verbs import glancer
from pylm.core.distributions import f_upper
from pylm.core.model import Model, data_of, estimates_of
from pylm.estimatr import RobustModel
from pylm.lmtest import CoefficientTests
from pylm.methods.likelihood import AIC, BIC, logLik
from pylm.models.aov.model import AnovaModel
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.lm.model import LinearModel
from pylm.models.lm.summary import Summary, summarise


def _likelihoods(fit: Model) -> dict[str, float]:
    likelihood = logLik(fit)
    return {"logLik": float(likelihood), "AIC": AIC(likelihood), "BIC": BIC(likelihood)}


@glancer.register
def _summary(x: Summary, **more: float) -> pd.DataFrame:
    statistic, df = (np.nan, np.nan) if x.fstatistic is None else x.fstatistic.iloc[:2]
    row = {"r.squared": x.r_squared, "adj.r.squared": x.adj_r_squared, "sigma": x.sigma}
    row |= {"statistic": statistic, "p.value": float(f_upper(statistic, df, x.df[1])), "df": df}
    return pd.DataFrame([row | more | {"df.residual": x.df[1], "nobs": x.df[0] + x.df[1]}])


@glancer.register
def _linear(x: LinearModel) -> pd.DataFrame:
    data_of(x, "glance", one_response=True)
    return _summary(summary := summarise(x), **_likelihoods(x), deviance=summary.rss)


@glancer.register
def _aov(x: AnovaModel) -> pd.DataFrame:
    return _linear(x)[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]


@glancer.register
def _coefficient_tests(x: CoefficientTests) -> pd.DataFrame:
    if x.saved or not isinstance(x.object, Model):
        return glancer(x.object)
    return pd.DataFrame([_likelihoods(x.object) | {"nobs": data_of(x.object, "glance").n_counted}])


@glancer.register
def _generalized(x: GeneralizedLinearModel) -> pd.DataFrame:
    row = {"null.deviance": x.null_deviance, "df.null": x.df_null, **_likelihoods(x), "deviance": x.deviance}
    return pd.DataFrame([row | {"df.residual": x.df_residual, "nobs": data_of(x, "glance").n_counted}])


@glancer.register
def _robust(x: RobustModel) -> pd.DataFrame:
    test = [np.nan] * 3 if x.fstatistic is None else x.fstatistic.tolist()
    row = {"r.squared": x.r_squared, "adj.r.squared": x.adj_r_squared, "statistic": test[0]}
    row |= {"p.value": float(f_upper(*test)), "df.residual": estimates_of(x, "glance").df}
    return pd.DataFrame([{**row, "nobs": x.nobs, "se_type": x.se_type}])
