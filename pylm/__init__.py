"""R's lm() for Python: R's formulas, names, numbers and printouts, with no R installed."""

from importlib import import_module
from typing import TYPE_CHECKING

from pylm.basics.association import cor_test
from pylm.basics.codings import contr_helmert, contr_poly, contr_SAS, contr_sum, contr_treatment, contrasts
from pylm.basics.correlation import cor, cov
from pylm.basics.counts import chisq_test, mcnemar_test
from pylm.basics.distributions import (
    dbinom,
    dchisq,
    df,
    dlogis,
    dnorm,
    dpois,
    dt,
    pbinom,
    pchisq,
    pf,
    plogis,
    pnorm,
    ppois,
    pt,
    ptukey,
    qbinom,
    qchisq,
    qf,
    qlogis,
    qnorm,
    qpois,
    qt,
    qtukey,
)
from pylm.basics.fisher import fisher_test
from pylm.basics.kolmogorov import ks_test
from pylm.basics.means import oneway_test, t_test
from pylm.basics.normality import shapiro_test
from pylm.basics.pairwise import p_adjust, pairwise_t_test, pairwise_wilcox_test
from pylm.basics.proportions import binom_test, prop_test
from pylm.basics.randomness import rnorm, runif, sample, set_seed
from pylm.basics.ranks import kruskal_test, wilcox_test
from pylm.basics.tables import table
from pylm.basics.variances import bartlett_test, fligner_test, var_test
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
    influence,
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
from pylm.models.aov.summary import summarise_anova as summary_aov
from pylm.models.aov.tukey import TukeyHSD
from pylm.models.glm.call import glm_control
from pylm.models.glm.families import (
    Family,
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from pylm.models.glm.links import make_link, power
from pylm.models.glm.model import GeneralizedLinearModel, confint_default, family, glm
from pylm.models.lm.effects import effects, kappa, proj
from pylm.models.lm.model import LinearModel, lm
from pylm.models.lm.summary import summarise as summary_lm
from pylm.plots import abline, interaction_plot, plot, plot_fit, qqline, qqnorm, termplot
from pylm.printing.labelled import RMatrix, RVector
from pylm.r.files import load, readRDS, saveRDS
from pylm.regression_tables import Latex, stargazer
from pylm.sources.bundled import data
from pylm.sources.file_partitions import scan
from pylm.sources.files import read

coefficients, fitted_values, resid = coef, fitted, residuals

__all__ = [
    "AIC",
    "BIC",
    "Family",
    "FormulaError",
    "Gamma",
    "GeneralizedLinearModel",
    "Latex",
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
    "bartlett_test",
    "binom_test",
    "binomial",
    "case_names",
    "chisq_test",
    "coef",
    "coefficients",
    "confint",
    "confint_default",
    "contr_SAS",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrasts",
    "cooks_distance",
    "cor",
    "cor_test",
    "cov",
    "covratio",
    "data",
    "dbinom",
    "dchisq",
    "deviance",
    "df",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dlogis",
    "dnorm",
    "dpois",
    "drop1",
    "dt",
    "dummy_coef",
    "effects",
    "extractAIC",
    "family",
    "fisher_test",
    "fitted",
    "fitted_values",
    "fligner_test",
    "formula",
    "gaussian",
    "glm",
    "glm_control",
    "hatvalues",
    "influence",
    "influence_measures",
    "interaction_plot",
    "inverse_gaussian",
    "kappa",
    "kruskal_test",
    "ks_test",
    "labels",
    "lm",
    "lm_influence",
    "load",
    "logLik",
    "make_link",
    "mcnemar_test",
    "model_frame",
    "model_matrix",
    "model_tables",
    "na_action",
    "nobs",
    "oneway_test",
    "p_adjust",
    "pairwise_t_test",
    "pairwise_wilcox_test",
    "pbinom",
    "pchisq",
    "pf",
    "plogis",
    "plot",
    "plot_fit",
    "pnorm",
    "poisson",
    "power",
    "ppois",
    "predict",
    "proj",
    "prop_test",
    "pt",
    "ptukey",
    "qbinom",
    "qchisq",
    "qf",
    "qlogis",
    "qnorm",
    "qpois",
    "qqline",
    "qqnorm",
    "qt",
    "qtukey",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "read",
    "readRDS",
    "resid",
    "residuals",
    "rnorm",
    "rstandard",
    "rstudent",
    "runif",
    "sample",
    "saveRDS",
    "scan",
    "set_seed",
    "shapiro_test",
    "sigma",
    "simulate",
    "stargazer",
    "step",
    "summary",
    "summary_aov",
    "summary_lm",
    "t_test",
    "table",
    "termplot",
    "to_statsmodels",
    "update",
    "var_test",
    "variable_names",
    "vcov",
    "weighted_residuals",
    "weights",
    "wilcox_test",
]

check_keywords_in(globals())

_PACKAGES = (
    "boot",
    "broom",
    "car",
    "emmeans",
    "estimatr",
    "leaps",
    "learn",
    "lmtest",
    "mass",
    "sandwich",
    "sklearn",
)

if TYPE_CHECKING:
    from pylm import boot, broom, car, emmeans, estimatr, leaps, learn, lmtest, mass, r, sandwich, sklearn

    __version__: str
else:

    def __getattr__(name: str) -> object:
        """Load the module of an R package when it is first named, as in `pylm.car.vif`."""
        if name in _PACKAGES:
            return import_module(f"pylm.{name}")
        if name == "__version__":
            return import_module("importlib.metadata").version("pylm-stats")
        raise AttributeError(f"module 'pylm' has no attribute '{name}'")
