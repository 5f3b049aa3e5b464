"""R's lm() for Python: R's formulas, names, numbers and printouts, with no R installed."""

from importlib import import_module
from typing import Any

from pylm.basics.normality import shapiro_test
from pylm.core.keywords import check_keywords_in
from pylm.core.model import Model
from pylm.errors import FormulaError, PylmError, PylmWarning
from pylm.methods.aliasing import alias
from pylm.methods.dummy_coefficients import dummy_coef
from pylm.methods.extractors import (
    case_names,
    deviance,
    df_residual,
    fitted,
    formula,
    labels,
    na_action,
    nobs,
    sigma,
    variable_names,
    weighted_residuals,
    weights,
)
from pylm.methods.frames import model_frame, model_matrix
from pylm.methods.generics import anova, coef, confint, summary, vcov
from pylm.methods.influence.measures import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    lm_influence,
    rstandard,
    rstudent,
)
from pylm.methods.influence.table import influence_measures
from pylm.methods.likelihood import AIC, BIC, extractAIC, logLik
from pylm.methods.predict.residuals import residuals
from pylm.methods.predict.values import predict
from pylm.methods.selection.single_terms import add1, drop1
from pylm.methods.selection.stepwise import step
from pylm.methods.simulation import simulate
from pylm.methods.statsmodels_export import to_statsmodels
from pylm.methods.updating import update
from pylm.models.aov.effect_tables import model_tables
from pylm.models.aov.model import aov
from pylm.models.aov.tukey import TukeyHSD
from pylm.models.lm.effects import effects, kappa, proj
from pylm.models.lm.model import LinearModel, lm
from pylm.plots import abline, plot, plot_fit, qqline, qqnorm, termplot
from pylm.printing.labelled import RMatrix, RVector
from pylm.r.files import load, readRDS, saveRDS
from pylm.regression_tables import stargazer
from pylm.sources.bundled import data
from pylm.sources.file_partitions import scan
from pylm.sources.files import read

coefficients, fitted_values, influence, resid = coef, fitted, lm_influence, residuals

__all__ = [
    "AIC",
    "BIC",
    "FormulaError",
    "LinearModel",
    "Model",
    "PylmError",
    "PylmWarning",
    "RMatrix",
    "RVector",
    "TukeyHSD",
    "abline",
    "add1",
    "alias",
    "anova",
    "aov",
    "case_names",
    "coef",
    "coefficients",
    "confint",
    "cooks_distance",
    "covratio",
    "data",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "drop1",
    "dummy_coef",
    "effects",
    "extractAIC",
    "fitted",
    "fitted_values",
    "formula",
    "hatvalues",
    "influence",
    "influence_measures",
    "kappa",
    "labels",
    "lm",
    "lm_influence",
    "load",
    "logLik",
    "model_frame",
    "model_matrix",
    "model_tables",
    "na_action",
    "nobs",
    "plot",
    "plot_fit",
    "predict",
    "proj",
    "qqline",
    "qqnorm",
    "read",
    "readRDS",
    "resid",
    "residuals",
    "rstandard",
    "rstudent",
    "saveRDS",
    "scan",
    "shapiro_test",
    "sigma",
    "simulate",
    "stargazer",
    "step",
    "summary",
    "termplot",
    "to_statsmodels",
    "update",
    "variable_names",
    "vcov",
    "weighted_residuals",
    "weights",
]

check_keywords_in(globals())


def __getattr__(name: str) -> Any:
    """Load the module of an R package when it is first named, as in `pylm.car.vif`."""
    if name in ("broom", "car", "emmeans", "learn", "lmtest", "mass", "sandwich"):
        return import_module(f"pylm.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("pylm-stats")
    raise AttributeError(f"module 'pylm' has no attribute '{name}'")
