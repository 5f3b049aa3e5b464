"""Seeded models, and all that can be asked of one, so that a rule can be tried on every result."""

import re

import numpy as np
import pandas as pd

import pylm
from pylm import PylmError, car, lmtest, predict, sandwich, update
from pylm.broom import augment, glance, tidy
from pylm.emmeans import emmeans, pairs
from pylm.estimatr import lm_robust
from pylm.mass import boxcox, glm_nb, stepAIC

KINDS = {
    "lm": pylm.lm,
    "glm": lambda formula, data, **more: pylm.glm(formula, pylm.quasipoisson, data, **more),
    "nb": glm_nb,
    "HC2": lm_robust,
    "CR2": lambda formula, data, **more: lm_robust(formula, data, clusters="firm", **more),
}


def study(seed, n=48):
    """Unbalanced, with a missing `x` and a zero weight `w`. `o` serves as an offset."""
    random = np.random.default_rng(seed)
    d = pd.DataFrame(random.normal(size=(n, 4)), columns=["x", "z", "o", "spare"])
    d["w"] = random.uniform(0.5, 3, n)
    d["g"] = random.permutation(np.resize(list("aabbbccdd"), n))
    d["firm"] = random.permutation(np.arange(n) % 8)
    d["y"] = 5.0 + random.negative_binomial(4, 4 / (4 + np.exp(2 + 0.3 * d.x + 0.4 * (d.g == "b"))))
    d.loc[5, "x"], d.loc[9, "w"] = np.nan, 0
    return d


def smaller(fit):
    return update(fit, ". ~ . - g")


def kept_terms(fit):
    return np.array([term in pylm.labels(fit) for term in ("x", "g", "I(x^2)")])


