"""R's lm() for Python: R's formulas, names, numbers and printouts, with no R installed."""

from pylm.errors import FormulaError, PylmError, PylmWarning
from pylm.generics import coef, confint, summary, vcov
from pylm.inference.anova import anova
from pylm.inference.extractors import (
    case_names,
    deviance,
    df_residual,
    fitted,
    formula,
    labels,
    model_frame,
    model_matrix,
    na_action,
    nobs,
    sigma,
    variable_names,
    weighted_residuals,
    weights,
)
from pylm.inference.influence import (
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
from pylm.inference.influence_table import influence_measures
from pylm.inference.likelihood import AIC, BIC, extractAIC, logLik
from pylm.inference.predict import predict, residuals
from pylm.model import LinearModel, lm
from pylm.selection import add1, drop1, step
from pylm.sources.bundled import data
from pylm.sources.file_partitions import scan
from pylm.sources.files import read
from pylm.updating import update

coefficients, fitted_values, influence, resid = coef, fitted, lm_influence, residuals