# Tests and intervals, for a model that has the terms x and g.
TESTS = {
    "summary": lambda fit: pylm.summary(fit).coefficients,
    "confint": pylm.confint,
    "confint_default": pylm.confint_default,
    "anova": pylm.anova,
    "anova of two": lambda fit: pylm.anova(smaller(fit), fit, test="Chisq"),
    "drop1": lambda fit: pylm.drop1(fit, "~ g", test="F"),
    "drop1 Chisq": lambda fit: pylm.drop1(fit, "~ g", test="Chisq"),
    "add1": lambda fit: pylm.add1(fit, "~ . + I(x^2)", test="F"),
    "step": lambda fit: kept_terms(pylm.step(fit, "~ . + I(x^2)", trace=0)),
    "stepAIC": lambda fit: kept_terms(stepAIC(fit, trace=0)),
    "AIC": lambda fit: pylm.AIC(fit) - pylm.AIC(smaller(fit)),
    "BIC": lambda fit: pylm.BIC(fit) - pylm.BIC(smaller(fit)),
    "confidence": lambda fit: predict(fit, interval="confidence").diff(axis=1).to_numpy(),
    "prediction": lambda fit: predict(fit, interval="prediction").diff(axis=1).to_numpy(),
    "terms": lambda fit: predict(fit, type="terms", terms="g", se_fit=True).se_fit,
    "rstandard": pylm.rstandard,
    "rstudent": pylm.rstudent,
    "cooks_distance": pylm.cooks_distance,
    "influence_measures": pylm.influence_measures,
    "TukeyHSD": lambda fit: pylm.TukeyHSD(fit, "g")["g"],
    "Anova": lambda fit: car.Anova(fit).table.loc[["g"]],
    "Anova III": lambda fit: car.Anova(fit, type=3, singular_ok=True).table.loc[["g"]],
    "Anova HC3": lambda fit: car.Anova(fit, white_adjust=True).table.loc[["g"]],
    "linearHypothesis": lambda fit: car.linearHypothesis(fit, "gc = gd", singular_ok=True),
    "hccm": lambda fit: lmtest.coeftest(fit, car.hccm),
    "deltaMethod": lambda fit: car.deltaMethod(fit, "gc/gd", singular_ok=True),
    "outlierTest": car.outlierTest,
    "ncvTest": car.ncvTest,
    "ncvTest of x": lambda fit: car.ncvTest(fit, "~ x"),
    "durbinWatsonTest": lambda fit: car.durbinWatsonTest(fit, reps=50, seed=1),
    "residualPlots": lambda fit: car.residualPlots(fit, "~ x", plot=False),
    "coefci": lmtest.coefci,
    "vcovHC": lambda fit: lmtest.coeftest(fit, sandwich.vcovHC),
    "vcovHC const": lambda fit: lmtest.coeftest(fit, sandwich.vcovHC, type="const"),
    "vcovHC HC1": lambda fit: lmtest.coeftest(fit, sandwich.vcovHC, type="HC1"),
    "vcovHC HC5": lambda fit: lmtest.coeftest(fit, sandwich.vcovHC, type="HC5"),
    "vcovCL": lambda fit: lmtest.coeftest(fit, sandwich.vcovCL, cluster="~ firm"),
    "vcovCL HC2": lambda fit: lmtest.coeftest(fit, sandwich.vcovCL, cluster="~ firm", type="HC2"),
    "vcovCL HC3": lambda fit: lmtest.coeftest(fit, sandwich.vcovCL, cluster="~ firm + g", type="HC3"),
    "NeweyWest": lambda fit: lmtest.coeftest(fit, sandwich.NeweyWest, adjust=True),
    "sandwich": lambda fit: lmtest.coeftest(fit, sandwich.sandwich),
    "waldtest": lambda fit: lmtest.waldtest(fit, "g"),
    "lrtest": lambda fit: lmtest.lrtest(fit, "g"),
    "bptest": lmtest.bptest,
    "bptest plain": lambda fit: lmtest.bptest(fit, "~ x", studentize=False),
    "bgtest": lambda fit: lmtest.bgtest(fit, 2, order_by="~ spare", type="F"),
    "dwtest": lmtest.dwtest,
    "resettest": lmtest.resettest,
    "resettest regressor": lambda fit: lmtest.resettest(fit, 2, "regressor"),
    "resettest princomp": lambda fit: lmtest.resettest(fit, 2, "princomp"),
    "pairs": lambda fit: pairs(emmeans(fit, "g"), infer=True),
    "tidy": lambda fit: tidy(fit, conf_int=True),
    "glance": glance,
}
# Results that are in the response's units, or in the weights'.
VALUES = {
    "coef": pylm.coef,
    "vcov": pylm.vcov,
    "fitted": lambda fit: fit.fitted_values,
    "residuals": lambda fit: pylm.residuals(fit, "partial"),
    "weights": pylm.weights,
    "model_frame": pylm.model_frame,
    "model_matrix": pylm.model_matrix,
    "effects": lambda fit: pylm.effects(fit, set_sign=True).iloc[:3],
    "dfbeta": pylm.dfbeta,
    "simulate": lambda fit: pylm.simulate(fit, seed=1),
    "update": lambda fit: pylm.coef(update(fit, ". ~ . + spare")),
    "to_statsmodels": lambda fit: pylm.to_statsmodels(fit).bse,
    "estfun": sandwich.estfun,
    "vif": car.vif,
    "boxcox": lambda fit: boxcox(fit, [0, 1], plotit=False).y,
    "emmeans": lambda fit: emmeans(fit, "g", weights="proportional"),
    "augment": lambda fit: augment(fit, se_fit=True),
}
P_VALUE = r"Pr\(|\bp\b"
LIMIT = r"lwr|upr|%|CL$|CI |conf\."


def numbers(result, columns=""):
    """A result's numbers without its NaNs: of a table, the columns that match, if any do."""
    if not isinstance(result, pd.DataFrame | pd.Series):
        result = result.table if hasattr(result, "table") else getattr(result, "p_value", result)
    if isinstance(result, pd.DataFrame):
        matches = [bool(re.search(columns, str(name))) for name in result.columns]
        result = (result.loc[:, matches] if any(matches) else result).select_dtypes("number")
    values = np.array(result, dtype=float).ravel()
    return values[~np.isnan(values)]


def answers(fit, questions, columns=""):
    """The numbers of each result, or the error with which it is refused."""
    found = {}
    for name, question in questions.items():
        try:
            found[name] = numbers(question(fit), columns)
        except PylmError as error:
            found[name] = error
    return found


def differences(found, expected, rtol=1e-7):
    """Of the results that were expected, the names of those that differ, and those refused with why."""
    wrong, refused = [], {}
    for name, wanted in expected.items():
        if isinstance(wanted, PylmError):
            continue
        if isinstance(found[name], PylmError):
            refused[name] = str(found[name])
        elif found[name].shape != wanted.shape or not np.allclose(found[name], wanted, rtol, 1e-11):
            wrong.append(name)
    return wrong, refused
